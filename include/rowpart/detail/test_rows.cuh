// Testing a batch in row order: one pass over the matrix, which moves each row to its child and
// leaves a bit for it. The library then flags the tiles from those bits. Use predicate.cuh, not
// this.
//
//   row            0  1  2  3  4  5       the batch splits node 1 into 3 and 4
//   node before    2  1  1  2  1  2
//   bit            0  1  0  0  1  0
//   node after     2  3  4  2  3  2
#pragma once

#include "rowpart/detail/flag_tile.cuh"

namespace rowpart {
namespace detail {

constexpr int row_items = 4;

// Two wide loads: neighbouring lanes read different records, so each load is slow.
__device__ __forceinline__ rowpart_split load_split(const rowpart_split *aligned) {
  const uint4 *halves = reinterpret_cast<const uint4 *>(aligned);
  const uint4 words[2] = {halves[0], halves[1]};
  rowpart_split split;
  memcpy(&split, words, sizeof split);
  return split;
}

// By a whole grid. A row goes left if test(split, load(split, row id)). The two are apart so that a
// thread's loads are all in flight before its first test.
template <class Load, class Test>
__device__ __forceinline__ void test_rows(const rowpart_test_stage &stage, rowpart_row_range range,
                                          Load load, Test test) {
  constexpr size_t block_rows = tile_threads * row_items;
  for (size_t first = blockIdx.x * block_rows; first < range.count;
       first += gridDim.x * block_rows) {
    const auto place = [&](int i) { return first + i * tile_threads + threadIdx.x; };
    uint32_t nodes[row_items], loaded[row_items];
    rowpart_split splits[row_items];
#pragma unroll
    for (int i = 0; i < row_items; ++i) {
      nodes[i] = place(i) < range.count && !range.at_root ? stage.nodes[place(i)] : 0;
    }
#pragma unroll
    for (int i = 0; i < row_items; ++i) splits[i] = load_split(stage.splits + nodes[i]);
    const auto is_split = [&](int i) {
      return place(i) < range.count && splits[i].node != ROWPART_NO_NODE;
    };
#pragma unroll
    for (int i = 0; i < row_items; ++i) {
      loaded[i] = is_split(i) ? load(splits[i], range.first_row + uint32_t(place(i))) : 0;
    }
#pragma unroll
    for (int i = 0; i < row_items; ++i) {
      const bool goes_left = is_split(i) && test(splits[i], loaded[i]);
      if (is_split(i))
        stage.nodes[place(i)] = uint16_t(goes_left ? splits[i].left : splits[i].right);
      const uint32_t word = __ballot_sync(~0u, goes_left);
      if (threadIdx.x % 32 == 0 && place(i) < range.count) stage.bits[place(i) / 32] = word;
    }
  }
}

template <class GoesLeft>
__global__ void __launch_bounds__(tile_threads)
    test_by_functor(rowpart_test_stage stage, GoesLeft goes_left) {
  const rowpart_row_range range = *stage.range;
  if (range.count) {
    test_rows(
        stage, range,
        [&](const rowpart_split &split, uint32_t row) -> bool { return goes_left(split, row); },
        [](const rowpart_split &, uint32_t answer) { return answer != 0; });
  } else {
    flag_tiles(stage.by_slot, [&](const rowpart_split &split, const uint32_t *rows) {
      return mask_of([&](int i) { return goes_left(split, rows[i]); });
    });
  }
}

}  // namespace detail
}  // namespace rowpart
