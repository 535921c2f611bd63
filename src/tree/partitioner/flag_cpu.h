/* The flag stage on the CPU. */
#ifndef RP_TREE_PARTITIONER_FLAG_CPU_H
#define RP_TREE_PARTITIONER_FLAG_CPU_H

#include "common/cpu/vectors_cpu.h"
#include "tree/partitioner/split.h"

/* For a loop that is compiled anew for each function or constant that it is given. */
/* Bins that are packed in 8 bits are plain bytes, in either order of bits. */
static inline rowpart_encoding rp_plainest_encoding(const rowpart_matrix *matrix) {
  const bool is_bytes = matrix->encoding == ROWPART_BINS_PACKED && matrix->packed_bits == 8;
  return is_bytes ? ROWPART_BINS_8 : matrix->encoding;
}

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

/* Whether a batch that covers most rows is tested faster by row. */
bool rp_suits_row_order_cpu(const rp_split_job *job);

/* Sets the header's `by_row`, and tests the rows that it covers, if any. See row_order.h. */
void rp_test_by_row_cpu(const rp_row_tree *tree, const rp_split_job *job, int threads);

/* After that: writes a tile's bits and its count. False if the caller's callback gave up. */
bool rp_flag_tile_cpu(const rp_row_tree *tree, const void *split_job, const rowpart_tile *tile);

#endif
