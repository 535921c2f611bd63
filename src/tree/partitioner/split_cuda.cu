// Flag and scan on the GPU, and the launches of a batch. split.h has the picture; the flag stage's
// inner loop is in rowpart/predicate.cuh, where a caller's own functor can reach it.
#include "common/cuda/last_block.cuh"
#include "common/cuda/upload.cuh"
#include "common/runtime/memory.h"
#include "tree/partitioner/plan.cuh"
#include "tree/partitioner/predicates.cuh"
#include "tree/partitioner/scatter.cuh"

namespace rp {
namespace {

// Blocks resident on a multiprocessor. Six, at 40 registers, spill in the single launch.
constexpr int flag_blocks = 4;

__host__ __device__ rowpart_flag_stage stage_of(const rp_row_tree &tree) {
  return {tree.tiles, &tree.header->tile_count, tree.splits, tree.bits, tree.left_counts};
}

template <class Predicate>
__device__ __forceinline__ void flag_tile(const rp_row_tree &tree, const rowpart_tile &tile,
                                          const rowpart_split &split, uint32_t base_row,
                                          const Predicate &predicate) {
  rowpart::detail::flag_tile(
      stage_of(tree), tile, [&](const uint32_t *rows) { return predicate(split, base_row, rows); });
}

template <class Predicate>
__global__ void __launch_bounds__(tile_threads, flag_blocks)
    flag(const __grid_constant__ rp_row_tree tree, const __grid_constant__ Predicate predicate) {
  await_previous_kernel();
  const rp_header header = *tree.header;
  for (uint32_t t = blockIdx.x; t < header.tile_count; t += gridDim.x) {
    const rowpart_tile tile = tree.tiles[t];
    const rowpart_split split = tree.splits[tile.record];
    flag_tile(tree, tile, split, header.root.base_row, predicate);
  }
}

// The moment at which a batch takes effect. One block calls this.
template <int Threads, int Items>
__device__ void scan_and_commit(const rp_row_tree &tree) {
  const rp_header header = *tree.header;
  block_inclusive_scan<uint32_t, Threads, Items>(
      header.tile_count, [&](uint32_t t) { return tree.left_counts[t]; },
      [&](uint32_t t, uint32_t lefts) { tree.left_counts[t] = lefts; });
  for (uint32_t r = threadIdx.x; r < header.run_count; r += Threads) {
    rp_commit_run(&tree, &tree.runs[r]);
  }
}

__global__ void __launch_bounds__(plan_threads) scan(const __grid_constant__ rp_row_tree tree) {
  await_previous_kernel();
  scan_and_commit<plan_threads, 4>(tree);
}

// Plan, flag and scan in one launch, for a short batch. Every block plans for itself, a record to a
// thread. Block 0 checks the batch while the others flag, and the last to finish scans.
template <class Predicate>
__global__ void __launch_bounds__(tile_threads, flag_blocks)
    plan_flag_scan(const __grid_constant__ rp_row_tree tree,
                   const __grid_constant__ Predicate predicate,
                   const __grid_constant__ batch_parameter batch) {
  static_assert(batch_parameter::most_inline_splits <= tile_threads);
  __shared__ rowpart_split splits[batch_parameter::most_inline_splits];
  __shared__ rp_run runs[batch_parameter::most_inline_splits];
  await_previous_kernel();

  // Flagging starts before the verdict, so it needs just enough checks to stay in bounds.
  const uint32_t record = threadIdx.x, base_row = tree.header->root.base_row;
  bool unsafe = rp_rows_fault(&tree, batch.limits.rows).kind;
  if (record < batch.count) {
    const rowpart_split split = splits[record] = batch.splits()[record];
    const bool usable = rp_is_node_id(&tree, split.node);
    runs[record] = usable ? rp_run_of_record(&tree, &split, record) : rp_run{{}, ROWPART_NO_NODE};
    unsafe |= usable && (runs[record].slots.state != ROWPART_NODE_LEAF ||
                         rp_test_fault(&tree, &batch.limits, &split, record).kind);
  }
  __syncthreads();
  if (record < batch.count && runs[record].node != ROWPART_NO_NODE) {
    for (uint32_t r = 0; r < record; ++r) unsafe |= splits[r].node == splits[record].node;
  }
  const auto size = [&](uint32_t r) { return rp_tiles_and_stripes(runs[r].slots.count); };
  const uint32_t tile_count = block_inclusive_scan<uint64_t, tile_threads, 1>(
      __syncthreads_or(unsafe) ? 0 : batch.count, size,
      [&](uint32_t r, uint64_t through) { rp_place_run(&runs[r], through - size(r)); });

  if (blockIdx.x == 0) {
    const bool good = check_batch(tree, batch);
    if (record < batch.count) tree.runs[record] = runs[record];
    if (record == 0) {
      tree.header->run_count = good ? batch.count : 0;
      tree.header->tile_count = good ? tile_count : 0;
    }
  } else {
    for (uint32_t t = blockIdx.x - 1; t < tile_count; t += gridDim.x - 1) {
      const uint32_t r =
          __syncthreads_count(record < batch.count && runs[record].first_tile <= t) - 1;
      const rowpart_tile tile =
          rp_tile_of_run(&tree, base_row, &runs[r], r, t - runs[r].first_tile);
      if (threadIdx.x == 0) tree.tiles[t] = tile;
      flag_tile(tree, tile, splits[r], base_row, predicate);
    }
  }
  if (is_last_block(&tree.header->arrivals, gridDim.x)) scan_and_commit<tile_threads, 12>(tree);
}

class batch_launch {
 public:
  batch_launch(rowpart_partitioner &partitioner, const rp_split_job &job)
      : queue_(partitioner.context),
        tree_(partitioner.tree),
        job_(job),
        batch_{job.limits, uint32_t(job.batch.count), job.batch.splits, {}},
        tiles_(likely_tiles(job.likely_rows, job.batch.count)),
        at_root_(std::exchange(partitioner.likely_unsplit, false)) {}

