// Sweep in one launch; select and choose in a second. step.h has the terms and an example.
#include "common/cuda/cells.cuh"
#include "common/cuda/last_block.cuh"
#include "tree/grow/lookahead.h"
#include "tree/rank/sweep.cuh"

namespace rp {
namespace {

constexpr int choose_threads = 256, choose_warps = choose_threads / warp_threads;

__global__ void start_root(const __grid_constant__ rp_growth growth) {
  await_previous_kernel();
  rp_start_root(&growth, growth.build_buffer, growth.layout.entries);
}

// One block.
__global__ void __launch_bounds__(choose_threads)
    number_features(const __grid_constant__ rp_growth growth) {
  await_previous_kernel();
  block_inclusive_scan<int, choose_threads, 1>(
      growth.layout.features, [&](int at) { return int{!rp_is_masked(growth.feature_mask, at)}; },
      [&](int at, int through) { growth.limits.tree_numbers[at + 1] = through; });
}

// Updates one feature's bins, and returns where they can be read after a barrier: in shared memory
// if they fit. Those are written to the slot only if `needed_later`, which spares the widest level
// half of its traffic.
__device__ const rowpart_sums *update_bins(const rp_histogram_update &update, int first_entry,
                                           int bins, bool needed_later) {
  constexpr int most_staged = sweep_threads * sweep_items;
  __shared__ rowpart_sums staged[most_staged];
  rowpart_sums *stored = update.slot + first_entry;
  if (bins > most_staged) {
#pragma unroll 1
    for (int bin = threadIdx.x; bin < bins; bin += sweep_threads) {
      stored[bin] = rp_updated_entry(&update, first_entry + bin);
    }
    return stored;
  }
  rowpart_sums sums[sweep_items] = {};  // all are loaded before any is stored
#pragma unroll
  for (int i = 0, bin = threadIdx.x; i < sweep_items; ++i, bin += sweep_threads) {
    if (bin < bins) sums[i] = rp_updated_entry(&update, first_entry + bin);
  }
#pragma unroll
  for (int i = 0, bin = threadIdx.x; i < sweep_items; ++i, bin += sweep_threads) {
    staged[bin] = sums[i];
    if (bin < bins && needed_later) stored[bin] = sums[i];
  }
  return staged;
}

// The same for several planes, which are always written to the slot.
__device__ const rowpart_sums *update_planes(const rp_growth &growth,
                                             const rp_histogram_update &update, int first_entry,
                                             int bins) {
  for (int cell = threadIdx.x; cell < growth.planes * bins; cell += blockDim.x) {
    const int entry = cell / bins * growth.layout.entries + first_entry + cell % bins;
    update.slot[entry] = rp_updated_entry(&update, entry);
  }
  return update.slot + first_entry;
}

__device__ bool may_use(const rp_growth &growth, const rp_child &child, int feature) {
  if (!rp_limits_features(&growth.limits)) return true;
  const rp_allowed_features allowed = rp_allowed_for(&growth, &child);
  return rp_is_allowed(&allowed, feature);
}

// A block for each child, feature and pair. Siblings are neighbours, so that the built histogram is
// still in L2 for the second.
template <bool HasPlanes>
__global__ void __launch_bounds__(threads_of_sweep<HasPlanes>, 8)
    sweep_children(const __grid_constant__ rp_growth growth) {
  const int pair = blockIdx.y, feature_index = blockIdx.x / 2, which = blockIdx.x % 2;
  const int first_entry = growth.layout.first_entry[feature_index];
  rp_feature feature =
      rp_feature_of(&growth.layout, &growth.rules, growth.histograms, feature_index);
  await_previous_kernel();
  const rp_child child = growth.siblings[pair].children[which];
  const bool keeps_histograms = growth.siblings[pair].keeps_histograms;
  const rp_histogram_update update = rp_update_of(&growth, pair, which);
  const rowpart_scale scale = *growth.scale;
  if (child.node == ROWPART_NO_NODE) return;
  rp_scored_split *best = rp_feature_bests_of(&growth, pair, which) + feature_index;
  if (rp_is_masked(growth.feature_mask, feature_index)) {
    if (threadIdx.x == 0) *best = rp_no_split();
    return;
  }

  // If a sorted feature wins, its bins are read again, to write the category set.
  feature.bins = HasPlanes ? update_planes(growth, update, first_entry, feature.bin_count)
                           : update_bins(update, first_entry, feature.bin_count,
                                         keeps_histograms || feature.kind == RP_SORTED);
  if (!may_use(growth, child, feature_index)) {  // but the child's descendants may
    if (threadIdx.x == 0) *best = rp_no_split();
    return;
  }
  const rp_ranked_node node =
      HasPlanes ? rp_ranked_child(&growth, &child, true)
                : rp_ranked_node_of(&growth.rules, scale, child.total, child.interval);
  rowpart_sums *lefts = rp_feature_lefts_of(&growth, pair, which, feature_index);
  __syncthreads();
  store_best_split<HasPlanes>(node, feature, lefts, best);
  if constexpr (HasPlanes) {
    __syncthreads();
    if (best->gain != RP_ILLEGAL) rp_take_left_side(&node, &feature, best, lefts);
  }
}

// The whole warp must call this.
template <bool HasPlanes>
__device__ void select_for_child(const rp_growth &growth, int pair, int which) {
  const rp_child child = growth.siblings[pair].children[which];
  if (child.node == ROWPART_NO_NODE) return;
  const rp_ranked_split best =
      rp_select_split(&growth, &child, rp_feature_bests_of(&growth, pair, which), HasPlanes);
  if (lane_id() == 0) rp_store_pending(&growth, &child, &best);
  if (HasPlanes)
    rp_store_pending_lefts(&growth, rp_feature_lefts_of(&growth, pair, which, best.origin.feature),
                           &best);
  write_set(best, growth.set_words, growth.layout.set_words);
}

// A scan numbers the nodes that split. Returns how many do, to the whole block.
__device__ int split_by_rising_id(const rp_growth &growth, const rp_progress &before, int due,
                                  int allowed) {
  const auto splits = [&](int i) { return int{growth.gains[before.next_node + i] != RP_ILLEGAL}; };
  const int worth_splitting =
      block_inclusive_scan<int, choose_threads, 1>(due, splits, [&](int i, int through) {
        if (!splits(i) || through > allowed) return;
        rp_split_node(&growth, &before, before.next_node + i, through - 1);
      });
  return min(worth_splitting, allowed);
}

// The next build adds to zeros.
__device__ void clear_build_buffer(const rp_growth &growth, int width, int block, int blocks) {
  const int64_t entries = rp_build_buffer_of(&growth, width) - growth.build_buffer;
  for (int64_t entry = block * choose_threads + threadIdx.x; entry < entries;
       entry += blocks * choose_threads) {
    growth.build_buffer[entry] = {};
  }
}

// In the first `select_blocks` blocks a warp selects for each child, and the last of those blocks
// to finish chooses. The other blocks clear the build buffer meanwhile.
template <bool HasPlanes>
__global__ void __launch_bounds__(choose_threads)
    select_and_choose(const __grid_constant__ rp_growth growth, int width, int next_width,
                      int select_blocks) {
  await_previous_kernel();
  if (blockIdx.x >= select_blocks)
    return clear_build_buffer(growth, width, blockIdx.x - select_blocks, gridDim.x - select_blocks);
  const rp_progress before = {growth.progress->node_count,     growth.progress->next_node,
                              growth.progress->is_finished,    0,
                              growth.progress->admitted_count, 0};
  const int allowed = rp_allowed_splits(&growth, &before, next_width);
  const int warp = blockIdx.x * choose_warps + warp_id();
  if (warp / 2 < width) select_for_child<HasPlanes>(growth, warp / 2, warp % 2);
  __syncthreads();
  if (select_blocks > 1 && !is_last_block(&growth.progress->arrivals, select_blocks)) return;

  int splits = 0;
  if (allowed) {
    splits = growth.final_tree.max_nodes ? rp_choose_ahead(&growth, &before, next_width)
             : growth.is_leafwise
                 ? rp_split_largest_gain(&growth, &before)
                 : split_by_rising_id(growth, before, rp_nodes_due(&before, next_width), allowed);
  }
  rp_end_step(&growth, &before, next_width, splits);
}

rowpart_status start(rowpart_context *context, const rp_growth *growth) {
  queue queue(context);
  if (growth->limits.is_sampled) queue.chain(number_features, {1, choose_threads}, *growth);
  queue.chain(start_root, {1, 1}, *growth);
  return queue.status();
}

rowpart_status advance(rowpart_context *context, const rp_growth *growth, int32_t width,
                       int32_t next_width) {
  queue queue(context);
  const int select_blocks = ceil_div(2 * width, choose_warps);
  const int64_t clear_blocks =
      cell_shape(queue, width * growth->builds_per_split, growth->histogram_length).blocks;
  const bool has_planes = growth->planes > 1;
  const int threads = has_planes ? threads_of_sweep<true> : threads_of_sweep<false>;
  queue.chain(has_planes ? sweep_children<true> : sweep_children<false>,
              {2 * growth->layout.features, threads, 0, width}, *growth);
  queue.chain(has_planes ? select_and_choose<true> : select_and_choose<false>,
              {select_blocks + clear_blocks, choose_threads}, *growth, width, next_width,
              select_blocks);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_step_backend rp_step_cuda = {rp::start, rp::advance};
