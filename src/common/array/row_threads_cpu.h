/* How the CPU back ends of scan, select and sort spread a job's rows over threads. */
#ifndef RP_COMMON_ROW_THREADS_CPU_H
#define RP_COMMON_ROW_THREADS_CPU_H

#include "common/array/rows.h"
#include "common/cpu/threads_cpu.h"

/* The most threads that share one row, so that what each reports fits on the stack. */
enum { RP_MAX_PARTS = 128 };

/* Either `across_rows` threads take whole rows, or the rows are taken in turn and each is cut into
 * `parts`, one for a thread. The other number is 1. */
typedef struct rp_row_threads {
  int across_rows, parts;
} rp_row_threads;

rp_row_threads rp_plan_row_threads(const rowpart_context *context, const rp_rows *rows,
                                   int most_parts);

/* rp_parallel_for() over groups of `group_rows` rows. Does nothing for ragged rows while an error
 * is latched. */
void rp_parallel_rows(const rowpart_context *context, const rp_rows *rows, int64_t group_rows,
                      int threads, rp_loop_body body, void *state);

#endif
