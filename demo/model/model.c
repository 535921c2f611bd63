#include "model/model.h"

#include "support/heap.h"

model start_model(const dataset *data, objective goal, float base_score, int32_t threads) {
  const int64_t outputs = goal == SOFTMAX ? data->columns.classes.count : 1;
  const model start = {.goal = goal,
                       .outputs = outputs,
                       .base_scores = NEW_ARRAY(float, outputs),
                       .columns = copy_schema(&data->columns)};
  for (int64_t k = 0; k < outputs; ++k) start.base_scores[k] = base_score;
  if (isnan(base_score)) find_base_scores(goal, data, threads, start.base_scores);
  return start;
}

float base_margin(const model *trained, int64_t output) {
  const float score = trained->base_scores[output];
  return trained->goal == LOGISTIC ? portable_log(score / (1 - score)) : score;
}

tree *add_tree(model *trained, int64_t output, int64_t nodes) {
  trained->trees =
      reserve_array(trained->trees, &trained->tree_capacity, trained->tree_count + 1, sizeof(tree));
  trained->trees[trained->tree_count] =
      (tree){.output = output, .nodes = NEW_ARRAY(rowpart_node, nodes), .count = nodes};
  return &trained->trees[trained->tree_count++];
}

uint32_t *add_set(tree *grown, rowpart_split *split, int64_t codes) {
  const int64_t words = 1 + (codes - 1) / 32;
  split->set = (rowpart_category_set){(uint32_t)grown->set_word_count, (uint32_t)words};
  split->flags |= ROWPART_SPLIT_CATEGORICAL;
  grown->set_word_count += words;
  grown->set_words = reserve_array(grown->set_words, &grown->set_word_capacity,
                                   grown->set_word_count, sizeof(uint32_t));
  return memset(grown->set_words + split->set.offset, 0, words * sizeof(uint32_t));
}

void move_base_scores_into_trees(model *trained) {
  for (int64_t id = 0; id < trained->outputs && id < trained->tree_count; ++id) {
    const tree *first = &trained->trees[id];
    for (rowpart_node *node = first->nodes; node < first->nodes + first->count; ++node) {
      if (is_leaf(node)) node->value += trained->base_scores[first->output];
    }
    trained->base_scores[first->output] = 0;
  }
}

void keep_trees(model *trained, int64_t count) {
  while (trained->tree_count > count) {
    const tree *last = &trained->trees[--trained->tree_count];
    free(last->nodes);
    free(last->set_words);
  }
}

void free_model(model *trained) {
  keep_trees(trained, 0);
  free(trained->trees);
  free(trained->base_scores);
  free(trained->round_ends);
  for (int64_t i = 0; trained->frame && i < trained->columns.features; ++i) {
    free_frame_categories(&trained->frame[i]);
  }
  free(trained->frame);
  free_schema(&trained->columns);
}
