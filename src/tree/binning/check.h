/* Looking for bad values before any is used. Compiles as C and CUDA. */
#ifndef RP_TREE_BINNING_CHECK_H
#define RP_TREE_BINNING_CHECK_H

#include "rowpart/cuts.h"
#include "rowpart/matrix.h"
#include "tree/data/float_rows.h"
#include "tree/data/layout.h"

typedef enum rp_value_fault {
  RP_VALUE_IS_GOOD,
  RP_VALUE_IS_INFINITE,
  RP_VALUE_IS_NO_CATEGORY,
  RP_VALUE_IS_TOO_HIGH_A_CATEGORY,
  RP_VALUE_HAS_NO_CODE,
  RP_WEIGHT_IS_BAD
} rp_value_fault;

typedef struct rp_check_job {
  rp_float_rows values;
  const rp_traits *traits;
  const int64_t *missing_bins; /* of the bins to encode into; NULL when cuts are being found */
  const float *weights;        /* or NULL */
  int64_t first_row;           /* for messages */
  uint64_t *first_bad_cell;    /* working space, for a GPU */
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
    const bool has_no_code =
        job->missing_bins && job->missing_bins[feature] == ROWPART_NO_MISSING_BIN;
    return has_no_code ? RP_VALUE_HAS_NO_CODE : RP_VALUE_IS_GOOD;
  }
  if (isinf(value)) return RP_VALUE_IS_INFINITE;
  if (!job->traits[feature].categorical) return RP_VALUE_IS_GOOD;
  if (value < 0 || value != floorf(value)) return RP_VALUE_IS_NO_CATEGORY;
  return !job->missing_bins && value >= ROWPART_MAX_CUTS ? RP_VALUE_IS_TOO_HIGH_A_CATEGORY
                                                         : RP_VALUE_IS_GOOD;
}

/* A bad weight counts as a fault in its row's first cell. */
ROWPART_INLINE bool rp_has_bad_weight(const rp_check_job *job, int64_t row) {
  return job->weights && !(job->weights[row] >= 0 && job->weights[row] < INFINITY);
}

ROWPART_INLINE void rp_raise_bad_cell(const rp_check_job *job, rp_latch latch,
                                      const rp_fault_kind *faults, uint64_t cell) {
  if (cell == RP_NO_CELL) return;
  const int64_t row = (int64_t)cell / job->values.features;
  const int64_t feature = (int64_t)cell % job->values.features;
  const rp_value_fault fault =
      rp_has_bad_weight(job, row)
          ? RP_WEIGHT_IS_BAD
          : rp_fault_of_value(job, feature, rp_float_at(&job->values, row, feature));
  rp_raise(latch, faults + fault, job->first_row + row,
           fault == RP_WEIGHT_IS_BAD ? RP_OMITTED : feature,
           fault == RP_VALUE_IS_TOO_HIGH_A_CATEGORY ? ROWPART_MAX_CUTS - 1 : RP_OMITTED);
}

#endif
