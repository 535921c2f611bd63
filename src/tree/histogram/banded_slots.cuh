// The slots of a leaf that one block sums.
//
// Rows of different nodes share lines of memory, but meet in L2 only if they are read at about the
// same time. So a node's slots are folded into laps, and a block takes the same columns of each
// lap: every block then passes from the first rows to the last, together with the others.
//
//     lap 0    0  1  2 |  3  4        a block's part: columns 3 and 4
//     lap 1    5  6  7 |  8  9
//     lap 2   10 11 12 | 13
#pragma once

#include "common/cuda/queue.cuh"
#include "rowpart/partitioner.h"

namespace rp {

constexpr uint32_t laps = 16;

struct leaf_part {
  rowpart_segment leaf;
  uint32_t first_column, columns;

  __device__ static uint32_t columns_of(rowpart_segment leaf) { return ceil_div(leaf.count, laps); }

  // The leaf's count or more, if there is no such slot.
  __device__ uint32_t slot(uint32_t i) const {
    const uint32_t lap = uint32_t(__fdividef(float(i) + 0.5f, float(columns)));
    const uint64_t slot = uint64_t{lap} * (columns_of(leaf) - columns) + first_column + i;
    return uint32_t(lap < laps && slot < leaf.count ? slot : leaf.count);
  }
};

}  // namespace rp
