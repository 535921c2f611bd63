#include <errno.h>
#include <float.h>

#include "input/source.h"
#include "model/read_tree.h"
#include "model/xgboost_json.h"
#include "support/dictionary.h"
#include "support/heap.h"

/* json-c has no error for a lack of memory, and returns what it has so far. */
static json_object *parse_chunk(json_tokener *tokener, const char *bytes, size_t length) {
  errno = 0;
  json_object *json = json_tokener_parse_ex(tokener, bytes, (int)length);
  if (errno == ENOMEM) out_of_memory();
  return json;
}

static bool parse_source(source *input, json_tokener *tokener, json_object **root, failure *why) {
  if (input->length > 2 && !memcmp(input->bytes, "{L\0", 3)) {
    return REFUSE(why,
                  "it is XGBoost's binary UBJSON; save the model under a name that ends in .json");
  }
  for (size_t before = 0;; before += input->length) {
    if (before && !advance_source(input, why)) return false;
    *root = parse_chunk(tokener, input->bytes, input->length);
    const enum json_tokener_error error = json_tokener_get_error(tokener);
    const size_t end = json_tokener_get_parse_end(tokener);
    if (error == json_tokener_continue && input->is_last)
      return REFUSE(why, DAMAGED "it is cut short");
    if (error == json_tokener_continue) continue;
    if (error == json_tokener_success && end == input->length) return true;
    return REFUSE(why, "it is not a JSON model, or is damaged: %s at byte %zu",
                  error ? json_tokener_error_desc(error) : "more text", before + end);
  }
}

static bool read_objective(json_object *learner, model *loaded, failure *why) {
  const char *name = text_at(learner, "objective/name"),
             *booster = text_at(learner, "gradient_booster/name");
  if (!*name || !*booster)
    return REFUSE(why, "it is not an XGBoost model: it has no objective or booster");
  if (strcmp(booster, "gbtree") != 0 || field_at(learner, "gradient_booster/model/weight_drop")) {
    return REFUSE(why, "the booster %.40s is not supported, only gbtree without dropout", booster);
  }
  if (strtoll(text_at(learner, "learner_model_param/num_target"), NULL, 10) > 1) {
    return REFUSE(why, "models of several targets (num_target) are not supported");
  }
  int goal = 0;
  while (goal < OBJECTIVE_COUNT && strcmp(name, objective_names[goal]) != 0) ++goal;
  if (goal == OBJECTIVE_COUNT) {
    return REFUSE(why, "the objective %.40s is not supported, only %s, %s and %s", name,
                  objective_names[0], objective_names[1], objective_names[2]);
  }
  loaded->goal = (objective)goal;
  loaded->outputs = 1;
  return goal != SOFTMAX ||
         get_count(learner, "learner_model_param/num_class", 2, MAX_CLASSES, &loaded->outputs, why);
}

/* One number for every output, or one for each, with or without brackets. */
static bool read_base_scores(const char *text, model *loaded, failure *why) {
  float *scores = loaded->base_scores = NEW_ARRAY(float, loaded->outputs);
  const char *next = text + (*text == '[');
  int64_t count = 0;
  for (char *end; count < loaded->outputs; next = end + (*end == ',')) {
    const float score = strtof(next, &end);
    const bool fits = loaded->goal == LOGISTIC ? FLT_MIN <= score && score < 1 : isfinite(score);
    if (end == next || !fits) break;
    scores[count++] = score;
  }
  for (int64_t k = 1; count == 1 && k < loaded->outputs; ++k) scores[k] = scores[0];
  return ((count == 1 || count == loaded->outputs) && !strcmp(next, *text == '[' ? "]" : "")) ||
         REFUSE(why, DAMAGED "base_score is \"%.60s\"", text);
}

static bool are_distinct(const word_list *list) {
  dictionary distinct = dictionary_of(list);
  const bool is_all = distinct.list.count == list->count;
  free_dictionary(&distinct);
  return is_all;
}

/* An array of `count` distinct strings, or of any number if that is negative; or an empty one. */
static bool read_words(json_object *array, int64_t count, word_list *list) {
  for (int64_t i = 0; i < length_of(array); ++i) {
    json_object *word = json_object_array_get_idx(array, i);
    if (!json_object_is_type(word, json_type_string)) return false;
    add_word(list, json_object_get_string(word), json_object_get_string_len(word));
  }
  return (count < 0 || list->count == 0 || list->count == count) && are_distinct(list);
}

static bool read_classes(json_object *array, model *loaded) {
  return read_words(array, loaded->goal == LOGISTIC ? 2 : loaded->outputs,
                    &loaded->columns.classes);
}

static bool read_categories(json_object *array, model *loaded) {
  bool ok = length_of(array) == loaded->columns.features;
  for (int64_t feature = 0; ok && feature < loaded->columns.features; ++feature) {
    ok = read_words(json_object_array_get_idx(array, feature), -1,
                    &loaded->columns.categories[feature]);
  }
  return ok;
}

static bool read_other_columns(json_object *array, model *loaded) {
  schema *columns = &loaded->columns;
  columns->other_count = length_of(array);
  int64_t *indices = columns->other_columns = NEW_ARRAY(int64_t, columns->other_count);
  for (int64_t i = 0; i < columns->other_count; ++i) {
    indices[i] = json_object_get_int64(json_object_array_get_idx(array, i));
    if (indices[i] < (i ? indices[i - 1] + 1 : 0) || indices[i] > columns->features + i)
      return false;
  }
  return true;
}

