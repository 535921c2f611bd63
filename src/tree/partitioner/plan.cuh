// The plan stage on the GPU: one block checks a batch, and one places its runs.
#pragma once

#include "common/cuda/upload.cuh"
#include "common/scan/block_scan.cuh"
#include "tree/partitioner/split.h"

namespace rp {

constexpr int plan_threads = 1024;

// A batch as a kernel parameter. A short one from the host is passed inline, which saves a launch.
template <int InlineRecords>
struct batch_parameter {
  rp_batch_limits limits;
  uint32_t count;
  const rowpart_split *in_memory;  // or null
  rowpart_split inline_splits[InlineRecords];

  // A host batch that is too long is uploaded to `room`.
  batch_parameter(queue &queue, const rp_split_job &job, rowpart_split *room)
      : limits(job.limits),
        count(uint32_t(job.batch.count)),
        in_memory(job.batch.splits),
        inline_splits() {
    if (job.batch.memory == ROWPART_MEMORY_DEVICE) return;
    in_memory = count <= InlineRecords ? nullptr : room;
    if (in_memory) {
      upload(queue, room, job.batch.splits, count * sizeof *room);
    } else {
      std::copy_n(job.batch.splits, count, inline_splits);
    }
  }

  __device__ const rowpart_split *splits() const { return in_memory ? in_memory : inline_splits; }
};

template <class Visit>
__device__ void for_each_id(const rp_row_tree &tree, const rowpart_split &split, Visit visit) {
  if (split.node == ROWPART_NO_NODE) return;
  if (rp_is_node_id(&tree, split.node)) visit(split.node);
  if (rp_is_node_id(&tree, split.left)) visit(split.left);
  if (rp_is_node_id(&tree, split.right)) visit(split.right);
}

// Latches the batch's first fault, if any. True if the batch may go ahead. One block calls this.
__device__ inline bool check_batch(const rp_row_tree &tree, const rp_batch_limits &limits,
                                   const rowpart_split *splits, uint32_t count) {
  __shared__ uint32_t first_bad;
  const bool was_latched = rp_is_latched(tree.latch);
  const rp_fault rows_fault = rp_rows_fault(&tree, limits.rows);
  if (threadIdx.x == 0) first_bad = count;
  const uint32_t marked = count > 1 ? count : 0;  // a lone record is spared the atomics' latency
  for (uint32_t r = threadIdx.x; r < marked; r += blockDim.x) {
    for_each_id(tree, splits[r], [&](int32_t id) { atomicMin(&tree.first_records[id], r); });
  }
  __syncthreads();

  rp_fault fault = rp_no_fault();
  for (uint32_t r = threadIdx.x; r < count && !fault.kind; r += blockDim.x) {
    fault = rp_record_fault(&tree, &limits, &splits[r], r);
    if (fault.kind) atomicMin(&first_bad, r);
  }
  __syncthreads();

  for (uint32_t r = threadIdx.x; r < marked; r += blockDim.x) {
    for_each_id(tree, splits[r], [&](int32_t id) { tree.first_records[id] = RP_NO_RECORD; });
  }
  if (rows_fault.kind ? threadIdx.x == 0 : fault.at == first_bad) {
    rp_raise_fault(&tree, rows_fault.kind ? rows_fault : fault);
  }
  return !was_latched && !rows_fault.kind && first_bad == count;
}

// Gives the first `run_count` runs their tiles and stripes, and opens the pass. One block calls
// this, once the runs are visible to all its threads. Returns about how many slots they hold.
__device__ inline int64_t place_runs(const rp_row_tree &tree, uint32_t run_count) {
  const auto size = [&](uint32_t r) { return rp_tiles_and_stripes(tree.runs[r].slots.count); };
  const uint64_t total = block_inclusive_scan<uint64_t, plan_threads, 1>(
      run_count, size,
      [&](uint32_t r, uint64_t through) { rp_place_run(&tree.runs[r], through - size(r)); });
  if (threadIdx.x == 0) {
    tree.header->run_count = run_count;
    tree.header->tile_count = uint32_t(total);
  }
  return int64_t(total >> 32) * ROWPART_STRIPE_SLOTS;
}

// About how many tiles a pass over `runs` leaves has. Only the device knows, so kernels loop.
inline int64_t likely_tiles(int64_t rows, int64_t runs) {
  return rows / ROWPART_TILE_SLOTS + std::clamp<int64_t>(rows, 1, runs);
}

// Checks the batch, stores it in tree.splits, places its runs and lists their tiles.
void plan_batch(queue &queue, const rp_row_tree &tree, const rp_split_job &job,
                int64_t likely_tiles, uint32_t wanted_bands);

// Fills tree.tiles from runs that the caller has placed.
void list_tiles(queue &queue, const rp_row_tree &tree, int64_t likely_tiles);

}  // namespace rp
