/* The steps of a sweep over a histogram of several planes. scored_split.h has the terms. Compiles
 * as C and CUDA.
 *
 * One plane's running sum stays in registers. Those of many lie in memory, in `taken`, and a step
 * visits the planes in turn to gather a *tally* of what the gain needs:
 *
 *                   bins          taken after bin 1     the tally of `bin <= 1`
 *     output 0      a0 a1 a2      a0 + a1               each side's scores and hessians,
 *     output 1      b0 b1 b2      b0 + b1                 added in this order
 *     row count      4  1  7      5                     5 rows on the left
 *
 * On a GPU a whole warp calls each function that takes `taken`, and its lanes take successive
 * steps. A lane that has none passes RP_NO_BIN. */
#ifndef RP_TREE_RANK_PLANES_H
#define RP_TREE_RANK_PLANES_H

#include "tree/rank/scored_split.h"
#ifdef __CUDACC__
#include <cub/warp/warp_scan.cuh>

#include "tree/scale/sums.cuh"
#endif

#define RP_NO_BIN (-1)

ROWPART_INLINE bool rp_is_empty_bin(const rp_ranked_node *node, const rp_feature *feature,
                                    int32_t bin) {
  for (int32_t plane = 0; bin != RP_NO_BIN && plane < node->planes.count; ++plane) {
    if (!rp_is_empty(rp_bin_in_plane(feature, bin, plane))) return false;
  }
  return true;
}

/* ---- Running sums ---- */

ROWPART_INLINE void rp_take_nothing(const rp_ranked_node *node, rowpart_sums *taken) {
  const rowpart_sums nothing = {0, 0};
  RP_WARP_BARRIER();
  for (int32_t plane = RP_LANE; plane < node->planes.count; plane += RP_LANES)
    taken[plane] = nothing;
  RP_WARP_BARRIER();
}

/* Adds a bin to one plane's running sum, and returns that sum as of this step. */
ROWPART_INLINE rowpart_sums rp_take_in_plane(const rp_feature *feature, int32_t bin, int32_t plane,
                                             rowpart_sums *taken) {
  rowpart_sums sums = {0, 0};
  if (bin != RP_NO_BIN) sums = rp_bin_in_plane(feature, bin, plane);
  if (RP_LANE == 0) sums = rp_plus(sums, taken[plane]);
#ifdef __CUDA_ARCH__
  __shared__ cub::WarpScan<rowpart_sums>::TempStorage unused; /* it scans by shuffles */
  cub::WarpScan<rowpart_sums>(unused).InclusiveSum(sums, sums);
#endif
  if (RP_LANE == RP_LANES - 1) taken[plane] = sums;
  return sums;
}

ROWPART_INLINE void rp_take_unscored(const rp_ranked_node *node, const rp_feature *feature,
                                     int32_t bin, rowpart_sums *taken) {
  for (int32_t plane = 0; plane < node->planes.count; ++plane)
    rp_take_in_plane(feature, bin, plane, taken);
  RP_WARP_BARRIER();
}

ROWPART_INLINE void rp_take_all(const rp_ranked_node *node, const rp_feature *feature,
                                rowpart_sums *taken) {
  rp_take_nothing(node, taken);
  for (int32_t bin = RP_LANE; bin - RP_LANE < feature->bin_count; bin += RP_LANES)
    rp_take_unscored(node, feature, bin < feature->bin_count ? bin : RP_NO_BIN, taken);
}

/* `present` has the sums of all a feature's bins. */
ROWPART_INLINE bool rp_has_missing_mass(const rp_ranked_node *node, const rowpart_sums *present) {
  for (int32_t plane = 0; plane < node->planes.count; ++plane) {
    if (!rp_is_empty(rp_minus(rp_total_in_plane(node, plane), present[plane]))) return true;
  }
  return false;
}

/* Leaves in `taken` the sums of a split's left side. Without a legal split, that is the whole node.
 */
