/* A partitioner's rows with their gradient pairs, as the scale and the histograms read them.
 * Compiles as C and CUDA. */
#ifndef RP_TREE_ROW_SOURCE_H
#define RP_TREE_ROW_SOURCE_H

#include "common/runtime/error.h"
#include "rowpart/scale.h"
#include "tree/data/bounds.h"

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

ROWPART_INLINE bool rp_source_covers_root(const rp_row_source *source) {
  return rp_row_out_of_bounds(*source->tree.root, source->rows) < 0;
}

ROWPART_INLINE void rp_raise_row_outside(rp_latch latch, const rp_row_source *source) {
  rp_raise(latch, source->row_outside, RP_OMITTED,
           rp_row_out_of_bounds(*source->tree.root, source->rows), source->rows);
}

#endif
