#include "cli/train.h"

#include <stdlib.h>

#include "model/xgboost_json.h"
#include "support/replace_file.h"

static void say_loss(int64_t round, const char *metric, double loss) {
  say("round %" PRId64 ": %s %.6g", round, metric, loss);
}

/* All that was decided about the file, so that a wrong guess shows. */
static void describe_data(const char *path, const dataset *data) {
  const table *features = &data->features;
  say("%s: %" PRId64 " rows, %" PRId64 " features, %s, the label in column %" PRId64, path,
      features->rows, features->columns, features->names ? "a header" : "no header",
      data->label_column);
  if (features->title_lines) say("title lines skipped: %" PRId64, features->title_lines);
  if (data->unlabelled_rows)
    say("rows skipped for having no label: %" PRId64, data->unlabelled_rows);
}

static bool save_model(const char *path, const model *trained, failure *why) {
  if (!path) {
    say("the model was not saved; --model FILE would save it");
    return true;
  }
  char *json = model_to_json(trained);
  const bool ok = replace_file(path, json, why);
  free(json);
  if (ok) say("wrote %s", path);
  return ok;
}

static bool blame_file(const char *path, failure *why) {
  const failure cause = *why;
  return REFUSE(why, "%s: %s", path, cause.message);
}

static bool fit(rowpart_context *context, const train_options *options, const dataset *data,
                failure *why) {
  describe_data(options->data_path, data);
  boost_options boosting = options->boosting;
  boosting.on_round = say_loss;
  if (!options->has_objective) boosting.goal = objective_for(data);
  if (!check_labels(boosting.goal, data, why)) return blame_file(options->data_path, why);
  if (boosting.goal == LOGISTIC && (boosting.base_score <= 0 || boosting.base_score >= 1)) {
    return REFUSE(why, "--base-score is %g, but for %s it must lie strictly between 0 and 1",
                  boosting.base_score, objective_names[LOGISTIC]);
  }
  say("training %s on %s", objective_names[boosting.goal], rowpart_context_device_name(context));

  model trained;
  const bool ok = boost(context, data, &boosting, &trained, why) &&
                  save_model(options->model_path, &trained, why);
  free_model(&trained);
  return ok;
}

bool train(const train_options *options, failure *why) {
  if (options->model_path) {
    if (is_same_file(options->model_path, options->data_path)) {
      return REFUSE(why, "--model %s would overwrite the data", options->model_path);
    }
    if (!can_replace_file(options->model_path, why)) return false;
  }
  _Static_assert(sizeof why->message >= ROWPART_MESSAGE_SIZE, "room for the library's message");
  rowpart_context *context;
  if (rowpart_context_create(&options->context, &context, why->message) != ROWPART_OK) return false;

  dataset data;
  const bool ok = load_dataset(options->data_path, options->text, options->label, &data, why)
                      ? fit(context, options, &data, why)
                      : blame_file(options->data_path, why);
  free_dataset(&data);
  rowpart_context_destroy(context);
  return ok;
}
