/* The flag step on the CPU. */
#ifndef RP_TREE_PARTITIONER_FLAG_CPU_H
#define RP_TREE_PARTITIONER_FLAG_CPU_H

#include "tree/partitioner/split.h"

/* A tile's row ids, counted out into `spare` if they are stored nowhere. */
static inline const uint32_t *rp_rows_of_tile(const rowpart_tile *tile, uint32_t *spare) {
  if (tile->rows) return tile->rows;
  for (uint32_t i = 0, count = tile->count, first = tile->first_row; i < count; ++i) {
    spare[i] = first + i;
  }
  return spare;
}

static inline uint32_t *rp_bits_of_tile(const rp_row_tree *tree, const rowpart_tile *tile) {
  return (uint32_t *)(tree->bits + tile->first_stripe);
}

/* Writes a tile's bits and its count. False if the caller's callback gave up. */
bool rp_flag_tile_cpu(const rp_row_tree *tree, const void *split_job, const rowpart_tile *tile);

#endif
