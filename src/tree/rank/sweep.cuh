// One block sweeps one feature; a block of one warp, if it has several planes. scored_split.h has
// the picture.
#pragma once

#include "common/cuda/block.cuh"
#include "common/scan/block_scan.cuh"
#include "common/select/warp_queue.cuh"
#include "tree/rank/planes.h"

namespace rp {

// A sweep is bound by instructions, and half of them are a fixed cost for each thread. More than
// two bins a thread would gain a little on wide data, and lose as much on small trees.
constexpr int sweep_threads = 128, sweep_items = 2;
constexpr int sweep_warps = sweep_threads / warp_threads;

// The whole block must call this.
__device__ inline rowpart_sums sum_of_bins(const rp_feature &feature) {
  return block_inclusive_scan<rowpart_sums, sweep_threads, sweep_items>(
      feature.bin_count, [&](int bin) { return feature.bins[bin]; }, [](int, rowpart_sums) {});
}

// A warp calls take(position, code) from one end of the sorted codes, a step to a lane, with
// RP_NO_BIN past the last. Only the ends of the order are ever needed, so the codes are never
// sorted whole: each pass selects the next 32.
template <class Take>
__device__ void take_sorted(const rp_ranked_node &node, const rp_feature &feature, bool from_top,
                            Take take) {
  using queue = warp_queue<uint64_t, 1>;
  const int steps = rp_sorted_steps(&node, &feature);
  uint64_t passed = 0;
  for (int first_step = 0; first_step < steps; first_step += warp_threads) {
    queue next;
    for (int first = 0; first < feature.bin_count; first += warp_threads) {
      const int code = first + lane_id();
      const uint64_t worst_kept = next.at_rank(warp_threads - 1);
      const uint64_t key =
          code < feature.bin_count ? rp_code_key(&node, &feature, code, from_top) : 0;
      const bool enters = passed < key && key < worst_kept;
      next.push(enters ? key : queue::none, __ballot_sync(all_lanes, enters));
    }
    passed = next.at_rank(warp_threads - 1);

    const int step = first_step + lane_id();
    take(from_top * feature.bin_count + step,
         step < steps ? rp_code_of_key(next[0], from_top) : RP_NO_BIN);
  }
}

// Calls consider(position, scored split) for each split. Each thread gets its own by rising
// position. The whole block must call this.
template <class Consider>
__device__ void sweep_feature(const rp_ranked_node &node, const rp_feature &feature,
                              Consider consider) {
  const int count = feature.bin_count;
  const auto take = [&](int position, int bin, bool missing_left, rowpart_sums taken) {
    if (rp_is_empty(feature.bins[bin])) return;
    consider(position, rp_score_split(&node, &feature, taken, bin, missing_left));
  };

  if (feature.kind == RP_NUMERIC) {
#pragma unroll 1
    for (int missing_left = 0; missing_left < 2; ++missing_left) {
      const auto bin_at = [&](int step) { return missing_left ? count - 1 - step : step; };
      const rowpart_sums present = block_inclusive_scan<rowpart_sums, sweep_threads, sweep_items>(
          count, [&](int step) { return feature.bins[bin_at(step)]; },
          [&](int step, rowpart_sums taken) {
            take(missing_left * count + step, bin_at(step), missing_left, taken);
          });
      if (rp_is_empty(rp_minus(node.total, present))) break;
    }
  } else if (feature.kind == RP_ONE_HOT) {
    const rowpart_sums present = sum_of_bins(feature);
    for (int position = threadIdx.x; position < 2 * count; position += sweep_threads) {
      consider(position, rp_score_one_hot(&node, &feature, present, position));
    }
  } else if (warp_id() < 2) {
    __shared__ cub::WarpScan<rowpart_sums>::TempStorage storage[2];
    const bool from_top = warp_id();
    rowpart_sums carry{};
    take_sorted(node, feature, from_top, [&](int position, int code) {
      rowpart_sums taken = code == RP_NO_BIN ? rowpart_sums{} : feature.bins[code], total;
      cub::WarpScan<rowpart_sums>(storage[from_top]).InclusiveSum(taken, taken, total);
      if (code != RP_NO_BIN) take(position, code, !from_top, carry + taken);
      carry += total;
      __syncwarp();
    });
  }
}

// The same for several planes. `taken` has room for a sum of each.
template <class Consider>
__device__ void sweep_planes(const rp_ranked_node &node, const rp_feature &feature,
                             rowpart_sums *taken, Consider consider) {
  const int count = feature.bin_count;
  if (feature.kind == RP_ONE_HOT) {
    rp_take_all(&node, &feature, taken);
    for (int position = lane_id(); position < 2 * count; position += warp_threads)
      consider(position, rp_score_one_hot_planes(&node, &feature, taken, position));
    return;
  }
#pragma unroll 1
  for (int from_top = 0; from_top < 2; ++from_top) {
    const bool missing_left = from_top == (feature.kind == RP_NUMERIC);
    const auto take = [&](int position, int bin) {
      const bool is_empty = rp_is_empty_bin(&node, &feature, bin);
      if (!RP_ANY_LANE(!is_empty)) return;
      const rp_tally tally = rp_take_bin(&node, &feature, bin, missing_left, taken);
      if (!is_empty) consider(position, rp_score_tally(&node, &feature, &tally, bin, missing_left));
    };
    rp_take_nothing(&node, taken);
    if (feature.kind == RP_SORTED) {
      take_sorted(node, feature, from_top, take);
      continue;
    }
    for (int step = lane_id(); step - lane_id() < count; step += warp_threads)
      take(from_top * count + step, step >= count ? RP_NO_BIN : from_top ? count - 1 - step : step);
    if (!rp_has_missing_mass(&node, taken)) break;
  }
}

template <bool HasPlanes>
constexpr int threads_of_sweep = HasPlanes ? warp_threads : sweep_threads;

template <bool HasPlanes, class Consider>
__device__ void sweep(const rp_ranked_node &node, const rp_feature &feature, rowpart_sums *taken,
                      Consider consider) {
  if constexpr (HasPlanes) {
    sweep_planes(node, feature, taken, consider);
  } else {
    sweep_feature(node, feature, consider);
  }
}

// Top-k for k = 1, fused into the sweep; see best.h. The whole block must call this.
template <bool HasPlanes>
__device__ void store_best_split(const rp_ranked_node &node, const rp_feature &feature,
                                 rowpart_sums *taken, rp_scored_split *best) {
  rp_scored_split mine = rp_no_split();
  uint32_t my_position = threadIdx.x;  // with no legal split at all, thread 0 wins
  sweep<HasPlanes>(node, feature, taken, [&](int position, const rp_scored_split &scored) {
    if (scored.gain <= mine.gain) return;
    mine = scored;
    my_position = position;
  });
  const uint64_t key = rp_gain_key(mine.gain, my_position);
  if (key == lowest_in_block(key)) *best = mine;
}

// Writes `count` words at the split's offset in the pool: its category set, or zeros if it has
// none. The whole warp must call this.
__device__ inline void write_set(const rp_ranked_split &split, uint32_t *pool, int count) {
  for (int word = 0; word < count; ++word) {
    const bool is_member =
        rp_set_holds(&split.node, &split.feature, &split.scored, word * warp_threads + lane_id());
    const uint32_t members = __ballot_sync(all_lanes, is_member);
    if (lane_id() == 0) pool[split.origin.set_offset + word] = members;
  }
}

}  // namespace rp
