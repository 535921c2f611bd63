#include "cli/train.h"

#include <stdlib.h>

#include "device/device.h"
#include "model/xgboost_json.h"
#include "support/clock.h"
#include "support/replace_file.h"

typedef struct training {
  const train_options *options;
  boost_options boosting;
  device processor;
  dataset data;
  binned_table binned;
  model trained;
  double reading_seconds, binning_seconds, boosting_seconds;
  size_t binning_bytes;
} training;

static void say_loss(void *state, const round_report *report) {
  const training *self = state;
  say("round %" PRId64 ": %s %.6g", report->round, metric_names[self->boosting.goal],
      report->training);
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

static bool check_paths(const train_options *options, failure *why) {
  if (!options->model_path) return true;
  if (is_same_file(options->model_path, options->data_path)) {
    return REFUSE(why, "--model %s would overwrite the data", options->model_path);
  }
  return can_replace_file(options->model_path, why);
}

static bool read_data(training *self, failure *why) {
  const train_options *options = self->options;
  const double start = seconds_now();
  if (!load_dataset(options->data_path, options->text, options->label, &self->data, why)) {
    return blame(options->data_path, why);
  }
  describe_data(options->data_path, &self->data);
  if (!options->has_objective) self->boosting.goal = objective_for(&self->data);
  if (!code_labels(self->boosting.goal, &self->data, why)) return blame(options->data_path, why);
  self->reading_seconds = seconds_now() - start;
  return true;
}

static bool check_against_data(const training *self, failure *why) {
  const boost_options *boosting = &self->boosting;
  if (boosting->goal == LOGISTIC && (boosting->base_score < FLT_MIN || boosting->base_score >= 1)) {
    return REFUSE(why, "--base-score is %g, but for %s it must lie strictly between 0 and 1",
                  boosting->base_score, objective_names[LOGISTIC]);
  }
  return boosting->monotone_count <= self->data.features.columns ||
         REFUSE(why,
                "--monotone-constraints has %" PRId64 " values, but there are %" PRId64 " features",
                boosting->monotone_count, self->data.features.columns);
}

static bool fit(training *self, failure *why) {
  rowpart_context *context = self->processor.context;
  say("training %s on %s", objective_names[self->boosting.goal],
      rowpart_context_device_name(context));
  const double start = seconds_now();
  const rowpart_status status =
      bin_table(context, &self->data.features, (int32_t)self->options->max_bin, &self->binned);
  if (!succeeded(context, status, why)) return false;
  self->binning_seconds = seconds_now() - start;
  self->binning_bytes = take_peak_bytes(&self->processor);

  const listener progress = {say_loss, self};
  const bool ok = boost(&self->binned, &self->data, &self->boosting, progress, &self->trained, why);
  self->boosting_seconds = seconds_now() - start - self->binning_seconds;
  return ok;
}

static void say_costs(const training *self) {
  say("time: reading %.3f s, binning %.3f s, boosting %.4f s", self->reading_seconds,
      self->binning_seconds, self->boosting_seconds);
  if (!self->processor.gpu) return;
  say("peak GPU memory: %.0f MB while binning, %.0f MB once binned",
      (double)self->binning_bytes / 1e6, (double)take_peak_bytes(&self->processor) / 1e6);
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

bool train(const train_options *options, failure *why) {
  training self = {.options = options, .boosting = options->boosting};
  bool ok = check_paths(options, why) && open_device(&self.processor, options->context, why) &&
            read_data(&self, why) && check_against_data(&self, why) && fit(&self, why);
  if (ok) say_costs(&self);
  ok = ok && save_model(options->model_path, &self.trained, why);
  free_model(&self.trained);
  free_binned_table(&self.binned);
  free_dataset(&self.data);
  close_device(&self.processor);
  return ok;
}
