// Visiting float rows on a GPU. A block loads a tile of them into shared memory, in whichever order
// coalesces, and then each thread has a row.
#pragma once

#include "common/cuda/queue.cuh"
#include "tree/data/float_rows.h"

namespace rp {

struct float_tile {
  static constexpr int threads = 256, most_features = 32;
  // The extra row puts a row's features in different banks.
  using storage = float[most_features][threads + 1];

  int64_t first_row, first_feature;
  int rows, features;

  static launch_shape shape_for(const rp_float_rows &all) {
    return {ceil_div(all.rows, threads) * ceil_div(all.features, most_features), threads};
  }

  // This block's tile. Neighbouring blocks take the same rows, and so share their cache lines.
  __device__ explicit float_tile(const rp_float_rows &all) {
    const int64_t across = ceil_div(all.features, most_features);
    first_row = block_index() / across * threads;
    first_feature = block_index() % across * most_features;
    rows = int(min(all.rows - first_row, int64_t{threads}));
    features = int(min(all.features - first_feature, int64_t{most_features}));
  }

  __device__ bool has_own_row() const { return int(threadIdx.x) < rows; }
  __device__ int64_t own_row() const { return first_row + threadIdx.x; }

  // Shares the calls visit(row, feature), with neighbouring threads on neighbouring features.
  template <class Visit>
  __device__ void for_each_by_row(Visit visit) const {
    const int rows_at_once = threads / features, feature = threadIdx.x % features;
    if (threadIdx.x >= rows_at_once * features) return;
#pragma unroll 8
    for (int row = threadIdx.x / features; row < rows; row += rows_at_once) visit(row, feature);
  }

  // The whole block must call this.
  __device__ void load(const rp_float_rows &all, storage &values) const {
    const auto copy = [&](int row, int feature) {
      values[feature][row] = rp_float_at(&all, first_row + row, first_feature + feature);
    };
    if (llabs(all.feature_stride) < llabs(all.row_stride)) {
      for_each_by_row(copy);
    } else if (has_own_row()) {
#pragma unroll 8
      for (int feature = 0; feature < features; ++feature) copy(threadIdx.x, feature);
    }
    __syncthreads();
  }
};

}  // namespace rp
