// Histograms of a sparse matrix on the GPU. A block takes a chunk of one node's slots for one
// plane, a warp takes a row, and a lane an entry.
//
// The histogram is far too large for shared memory, but atomics on its common bins would collide in
// global memory. So a block keeps a direct-mapped cache of bins. Each line belongs to the first bin
// that asks for it, which favours the common ones, and the other bins go to global memory.
#include "common/cuda/cells.cuh"
#include "common/cuda/warp.cuh"
#include "tree/histogram/sparse.cuh"
#include "tree/histogram/sparse.h"
#include "tree/scale/sums.cuh"

namespace rp {
namespace {

constexpr int threads = 256, warps = threads / warp_threads;

// A small node gets short chunks, so that it still has work for every block.
__device__ uint32_t chunk_slots(uint32_t node_slots) {
  return std::clamp<uint32_t>(node_slots / gridDim.x, RP_HISTOGRAM_SHORTEST_SPARSE_CHUNK,
                              RP_HISTOGRAM_LONGEST_SPARSE_CHUNK);
}

struct bin_cache {
  static constexpr int line_bits = RP_HISTOGRAM_CACHED_BIN_BITS, lines = 1 << line_bits;
  static constexpr int unclaimed = -1;

  int entries[lines];
  rowpart_sums sums[lines];

  // False if the bin's line belongs to another.
  __device__ bool add(int entry, rowpart_sums value) {
    const int line = uint32_t(entry) * 0x9e3779b9u >> (32 - line_bits);
    const int owner = atomicCAS(&entries[line], unclaimed, entry);
    if (owner != unclaimed && owner != entry) return false;
    add_in_shared(sums[line], value);
    return true;
  }

  // The whole block must call these two.
  __device__ void clear() {
    for (int line = threadIdx.x; line < lines; line += threads) {
      entries[line] = unclaimed;
      sums[line] = {};
    }
    __syncthreads();
  }

  __device__ void flush(rowpart_sums *histogram) const {
    __syncthreads();
    for (int line = threadIdx.x; line < lines; line += threads) {
      if (entries[line] != unclaimed) atomic_add(histogram[entries[line]], sums[line]);
    }
  }
};

// Where the matrix's entry `at` is added, or RP_NOT_SUMMED.
__device__ int histogram_entry_of(const rp_histogram_job &job, uint32_t row, int64_t at,
                                  unsigned long long *first_error) {
  const int feature = job.matrix.columns[at];
  const uint32_t code = rp_stored_code(&job.matrix, at);
  if (!job.rows_are_checked && rp_is_bad_code(&job, feature, code))
    atomicMin(first_error, rp_bin_error(row, feature));
  const int bin = rp_summed_bin(&job, feature, code);
  return bin == RP_NOT_SUMMED ? bin : job.batch.layout.first_entry[feature] + bin;
}

__device__ void sum_chunk(const rp_histogram_job &job, int index, int plane, uint32_t first_slot,
                          unsigned long long *first_error) {
  __shared__ bin_cache cache;
  const rowpart_matrix &matrix = job.matrix;
  const rowpart_segment leaf = job.source.tree.segments[rp_node_of(&job.batch, index)];
  const int slots = min(leaf.count - first_slot, chunk_slots(leaf.count));
  const rp_factors to_fixed = rp_plane_to_fixed(&job.batch, plane);
  rowpart_sums *histogram = rp_plane_at(&job.batch, index, plane);
  rowpart_sums total{};
  cache.clear();
  for (int slot = threadIdx.x / warp_threads; slot < slots; slot += warps) {
    const uint32_t row = rp_source_row(&job.source, leaf, first_slot + slot);
    rowpart_sums value;
    if (!rp_to_fixed(rp_pair_of(&job.source.gradients, row, plane), to_fixed, &value)) {
      atomicMin(first_error, rp_pair_error(row));
    }
    total += value;
    const int64_t end = rp_row_offset(&matrix, int64_t{row} + 1);
    for (int64_t first = rp_row_offset(&matrix, row); first < end; first += warp_threads) {
      const int64_t at = first + lane_id();
      const int entry = at < end ? histogram_entry_of(job, row, at, first_error) : RP_NOT_SUMMED;
      const bool is_cached = entry != RP_NOT_SUMMED && cache.add(entry, value);
      add_by_lane_pairs(histogram, is_cached ? RP_NOT_SUMMED : entry, value);
    }
  }
  if (lane_id() == 0) atomic_add(histogram[0], total);
  cache.flush(histogram);
}

// Only the device knows the nodes' sizes. The blocks take their chunks in turn, from node to node.
__global__ void __launch_bounds__(threads)
    sum_entries(const __grid_constant__ rp_histogram_job job, unsigned long long *first_error) {
  await_previous_kernel();
  if (rp_is_latched(job.latch)) return;
  const int planes = job.batch.planes;
  int64_t item = blockIdx.x;
  for (int index = 0; index < job.batch.count; ++index) {
    const uint32_t slots = rp_slot_count(&job, index), length = chunk_slots(slots);
    const int64_t items = int64_t{ceil_div(slots, length)} * planes;
    for (; item < items; item += gridDim.x) {
      sum_chunk(job, index, int(item % planes), uint32_t(item / planes * length), first_error);
    }
    item -= items;
  }
}

__global__ void finish_zero_bins(const __grid_constant__ rp_histogram_job job,
                                 unsigned long long *first_error) {
  await_previous_kernel();
  if (rp_is_latched(job.latch)) return;
  const rp_histograms &batch = job.batch;
  const int64_t planes = int64_t{batch.count} * batch.planes;
  for_each_cell(planes, batch.layout.features, [&](int64_t plane, int feature) {
    const uint64_t error = rp_zero_bin_error(&job, feature);
    if (error != RP_NO_DATA_ERROR) atomicMin(first_error, error);
    const int zero_bin = rp_zero_bin(&job, feature);
    if (zero_bin == RP_NOT_SUMMED || rp_is_skipped(&batch, plane / batch.planes)) return;
    rowpart_sums *sums = batch.sums + plane * batch.layout.entries;
    rp_finish_zero_bin(sums[0], sums + batch.layout.first_entry[feature],
                       rp_bin_count(&batch.layout, feature), zero_bin);
  });
}

}  // namespace

void sum_sparse(queue &queue, const rp_histogram_job &job, unsigned long long *first_error) {
  const rp_histograms &batch = job.batch;
  const int64_t likely_items =
      (job.likely_rows / RP_HISTOGRAM_SHORTEST_SPARSE_CHUNK + batch.count) * batch.planes;
  queue.chain(sum_entries, {std::min(likely_items, queue.blocks_to_fill(threads)), threads}, job,
              first_error);
  if (!job.matrix.absent_is_zero) return;
  queue.chain(finish_zero_bins,
              cell_shape(queue, int64_t{batch.count} * batch.planes, batch.layout.features), job,
              first_error);
}

}  // namespace rp
