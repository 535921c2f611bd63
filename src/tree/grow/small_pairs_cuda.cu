// A lone GPU's small pairs. Moving a histogram through device memory takes as long as summing
// thousands of rows, so a pair with fewer is swept where it is summed. The routes:
//
//   by slice     one plane of up to 256 bins: a block sums and sweeps a slice in shared memory.
//                Of the four, only this one subtracts and keeps histograms. On wide data it takes
//                large pairs too, since their slices fill the GPU.
//   by feature   other dense data: a block sums and sweeps one allowed feature, in all its planes
//   by entry     sparse data: only the occupied bins get any memory
//   by row       children of up to 32 rows: a warp sorts the rows, and there is no histogram
//
// Only the device knows the pairs' sizes, so one block first *orders* them:
//
//   ordered_pairs   | built ... | small, the largest first ... | few rows ... |
//                           built_end                      small_end       few_end
#include "common/scan/block_scan.cuh"
#include "tree/grow/small_pairs.cuh"
#include "tree/grow/step.cuh"
#include "tree/histogram/banded_slots.cuh"
#include "tree/histogram/slice.cuh"

namespace rp {
namespace {

constexpr int order_threads = 1024;

// Between these, a pair's size class is 1 + the leading zeros of its rows.
constexpr int built_class = 0, few_class = 34, idle_class = 35;

enum class route { none, by_slice, by_feature, by_entry };

struct size_limits {
  route taken;
  int64_t most_small_rows, most_few_rows;  // 0 if their route is not taken
  int64_t fewest_kept_rows;
  int multiprocessors;
};

// One block sums a slice of a small pair, so that must not exceed a multiprocessor's share of the
// step. 0 if the step has too few slices to fill them.
__host__ __device__ int64_t most_rows_by_slice(int64_t rows, int width, int features,
                                               const size_limits &limits) {
  const int64_t slices = count_slices(features, most_octets);
  if (width * slices * 100 < limits.multiprocessors * RP_GROW_FEWEST_SLICES_PERCENT) return 0;
  return std::clamp<int64_t>(
      rows * slices * RP_GROW_SMALL_PAIR_PERCENT / 100 / limits.multiprocessors,
      RP_GROW_ALWAYS_SMALL_ROWS, int64_t{most_slots_between_flushes});
}

__device__ int size_class(const small_step &step, const size_limits &limits, int pair) {
  const rp_sibling_pair &siblings = step.growth.siblings[pair];
  if (siblings.children[0].node == ROWPART_NO_NODE) return idle_class;
  const rowpart_segment *segments = step.rows.source.tree.segments;
  const uint32_t smaller = segments[siblings.children[0].node].count;
  const uint32_t larger = segments[siblings.children[1].node].count;
  if (max(smaller, larger) <= limits.most_few_rows) return few_class;
  const uint32_t rows =
      smaller + (limits.taken == route::by_slice && siblings.subtracts ? 0 : larger);
  const bool is_better_subtracted =
      limits.taken != route::by_slice && siblings.subtracts && rows > limits.fewest_kept_rows;
  return rows > limits.most_small_rows || is_better_subtracted ? built_class : 1 + __clz(rows);
}

// One block: a counting sort. The order within a class varies, but no result depends on it.
__global__ void __launch_bounds__(order_threads)
    order_pairs(const __grid_constant__ small_step step, size_limits limits, int width) {
  __shared__ int ends[idle_class + 1];
  const rp_growth &growth = step.growth;
  if (threadIdx.x <= idle_class) ends[threadIdx.x] = 0;
  __syncthreads();
  await_previous_kernel();
  if (limits.taken == route::by_slice) {
    const int features = sliced_features(step.rows).count;
    limits.most_small_rows = most_rows_by_slice(step.rows.likely_rows, width, features, limits);
  }
  for (int pair = threadIdx.x; pair < width; pair += order_threads) {
    atomicAdd(&ends[size_class(step, limits, pair)], 1);
    growth.built_nodes[2 * pair] = growth.built_nodes[2 * pair + 1] = ROWPART_NO_NODE;
  }
  __syncthreads();
  block_inclusive_scan<int, order_threads, 1>(
      idle_class, [&](int size) { return ends[size]; },
      [&](int size, int end) { ends[size] = end; });
  if (threadIdx.x == 0)
    *growth.order = {ends[built_class], ends[few_class - 1], ends[few_class], 0};
  __syncthreads();

  for (int pair = threadIdx.x; pair < width; pair += order_threads) {
    const int size = size_class(step, limits, pair);
    if (size == idle_class) continue;
    const int nth = atomicSub(&ends[size], 1) - 1;
    rp_sibling_pair &siblings = growth.siblings[pair];
    growth.ordered_pairs[nth] = pair;
    if (size == built_class) rp_list_built_nodes(&growth, nth, &siblings);
    const bool has_histograms =
        size == built_class || (limits.taken == route::by_slice && size != few_class);
    for (rp_child &child : siblings.children) {
      if (!has_histograms ||
          step.rows.source.tree.segments[child.node].count < limits.fewest_kept_rows)
        child.is_kept = false;
    }
  }
}

route choose_route(const small_step &step, const rp_gpu &gpu) {
  const rp_growth &growth = step.growth;
  const rowpart_matrix &matrix = step.rows.matrix;
  if (matrix.row_offsets) {
    // The plan narrowed the steps for the bits only if the layout states its row_entries.
    const size_t bit_bytes =
        (step.rows.most_nodes - 2) * sizeof(uint64_t) * rp_bit_words(&growth.layout);
    const bool suits = matrix.entries >= 0 && rp_may_sweep_by_entry(&growth) &&
                       bit_bytes <= growth.most_step_bytes &&
                       most_occupied_bins(step.rows) <= INT32_MAX;
    return suits ? route::by_entry : route::none;
  }
  if (growth.planes == 1 && growth.layout.most_bins <= most_bins_by_slice) return route::by_slice;
  const bool fits =
      shared_bytes_by_feature(growth) + window_shape::static_shared_bytes <= gpu.shared_bytes;
  return fits ? route::by_feature : route::none;
}

// Building sums every feature and plane of the smaller child. This route is many times slower for
// each cell, but sums only the allowed features, and with class labels only one plane.
int64_t most_rows_by_feature(const small_step &step) {
  const rp_growth &growth = step.growth;
  const double part_summed = double{growth.limits.level_share} * growth.limits.node_share /
                             (step.rows.source.gradients.classes ? growth.planes : 1);
  return int64_t(
      std::min<double>(RP_GROW_ROWS_PER_BIN_BY_FEATURE * growth.layout.most_bins / part_summed,
                       RP_GROW_MOST_ROWS_BY_FEATURE));
}

size_limits choose_limits(const small_step &step, const rp_gpu &gpu, int width) {
  const rp_layout &layout = step.growth.layout;
  const rowpart_matrix &matrix = step.rows.matrix;
  const int64_t rows = step.rows.likely_rows, mean_rows = rows / width;
  size_limits limits{choose_route(step, gpu), 0, 0, 0, gpu.multiprocessors};
  // A route costs its launches, so it must be likely to take a good part of the step.
  if (!matrix.row_offsets && !layout.set_words && mean_rows <= RP_GROW_MOST_MEAN_ROWS_BY_ROW)
    limits.most_few_rows = warp_threads;
  if (limits.taken == route::by_slice) {
    limits.most_small_rows = most_rows_by_slice(rows, width, layout.features, limits);
    limits.fewest_kept_rows = int64_t{RP_GROW_KEPT_ROWS_PER_BIN} * layout.entries / layout.features;
  } else if (limits.taken == route::by_feature) {
    const int64_t most = most_rows_by_feature(step);
    if (mean_rows <= RP_GROW_MEAN_PAIR_PER_SMALL_PAIR * most)
      limits.most_small_rows = limits.fewest_kept_rows = most;
  } else if (limits.taken == route::by_entry) {
    const int64_t row_length = matrix.entries / std::max<int64_t>(matrix.rows, 1) + 1;
    limits.fewest_kept_rows = layout.entries / row_length + 1;  // an entry for each bin
    limits.most_small_rows = RP_GROW_MOST_SMALL_ENTRIES_PER_BIN * limits.fewest_kept_rows;
  }
  return limits;
}

int32_t most_built_pairs(const small_step &step, const size_limits &limits, int width) {
  const int64_t rows = step.rows.likely_rows;
  int64_t always_small = limits.most_small_rows;
  if (limits.taken != route::by_slice) {
    always_small = limits.fewest_kept_rows;
  } else if (step.rows.unmasked) {  // it may leave a single slice
    always_small = most_rows_by_slice(rows, width, 1, limits);
  }
  return int32_t(
      std::min<int64_t>(width, rows / (std::max(always_small, limits.most_few_rows) + 1)));
}

struct small_job {
  small_step step;
  int width;
  rp_wave *built;
};

rowpart_status run(rowpart_context *context, const void *given, rp_arena *scratch) {
  const auto &[step, width, built] = *static_cast<const small_job *>(given);
  const size_limits limits = choose_limits(step, context->gpu, width);
  if (!limits.most_small_rows && !limits.most_few_rows) return ROWPART_OK;
  queue queue(context, scratch);
  queue.chain(order_pairs, {1, order_threads}, step, limits, width);
  *built = {0, most_built_pairs(step, limits, width), true};
  if (limits.most_small_rows) {
    if (limits.taken == route::by_slice) sweep_by_slice(queue, step, width);
    if (limits.taken == route::by_feature) sweep_by_feature(queue, step, width);
    if (limits.taken == route::by_entry) sweep_by_entry(queue, step, width, scratch);
  }
  if (limits.most_few_rows) sweep_by_row(queue, step, width);
  return queue.status();
}

}  // namespace

rowpart_status sweep_small(rowpart_context *context, const rp_growth *growth,
                           const rp_histogram_job *rows, int32_t width, rp_wave *built) {
  const small_job job{{*growth, *rows}, width, built};
  return rp_run_with_scratch(context, run, &job, nullptr);
}

}  // namespace rp
