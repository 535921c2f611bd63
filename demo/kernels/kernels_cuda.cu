#include <algorithm>

#include "kernels/kernels.h"

namespace {

constexpr int lanes = 32, threads = 256;

__device__ int64_t thread_number() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

// One block of one thread per feature: in a shared warp the features' searches would diverge.
__global__ void cut_features(const __grid_constant__ cut_job job) { cut_feature(&job, blockIdx.x); }

__global__ void __launch_bounds__(threads) encode_rows(const __grid_constant__ encode_job job) {
  if (thread_number() < job.rows) encode_row(&job, thread_number(), 0, job.features);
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
    const float loss = goal == SQUARED_ERROR ? squared_error(&job, row)
                       : goal == LOGISTIC    ? logistic_loss(&job, row)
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
rowpart_status launch(rowpart_context *context, void (*kernel)(Job), int64_t blocks, int width,
                      const Job &job) {
  const auto stream = static_cast<cudaStream_t>(rowpart_context_stream(context));
  if (blocks == 0) return ROWPART_OK;
  kernel<<<unsigned(blocks), width, 0, stream>>>(job);
  return cudaGetLastError() == cudaSuccess ? ROWPART_OK : ROWPART_ERROR_CUDA;
}

rowpart_status find_cuts(rowpart_context *context, const cut_job *job) {
  return launch(context, cut_features, job->features, 1, *job);
}

rowpart_status encode(rowpart_context *context, const encode_job *job) {
  return launch(context, encode_rows, divide_up(job->rows, threads), threads, *job);
}

rowpart_status compute_loss(rowpart_context *context, const loss_job *job) {
  int gpu = 0, multiprocessors = 1;
  cudaGetDevice(&gpu);
  cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, gpu);
  const int64_t blocks = std::min<int64_t>(divide_up(job->rows, 2 * threads), 8 * multiprocessors);
  const auto kernel = job->goal == SQUARED_ERROR ? compute_losses<SQUARED_ERROR>
                      : job->goal == LOGISTIC    ? compute_losses<LOGISTIC>
                                                 : compute_losses<SOFTMAX>;
  return launch(context, kernel, std::max(blocks, divide_up(job->rows, most_rows_per_block)),
                threads, *job);
}

}  // namespace

const kernels cuda_kernels = {find_cuts, encode, compute_loss};
