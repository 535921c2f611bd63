/* The plan stage on the CPU. */
#ifndef RP_TREE_PARTITIONER_PLAN_CPU_H
#define RP_TREE_PARTITIONER_PLAN_CPU_H

#include "tree/partitioner/split.h"

/* Checks the batch and lists its runs and tiles. False if the latch is raised, by it or before. */
bool rp_plan_batch_cpu(const rp_row_tree *tree, const rp_split_job *job);

/* Returns false to give up. */
typedef bool (*rp_tile_visitor)(const rp_row_tree *tree, const void *state,
                                const rowpart_tile *tile);

/* Visits the listed tiles, on the context's threads if that pays. False if any visit gave up. */
bool rp_visit_tiles(const rowpart_context *context, const rp_row_tree *tree, rp_tile_visitor visit,
                    const void *state);

#endif
