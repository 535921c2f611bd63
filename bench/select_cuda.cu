// The passes of select_rules.h on the GPU.
#include <algorithm>

#include "cuda_calls.cuh"
#include "select.h"

namespace {

constexpr uint32_t threads = 256, most_blocks = 4096;

__global__ void visit_all(const select_problem problem, select_pass pass, uint32_t *count) {
  const uint32_t length = select_pass_length(&problem, pass);
  uint32_t met = 0;
  for (size_t at = blockIdx.x * threads + threadIdx.x; at < length; at += gridDim.x * threads) {
    met += select_visit(&problem, pass, uint32_t(at));
  }
  for (int step = warpSize / 2; step > 0; step /= 2) met += __shfl_down_sync(~0U, met, step);
  if (met && threadIdx.x % warpSize == 0) atomicAdd(count, met);
}

}  // namespace

void select_gpu_pass(const bench_session *bench, const select_problem *problem, select_pass pass,
                     uint32_t *count) {
  const uint32_t blocks = std::min(select_pass_length(problem, pass) / threads + 1, most_blocks);
  visit_all<<<blocks, threads, 0, stream_of(bench)>>>(*problem, pass, count);
  require(cudaGetLastError());
}
