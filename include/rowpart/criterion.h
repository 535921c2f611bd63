/* Splitting by the caller's own criterion.
 *
 *     rowpart_sum_splits(&histograms, left, right, is_candidate);
 *     gains[i] = is_candidate[i] ? your_gain(&left[i * planes], &right[i * planes]) : NAN;
 *     rowpart_rank_gains(layout, gains, count, 1, NULL, winners, NULL);
 *     rowpart_make_splits(context, winners, count, node_count, max_nodes, splits);
 *
 * A node's splits make a *table* of the shape (2, entries): one for each entry of the layout, with
 * missing values going right, and then one for each with them going left. The entry of bin b is:
 *
 *                    missing right                  missing left
 *     numeric        bins up to b go left           bins from b on go right
 *     categorical    code b alone goes right        code b alone goes right
 *
 * So a numeric record's `bin` is b, or b - 1 with missing left. Entry 0 is the node unsplit, with
 * all its sums on the left.
 *
 * rowpart_make_splits() drops a winner whose gain is at most ROWPART_NEGLIGIBLE_GAIN. Both calls
 * here do nothing while an error is latched.
 */
#ifndef ROWPART_CRITERION_H
#define ROWPART_CRITERION_H

#include "rowpart/rank.h"

/* Exact sums, with their scale undone, and rounded once. 16 bytes, in a layout that never
 * changes. */
typedef struct rowpart_real_sums {
  double gradient;
  double hessian;
} rowpart_real_sums;

/* The sums of each plane on each side of every split. `left` and `right` are (count, 2, entries,
 * planes). A plane of row counts has them as its hessians. A skipped histogram counts as all zeros.
 * The sums may have any sign, and monotone constraints are left to the caller.
 *
 * `is_candidate` is (count, 2, entries). It is false where all the sums of a side are 0, and for
 * the repeats that rank.h leaves out: a numeric feature's empty bins and, if a feature has no
 * missing mass, its second direction. Any of the three may be NULL. They must not overlap each
 * other or the histograms. */
ROWPART_API rowpart_status rowpart_sum_splits(const rowpart_histograms *histograms,
                                              rowpart_real_sums *left, rowpart_real_sums *right,
                                              bool *is_candidate);

typedef struct rowpart_gain_options {
  size_t size;
  /* The id of each node. ROWPART_NO_NODE gets no split. Default NULL: 0 to count - 1. */
  const int32_t *nodes;
  /* For an oblivious tree: `gains` is one table, so all nodes get the same splits. Default false.
   */
  bool shares_gains;
  uint32_t *set_words; /* as in rowpart_rank_options */
  /* Receives each candidate's place in its table, missing_left * entries + entry, by which to look
   * up its sums. It is 0 for the places left over. Default NULL. */
  int32_t *table_indices;
  size_t *measure_scratch; /* host; if set, only check the call and store its scratch bytes here */
} rowpart_gain_options;

static inline void rowpart_gain_options_init(rowpart_gain_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
}

/* Ranks `gains`, a table for each of `count` nodes, on the layout's context. Writes the best k
 * splits of node i, best first, from candidates[i * k] on, and how many there are to counts[i].
 * `counts` may be NULL. k is from 1 to ROWPART_MAX_CANDIDATES.
 *
 * A gain that is NaN or infinite, of either sign, rules its split out. That of entry 0 is not read.
 * Equal gains rank in rank.h's order, with every categorical feature one-hot. A candidate has only
 * its `split` and `gain`, and the rest is 0. In the places left over split.node is ROWPART_NO_NODE,
 * and the gain is 0. */
ROWPART_API rowpart_status rowpart_rank_gains(const rowpart_layout *layout, const float *gains,
                                              int64_t count, int64_t k,
                                              const rowpart_gain_options *options,
                                              rowpart_candidate *candidates, int32_t *counts);

#endif