static bool read_attribute(json_object *learner, const char *name,
                           bool (*read)(json_object *array, model *loaded), model *loaded,
                           failure *why) {
  const char *text = text_at(field_at(learner, "attributes"), name);
  if (!*text) return true;
  json_tokener *tokener = allocated(json_tokener_new());
  json_object *array = parse_chunk(tokener, text, strlen(text));
  json_tokener_free(tokener);
  const bool ok = json_object_is_type(array, json_type_array) && read(array, loaded);
  json_object_put(array);
  return ok || REFUSE(why, DAMAGED "the attribute %s does not fit it", name);
}

/* XGBoost keeps a data frame's categories as numbers, or as bytes with offsets into them. */
static bool read_frame_categories(json_object *encoding, word_list *list, failure *why) {
  const int64_t values = length_of(field_at(encoding, "values"));
  const int64_t offsets = length_of(field_at(encoding, "offsets"));
  char *bytes = NEW_ARRAY(char, values);
  bool ok = true;
  for (int64_t i = 0; i < values; ++i) {
    json_object *value = json_object_array_get_idx(field_at(encoding, "values"), i);
    bytes[i] = (char)json_object_get_int(value);
    const char *number = value ? json_object_get_string(value) : "";
    if (offsets == 0) add_word(list, number, strlen(number));
  }
  for (int64_t i = 1, start = 0, end = 0; ok && i < offsets; ++i, start = end) {
    ok = get_integer(encoding, "offsets", i, start, values, &end, why);
    if (ok) add_word(list, bytes + start, end - start);
  }
  free(bytes);
  return ok && (are_distinct(list) || REFUSE(why, DAMAGED "a feature has the same category twice"));
}

static bool read_schema(json_object *learner, model *loaded, failure *why) {
  schema *columns = &loaded->columns;
  int64_t features;
  if (!get_count(learner, "learner_model_param/num_feature", 1, MAX_COLUMNS, &features, why))
    return false;
  columns->features = features;
  columns->categories = NEW_ARRAY(word_list, features);
  if (!read_words(field_at(learner, "feature_names"), features, &columns->names)) {
    return REFUSE(why, DAMAGED "feature_names are not %" PRId64 " distinct strings", features);
  }
  json_object *encodings = field_at(learner, "gradient_booster/model/cats/enc");
  const bool has_ours = *text_at(learner, "attributes/" CATEGORIES_ATTRIBUTE);
  for (int64_t i = 0; !has_ours && i < length_of(encodings) && i < features; ++i) {
    if (!read_frame_categories(json_object_array_get_idx(encodings, i), &columns->categories[i],
                               why)) {
      return false;
    }
  }
  return read_attribute(learner, CLASSES_ATTRIBUTE, read_classes, loaded, why) &&
         read_attribute(learner, CATEGORIES_ATTRIBUTE, read_categories, loaded, why) &&
         read_attribute(learner, OTHER_COLUMNS_ATTRIBUTE, read_other_columns, loaded, why);
}

static bool read_trees(json_object *forest, model *loaded, failure *why) {
  int64_t count, output;
  json_object *trees;
  if (!get_count(forest, "gbtree_model_param/num_trees", 0, INT32_MAX, &count, why) ||
      !get_array(forest, "trees", count, &trees, why)) {
    return false;
  }
  for (int64_t id = 0; id < count; ++id) {
    if (!get_integer(forest, "tree_info", id, 0, loaded->outputs - 1, &output, why)) return false;
    if (read_tree(json_object_array_get_idx(trees, id), output, loaded, why)) continue;
    const failure cause = *why;
    return REFUSE(why, "%s, in tree %" PRId64, cause.message, id);
  }
  return true;
}

/* No prediction can then overflow, and nor can the difference of two. */
static bool check_sums(const model *loaded, failure *why) {
  double *bounds = NEW_ARRAY(double, loaded->outputs);
  for (int64_t i = 0; i < loaded->tree_count; ++i) {
    const tree *at = &loaded->trees[i];
    float largest = 0;
    for (int64_t id = 0; id < at->count; ++id) largest = fmaxf(largest, fabsf(at->nodes[id].value));
    bounds[at->output] += largest;
  }
  bool ok = true;
  for (int64_t k = 0; k < loaded->outputs; ++k) {
    ok = ok && bounds[k] + fabsf(base_margin(loaded, k)) < FLT_MAX / 4;
  }
  free(bounds);
  return ok || REFUSE(why, DAMAGED "its base_score and leaves add up to more than %g", FLT_MAX / 4);
}

bool load_model(const char *path, model *loaded, failure *why) {
  *loaded = (model){0};
  source input;
  json_tokener *tokener = allocated(json_tokener_new());
  json_object *root = NULL;
  bool ok = open_source(&input, path, NULL, why) && parse_source(&input, tokener, &root, why);
  close_source(&input);
  json_tokener_free(tokener);

  json_object *learner = field_at(root, "learner");
  ok = ok && read_objective(learner, loaded, why) &&
       read_base_scores(text_at(learner, "learner_model_param/base_score"), loaded, why) &&
       read_schema(learner, loaded, why) &&
       read_trees(field_at(learner, "gradient_booster/model"), loaded, why) &&
       check_sums(loaded, why);
  json_object_put(root);
  return ok;
}
