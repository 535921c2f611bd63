/* What a grower exchanges with the other workers. Without a reduce hook, each of these does
 * nothing.
 *
 * Every worker must make the same calls with the same lengths. So they depend only on the options,
 * which are compared once, and on values that have been reduced. */
#ifndef RP_TREE_GROW_WORKERS_H
#define RP_TREE_GROW_WORKERS_H

#include "tree/grow/grower.h"

/* Waits. Refuses, on every worker, options or a layout's size that differ between them. */
rowpart_status rp_compare_options(const rowpart_grower *grower,
                                  const rowpart_grower_options *options);

/* Waits. Workers must take the same steps, so they look ahead only if all of them can. */
rowpart_status rp_agree_on_lookahead(rowpart_grower *grower, const rowpart_grower_options *options);

/* Zeroes a buffer before work that a latched error may skip, so that old sums are not reduced
 * again. */
rowpart_status rp_clear_for_sum(const rowpart_grower *grower, void *values, size_t bytes);

rowpart_status rp_sum_over_workers(const rowpart_grower *grower, void *values, size_t bytes);

/* Sets the growth's `has_any_latched`. */
rowpart_status rp_share_error_state(const rowpart_grower *grower);

#endif
