#include <algorithm>

#include "kernels/kernels.h"

namespace {

constexpr int lanes = 32, threads = 256;

__device__ int64_t thread_number() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__global__ void shrink_nodes(const __grid_constant__ shrink_job job) {
  if (thread_number() < job.nodes) shrink_leaf(&job, thread_number());
}

__global__ void add_to_rows(const __grid_constant__ add_job job) {
  const int64_t row = thread_number();
  for (int64_t output = 0; row < job.rows && output < job.outputs; ++output)
    add_leaf(&job, output, row);
}

// A block sums in shared memory, where only 32-bit atomics are fast. So each word of the sum is two
// halves, with room for 65,536 terms, and each lane has its own bank.
constexpr int64_t most_rows_per_block = lanes << 15;

template <objective goal>
__global__ void __launch_bounds__(threads) compute_losses(const __grid_constant__ loss_job job) {
  __shared__ uint32_t low[SUM_WORDS][lanes], high[SUM_WORDS][lanes];
  const int lane = threadIdx.x % lanes, warp = threadIdx.x / lanes;
  for (int word = warp; word < SUM_WORDS; word += threads / lanes) {
    low[word][lane] = high[word][lane] = 0;
  }
  __syncthreads();

  for (int64_t row = thread_number(); row < job.rows; row += int64_t{gridDim.x} * threads) {
    const float loss = goal == SQUARED_ERROR    ? squared_error(&job, row)
                       : goal == ABSOLUTE_ERROR ? absolute_error(&job, row)
                       : goal == QUANTILE_ERROR ? quantile_error(&job, row)
                       : goal == LOGISTIC       ? logistic_loss(&job, row)
                                                : softmax_loss(&job, row);
    const sum_term term = term_of(weigh_row(&job, row, loss));
    atomicAdd(&low[term.word][lane], term.amount & 0xffff);
    atomicAdd(&high[term.word][lane], term.amount >> 16);
  }
  __syncthreads();

  for (int word = warp; word < SUM_WORDS; word += threads / lanes) {
    unsigned long long sum = low[word][lane] + (uint64_t{high[word][lane]} << 16);
    for (int step = lanes / 2; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (lane == 0 && sum != 0) {
      atomicAdd(reinterpret_cast<unsigned long long *>(&job.loss->words[word]), sum);
    }
  }
}

int64_t divide_up(int64_t count, int64_t each) { return (count + each - 1) / each; }

template <class Job>
rowpart_status launch(rowpart_context *context, void (*kernel)(Job), int64_t blocks,
                      const Job &job) {
  const auto stream = static_cast<cudaStream_t>(rowpart_context_stream(context));
  if (blocks == 0) return ROWPART_OK;
  kernel<<<unsigned(blocks), threads, 0, stream>>>(job);
  return cudaGetLastError() == cudaSuccess ? ROWPART_OK : ROWPART_ERROR_CUDA;
}

rowpart_status shrink_leaves(rowpart_context *context, const shrink_job *job) {
  return launch(context, shrink_nodes, divide_up(job->nodes, threads), *job);
}

rowpart_status add_leaves(rowpart_context *context, const add_job *job) {
  return launch(context, add_to_rows, divide_up(job->rows, threads), *job);
}

rowpart_status compute_loss(rowpart_context *context, const loss_job *job) {
  int gpu = 0, multiprocessors = 1;
  cudaGetDevice(&gpu);
  cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, gpu);
  const int64_t blocks = std::min<int64_t>(divide_up(job->rows, 2 * threads), 8 * multiprocessors);
  void (*const by_objective[OBJECTIVE_COUNT])(loss_job) = {
      compute_losses<SQUARED_ERROR>, compute_losses<LOGISTIC>, compute_losses<SOFTMAX>,
      compute_losses<ABSOLUTE_ERROR>, compute_losses<QUANTILE_ERROR>};
  return launch(context, by_objective[job->goal],
                std::max(blocks, divide_up(job->rows, most_rows_per_block)), *job);
}

}  // namespace

const kernels cuda_kernels = {compute_loss, shrink_leaves, add_leaves};
