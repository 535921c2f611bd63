// Visiting every cell of a table with one grid.
#pragma once

#include "common/cuda/queue.cuh"

namespace rp {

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
