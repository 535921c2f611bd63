// Every block reports the lowest bad row that it saw. A second kernel takes the lowest of those,
// so that the message does not depend on timing, and no count is written before all rows pass.
#include "common/array/ragged.h"
#include "common/cuda/block.cuh"
#include "common/cuda/queue.cuh"

namespace {

constexpr int threads = 256;
constexpr int rows_per_block = 4 * threads;
constexpr int64_t no_row = INT64_MAX;

__device__ int64_t first_row() { return int64_t{blockIdx.x} * threads + threadIdx.x; }
__device__ int64_t row_step() { return int64_t{gridDim.x} * threads; }

__device__ int64_t lowest_bad_row_of_thread(const rp_rows &rows) {
  for (int64_t row = first_row(); row < rows.count; row += row_step()) {
    if (rp_ragged_fault_of(&rows, row) != RP_RAGGED_VALID) return row;
  }
  return no_row;
}

__global__ void __launch_bounds__(threads)
    find_bad_rows(const __grid_constant__ rp_rows rows, int64_t *findings) {
  const int64_t row = rp::lowest_in_block(lowest_bad_row_of_thread(rows));
  if (threadIdx.x == 0) findings[blockIdx.x] = row;
}

// A lone block needs no findings: it looks for itself.
__global__ void __launch_bounds__(threads)
    raise_or_count(const __grid_constant__ rp_ragged_job job, const int64_t *findings,
                   rp_latch latch, const rp_fault_kind *kinds) {
  const int64_t seen = gridDim.x == 1            ? lowest_bad_row_of_thread(job.rows)
                       : threadIdx.x < gridDim.x ? findings[threadIdx.x]
                                                 : no_row;
  if (__syncthreads_or(seen != no_row)) {
    const int64_t row = rp::lowest_in_block(seen);
    if (first_row() == 0) rp_raise_ragged(latch, kinds, &job.rows, row);
    return;
  }
  if (!job.counts.data || rp_is_latched(latch)) return;
  for (int64_t row = first_row(); row < job.rows.count; row += row_step()) {
    rp_store_count(&job, row);
  }
}

rowpart_status check(rowpart_context *context, const rp_ragged_job *job, const rp_fault_kind *kinds,
                     rp_arena *scratch) {
  const int64_t blocks = std::min<int64_t>(rp::ceil_div(job->rows.count, rows_per_block), threads);
  int64_t *findings = RP_TAKE(scratch, int64_t, blocks > 1 ? blocks : 0);
  if (!scratch->base) return ROWPART_OK;

  rp::queue queue(context);
  if (blocks > 1) queue.launch(find_bad_rows, {blocks, threads}, job->rows, findings);
  queue.launch(raise_or_count, {blocks, threads}, *job, findings, context->latch, kinds);
  return queue.status();
}

}  // namespace

const rp_ragged_backend rp_ragged_cuda = {check};
