// What the kernels that fill and read histograms share.
#pragma once

#include "common/queue.cuh"
#include "tree/fixed_point.h"

// For CUB's scans and reductions.
__device__ inline rowpart_sums operator+(rowpart_sums a, rowpart_sums b) { return rp_plus(a, b); }
__device__ inline void operator+=(rowpart_sums &a, rowpart_sums b) { a = rp_plus(a, b); }

namespace rp {

__device__ inline void atomic_add(int64_t &sum, int64_t value) {
  using word = unsigned long long;
  if (value) atomicAdd(reinterpret_cast<word *>(&sum), word(value));
}

__device__ inline void atomic_add(rowpart_sums &sums, rowpart_sums value) {
  atomic_add(sums.gradient, value.gradient);
  atomic_add(sums.hessian, value.hessian);
}

// The lowest i below `count` that passes the test, or `count`. The whole block must call this.
template <class Test>
__device__ int first_in_block(int count, Test test) {
  __shared__ int first;
  if (threadIdx.x == 0) first = count;
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    if (test(i)) atomicMin(&first, i);
  }
  __syncthreads();
  return first;
}

// A launch for for_each_cell().
inline launch_shape cell_shape(const queue &queue, int64_t rows, int64_t columns) {
  constexpr int threads = 256;
  return {std::min(ceil_div(rows * columns, threads), queue.blocks_to_fill(threads)), threads};
}

// Shares the calls visit(row, column) among the threads of the grid.
template <class Visit>
__device__ void for_each_cell(int64_t rows, int32_t columns, Visit visit) {
  const int64_t threads = int64_t{gridDim.x} * blockDim.x;
  for (int64_t cell = blockIdx.x * blockDim.x + threadIdx.x; cell < rows * columns;
       cell += threads) {
    visit(cell / columns, int32_t(cell % columns));
  }
}

}  // namespace rp