ROWPART_INLINE void rp_take_left_side(const rp_ranked_node *node, const rp_feature *feature,
                                      const rp_scored_split *scored, rowpart_sums *taken) {
  const bool is_legal = scored->gain != RP_ILLEGAL;
  rp_take_nothing(node, taken);
  for (int32_t bin = RP_LANE; is_legal && bin - RP_LANE < feature->bin_count; bin += RP_LANES) {
    const bool goes_right = feature->kind == RP_NUMERIC ? bin > scored->bin - scored->missing_left
                                                        : rp_set_holds(node, feature, scored, bin);
    const bool is_taken = bin < feature->bin_count && goes_right == scored->missing_left;
    if (RP_ANY_LANE(is_taken)) rp_take_unscored(node, feature, is_taken ? bin : RP_NO_BIN, taken);
  }
  if (is_legal && !scored->missing_left) return;
  for (int32_t plane = RP_LANE; plane < node->planes.count; plane += RP_LANES)
    taken[plane] = rp_minus(rp_total_in_plane(node, plane), taken[plane]);
  RP_WARP_BARRIER();
}

/* ---- Scoring ---- */

typedef struct rp_tally {
  rowpart_sums left; /* in plane 0 */
  double left_score, right_score, left_hessian, right_hessian;
  bool has_too_few_rows;
} rp_tally;

/* `taken` goes to the side that the missing values do not. */
ROWPART_INLINE void rp_add_to_tally(const rp_ranked_node *node, int32_t plane, rowpart_sums taken,
                                    bool missing_left, rp_tally *tally) {
  const rp_planes *planes = &node->planes;
  const rowpart_sums rest = rp_minus(rp_total_in_plane(node, plane), taken);
  const rowpart_sums left = missing_left ? rest : taken, right = missing_left ? taken : rest;
  if (plane == 0) tally->left = left;
  if (plane == planes->outputs) {
    tally->has_too_few_rows =
        left.hessian < planes->min_samples_leaf || right.hessian < planes->min_samples_leaf;
  } else if (planes->outputs > 1) {
    const rp_real_sums real_left = rp_real_in_plane(node, left, plane);
    const rp_real_sums real_right = rp_real_in_plane(node, right, plane);
    tally->left_score += rp_best_score(&node->rules, real_left);
    tally->right_score += rp_best_score(&node->rules, real_right);
    tally->left_hessian += real_left.hessian;
    tally->right_hessian += real_right.hessian;
  }
}

ROWPART_INLINE rp_tally rp_take_bin(const rp_ranked_node *node, const rp_feature *feature,
                                    int32_t bin, bool missing_left, rowpart_sums *taken) {
  rp_tally tally = {{0, 0}, 0, 0, 0, 0, false};
  for (int32_t plane = 0; plane < node->planes.count; ++plane) {
    rp_add_to_tally(node, plane, rp_take_in_plane(feature, bin, plane, taken), missing_left,
                    &tally);
  }
  RP_WARP_BARRIER();
  return tally;
}

ROWPART_INLINE float rp_gain_of_tally(const rp_ranked_node *node, int monotone,
                                      const rp_tally *tally) {
  const int32_t outputs = node->planes.outputs;
  if (tally->has_too_few_rows) return RP_ILLEGAL;
  if (outputs == 1) return rp_gain(node, monotone, tally->left);
  if (!rp_can_be_child(&node->rules, tally->left_hessian / outputs) ||
      !rp_can_be_child(&node->rules, tally->right_hessian / outputs)) {
    return RP_ILLEGAL;
  }
  return rp_gain_if_legal(&node->rules,
                          (float)(tally->left_score + tally->right_score - node->planes.score));
}

ROWPART_INLINE rp_scored_split rp_score_tally(const rp_ranked_node *node, const rp_feature *feature,
                                              const rp_tally *tally, int32_t bin,
                                              bool missing_left) {
  const rp_scored_split scored = {tally->left, rp_gain_of_tally(node, feature->monotone, tally),
                                  (uint16_t)bin, missing_left};
  return scored;
}

/* rp_score_one_hot(), with `present` by plane. For one thread. */
ROWPART_INLINE rp_scored_split rp_score_one_hot_planes(const rp_ranked_node *node,
                                                       const rp_feature *feature,
                                                       const rowpart_sums *present,
                                                       int32_t position) {
  const int32_t code = position / 2;
  const bool missing_left = position % 2 == 0;
  if (!missing_left && !rp_has_missing_mass(node, present)) return rp_no_split();
  rp_tally tally = {{0, 0}, 0, 0, 0, 0, false};
  for (int32_t plane = 0; plane < node->planes.count; ++plane) {
    const rowpart_sums own = rp_bin_in_plane(feature, code, plane);
    rp_add_to_tally(node, plane, missing_left ? own : rp_minus(present[plane], own), missing_left,
                    &tally);
  }
  return rp_score_tally(node, feature, &tally, code, missing_left);
}

#endif
