/* A batch of features, each sorted with its weights, and looking values up in it. rule.h explains
 * positions. Compiles as C and CUDA. */
#ifndef RP_TREE_BINNING_SORTED_H
#define RP_TREE_BINNING_SORTED_H

#include "common/array/key.h"
#include "tree/data/float_rows.h"
#include "tree/data/sparse.h"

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
  bool *has_missing; /* by feature; set if so, in a row of any weight */
} rp_gather_job;

/* Groups the entries of a sparse matrix by feature, in no fixed order within one. */
typedef struct rp_transpose_job {
  rowpart_matrix values;
  const int64_t *row_weights; /* or NULL */
  /* By feature. Counting adds to it. Transposing counts it down from each end to each start. */
  int64_t *offsets;
  uint64_t *keys; /* the feature, above the value's key */
  int64_t *weights;
  bool *has_missing;
} rp_transpose_job;

typedef struct rp_sorted {
  int64_t rows;
  const void *keys;           /* by feature, rising; as gathered or as transposed */
  const int64_t *weight_sums; /* likewise, inclusive; NULL if every row weighs `unit_weight` */
  int64_t unit_weight;
  /* For sparse features; else NULL. Where each starts, counting from offsets[0]. Their weight sums
   * run on from one to the next, and may wrap around. */
  const int64_t *offsets;
  int64_t weight_with_zeros; /* that of all rows if an absent entry is zero, and otherwise 0 */
} rp_sorted;

/* ---- Looking up ---- */

#define RP_KEY_OF_NAN UINT32_MAX
#define RP_KEY_OF_ZERO (UINT32_C(1) << 31)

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

ROWPART_INLINE void rp_transpose_entry(const rp_transpose_job *job, int64_t row, int64_t entry,
                                       int64_t to) {
  const int32_t feature = job->values.columns[entry];
  const float value = rp_entry_value(&job->values, entry);
  job->keys[to] = (uint64_t)feature << 32 | rp_key_of_value(value);
  if (job->row_weights) job->weights[to] = job->row_weights[row];
  if (isnan(value)) job->has_missing[feature] = true;
}

/* One feature's sorted values. Absent entries are not among them. */
typedef struct rp_sorted_feature {
  const rp_sorted *sorted;
  int64_t first, count;
  uint64_t weight_before;
} rp_sorted_feature;

ROWPART_INLINE rp_sorted_feature rp_sorted_feature_of(const rp_sorted *sorted, int64_t feature) {
  rp_sorted_feature own = {sorted, feature * sorted->rows, sorted->rows, 0};
  if (!sorted->offsets) return own;
  own.first = sorted->offsets[feature] - sorted->offsets[0];
  own.count = sorted->offsets[feature + 1] - sorted->offsets[feature];
  if (sorted->weight_sums && own.first) own.weight_before = sorted->weight_sums[own.first - 1];
  return own;
}

ROWPART_INLINE uint32_t rp_key_at(const rp_sorted_feature *own, int64_t rank) {
  const void *keys = own->sorted->keys;
  return own->sorted->offsets ? (uint32_t)((const uint64_t *)keys)[own->first + rank]
                              : ((const uint32_t *)keys)[own->first + rank];
}

ROWPART_INLINE int64_t rp_weight_of_first(const rp_sorted_feature *own, int64_t count) {
  const rp_sorted *sorted = own->sorted;
  if (!sorted->weight_sums || count == 0) return count * sorted->unit_weight;
  return (int64_t)((uint64_t)sorted->weight_sums[own->first + count - 1] - own->weight_before);
}

ROWPART_INLINE uint32_t rp_key_at_position(const rp_sorted_feature *own, int64_t position) {
  if (!own->sorted->weight_sums) return rp_key_at(own, position / own->sorted->unit_weight);
  int64_t rank = 0;
  for (int64_t choices = own->count; choices > 1; choices -= choices / 2) {
    if (rp_weight_of_first(own, rank + choices / 2) <= position) rank += choices / 2;
  }
  return rp_key_at(own, rank);
}

/* `absent_weight` is that of the zeros which are not stored. */
ROWPART_INLINE rp_located rp_locate_key(const rp_sorted_feature *own, int64_t absent_weight,
                                        uint32_t key) {
  int64_t below = 0, through = 0;
  for (int64_t choices = own->count + 1; choices > 1; choices -= choices / 2) {
    const int64_t half = choices / 2;
    if (rp_key_at(own, below + half - 1) < key) below += half;
    if (rp_key_at(own, through + half - 1) <= key) through += half;
  }
  const rp_located located = {
      key, rp_weight_of_first(own, below) + (key > RP_KEY_OF_ZERO ? absent_weight : 0),
      rp_weight_of_first(own, through) + (key >= RP_KEY_OF_ZERO ? absent_weight : 0)};
  return located;
}

ROWPART_INLINE rp_located rp_locate(const rp_sorted *sorted, rp_lookup lookup) {
  const rp_sorted_feature own = rp_sorted_feature_of(sorted, lookup.feature);
  const int64_t absent_weight =
      sorted->weight_with_zeros ? sorted->weight_with_zeros - rp_weight_of_first(&own, own.count)
                                : 0;
  if (lookup.is_by_key) return rp_locate_key(&own, absent_weight, lookup.key);
  if (absent_weight > 0) {
    const rp_located zeros = rp_locate_key(&own, absent_weight, RP_KEY_OF_ZERO);
    if (zeros.begin <= lookup.position && lookup.position < zeros.end) return zeros;
    if (lookup.position >= zeros.end) lookup.position -= absent_weight;
  }
  return rp_locate_key(&own, absent_weight, rp_key_at_position(&own, lookup.position));
}

typedef struct rp_sorted_backend {
  /* `summary` starts as zeros. */
  rowpart_status (*summarize_weights)(rowpart_context *context, const float *weights, int64_t rows,
                                      rp_weight_summary *summary);
  rowpart_status (*fix_weights)(rowpart_context *context, const float *weights, int64_t rows,
                                double scale, int64_t *fixed);
  rowpart_status (*gather)(rowpart_context *context, const rp_gather_job *job);
  rowpart_status (*count_entries)(rowpart_context *context, const rp_transpose_job *job);
  rowpart_status (*transpose)(rowpart_context *context, const rp_transpose_job *job);
  rowpart_status (*locate)(rowpart_context *context, const rp_sorted *sorted,
                           const rp_lookup *lookups, int64_t count, rp_located *found);
} rp_sorted_backend;

RP_EXTERN const rp_sorted_backend rp_sorted_cpu, rp_sorted_cuda;

#endif
