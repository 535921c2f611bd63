/* The plan step on the CPU. */
#ifndef RP_TREE_PARTITIONER_PLAN_CPU_H
#define RP_TREE_PARTITIONER_PLAN_CPU_H

#include "tree/partitioner/split.h"

/* A tile takes longer than waking a thread does. */
static inline int rp_threads_for_tiles(const rowpart_context *context, const rp_row_tree *tree) {
  return tree->header->tile_count > 1 ? context->threads : 1;
}

/* Lists the tiles of the first `run_count` runs. */
void rp_list_tiles_cpu(const rp_row_tree *tree, uint32_t run_count, uint32_t wanted_bands);

/* Checks the batch and lists its runs and tiles. False if the latch is raised, by it or before. */
bool rp_plan_batch_cpu(const rp_row_tree *tree, const rp_split_job *job);

#endif
