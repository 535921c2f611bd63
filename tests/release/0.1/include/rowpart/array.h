/* Strided and ragged arrays: what scan, select and sort read and write.
 *
 * Those calls work on *rows*: the lines of an array along one axis. An output has the input's
 * shape, except along that axis. Only the elements that an array names are read or written.
 * Outputs must not overlap themselves, each other or an input; interleaved arrays are fine.
 *
 * One order holds everywhere. NaNs of either sign are equal and greater than all else, the two
 * zeros are equal, and equal elements rank by their position in the row, lower first, in both
 * directions. Outputs carry the input's exact bits.
 */
#ifndef ROWPART_ARRAY_H
#define ROWPART_ARRAY_H

#include <string.h>

#include "rowpart/base.h"

/* These numbers never change. */
typedef enum rowpart_type {
  ROWPART_I8 = 1,
  ROWPART_I16 = 2,
  ROWPART_I32 = 3,
  ROWPART_I64 = 4,
  ROWPART_U8 = 5,
  ROWPART_U16 = 6,
  ROWPART_U32 = 7,
  ROWPART_U64 = 8,
  ROWPART_F16 = 9,
  ROWPART_BF16 = 10,
  ROWPART_F32 = 11,
  ROWPART_F64 = 12
} rowpart_type;

/* The size of one element; 0 for an unknown type. */
ROWPART_API size_t rowpart_type_bytes(rowpart_type type);

#define ROWPART_MAX_DIMS 16

/* Element (i, j, ...) is data[i * strides[0] + j * strides[1] + ...]. */
typedef struct rowpart_array {
  void *data; /* aligned to one element; may be NULL if the array is empty */
  rowpart_type type;
  int32_t dims; /* 1 to ROWPART_MAX_DIMS */
  int64_t shape[ROWPART_MAX_DIMS];
  int64_t strides[ROWPART_MAX_DIMS]; /* in elements; may be negative, and 0 in an input */
} rowpart_array;

/* A contiguous vector. `data` is written only where the array is passed as an output. */
static inline rowpart_array rowpart_array_1d(const void *data, rowpart_type type, int64_t length) {
  rowpart_array array;
  memset(&array, 0, sizeof array);
  array.data = (void *)data;
  array.type = type;
  array.dims = 1;
  array.shape[0] = length;
  array.strides[0] = 1;
  return array;
}

/* A contiguous row-major matrix. */
static inline rowpart_array rowpart_array_2d(const void *data, rowpart_type type, int64_t rows,
                                             int64_t columns) {
  rowpart_array array = rowpart_array_1d(data, type, rows);
  array.dims = 2;
  array.shape[1] = columns;
  array.strides[0] = columns;
  array.strides[1] = 1;
  return array;
}

/* Rows of different lengths: row r is elements[offsets[r]] up to elements[offsets[r + 1]].
 * Offsets that fall, leave `elements` or make a row longer than `longest` latch
 * ROWPART_ERROR_DATA. */
typedef struct rowpart_ragged {
  rowpart_array elements; /* 1-D; its length is the total */
  rowpart_array offsets;  /* 1-D, ROWPART_I32 or ROWPART_I64; one more than there are rows */
  int64_t longest;        /* no row is longer; it sizes the work, so the closer the faster */
} rowpart_ragged;

#endif
