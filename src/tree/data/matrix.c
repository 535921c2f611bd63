#include "tree/data/matrix.h"

#include "common/runtime/error.h"

static int bits_of(const rowpart_matrix *matrix) {
  switch (matrix->encoding) {
    case ROWPART_BINS_8: return 8;
    case ROWPART_BINS_16: return 16;
    case ROWPART_BINS_PACKED: return matrix->packed_bits;
    default: return 32;
  }
}

/* The bits from the first element along an axis to the last; -1 if both axes' might overflow. */
static int64_t span_bits(const rowpart_matrix *matrix, int64_t length, int64_t stride) {
  int64_t span;
  if (__builtin_mul_overflow(length ? length - 1 : 0, stride, &span) ||
      __builtin_mul_overflow(span, span < 0 ? -bits_of(matrix) : bits_of(matrix), &span)) {
    return -1;
  }
  return span <= INT64_MAX / 2 ? span : -1;
}

static rowpart_status check_dense(rowpart_context *context, const rowpart_matrix *matrix) {
  if (matrix->rows > 0 && matrix->features > 0) RP_REQUIRE_POINTER(context, matrix->elements);
  RP_REQUIRE(context,
             span_bits(matrix, matrix->rows, matrix->row_stride) >= 0 &&
                 span_bits(matrix, matrix->features, matrix->feature_stride) >= 0,
             ROWPART_ERROR_RANGE,
             "a matrix with the strides %" PRId64 " and %" PRId64 " is too large to address",
             matrix->row_stride, matrix->feature_stride);
  return ROWPART_OK;
}

static rowpart_status check_sparse(rowpart_context *context, const rowpart_matrix *matrix) {
  RP_REQUIRE(context, matrix->offset_type == ROWPART_I32 || matrix->offset_type == ROWPART_I64,
             ROWPART_ERROR_ARGUMENT,
             "the matrix's offset_type is %d, not ROWPART_I32 or ROWPART_I64",
             (int)matrix->offset_type);
  // Both are NULL where there are no entries at all.
  RP_REQUIRE(context, !matrix->elements == !matrix->columns, ROWPART_ERROR_ARGUMENT,
             "the sparse matrix's %s is NULL", matrix->elements ? "columns" : "elements");
  return ROWPART_OK;
}

rowpart_status rp_read_matrix(rowpart_context *context, const rowpart_matrix *given,
                              rowpart_matrix *matrix) {
  RP_REQUIRE(context, given, ROWPART_ERROR_ARGUMENT, "matrix is NULL");
  rowpart_matrix_init(matrix, NULL, ROWPART_BINS_8, 0, 0);
  RP_TRY(RP_READ_SIZED(context, rowpart_matrix, matrix, given, missing_value));
  RP_REQUIRE(context, ROWPART_BINS_8 <= matrix->encoding && matrix->encoding <= ROWPART_FLOAT_32,
             ROWPART_ERROR_ARGUMENT, "encoding %d is no rowpart_encoding", (int)matrix->encoding);
  RP_TRY(rp_check_range(context, "the matrix's row count", matrix->rows, 0, INT64_MAX));
  RP_TRY(rp_check_range(context, "the matrix's feature count", matrix->features, 0, INT32_MAX));
  RP_TRY(rp_check_range(context, "missing_bin", matrix->missing_bin, -1, UINT32_MAX));
  if (matrix->encoding == ROWPART_BINS_PACKED) {
    RP_TRY(rp_check_range(context, "packed_bits", matrix->packed_bits, 1, 32));
  } else {
    RP_REQUIRE(context, (uintptr_t)matrix->elements % (bits_of(matrix) / 8) == 0,
               ROWPART_ERROR_ARGUMENT, "the matrix's elements, at %p, are not aligned to %d bytes",
               matrix->elements, bits_of(matrix) / 8);
  }
  if (matrix->encoding == ROWPART_FLOAT_32) matrix->zero_bins = NULL;
  return matrix->row_offsets ? check_sparse(context, matrix) : check_dense(context, matrix);
}

rowpart_status rp_read_sparse(rowpart_context *context, const rowpart_matrix *given,
                              rowpart_matrix *matrix) {
  RP_TRY(rp_read_matrix(context, given, matrix));
  RP_REQUIRE(context, matrix->row_offsets, ROWPART_ERROR_ARGUMENT,
             "the matrix is not sparse: its row_offsets is NULL");
  RP_REQUIRE(context, matrix->entries >= 0, ROWPART_ERROR_ARGUMENT,
             "the sparse matrix's entries is %" PRId64 ", but must be the length of its columns",
             matrix->entries);
  if (matrix->entries > 0) RP_REQUIRE_POINTER(context, matrix->columns);
  return ROWPART_OK;
}

rowpart_status rp_read_sparse_floats(rowpart_context *context, const rowpart_matrix *given,
                                     float missing_value, rowpart_matrix *matrix) {
  RP_TRY(rp_read_sparse(context, given, matrix));
  RP_REQUIRE(context, matrix->encoding == ROWPART_FLOAT_32, ROWPART_ERROR_ARGUMENT,
             "the matrix's encoding is %d, but must be ROWPART_FLOAT_32", (int)matrix->encoding);
  RP_REQUIRE(context, isnan(matrix->missing_value) || (float)matrix->missing_value == missing_value,
             ROWPART_ERROR_ARGUMENT, "the matrix's missing_value is %g, but that of the cuts is %g",
             matrix->missing_value, missing_value);
  matrix->missing_value = missing_value;
  if (missing_value == 0) matrix->absent_is_zero = false;
  return ROWPART_OK;
}

int64_t rp_column_span(const rowpart_matrix *matrix) {
  return matrix->row_offsets ? 0 : span_bits(matrix, matrix->rows, matrix->row_stride) / 8;
}
