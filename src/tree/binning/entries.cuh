// Visiting the entries of a CSR matrix on a GPU. A warp takes a row at a time.
#pragma once

#include "common/cuda/cells.cuh"
#include "tree/data/sparse.h"

namespace rp {

inline launch_shape entries_shape(const queue &queue, const rowpart_matrix &matrix) {
  return cell_shape(queue, matrix.rows, warp_threads);
}

// Shares the calls visit(row, entry) among the threads of the grid.
template <class Visit>
__device__ void for_each_entry(const rowpart_matrix &matrix, Visit visit) {
  for_each_cell(matrix.rows, warp_threads, [&](int64_t row, int32_t lane) {
    const int64_t end = rp_row_offset(&matrix, row + 1);
    for (int64_t entry = rp_row_offset(&matrix, row) + lane; entry < end; entry += warp_threads) {
      visit(row, entry);
    }
  });
}

}  // namespace rp
