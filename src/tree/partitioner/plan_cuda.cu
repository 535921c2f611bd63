#include "tree/partitioner/plan.cuh"

#include "common/cuda/search.cuh"

namespace rp {
namespace {

constexpr int list_threads = 128;

using long_batch = batch_parameter<RP_SPLIT_MOST_INLINE_RECORDS>;

__global__ void __launch_bounds__(plan_threads)
    plan(const __grid_constant__ rp_row_tree tree, const __grid_constant__ long_batch batch,
         rp_row_order_request row_order) {
  __shared__ uint32_t group_ends[RP_FEATURE_GROUPS];
  if (threadIdx.x < RP_FEATURE_GROUPS) group_ends[threadIdx.x] = 0;
  await_previous_kernel();
  const rowpart_split *splits = batch.splits();
  const uint32_t count = check_batch(tree, batch.limits, splits, batch.count) ? batch.count : 0;

  // A counting sort by feature. The order within a group varies, but no result depends on it.
  for (uint32_t r = threadIdx.x; r < count; r += plan_threads) {
    if (splits[r].node != ROWPART_NO_NODE) atomicAdd(&group_ends[rp_feature_group(&splits[r])], 1);
  }
  __syncthreads();
  const uint32_t run_count = block_inclusive_scan<uint32_t, plan_threads, 1>(
      uint32_t{RP_FEATURE_GROUPS}, [&](uint32_t group) { return group_ends[group]; },
      [&](uint32_t group, uint32_t end) { group_ends[group] = end; });
  for (uint32_t r = threadIdx.x; r < count; r += plan_threads) {
    const rowpart_split split = splits[r];
    if (split.node == ROWPART_NO_NODE) continue;
    const uint32_t place = atomicSub(&group_ends[rp_feature_group(&split)], 1) - 1;
    tree.runs[place] = rp_run_of_record(&tree, &split, r);
    tree.splits[r] = split;
  }
  __syncthreads();
  const rowpart_row_range by_row = rp_rows_to_test(&tree, row_order, place_runs(tree, run_count));
  if (threadIdx.x == 0) tree.header->by_row = by_row;
  for (uint32_t r = threadIdx.x; by_row.count && r < count; r += plan_threads) {
    if (splits[r].node != ROWPART_NO_NODE) tree.node_splits[splits[r].node] = splits[r];
  }
}

__global__ void list(const __grid_constant__ rp_row_tree tree, uint32_t wanted_bands) {
  await_previous_kernel();
  const rp_header header = *tree.header;
  for (uint32_t number = blockIdx.x * list_threads + threadIdx.x; number < header.tile_count;
       number += gridDim.x * list_threads) {
    // The last run that starts at or before the tile; empty runs start where the next one does.
    const uint32_t run =
        upper_bound(header.run_count, number, [&](uint32_t r) { return tree.runs[r].first_tile; }) -
        1;
    rp_list_tile(&tree, run, number, wanted_bands);
  }
}

}  // namespace

void plan_batch(queue &queue, const rp_row_tree &tree, const rp_split_job &job) {
  queue.chain(plan, {1, plan_threads}, tree, long_batch(queue, job, tree.splits), job.row_order);
}

void list_tiles(queue &queue, const rp_row_tree &tree, int64_t likely_tiles,
                uint32_t wanted_bands) {
  queue.chain(list, {ceil_div(likely_tiles, list_threads), list_threads}, tree, wanted_bands);
}

}  // namespace rp
