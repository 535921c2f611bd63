/* A trained model in host memory. */
#ifndef DEMO_MODEL_MODEL_H
#define DEMO_MODEL_MODEL_H

#include "boosting/objective.h"

typedef struct node {
  int32_t parent; /* ROWPART_NO_NODE at the root */
  int32_t left;   /* ROWPART_NO_NODE at a leaf; the right child is the next node */
  int32_t feature;
  bool missing_left;
  float value; /* a split's threshold, with lower values going left; or a leaf's output */
  float weight, gain, hessian;
} node;

typedef struct tree {
  node *nodes;
  int64_t count, capacity;
} tree;

typedef struct model {
  objective goal;
  float base_score;
  int64_t features;
  char *const *feature_names; /* borrowed; may be NULL */
  tree *trees;
  int64_t tree_count, tree_capacity;
} model;

/* Returns the node's id. */
int32_t add_node(tree *grown, node added);

/* The new tree has no nodes. */
tree *add_tree(model *trained);

void free_model(model *trained);

#endif
