/* One thread sweeps one feature. offer.h has the picture. */
#ifndef RP_TREE_RANK_SWEEP_CPU_H
#define RP_TREE_RANK_SWEEP_CPU_H

#include "tree/rank/offer.h"

/* Returns the feature's best offer or, given `every`, stores them all there by position instead. It
 * leaves alone the positions that offer nothing. */
rp_offer rp_sweep_feature(const rp_ranked_node *node, const rp_feature *feature, rp_offer *every);

/* Writes `count` words: the offer's set, or zeros if it has none. */
void rp_write_set(const rp_ranked_node *node, const rp_feature *feature, const rp_offer *offer,
                  uint32_t *words, int32_t count);

#endif
