// Sweep in one launch; settle and choose in a second. step.h has the picture.
#include "common/cuda/block.cuh"
#include "common/cuda/cells.cuh"
#include "common/cuda/last_block.cuh"
#include "tree/grow/lookahead.h"
#include "tree/rank/sweep.cuh"

namespace rp {
namespace {

constexpr int settling_warps = choose_threads / warp_threads;

__global__ void plant_root(const __grid_constant__ rp_growth growth) {
  await_previous_kernel();
  rp_plant_root(&growth);
}

// Returns where a feature's bins can be read after a barrier: in shared memory if they fit. Those
// go home only if they are `needed_later`, which spares the widest level half of its traffic.
__device__ const rowpart_sums *deliver(const rp_delivery &delivery, int first_entry, int bins,
                                       bool needed_later) {
  constexpr int most_staged = sweep_threads * sweep_items;
  __shared__ rowpart_sums staged[most_staged];
  rowpart_sums *home = delivery.home + first_entry;
  if (bins > most_staged) {
#pragma unroll 1
    for (int bin = threadIdx.x; bin < bins; bin += sweep_threads) {
      home[bin] = rp_delivered(&delivery, first_entry + bin);
    }
    return home;
  }
  rowpart_sums sums[sweep_items] = {};  // all are loaded before any is stored
#pragma unroll
  for (int i = 0, bin = threadIdx.x; i < sweep_items; ++i, bin += sweep_threads) {
    if (bin < bins) sums[i] = rp_delivered(&delivery, first_entry + bin);
  }
#pragma unroll
  for (int i = 0, bin = threadIdx.x; i < sweep_items; ++i, bin += sweep_threads) {
    staged[bin] = sums[i];
    if (bin < bins && needed_later) home[bin] = sums[i];
  }
  return staged;
}

// A block for each child, feature and family. Siblings are neighbours, and share the inbox in L2.
__global__ void __launch_bounds__(sweep_threads, 8)
    sweep_children(const __grid_constant__ rp_growth growth) {
  const int index = blockIdx.y, feature_index = blockIdx.x / 2, which = blockIdx.x % 2;
  const int first_entry = growth.layout.first_entry[feature_index];
  rp_feature feature = rp_feature_of(&growth.layout, &growth.rules, growth.homes, feature_index);
  await_previous_kernel();
  const rp_child child = growth.families[index].children[which];
  const bool has_heirs = growth.families[index].has_heirs;
  const rp_delivery delivery = rp_delivery_of(&growth, index, which);
  const rowpart_scale scale = *growth.scale;
  if (child.node == ROWPART_NO_NODE) return;
  rp_offer *best = rp_offers_of(&growth, index, which) + feature_index;
  if (rp_is_masked(growth.feature_mask, feature_index)) {
    if (threadIdx.x == 0) *best = rp_no_offer();
    return;
  }

  // Settling reads a sorted feature's bins again, for the winner's set.
  feature.bins =
      deliver(delivery, first_entry, feature.bin_count, has_heirs || feature.kind == RP_SORTED);
  const rp_ranked_node node = rp_ranked_node_of(&growth.rules, scale, child.total, child.interval);
  __syncthreads();
  store_best_offer(node, feature, best);
}

// The whole warp must call this.
__device__ void settle(const rp_growth &growth, const rp_child child, const rp_offer *offers) {
  if (child.node == ROWPART_NO_NODE) return;
  uint64_t key = UINT64_MAX;
#pragma unroll 4
  for (int feature = lane_id(); feature < growth.layout.features; feature += warp_threads) {
    key = min(key, rp_gain_key(offers[feature].gain, feature));
  }
  const int winner = int(warp_min(key));
  const rp_offer offer = offers[winner];
  const rp_feature feature = rp_feature_of_child(&growth, &child, winner);
  const rp_ranked_node node = rp_ranked_child(&growth, &child);
  const rp_origin origin = rp_origin_of(&growth, &child, winner);
  const rowpart_candidate best = rp_candidate_of(&node, &feature, &offer, origin);
  if (lane_id() == 0) rp_settle_child(&growth, &child, &best);
  write_set(node, feature, offer, growth.set_words + origin.set_offset, growth.layout.set_words);
}

// This thread's part of the first `count` nodes of a group.
__device__ uint64_t lowest_key(const rp_growth &growth, int group, int count) {
  uint64_t key = RP_NO_LEAF;
  for (int i = threadIdx.x; i < count; i += choose_threads) {
    key = min(key, rp_leaf_key(&growth, group * RP_GROUP_NODES + i));
  }
  return key;
}

// The whole block must call this. The barrier is for the gain that a split has just withdrawn.
__device__ void update_group(const rp_growth &growth, int group) {
  __syncthreads();
  const uint64_t key = lowest_in_block(lowest_key(growth, group, RP_GROUP_NODES));
  if (threadIdx.x == group % choose_threads) growth.group_keys[group] = key;  // its one reader
}

// These two return the number of splits to the whole block.
__device__ int split_largest_gain(const rp_growth &growth, const rp_progress &before) {
  const int groups = before.node_count / RP_GROUP_NODES;
  if (rp_has_new_group(&before)) update_group(growth, groups - 1);
  uint64_t key = lowest_key(growth, groups, before.node_count % RP_GROUP_NODES);
  for (int group = threadIdx.x; group < groups; group += choose_threads) {
    key = min(key, growth.group_keys[group]);
  }
  key = lowest_in_block(key);
  if (key == RP_NO_LEAF) return 0;

  const int winner = int(key);
  if (threadIdx.x == 0) rp_split_node(&growth, &before, winner, 0);
  if (winner / RP_GROUP_NODES < groups) update_group(growth, winner / RP_GROUP_NODES);
  return 1;
}

__device__ int split_in_turn(const rp_growth &growth, const rp_progress &before, int turns,
                             int allowed) {
  const auto is_worthy = [&](int turn) {
    return int{growth.gains[before.next_node + turn] != RP_ILLEGAL};
  };
  const int worthy =
      block_inclusive_scan<int, choose_threads, 1>(turns, is_worthy, [&](int turn, int through) {
        if (!is_worthy(turn) || through > allowed) return;
        rp_split_node(&growth, &before, before.next_node + turn, through - 1);
      });
  return min(worthy, allowed);
}

// The next build adds to zeros.
__device__ void clear_inbox(const rp_growth &growth, int width, int block, int blocks) {
  const int64_t entries = rp_inbox_of(&growth, width) - growth.inbox;
  for (int64_t entry = block * choose_threads + threadIdx.x; entry < entries;
       entry += blocks * choose_threads) {
    growth.inbox[entry] = {};
  }
}

// In the first `settlers` blocks a warp settles each child, and the last of them to finish chooses.
// The other blocks clear the inbox meanwhile.
__global__ void __launch_bounds__(choose_threads)
    settle_and_choose(const __grid_constant__ rp_growth growth, int width, int next_width,
                      int settlers) {
  await_previous_kernel();
  if (blockIdx.x >= settlers)
    return clear_inbox(growth, width, blockIdx.x - settlers, gridDim.x - settlers);
  const rp_progress before = {growth.progress->node_count,     growth.progress->next_node,
                              growth.progress->is_finished,    0,
                              growth.progress->admitted_count, 0};
  const int allowed = rp_allowed_splits(&growth, &before, next_width);
  const int warp = blockIdx.x * settling_warps + warp_id(), index = warp / 2;
  if (index < width) {
    settle(growth, growth.families[index].children[warp % 2],
           rp_offers_of(&growth, index, warp % 2));
  }
  __syncthreads();
  if (settlers > 1 && !is_last_block(&growth.progress->arrivals, settlers)) return;

  int splits = 0;
  if (allowed) {
    splits = growth.admitted.max_nodes ? lookahead(growth, before).choose(next_width)
             : growth.is_leafwise
                 ? split_largest_gain(growth, before)
                 : split_in_turn(growth, before, rp_turns(&before, next_width), allowed);
  }
  for (int idle = splits + threadIdx.x; idle < next_width; idle += choose_threads) {
    rp_leave_idle(&growth, idle);
  }
  if (threadIdx.x == choose_threads - 1) rp_end_step(&growth, &before, next_width, splits);
}

rowpart_status plant(rowpart_context *context, const rp_growth *growth) {
  queue queue(context);
  queue.chain(plant_root, {1, 1}, *growth);
  return queue.status();
}

rowpart_status advance(rowpart_context *context, const rp_growth *growth, int32_t width,
                       int32_t next_width) {
  queue queue(context);
  const int settlers = ceil_div(2 * width, settling_warps);
  const int64_t clearers =
      cell_shape(queue, width * growth->builds_a_family, growth->layout.entries).blocks;
  queue.chain(sweep_children, {2 * growth->layout.features, sweep_threads, 0, width}, *growth);
  queue.chain(settle_and_choose, {settlers + clearers, choose_threads}, *growth, width, next_width,
              settlers);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_step_backend rp_step_cuda = {rp::plant, rp::advance};
