// Select and choose on the GPU, usually in one launch. step.h has the terms and an example.
#include "common/cuda/last_block.cuh"
#include "common/scan/block_scan.cuh"
#include "tree/grow/lookahead.h"
#include "tree/grow/step.cuh"
#include "tree/grow/sweep_child.cuh"

namespace rp {
namespace {

constexpr int choose_threads = 256, choose_warps = choose_threads / warp_threads;

__global__ void start_root(const __grid_constant__ rp_growth growth) {
  await_previous_kernel();
  rp_start_root(&growth, growth.build_buffer, growth.layout.entries);
  growth.build_buffer[0] = {};  // a sweep would, but every feature may be masked
}

// One block.
__global__ void __launch_bounds__(choose_threads)
    number_features(const __grid_constant__ rp_growth growth) {
  await_previous_kernel();
  block_inclusive_scan<int, choose_threads, 1>(
      growth.layout.features, [&](int at) { return int{!rp_is_masked(growth.feature_mask, at)}; },
      [&](int at, int through) { growth.limits.tree_numbers[at + 1] = through; });
}

__host__ __device__ int children_per_block(const rp_growth &growth) {
  return growth.layout.features > RP_GROW_MOST_FEATURES_SELECTED_BY_WARP ? 1 : choose_warps;
}

// The whole block must call this.
template <bool HasPlanes>
__device__ void select_for_children(const rp_growth &growth, int width) {
  const int warp = warp_id(), per_block = children_per_block(growth);
  const int nth = blockIdx.x * per_block + warp % per_block;
  if (nth >= 2 * width) return;
  const placed_child child(growth, nth / 2, nth % 2);
  if (child.node == ROWPART_NO_NODE) return;
  const rp_swept_features swept{child.best_of(growth, 0), growth.unmasked};
  const int features = rp_unmasked_count(growth.unmasked, growth.layout.features);
  const uint64_t key = per_block == 1 ? rp_select_best(rp_feature_key, &swept, 0, features)
                                      : rp_select_best_in_warp(rp_feature_key, &swept, 0, features);
  if (warp >= per_block) return;

  const rp_ranked_split best = rp_selected_split(&growth, &child, swept.bests, key, false);
  const int at = best.origin.feature;
  if (lane_id() == 0) rp_store_pending(&growth, &child, &best);
  if (HasPlanes) rp_store_pending_lefts(&growth, child.lefts_of(growth, at), &best);
  const bool has_set = best.feature.kind != RP_NUMERIC && best.scored.gain != RP_ILLEGAL;
  for (int word = lane_id(); word < growth.layout.set_words; word += warp_threads) {
    growth.set_words[best.origin.set_offset + word] =
        has_set && word * warp_threads < best.feature.bin_count ? child.set_of(growth, at)[word]
                                                                : 0;
  }
}

// A scan numbers the nodes that split, for split(node, pair). Returns how many do, to the whole
// block.
template <int Items, class Split>
__device__ int split_by_rising_id(const rp_growth &growth, const rp_progress &before, int due,
                                  int allowed, Split split) {
  const auto splits = [&](int i) { return int{growth.gains[before.next_node + i] != RP_ILLEGAL}; };
  const int worth_splitting =
      block_inclusive_scan<int, choose_threads, Items>(due, splits, [&](int i, int through) {
        if (splits(i) && through <= allowed) split(before.next_node + i, through - 1);
      });
  return min(worth_splitting, allowed);
}

// One block would be slow to make this many splits, so it only lists them for make_listed_splits().
__host__ __device__ bool lists_splits(int width) { return width > choose_threads; }

// Each admission reads nodes that the one before it named, and would wait for each in turn.
__device__ void prefetch_draft(const rp_growth &growth, int nodes) {
  const auto prefetch = [](const void *address) {
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
  };
  for (int node = threadIdx.x; node < nodes; node += choose_threads) {
    prefetch(&growth.nodes[node].split);
    prefetch(&growth.nodes[node].gain);
    prefetch(&growth.gains[node]);
  }
}

__device__ int choose(const rp_growth &growth, const rp_progress &before, int width, int allowed) {
  if (growth.final_tree.max_nodes) {
    prefetch_draft(growth, before.node_count);
    return rp_choose_ahead(&growth, &before, width);
  }
  if (growth.is_leafwise) return rp_split_largest_gain(&growth, &before);
  const int due = rp_nodes_due(&before, width);
  if (lists_splits(width)) {
    return split_by_rising_id<8>(growth, before, due, allowed,
                                 [&](int node, int pair) { growth.splits[pair].node = node; });
  }
  return split_by_rising_id<1>(growth, before, due, allowed, [&](int node, int pair) {
    rp_split_node(&growth, &before, node, pair);
  });
}

// The last block to finish selecting chooses.
template <bool HasPlanes>
__global__ void __launch_bounds__(choose_threads)
    select_then_choose(const __grid_constant__ rp_growth growth, int width, int next_width) {
  await_previous_kernel();
  const rp_progress before = {growth.progress->node_count,
                              growth.progress->next_node,
                              growth.progress->is_finished,
                              0,
                              growth.progress->admitted_count,
                              0,
                              0};
  const int allowed = rp_allowed_splits(&growth, &before, next_width);
  select_for_children<HasPlanes>(growth, width);
  __syncthreads();
  if (gridDim.x > 1 && !is_last_block(&growth.progress->arrivals, gridDim.x)) return;

  const int splits = allowed ? choose(growth, before, next_width, allowed) : 0;
  const int pair = splits + threadIdx.x;
  if (!lists_splits(next_width) && pair < next_width) rp_leave_idle(&growth, pair);
  // The first threads are busy with the splits.
  if (threadIdx.x == choose_threads - 1) rp_end_step(&growth, &before, next_width, splits);
}

__global__ void make_listed_splits(const __grid_constant__ rp_growth growth, int width) {
  await_previous_kernel();
  const int pair = blockIdx.x * blockDim.x + threadIdx.x;
  rp_progress before = *growth.progress;
  before.node_count -= 2 * before.splits;
  if (pair < before.splits) {
    rp_split_node(&growth, &before, growth.splits[pair].node, pair);
  } else if (pair < width) {
    rp_leave_idle(&growth, pair);
  }
}

rowpart_status start(rowpart_context *context, const rp_growth *growth) {
  queue queue(context);
  if (growth->limits.is_sampled) queue.chain(number_features, {1, choose_threads}, *growth);
  queue.chain(start_root, {1, 1}, *growth);
  return queue.status();
}

rowpart_status select_and_choose(rowpart_context *context, const rp_growth *growth, int32_t width,
                                 int32_t next_width) {
  queue queue(context);
  queue.chain(growth->planes > 1 ? select_then_choose<true> : select_then_choose<false>,
              {ceil_div(2 * width, children_per_block(*growth)), choose_threads}, *growth, width,
              next_width);
  if (lists_splits(next_width)) {
    queue.chain(make_listed_splits, {ceil_div(next_width, 2 * warp_threads), 2 * warp_threads},
                *growth, next_width);
  }
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_step_backend rp_step_cuda = {rp::start, rp::sweep_small, rp::sweep_built,
                                      rp::select_and_choose};
