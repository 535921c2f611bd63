#include "common/array/row_threads_cpu.h"

/* Short rows are handed to a thread in batches of about this many elements. */
enum { ELEMENTS_PER_BATCH = 1 << 13 };

static int64_t elements_of(const rp_rows *rows) {
  return rows->offsets.data ? rows->total + rows->count : rows->count * rows->length;
}

rp_row_threads rp_plan_row_threads(const rowpart_context *context, const rp_rows *rows,
                                   int most_parts) {
  const int across_rows =
      (int)rp_min(rp_threads_for(elements_of(rows), context->threads), rows->count);
  const int parts = rp_threads_for(rows->length, (int)rp_min(context->threads, most_parts));
  // Whole rows need no hand-over between threads, so they win unless they leave some idle.
  const bool one_row_dominates = rows->length > elements_of(rows) / parts;
  return one_row_dominates ? (rp_row_threads){1, parts} : (rp_row_threads){across_rows, 1};
}

void rp_parallel_rows(const rowpart_context *context, const rp_rows *rows, int64_t group_rows,
                      int threads, rp_loop_body body, void *state) {
  if (rows->offsets.data && rp_is_latched(context->latch)) return;
  const int64_t groups = (rows->count + group_rows - 1) / group_rows;
  const int64_t mean_elements = elements_of(rows) / groups;
  rp_parallel_batches(threads, groups, 1 + ELEMENTS_PER_BATCH / mean_elements, body, state);
}
