/* A trained model in host memory. */
#ifndef DEMO_MODEL_MODEL_H
#define DEMO_MODEL_MODEL_H

#include "model/frame_categories.h"
#include "model/objective.h"
#include "rowpart/forest.h"

typedef struct model {
  objective goal;
  int64_t outputs;    /* the classes under SOFTMAX, and otherwise the labels */
  float *base_scores; /* by output, as find_base_scores() gives them */
  schema columns;
  rowpart_forest_table forest; /* with tests on floats */
  float quantile_alpha;        /* only of a model that was trained here */

  /* Only a model that was read from a file has the rest. */
  int64_t tree_capacity, node_capacity, set_word_capacity, value_capacity;
  bool predicts_class; /* and not probabilities, as under multi:softmax */
  int64_t rounds;
  int64_t *round_ends;     /* by round: the number of trees up to its end */
  int64_t best_rounds;     /* XGBoost's best_iteration plus 1, or 0 if there is none */
  frame_categories *frame; /* beside the categories, if XGBoost stored a data frame's */
} model;

/* A model of no trees. */
model start_model(const dataset *data, objective goal, float base_score);

float base_margin(const model *trained, int64_t output);

/* A view of one tree, which lasts until a tree or a set is added. */
typedef struct tree {
  int32_t output, outputs; /* it adds to this many, from that one on */
  int32_t count;
  rowpart_node *nodes;
  const uint32_t *set_words;
  float *values; /* only with vector leaves */
} tree;

/* A node's value for each of the tree's outputs. */
static inline float *values_of(const tree *view, int64_t node) {
  return view->outputs > 1 ? view->values + node * view->outputs : &view->nodes[node].value;
}

tree tree_of(const model *trained, int64_t id);

/* Adds a tree of no nodes, with zeroed room for `nodes`. It moves when another is added. */
rowpart_tree_entry *add_tree(model *trained, int64_t output, int64_t outputs, int64_t nodes);

/* Gives a split of the last tree an empty set with room for the codes below `codes`, and returns
 * its words. */
uint32_t *add_set(model *trained, rowpart_split *split, int64_t codes);

static inline bool is_leaf(const rowpart_node *node) { return node->split.left == ROWPART_NO_NODE; }

static inline bool is_in_set(const uint32_t *set_words, rowpart_category_set set, int64_t code) {
  return code / 32 < set.words && (set_words[set.offset + code / 32] >> code % 32 & 1);
}

static inline void put_in_set(uint32_t *words, int64_t code) {
  words[code / 32] |= 1u << code % 32;
}

/* XGBoost before 3.1 has one base score for all outputs. So this adds each output's to the leaves
 * of its first tree, and leaves a margin of 0 in its place. No prediction changes by a bit. */
void move_base_scores_into_trees(model *trained);

void free_model(model *trained);

#endif
