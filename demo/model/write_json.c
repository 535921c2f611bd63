#include "model/xgboost_json.h"

#include <errno.h>
#include <stdio.h>

#include "model/json_builder.h"
#include "model/write_recoder.h"
#include "support/float_text.h"
#include "support/heap.h"

static void put_text(json_object *object, const char *key, const char *text) {
  put(object, key, json_object_new_string(text));
}

/* XGBoost keeps its parameters as strings. */
static void put_count(json_object *object, const char *key, int64_t count) {
  char text[24];
  snprintf(text, sizeof text, "%" PRId64, count);
  put_text(object, key, text);
}

/* XGBoost refuses "2" where it expects a float. */
static float_text spell_float(float value) {
  float_text spelled = format_float(value);
  if (!strpbrk(spelled.text, ".e")) memcpy(spelled.text + strlen(spelled.text), ".0", sizeof ".0");
  return spelled;
}

static void push_float(json_object *array, float value) {
  // json-c spells infinity as XGBoost does.
  push(array, isfinite(value) ? json_object_new_double_s(value, spell_float(value).text)
                              : json_object_new_double(value));
}

/* It lasts as long as the object. XGBoost cannot read an escaped slash. */
static const char *text_of(json_object *json) {
  errno = 0;
  const char *text = json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE);
  if (!text || errno == ENOMEM) out_of_memory();  // json-c may just leave out what did not fit
  return text;
}

/* One number, which every XGBoost reads, unless the outputs differ; then a list in a string. */
static void put_base_scores(json_object *parameters, const model *trained) {
  const float *scores = trained->base_scores;
  json_object *list = allocated(json_object_new_array());
  bool are_equal = true;
  for (int64_t k = 0; k < trained->outputs; ++k) {
    push_float(list, scores[k]);
    are_equal = are_equal && scores[k] == scores[0];
  }
  put_text(parameters, "base_score",
           !are_equal       ? text_of(list)
           : scores[0] == 0 ? "0"
                            : spell_float(scores[0]).text);
  json_object_put(list);
}

static void put_nodes(json_object *json, const tree *grown) {
  json_object *lefts = put_array(json, "left_children");
  json_object *rights = put_array(json, "right_children");
  json_object *parents = put_array(json, "parents");
  json_object *features = put_array(json, "split_indices");
  json_object *missing_lefts = put_array(json, "default_left");
  json_object *types = put_array(json, "split_type");
  json_object *values = put_array(json, "split_conditions");
  json_object *weights = put_array(json, "base_weights");
  json_object *gains = put_array(json, "loss_changes");
  json_object *hessians = put_array(json, "sum_hessian");
  const bool has_vectors = grown->outputs > 1;
  const int32_t no_parent = has_vectors ? -1 : INT32_MAX;
  int32_t leaves = 0;
  for (const rowpart_node *at = grown->nodes; at < grown->nodes + grown->count; ++at) {
    const rowpart_split split =
        is_leaf(at) ? (rowpart_split){.threshold = has_vectors ? 0 : at->value} : at->split;
    const bool is_categorical = split.flags & ROWPART_SPLIT_CATEGORICAL;
    push_integer(lefts, at->split.left);
    push_integer(rights, has_vectors && is_leaf(at) ? leaves++ : at->split.right);
    push_integer(parents, at->parent == ROWPART_NO_NODE ? no_parent : at->parent);
    push_integer(features, split.feature);
    push_integer(missing_lefts, (split.flags & ROWPART_SPLIT_MISSING_LEFT) != 0);
    push_integer(types, is_categorical);
    push_float(values, is_categorical ? 0 : split.threshold);
    if (!has_vectors) push_float(weights, at->weight);
    push_float(gains, at->gain);
    push_float(hessians, at->hessian);
  }
}

/* XGBoost up to 3.1 takes a leaf's values from base_weights. Later versions take them from
 * leaf_weights, at the place that right_children gives. */
static void put_vectors(json_object *json, const tree *grown) {
  json_object *of_nodes = json_object_object_get(json, "base_weights");
  json_object *of_leaves = put_array(json, "leaf_weights");
  for (int32_t id = 0; id < grown->count; ++id) {
    for (int32_t k = 0; k < grown->outputs; ++k) {
      push_float(of_nodes, values_of(grown, id)[k]);
      if (is_leaf(&grown->nodes[id])) push_float(of_leaves, values_of(grown, id)[k]);
    }
  }
}

/* The categories that go right. The format needs these even where no split is categorical. */
static void put_sets(json_object *json, const tree *grown, const schema *columns) {
  json_object *ids = put_array(json, "categories_nodes");
  json_object *starts = put_array(json, "categories_segments");
  json_object *sizes = put_array(json, "categories_sizes");
  json_object *codes = put_array(json, "categories");
  for (int32_t id = 0; id < grown->count; ++id) {
    const rowpart_split *split = &grown->nodes[id].split;
    if (is_leaf(&grown->nodes[id]) || !(split->flags & ROWPART_SPLIT_CATEGORICAL)) continue;
    const int32_t start = (int32_t)json_object_array_length(codes);
    const bool is_set_left = split->flags & ROWPART_SPLIT_SET_LEFT;
    const int64_t end = is_set_left ? words_of(&columns->categories, split->feature)->count
                                    : 32 * (int64_t)split->set.words;
    for (int32_t code = 0; code < end; ++code) {
      if (is_in_set(grown->set_words, split->set, code) != is_set_left) push_integer(codes, code);
    }
    push_integer(ids, id);
    push_integer(starts, start);
    push_integer(sizes, (int32_t)json_object_array_length(codes) - start);
  }
}

