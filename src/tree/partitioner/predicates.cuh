// The library's own tests of a row: by a matrix in any encoding, or by the caller's flags.
#pragma once

#include <cuda/std/type_traits>

#include "rowpart/detail/test_rows.cuh"
#include "tree/data/go_left.h"

namespace rp {

using rowpart::detail::mask_of;
using rowpart::detail::tile_items;
using rowpart::detail::tile_threads;

// One type for all of them, so that each kernel is compiled once. It branches on the kind of test
// outside its loops over rows.
struct predicate {
  rowpart_matrix matrix;  // unless by_flags
  const uint32_t *set_words;
  const uint8_t *flags;
  bool by_flags;

  // Turns a thread's rows of one tile into a mask of those that go left.
  __device__ __forceinline__ uint32_t operator()(const rowpart_split &split, uint32_t base_row,
                                                 const uint32_t *rows) const {
    if (by_flags) return mask_of([&](int i) { return flags[rows[i] - base_row] != 0; });
    if (matrix.row_offsets) {
      const rp_test test = rp_test_of(&matrix, &split, set_words);
      return mask_of([&](int i) {
        return rp_sparse_goes_left(&matrix, &test, split.feature, rows[i] - base_row);
      });
    }
    uint32_t mask;
    with_encoding([&](auto encoding) { mask = test_dense<encoding()>(split, base_row, rows); });
    return mask;
  }

  // The whole of a batch by row, on the matrix.
  __device__ __forceinline__ void test_rows(const rowpart_test_stage &stage,
                                            rowpart_row_range range, uint32_t base_row) const {
    using rowpart::detail::test_rows;
    if (matrix.row_offsets) {
      const auto goes_left = [&](const rowpart_split &split, uint32_t row) {
        const rp_test test = rp_test_of(&matrix, &split, set_words);
        return rp_sparse_goes_left(&matrix, &test, split.feature, row - base_row);
      };
      return test_rows(stage, range, goes_left,
                       [](const rowpart_split &, uint32_t answer) { return answer != 0; });
    }
    with_encoding([&](auto encoding) {
      const auto load = [&](const rowpart_split &split, uint32_t row) {
        const rp_column column = rp_column_of(&matrix, encoding(), split.feature);
        return rp_load_code(&column, row - base_row);
      };
      test_rows(stage, range, load, [&](const rowpart_split &split, uint32_t code) {
        const rp_test test = test_of<encoding()>(split);
        return rp_goes_left(&test, code);
      });
    });
  }

 private:
  template <rowpart_encoding Encoding>
  using constant = cuda::std::integral_constant<rowpart_encoding, Encoding>;

  template <class Visit>
  __device__ __forceinline__ void with_encoding(Visit visit) const {
    if (matrix.encoding == ROWPART_BINS_8) return visit(constant<ROWPART_BINS_8>{});
    if (matrix.encoding == ROWPART_BINS_16) return visit(constant<ROWPART_BINS_16>{});
    if (matrix.encoding == ROWPART_BINS_32) return visit(constant<ROWPART_BINS_32>{});
    if (matrix.encoding == ROWPART_FLOAT_32) return visit(constant<ROWPART_FLOAT_32>{});
    visit(constant<ROWPART_BINS_PACKED>{});
  }

  template <rowpart_encoding Encoding>
  __device__ __forceinline__ rp_test test_of(const rowpart_split &split) const {
    rp_test test = rp_test_of(&matrix, &split, set_words);
    test.is_float = Encoding == ROWPART_FLOAT_32;  // as it was, but known to the compiler
    return test;
  }

  // The root is bound by instructions, not memory. So whatever is the same for the whole tile is
  // branched on once, and the compiler specialises each side: an address is one multiply-add
  // where the step has 32 bits, and each mask costs a comparison and an or for each row.
  template <rowpart_encoding Encoding>
  __device__ __forceinline__ uint32_t test_dense(const rowpart_split &split, uint32_t base_row,
                                                 const uint32_t *rows) const {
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

    const rp_test test = test_of<Encoding>(split);
    const auto passes = [&](int i) { return rp_passes(&test, codes[i]); };
    const uint32_t passing = test.is_categorical                   ? mask_of(passes)
                             : test.is_float || test.has_left_bins ? mask_of(passes)
                                                                   : 0;
    if (!test.is_float && !test.has_missing_bin) return passing;
    return rp_join(&test, mask_of([&](int i) { return rp_is_missing(&test, codes[i]); }), passing);
  }
};

}  // namespace rp
