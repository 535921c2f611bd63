/* The inside of a forest. Compiles as C and CUDA. */
#ifndef RP_TREE_PREDICT_FOREST_H
#define RP_TREE_PREDICT_FOREST_H

#include "common/runtime/context.h"
#include "rowpart/forest.h"
#include "tree/predict/compact_node.h"

typedef struct rp_forest_size {
  int64_t trees, nodes, set_words, values;
} rp_forest_size;

/* What one block of a GPU found in its part of a tree that is being appended. */
typedef struct rp_node_survey {
  int32_t first_bad;
  uint32_t set_words;
} rp_node_survey;

/* What a back end reads. The arrays are in device memory, tree after tree. */
typedef struct rp_forest {
  int32_t features, outputs;
  bool tests_floats;
  /* For rowpart_apply_tree(): it holds one tree, whose nodes, set words and values are still the
   * caller's. As in 0.1, their `node` and `parent` are then not read. */
  bool borrows_tree;
  rp_forest_size capacity;
  rp_forest_size *size;
  rp_node_survey *surveys;
  rowpart_tree_entry *trees;
  rowpart_node *nodes;
  rp_compact_node *compact_nodes; /* in step with `nodes` */
  uint32_t *set_words;
  float *values; /* of the trees with vector leaves */
} rp_forest;

struct rowpart_forest {
  rowpart_context *context;
  rp_forest view;
  void *arrays;
  /* The host does not know the size, only that it is at most this. */
  rp_forest_size bound;
  int64_t reserved_appends;
  float missing_value; /* NaN until cuts or a table name one */
  bool is_in_graph;    /* a replay appends unseen, so the bound is the capacity */
};

/* A tree's number, which counts from the end if it is negative. */
ROWPART_INLINE int64_t rp_tree_number(const rp_forest *forest, int64_t number) {
  return number < 0 ? number + forest->size->trees : number;
}

/* What a tree takes of the forest's `values`. */
ROWPART_INLINE int64_t rp_value_count(int64_t nodes, int32_t outputs) {
  return outputs > 1 ? nodes * outputs : 0;
}

/* The values of a tree's leaf, which is at that position in it. */
ROWPART_INLINE const float *rp_leaf_values(const rp_forest *forest, const rowpart_tree_entry *tree,
                                           int64_t at) {
  return tree->outputs > 1 ? forest->values + tree->first_value + at * tree->outputs
                           : &forest->compact_nodes[tree->first_node + at].value;
}

/* Waits, but leaves a latched error in place. */
RP_EXTERN rowpart_status rp_read_forest_size(const rowpart_forest *forest, rp_forest_size *size);

/* Grows the forest, if need be, to hold `more` beyond `size`, which must be its present size. */
RP_EXTERN rowpart_status rp_grow_forest(rowpart_forest *forest, rp_forest_size size,
                                        rp_forest_size more);

/* Before an append of at most this size: makes room for it, and raises the bound. */
RP_EXTERN rowpart_status rp_make_room(rowpart_forest *forest, rp_forest_size most);

#endif
