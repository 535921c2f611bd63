/* A partitioner's rows with their gradient pairs, as the scale and the histograms read them.
 * Compiles as C and CUDA. */
#ifndef RP_TREE_ROW_SOURCE_H
#define RP_TREE_ROW_SOURCE_H

#include "common/runtime/error.h"
#include "rowpart/scale.h"

typedef struct rp_row_source {
  rowpart_device_view tree;
  const rowpart_pair *pairs;
  int64_t rows;
  const rp_fault_kind *row_outside;
} rp_row_source;

RP_EXTERN rowpart_status rp_read_row_source(const rowpart_partitioner *partitioner,
                                            const rowpart_pair *pairs, int64_t rows,
                                            rp_row_source *source);

/* A row id less the base. */
ROWPART_INLINE uint32_t rp_source_row(const rp_row_source *source, rowpart_segment leaf,
                                      uint32_t i) {
  return rowpart_leaf_row(&source->tree, leaf, i) - source->tree.root->base_row;
}

/* The root knows its lowest and highest row, so one check covers every later read. */
ROWPART_INLINE bool rp_source_covers_root(const rp_row_source *source) {
  const rowpart_root root = *source->tree.root;
  return root.count == 0 ||
         (root.lowest_row >= root.base_row && root.highest_row - root.base_row < source->rows);
}

ROWPART_INLINE void rp_raise_row_outside(rp_latch latch, const rp_row_source *source) {
  const rowpart_root root = *source->tree.root;
  const uint32_t row = root.lowest_row < root.base_row ? root.lowest_row : root.highest_row;
  rp_raise(latch, source->row_outside, RP_UNSAID, row, source->rows);
}

#endif
