/* Scoring the ways to split a node on one feature. Compiles as C and CUDA.
 *
 * A *sweep* walks a feature's bins from one end. Each step moves one more bin to the side that the
 * missing values do not go to, so a sweep is an inclusive scan. There is one from each end, and the
 * steps of both are numbered by *position*. For 3 numeric bins:
 *
 *     position      0  1  2      3  4  5
 *     bin taken     0  1  2      2  1  0
 *     threshold     0  1  2      1  0 -1
 *     missing       right        left
 *
 * Categories are either split one-hot, or sorted by weight and swept in that order. An empty bin
 * gives no split, so of the splits that differ only by empty bins, only the first is scored. The
 * lower position wins a tie. planes.h has the steps for a histogram of several planes. */
#ifndef RP_TREE_RANK_SCORED_SPLIT_H
#define RP_TREE_RANK_SCORED_SPLIT_H

#include "common/select/best.h"
#include "tree/data/layout.h"
#include "tree/rank/gain.h"

typedef enum rp_feature_kind { RP_NUMERIC, RP_ONE_HOT, RP_SORTED } rp_feature_kind;

/* One feature of one histogram. */
typedef struct rp_feature {
  const rowpart_sums *bins;
  int64_t plane_stride;
  int32_t bin_count;
  int monotone;
  rp_feature_kind kind;
} rp_feature;

ROWPART_INLINE rp_feature_kind rp_kind_of(rp_traits traits, const rowpart_split_rules *rules,
                                          int32_t bin_count) {
  if (!traits.categorical) return RP_NUMERIC;
  return bin_count < rules->max_cat_to_onehot ? RP_ONE_HOT : RP_SORTED;
}

ROWPART_INLINE rp_feature rp_feature_of(const rp_layout *layout, const rowpart_split_rules *rules,
                                        const rowpart_sums *histogram, int32_t index) {
  const rp_traits traits = layout->traits[index];
  rp_feature feature = {histogram + layout->first_entry[index], layout->entries,
                        rp_bin_count(layout, index), traits.monotone, RP_NUMERIC};
  feature.kind = rp_kind_of(traits, rules, feature.bin_count);
  return feature;
}

ROWPART_INLINE rowpart_sums rp_bin_in_plane(const rp_feature *feature, int32_t bin, int32_t plane) {
  return feature->bins[plane * feature->plane_stride + bin];
}

/* Enough of a candidate to rank it, and to describe it if it wins. */
typedef struct rp_scored_split {
  rowpart_sums left;
  float gain;
  uint16_t bin; /* the last one taken */
  bool missing_left;
} rp_scored_split;

ROWPART_INLINE rp_scored_split rp_no_split(void) {
  const rp_scored_split none = {{0, 0}, RP_ILLEGAL, 0, false};
  return none;
}

/* `taken` goes to the side that the missing values do not. */
ROWPART_INLINE rp_scored_split rp_score_split(const rp_ranked_node *node, const rp_feature *feature,
                                              rowpart_sums taken, int32_t bin, bool missing_left) {
  const rowpart_sums left = missing_left ? rp_minus(node->total, taken) : taken;
  const rp_scored_split scored = {left, rp_gain(node, feature->monotone, left), (uint16_t)bin,
                                  missing_left};
  return scored;
}

/* One code alone on the right. `present` is the sum of all the feature's bins. */
ROWPART_INLINE rp_scored_split rp_score_one_hot(const rp_ranked_node *node,
                                                const rp_feature *feature, rowpart_sums present,
                                                int32_t position) {
  const int32_t code = position / 2;
  if (position % 2 == 0) return rp_score_split(node, feature, feature->bins[code], code, true);
  if (rp_is_empty(rp_minus(node->total, present))) return rp_no_split();
  return rp_score_split(node, feature, rp_minus(present, feature->bins[code]), code, false);
}

/* Lower is better: a higher gain, and then a lower index. */
ROWPART_INLINE uint64_t rp_gain_key(float gain, uint32_t index) {
  return rp_ranking_key(-gain, index);
}

/* ---- Sorted categories ---- */

/* How many codes a sweep takes. */
ROWPART_INLINE int32_t rp_sorted_steps(const rp_ranked_node *node, const rp_feature *feature) {
  const int32_t limit = node->rules.max_cat_threshold;
  return (feature->bin_count < limit ? feature->bin_count : limit) - 1;
}

