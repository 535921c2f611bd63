/* Reading the caller's matrix, in any encoding. An element comes as a 32-bit code: a bin, or a
 * float's bits. Compiles as C and CUDA. */
#ifndef RP_TREE_COLUMN_H
#define RP_TREE_COLUMN_H

#include "rowpart/matrix.h"

/* Touches only the bytes that hold the element, so the caller's string needs no padding. */
ROWPART_INLINE uint32_t rp_load_packed(const uint8_t *bytes, int64_t first_bit, int bits,
                                       bool highest_first) {
  const uint8_t *from = bytes + (first_bit >> 3);
  const int skip = (int)(first_bit & 7);
  uint64_t window = 0;
  for (int i = 0; i < 5; ++i) {
    if (8 * i < skip + bits) window |= (uint64_t)from[i] << 8 * (highest_first ? 4 - i : i);
  }
  return (uint32_t)(window >> (highest_first ? 40 - skip - bits : skip)) &
         (UINT32_MAX >> (32 - bits));
}

/* Equally spaced elements: a dense matrix's column, or a sparse one's entries. */
typedef struct rp_column {
  rowpart_encoding encoding;
  int packed_bits;
  bool highest_bit_first;
  const uint8_t *start;
  int64_t first_bit; /* past `start`, if packed */
  int64_t step;      /* in bytes; in bits, if packed */
} rp_column;

/* `encoding` is the matrix's. It is passed apart so that a constant folds every switch away. */
ROWPART_INLINE rp_column rp_elements_from(const rowpart_matrix *matrix, rowpart_encoding encoding,
                                          int64_t first, int64_t stride) {
  const bool packed = encoding == ROWPART_BINS_PACKED;
  const int unit = packed                        ? matrix->packed_bits
                   : encoding == ROWPART_BINS_8  ? 1
                   : encoding == ROWPART_BINS_16 ? 2
                                                 : 4;
  const uint8_t *elements = (const uint8_t *)matrix->elements;
  const rp_column column = {encoding,
                            matrix->packed_bits,
                            matrix->highest_bit_first,
                            packed ? elements : elements + first * unit,
                            first * unit,
                            stride * unit};
  return column;
}

ROWPART_INLINE rp_column rp_column_of(const rowpart_matrix *matrix, rowpart_encoding encoding,
                                      int32_t feature) {
  return rp_elements_from(matrix, encoding, feature * matrix->feature_stride, matrix->row_stride);
}

ROWPART_INLINE uint32_t rp_load_code(const rp_column *column, int64_t row) {
  const int64_t offset = row * column->step;
  switch (column->encoding) {
    case ROWPART_BINS_8: return column->start[offset];
    case ROWPART_BINS_16: return *(const uint16_t *)(column->start + offset);
    case ROWPART_BINS_PACKED:
      return rp_load_packed(column->start, column->first_bit + offset, column->packed_bits,
                            column->highest_bit_first);
    default: return *(const uint32_t *)(column->start + offset);
  }
}

#endif
