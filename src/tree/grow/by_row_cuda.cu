// Children of few rows; small_pairs_cuda.cu has the routes. A lane holds a row. For each feature
// the warp sorts the rows by bin, and scans them in place of a histogram. The last row of a bin
// scores its split, or in the sweep from the top, the first:
//
//   bin              3    3    8    20   20   missing
//   taken            a   a+b  ...
//   from the bottom       *    *         *
//   from the top     *         *    *
//
// A bin whose rows sum to zero is scored although it is empty. That repeats the split before it,
// which wins the tie.
#include "tree/grow/small_pairs.cuh"

namespace rp {
namespace {

constexpr int threads = 128, warps = threads / warp_threads;
constexpr uint32_t missing_bin = ROWPART_MAX_BINS, no_row = missing_bin + 1;

// `row` and `value` are the lane's own; the value is only for one plane.
template <bool HasPlanes>
__device__ void sweep_rows(const small_step &step, const small_child &child,
                           const rp_ranked_node &node, int at, uint32_t row, rowpart_sums value) {
  const rp_feature feature = rp_feature_of_child(&step.growth, &child, at);
  const int code = rp_dense_code(&step.rows.matrix, row, at), lane = lane_id();
  uint32_t bin = lane >= child.leaf.count                         ? no_row
                 : code == rp_missing_code(&step.rows.matrix, at) ? missing_bin
                                                                  : code;
  const uint32_t key = sort_lanes<true>(bin * warp_threads + lane), owner = key % warp_threads;
  bin = key / warp_threads;
  if constexpr (HasPlanes) {
    row = shuffle(row, owner);
  } else {
    value = {shuffle(value.gradient, owner), shuffle(value.hessian, owner)};
  }
  const auto value_if = [&](bool is_taken, int plane) {
    if (HasPlanes) rp_row_value(&step.rows, row, plane, &value);
    return is_taken && bin < missing_bin ? value : rowpart_sums{};
  };

  best_split best;
  const int sweeps = __any_sync(all_lanes, bin == missing_bin) ? 2 : 1;
#pragma unroll 1
  for (int from_top = 0; from_top < sweeps; ++from_top) {
    rp_tally tally{};
    for (int plane = 0; plane < node.planes.count; ++plane) {
      const rowpart_sums own = value_if(true, plane);
      rowpart_sums present;
      const rowpart_sums through = scan_lanes(own, present);
      rp_add_to_tally(&node, plane, from_top ? rp_minus(present + own, through) : through, from_top,
                      &tally);
    }
    const unsigned next = from_top ? lane - 1 : lane + 1;
    const bool ends_bin = shuffle(bin, next) != bin || next >= warp_threads;
    if (ends_bin && bin < missing_bin) {
      best(from_top ? 2 * feature.bin_count - 1 - bin : bin,
           rp_score_tally(&node, &feature, &tally, bin, from_top));
    }
  }
  rp_scored_split *stored = child.best_of(step.growth, at);
  best.store({warp_threads}, stored);
  if (!HasPlanes || stored->gain == RP_ILLEGAL) return;

  const bool from_top = stored->missing_left;
  const bool is_taken = from_top ? bin >= stored->bin : bin <= stored->bin;
  for (int plane = 0; plane < node.planes.count; ++plane) {
    const rowpart_sums taken = sum_over_lanes(value_if(is_taken, plane));
    if (lane == 0) {
      child.lefts_of(step.growth, at)[plane] =
          from_top ? rp_minus(rp_total_in_plane(&node, plane), taken) : taken;
    }
  }
}

// A warp takes 32 features of a child.
template <bool HasPlanes>
__global__ void __launch_bounds__(threads, HasPlanes ? 4 : 6)
    sweep_children(const __grid_constant__ small_step step) {
  await_previous_kernel();
  const rp_growth &growth = step.growth;
  const rp_pair_order order = *growth.order;
  const int features = rp_unmasked_count(growth.unmasked, growth.layout.features);
  const int groups = ceil_div(features, warp_threads);
  const int items = 2 * (order.few_end - order.small_end) * groups;
  for (int item = blockIdx.x * warps + warp_id(); item < items; item += gridDim.x * warps) {
    const small_child child(step, 2 * order.small_end + item / groups);
    const int nth = item % groups * warp_threads + lane_id();
    const int at = nth < features ? rp_unmasked_feature(growth.unmasked, nth) : -1;
    const bool is_swept = at >= 0 && child.may_split && child.may_use(growth, at);
    if (at >= 0 && !is_swept) *child.best_of(growth, at) = rp_no_split();
    unsigned left = __ballot_sync(all_lanes, is_swept);
    if (!left) continue;

    const rp_ranked_node node = child.ranked_by_warp<HasPlanes>(growth);
    const uint32_t row =
        rp_source_row(&step.rows.source, child.leaf, min(lane_id(), child.leaf.count - 1));
    rowpart_sums value;
    rp_row_value(&step.rows, row, 0, &value);
    for (; left; left &= left - 1)
      sweep_rows<HasPlanes>(step, child, node, shuffle(at, __ffs(left) - 1), row, value);
  }
}

}  // namespace

void sweep_by_row(queue &queue, const small_step &step, int width) {
  const int64_t items = 2 * int64_t{width} * ceil_div(step.growth.layout.features, warp_threads);
  queue.chain(step.growth.planes > 1 ? sweep_children<true> : sweep_children<false>,
              {std::min(ceil_div(items, warps), 2 * queue.blocks_to_fill(threads)), threads}, step);
}

}  // namespace rp
