#include "tree/histogram/subtract.h"

static rowpart_status subtract(rowpart_context *context, const rp_subtract_job *job) {
  const rp_histograms *batch = &job->siblings;
  int32_t first_bad = 0;
  while (first_bad < batch->count && !rp_has_bad_parent(job, first_bad)) ++first_bad;
  rp_raise_bad_parent(job, first_bad);
  if (rp_is_latched(job->latch)) return ROWPART_OK;

#pragma omp parallel for num_threads(rp_threads_for_batch(context, batch))
  for (int32_t index = 0; index < batch->count; ++index) {
    for (int32_t entry = 0; entry < rp_histogram_length(batch); ++entry) {
      rp_subtract_entry(job, index, entry);
    }
  }
  return ROWPART_OK;
}

const rp_subtract_backend rp_subtract_cpu = {subtract};
