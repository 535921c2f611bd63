/* A partitioner's rows with their gradients, as the scale and the histograms read them. Compiles as
 * C and CUDA. */
#ifndef RP_TREE_ROW_SOURCE_H
#define RP_TREE_ROW_SOURCE_H

#include <math.h>

#include "common/runtime/error.h"
#include "rowpart/scale.h"
#include "tree/data/bounds.h"

typedef struct rp_row_source {
  rowpart_device_view tree;
  rowpart_gradients gradients;
  const rp_fault_kind *row_outside;
} rp_row_source;

RP_EXTERN rowpart_status rp_read_row_source(const rowpart_partitioner *partitioner,
                                            const rowpart_gradients *gradients,
                                            rp_row_source *source);

static inline rowpart_gradients rp_one_output(const rowpart_pair *pairs, int64_t rows) {
  rowpart_gradients gradients;
  rowpart_gradients_init(&gradients, pairs, rows, 1);
  return gradients;
}

/* A row id less the base. */
ROWPART_INLINE uint32_t rp_source_row(const rp_row_source *source, rowpart_segment leaf,
                                      uint32_t i) {
  return rowpart_leaf_row(&source->tree, leaf, i) - source->tree.root->base_row;
}

ROWPART_INLINE bool rp_is_class(const rowpart_gradients *gradients, int32_t label) {
  return (uint32_t)label < (uint32_t)gradients->outputs;
}

/* What a row adds to a plane of a histogram. A bad class or weight gives NaN. */
ROWPART_INLINE rowpart_pair rp_pair_of(const rowpart_gradients *gradients, uint32_t row,
                                       int32_t plane) {
  rowpart_pair pair = {0, 1};
  if (plane == gradients->outputs) return pair; /* the row count */
  if (!gradients->classes)
    return gradients->pairs[row * gradients->row_stride + plane * gradients->output_stride];
  const int32_t label = gradients->classes[row];
  const float weight = gradients->weights ? gradients->weights[row] : 1;
  pair.gradient = -weight * (float)(label == plane);
  pair.hessian = rp_is_class(gradients, label) && weight >= 0 ? weight : NAN;
  return pair;
}

ROWPART_INLINE bool rp_source_covers_root(const rp_row_source *source) {
  return rp_row_out_of_bounds(*source->tree.root, source->gradients.rows) < 0;
}

ROWPART_INLINE void rp_raise_row_outside(rp_latch latch, const rp_row_source *source) {
  const int64_t rows = source->gradients.rows;
  rp_raise(latch, source->row_outside, RP_OMITTED, rp_row_out_of_bounds(*source->tree.root, rows),
           rows);
}

/* For a row whose class or weight gave NaN. */
RP_EXTERN const rp_fault_kind rp_bad_class;

#endif
