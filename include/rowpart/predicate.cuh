// Splitting by the caller's own device functor, for data that rowpart_matrix cannot describe.
//
//   struct oblique {
//     const float *x, *y;
//     __device__ bool operator()(const rowpart_split &split, uint32_t row) const {
//       return x[row] + y[row] < split.threshold;
//     }
//   };
//   rowpart_status status = rowpart::split(partitioner, &batch, oblique{x, y});
#pragma once

#include "rowpart/detail/test_rows.cuh"

namespace rowpart {

// rowpart_partitioner_split() on a CUDA context, with `goes_left(split, row id)` as the test. The
// functor is copied to the device. It may be asked about a row more than once, and must give the
// same answer each time. Of each record the library reads only `node`, `left` and `right`.
template <class GoesLeft>
rowpart_status split(rowpart_partitioner *partitioner, const rowpart_batch *batch,
                     GoesLeft goes_left) {
  const auto launch = [](void *functor, const rowpart_flag_stage *stage, uint32_t blocks,
                         void *stream) -> int {
    void *arguments[] = {const_cast<rowpart_flag_stage *>(stage), functor};
    return cudaLaunchKernel(detail::test_by_functor<GoesLeft>, blocks, detail::tile_threads,
                            arguments, 0, static_cast<cudaStream_t>(stream));
  };
  return rowpart_partitioner_split_by_kernel(partitioner, batch, ROWPART_FLAG_STAGE_VERSION, launch,
                                             &goes_left);
}

}  // namespace rowpart
