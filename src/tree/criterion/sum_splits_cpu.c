#include "tree/criterion/sum_splits.h"

static void sum_feature(const rp_sum_splits_job *job, int64_t index, int32_t feature_index) {
  for (int32_t plane = 0; plane < job->batch.planes; ++plane) {
    const rp_plane_feature feature = rp_plane_feature_of(&job->batch, index, plane, feature_index);
    if (feature_index == 0) rp_store_unsplit(job, &feature);
    rowpart_sums present = {0, 0}, through = {0, 0};
    for (int32_t bin = 0; bin < feature.bin_count; ++bin)
      present = rp_plus(present, rp_entry_sums(&feature, feature.first_entry + bin));
    for (int32_t bin = 0; bin < feature.bin_count; ++bin) {
      through = rp_plus(through, rp_entry_sums(&feature, feature.first_entry + bin));
      rp_store_bin_splits(job, &feature, bin, through, present);
    }
  }
}

static rowpart_status sum_splits(rowpart_context *context, const rp_sum_splits_job *job) {
  const rp_histograms *batch = &job->batch;
  if (rp_is_latched(job->latch)) return ROWPART_OK;
#pragma omp parallel for collapse(2) num_threads(rp_threads_for_batch(context, batch))
  for (int64_t index = 0; index < batch->count; ++index) {
    for (int32_t feature = 0; feature < batch->layout.features; ++feature) {
      sum_feature(job, index, feature);
    }
  }
  return ROWPART_OK;
}

const rp_sum_splits_backend rp_sum_splits_cpu = {sum_splits};
