/* Checking ragged rows: their description on the host, and their offsets on the device. */
#ifndef RP_COMMON_RAGGED_H
#define RP_COMMON_RAGGED_H

#include "common/array/rows.h"
#include "common/runtime/memory.h"

/* Checks all that the host can see, and reduces it to rows. */
RP_EXTERN rowpart_status rp_check_ragged(rowpart_context *context, const rowpart_ragged *input,
                                         int64_t axis, rp_rows *rows);

/* Latches the lowest row with bad offsets. If there is none, and the latch is not raised already,
 * `counts`, unless left out, gets each row's length, capped at `k`. */
typedef struct rp_ragged_job {
  rp_rows rows;
  rp_operand counts;
  int64_t k;
} rp_ragged_job;

/* Queue this before the back-end function that reads the rows. It is an rp_work. */
RP_EXTERN rowpart_status rp_check_offsets(rowpart_context *context, const rp_ragged_job *job,
                                          rp_arena *scratch);

typedef enum rp_ragged_fault {
  RP_RAGGED_VALID,
  RP_RAGGED_NEGATIVE,
  RP_RAGGED_FALLS,
  RP_RAGGED_PAST_THE_END,
  RP_RAGGED_TOO_LONG
} rp_ragged_fault;

typedef struct rp_ragged_backend {
  /* `kinds` is indexed by rp_ragged_fault. */
  rowpart_status (*check)(rowpart_context *context, const rp_ragged_job *job,
                          const rp_fault_kind *kinds, rp_arena *scratch);
} rp_ragged_backend;

RP_EXTERN const rp_ragged_backend rp_ragged_cpu, rp_ragged_cuda;

ROWPART_INLINE rp_ragged_fault rp_ragged_fault_of(const rp_rows *rows, int64_t row) {
  const int64_t begin = rp_ragged_offset(rows, row), end = rp_ragged_offset(rows, row + 1);
  if (begin < 0) return RP_RAGGED_NEGATIVE;
  if (end < begin) return RP_RAGGED_FALLS;
  if (end > rows->total) return RP_RAGGED_PAST_THE_END;
  return end - begin > rows->length ? RP_RAGGED_TOO_LONG : RP_RAGGED_VALID;
}

ROWPART_INLINE void rp_raise_ragged(rp_latch latch, const rp_fault_kind *kinds, const rp_rows *rows,
                                    int64_t row) {
  const int64_t begin = rp_ragged_offset(rows, row), end = rp_ragged_offset(rows, row + 1);
  const rp_ragged_fault fault = rp_ragged_fault_of(rows, row);
  switch (fault) {
    case RP_RAGGED_VALID: break;
    case RP_RAGGED_NEGATIVE: rp_raise(latch, kinds + fault, row, begin, RP_OMITTED); break;
    case RP_RAGGED_FALLS: rp_raise(latch, kinds + fault, row, end, begin); break;
    case RP_RAGGED_PAST_THE_END: rp_raise(latch, kinds + fault, row, end, rows->total); break;
    case RP_RAGGED_TOO_LONG: rp_raise(latch, kinds + fault, row, end - begin, rows->length); break;
  }
}

ROWPART_INLINE void rp_store_count(const rp_ragged_job *job, int64_t row) {
  const int64_t length = rp_row_length(&job->rows, row), count = length < job->k ? length : job->k;
  if (job->counts.bytes == 4) {
    ((int32_t *)job->counts.data)[row * job->counts.stride] = (int32_t)count;
  } else {
    ((int64_t *)job->counts.data)[row * job->counts.stride] = count;
  }
}

#endif
