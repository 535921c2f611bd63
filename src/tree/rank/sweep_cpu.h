/* One thread sweeps one feature. scored_split.h has the picture. */
#ifndef RP_TREE_RANK_SWEEP_CPU_H
#define RP_TREE_RANK_SWEEP_CPU_H

#include "tree/rank/scored_split.h"

rowpart_sums rp_sum_of_bins(const rp_feature *feature);

/* The feature's best split, if that gains `least` or more; otherwise a worse one, or none. The
 * higher `least` is, the fewer gains have to be worked out. */
rp_scored_split rp_best_split(const rp_ranked_node *node, const rp_feature *feature, float least);

/* Stores the feature's splits by position, and leaves alone the positions that have none. */
void rp_score_every_split(const rp_ranked_node *node, const rp_feature *feature,
                          rp_scored_split *every);

/* Writes `count` words at the split's offset in the pool: its category set, or zeros if it has
 * none. */
void rp_write_set(const rp_ranked_split *split, uint32_t *pool, int32_t count);

#endif
