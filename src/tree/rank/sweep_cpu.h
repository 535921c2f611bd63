/* One thread sweeps one feature. offer.h has the picture. */
#ifndef RP_TREE_RANK_SWEEP_CPU_H
#define RP_TREE_RANK_SWEEP_CPU_H

#include "tree/rank/scored_split.h"

rowpart_sums rp_sum_of_bins(const rp_feature *feature);

/* The feature's best offer if that gains `least` or more, and otherwise any or none. The higher
 * `least` is, the fewer gains have to be worked out. */
rp_offer rp_best_offer(const rp_ranked_node *node, const rp_feature *feature, float least);

/* Stores the feature's offers by position, and leaves alone the positions that offer nothing. */
void rp_list_offers(const rp_ranked_node *node, const rp_feature *feature, rp_offer *every);

/* Writes `count` words: the offer's set, or zeros if it has none. */
void rp_write_set(const rp_ranked_node *node, const rp_feature *feature, const rp_offer *offer,
                  uint32_t *words, int32_t count);

#endif
