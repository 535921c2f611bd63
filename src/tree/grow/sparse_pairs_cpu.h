/* Sweeping sibling pairs straight from a sparse matrix's entries, for a lone worker on the CPU. */
#ifndef RP_TREE_GROW_SPARSE_PAIRS_CPU_H
#define RP_TREE_GROW_SPARSE_PAIRS_CPU_H

#include "tree/grow/step.h"
#include "tree/histogram/histogram.h"

/* The fewest rows for which building a pair's histograms beats sweeping its entries; INT64_MAX if
 * the tree should have no histograms. */
int64_t rp_fewest_built_rows(const rp_histogram_job *root);

/* Finds the pending splits of each pair with fewer rows than that, and takes it out of
 * `built_nodes`. `rows` has the step's row source, and its rows have been checked. */
rowpart_status rp_sweep_sparse_pairs(rowpart_context *context, const rp_growth *growth,
                                     const rp_histogram_job *rows, int32_t width);

/* Checks the root's rows, starts the tree, and finds the root's pending split likewise. */
rowpart_status rp_sweep_sparse_root(rowpart_context *context, const rp_growth *growth,
                                    const rp_histogram_job *root);

#endif
