// A split with a launch for each step. split.h has the picture. The flag step's loops are under
// include/rowpart/detail, where a caller's own functor can reach them.
#include "tree/partitioner/plan.cuh"
#include "tree/partitioner/scatter.cuh"
#include "tree/partitioner/split.cuh"

namespace rp {
namespace {

using rowpart::detail::flag_tiles;

// Blocks resident on a multiprocessor.
#ifndef FLAG_BLOCKS
#define FLAG_BLOCKS 4
#endif
constexpr int flag_blocks = std::min(FLAG_BLOCKS, most_resident_threads / tile_threads);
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

// One block. This is the moment at which a batch takes effect.
__global__ void __launch_bounds__(plan_threads) scan(const __grid_constant__ rp_row_tree tree) {
  await_previous_kernel();
  const uint32_t tile_count = tree.header->tile_count, run_count = tree.header->run_count;
  const bool by_row = tree.header->by_row.count;
  block_inclusive_scan<uint32_t, plan_threads, 4>(
      tile_count, [&](uint32_t t) { return tree.left_counts[t]; },
      [&](uint32_t t, uint32_t lefts) { tree.left_counts[t] = lefts; });
  for (uint32_t r = threadIdx.x; r < run_count; r += plan_threads)
    rp_commit_run(&tree, &tree.runs[r], by_row);
}

__global__ void __launch_bounds__(tile_threads, scatter_blocks)
    scatter(const __grid_constant__ rp_row_tree tree) {
  await_previous_kernel();
  const uint32_t tile_count = tree.header->tile_count;
  for (uint32_t t = blockIdx.x; t < tile_count; t += gridDim.x) {
    // Backwards, because the rows that were flagged last are still in L2.
    const rowpart_tile tile = tree.tiles[tile_count - 1 - t];
    flagged_rows own;
    own.load(tree, tile);
    const rp_run run = tree.runs[tile.run];
    const rp_destinations to = rp_destinations_of(&tree, &run, &tile);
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

  plan_batch(queue, tree, job);
  list_tiles(
      queue, tree, tiles,
      job.row_order.is_wanted
          ? KNOB("ROW_BANDS", 1)
          : rp_wanted_bands(&job, queue.gpu().l2_bytes / KNOB("BAND", RP_SPLIT_L2_PER_BAND)));
  if (!by.launcher) {
    queue.chain(
        test,
        job.row_order.is_wanted
            ? launch_shape{KNOB("ROW_BLOCKS", 0) ? KNOB("ROW_BLOCKS", 0) : tiles, tile_threads}
        : job.batch.count >= KNOB("GRID_FROM", 32) && KNOB("GRID", 0)
            ? launch_shape{KNOB("GRID", 0), tile_threads}
            : shape,
        stage, &tree.header->root, goes_left);
  } else if (queue.is_live()) {
    queue.check(
        cudaError_t(by.launcher(by.state, &stage.by_slot, uint32_t(tiles), queue.stream())));
  }
  if (job.row_order.is_wanted)
    queue.chain(flag_by_row_bits,
                KNOB("BITS_GRID", 0) ? launch_shape{KNOB("BITS_GRID", 0), tile_threads} : shape,
                stage);
  queue.chain(scan, {1, plan_threads}, tree);
  queue.chain(scatter, shape, tree);
  if (tree.shares_buffer) queue.chain(copy_back, shape, tree);
}

}  // namespace rp
