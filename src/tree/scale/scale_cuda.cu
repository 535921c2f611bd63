#include "common/cuda/queue.cuh"
#include "tree/scale/scale.h"
#include "tree/scale/sums.cuh"

namespace {

constexpr int block_threads = 512;

__device__ void copy_counts(rowpart_exponent_counts &to, const rowpart_exponent_counts &from) {
  for (int index = threadIdx.x; index < ROWPART_EXPONENTS; index += block_threads) {
    to.gradients[index] = from.gradients[index];
    to.hessians[index] = from.hessians[index];
  }
}

// A row of blocks for each output.
__global__ void __launch_bounds__(block_threads) count_slots(const rp_count_job job) {
  if (!rp_can_count(&job)) return;
  const rowpart_segment root = job.source.tree.segments[0];
  const int64_t first = int64_t{blockIdx.x} * block_threads;
  if (first >= root.count) return;

  __shared__ uint32_t gradients[ROWPART_EXPONENTS], hessians[ROWPART_EXPONENTS];
  for (int index = threadIdx.x; index < ROWPART_EXPONENTS; index += block_threads) {
    gradients[index] = hessians[index] = 0;
  }
  __syncthreads();

  for (int64_t slot = first + threadIdx.x; slot < root.count; slot += gridDim.x * block_threads) {
    const uint32_t row = rp_source_row(&job.source, root, uint32_t(slot));
    const rowpart_pair pair = rp_pair_of(&job.source.gradients, row, blockIdx.y);
    const int gradient = rp_exponent_index(pair.gradient);
    const int hessian = rp_exponent_index(pair.hessian);
    if (gradient < ROWPART_EXPONENTS && hessian < ROWPART_EXPONENTS) {
      atomicAdd(&gradients[gradient], 1u);
      atomicAdd(&hessians[hessian], 1u);
    } else {
      atomicMax(job.bad_row_mark, rp_row_mark(row));
    }
  }
  __syncthreads();

  for (int index = threadIdx.x; index < ROWPART_EXPONENTS; index += block_threads) {
    rp::atomic_add(job.pending[blockIdx.y].gradients[index], gradients[index]);
    rp::atomic_add(job.pending[blockIdx.y].hessians[index], hessians[index]);
  }
}

__global__ void publish_counts(const rp_count_job job) {
  rp::await_previous_kernel();
  if (!__syncthreads_or(threadIdx.x == 0 && rp_check_counting(&job))) return;
  for (int output = 0; output < job.source.gradients.outputs; ++output)
    copy_counts(job.counts[output], job.pending[output]);
}

// A block for each output. The choice is serial, so the block only helps to fetch the counts in one
// round trip, and to find the few exponents that occur.
__global__ void store_scale(const rp_choose_job job) {
  static_assert(ROWPART_EXPONENTS <= block_threads);
  __shared__ rowpart_exponent_counts counts;
  __shared__ rp_exponent_range ranges[2];
  const int index = threadIdx.x;
  if (index < 2) ranges[index] = {index ? counts.hessians : counts.gradients, ROWPART_EXPONENTS, 0};
  rp::await_previous_kernel();
  copy_counts(counts, job.counts[blockIdx.x]);
  __syncthreads();
  for (rp_exponent_range &range : ranges) {
    if (index == 0 || index >= ROWPART_EXPONENTS || !range.counts[index]) continue;
    atomicMin(&range.first, index);
    atomicMax(&range.last, index);
  }
  __syncthreads();
  if (index == 0) rp_store_scale(&job, blockIdx.x, ranges[0], ranges[1]);
}

rowpart_status count(rowpart_context *context, const rp_count_job *job) {
  rp::queue queue(context);
  const int outputs = job->source.gradients.outputs;
  const int64_t blocks = rp::ceil_div(queue.blocks_to_fill(block_threads), outputs);
  queue.launch(count_slots, {blocks, block_threads, 0, outputs}, *job);
  queue.chain(publish_counts, {1, block_threads}, *job);
  return queue.status();
}

rowpart_status choose(rowpart_context *context, const rp_choose_job *job) {
  rp::queue queue(context);
  queue.chain(store_scale, {job->outputs, block_threads}, *job);
  return queue.status();
}

}  // namespace

const rp_scale_backend rp_scale_cuda = {count, choose};
