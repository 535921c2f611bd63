/* The build and sweep stages as one, for the sibling pairs that have few rows. */
#ifndef RP_TREE_GROW_SMALL_PAIRS_CPU_H
#define RP_TREE_GROW_SMALL_PAIRS_CPU_H

#include "tree/grow/step.h"
#include "tree/histogram/histogram.h"

/* Sweeps the small ones of `width` pairs, and takes them off the step's `built_nodes`. Only for a
 * lone worker, as their histograms are never whole. `rows` gives the matrix and the gradients. */
rowpart_status rp_sweep_small_pairs(rowpart_context *context, const rp_growth *growth,
                                    const rp_histogram_job *rows, int32_t width);

#endif
