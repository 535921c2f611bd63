#include "common/cuda/block.cuh"
#include "tree/rank/rank.h"
#include "tree/rank/sweep.cuh"

namespace rp {
namespace {

constexpr int place_threads = 128, place_warps = place_threads / warp_threads;

// A block for each feature of each histogram.
template <bool HasPlanes>
__global__ void __launch_bounds__(team::most_threads)
    score_splits(const __grid_constant__ rp_rank_job job) {
  const team block{int(blockDim.x)};
  const int64_t index = block_index() / job.batch.layout.features;
  const int feature_index = int(block_index() % job.batch.layout.features);
  if (index >= job.batch.count) return;
  rp_scored_split *scored = rp_scored_splits_at(&job, index, feature_index);
  const rp_scored_split *end = rp_scored_splits_at(&job, index, feature_index + 1);
  for (rp_scored_split *split = scored + threadIdx.x; split < end; split += blockDim.x) {
    *split = rp_no_split();
  }
  if (!rp_is_swept(&job, index, feature_index)) return;
  __syncthreads();

  const rp_ranked_node node = rp_ranked_node_at(&job, index, HasPlanes);
  const rp_feature feature = rp_feature_at(&job, index, feature_index);
  rowpart_sums only_plane;
  rowpart_sums *taken = HasPlanes ? rp_taken_at(&job, index, feature_index) : &only_plane;
  if constexpr (HasPlanes) {
    if (warp_id() == 0) rp_take_all(&node, &feature, taken);
    __syncthreads();
  } else {
    only_plane = run_of_bins<rowpart_sums>(block, feature).present;
  }
  if (__syncthreads_or(rp_exceeds_total(&job, &node, taken))) {
    if (threadIdx.x == 0) scored->gain = NAN;
    return;
  }
  best_split best;
  const auto consider = [&](int position, const rp_scored_split &split) {
    if (job.keeps_every_split) {
      scored[position] = split;
    } else {
      best(position, split);
    }
  };
  if constexpr (HasPlanes) {
    sweep_planes<rowpart_sums>(block, node, feature, taken, consider);
  } else {
    sweep_plane<rowpart_sums>(block, node, feature, consider);
  }
  if (!job.keeps_every_split) best.store(block, scored);
}

// One block.
__global__ void check_winners(const __grid_constant__ rp_rank_job job) {
  await_previous_kernel();
  const int first_bad =
      first_in_block(job.batch.count, [&](int index) { return rp_has_bad_feature(&job, index); });
  if (threadIdx.x == 0) rp_raise_bad_feature(&job, first_bad);
}

// A warp for each place of each histogram.
__global__ void __launch_bounds__(place_threads)
    describe_places(const __grid_constant__ rp_rank_job job) {
  await_previous_kernel();
  const int64_t warp = block_index() * place_warps + warp_id(), index = warp / job.k;
  const int place = int(warp % job.k);
  if (index >= job.batch.count || rp_is_latched(job.latch)) return;
  const rp_ranked_split found = rp_place_at(&job, index, place);
  if (lane_id() == 0) rp_describe_place(&job, index, place, &found);
  rp_describe_children(&job, index, place, &found);
  write_set(found.node, found.feature, found.scored,
            job.options.set_words + found.origin.set_offset, job.batch.layout.set_words);
}

rowpart_status sweep_features(rowpart_context *context, const rp_rank_job *job) {
  queue queue(context);
  const int64_t blocks = int64_t{job->batch.count} * job->batch.layout.features;
  const int threads = team::to_fill(queue, blocks, team::most_threads).threads;
  queue.launch(job->batch.planes > 1 ? score_splits<true> : score_splits<false>, {blocks, threads},
               *job);
  return queue.status();
}

rowpart_status describe(rowpart_context *context, const rp_rank_job *job) {
  queue queue(context);
  const int64_t places = int64_t{job->batch.count} * job->k;
  queue.chain(check_winners, {1, place_threads}, *job);
  queue.chain(describe_places, {ceil_div(places, place_warps), place_threads}, *job);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_rank_backend rp_rank_cuda = {rp::sweep_features, rp::describe};
