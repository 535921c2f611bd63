#include <cuda/atomic>

#include "tree/binning/check.h"
#include "tree/binning/entries.cuh"
#include "tree/binning/tile.cuh"

namespace rp {
namespace {

__global__ void __launch_bounds__(float_tile::threads)
    find_bad_cell(const __grid_constant__ rp_check_job job) {
  __shared__ float_tile::storage values;
  const float_tile tile(job.values);
  tile.load(job.values, values);
  if (!tile.has_own_row()) return;
  int good = 0;
  if (!rp_has_bad_weight(&job, tile.own_row())) {
    while (good < tile.features &&
           !rp_fault_of_value(&job, tile.first_feature + good, values[good][threadIdx.x])) {
      ++good;
    }
  }
  if (good == tile.features) return;
  cuda::atomic_ref<uint64_t, cuda::thread_scope_device>(*job.first_bad_cell)
      .fetch_min(tile.own_row() * job.values.features + tile.first_feature + good,
                 cuda::memory_order_relaxed);
}

// Rows after a bad one are skipped: with falling offsets they could all be long.
__global__ void find_bad_sparse_row(const __grid_constant__ rp_check_job job) {
  cuda::atomic_ref<uint64_t, cuda::thread_scope_device> first_bad_row(*job.first_bad_cell);
  for_each_cell(job.sparse.rows, warp_threads, [&](int64_t row, int32_t lane) {
    if (uint64_t(row) < first_bad_row.load(cuda::memory_order_relaxed) &&
        rp_fault_of_sparse_row(&job, row, lane, warp_threads).kind) {
      first_bad_row.fetch_min(row, cuda::memory_order_relaxed);
    }
  });
}

__global__ void raise(const __grid_constant__ rp_check_job job, rp_latch latch,
                      const rp_fault_kind *faults) {
  rp_raise_bad_cell(&job, latch, faults, *job.first_bad_cell);
}

rowpart_status check(rowpart_context *context, const rp_check_job *job,
                     const rp_fault_kind *faults) {
  queue queue(context);
  queue.check(cudaMemsetAsync(job->first_bad_cell, 0xff, sizeof(uint64_t), queue.stream()));
  if (job->sparse.row_offsets) {
    queue.launch(find_bad_sparse_row, entries_shape(queue, job->sparse), *job);
  } else {
    queue.launch(find_bad_cell, float_tile::shape_for(job->values), *job);
  }
  queue.launch(raise, {1, 1}, *job, context->latch, faults);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_check_values_backend rp_check_values_cuda = {rp::check};
