// Visiting every leaf's rows on the GPU.
#include "tree/partitioner/leaves.h"
#include "tree/partitioner/plan.cuh"

namespace rp {
namespace {

constexpr int threads = 512;

__global__ void __launch_bounds__(plan_threads)
    plan_leaves(const __grid_constant__ rp_row_tree tree,
                const __grid_constant__ rp_leaf_pass pass) {
  __shared__ int32_t first_without_value;
  await_previous_kernel();
  if (threadIdx.x == 0) first_without_value = tree.max_nodes;
  __syncthreads();
  for (int32_t node = threadIdx.x; node < tree.max_nodes; node += plan_threads) {
    if (node >= pass.value_count && rp_is_leaf(&tree, node)) atomicMin(&first_without_value, node);
    rp_plan_leaf(&tree, &pass, node);
  }
  __syncthreads();

  if (threadIdx.x == 0) {
    rp_fault fault = rp_rows_fault(&tree, pass.rows);
    if (!fault.kind && first_without_value < tree.max_nodes) {
      fault = rp_split_fault_of(&tree, RP_FAULT_LEAF_VALUE, RP_OMITTED, first_without_value,
                                pass.value_count);
    }
    rp_raise_fault(&tree, fault);
  }
  __syncthreads();
  place_runs(tree, rp_pass_is_stopped(&tree, &pass) ? 0 : tree.max_nodes);
}

__global__ void clear_leaves(rp_latch latch, int32_t *leaves, int64_t rows) {
  await_previous_kernel();
  if (rp_is_latched(latch)) return;
  for (int64_t row = blockIdx.x * threads + threadIdx.x; row < rows; row += gridDim.x * threads) {
    leaves[row] = ROWPART_NO_NODE;
  }
}

__global__ void __launch_bounds__(threads)
    visit_tiles(const __grid_constant__ rp_row_tree tree, const __grid_constant__ rp_leaf_pass pass,
                int phase, int lanes_log2) {
  await_previous_kernel();
  const rp_header header = *tree.header;
  if (!rp_has_phase(&pass, header.may_repeat, phase)) return;
  const rp_outputs outputs{threadIdx.x & ((1 << lanes_log2) - 1), 1 << lanes_log2};
  for (uint32_t t = blockIdx.x; t < header.tile_count; t += gridDim.x) {
    const rowpart_tile tile = tree.tiles[t];
    const rp_run run = tree.runs[tile.run];
    const uint32_t first_slot = run.slots.begin + rp_slots_before(&run, &tile);
    for (uint32_t i = threadIdx.x >> lanes_log2; i < tile.count; i += threads >> lanes_log2) {
      rp_visit_slot(&tree, &header, &pass, phase, &run, first_slot + i, rp_row_of_tile(&tile, i),
                    outputs);
    }
  }
}

rowpart_status run(const rowpart_partitioner *partitioner, const rp_row_tree *state,
                   const rp_leaf_pass *pass) {
  queue queue(partitioner->context);
  const rp_row_tree &tree = *state;
  const int64_t tiles = likely_tiles(partitioner->likely_rows, tree.max_nodes);
  const int64_t most_blocks = queue.blocks_to_fill(threads);
  queue.chain(plan_leaves, {1, plan_threads}, tree, *pass);
  list_tiles(queue, tree, tiles);
  if (pass->leaves) {
    queue.chain(clear_leaves, {std::min(ceil_div(pass->rows, threads), most_blocks), threads},
                tree.latch, pass->leaves, pass->rows);
  }
  // If a row's outputs are neighbours, so are the lanes that add to them.
  int lanes_log2 = 0;
  while (pass->output_stride == 1 &&
         1 << lanes_log2 < std::min<int64_t>(pass->outputs, warp_threads))
    ++lanes_log2;
  // Only the device knows whether the bag may repeat a row.
  for (int phase = 0; phase < RP_PHASES; ++phase) {
    if (!rp_has_phase(pass, true, phase)) continue;
    queue.chain(visit_tiles, {std::min(tiles, most_blocks), threads}, tree, *pass, phase,
                lanes_log2);
  }
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_leaves_backend rp_leaves_cuda = {rp::run};
