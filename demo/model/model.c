#include "model/model.h"

#include "support/heap.h"

model start_model(const dataset *data, objective goal, float base_score) {
  const table *features = &data->features;
  const int64_t outputs = goal == SOFTMAX ? data->classes.count : 1;
  const word_list names = {features->names, features->names ? features->columns : 0, 0};
  const model start = {.goal = goal,
                       .outputs = outputs,
                       .base_scores = NEW_ARRAY(float, outputs),
                       .features = features->columns,
                       .feature_names = copy_words(&names)};
  for (int64_t k = 0; k < outputs; ++k) start.base_scores[k] = base_score;
  if (isnan(base_score)) find_base_scores(goal, data, start.base_scores);
  return start;
}

float base_margin(const model *trained, int64_t output) {
  const float score = trained->base_scores[output];
  return trained->goal == LOGISTIC ? portable_log(score / (1 - score)) : score;
}

tree *add_tree(model *trained, int64_t output) {
  trained->trees =
      with_room(trained->trees, &trained->tree_capacity, trained->tree_count + 1, sizeof(tree));
  trained->trees[trained->tree_count] = (tree){.output = output};
  return &trained->trees[trained->tree_count++];
}

node *add_node(tree *grown) {
  grown->nodes = with_room(grown->nodes, &grown->capacity, grown->count + 1, sizeof(node));
  grown->nodes[grown->count] = (node){0};
  return &grown->nodes[grown->count++];
}

void free_model(model *trained) {
  for (int64_t i = 0; i < trained->tree_count; ++i) free(trained->trees[i].nodes);
  free(trained->trees);
  free(trained->base_scores);
  free_words(&trained->feature_names);
}
