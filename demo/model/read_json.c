#include <float.h>

#include "input/source.h"
#include "model/read_schema.h"
#include "model/read_tree.h"
#include "model/xgboost_json.h"
#include "support/heap.h"
#include "support/smaller.h"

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

/* XGBoost's objectives that predict from their trees just as one of ours does. */
static const struct {
  const char *name;
  objective goal;
  bool predicts_class;
} known_objectives[] = {
    {"reg:squarederror", SQUARED_ERROR, false},  {"reg:absoluteerror", SQUARED_ERROR, false},
    {"reg:quantileerror", SQUARED_ERROR, false}, {"reg:pseudohubererror", SQUARED_ERROR, false},
    {"binary:logistic", LOGISTIC, false},        {"reg:logistic", LOGISTIC, false},
    {"multi:softprob", SOFTMAX, false},          {"multi:softmax", SOFTMAX, true}};

static bool find_objective(const char *name, model *loaded, failure *why) {
  char names[200] = "";
  for (size_t i = 0; i < sizeof known_objectives / sizeof *known_objectives; ++i) {
    if (!strcmp(name, known_objectives[i].name)) {
      loaded->goal = known_objectives[i].goal;
      loaded->predicts_class = known_objectives[i].predicts_class;
      return true;
    }
    const size_t used = strlen(names);
    snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", known_objectives[i].name);
  }
  return REFUSE(why, "the objective %.40s is not supported, only %s", name, names);
}

static bool read_objective(json_object *learner, model *loaded, failure *why) {
  const char *name = text_at(learner, "objective/name"),
             *booster = text_at(learner, "gradient_booster/name");
  if (!*name || !*booster)
    return REFUSE(why, "it is not an XGBoost model: it has no objective or booster");
  // XGBoost 3.3 keeps dropout's weights in the first place, and later versions in the second.
  if (strcmp(booster, "gbtree") != 0 || field_at(learner, "gradient_booster/weight_drop") ||
      field_at(learner, "gradient_booster/model/weight_drop")) {
    return REFUSE(why, "the booster %.40s is not supported, only gbtree without dropout", booster);
  }
  if (!find_objective(name, loaded, why)) return false;
  const char *const labels_path = "learner_model_param/num_target";
  int64_t *labels = &loaded->columns.labels;
  *labels = 1;
  if (field_at(learner, labels_path) &&
      !get_count(learner, labels_path, 1, loaded->goal == SOFTMAX ? 1 : MAX_LABELS, labels, why)) {
    return false;
  }
  if (*labels > 1 && !strcmp(name, objective_names[QUANTILE_ERROR]))
    return REFUSE(why, "models of several quantiles (quantile_alpha) are not supported");
  loaded->outputs = *labels;
  return loaded->goal != SOFTMAX ||
         get_count(learner, "learner_model_param/num_class", 2, MAX_CLASSES, &loaded->outputs, why);
}

/* XGBoost 3.2 and later keep a logistic base score within 1e-6 of 0 and 1, where earlier versions
 * and rowpart use it as it is. The upper bound gives the margin that XGBoost's rounding does. */
static float clamp_probability(json_object *root, float score) {
  const float lowest = 1e-6f, highest = 1 - 9 * FLT_EPSILON;
  const bool is_ours = *text_at(root, "learner/attributes/" OTHER_COLUMNS_ATTRIBUTE);
  const bool has_margin = FLT_MIN <= score && score < 1;
  if (has_margin && (is_ours || is_version_before(root, 3, 2))) return score;
  return score < lowest ? lowest : score > 1 - lowest ? highest : score;
}

/* One number for every output, or one for each, with or without brackets. */
static bool read_base_scores(json_object *root, model *loaded, failure *why) {
  const char *text = text_at(root, "learner/learner_model_param/base_score");
  float *scores = loaded->base_scores = NEW_ARRAY(float, loaded->outputs);
  const char *next = text + (*text == '[');
  int64_t count = 0;
  for (char *end; count < loaded->outputs; next = end + (*end == ',')) {
    const float score = strtof(next, &end);
    const bool fits = loaded->goal == LOGISTIC ? 0 <= score && score <= 1 : isfinite(score);
    if (end == next || !fits) break;
    scores[count++] = loaded->goal == LOGISTIC ? clamp_probability(root, score) : score;
  }
  for (int64_t k = 1; count == 1 && k < loaded->outputs; ++k) scores[k] = scores[0];
  return ((count == 1 || count == loaded->outputs) && !strcmp(next, *text == '[' ? "]" : "")) ||
         REFUSE(why, DAMAGED "base_score is \"%.60s\"", text);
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

/* XGBoost 2.0 and later list where each round ends. Before that, all rounds were equally large. */
static bool read_rounds(json_object *learner, model *loaded, failure *why) {
  json_object *forest = field_at(learner, "gradient_booster/model");
  const char *const parallel_path = "gbtree_model_param/num_parallel_tree";
  int64_t parallel = 1;
  if (field_at(forest, parallel_path) &&
      !get_count(forest, parallel_path, 1, INT32_MAX, &parallel, why))
    return false;
  const bool is_listed = length_of(field_at(forest, "iteration_indptr")) > 0;
  const int64_t trees = loaded->forest.tree_count;
  loaded->round_ends = NEW_ARRAY(int64_t, trees);
  for (int64_t start = 0, end; start < trees; start = end) {
    end =
        smaller(start + parallel * (loaded->outputs / loaded->forest.trees[start].outputs), trees);
    if (is_listed &&
        !get_integer(forest, "iteration_indptr", loaded->rounds + 1, start + 1, trees, &end, why))
      return false;
    loaded->round_ends[loaded->rounds++] = end;
  }
  // A model that was cut down after early stopping can keep an attribute that no longer fits it.
  int64_t best;
  failure ignored;
  if (get_count(learner, "attributes/best_iteration", 0, loaded->rounds - 1, &best, &ignored)) {
    loaded->best_rounds = best + 1;
  }
  return true;
}

/* No prediction can then overflow, and nor can the difference of two. */
static bool check_sums(const model *loaded, failure *why) {
  double *bounds = NEW_ARRAY(double, loaded->outputs);
  for (int64_t i = 0; i < loaded->forest.tree_count; ++i) {
    const tree at = tree_of(loaded, i);
    for (int64_t k = 0; k < at.outputs; ++k) {
      float largest = 0;
      for (int64_t id = 0; id < at.count; ++id)
        largest = fmaxf(largest, fabsf(values_of(&at, id)[k]));
      bounds[at.output + k] += largest;
    }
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
  rowpart_forest_table_init(&loaded->forest);
  source input;
  json_tokener *tokener = allocated(json_tokener_new());
  json_object *root = NULL;
  bool ok = open_source(&input, path, NULL, why) && parse_source(&input, tokener, &root, why);
  close_source(&input);
  json_tokener_free(tokener);

  json_object *learner = field_at(root, "learner");
  ok = ok && read_objective(learner, loaded, why) && read_base_scores(root, loaded, why) &&
       read_schema(root, loaded, why) &&
       read_trees(field_at(learner, "gradient_booster/model"), loaded, why) &&
       read_rounds(learner, loaded, why) && check_sums(loaded, why);
  json_object_put(root);
  return ok;
}
