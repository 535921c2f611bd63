/* A description of the caller's own feature matrix. The library reads it where it lies. */
#ifndef ROWPART_MATRIX_H
#define ROWPART_MATRIX_H

#include <math.h>

#include "rowpart/array.h"
#include "rowpart/context.h"

typedef enum rowpart_encoding {
  ROWPART_BINS_8 = 1,  /* uint8_t */
  ROWPART_BINS_16 = 2, /* uint16_t */
  ROWPART_BINS_32 = 3, /* uint32_t */
  /* Element e is bits e * packed_bits onward of a byte string. */
  ROWPART_BINS_PACKED = 4,
  ROWPART_FLOAT_32 = 5
} rowpart_encoding;

#define ROWPART_NO_MISSING_BIN (-1)

typedef struct rowpart_matrix {
  size_t size;
  const void *elements; /* aligned to one element */
  rowpart_encoding encoding;
  int32_t packed_bits; /* 1 to 32, for ROWPART_BINS_PACKED */
  /* The order of packed bits, in bytes and in elements. Default false; XGBoost's is true. */
  bool highest_bit_first;
  int64_t rows; /* row id `base_row` is the matrix's row 0 */
  int64_t features;

  /* Dense: (row, feature) is elements[row * row_stride + feature * feature_stride]. */
  int64_t row_stride;
  int64_t feature_stride;

  /* Sparse (CSR), if `row_offsets` is set: a row's entries are row_offsets[row] up to
   * row_offsets[row + 1], in `elements` and `columns`. Only binning and rowpart_check_sparse()
   * check these arrays; other calls trust them. */
  const void *row_offsets;
  const int32_t *columns;   /* rising within each row */
  rowpart_type offset_type; /* ROWPART_I32 or ROWPART_I64, the default */
  bool absent_is_zero;      /* default false: an absent entry is missing */

  /* The bin that means "missing": one for each feature or, if that is NULL, one for all. */
  const int64_t *missing_bins;
  int64_t missing_bin; /* default ROWPART_NO_MISSING_BIN */
  /* Among floats NaN is missing, and so is this value, rounded to float. Default NaN. */
  double missing_value;

  /* Sparse: the length of `elements` and `columns`. The calls that check them need it, and a GPU
   * grows trees faster with it, but then trusts it. Default -1, unknown. */
  int64_t entries;
  /* Sparse bins with `absent_is_zero`: by feature, the bin of an absent entry, which is the bin of
   * the value 0. Default NULL: bin 0. Floats ignore it. */
  const uint32_t *zero_bins;
} rowpart_matrix;

/* Describes a contiguous row-major matrix with nothing missing. For a column-major one, then set
 * row_stride to 1 and feature_stride to `rows`. */
static inline void rowpart_matrix_init(rowpart_matrix *matrix, const void *elements,
                                       rowpart_encoding encoding, int64_t rows, int64_t features) {
  memset(matrix, 0, sizeof *matrix);
  matrix->size = sizeof *matrix;
  matrix->elements = elements;
  matrix->encoding = encoding;
  matrix->rows = rows;
  matrix->features = features;
  matrix->row_stride = features;
  matrix->feature_stride = 1;
  matrix->offset_type = ROWPART_I64;
  matrix->missing_bin = ROWPART_NO_MISSING_BIN;
  matrix->missing_value = NAN;
  matrix->entries = -1;
}

/* Checks the offsets and columns of a sparse matrix, which must state its `entries`. Offsets that
 * fall or leave 0 to `entries`, and columns that do not rise within a row or are no feature, are
 * ROWPART_ERROR_DATA, and the message names the first such row. Waits. */
ROWPART_API rowpart_status rowpart_check_sparse(rowpart_context *context,
                                                const rowpart_matrix *matrix);

#endif
