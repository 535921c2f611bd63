/* Ranking the ways to split a node, from its histogram, by the rules of XGBoost's CPU `hist`.
 *
 * A candidate is legal if each side has a positive hessian sum of at least min_child_weight, its
 * weights obey its feature's monotone constraint, and its gain is finite. Of equal gains the lower
 * feature ranks higher, and within a feature the first in this order:
 *
 *   numeric    missing right, by rising threshold; then, if the feature has missing mass, missing
 *              left, by falling threshold down to -1
 *   one-hot    by rising code, that code alone on the right: missing left; then, if the feature has
 *              missing mass, missing right
 *   sorted     with the codes stably sorted by weight: the lowest 1, 2... on the right with missing
 *              left; then the highest 1, 2... on the left with missing right
 *
 * Of thresholds, or sorted sets, that differ only by empty bins, only the first counts.
 *
 * With several outputs the gain is the sum of theirs, a side's hessian is the mean of theirs, and
 * codes are sorted by the dot product of their weights with the node's. A layout with monotone
 * constraints is then ROWPART_ERROR_UNSUPPORTED, and so are `intervals`.
 */
#ifndef ROWPART_RANK_H
#define ROWPART_RANK_H

#include "rowpart/histogram.h"

/* XGBoost's parameters, under its names. The numbers are finite, and 0 or more. 64 bytes, in a
 * layout that never changes. */
typedef struct rowpart_split_rules {
  float lambda;              /* the L2 penalty on weights; default 1 */
  float alpha;               /* the L1 penalty; default 0 */
  float gamma;               /* if above 0, the least gain that is legal; default 0 */
  float min_child_weight;    /* default 1 */
  float max_delta_step;      /* the largest magnitude of a weight; default 0, no limit */
  int32_t max_cat_to_onehot; /* a feature with fewer codes is split one-hot; default 4 */
  int32_t max_cat_threshold; /* a sorted set takes fewer codes than this from an end; default 64 */
  /* 1 sorts codes by -G / H, as XGBoost 3.5 does. Default 0: by their weights, penalties included.
   */
  int32_t plain_category_order;
  uint32_t reserved[8]; /* zeros: room for later rules */
} rowpart_split_rules;

static inline void rowpart_split_rules_init(rowpart_split_rules *rules) {
  memset(rules, 0, sizeof *rules);
  rules->lambda = 1;
  rules->min_child_weight = 1;
  rules->max_cat_to_onehot = 4;
  rules->max_cat_threshold = 64;
}

/* What monotone constraints further up leave a node: its weight and its children's lie within. */
typedef struct rowpart_interval {
  float lowest;
  float highest;
} rowpart_interval;

typedef struct rowpart_rank_options {
  size_t size;
  rowpart_split_rules rules;
  bool best_of_each_feature;   /* rank only each feature's best candidate; default false */
  const uint8_t *feature_mask; /* by feature: 0 leaves it out. Default NULL, all are in */
  int64_t feature_mask_stride; /* from one histogram's mask to the next; default 0, one for all */
  const rowpart_interval *intervals; /* by histogram. Default NULL, unbounded */
  /* Needed if a feature is categorical: room for rowpart_layout_set_words() words a candidate. It
   * receives their sets, and is then the `set_words` of a batch that holds their records. */
  uint32_t *set_words;
  size_t *measure_scratch; /* host; if set, only check the call and store its scratch bytes here */
  /* Whether rows may have negative hessians, so that the missing values' sum can be negative too.
   * Default false. */
  bool negative_hessians;
  /* The fewest rows on each side. Above 1, the histograms must count rows. Default 0. */
  int64_t min_samples_leaf;
  /* A candidate has the sums and weights of output 0. These receive them all, and may be NULL. */
  rowpart_sums *child_sums; /* (candidates, 2, planes): the left child's, then the right's */
  float *child_weights;     /* (candidates, 2, outputs) */
} rowpart_rank_options;

static inline void rowpart_rank_options_init(rowpart_rank_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
  rowpart_split_rules_init(&options->rules);
}

/* 80 bytes, in a layout that never changes. */
typedef struct rowpart_candidate {
  /* A record for the partitioner, once its children, here ROWPART_NO_NODE, are given ids. */
  rowpart_split split;
  rowpart_sums left_sums;
  rowpart_sums right_sums;
  float gain;   /* may be 0 or less */
  float weight; /* the node's own. No weight has a learning rate applied */
  float left_weight;
  float right_weight;
} rowpart_candidate;

#define ROWPART_MAX_CANDIDATES (1 << 29)

/* Writes the best k legal candidates of histogram i, best first, from candidates[i * k] on, and how
 * many there are to counts[i]. `counts` may be NULL. k is from 1 to ROWPART_MAX_CANDIDATES.
 *
 * The places left over describe the node unsplit: split.node is ROWPART_NO_NODE, which the
 * partitioner skips, the gain is 0, and all the sums are on the left. A skipped histogram counts as
 * all zeros.
 *
 * A feature whose bins' hessians add up to more than the histogram's total latches
 * ROWPART_ERROR_DATA, unless `negative_hessians` is set, and then nothing is written. */
ROWPART_API rowpart_status rowpart_rank_splits(const rowpart_histograms *histograms, int64_t k,
                                               const rowpart_rank_options *options,
                                               rowpart_candidate *candidates, int32_t *counts);

/* Copies the best k of `count` candidates to `best`, best first: by gain, then lower node, then
 * lower place. Those of ROWPART_NO_NODE come last. k is from 0 to `count`, which is at most
 * ROWPART_MAX_CANDIDATES. The two arrays must not overlap. */
ROWPART_API rowpart_status rowpart_rank_across_nodes(rowpart_context *context,
                                                     const rowpart_candidate *candidates,
                                                     int64_t count, int64_t k,
                                                     rowpart_candidate *best);

/* A smaller gain is taken for rounding noise. */
#define ROWPART_NEGLIGIBLE_GAIN 1e-6f

/* Turns `count` winners, one a node, into as many records for the partitioner. In order, each whose
 * gain exceeds ROWPART_NEGLIGIBLE_GAIN takes the next two ids from *node_count, left first, while
 * those are below `max_nodes`. The records of the others are ROWPART_NO_NODE's. A *node_count that
 * is not from 1 to `max_nodes` latches ROWPART_ERROR_DATA. */
ROWPART_API rowpart_status rowpart_make_splits(rowpart_context *context,
                                               const rowpart_candidate *winners, int64_t count,
                                               int32_t *node_count, int64_t max_nodes,
                                               rowpart_split *splits);

/* Turns copies of a node's interval into its children's. `monotone` is the split feature's. */
ROWPART_INLINE void rowpart_narrow_intervals(const rowpart_candidate *winner, int monotone,
                                             rowpart_interval *left, rowpart_interval *right) {
  const float middle = (winner->left_weight + winner->right_weight) / 2;
  if (monotone > 0) left->highest = right->lowest = middle;
  if (monotone < 0) left->lowest = right->highest = middle;
}

#endif
