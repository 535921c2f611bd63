#include "tree/scale/scale.h"

enum { SLOTS_WORTH_THREADS = 16384 };

static void count_slots(const rp_count_job *job, int threads) {
  const rowpart_segment root = job->source.tree.segments[0];
  int64_t *gradients = job->pending->counts.gradients, *hessians = job->pending->counts.hessians;
  unsigned long long bad_row_mark = 0;

#pragma omp parallel for num_threads(threads) if (root.count >= SLOTS_WORTH_THREADS) \
    reduction(+ : gradients[:ROWPART_EXPONENTS], hessians[:ROWPART_EXPONENTS])       \
    reduction(max : bad_row_mark)
  for (int64_t slot = 0; slot < root.count; ++slot) {
    const uint32_t row = rp_source_row(&job->source, root, (uint32_t)slot);
    const rowpart_pair pair = job->source.pairs[row];
    const int gradient = rp_exponent_index(pair.gradient);
    const int hessian = rp_exponent_index(pair.hessian);
    if (gradient < ROWPART_EXPONENTS && hessian < ROWPART_EXPONENTS) {
      ++gradients[gradient];
      ++hessians[hessian];
    } else if (rp_row_mark(row) > bad_row_mark) {
      bad_row_mark = rp_row_mark(row);
    }
  }
  job->pending->bad_row_mark = bad_row_mark;
}

static rowpart_status count(rowpart_context *context, const rp_count_job *job) {
  if (rp_can_count(job)) count_slots(job, context->threads);
  if (rp_check_counting(job)) *job->counts = job->pending->counts;
  return ROWPART_OK;
}

static rowpart_status choose(rowpart_context *context, const rp_choose_job *job) {
  (void)context;
  rp_store_scale(job, (rp_exponent_range){job->counts->gradients, 1, ROWPART_EXPONENTS - 1},
                 (rp_exponent_range){job->counts->hessians, 1, ROWPART_EXPONENTS - 1});
  return ROWPART_OK;
}

const rp_scale_backend rp_scale_cpu = {count, choose};
