#include "model/model.h"

#include "support/heap.h"

model start_model(const dataset *data, objective goal, float base_score) {
  const int64_t outputs = count_outputs(goal, data);
  model start = {.goal = goal,
                 .outputs = outputs,
                 .base_scores = NEW_ARRAY(float, outputs),
                 .columns = copy_schema(&data->columns)};
  for (int64_t k = 0; k < outputs; ++k) start.base_scores[k] = base_score;
  rowpart_forest_table_init(&start.forest);
  return start;
}

float base_margin(const model *trained, int64_t output) {
  const float score = trained->base_scores[output];
  return trained->goal == LOGISTIC ? portable_log(score / (1 - score)) : score;
}

tree tree_of(const model *trained, int64_t id) {
  const rowpart_forest_table *forest = &trained->forest;
  const rowpart_tree_entry *entry = &forest->trees[id];
  return (tree){entry->output,
                entry->outputs,
                entry->node_count,
                forest->nodes + entry->first_node,
                entry->set_word_count ? forest->set_words + entry->first_set_word : NULL,
                entry->outputs > 1 ? forest->values + entry->first_value : NULL};
}

rowpart_tree_entry *add_tree(model *trained, int64_t output, int64_t outputs, int64_t nodes) {
  rowpart_forest_table *forest = &trained->forest;
  const rowpart_tree_entry entry = {forest->node_count, forest->set_word_count, forest->value_count,
                                    .output = (int32_t)output, .outputs = (int32_t)outputs};
  if (outputs > 1) {
    forest->value_count += nodes * outputs;
    forest->values =
        reserve_array(forest->values, &trained->value_capacity, forest->value_count, sizeof(float));
    memset(forest->values + entry.first_value, 0, nodes * outputs * sizeof(float));
  }
  forest->node_count += nodes;
  forest->nodes = reserve_array(forest->nodes, &trained->node_capacity, forest->node_count,
                                sizeof(rowpart_node));
  memset(forest->nodes + entry.first_node, 0, nodes * sizeof(rowpart_node));
  forest->trees =
      reserve_array(forest->trees, &trained->tree_capacity, forest->tree_count + 1, sizeof entry);
  forest->trees[forest->tree_count] = entry;
  return &forest->trees[forest->tree_count++];
}

uint32_t *add_set(model *trained, rowpart_split *split, int64_t codes) {
  rowpart_forest_table *forest = &trained->forest;
  rowpart_tree_entry *last = &forest->trees[forest->tree_count - 1];
  const int64_t words = 1 + (codes - 1) / 32;
  split->set = (rowpart_category_set){(uint32_t)last->set_word_count, (uint32_t)words};
  split->flags |= ROWPART_SPLIT_CATEGORICAL;
  last->set_word_count += (uint32_t)words;
  forest->set_word_count += words;
  forest->set_words = reserve_array(forest->set_words, &trained->set_word_capacity,
                                    forest->set_word_count, sizeof(uint32_t));
  return memset(forest->set_words + forest->set_word_count - words, 0, words * sizeof(uint32_t));
}

void move_base_scores_into_trees(model *trained) {
  for (int64_t id = 0, output = 0; output < trained->outputs && id < trained->forest.tree_count;
       ++id) {
    const tree first = tree_of(trained, id);
    for (int64_t k = 0; k < first.outputs; ++k, ++output) {
      const float margin = base_margin(trained, output);
      for (int64_t node = 0; node < first.count; ++node) {
        if (is_leaf(&first.nodes[node])) values_of(&first, node)[k] += margin;
      }
      trained->base_scores[output] = trained->goal == LOGISTIC ? 0.5f : 0;
    }
  }
}

void free_model(model *trained) {
  free(trained->forest.trees);
  free(trained->forest.nodes);
  free(trained->forest.set_words);
  free(trained->forest.values);
  free(trained->base_scores);
  free(trained->round_ends);
  for (int64_t i = 0; trained->frame && i < trained->columns.categories.count; ++i) {
    free_frame_categories(&trained->frame[i]);
  }
  free(trained->frame);
  free_schema(&trained->columns);
}
