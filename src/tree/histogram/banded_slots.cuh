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

// Shared memory's sums could overflow after more than this. See two_word_sum.
constexpr uint32_t most_slots_between_flushes = 65536;

// At most that many slots.
struct banded_slots {
  rowpart_segment leaf;
  uint32_t offset, width;  // within each band
  uint32_t first_band, end_band;

  __device__ static banded_slots all_of(rowpart_segment leaf) {
    return {leaf, 0, ceil_div(leaf.count, bands), 0, bands};
  }

  // Cuts the slots from `first` to `end` of every band into such pieces, for visit(piece).
  template <class Visit>
  __device__ static void for_each(rowpart_segment leaf, uint32_t first, uint32_t end, Visit visit) {
    for (uint32_t band = 0; first < end;) {
      const uint32_t width = min(end - first, most_slots_between_flushes);
      const uint32_t end_band = width * bands <= most_slots_between_flushes
                                    ? bands
                                    : min(band + most_slots_between_flushes / width, bands);
      visit(banded_slots{leaf, first, width, band, end_band});
      band = end_band % bands;
      if (band == 0) first += width;
    }
  }

  __device__ uint32_t count() const {
    if (width == 0) return 0;
    const uint32_t length = ceil_div(leaf.count, bands);
    const uint32_t short_band = leaf.count / length, in_short_band = leaf.count % length;
    const bool has_short_band = first_band <= short_band && short_band < end_band;
    return (min(short_band, end_band) - min(short_band, first_band)) * width +
           (has_short_band ? min(in_short_band - min(in_short_band, offset), width) : 0);
  }

  // From i, below count(), to the place in the leaf of the ith slot.
  __device__ auto numbering() const {
    const uint32_t length = ceil_div(leaf.count, bands);
    const uint32_t reciprocal = UINT32_MAX / width;  // exact enough for so few slots
    return [reciprocal, gap = length - width, first = first_band * length + offset](uint32_t i) {
      return __umulhi(i + 1, reciprocal) * gap + first + i;
    };
  }
};

}  // namespace rp
