/* Turning checked values into codes. Compiles as C and CUDA. */
#ifndef RP_TREE_BINNING_ENCODE_H
#define RP_TREE_BINNING_ENCODE_H

#include "tree/binning/cuts.h"
#include "tree/data/float_rows.h"
#include "tree/data/sparse.h"

typedef struct rp_encode_job {
  rp_float_rows values;
  rp_cuts cuts;
  bool is_wide; /* 16-bit codes */
  /* Where the first of the rows goes in each layout; `by_column` may be NULL. */
  void *by_row, *by_column;
  int64_t row_stride, column_stride;
} rp_encode_job;

typedef struct rp_encode_sparse_job {
  rowpart_matrix values;
  rp_cuts cuts;
  bool is_wide;
  void *codes;         /* by entry */
  uint32_t *zero_bins; /* by feature, or NULL */
} rp_encode_sparse_job;

typedef struct rp_encode_backend {
  rowpart_status (*encode)(rowpart_context *context, const rp_encode_job *job);
  rowpart_status (*encode_sparse)(rowpart_context *context, const rp_encode_sparse_job *job);
} rp_encode_backend;

RP_EXTERN const rp_encode_backend rp_encode_cpu, rp_encode_cuda;

/* Stored in 8 bits, it is 255. */
#define RP_MISSING_CODE UINT32_C(65535)

/* One feature's codes for `count` values. They are searched for side by side, so that their loads
 * overlap. The last cut is never looked at, which gives the last bin to all that lies past it. */
ROWPART_INLINE void rp_encode_values(const rp_cuts *cuts, int32_t feature, const float *values,
                                     int count, uint32_t *codes) {
  const uint32_t bins = (uint32_t)rp_bin_count(&cuts->layout, feature);
  if (cuts->layout.traits[feature].categorical) {
    for (int i = 0; i < count; ++i) {
      codes[i] = values[i] < (float)bins ? (uint32_t)values[i] : RP_MISSING_CODE;
    }
    return;
  }
  const float *own = rp_cuts_of(cuts, feature);
  for (int i = 0; i < count; ++i) codes[i] = 0;
  for (uint32_t choices = bins; choices > 1; choices -= choices / 2) {
    const uint32_t half = choices / 2;
    for (int i = 0; i < count; ++i) codes[i] += (values[i] >= own[codes[i] + half - 1]) * half;
  }
  for (int i = 0; i < count; ++i) codes[i] = isnan(values[i]) ? RP_MISSING_CODE : codes[i];
}

ROWPART_INLINE void rp_store_code(void *codes, bool is_wide, int64_t at, uint32_t code) {
  if (is_wide) {
    ((uint16_t *)codes)[at] = (uint16_t)code;
  } else {
    ((uint8_t *)codes)[at] = (uint8_t)code;
  }
}

ROWPART_INLINE uint32_t rp_encode_value(const rp_cuts *cuts, int32_t feature, float value) {
  uint32_t code;
  rp_encode_values(cuts, feature, &value, 1, &code);
  return code;
}

ROWPART_INLINE void rp_encode_entry(const rp_encode_sparse_job *job, int64_t entry) {
  const float value = rp_entry_value(&job->values, entry);
  rp_store_code(job->codes, job->is_wide, entry,
                rp_encode_value(&job->cuts, job->values.columns[entry], value));
}

#endif
