/* The rule for one feature's cuts. It runs on the host, and sees the data only by asking which
 * value lies at a position.
 *
 * Terms
 *   position   Line the rows up by value, each as long as its weight. A position is a point on that
 *              line, so with weights of 1 it is a rank.
 *   heavy      A value that holds a bin's share of the weight. Once it has its own bin, the others
 *              share one bin fewer, so more of them may turn out to be heavy.
 *   gap        The light values between two heavy ones, or at either end.
 *
 * Even steps through the light values cannot miss one that is a step long. So the rule takes such
 * steps until they find no new heavy value. Then each gap gets one bin, and the long gaps share the
 * rest. If that would leave them less than half their due, the lightest neighbours merge first. For
 * 4 bins:
 *
 *   values    0 0 0 0 0 0 1 2 3 4 5 6
 *   search    ^     ^     ^     ^         0 is heavy
 *   search                ^   ^   ^       no other is
 *   bins      0 0 0 0 0 0|1 2|3 4|5 6
 *
 * Invariants
 * - With no more distinct values than bins, all end up heavy.
 * - No result changes if all weights are multiplied by one whole number. */
#ifndef RP_TREE_BINNING_RULE_H
#define RP_TREE_BINNING_RULE_H

#include "tree/binning/sorted.h"

typedef struct rp_cut_rule {
  int32_t most_bins;
  int64_t total_weight;
  /* The rest starts at 0, but for `heavy`, which has room for most_bins. */
  rp_located *heavy; /* by position */
  int32_t heavy_count;
  int64_t heavy_weight;
} rp_cut_rule;

/* Stores up to most_bins positions at which to look for heavy values, and returns how many. */
int32_t rp_positions_to_search(const rp_cut_rule *rule, int64_t *positions);

/* Takes the values at those positions. False if none was heavy, which ends the search. */
bool rp_add_heavy_values(rp_cut_rule *rule, const rp_located *found, int32_t count);

/* The bytes of working space for the next call. */
size_t rp_cut_rule_bytes(int32_t most_bins);

/* After the search. Stores the position at which each bin starts, then the last position of all,
 * and returns how many: up to most_bins + 1. */
int32_t rp_positions_of_cuts(const rp_cut_rule *rule, void *working_space, int64_t *positions);

/* Takes the values at those positions. Stores up to most_bins cuts, and returns how many. */
int32_t rp_cuts_from_values(const rp_located *found, int32_t count, float *cuts);

#endif
