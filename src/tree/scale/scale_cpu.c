#include "tree/scale/scale.h"

enum { SLOTS_WORTH_THREADS = 16384 };

/* rp_exponent_index(), without its conversion for a normal float. */
static inline int exponent_index(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  const uint32_t biased = bits >> 23 & 0xff;
  if (__builtin_expect(biased - 1 >= 254, 0)) return rp_exponent_index(value);
  return (int)biased - 127 + ROWPART_EXPONENT_BIAS;
}

static void count_slots(const rp_count_job *job, int32_t output, int threads) {
  const rp_row_source source = job->source;
  const rowpart_segment root = source.tree.segments[0];
  int64_t *gradients = job->pending[output].gradients, *hessians = job->pending[output].hessians;
  unsigned long long bad_row_mark = *job->bad_row_mark;

#pragma omp parallel for num_threads(threads) if (root.count >= SLOTS_WORTH_THREADS) firstprivate(source) \
    reduction(+ : gradients[:ROWPART_EXPONENTS], hessians[:ROWPART_EXPONENTS])       \
    reduction(max : bad_row_mark)
  for (int64_t slot = 0; slot < root.count; ++slot) {
    const uint32_t row = rp_source_row(&source, root, (uint32_t)slot);
    const rowpart_pair pair = rp_pair_of(&source.gradients, row, output);
    const int gradient = exponent_index(pair.gradient);
    const int hessian = exponent_index(pair.hessian);
    if (gradient < ROWPART_EXPONENTS && hessian < ROWPART_EXPONENTS) {
      ++gradients[gradient];
      ++hessians[hessian];
    } else if (rp_row_mark(row) > bad_row_mark) {
      bad_row_mark = rp_row_mark(row);
    }
  }
  *job->bad_row_mark = bad_row_mark;
}

static rowpart_status count(rowpart_context *context, const rp_count_job *job) {
  const int32_t outputs = job->source.gradients.outputs;
  for (int32_t output = 0; output < outputs && rp_can_count(job); ++output)
    count_slots(job, output, context->threads);
  if (rp_check_counting(job)) memcpy(job->counts, job->pending, outputs * sizeof *job->counts);
  return ROWPART_OK;
}

static rowpart_status choose(rowpart_context *context, const rp_choose_job *job) {
  (void)context;
  for (int32_t output = 0; output < job->outputs; ++output) {
    const rowpart_exponent_counts *counts = &job->counts[output];
    rp_store_scale(job, output, (rp_exponent_range){counts->gradients, 1, ROWPART_EXPONENTS - 1},
                   (rp_exponent_range){counts->hessians, 1, ROWPART_EXPONENTS - 1});
  }
  return ROWPART_OK;
}

const rp_scale_backend rp_scale_cpu = {count, choose};
