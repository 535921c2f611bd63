/* Growing one tree, level by level, from the library's partitioner, histograms and ranking. */
#ifndef DEMO_BOOSTING_GROW_H
#define DEMO_BOOSTING_GROW_H

#include "boosting/bins.h"
#include "model/model.h"

typedef struct tree_options {
  float eta;
  float gamma;
  int64_t max_depth; /* 0 is unlimited */
  rowpart_rank_options ranking;
  size_t histogram_bytes; /* a level whose histograms take more is done a part at a time */
} tree_options;

typedef struct grower grower;

/* Copies the bins to the device. Destroy the grower whether or not this succeeds. */
rowpart_status create_grower(rowpart_context *context, const binned_table *binned,
                             const tree_options *options, grower **made);

/* Fits an empty tree to `pairs`, and adds its values to `margins`. Both are in device memory. */
rowpart_status grow_tree(grower *self, const rowpart_pair *pairs, float *margins, tree *grown);

void destroy_grower(grower *self);

#endif
