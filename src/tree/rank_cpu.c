#include "tree/rank.h"

static rowpart_status score(rowpart_context *context, const rp_rank_job *job) {
  const rp_histograms *batch = &job->batch;
#pragma omp parallel for collapse(2) num_threads(rp_threads_for(context, batch))
  for (int64_t index = 0; index < batch->count; ++index) {
    for (int32_t feature = 0; feature < batch->layout.features; ++feature) {
      const rp_ranked_node node = rp_ranked_node_at(job, index);
      const rp_span span = rp_feature_span(&batch->layout, feature);
      for (int32_t entry = span.begin; entry < span.end; ++entry) {
        rp_score_entry(job, &node, span, entry);
      }
    }
  }
  return ROWPART_OK;
}

static rowpart_status describe(rowpart_context *context, const rp_rank_job *job) {
#pragma omp parallel for num_threads(rp_threads_for(context, &job->batch))
  for (int32_t index = 0; index < job->batch.count; ++index) {
    for (int32_t place = 0; place < job->k; ++place) rp_describe_place(job, index, place);
  }
  return ROWPART_OK;
}

const rp_rank_backend rp_rank_cpu = {score, describe};
