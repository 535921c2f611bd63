/* The sums on each side of every split, from a scan over each feature's bins. Compiles as C and
 * CUDA. */
#ifndef RP_TREE_CRITERION_SUM_SPLITS_H
#define RP_TREE_CRITERION_SUM_SPLITS_H

#include "rowpart/criterion.h"
#include "tree/histogram/batch.h"

typedef struct rp_sum_splits_job {
  rp_latch latch;
  rp_histograms batch;
  rowpart_real_sums *left, *right;
  uint8_t *is_candidate; /* until the last plane, it collects the bits below */
} rp_sum_splits_job;

/* A split is a candidate if each of these holds in some plane. */
enum { RP_HAS_LEFT = 1, RP_HAS_RIGHT = 2, RP_HAS_BIN = 4, RP_HAS_DIRECTION = 8, RP_HAS_ALL = 15 };

/* One feature, in one plane of one histogram. */
typedef struct rp_plane_feature {
  int64_t index;
  int32_t plane, first_entry, bin_count;
  bool is_categorical;
  const rowpart_sums *sums; /* the plane's; NULL if the histogram is skipped */
  rp_factors to_real;
} rp_plane_feature;

ROWPART_INLINE rp_plane_feature rp_plane_feature_of(const rp_histograms *batch, int64_t index,
                                                    int32_t plane, int32_t feature) {
  const rp_layout *layout = &batch->layout;
  const rowpart_scale of_counts = {0, 0};
  const rp_plane_feature found = {
      index,
      plane,
      layout->first_entry[feature],
      rp_bin_count(layout, feature),
      layout->traits[feature].categorical,
      rp_is_skipped(batch, index) ? NULL : rp_plane_at(batch, index, plane),
      rp_factors_to_real(plane < batch->outputs ? batch->scale[plane] : of_counts)};
  return found;
}

ROWPART_INLINE rowpart_sums rp_entry_sums(const rp_plane_feature *feature, int32_t entry) {
  const rowpart_sums nothing = {0, 0};
  return feature->sums ? feature->sums[entry] : nothing;
}

ROWPART_INLINE rowpart_real_sums rp_real_sums_of(rowpart_sums sums, rp_factors to_real) {
  const rowpart_real_sums real = {(double)sums.gradient * to_real.gradient,
                                  (double)sums.hessian * to_real.hessian};
  return real;
}

/* One thread must store all of a split's planes, in order. */
ROWPART_INLINE void rp_store_sides(const rp_sum_splits_job *job, const rp_plane_feature *feature,
                                   int32_t entry, bool missing_left, rowpart_sums left, int has) {
  const rp_histograms *batch = &job->batch;
  const int64_t split = (2 * feature->index + missing_left) * batch->layout.entries + entry;
  const int64_t at = split * batch->planes + feature->plane;
  const rowpart_sums right = rp_minus(rp_entry_sums(feature, 0), left);
  if (job->left) job->left[at] = rp_real_sums_of(left, feature->to_real);
  if (job->right) job->right[at] = rp_real_sums_of(right, feature->to_real);
  if (!job->is_candidate) return;
  has |= (rp_is_empty(left) ? 0 : RP_HAS_LEFT) | (rp_is_empty(right) ? 0 : RP_HAS_RIGHT);
  if (feature->plane > 0) has |= job->is_candidate[split];
  const bool is_last = feature->plane == batch->planes - 1;
  job->is_candidate[split] = (uint8_t)(is_last ? has == RP_HAS_ALL : has);
}

/* `through` is the sum of the feature's bins up to this one, and `present` that of them all. */
ROWPART_INLINE void rp_store_bin_splits(const rp_sum_splits_job *job,
                                        const rp_plane_feature *feature, int32_t bin,
                                        rowpart_sums through, rowpart_sums present) {
  const int32_t entry = feature->first_entry + bin;
  const rowpart_sums own = rp_entry_sums(feature, entry);
  const rowpart_sums missing = rp_minus(rp_entry_sums(feature, 0), present);
  const bool is_categorical = feature->is_categorical;
  const rowpart_sums others = rp_minus(is_categorical ? present : through, own);
  const int has_bin = is_categorical || !rp_is_empty(own) ? RP_HAS_BIN : 0;
  const int first = has_bin | RP_HAS_DIRECTION, second = rp_is_empty(missing) ? has_bin : first;
  rp_store_sides(job, feature, entry, false, is_categorical ? others : through,
                 is_categorical ? second : first);
  rp_store_sides(job, feature, entry, true, rp_plus(others, missing),
                 is_categorical ? first : second);
}

/* Entry 0. */
ROWPART_INLINE void rp_store_unsplit(const rp_sum_splits_job *job,
                                     const rp_plane_feature *feature) {
  rp_store_sides(job, feature, 0, false, rp_entry_sums(feature, 0), 0);
  rp_store_sides(job, feature, 0, true, rp_entry_sums(feature, 0), 0);
}

typedef struct rp_sum_splits_backend {
  rowpart_status (*sum_splits)(rowpart_context *context, const rp_sum_splits_job *job);
} rp_sum_splits_backend;

RP_EXTERN const rp_sum_splits_backend rp_sum_splits_cpu, rp_sum_splits_cuda;

#endif