ROWPART_INLINE float rp_sorting_weight(const rowpart_split_rules *rules, rp_real_sums sums) {
  rowpart_split_rules applied = *rules;
  if (rules->plain_category_order) applied.lambda = applied.alpha = applied.max_delta_step = 0;
  return rp_unconstrained_weight(&applied, sums);
}

/* With several outputs: the dot product of a code's weights with the node's. */
ROWPART_INLINE float rp_projected_weight(const rp_ranked_node *node, const rp_feature *feature,
                                         int32_t code) {
  double product = 0;
  for (int32_t output = 0; output < node->planes.outputs; ++output) {
    const rowpart_sums all = rp_total_in_plane(node, output);
    const rowpart_sums own = rp_bin_in_plane(feature, code, output);
    product += rp_sorting_weight(&node->rules, rp_real_in_plane(node, all, output)) *
               rp_sorting_weight(&node->rules, rp_real_in_plane(node, own, output));
  }
  return (float)product;
}

/* A sweep takes the codes by rising key. No key is 0, and none has every bit set. */
ROWPART_INLINE uint64_t rp_code_key(const rp_ranked_node *node, const rp_feature *feature,
                                    int32_t code, bool from_top) {
  const float weight =
      node->planes.outputs > 1
          ? rp_projected_weight(node, feature, code)
          : rp_sorting_weight(&node->rules, rp_to_real(feature->bins[code], node->to_real));
  return from_top ? ~rp_ranking_key(weight, code) : rp_ranking_key(weight, code);
}

ROWPART_INLINE int32_t rp_code_of_key(uint64_t key, bool from_top) {
  return (uint16_t)(from_top ? ~key : key);
}

/* ---- Describing a winner ---- */

/* Whether a code is in the split's category set, which goes right. */
ROWPART_INLINE bool rp_set_holds(const rp_ranked_node *node, const rp_feature *feature,
                                 const rp_scored_split *scored, int32_t code) {
  if (scored->gain == RP_ILLEGAL || feature->kind == RP_NUMERIC || code >= feature->bin_count) {
    return false;
  }
  if (feature->kind == RP_ONE_HOT) return code == scored->bin;
  if (code == scored->bin) return scored->missing_left;
  return rp_code_key(node, feature, code, false) < rp_code_key(node, feature, scored->bin, false);
}

/* A winner's node and feature by number, and where its category set goes in the pool of words. */
typedef struct rp_origin {
  int32_t node, feature;
  uint32_t set_offset;
} rp_origin;

/* A split that has won, with all that it takes to describe it. */
typedef struct rp_ranked_split {
  rp_ranked_node node;
  rp_feature feature;
  rp_scored_split scored;
  rp_origin origin;
} rp_ranked_split;

/* If the split is illegal, this describes the node unsplit. */
ROWPART_INLINE rowpart_candidate rp_candidate_of(const rp_ranked_split *ranked) {
  const rp_ranked_node *node = &ranked->node;
  const rp_feature *feature = &ranked->feature;
  const rp_scored_split *scored = &ranked->scored;
  const rp_origin origin = ranked->origin;
  rowpart_candidate candidate;
  memset(&candidate, 0, sizeof candidate);
  rowpart_split *split = &candidate.split;
  split->node = split->left = split->right = ROWPART_NO_NODE;
  candidate.left_sums = node->total;
  if (scored->gain != RP_ILLEGAL) {
    split->node = origin.node;
    split->feature = origin.feature;
    split->flags = scored->missing_left ? ROWPART_SPLIT_MISSING_LEFT : 0;
    if (feature->kind == RP_NUMERIC) {
      split->bin = scored->bin - scored->missing_left;
    } else {
      split->flags |= ROWPART_SPLIT_CATEGORICAL;
      split->set.offset = origin.set_offset;
      split->set.words = (feature->bin_count + 31) / 32;
    }
    candidate.left_sums = scored->left;
    candidate.gain = scored->gain;
  }
  candidate.right_sums = rp_minus(node->total, candidate.left_sums);
  candidate.weight = node->weight;
  candidate.left_weight = rp_weight(node, rp_to_real(candidate.left_sums, node->to_real));
  candidate.right_weight = rp_weight(node, rp_to_real(candidate.right_sums, node->to_real));
  return candidate;
}

#endif
