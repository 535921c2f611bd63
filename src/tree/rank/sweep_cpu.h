/* One thread sweeps one feature. scored_split.h has the picture. `taken` has room for a sum of
 * each plane, and is not used if there is only one. */
#ifndef RP_TREE_RANK_SWEEP_CPU_H
#define RP_TREE_RANK_SWEEP_CPU_H

#include "tree/rank/planes.h"

/* The feature's best split, if that gains `least` or more; otherwise a worse one, or none. The
 * higher `least` is, the fewer gains have to be worked out. If it gains more than `least`, its left
 * side's sums are left in `taken`. */
rp_scored_split rp_best_split(const rp_ranked_node *node, const rp_feature *feature, float least,
                              rowpart_sums *taken);

/* Stores the feature's splits by position, and leaves alone the positions that have none. */
void rp_score_every_split(const rp_ranked_node *node, const rp_feature *feature,
                          rp_scored_split *every, rowpart_sums *taken);

/* Writes `count` words at the split's offset in the pool: its category set, or zeros if it has
 * none. */
void rp_write_set(const rp_ranked_split *split, uint32_t *pool, int32_t count);

#endif
