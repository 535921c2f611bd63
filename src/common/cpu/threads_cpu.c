#include "common/cpu/threads_cpu.h"

#include <omp.h>

void rp_parallel_batches(int threads, int64_t count, int64_t batch, rp_loop_body body,
                         void *state) {
  if (threads == 1) {  // even an OpenMP team of one costs more to start than a short row takes
    for (int64_t item = 0; item < count; ++item) body(state, item, 0);
    return;
  }
#pragma omp parallel for num_threads(threads) schedule(dynamic, batch)
  for (int64_t item = 0; item < count; ++item) body(state, item, omp_get_thread_num());
}
