// A team sweeps one feature. scored_split.h has the picture. All of the team must call each
// function. `Sums` is the type of the bins: aligned_sums, unless they are the caller's.
#pragma once

#include <cuda/atomic>

#include "common/select/warp_queue.cuh"
#include "tree/rank/planes.h"
#include "tree/rank/team.cuh"

namespace rp {

// A feature's bins, cut into a run for each thread.
template <class Sums>
struct run_of_bins {
  const Sums *bins;
  int count, first, end;
  rowpart_sums before, through, present;  // the sums of the earlier runs, with this one, and of all

  __device__ run_of_bins(team team, const rp_feature &feature)
      : bins(static_cast<const Sums *>(feature.bins)), count(feature.bin_count) {
    // Lanes that are an odd number of bins apart read different banks of shared memory.
    int length = ceil_div(count, team.threads);
    if (length > 2) length |= 1;
    first = team.rank() * length;
    end = min(first + length, count);
    rowpart_sums own{};
#pragma unroll 4
    for (int bin = first; bin < end; ++bin) own += Sums(bins[bin]);
    through = team.scan(own, present);
    before = rp_minus(through, own);
  }

  // Calls visit(position, taken) for the run's splits of a numeric feature, from both ends.
  template <class Visit>
  __device__ void for_each_threshold(const rp_ranked_node &node, Visit visit) const {
    const int sweeps = rp_is_empty(rp_minus(node.total, present)) ? 1 : 2;
#pragma unroll 1
    for (int from_top = 0; from_top < sweeps; ++from_top) {
      const int direction = from_top ? -1 : 1;
      const Sums *bin = bins + (from_top ? end - 1 : first);
      rowpart_sums taken = from_top ? rp_minus(present, through) : before;
      int position = from_top ? 2 * count - end : first;
#pragma unroll 1
      for (const int last = position + end - first; position < last; ++position, bin += direction) {
        const Sums own = *bin;
        taken += own;
        if (!rp_is_empty(own)) visit(position, taken);
      }
    }
  }
};

__device__ inline rp_scored_split score_threshold(const rp_ranked_node &node,
                                                  const rp_feature &feature, int position,
                                                  rowpart_sums taken) {
  const bool from_top = position >= feature.bin_count;
  return rp_score_split(&node, &feature, taken,
                        from_top ? 2 * feature.bin_count - 1 - position : position, from_top);
}

// rp_least_score_for()'s bound in floats, at a quarter of the cost of a gain. It keeps the units of
// the integer sums, in which nothing can overflow or vanish.
class score_bound {
 public:
  static constexpr float too_light = -1;

  __device__ explicit score_bound(const rp_ranked_node &node) : node_(node), total_(node.total) {
    const double per_hessian = invert(node.to_real.hessian);
    lambda_ = float(fmin(node.rules.lambda * per_hessian, 0x1p100));
    least_hessian_ = fmaxf(float(node.rules.min_child_weight * per_hessian) * 0.9999f, 1);
  }

  __device__ float operator()(rowpart_sums taken) const {
    const rowpart_sums rest = rp_minus(total_, taken);
    const float a = float(taken.gradient), a_hessian = float(taken.hessian);
    const float b = float(rest.gradient), b_hessian = float(rest.hessian);
    const float bound =
        fmaf(a * a, rough_inverse(a_hessian + lambda_), b * b * rough_inverse(b_hessian + lambda_));
    return fminf(a_hessian, b_hessian) < least_hessian_ ? too_light : bound;
  }

  // A split whose bound is below this gains less.
  __device__ float least_for(float gain) const {
    const rp_factors unit = node_.to_real;
    const double least =
        rp_least_score_for(&node_, gain) * unit.hessian * invert(unit.gradient * unit.gradient);
    return fmaxf(__double2float_rd(least), 0);
  }

 private:
  __device__ static float rough_inverse(float value) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
  }

  // For a power of two, without a division.
  __device__ static double invert(double power) {
    return __longlong_as_double(2 * __double_as_longlong(1) - __double_as_longlong(power));
  }

  const rp_ranked_node &node_;
  rowpart_sums total_;
  float lambda_, least_hessian_;
};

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

// Calls sweep(from_top) for each end of the sorted codes, in a warp of its own if there are two.
template <class Sweep>
__device__ void for_each_end(team team, Sweep sweep) {
#pragma unroll 1
  for (int from_top = team.warp(); from_top < 2; from_top += team.warps()) sweep(from_top);
}

