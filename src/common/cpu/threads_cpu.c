#include "common/cpu/threads_cpu.h"

#include <omp.h>

enum { ELEMENTS_PER_BATCH = 1 << 13 };

static int64_t elements_of(const rp_rows *rows) {
  return rows->offsets.data ? rows->total + rows->count : rows->count * rows->length;
}

rp_crew rp_crew_for(const rowpart_context *context, const rp_rows *rows, int most_parts) {
  const int workers = (int)rp_min(rp_threads_for(elements_of(rows), context->threads), rows->count);
  const int parts = rp_threads_for(rows->length, (int)rp_min(context->threads, most_parts));
  // Whole rows need no hand-over between threads, so they win unless they leave some idle.
  const bool one_row_dominates = rows->length > elements_of(rows) / parts;
  return one_row_dominates ? (rp_crew){1, parts} : (rp_crew){workers, 1};
}

static void run_in_batches(int threads, int64_t count, int64_t batch, rp_loop_body body,
                           void *state) {
  if (threads == 1) {  // even a team of one costs more to start than a short row takes
    for (int64_t item = 0; item < count; ++item) body(state, item, 0);
    return;
  }
#pragma omp parallel for num_threads(threads) schedule(dynamic, batch)
  for (int64_t item = 0; item < count; ++item) body(state, item, omp_get_thread_num());
}

void rp_parallel_for(int threads, int64_t count, rp_loop_body body, void *state) {
  run_in_batches(threads, count, 1, body, state);
}

void rp_parallel_rows(const rowpart_context *context, const rp_rows *rows, int workers,
                      rp_loop_body body, void *state) {
  if (rows->offsets.data && rp_is_latched(context->latch)) return;
  const int64_t mean_length = elements_of(rows) / rows->count;
  run_in_batches(workers, rows->count, 1 + ELEMENTS_PER_BATCH / mean_length, body, state);
}
