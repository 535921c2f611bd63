#include "tree/rank/rank.h"
#include "tree/rank/sweep.cuh"

namespace rp {
namespace {

// A block for each feature of each histogram.
__global__ void __launch_bounds__(sweep_threads)
    store_offers(const __grid_constant__ rp_rank_job job) {
  const int64_t index = unfolded_block() / job.batch.layout.features;
  const int feature_index = int(unfolded_block() % job.batch.layout.features);
  if (index >= job.batch.count) return;
  rp_offer *offers = rp_offers_at(&job, index, feature_index);
  const rp_offer *end = rp_offers_at(&job, index, feature_index + 1);
  for (rp_offer *offer = offers + threadIdx.x; offer < end; offer += sweep_threads) {
    *offer = rp_no_offer();
  }
  if (!rp_is_swept(&job, index, feature_index)) return;
  __syncthreads();

  const rp_ranked_node node = rp_ranked_node_at(&job, index);
  const rp_feature feature = rp_feature_at(&job, index, feature_index);
  if (rp_exceeds_total(&job, index, sum_of_bins(feature))) {
    if (threadIdx.x == 0) offers->gain = NAN;
  } else if (job.keeps_every_offer) {
    sweep_feature(node, feature, [&](int at, const rp_offer &offer) { offers[at] = offer; });
  } else {
    store_best_offer(node, feature, offers);
  }
}

// One block.
__global__ void check_winners(const __grid_constant__ rp_rank_job job) {
  await_previous_kernel();
  const int first_bad =
      first_in_block(job.batch.count, [&](int index) { return rp_has_bad_feature(&job, index); });
  if (threadIdx.x == 0) rp_raise_bad_feature(&job, first_bad);
}

// A warp for each place of each histogram.
__global__ void __launch_bounds__(sweep_threads)
    describe_places(const __grid_constant__ rp_rank_job job) {
  await_previous_kernel();
  const int64_t warp = unfolded_block() * sweep_warps + warp_id(), index = warp / job.k;
  const int place = int(warp % job.k);
  if (index >= job.batch.count || rp_is_latched(job.latch)) return;
  const rp_place found = rp_place_at(&job, index, place);
  if (lane_id() == 0) rp_describe_place(&job, index, place, &found);
  write_set(found.node, found.feature, found.offer, job.options.set_words + found.origin.set_offset,
            job.batch.layout.set_words);
}

rowpart_status sweep(rowpart_context *context, const rp_rank_job *job) {
  queue queue(context);
  const int64_t blocks = int64_t{job->batch.count} * job->batch.layout.features;
  queue.launch(store_offers, {blocks, sweep_threads}, *job);
  return queue.status();
}

rowpart_status describe(rowpart_context *context, const rp_rank_job *job) {
  queue queue(context);
  const int64_t places = int64_t{job->batch.count} * job->k;
  queue.chain(check_winners, {1, sweep_threads}, *job);
  queue.chain(describe_places, {ceil_div(places, sweep_warps), sweep_threads}, *job);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_rank_backend rp_rank_cuda = {rp::sweep, rp::describe};
