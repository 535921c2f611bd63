// Starting a tree on the GPU.
#include <cub/block/block_reduce.cuh>

#include "common/cuda/search.cuh"
#include "common/select/select.cuh"
#include "tree/partitioner/reset.h"

namespace rp {
namespace {

constexpr int threads = 256;

// By a grid with a thread for each node id.
template <class SegmentOf>
__device__ void write_table(const rp_row_tree &tree, const rp_header &header,
                            SegmentOf segment_of) {
  const uint32_t node = blockIdx.x * threads + threadIdx.x;
  if (node == 0) *tree.header = header;
  if (node < tree.max_nodes) tree.segments[node] = segment_of(node);
  if (blockIdx.x > 0) return;
  for (int i = threadIdx.x; i < RP_MOST_SPLIT_BLOCKS; i += threads) tree.block_counts[i] = 0;
}

__global__ void start_tree(const __grid_constant__ rp_row_tree tree, rp_header header,
                           rowpart_segment root) {
  await_previous_kernel();
  write_table(tree, header, [&](uint32_t node) { return node == 0 ? root : rowpart_segment{}; });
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

// Calls fill(slot) for each slot, and merges the summaries that it returns into the header.
template <class Fill>
__device__ void fill_slots(const rp_row_tree &tree, Fill fill) {
  const uint32_t count = tree.header->root.count;
  bag_summary seen{UINT32_MAX, 0, false};
  for (int64_t slot = blockIdx.x * threads + threadIdx.x; slot < count;
       slot += gridDim.x * threads) {
    seen = merge_summaries{}(seen, fill(uint32_t(slot)));
  }

  using reduce = cub::BlockReduce<bag_summary, threads>;
  __shared__ reduce::TempStorage storage;
  seen = reduce(storage).Reduce(seen, merge_summaries{});
  if (threadIdx.x != 0) return;
  atomicMin(&tree.header->root.lowest_row, seen.lowest);
  atomicMax(&tree.header->root.highest_row, seen.highest);
  if (seen.may_repeat) atomicOr(&tree.header->may_repeat, 1);
}

launch_shape slots_shape(const queue &queue, int64_t slots) {
  return {std::min(ceil_div(slots, threads), queue.blocks_to_fill(threads)), threads};
}

__global__ void copy_bag(const __grid_constant__ rp_row_tree tree, const uint32_t *bag) {
  await_previous_kernel();
  const uint32_t base_row = tree.header->root.base_row;
  fill_slots(tree, [&](uint32_t slot) {
    const uint32_t row = bag ? bag[slot] : base_row + slot;
    if (bag != tree.rows[0]) tree.rows[0][slot] = row;
    if (tree.positions) tree.positions[slot] = 0;
    return bag_summary{row, row, bag && slot > 0 && bag[slot - 1] >= row};
  });
}

// The rows' leaves after a stable sort, as unsigned numbers: the good ids come first, then any bad
// ones, and ROWPART_NO_NODE last.
struct sorted_leaves {
  uint32_t *ids, *places;
};

__global__ void start_leaves(const __grid_constant__ rp_leaves_job job, sorted_leaves sorted) {
  await_previous_kernel();
  const auto first_slot = [&](uint32_t leaf) {
    return uint32_t(lower_bound(int64_t{job.rows}, leaf, [&](int64_t i) { return sorted.ids[i]; }));
  };
  const uint32_t slots = first_slot(job.leaf_count);
  if (slots < job.rows && sorted.ids[slots] != uint32_t(ROWPART_NO_NODE)) {
    if (blockIdx.x + threadIdx.x == 0) rp_raise_bad_leaf(&job, sorted.places[slots]);
    return;
  }
  if (rp_is_latched(job.tree.latch)) return;
  write_table(job.tree, rp_header_of_bag(slots, job.base_row, RP_ROW_NODES_STALE),
              [&](uint32_t node) {
                if (node >= job.leaf_count) return rowpart_segment{};
                const uint32_t begin = first_slot(node);
                return rowpart_segment{begin, first_slot(node + 1) - begin, 0, ROWPART_NODE_LEAF};
              });
}

__global__ void copy_leaves(const __grid_constant__ rp_leaves_job job, sorted_leaves sorted) {
  await_previous_kernel();
  if (rp_is_latched(job.tree.latch)) return;
  fill_slots(job.tree, [&](uint32_t slot) {
    const uint32_t row = job.tree.rows[0][slot] = job.base_row + sorted.places[slot];
    if (job.tree.positions) job.tree.positions[slot] = sorted.ids[slot];
    return bag_summary{row, row, false};
  });
}

rowpart_status start(rowpart_partitioner *partitioner, rp_header header, rowpart_segment root) {
  queue queue(partitioner->context);
  const rp_row_tree &tree = partitioner->tree;
  queue.chain(start_tree, {ceil_div(tree.max_nodes, threads), threads}, tree, header, root);
  return queue.status();
}

rowpart_status take_bag(rowpart_partitioner *partitioner, const uint32_t *bag, uint32_t count) {
  queue queue(partitioner->context);
  queue.chain(copy_bag, slots_shape(queue, count), partitioner->tree, bag);
  return queue.status();
}

rowpart_status take_leaves(rowpart_context *context, const void *leaves_job, rp_arena *scratch) {
  const auto &job = *static_cast<const rp_leaves_job *>(leaves_job);
  queue queue(context, scratch);
  const sorted_leaves sorted{RP_TAKE(scratch, uint32_t, job.rows),
                             RP_TAKE(scratch, uint32_t, job.rows)};
  const auto vector = [](const void *data) {
    return rp_operand{const_cast<void *>(data), sizeof(uint32_t), 1, {}};
  };
  const rp_job sort{{1, job.rows, 0, {}, {}, 0}, rp_order_of(ROWPART_U32, false),
                    vector(job.leaves),          {},
                    vector(sorted.ids),          vector(sorted.places)};
  if (job.rows > 0) sort_rows(queue, sort, nullptr, scratch);
  queue.chain(start_leaves, {ceil_div(job.tree.max_nodes, threads), threads}, job, sorted);
  queue.chain(copy_leaves, slots_shape(queue, job.rows), job, sorted);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_reset_backend rp_reset_cuda = {rp::start, rp::take_bag, rp::take_leaves};
