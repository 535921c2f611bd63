/* The caller's rows of float32 or float64 values, read as float32. Compiles as C and CUDA. */
#ifndef RP_TREE_FLOAT_ROWS_H
#define RP_TREE_FLOAT_ROWS_H

#include <math.h>

#include "common/runtime/context.h"
#include "rowpart/array.h"

typedef struct rp_float_rows {
  const void *elements;
  bool is_double;
  float missing_value;
  int64_t rows, features;
  int64_t row_stride, feature_stride;
} rp_float_rows;

/* Refuses any other array than (rows, features) of those types. */
RP_EXTERN rowpart_status rp_read_float_rows(rowpart_context *context, const rowpart_array *values,
                                            float missing_value, rp_float_rows *read);

/* NaN if it is missing. */
ROWPART_INLINE float rp_float_at(const rp_float_rows *from, int64_t row, int64_t feature) {
  const int64_t at = row * from->row_stride + feature * from->feature_stride;
  const float value = from->is_double ? (float)((const double *)from->elements)[at]
                                      : ((const float *)from->elements)[at];
  return value == from->missing_value ? NAN : value;
}

#endif
