#include "common/cpu/threads_cpu.h"
#include "tree/bootstrap/bootstrap.h"

/* An atomic addition waits for its cache line, so without a prefetch no two misses overlap. */
enum { PREFETCHED_DRAWS = 32 };

static rowpart_status count_draws(rowpart_context *context, const rp_bootstrap_job *job) {
  const rowpart_bootstrap bootstrap = job->bootstrap;
  const uint64_t seed = rp_bag_seed(&bootstrap);
#pragma omp parallel for num_threads(rp_threads_for(bootstrap.draws, context->threads))
  for (int64_t draw = 0; draw < bootstrap.draws; ++draw) {
    const uint64_t later = rp_drawn_row(&bootstrap, seed, draw + PREFETCHED_DRAWS);
    if (later < (uint64_t)bootstrap.row_count) __builtin_prefetch(&job->ends[later], 1);
    const uint64_t row = rp_drawn_row(&bootstrap, seed, draw);
    if (row < (uint64_t)bootstrap.row_count)
      __atomic_fetch_add(&job->ends[row], 1, __ATOMIC_RELAXED);
  }
  return ROWPART_OK;
}

static rowpart_status write_bag(rowpart_context *context, const rp_bootstrap_job *job) {
  const int64_t rows = job->bootstrap.row_count;
  if (!rp_check_bag_length(job, true)) return ROWPART_OK;
#pragma omp parallel for num_threads(rp_threads_for(rows, context->threads))
  for (int64_t row = 0; row < rows; ++row) rp_write_copies(job, row);
  return ROWPART_OK;
}

const rp_bootstrap_backend rp_bootstrap_cpu = {count_draws, write_bag};
