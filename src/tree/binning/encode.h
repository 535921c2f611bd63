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

/* NaN is missing too. */
ROWPART_INLINE uint32_t rp_code_of_category(float value, uint32_t bins) {
  return value < (float)bins ? (uint32_t)value : RP_MISSING_CODE;
}

/* One feature's codes for `count` values. They are searched for side by side, so that their loads
 * overlap. The last cut is never looked at, which gives the last bin to all that lies past it. */
ROWPART_INLINE void rp_encode_values(const rp_cuts *cuts, int32_t feature, const float *values,
                                     int count, uint32_t *codes) {
  const uint32_t bins = (uint32_t)rp_bin_count(&cuts->layout, feature);
  if (cuts->layout.traits[feature].categorical) {
    for (int i = 0; i < count; ++i) {
      codes[i] = rp_code_of_category(values[i], bins);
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

/* The same for values of different features. The code is one of `choices`, from `code` on. */
typedef struct rp_bin_search {
  const float *cuts;
  float value;
  uint32_t code, choices;
} rp_bin_search;

ROWPART_INLINE rp_bin_search rp_start_search(const rp_cuts *cuts, int32_t feature, float value) {
  const uint32_t bins = (uint32_t)rp_bin_count(&cuts->layout, feature);
  rp_bin_search search = {rp_cuts_of(cuts, feature), value, 0, bins};
  if (cuts->layout.traits[feature].categorical || isnan(value)) {
    search.code = rp_code_of_category(value, bins);
    search.choices = 1;
  }
  return search;
}

ROWPART_INLINE void rp_narrow_search(rp_bin_search *search) {
  const uint32_t half = search->choices / 2;
  if (half == 0) return;
  search->code += (search->value >= search->cuts[search->code + half - 1]) * half;
  search->choices -= half;
}

ROWPART_INLINE uint32_t rp_encode_value(const rp_cuts *cuts, int32_t feature, float value) {
  rp_bin_search search = rp_start_search(cuts, feature, value);
  while (search.choices > 1) rp_narrow_search(&search);
  return search.code;
}

#endif