template <class Sums, class Consider>
__device__ void sweep_categories(team team, const rp_ranked_node &node, const rp_feature &feature,
                                 Consider consider) {
  if (feature.kind == RP_ONE_HOT) {
    const rowpart_sums present = run_of_bins<Sums>(team, feature).present;
    for (int position = team.rank(); position < 2 * feature.bin_count; position += team.threads)
      consider(position, rp_score_one_hot(&node, &feature, present, position));
    return;
  }
  for_each_end(team, [&](bool from_top) {
    rowpart_sums carry{};
    take_sorted(node, feature, from_top, [&](int position, int code) {
      const rowpart_sums own = code == RP_NO_BIN ? rowpart_sums{} : feature.bins[code];
      rowpart_sums total;
      const rowpart_sums taken = carry + scan_lanes(own, total);
      if (!rp_is_empty(own))
        consider(position, rp_score_split(&node, &feature, taken, code, !from_top));
      carry += total;
    });
  });
}

// Calls consider(position, scored split) for each split.
template <class Sums, class Consider>
__device__ void sweep_plane(team team, const rp_ranked_node &node, const rp_feature &feature,
                            Consider consider) {
  if (feature.kind != RP_NUMERIC) return sweep_categories<Sums>(team, node, feature, consider);
  run_of_bins<Sums>(team, feature).for_each_threshold(node, [&](int position, rowpart_sums taken) {
    consider(position, score_threshold(node, feature, position, taken));
  });
}

// A thread takes a step, and the team scans one plane after another. `taken` carries their sums
// from one round of steps to the next, and ends with those of all bins.
template <class Sums, class Consider>
__device__ void sweep_planes_from_end(team team, const rp_ranked_node &node,
                                      const rp_feature &feature, bool from_top, rowpart_sums *taken,
                                      Consider consider) {
  const int count = feature.bin_count, planes = node.planes.count;
  for (int first = 0; first < count; first += team.threads) {
    const int step = first + team.rank(), bin = from_top ? count - 1 - step : step;
    Sums next{}, next_carry{};
    const auto fetch = [&](int plane) {
      if (step < count)
        next = static_cast<const Sums *>(feature.bins)[plane * feature.plane_stride + bin];
      if (first > 0 && team.rank() == 0) next_carry = aligned(taken)[plane];
    };
    rp_tally tally{};
    bool is_empty = true;
    fetch(0);
    for (int plane = 0; plane < planes; ++plane) {
      is_empty &= rp_is_empty(next);
      rowpart_sums sums = next + next_carry, total;
      if (plane + 1 < planes) fetch(plane + 1);
      sums = team.scan(sums, total, plane % 2);
      if (team.rank() == 0) aligned(taken)[plane] = total;
      if (step < count) rp_add_to_tally(&node, plane, sums, from_top, &tally);
    }
    if (!is_empty)
      consider(from_top * count + step, rp_score_tally(&node, &feature, &tally, bin, from_top));
    team.barrier();
  }
}

// sweep_plane() for several planes. `taken` has room for a sum of each.
template <class Sums, class Consider>
__device__ void sweep_planes(team team, const rp_ranked_node &node, const rp_feature &feature,
                             rowpart_sums *taken, Consider consider) {
  if (feature.kind == RP_NUMERIC) {
#pragma unroll 1
    for (int from_top = 0; from_top < 2; ++from_top) {
      sweep_planes_from_end<Sums>(team, node, feature, from_top, taken, consider);
      bool has_missing_mass = false;
      for (int plane = team.rank(); plane < node.planes.count; plane += team.threads)
        has_missing_mass |= !rp_is_empty(rp_minus(rp_total_in_plane(&node, plane), taken[plane]));
      if (!team.any(has_missing_mass)) break;
    }
  } else if (team.warp() > 0) {
    return;
  } else if (feature.kind == RP_ONE_HOT) {
    rp_take_all(&node, &feature, taken);
    for (int position = lane_id(); position < 2 * feature.bin_count; position += warp_threads)
      consider(position, rp_score_one_hot_planes(&node, &feature, taken, position));
  } else {
    for_each_end({warp_threads}, [&](bool from_top) {
      rp_take_nothing(&node, taken);
      take_sorted(node, feature, from_top, [&](int position, int code) {
        const bool is_empty = rp_is_empty_bin(&node, &feature, code);
        if (!RP_ANY_LANE(!is_empty)) return;
        const rp_tally tally = rp_take_bin(&node, &feature, code, !from_top, taken);
        if (!is_empty) consider(position, rp_score_tally(&node, &feature, &tally, code, !from_top));
      });
    });
  }
}

// Top-k for k = 1, fused into a sweep; see best.h.
struct best_split {
  rp_scored_split split = rp_no_split();
  uint64_t key = RP_NO_KEY;

