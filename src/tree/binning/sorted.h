/* A batch of features, each sorted with its weights, and looking values up in it. rule.h explains
 * positions. Compiles as C and CUDA. */
#ifndef RP_TREE_BINNING_SORTED_H
#define RP_TREE_BINNING_SORTED_H

#include "common/array/key.h"
#include "tree/data/float_rows.h"

/* ---- Weights ---- */

/* What fixes the scale of the weights. Both are int64_t, for the reduce hook. */
typedef struct rp_weight_summary {
  int64_t highest_bits; /* of a float: positive ones rise with their bits */
  int64_t positive_rows;
} rp_weight_summary;

/* Weights are summed as integers, which no order can change. None that is positive becomes 0. */
ROWPART_INLINE int64_t rp_fixed_weight(float weight, double scale) {
  return weight > 0 ? (int64_t)fmax(1, rint((double)weight * scale)) : 0;
}

/* ---- Sorting ---- */

/* Copies some features to columns of keys, which sort faster than floats. A value that does not
 * count gets NaN's key, the highest. */
typedef struct rp_gather_job {
  rp_float_rows values;
  const float *weights; /* or NULL */
  uint32_t *columns;
  int64_t *has_missing; /* by feature; set to 1 if so, in a row of any weight */
} rp_gather_job;

typedef struct rp_sorted {
  int64_t rows;
  const uint32_t *keys;       /* by feature, rising */
  const int64_t *weight_sums; /* likewise, inclusive; NULL if every row weighs `unit_weight` */
  int64_t unit_weight;
} rp_sorted;

/* ---- Looking up ---- */

#define RP_KEY_OF_NAN UINT32_MAX

typedef struct rp_lookup {
  int32_t feature; /* in the batch */
  bool is_by_key;  /* and not by position */
  uint32_t key;
  int64_t position;
} rp_lookup;

/* A value, and the positions that it covers. All are int64_t, for the reduce hook. */
typedef struct rp_located {
  int64_t key, begin, end;
} rp_located;

ROWPART_INLINE uint32_t rp_key_of_value(float value) {
  const rp_order rising_floats = {0, 0x7f800000, sizeof value};
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return rp_key32(rising_floats, bits);
}

static inline float rp_value_of_key(int64_t key) {
  const int64_t sign = INT64_C(1) << 31;
  const uint32_t bits = (uint32_t)(key < sign ? sign + (sign - key) : key - sign);
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* The weight of a feature's first rows. */
ROWPART_INLINE int64_t rp_weight_of_first(const rp_sorted *sorted, int64_t feature, int64_t rows) {
  if (!sorted->weight_sums || rows == 0) return rows * sorted->unit_weight;
  return sorted->weight_sums[feature * sorted->rows + rows - 1];
}

ROWPART_INLINE int64_t rp_row_at_position(const rp_sorted *sorted, int64_t feature,
                                          int64_t position) {
  if (!sorted->weight_sums) return position / sorted->unit_weight;
  int64_t row = 0;
  for (int64_t choices = sorted->rows; choices > 1; choices -= choices / 2) {
    if (rp_weight_of_first(sorted, feature, row + choices / 2) <= position) row += choices / 2;
  }
  return row;
}

ROWPART_INLINE rp_located rp_locate(const rp_sorted *sorted, rp_lookup lookup) {
  const uint32_t *keys = sorted->keys + lookup.feature * sorted->rows;
  const uint32_t key = lookup.is_by_key
                           ? lookup.key
                           : keys[rp_row_at_position(sorted, lookup.feature, lookup.position)];
  int64_t below = 0, through = 0;
  for (int64_t choices = sorted->rows + 1; choices > 1; choices -= choices / 2) {
    const int64_t half = choices / 2;
    if (keys[below + half - 1] < key) below += half;
    if (keys[through + half - 1] <= key) through += half;
  }
  const rp_located located = {key, rp_weight_of_first(sorted, lookup.feature, below),
                              rp_weight_of_first(sorted, lookup.feature, through)};
  return located;
}

typedef struct rp_sorted_backend {
  /* `summary` starts as zeros. */
  rowpart_status (*summarize_weights)(rowpart_context *context, const float *weights, int64_t rows,
                                      rp_weight_summary *summary);
  rowpart_status (*fix_weights)(rowpart_context *context, const float *weights, int64_t rows,
                                double scale, int64_t *fixed);
  rowpart_status (*gather)(rowpart_context *context, const rp_gather_job *job);
  rowpart_status (*locate)(rowpart_context *context, const rp_sorted *sorted,
                           const rp_lookup *lookups, int64_t count, rp_located *found);
} rp_sorted_backend;

RP_EXTERN const rp_sorted_backend rp_sorted_cpu, rp_sorted_cuda;

#endif
