/* Checked arrays, reduced to what a back end needs: rows, and where each operand's row starts.
 * Compiles as C and CUDA. */
#ifndef RP_COMMON_ROWS_H
#define RP_COMMON_ROWS_H

#include "common/runtime/context.h"
#include "rowpart/array.h"

/* The axes other than the chosen one: innermost first, merged wherever every operand allows, and
 * without those of length 1. Ordinary arrays end up with one at most. */
enum { RP_MAX_OUTER_DIMS = ROWPART_MAX_DIMS - 1 };

/* One input or output. Strides are in elements. */
typedef struct rp_operand {
  void *data;     /* NULL if it is left out, and for scratch memory that is only being measured */
  int64_t bytes;  /* of one element; 0 if it is left out */
  int64_t stride; /* along the row */
  int64_t outer_strides[RP_MAX_OUTER_DIMS];
} rp_operand;

typedef struct rp_rows {
  int64_t count;
  int64_t length; /* of each input row; for ragged rows, of the longest */
  int64_t outer_dims;
  int64_t outer_shape[RP_MAX_OUTER_DIMS];
  /* Ragged rows only, otherwise `offsets.data` is NULL: count + 1 offsets into `total` elements. */
  rp_operand offsets;
  int64_t total;
} rp_rows;

/* An element of an operand of 4 or 8-byte signed integers. */
ROWPART_INLINE int64_t rp_load_integer(const rp_operand *operand, int64_t at) {
  return operand->bytes == 4 ? ((const int32_t *)operand->data)[at]
                             : ((const int64_t *)operand->data)[at];
}

ROWPART_INLINE int64_t rp_ragged_offset(const rp_rows *rows, int64_t row) {
  return rp_load_integer(&rows->offsets, row * rows->offsets.stride);
}

ROWPART_INLINE int64_t rp_row_length(const rp_rows *rows, int64_t row) {
  if (!rows->offsets.data) return rows->length;
  return rp_ragged_offset(rows, row + 1) - rp_ragged_offset(rows, row);
}

/* The element at which a row starts, in an operand that is never ragged. */
ROWPART_INLINE int64_t rp_output_start(const rp_rows *rows, const rp_operand *operand,
                                       int64_t row) {
  if (rows->outer_dims <= 1) return row * operand->outer_strides[0];
  int64_t start = 0, dim = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 1 /* each 64-bit division is long, and this is inlined for every operand */
#endif
  for (; dim + 1 < rows->outer_dims; ++dim) {
    start += row % rows->outer_shape[dim] * operand->outer_strides[dim];
    row /= rows->outer_shape[dim];
  }
  return start + row * operand->outer_strides[dim];
}

/* The same, in an operand that is shaped like the input. */
ROWPART_INLINE int64_t rp_input_start(const rp_rows *rows, const rp_operand *operand, int64_t row) {
  if (!rows->offsets.data) return rp_output_start(rows, operand, row);
  return rp_ragged_offset(rows, row) * operand->stride;
}

#endif