  __device__ void operator()(int position, const rp_scored_split &scored) {
    const uint64_t its_key = rp_gain_key(scored.gain, position);
    if (scored.gain == RP_ILLEGAL || its_key >= key) return;
    split = scored;
    key = its_key;
  }

  // The team's best. It is there for all of them to read afterwards.
  __device__ void store(team team, rp_scored_split *best) const {
    const uint64_t lowest = team.lowest(key);
    if (lowest == RP_NO_KEY ? team.rank() == 0 : key == lowest) *best = split;
    team.barrier();
  }
};

// For a numeric feature and a team of one thread or warp, whose runs are long. Each thread scores
// the split with its highest bound, which usually rules out its others.
//
// `node_gain` is the highest gain that any of the node's features has reached so far, or 0. A
// feature that cannot reach it may get a poorer split than its best, or none.
__device__ inline best_split best_threshold(team team, const rp_ranked_node &node,
                                            const rp_feature &feature, float *node_gain) {
  const cuda::atomic_ref<int, cuda::thread_scope_device> shared_gain(
      *reinterpret_cast<int *>(node_gain));
  const auto read_gain = [&] {
    return __int_as_float(shared_gain.load(cuda::memory_order_relaxed));
  };
  const float gain_before = read_gain();
  const run_of_bins<aligned_sums> run(team, feature);
  const score_bound bound_of(node);
  float highest = score_bound::too_light, second = highest;
  int likeliest = 0;
  rowpart_sums its_taken{};
  run.for_each_threshold(node, [&](int position, rowpart_sums taken) {
    const float bound = bound_of(taken);
    second = fmaxf(second, fminf(bound, highest));
    if (bound > highest) highest = bound, likeliest = position, its_taken = taken;
  });
  best_split best;
  if (highest >= bound_of.least_for(gain_before))
    best(likeliest, score_threshold(node, feature, likeliest, its_taken));

  // Floats that are not negative have the order of their bits.
  const int own_bits = __float_as_int(best.split.gain > 0 ? best.split.gain : 0);
  const float gain = __int_as_float(team.threads == 1 ? own_bits : ~warp_min(~uint32_t(own_bits)));
  if (gain > gain_before && team.rank() == 0)
    atomicMax(reinterpret_cast<int *>(node_gain), __float_as_int(gain));
  if (second < bound_of.least_for(fmaxf(gain, gain_before))) return best;
  const float least = bound_of.least_for(fmaxf(gain, read_gain()));
  if (second < least) return best;
  run.for_each_threshold(node, [&](int position, rowpart_sums taken) {
    if (bound_of(taken) >= least) best(position, score_threshold(node, feature, position, taken));
  });
  return best;
}

// rp_take_left_side() of a legal split.
__device__ inline void take_left_side(team team, const rp_ranked_node &node,
                                      const rp_feature &feature, const rp_scored_split &split,
                                      rowpart_sums *left) {
  if (feature.kind != RP_NUMERIC) {
    if (team.warp() == 0) rp_take_left_side(&node, &feature, &split, left);
    return;
  }
  const int first = split.missing_left ? split.bin : 0;
  const int end = split.missing_left ? feature.bin_count : split.bin + 1;
  // Eight lanes take a plane.
  constexpr int lanes = 8;
  for (int first_plane = 0; first_plane < node.planes.count; first_plane += team.threads / lanes) {
    const int plane = first_plane + team.rank() / lanes;
    const bool has_plane = plane < node.planes.count;
    rowpart_sums taken{};
#pragma unroll 8
    for (int bin = first + lane_id() % lanes; has_plane && bin < end; bin += lanes)
      taken += aligned_sums(aligned(feature.bins)[plane * feature.plane_stride + bin]);
    for (int step = 1; step < lanes; step *= 2)
      taken += {shuffle_xor(taken.gradient, step), shuffle_xor(taken.hessian, step)};
    if (has_plane && lane_id() % lanes == 0)
      left[plane] = split.missing_left ? rp_minus(rp_total_in_plane(&node, plane), taken) : taken;
  }
}

// Writes `count` words: the split's category set, or zeros if it has none. For a warp.
__device__ inline void write_set(const rp_ranked_node &node, const rp_feature &feature,
                                 const rp_scored_split &split, uint32_t *words, int count) {
  for (int word = 0; word < count; ++word) {
    const bool is_member = rp_set_holds(&node, &feature, &split, word * warp_threads + lane_id());
    const uint32_t members = __ballot_sync(all_lanes, is_member);
    if (lane_id() == 0) words[word] = members;
  }
}

}  // namespace rp
