/* Looking for bad values, and for bad CSR offsets and columns, before any is used. Compiles as C
 * and CUDA. */
#ifndef RP_TREE_BINNING_CHECK_H
#define RP_TREE_BINNING_CHECK_H

#include "rowpart/cuts.h"
#include "rowpart/matrix.h"
#include "tree/data/float_rows.h"
#include "tree/data/layout.h"
#include "tree/data/sparse.h"

typedef enum rp_value_fault {
  RP_VALUE_IS_GOOD,
  RP_VALUE_IS_INFINITE,
  RP_VALUE_IS_NO_CATEGORY,
  RP_VALUE_IS_TOO_HIGH_A_CATEGORY,
  RP_VALUE_HAS_NO_CODE,
  RP_WEIGHT_IS_BAD,
  RP_OFFSET_IS_NEGATIVE,
  RP_OFFSET_FALLS,
  RP_OFFSET_IS_PAST_ENTRIES,
  RP_COLUMN_IS_OUT_OF_RANGE,
  RP_COLUMN_IS_REPEATED,
  RP_COLUMN_FALLS
} rp_value_fault;

typedef struct rp_check_job {
  rp_float_rows values;
  rowpart_matrix sparse;   /* in place of `values`, if it has row_offsets */
  const rp_traits *traits; /* NULL to check only a sparse matrix's offsets and columns */
  bool is_encoding;        /* and not finding cuts */
  /* Of the bins to encode into, as in a matrix. */
  const int64_t *missing_bins;
  int64_t missing_bin;
  const float *weights;     /* or NULL */
  int64_t first_row;        /* for messages */
  uint64_t *first_bad_cell; /* working space, for a GPU */
} rp_check_job;

typedef struct rp_check_values_backend {
  /* Latches the fault of the first bad cell, in row-major order. */
  rowpart_status (*check)(rowpart_context *context, const rp_check_job *job,
                          const rp_fault_kind *faults);
} rp_check_values_backend;

RP_EXTERN const rp_check_values_backend rp_check_values_cpu, rp_check_values_cuda;

RP_EXTERN rowpart_status rp_check_values(rowpart_context *context, const rp_check_job *job);

#define RP_NO_CELL UINT64_MAX

ROWPART_INLINE rp_value_fault rp_fault_of_value(const rp_check_job *job, int64_t feature,
                                                float value) {
  if (isnan(value)) {
    const int64_t code = job->missing_bins ? job->missing_bins[feature] : job->missing_bin;
    return job->is_encoding && code == ROWPART_NO_MISSING_BIN ? RP_VALUE_HAS_NO_CODE
                                                              : RP_VALUE_IS_GOOD;
  }
  if (isinf(value)) return RP_VALUE_IS_INFINITE;
  if (!job->traits[feature].categorical) return RP_VALUE_IS_GOOD;
  if (value < 0 || value != floorf(value)) return RP_VALUE_IS_NO_CATEGORY;
  return !job->is_encoding && value >= ROWPART_MAX_CUTS ? RP_VALUE_IS_TOO_HIGH_A_CATEGORY
                                                        : RP_VALUE_IS_GOOD;
}

/* A bad weight counts as a fault in its row's first cell. */
ROWPART_INLINE bool rp_has_bad_weight(const rp_check_job *job, int64_t row) {
  return job->weights && !(job->weights[row] >= 0 && job->weights[row] < INFINITY);
}

/* A fault, with the numbers for its message. */
typedef struct rp_row_fault {
  rp_value_fault kind;
  int64_t value, limit;
} rp_row_fault;

ROWPART_INLINE rp_row_fault rp_row_fault_of(rp_value_fault kind, int64_t value, int64_t limit) {
  const rp_row_fault fault = {kind, value, limit};
  return fault;
}

ROWPART_INLINE rp_row_fault rp_fault_of_cell(const rp_check_job *job, int64_t feature,
                                             float value) {
  const rp_value_fault kind = rp_fault_of_value(job, feature, value);
  return rp_row_fault_of(
      kind, feature, kind == RP_VALUE_IS_TOO_HIGH_A_CATEGORY ? ROWPART_MAX_CUTS - 1 : RP_OMITTED);
}

ROWPART_INLINE rp_row_fault rp_fault_of_dense_cell(const rp_check_job *job, int64_t row,
                                                   int64_t feature) {
  if (rp_has_bad_weight(job, row)) return rp_row_fault_of(RP_WEIGHT_IS_BAD, RP_OMITTED, RP_OMITTED);
  return rp_fault_of_cell(job, feature, rp_float_at(&job->values, row, feature));
}

/* The first fault of a sparse row, looking at every `step`th entry from its `first`th on. No entry
 * is read unless the row's own offsets are good. */
ROWPART_INLINE rp_row_fault rp_fault_of_sparse_row(const rp_check_job *job, int64_t row, int first,
                                                   int step) {
  const rowpart_matrix *matrix = &job->sparse;
  const int64_t begin = rp_row_offset(matrix, row), end = rp_row_offset(matrix, row + 1);
  if (begin < 0) return rp_row_fault_of(RP_OFFSET_IS_NEGATIVE, begin, RP_OMITTED);
  if (end < begin) return rp_row_fault_of(RP_OFFSET_FALLS, end, begin);
  if (end > matrix->entries)
    return rp_row_fault_of(RP_OFFSET_IS_PAST_ENTRIES, end, matrix->entries);
  if (rp_has_bad_weight(job, row)) return rp_row_fault_of(RP_WEIGHT_IS_BAD, RP_OMITTED, RP_OMITTED);
  for (int64_t entry = begin + first; entry < end; entry += step) {
    const int32_t column = matrix->columns[entry];
    const int32_t before = entry > begin ? matrix->columns[entry - 1] : -1;
    if (column < 0 || column >= matrix->features) {
      return rp_row_fault_of(RP_COLUMN_IS_OUT_OF_RANGE, column, matrix->features);
    }
    if (column == before) return rp_row_fault_of(RP_COLUMN_IS_REPEATED, column, RP_OMITTED);
    if (column < before) return rp_row_fault_of(RP_COLUMN_FALLS, column, before);
    if (!job->traits) continue;
    const rp_row_fault fault = rp_fault_of_cell(job, column, rp_entry_value(matrix, entry));
    if (fault.kind) return fault;
  }
  return rp_row_fault_of(RP_VALUE_IS_GOOD, 0, 0);
}

/* A sparse row counts as one cell. */
ROWPART_INLINE void rp_raise_bad_cell(const rp_check_job *job, rp_latch latch,
                                      const rp_fault_kind *faults, uint64_t cell) {
  if (cell == RP_NO_CELL) return;
  const bool is_sparse = job->sparse.row_offsets;
  const int64_t row = (int64_t)cell / (is_sparse ? 1 : job->values.features);
  const rp_row_fault fault =
      is_sparse ? rp_fault_of_sparse_row(job, row, 0, 1)
                : rp_fault_of_dense_cell(job, row, (int64_t)cell % job->values.features);
  rp_raise(latch, faults + fault.kind, job->first_row + row, fault.value, fault.limit);
}

#endif
