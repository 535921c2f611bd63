/* A trained model in host memory. */
#ifndef DEMO_MODEL_MODEL_H
#define DEMO_MODEL_MODEL_H

#include "boosting/objective.h"

typedef struct node {
  int32_t parent;      /* ROWPART_NO_NODE at the root */
  int32_t left, right; /* ROWPART_NO_NODE at a leaf */
  int32_t feature;
  bool missing_left;
  float value; /* a split's threshold, with lower values going left; or a leaf's output */
  float weight, gain, hessian;
} node;

typedef struct tree {
  int64_t output;
  node *nodes;
  int64_t count, capacity;
} tree;

typedef struct model {
  objective goal;
  int64_t outputs;    /* the classes under SOFTMAX, and otherwise 1 */
  float *base_scores; /* by output, as find_base_scores() gives them */
  int64_t features;
  word_list feature_names; /* may be empty */
  tree *trees;
  int64_t tree_count, tree_capacity;
} model;

/* A model of no trees. `base_score` is NaN for the best constant. */
model start_model(const dataset *data, objective goal, float base_score);

float base_margin(const model *trained, int64_t output);

/* What these two return is empty, and moves when they are called again. */
tree *add_tree(model *trained, int64_t output);
node *add_node(tree *grown);

void free_model(model *trained);

#endif
