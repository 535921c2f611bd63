#include "tree/histogram.cuh"
#include "tree/rank.h"

namespace {

__global__ void score_bins(const rp_rank_job job) {
  const rp_layout &layout = job.batch.layout;
  rp::for_each_cell(job.batch.count, layout.entries - 1, [&](int64_t index, int bin) {
    const rp_ranked_node node = rp_ranked_node_at(&job, index);
    const int entry = 1 + bin;
    rp_score_entry(&job, &node, rp_feature_span(&layout, layout.entry_feature[entry]), entry);
  });
}

__global__ void describe_places(const rp_rank_job job) {
  rp::for_each_cell(job.batch.count, job.k,
                    [&](int64_t index, int place) { rp_describe_place(&job, index, place); });
}

rowpart_status score(rowpart_context *context, const rp_rank_job *job) {
  rp::queue queue(context);
  const rp_histograms &batch = job->batch;
  queue.launch(score_bins, rp::cell_shape(queue, batch.count, batch.layout.entries - 1), *job);
  return queue.status();
}

rowpart_status describe(rowpart_context *context, const rp_rank_job *job) {
  rp::queue queue(context);
  queue.launch(describe_places, rp::cell_shape(queue, job->batch.count, job->k), *job);
  return queue.status();
}

}  // namespace

const rp_rank_backend rp_rank_cuda = {score, describe};
