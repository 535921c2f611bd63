// A split in separate launches. split.h has the picture. The flag stage's loops are under
// include/rowpart/detail, where a caller's own functor can reach them.
#include "tree/partitioner/plan.cuh"
#include "tree/partitioner/scatter.cuh"
#include "tree/partitioner/split.cuh"

namespace rp {
namespace {

using rowpart::detail::flag_tiles;
using rowpart::detail::row_items;

// Blocks resident on a multiprocessor.
constexpr int flag_blocks = 4;
constexpr int scatter_blocks = std::min(6, most_resident_threads / tile_threads);

rowpart_test_stage stage_of(const rp_row_tree &tree) {
  return {{tree.tiles, &tree.header->tile_count, tree.splits, tree.bits, tree.left_counts},
          &tree.header->by_row,
          tree.node_splits,
          tree.row_nodes,
          tree.row_bits};
}

__global__ void __launch_bounds__(tile_threads, flag_blocks)
    test(const __grid_constant__ rowpart_test_stage stage, const rowpart_root *root,
         const __grid_constant__ predicate goes_left) {
  await_previous_kernel();
  const uint32_t base_row = root->base_row;
  const rowpart_row_range range = *stage.range;
  if (range.count) return goes_left.test_rows(stage, range, base_row);
  flag_tiles(stage.by_slot, [&](const rowpart_split &split, const uint32_t *rows) {
    return goes_left(split, base_row, rows);
  });
}

__global__ void __launch_bounds__(tile_threads, scatter_blocks)
    flag_by_row_bits(const __grid_constant__ rowpart_test_stage stage) {
  await_previous_kernel();
  const rowpart_row_range range = *stage.range;
  if (!range.count) return;
  flag_tiles(stage.by_slot, [&](const rowpart_split &, const uint32_t *rows) {
    return mask_of([&](int i) { return rp_row_bit(stage.bits, rows[i] - range.first_row); });
  });
}

// One block.
__global__ void __launch_bounds__(plan_threads) scan(const __grid_constant__ rp_row_tree tree) {
  await_previous_kernel();
  block_inclusive_scan<uint32_t, plan_threads, 4>(
      tree.header->tile_count, [&](uint32_t t) { return tree.left_counts[t]; },
      [&](uint32_t t, uint32_t lefts) { tree.left_counts[t] = lefts; });
}

// Also enters the children in the table, which would be slow in the scan's one block.
__global__ void __launch_bounds__(tile_threads, scatter_blocks)
    scatter(const __grid_constant__ rp_row_tree tree) {
  await_previous_kernel();
  const uint32_t tile_count = tree.header->tile_count, run_count = tree.header->run_count;
  for (uint32_t r = blockIdx.x * tile_threads + threadIdx.x; r < run_count;
       r += gridDim.x * tile_threads) {
    rp_commit_run(&tree, tree.runs[r], tree.header->by_row.count);
  }
  for (uint32_t t = blockIdx.x; t < tile_count; t += gridDim.x) {
    // Backwards, because the rows that were flagged last are still in L2.
    const rowpart_tile tile = tree.tiles[tile_count - 1 - t];
    flagged_rows own;
    own.load(tree, tile);
    const rp_run run = tree.runs[tile.run];
    const rp_destinations to = rp_destinations_of(&tree, &run, &tile);
    const uint32_t begin = rp_slots_before(&run, &tile);
    write_positions(tree, run, rp_lefts_of_run(&tree, &run), begin, begin + tile.count);
    scatter_tile(tree, run, tile, own, [&](uint32_t) { return to; });
  }
}

__global__ void __launch_bounds__(tile_threads)
    copy_back(const __grid_constant__ rp_row_tree tree) {
  await_previous_kernel();
  for (uint32_t t = blockIdx.x; t < tree.header->tile_count; t += gridDim.x) {
    const rowpart_tile tile = tree.tiles[t];
    const int64_t first = rp_slot_to_copy_back(&tree, &tile);
    if (first < 0) continue;
    const uint32_t *__restrict__ from = tree.rows[1] + first;
    uint32_t *__restrict__ to = tree.rows[0] + first;
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < tile.count; i += tile_threads) to[i] = from[i];
  }
}

}  // namespace

void split_in_stages(queue &queue, const rp_row_tree &tree, const rp_split_job &job,
                     const predicate &goes_left) {
  // A block for each tile balances best. If the batch is larger than it seems, they fill the GPU.
  const int64_t most_tiles = likely_tiles(job.partitioner->likely_rows, job.batch.count);
  const int64_t tiles = std::min(
      most_tiles,
      std::max(likely_tiles(job.likely_rows, job.batch.count), queue.blocks_to_fill(tile_threads)));
  const launch_shape shape{tiles, tile_threads};
  const rowpart_test_stage stage = stage_of(tree);
  const rp_predicate &by = job.predicate;

  const uint32_t bands = rp_wanted_bands(&job, queue.gpu().l2_bytes / RP_SPLIT_L2_PER_BAND);
  plan_batch(queue, tree, job, tiles, job.row_order.is_wanted ? 1 : bands);
  const int64_t test_blocks = job.row_order.is_wanted ? tiles * (tile_items / row_items) : tiles;
  if (!by.launcher) {
    queue.chain(test, {test_blocks, tile_threads}, stage, &tree.header->root, goes_left);
  } else if (queue.is_live()) {
    queue.check(
        cudaError_t(by.launcher(by.state, &stage.by_slot, uint32_t(test_blocks), queue.stream())));
  }
  if (job.row_order.is_wanted) queue.chain(flag_by_row_bits, shape, stage);
  queue.chain(scan, {1, plan_threads}, tree);
  queue.chain(scatter, shape, tree);
  if (tree.shares_buffer) queue.chain(copy_back, shape, tree);
}

}  // namespace rp
