/* A trained model in host memory. */
#ifndef DEMO_MODEL_MODEL_H
#define DEMO_MODEL_MODEL_H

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

/* Drops the trees from `count` on. */
void keep_trees(model *trained, int64_t count);

void free_model(model *trained);

#endif
