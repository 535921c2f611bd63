// Which of a leaf's slots one block sums, and in what order.
//
// Rows of different nodes share cache lines, but a line is fetched only once if the nodes read it
// at about the same time. A leaf's rows rise with its slots, so the slots are cut into equal
// *bands*, and a block takes the same stretch of every band. All blocks then move from the matrix's
// first rows to its last together. For a leaf of 14 slots in 3 bands:
//
//     band 0    0  1  2 |  3  4        a block with offset 3 and width 2
//     band 1    5  6  7 |  8  9        sums slots 3, 4, 8, 9 and 13
//     band 2   10 11 12 | 13
#pragma once

#include "common/cuda/queue.cuh"
#include "rowpart/partitioner.h"
#include "tree/histogram/tuning.h"

namespace rp {

constexpr uint32_t bands = RP_HISTOGRAM_BANDS;

struct banded_slots {
  rowpart_segment leaf;
  uint32_t offset, width;  // within each band

  __device__ static uint32_t band_length(rowpart_segment leaf) {
    return ceil_div(leaf.count, bands);
  }

  // The place in the leaf of the block's ith slot; the leaf's count if there is none.
  __device__ uint32_t slot(uint32_t i) const {
    const uint32_t band = uint32_t(__fdividef(float(i) + 0.5f, float(width)));
    const uint64_t slot = uint64_t{band} * (band_length(leaf) - width) + offset + i;
    return uint32_t(band < bands && slot < leaf.count ? slot : leaf.count);
  }
};

}  // namespace rp