static void put_tree(json_object *json, const model *trained, int64_t id) {
  const tree grown = tree_of(trained, id);
  put(json, "id", json_object_new_int64(id));
  json_object *parameters = put_object(json, "tree_param");
  put_count(parameters, "num_nodes", grown.count);
  put_count(parameters, "num_feature", trained->columns.features);
  put_count(parameters, "size_leaf_vector", grown.outputs);
  put_nodes(json, &grown);
  if (grown.outputs > 1) put_vectors(json, &grown);
  put_sets(json, &grown, &trained->columns);
}

static bool has_categories(const schema *columns) {
  for (int64_t feature = 0; feature < columns->categories.count; ++feature) {
    if (columns->categories.lists[feature].count > 0) return true;
  }
  return false;
}

/* The list of trees comes last, and is left empty. */
static void put_booster(json_object *booster, const model *trained) {
  put_text(booster, "name", "gbtree");
  json_object *forest = put_object(booster, "model");
  put_count(put_object(forest, "gbtree_model_param"), "num_trees", trained->forest.tree_count);
  if (has_categories(&trained->columns)) put_recoder(put_object(forest, "cats"), &trained->columns);
  json_object *classes = put_array(forest, "tree_info");
  for (int64_t id = 0; id < trained->forest.tree_count; ++id) {
    push_integer(classes, trained->forest.trees[id].output);
  }
  put_array(forest, "trees");
}

static json_object *new_words(const word_list *list) {
  json_object *array = allocated(json_object_new_array());
  for (int64_t i = 0; i < list->count; ++i) push(array, json_object_new_string(list->words[i]));
  return array;
}

/* Frees the array. */
static void put_attribute(json_object *attributes, const char *name, json_object *array,
                          bool is_needed) {
  if (is_needed) put_text(attributes, name, text_of(array));
  json_object_put(array);
}

static void put_schema(json_object *learner, const schema *columns) {
  json_object *categories = allocated(json_object_new_array());
  const bool has_words = has_categories(columns);
  for (int64_t feature = 0; has_words && feature < columns->features; ++feature) {
    push(categories, new_words(words_of(&columns->categories, feature)));
  }
  json_object *others = allocated(json_object_new_array());
  for (int64_t i = 0; i < columns->other_count; ++i)
    push_integer(others, (int32_t)columns->other_columns[i]);

  json_object *attributes = put_object(learner, "attributes");
  put_attribute(attributes, CLASSES_ATTRIBUTE, new_words(&columns->classes),
                columns->classes.count > 0);
  put_attribute(attributes, CATEGORIES_ATTRIBUTE, categories, has_words);
  put_attribute(attributes, MISSING_ATTRIBUTE, new_words(&columns->missing),
                columns->missing.count > 0);
  if (columns->is_one_based) put_count(attributes, FIRST_INDEX_ATTRIBUTE, 1);
  put_attribute(attributes, OTHER_COLUMNS_ATTRIBUTE, others, true);

  put(learner, "feature_names", new_words(&columns->names));
  json_object *types = put_array(learner, "feature_types");
  const bool has_types = columns->names.count || has_words;
  for (int64_t i = 0; has_types && i < columns->features; ++i) {
    push(types, json_object_new_string(words_of(&columns->categories, i)->count ? "c" : "float"));
  }
}

static void put_learner(json_object *learner, const model *trained) {
  put_schema(learner, &trained->columns);
  json_object *parameters = put_object(learner, "learner_model_param");
  put_base_scores(parameters, trained);
  put_count(parameters, "num_feature", trained->columns.features);
  put_count(parameters, "num_class", trained->goal == SOFTMAX ? trained->outputs : 0);
  if (trained->columns.labels > 1) put_count(parameters, "num_target", trained->columns.labels);

  json_object *goal = put_object(learner, "objective");
  put_text(goal, "name", objective_names[trained->goal]);
  if (trained->goal == SOFTMAX) {
    put_count(put_object(goal, "softmax_multiclass_param"), "num_class", trained->outputs);
  } else if (trained->goal == QUANTILE_ERROR) {
    put_text(put_object(goal, "quantile_loss_param"), "quantile_alpha",
             spell_float(trained->quantile_alpha).text);
  } else if (trained->goal != ABSOLUTE_ERROR) {
    put_count(put_object(goal, "reg_loss_param"), "scale_pos_weight", 1);
  }
  put_booster(put_object(learner, "gradient_booster"), trained);
}

/* One at a time, as a tree takes ten times the memory of its text while it is a json_object. */
static void print_trees(FILE *file, const model *trained) {
  for (int64_t id = 0; id < trained->forest.tree_count && !ferror(file); ++id) {
    json_object *json = allocated(json_object_new_object());
    put_tree(json, trained, id);
    if (id > 0) fputc(',', file);
    fputs(text_of(json), file);
    json_object_put(json);
  }
}

void print_model(FILE *file, const model *trained) {
  json_object *root = allocated(json_object_new_object());
  json_object *format_version = put_array(root, "version");
  push_integer(format_version, 3);
  push_integer(format_version, 4);
  push_integer(format_version, 0);
  put_learner(put_object(root, "learner"), trained);

  const char *text = text_of(root), *end_of_trees = strrchr(text, ']');
  fwrite(text, 1, end_of_trees - text, file);
  print_trees(file, trained);
  fputs(end_of_trees, file);
  json_object_put(root);
}
