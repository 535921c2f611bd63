#include <cub/block/block_reduce.cuh>

#include "common/cuda/queue.cuh"
#include "tree/partitioner/reset.h"

namespace {

constexpr int threads = 256;

__global__ void start_tree(rp_row_tree tree, rp_header header, rowpart_segment root) {
  rp::await_previous_kernel();
  const int32_t node = blockIdx.x * threads + threadIdx.x;
  if (node == 0) *tree.header = header;
  if (node < tree.max_nodes) tree.segments[node] = node == 0 ? root : rowpart_segment{};
}

struct bag_summary {
  uint32_t lowest, highest;
  bool may_repeat;
};

struct merge_summaries {
  __device__ bag_summary operator()(bag_summary a, bag_summary b) const {
    return {min(a.lowest, b.lowest), max(a.highest, b.highest), a.may_repeat || b.may_repeat};
  }
};

__global__ void copy_bag(rp_row_tree tree, const uint32_t *bag, uint32_t count) {
  rp::await_previous_kernel();
  bag_summary seen{UINT32_MAX, 0, false};
  for (int64_t slot = blockIdx.x * threads + threadIdx.x; slot < count;
       slot += gridDim.x * threads) {
    const uint32_t row = bag[slot];
    seen = merge_summaries{}(seen, {row, row, slot > 0 && bag[slot - 1] >= row});
    if (bag != tree.rows) tree.rows[slot] = row;
    if (tree.positions) tree.positions[slot] = 0;
  }

  using reduce = cub::BlockReduce<bag_summary, threads>;
  __shared__ reduce::TempStorage storage;
  seen = reduce(storage).Reduce(seen, merge_summaries{});
  if (threadIdx.x != 0) return;
  atomicMin(&tree.header->root.lowest_row, seen.lowest);
  atomicMax(&tree.header->root.highest_row, seen.highest);
  if (seen.may_repeat) atomicOr(&tree.header->may_repeat, 1);
}

rowpart_status start(rowpart_partitioner *partitioner, rp_header header, rowpart_segment root) {
  rp::queue queue(partitioner->context);
  const rp_row_tree &tree = partitioner->tree;
  queue.chain(start_tree, {rp::ceil_div(tree.max_nodes, threads), threads}, tree, header, root);
  return queue.status();
}

rowpart_status take_bag(rowpart_partitioner *partitioner, const uint32_t *bag, uint32_t count) {
  rp::queue queue(partitioner->context);
  const int64_t blocks =
      std::min(rp::ceil_div(int64_t{count}, threads), queue.blocks_to_fill(threads));
  queue.chain(copy_bag, {blocks, threads}, partitioner->tree, bag, count);
  return queue.status();
}

}  // namespace

const rp_reset_backend rp_reset_cuda = {start, take_bag};
