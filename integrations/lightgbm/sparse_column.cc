// A sparse column lists its codes, each with a byte for its distance in rows from the one before.
// Every other row has code 0. So it can only be read forwards, which works because stable splits
// keep a leaf's rows rising:
//
//     distances  2 1 4     rows 2, 3 and 7
//     codes      5 9 5     if the set is {5}, the members are rows 2 and 7
//
// LightGBM's iterator steps through every entry, with a branch that is hard to predict. Here the
// entries go in groups. A group without a wanted row is skipped by its sum, and any other is
// spread out into a table by row. That needs the private arrays: see rowpart.cmake.
#include "sparse_column.h"

#include <algorithm>
#include <cstring>

#include "io/sparse_bin.hpp"

namespace LightGBM {
namespace {

constexpr int kGroup = 16;  // entries

uint32_t SumOfGroup(const uint8_t *distances) {
  uint64_t words[kGroup / 8], sums = 0;  // four sums, of 16 bits each
  std::memcpy(words, distances, sizeof words);
  for (const uint64_t word : words)
    sums += (word & 0x00ff00ff00ff00ff) + (word >> 8 & 0x00ff00ff00ff00ff);
  return sums * 0x0001000100010001 >> 48;
}

struct SparseTest {
  const BinIterator *column;
  const uint32_t *set_words;
};

template <typename Code>
int Decide(void *state, const rowpart_split *split, const uint32_t *rows, uint32_t count,
           uint8_t *goes_left) {
  const SparseTest test = *static_cast<const SparseTest *>(state);
  const auto &column = *static_cast<const SparseBinIterator<Code> *>(test.column)->bin_data_;
  const uint8_t *to_next = column.deltas_.data() + 1;  // the last entry's is 0
  const Code *codes = column.vals_.data();
  const data_size_t entries = column.num_vals_;
  const uint8_t others_left = !(split->flags & ROWPART_SPLIT_SET_LEFT);

  data_size_t entry, first_row;  // the next entry, and its row; past all rows if there is none
  column.InitIndex(rows[0], &entry, &first_row);
  uint32_t row = first_row;
  uint8_t is_member[kGroup * UINT8_MAX] = {};  // by row, from the group's first

  for (uint32_t i = 0;;) {
    for (; i < count && rows[i] < row; ++i) goes_left[i] = others_left;
    if (i == count) return 0;
    for (; entries - entry > kGroup; entry += kGroup) {
      const uint32_t next_row = row + SumOfGroup(to_next + entry);
      if (next_row > rows[i]) break;
      row = next_row;
    }

    const int size = std::min(kGroup, entries - entry);
    uint32_t places[kGroup], span = 0;
    for (int k = 0; k < size; ++k, ++entry) {
      is_member[places[k] = span] = test.set_words[codes[entry] / 32] >> codes[entry] % 32 & 1;
      span += to_next[entry];
    }
    span += entry == entries;
    for (; i < count && rows[i] - row < span; ++i)
      goes_left[i] = is_member[rows[i] - row] ^ others_left;
    for (int k = 0; k < size; ++k) is_member[places[k]] = 0;
    row = entry == entries ? UINT32_MAX : row + span;
  }
}

}  // namespace

rowpart_status SplitBySparseColumn(rowpart_partitioner *partitioner, const rowpart_batch &batch,
                                   const BinIterator &column, int bits) {
  const rowpart_block_callback decide = bits == 8    ? Decide<uint8_t>
                                        : bits == 16 ? Decide<uint16_t>
                                                     : Decide<uint32_t>;
  SparseTest test{&column, batch.set_words};
  return rowpart_partitioner_split_by_blocks(partitioner, &batch, decide, &test);
}

}  // namespace LightGBM
