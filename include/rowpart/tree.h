/* A tree in device memory, and applying it to a matrix. */
#ifndef ROWPART_TREE_H
#define ROWPART_TREE_H

#include "rowpart/partitioner.h"

/* 56 bytes, in a layout that never changes. */
typedef struct rowpart_node {
  /* `node` is its own id. At a leaf `left` and `right` are ROWPART_NO_NODE. Otherwise `left` is
   * above its own id, and `right` is left + 1. In a forest `node` may be any id of the caller's,
   * and `left`, `right` and `parent` are positions in the tree. */
  rowpart_split split;
  int32_t parent; /* ROWPART_NO_NODE at the root */
  int32_t depth;  /* 0 at the root */
  float gain;     /* 0 at a leaf */
  float hessian;  /* the sum over its rows and outputs */
  float weight;
  float value; /* weight * eta: what a leaf adds to a prediction */
} rowpart_node;

/* A view. To keep a tree, copy its arrays and point a copy of the view at them. */
typedef struct rowpart_tree {
  size_t size;
  /* Whether its numeric tests are in `threshold`, for floats. Default false: they are in `bin`, as
   * in a grown tree. */
  bool tests_floats;
  const rowpart_node *nodes; /* by id; the root is 0 */
  const int32_t *node_count; /* in device memory too */
  int64_t max_nodes;         /* the length of `nodes` */
  const uint32_t *set_words; /* what the category sets point into */
  int64_t set_word_count;
  /* A tree with *vector leaves* has several outputs, and a node's own weight and value are those of
   * output 0. Default 1, and then the two arrays are not used. */
  int32_t outputs;
  const float *values;       /* of node i and output k, at i * outputs + k */
  const float *weights;      /* likewise. Only growth sets them, and nothing reads them */
  const int64_t *row_counts; /* by id, if the grower counts rows, and otherwise NULL */
} rowpart_tree;

static inline void rowpart_tree_init(rowpart_tree *tree) {
  memset(tree, 0, sizeof *tree);
  tree->size = sizeof *tree;
  tree->outputs = 1;
}

/* Walks every row of `matrix`, which holds floats or bins as the tree says, down to its leaf. Adds
 * the leaf's value for output k to predictions[row * stride + k], and stores its id in leaves[row].
 * Either may be NULL. The stride is at least 1, and with predictions at least the tree's outputs.
 *
 * A node count, child, feature or set out of range latches ROWPART_ERROR_DATA, and then nothing is
 * written. Takes 8 bytes of scratch memory for each of max_nodes, and up to 1.5 KB more. For many
 * trees, or to use one often, see forest.h. */
ROWPART_API rowpart_status rowpart_apply_tree(rowpart_context *context, const rowpart_tree *tree,
                                              const rowpart_matrix *matrix, float *predictions,
                                              int64_t stride, int32_t *leaves);

#endif
