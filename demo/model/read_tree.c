/* The nodes are renumbered, level by level from the root. That puts children side by side and
 * after their parent, as the library wants them, drops pruned nodes, and detects any cycle. */
#include "model/read_tree.h"

#include "support/heap.h"

typedef struct walk {
  json_object *json;
  model *loaded;
  int64_t stored; /* the nodes in the file */
  tree view;      /* for its nodes and values; its sets move */
  int32_t count;
  int64_t *old_ids;   /* by new id */
  bool *is_reached;   /* by old id */
  int64_t *set_index; /* by old id: its place in categories_nodes, plus 1 */
  int64_t codes_read;
  failure *why;
} walk;

static bool index_sets(walk *self) {
  for (int64_t i = 0; i < length_of(field_at(self->json, "categories_nodes")); ++i) {
    int64_t id;
    if (!get_integer(self->json, "categories_nodes", i, 0, self->stored - 1, &id, self->why))
      return false;
    self->set_index[id] = i + 1;
  }
  return true;
}

static bool read_set(walk *self, int64_t old, rowpart_split *split) {
  json_object *json = self->json;
  const int64_t index = self->set_index[old] - 1, all = length_of(field_at(json, "categories"));
  if (index < 0) return REFUSE(self->why, DAMAGED "node %" PRId64 " has no categories", old);
  int64_t first, size, code, highest = 0;
  if (!get_integer(json, "categories_segments", index, 0, all, &first, self->why) ||
      !get_integer(json, "categories_sizes", index, 0, all - first, &size, self->why)) {
    return false;
  }
  self->codes_read += size;
  if (self->codes_read > all) return REFUSE(self->why, DAMAGED "categories_segments overlap");
  for (int64_t i = first; i < first + size; ++i) {
    if (!get_integer(json, "categories", i, 0, UINT16_MAX, &code, self->why)) return false;
    if (code > highest) highest = code;
  }
  uint32_t *words = add_set(self->loaded, split, highest + 1);
  for (int64_t i = first; i < first + size; ++i) {
    put_in_set(words,
               json_object_get_int64(json_object_array_get_idx(field_at(json, "categories"), i)));
  }
  return true;
}

static bool reach(walk *self, const char *side, int64_t parent, int32_t *id) {
  int64_t old;
  if (!get_integer(self->json, side, parent, 0, self->stored - 1, &old, self->why)) return false;
  if (self->is_reached[old]) {
    return REFUSE(self->why, DAMAGED "node %" PRId64 " is reached twice, as by a cycle", old);
  }
  self->is_reached[old] = true;
  self->old_ids[self->count] = old;
  *id = self->count++;
  return true;
}

/* From XGBoost 3.2 on, a vector leaf's right child is its place in leaf_weights. */
static bool read_leaf(const walk *self, int64_t old, float *values) {
  const int64_t outputs = self->view.outputs;
  const bool is_listed = outputs > 1 && field_at(self->json, "leaf_weights");
  const char *key = is_listed ? "leaf_weights" : outputs > 1 ? "base_weights" : "split_conditions";
  int64_t right;
  if (!get_integer(self->json, "right_children", old, is_listed ? 0 : -1,
                   is_listed ? self->stored - 1 : -1, &right, self->why))
    return false;
  for (int64_t k = 0; k < outputs; ++k) {
    if (!get_float(self->json, key, (is_listed ? right : old) * outputs + k, &values[k], self->why))
      return false;
    if (!isfinite(values[k]))
      return REFUSE(self->why, DAMAGED "leaf %" PRId64 " is not finite", old);
  }
  return true;
}

/* Old versions of XGBoost write 0 for 1. The check of the lengths bounds the memory for values. */
static bool read_outputs(json_object *json, int64_t most, int64_t nodes, int64_t *outputs,
                         failure *why) {
  const char *const path = "tree_param/size_leaf_vector";
  *outputs = 1;
  if (strtoll(text_at(json, path), NULL, 10) <= 1) return true;
  const int64_t values =
      length_of(field_at(json, "base_weights")) + 2 * length_of(field_at(json, "leaf_weights"));
  return get_count(json, path, 2, most, outputs, why) &&
         (values >= nodes * *outputs || REFUSE(why, DAMAGED "its leaves have too few values"));
}

static bool read_node(walk *self, int32_t id) {
  json_object *json = self->json;
  failure *why = self->why;
  schema *columns = &self->loaded->columns;
  const int64_t old = self->old_ids[id];
  rowpart_node *nodes = self->view.nodes;
  rowpart_split *split = &nodes[id].split;
  *split = (rowpart_split){.node = id, .left = ROWPART_NO_NODE, .right = ROWPART_NO_NODE};
  int64_t left, feature, missing_left, is_categorical = 0;
  if (!get_integer(json, "left_children", old, -1, self->stored - 1, &left, why)) return false;
  if (left == ROWPART_NO_NODE) return read_leaf(self, old, values_of(&self->view, id));
  if (!reach(self, "left_children", old, &split->left) ||
      !reach(self, "right_children", old, &split->right) ||
      !get_integer(json, "split_indices", old, 0, columns->features - 1, &feature, why) ||
      !get_integer(json, "default_left", old, 0, 1, &missing_left, why) ||
      (field_at(json, "split_type") &&
       !get_integer(json, "split_type", old, 0, 1, &is_categorical, why))) {
    return false;
  }
  nodes[split->left].parent = nodes[split->right].parent = id;
  split->feature = (int32_t)feature;
  split->flags = missing_left ? ROWPART_SPLIT_MISSING_LEFT : 0;
  if (is_categorical) {
    columns->takes_codes[feature] = words_of(&columns->categories, feature)->count == 0;
    return read_set(self, old, split);
  }
  return get_float(json, "split_conditions", old, &split->threshold, why) &&
         (!isnan(split->threshold) || REFUSE(why, DAMAGED "node %" PRId64 " splits at NaN", old));
}

bool read_tree(json_object *json, int64_t output, model *loaded, failure *why) {
  int64_t stored, outputs;
  json_object *lefts;
  if (!get_count(json, "tree_param/num_nodes", 1, ROWPART_MAX_NODES, &stored, why) ||
      !get_array(json, "left_children", stored, &lefts, why) ||
      !read_outputs(json, loaded->outputs - output, stored, &outputs, why)) {
    return false;
  }
  rowpart_tree_entry *entry = add_tree(loaded, output, outputs, stored);
  walk self = {.json = json,
               .loaded = loaded,
               .stored = stored,
               .view = tree_of(loaded, loaded->forest.tree_count - 1),
               .count = 1,
               .old_ids = NEW_ARRAY(int64_t, stored),
               .is_reached = NEW_ARRAY(bool, stored),
               .set_index = NEW_ARRAY(int64_t, stored),
               .why = why};
  self.view.nodes[0].parent = ROWPART_NO_NODE;
  self.is_reached[0] = true;
  bool ok = index_sets(&self);
  for (int32_t id = 0; ok && id < self.count; ++id) ok = read_node(&self, id);
  entry->node_count = self.count;
  free(self.old_ids);
  free(self.is_reached);
  free(self.set_index);
  return ok;
}
