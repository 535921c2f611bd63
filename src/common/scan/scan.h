/* What the scan's entry points hand to a back end, once the arguments are checked. */
#ifndef RP_COMMON_SCAN_H
#define RP_COMMON_SCAN_H

#include "common/array/rows.h"
#include "common/runtime/memory.h"

/* There are rows, and they are not all empty. `sums` is shaped like the input, ragged or not, and
 * may be the input. */
typedef struct rp_scan_job {
  rp_rows rows;
  rp_operand input, sums;
} rp_scan_job;

typedef struct rp_scan_backend {
  /* An rp_work. With ragged rows, it does nothing while an error is latched. */
  rowpart_status (*scan)(rowpart_context *context, const rp_scan_job *job, rp_arena *scratch);
} rp_scan_backend;

RP_EXTERN const rp_scan_backend rp_scan_cpu, rp_scan_cuda;

#endif
