// What the GPU's kernels share for sweeping one feature of one child. step.h has the terms, and
// team.cuh says what a team is.
#pragma once

#include "tree/grow/step.h"
#include "tree/rank/sweep.cuh"

namespace rp {

// A child, and where it is in the step.
struct placed_child : rp_child {
  int pair, which;

  __device__ placed_child(const rp_growth &growth, int pair, int which)
      : rp_child(growth.siblings[pair].children[which]), pair(pair), which(which) {}

  __device__ rp_scored_split *best_of(const rp_growth &growth, int feature) const {
    return rp_feature_bests_of(&growth, pair, which) + feature;
  }

  __device__ rowpart_sums *lefts_of(const rp_growth &growth, int feature) const {
    return rp_feature_lefts_of(&growth, pair, which, feature);
  }

  __device__ uint32_t *set_of(const rp_growth &growth, int feature) const {
    return growth.feature_sets + (2 * int64_t{pair} + which) * rp_bit_words(&growth.layout) +
           rp_first_bit_word(&growth.layout, feature);
  }

  __device__ float *gain_so_far(const rp_growth &growth) const {
    return &growth.siblings[pair].children[which].gain_so_far;
  }

  // rp_ranked_child(), with the outputs' scores shared among a warp's lanes.
  template <bool HasPlanes>
  __device__ rp_ranked_node ranked_by_warp(const rp_growth &growth) const {
    rp_ranked_node node = rp_ranked_child(&growth, this, false);
    if (!HasPlanes) return node;
    node.planes = rp_planes_of_child(&growth, this);
    for (int first = 0; growth.outputs > 1 && first < growth.outputs; first += warp_threads) {
      const double score = rp_score_of_output(&node, min(first + lane_id(), growth.outputs - 1));
      for (int lane = 0; lane < min(growth.outputs - first, warp_threads); ++lane)
        node.planes.score += shuffle(score, lane);
    }
    return node;
  }

  __device__ bool may_use(const rp_growth &growth, int feature) const {
    if (!rp_limits_features(&growth.limits)) return true;
    const rp_allowed_features allowed = rp_allowed_for(&growth, this);
    return rp_is_allowed(&allowed, feature);
  }
};

// Calls store(i, load(i)) for every `stride`th i from `first` up to `end`, with several loads under
// way at once.
template <int AtOnce, class Load, class Store>
__device__ void copy_sums(int first, int end, int stride, Load load, Store store) {
  for (int64_t start = first; start < end; start += int64_t{AtOnce} * stride) {
    rowpart_sums sums[AtOnce] = {};
#pragma unroll
    for (int i = 0; i < AtOnce; ++i) {
      if (const int64_t at = start + int64_t{i} * stride; at < end) sums[i] = load(int(at));
    }
#pragma unroll
    for (int i = 0; i < AtOnce; ++i) {
      if (const int64_t at = start + int64_t{i} * stride; at < end) store(int(at), sums[i]);
    }
  }
}

// Stores all that select needs if the feature wins, since its bins may be gone by then.
template <bool HasPlanes>
__device__ void sweep_child(team team, const rp_growth &growth, const placed_child &child,
                            const rp_ranked_node &node, int at, const rp_feature &feature) {
  best_split best;
  const auto consider = [&](int position, const rp_scored_split &split) { best(position, split); };
  if constexpr (HasPlanes) {
    sweep_planes<aligned_sums>(team, node, feature, child.lefts_of(growth, at), consider);
  } else if (team.threads == warp_threads && feature.kind == RP_NUMERIC) {
    best = best_threshold(team, node, feature, child.gain_so_far(growth));
  } else {
    sweep_plane<aligned_sums>(team, node, feature, consider);
  }
  rp_scored_split *stored = child.best_of(growth, at);
  best.store(team, stored);
  if ((!HasPlanes && feature.kind == RP_NUMERIC) || stored->gain == RP_ILLEGAL) return;
  const rp_scored_split split = *stored;
  if constexpr (HasPlanes) take_left_side(team, node, feature, split, child.lefts_of(growth, at));
  if (feature.kind != RP_NUMERIC && team.warp() == 0)
    write_set(node, feature, split, child.set_of(growth, at),
              ceil_div(feature.bin_count, warp_threads));
}

}  // namespace rp
