/* Growing one tree of a group. Call these functions in order. While the context measures scratch
 * memory, the last two only report what they would need. */
#ifndef RP_TREE_GROW_GROW_H
#define RP_TREE_GROW_GROW_H

#include "tree/grow/grower.h"

/* Checks the set, and starts the grower's `job` from it. The previous tree stays as it is. */
rowpart_status rp_read_tree_job(rowpart_grower *grower, const rowpart_training_set *given);

/* Decides whether the tree needs histograms, and allocates them if so. */
rowpart_status rp_choose_route(rowpart_grower *grower);

/* The scale, and the root's sums. Nothing later can latch an error. */
rowpart_status rp_grow_root(rowpart_grower *grower);

rowpart_status rp_grow_from_root(rowpart_grower *grower);

#endif
