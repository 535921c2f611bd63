// The plan stage in two launches: check the batch and place its runs, then list their tiles.
#include "tree/partitioner/plan.cuh"

#include "common/cuda/search.cuh"

namespace rp {
namespace {

constexpr int list_threads = 128;

using long_batch = batch_parameter<RP_SPLIT_MOST_INLINE_RECORDS>;

// Places the runs without waiting for the check, and so must only stay in bounds.
__device__ void place_batch(const rp_row_tree &tree, const rowpart_split *splits, uint32_t count,
                            rp_row_order_request row_order) {
  __shared__ uint32_t group_ends[RP_FEATURE_GROUPS];
  if (threadIdx.x < RP_FEATURE_GROUPS) group_ends[threadIdx.x] = 0;
  __syncthreads();

  // A counting sort by feature. The order within a group varies, but no result depends on it.
  for (uint32_t r = threadIdx.x; r < count; r += plan_threads) {
    if (rp_is_node_id(&tree, splits[r].node))
      atomicAdd(&group_ends[rp_feature_group(&splits[r])], 1);
  }
  __syncthreads();
  const uint32_t run_count = block_inclusive_scan<uint32_t, plan_threads, 1>(
      uint32_t{RP_FEATURE_GROUPS}, [&](uint32_t group) { return group_ends[group]; },
      [&](uint32_t group, uint32_t end) { group_ends[group] = end; });
  for (uint32_t r = threadIdx.x; r < count; r += plan_threads) {
    const rowpart_split split = splits[r];
    if (!rp_is_node_id(&tree, split.node)) continue;
    const uint32_t place = atomicSub(&group_ends[rp_feature_group(&split)], 1) - 1;
    tree.runs[place] = rp_run_of_record(&tree, &split, r);
  }
  __syncthreads();
  const rowpart_row_range by_row = rp_rows_to_test(&tree, row_order, place_runs(tree, run_count));
  if (threadIdx.x == 0) tree.header->by_row = by_row;
}

// Three tasks that do not depend on each other, a block for each.
enum { checking_block, placing_block, copying_block, plan_blocks };

__global__ void __launch_bounds__(plan_threads)
    plan(const __grid_constant__ rp_row_tree tree, const __grid_constant__ long_batch batch,
         rp_row_order_request row_order) {
  await_previous_kernel();
  const rowpart_split *splits = batch.splits();
  if (blockIdx.x == checking_block) {
    check_batch(tree, batch.limits, splits, batch.count);
  } else if (blockIdx.x == placing_block) {
    place_batch(tree, splits, batch.count, row_order);
  } else if (splits != tree.splits) {
    for (uint32_t r = threadIdx.x; r < batch.count; r += plan_threads) tree.splits[r] = splits[r];
  }
}

template <class Visit>
__device__ void for_each_below(uint32_t count, Visit visit) {
  for (uint32_t i = blockIdx.x * list_threads + threadIdx.x; i < count;
       i += gridDim.x * list_threads)
    visit(i);
}

__device__ void list_placed_runs(const rp_row_tree &tree, const rp_header &header,
                                 uint32_t wanted_bands) {
  for_each_below(header.tile_count, [&](uint32_t number) {
    // The last run that starts at or before the tile; empty runs start where the next one does.
    const uint32_t run =
        upper_bound(header.run_count, number, [&](uint32_t r) { return tree.runs[r].first_tile; }) -
        1;
    rp_list_tile(&tree, run, number, wanted_bands);
  });
}

// A batch that was refused has raised the latch, and its pass is emptied here.
__global__ void list_batch(const __grid_constant__ rp_row_tree tree, uint32_t wanted_bands) {
  await_previous_kernel();
  const rp_header header = *tree.header;
  if (rp_is_latched(tree.latch)) {
    if (blockIdx.x + threadIdx.x == 0)
      tree.header->run_count = tree.header->tile_count = tree.header->by_row.count = 0;
    return;
  }
  list_placed_runs(tree, header, wanted_bands);
  for_each_below(header.by_row.count ? header.run_count : 0, [&](uint32_t r) {
    tree.node_splits[tree.runs[r].node] = tree.splits[tree.runs[r].record];
  });
}

__global__ void list(const __grid_constant__ rp_row_tree tree) {
  await_previous_kernel();
  list_placed_runs(tree, *tree.header, 1);
}

launch_shape list_shape(int64_t tiles) { return {ceil_div(tiles, list_threads), list_threads}; }

}  // namespace

void plan_batch(queue &queue, const rp_row_tree &tree, const rp_split_job &job,
                int64_t likely_tiles, uint32_t wanted_bands) {
  queue.chain(plan, {plan_blocks, plan_threads}, tree, long_batch(queue, job, tree.splits),
              job.row_order);
  queue.chain(list_batch, list_shape(likely_tiles), tree, wanted_bands);
}

void list_tiles(queue &queue, const rp_row_tree &tree, int64_t likely_tiles) {
  queue.chain(list, list_shape(likely_tiles), tree);
}

}  // namespace rp
