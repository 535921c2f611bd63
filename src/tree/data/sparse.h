/* Reading a CSR matrix. Compiles as C and CUDA. */
#ifndef RP_TREE_DATA_SPARSE_H
#define RP_TREE_DATA_SPARSE_H

#include "rowpart/matrix.h"

ROWPART_INLINE int rp_offset_bytes(const rowpart_matrix *matrix) {
  return matrix->offset_type == ROWPART_I32 ? 4 : 8;
}

ROWPART_INLINE int64_t rp_row_offset(const rowpart_matrix *matrix, int64_t row) {
  return matrix->offset_type == ROWPART_I32 ? ((const int32_t *)matrix->row_offsets)[row]
                                            : ((const int64_t *)matrix->row_offsets)[row];
}

/* The first entry from `entry` to `end` whose column is not below `feature`, or `end`. */
ROWPART_INLINE int64_t rp_find_column(const rowpart_matrix *matrix, int64_t entry, int64_t end,
                                      int32_t feature) {
  /* Columns rise, so that one is among the first feature + 1. The steps have no branch on the data,
   * which lets a CPU overlap the cache misses of several rows. */
  const int64_t before = end - entry < feature ? end - entry : feature;
  for (int64_t choices = before + 1; choices > 1; choices -= choices / 2) {
    entry += (matrix->columns[entry + choices / 2 - 1] < feature) * (choices / 2);
  }
  return entry;
}

/* The code of an absent entry, where those are zero. */
ROWPART_INLINE uint32_t rp_code_of_zero(const rowpart_matrix *matrix, int64_t feature) {
  return matrix->zero_bins ? matrix->zero_bins[feature] : 0;
}

/* Of a matrix of floats. NaN if it is missing. */
ROWPART_INLINE float rp_entry_value(const rowpart_matrix *matrix, int64_t entry) {
  const float value = ((const float *)matrix->elements)[entry];
  return value == (float)matrix->missing_value ? NAN : value;
}

#endif