  rowpart_status run(void *set_scratch) {
    const uint32_t *set_words = job_.batch.set_words;
    if (job_.batch.memory == ROWPART_MEMORY_HOST) {
      send_splits();
      if (set_scratch) upload(queue_, set_scratch, set_words, job_.limits.set_words * 4);
      set_words = static_cast<const uint32_t *>(set_scratch);
    }
    flag_and_scan(set_words);
    // A block for each tile balances best, but a single node below the root is probably small.
    const int64_t most_blocks = 32 * queue_.gpu().multiprocessors;
    scatter(queue_, tree_, batch_.count > 1 || at_root_ ? tiles_ : std::min(tiles_, most_blocks));
    return queue_.status();
  }

 private:
  void send_splits() {
    if (batch_.count <= batch_parameter::most_inline_splits) {
      std::copy_n(job_.batch.splits, batch_.count, batch_.inline_splits);
      batch_.in_memory = nullptr;
    } else {
      upload(queue_, tree_.splits, job_.batch.splits, batch_.count * sizeof(rowpart_split));
      batch_.in_memory = tree_.splits;
    }
  }

  void flag_and_scan(const uint32_t *set_words) {
    const rp_predicate &by = job_.predicate;
    if (by.launcher) return in_stages([&] { launch_callers_kernel(); });
    if (by.by_flags) return with(flag_predicate{by.flags});
    const rowpart_matrix &matrix = *by.matrix;
    if (matrix.row_offsets) return with(sparse_predicate{matrix, set_words});
    switch (matrix.encoding) {
      case ROWPART_BINS_8: return with(dense_predicate<ROWPART_BINS_8>{matrix, set_words});
      case ROWPART_BINS_16: return with(dense_predicate<ROWPART_BINS_16>{matrix, set_words});
      case ROWPART_BINS_32: return with(dense_predicate<ROWPART_BINS_32>{matrix, set_words});
      case ROWPART_BINS_PACKED:
        return with(dense_predicate<ROWPART_BINS_PACKED>{matrix, set_words});
      case ROWPART_FLOAT_32: return with(dense_predicate<ROWPART_FLOAT_32>{matrix, set_words});
    }
  }

  // The stages cost about 10 us more than a single launch, and win it back by the order in which
  // they visit tiles: that needs many rows, and nodes enough to share columns.
  bool one_launch_wins() const {
    if (batch_.count > batch_parameter::most_inline_splits) return false;
    if (batch_.count == 1 && !at_root_) return true;
    return tiles_ <= (batch_.count <= 8 ? 8192 : 1024);
  }

  template <class Predicate>
  void with(const Predicate &predicate) {
    if (one_launch_wins()) {
      const int64_t resident = queue_.gpu().multiprocessors * flag_blocks;
      queue_.chain(plan_flag_scan<Predicate>, {std::min(tiles_ + 1, resident), tile_threads}, tree_,
                   predicate, batch_);
    } else {
      in_stages([&] { queue_.chain(flag<Predicate>, {tiles_, tile_threads}, tree_, predicate); });
    }
  }

  template <class Flag>
  void in_stages(Flag launch_flag) {
    plan_batch(queue_, tree_, batch_);
    list_tiles(queue_, tree_, tiles_, rp_wanted_bands(&job_, queue_.gpu().l2_bytes / 5));
    launch_flag();
    queue_.chain(scan, {1, plan_threads}, tree_);
  }

  void launch_callers_kernel() {
    if (queue_.status() != ROWPART_OK) return;
    const rowpart_flag_stage stage = stage_of(tree_);
    const rp_predicate &by = job_.predicate;
    queue_.check(cudaError_t(by.launcher(by.state, &stage, uint32_t(tiles_), queue_.stream())));
  }

  queue queue_;
  const rp_row_tree &tree_;
  const rp_split_job &job_;
  batch_parameter batch_;
  int64_t tiles_;
  bool at_root_;
};

rowpart_status split(rowpart_context *, const void *split_job, rp_arena *scratch) {
  const auto &job = *static_cast<const rp_split_job *>(split_job);
  const bool sends_sets =
      job.predicate.matrix && job.batch.memory == ROWPART_MEMORY_HOST && job.limits.set_words;
  void *set_scratch = sends_sets ? RP_TAKE(scratch, uint32_t, job.limits.set_words) : nullptr;
  return scratch->base ? batch_launch(*job.partitioner, job).run(set_scratch) : ROWPART_OK;
}

}  // namespace
}  // namespace rp

const rp_split_leaves_backend rp_split_leaves_cuda = {rp::split};
