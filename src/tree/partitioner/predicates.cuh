// The library's own predicates. Each turns a thread's rows of one tile into a mask of those that go
// left.
#pragma once

#include "rowpart/detail/flag_tile.cuh"
#include "tree/data/go_left.h"

namespace rp {

using rowpart::detail::mask_of;
using rowpart::detail::tile_items;
using rowpart::detail::tile_threads;

template <rowpart_encoding Encoding>
struct dense_predicate {
  rowpart_matrix matrix;
  const uint32_t *set_words;

  __device__ __forceinline__ uint32_t operator()(const rowpart_split &split, uint32_t base_row,
                                                 const uint32_t *rows) const {
    // The root is bound by instructions, not memory. So whatever is the same for the whole tile is
    // branched on once, and the compiler specialises each side: an address is one multiply-add
    // where the step has 32 bits, and each mask costs a comparison and an or for each row.
    uint32_t codes[tile_items];
    const auto gather = [&](const rp_column &column) {
#pragma unroll
      for (int i = 0; i < tile_items; ++i) codes[i] = rp_load_code(&column, rows[i] - base_row);
    };
    rp_column column = rp_column_of(&matrix, Encoding, split.feature);
    if (column.step >> 32) {
      gather(column);
    } else {
      uint32_t step = uint32_t(column.step);
      asm("" : "+l"(column.start), "+r"(step));  // or the two sides are merged again
      column.step = step;
      gather(column);
    }

    rp_test test = rp_test_of(&matrix, &split, set_words);
    test.is_float = Encoding == ROWPART_FLOAT_32;
    const auto passes = [&](int i) { return rp_passes(&test, codes[i]); };
    const uint32_t passing = test.is_categorical                   ? mask_of(passes)
                             : test.is_float || test.has_left_bins ? mask_of(passes)
                                                                   : 0;
    if (!test.is_float && !test.has_missing_bin) return passing;
    return rp_join(&test, mask_of([&](int i) { return rp_is_missing(&test, codes[i]); }), passing);
  }
};

struct sparse_predicate {
  rowpart_matrix matrix;
  const uint32_t *set_words;

  __device__ __forceinline__ uint32_t operator()(const rowpart_split &split, uint32_t base_row,
                                                 const uint32_t *rows) const {
    const rp_test test = rp_test_of(&matrix, &split, set_words);
    return mask_of([&](int i) {
      return rp_sparse_goes_left(&matrix, &test, split.feature, rows[i] - base_row);
    });
  }
};

struct flag_predicate {
  const uint8_t *flags;

  __device__ __forceinline__ uint32_t operator()(const rowpart_split &, uint32_t base_row,
                                                 const uint32_t *rows) const {
    return mask_of([&](int i) { return flags[rows[i] - base_row] != 0; });
  }
};

}  // namespace rp
