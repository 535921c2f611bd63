// How a lane reads four neighbouring bins of a row. They come rotated: step t has the bin of
// feature first + (t + rotation) % 4. A feature past the last reads as 0.
#pragma once

#include "rowpart/matrix.h"

namespace rp {

constexpr int lane_features = 4;

template <class Bin>
struct strided_loader {
  using bin_type = Bin;
  static constexpr int rows_in_flight = 2;

  __device__ static void load(const rowpart_matrix &matrix, uint32_t row, int first, int rotation,
                              int (&bins)[lane_features]) {
    const Bin *cells = static_cast<const Bin *>(matrix.elements) + row * matrix.row_stride;
#pragma unroll
    for (int step = 0; step < lane_features; ++step) {
      const int feature = first + (step + rotation) % lane_features;
      bins[step] = feature < int(matrix.features) ? cells[feature * matrix.feature_stride] : 0;
    }
  }
};

// Four bytes in one load.
struct word_loader {
  using bin_type = uint8_t;
  static constexpr int rows_in_flight = 8;

  static bool suits(const rowpart_matrix &matrix) {
    return matrix.encoding == ROWPART_BINS_8 && matrix.feature_stride == 1 &&
           (uintptr_t(matrix.elements) | matrix.features) % 4 == 0 && matrix.row_stride % 4 == 0 &&
           matrix.row_stride == uint32_t(matrix.row_stride);
  }

  __device__ static void load(const rowpart_matrix &matrix, uint32_t row, int first, int rotation,
                              int (&bins)[lane_features]) {
    const char *cells = static_cast<const char *>(matrix.elements) + first +
                        uint64_t{row} * uint32_t(matrix.row_stride);
    const uint32_t word =
        first < int(matrix.features) ? *reinterpret_cast<const uint32_t *>(cells) : 0;
    const uint32_t rotated = __funnelshift_r(word, word, 8 * rotation);
#pragma unroll
    for (int step = 0; step < lane_features; ++step) bins[step] = rotated >> 8 * step & 0xff;
  }
};

}  // namespace rp
