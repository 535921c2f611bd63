/* Ranking the ways to split a node, from its histogram, by the rules of XGBoost's CPU `hist`.
 *
 * A candidate is legal if each side has a positive hessian sum of at least min_child_weight, and
 * its gain is finite. Of equal gains the first in this order ranks higher: lower feature; missing
 * right, by rising threshold; then, if the feature has missing mass, missing left, by falling
 * threshold down to -1. Of thresholds that differ only by empty bins, only the first counts.
 */
#ifndef ROWPART_RANK_H
#define ROWPART_RANK_H

#include "rowpart/histogram.h"

/* The numbers are finite, and 0 or more. */
typedef struct rowpart_rank_options {
  size_t size;
  float lambda;            /* the L2 penalty on weights; default 1 */
  float alpha;             /* the L1 penalty; default 0 */
  float min_child_weight;  /* default 1 */
  float max_delta_step;    /* the largest magnitude of a weight; default 0, no limit */
  size_t *measure_scratch; /* host; if set, only check the call and store its scratch bytes here */
} rowpart_rank_options;

static inline void rowpart_rank_options_init(rowpart_rank_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
  options->lambda = 1;
  options->min_child_weight = 1;
}

/* 80 bytes, in a layout that never changes. */
typedef struct rowpart_candidate {
  /* A record for the partitioner, once its children, here ROWPART_NO_NODE, are given ids. */
  rowpart_split split;
  rowpart_sums left;
  rowpart_sums right;
  float gain;   /* may be 0 or less: whether it is worth a split is the caller's choice */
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
 * all zeros. */
ROWPART_API rowpart_status rowpart_rank_splits(const rowpart_histograms *histograms, int64_t k,
                                               const rowpart_rank_options *options,
                                               rowpart_candidate *candidates, int32_t *counts);

#endif
