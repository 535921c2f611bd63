#include "model/model.h"

#include "support/heap.h"

int32_t add_node(tree *grown, node added) {
  grown->nodes = with_room(grown->nodes, &grown->capacity, grown->count + 1, sizeof added);
  grown->nodes[grown->count] = added;
  return (int32_t)grown->count++;
}

tree *add_tree(model *trained) {
  trained->trees =
      with_room(trained->trees, &trained->tree_capacity, trained->tree_count + 1, sizeof(tree));
  trained->trees[trained->tree_count] = (tree){0};
  return &trained->trees[trained->tree_count++];
}

void free_model(model *trained) {
  for (int64_t i = 0; i < trained->tree_count; ++i) free(trained->trees[i].nodes);
  free(trained->trees);
}
