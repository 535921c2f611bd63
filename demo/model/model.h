/* A trained model in host memory. */
#ifndef DEMO_MODEL_MODEL_H
#define DEMO_MODEL_MODEL_H

#include "model/frame_categories.h"
#include "model/objective.h"
#include "rowpart/tree.h"

/* The library's nodes, with tests on floats: a value below `split.threshold` goes left, and a
 * category in `split.set` goes right. */
typedef struct tree {
  int64_t output;
  rowpart_node *nodes;
  int64_t count;
  uint32_t *set_words;
  int64_t set_word_count, set_word_capacity;
} tree;

typedef struct model {
  objective goal;
  int64_t outputs;    /* the classes under SOFTMAX, and otherwise 1 */
  float *base_scores; /* by output, as find_base_scores() gives them */
  schema columns;
  tree *trees;
  int64_t tree_count, tree_capacity;

  /* Only a model that was read from a file has the rest. */
  bool predicts_class; /* and not probabilities, as under multi:softmax */
  int64_t rounds;
  int64_t *round_ends;     /* by round: the number of trees up to its end */
  int64_t best_rounds;     /* XGBoost's best_iteration plus 1, or 0 if there is none */
  frame_categories *frame; /* by feature; NULL unless XGBoost stored a data frame's categories */
} model;

/* A model of no trees. `base_score` is NaN for the best constant. */
model start_model(const dataset *data, objective goal, float base_score, int32_t threads);

float base_margin(const model *trained, int64_t output);

/* The new tree has zeroed room for `nodes`, and moves when another is added. */
tree *add_tree(model *trained, int64_t output, int64_t nodes);

/* Gives a split an empty set with room for the codes below `codes`, and returns its words. */
uint32_t *add_set(tree *grown, rowpart_split *split, int64_t codes);

static inline bool is_leaf(const rowpart_node *node) { return node->split.left == ROWPART_NO_NODE; }

static inline bool is_in_set(const uint32_t *set_words, rowpart_category_set set, int64_t code) {
  return code / 32 < set.words && (set_words[set.offset + code / 32] >> code % 32 & 1);
}

static inline void put_in_set(uint32_t *words, int64_t code) {
  words[code / 32] |= 1u << code % 32;
}

/* XGBoost before 3.1 has one base score for all classes. So this adds each class's to the leaves of
 * its first tree, and leaves 0 in its place. No prediction changes by a bit. */
void move_base_scores_into_trees(model *trained);

/* Drops the trees from `count` on. */
void keep_trees(model *trained, int64_t count);

void free_model(model *trained);

#endif
