#include "cli/train.h"

#include <float.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/describe.h"
#include "cli/interactions.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "device/device.h"
#include "input/match_schema.h"
#include "model/xgboost_json.h"
#include "support/clock.h"
#include "support/replace_file.h"
#include "support/say.h"

typedef struct training {
  const train_options *options;
  boost_options boosting;
  device processor;
  dataset data, validation;
  binned_table binned;
  boost_result result;
  double reading_seconds, binning_seconds;
  size_t binning_bytes, boosting_bytes;
} training;

/* A label that is nearly unique to each row is probably an ID, and each class costs a tree
 * a round. */
static bool check_for_identifiers(const dataset *data, failure *why) {
  enum { FEWEST_IDENTIFIERS = 20 };
  const int64_t classes = data->columns.classes.count, rows = rows_in_all(&data->features);
  return classes < FEWEST_IDENTIFIERS || 2 * classes <= rows ||
         REFUSE(why,
                "the label, column %" PRId64 ", has %" PRId64 " classes in %" PRId64
                " rows, so it may only identify them; choose another with --label, or pass "
                "--objective %s",
                data->label->column, classes, rows, objective_names[SOFTMAX]);
}

static void warn_of_names_that_xgboost_refuses(const word_list *names) {
  listing refused = {0};
  for (int64_t i = 0; i < names->count; ++i) {
    if (strpbrk(names->words[i], "[]<")) list_item(&refused, "\"%s\"", names->words[i]);
  }
  if (refused.count == 0) return;
  say("note: XGBoost's DMatrix refuses feature names with [, ] or <; to predict there, rename %s, "
      "or pass validate_features=False with unnamed columns",
      refused.text);
}

static bool read_training_file(training *self, failure *why) {
  const train_options *options = self->options;
  dataset *data = &self->data;
  if (!load_dataset(options->data_path, options->common.text, options->columns, data, why))
    return false;
  describe_file(options->data_path, data, &data->columns);
  if (!options->has_objective) self->boosting.goal = objective_for(data);
  if (!code_labels(self->boosting.goal, data, why)) return false;
  if (!options->has_objective && !check_for_identifiers(data, why)) return false;
  describe_words(data);
  if (options->model_path) warn_of_names_that_xgboost_refuses(&data->columns.names);
  return true;
}

static bool read_validation_file(training *self, failure *why) {
  const char *path = self->options->validation_path;
  if (!load_validation(path, self->options->common.text, &self->data, &self->validation, why))
    return false;
  describe_file(path, &self->validation, &self->data.columns);
  return self->data.columns.classes.count ||
         check_quantities(self->boosting.goal, &self->validation, why);
}

static bool read_files(training *self, failure *why) {
  const train_options *options = self->options;
  const double start = seconds_now();
  if (!read_training_file(self, why)) return prefix_path(file_name(options->data_path), why);
  if (options->validation_path && !read_validation_file(self, why)) {
    return prefix_path(file_name(options->validation_path), why);
  }
  drop_empty_features(&self->data, options->validation_path ? &self->validation : NULL);
  self->reading_seconds = seconds_now() - start;
  return true;
}

static bool check_against_data(training *self, failure *why) {
  boost_options *boosting = &self->boosting;
  const schema *columns = &self->data.columns;
  const bool has_vectors =
      boosting->has_vector_leaves && count_outputs(boosting->goal, &self->data) > 1;
  if (has_vectors && has_quantile_leaves(boosting->goal)) {
    return REFUSE(
        why, "--multi-strategy multi_output_tree does not support %s, whose leaves are quantiles",
        objective_names[boosting->goal]);
  }
  if (boosting->goal == LOGISTIC && (boosting->base_score < FLT_MIN || boosting->base_score >= 1)) {
    return REFUSE(why, "--base-score is %g, but for %s it must lie strictly between 0 and 1",
                  boosting->base_score, objective_names[LOGISTIC]);
  }
  if (boosting->monotone_count > columns->features) {
    return REFUSE(
        why, "--monotone-constraints has %" PRId64 " values, but there are %" PRId64 " features",
        boosting->monotone_count, columns->features);
  }
  for (int64_t feature = 0; feature < boosting->monotone_count; ++feature) {
    if (!boosting->monotone[feature]) continue;
    if (has_vectors)
      return REFUSE(why,
                    "--multi-strategy multi_output_tree does not support --monotone-constraints");
    if (!words_of(&columns->categories, feature)->count) continue;
    return REFUSE(why,
                  "--monotone-constraints gives a direction to %s, whose categories have no order",
                  name_of(columns, feature).text);
  }
  const char *interactions = self->options->interactions;
  return !interactions || find_interactions(interactions, &self->data, &boosting->tree, why);
}

/* On a small table, threads spend longer waiting for each other than working. So do more threads on
 * a machine than it has processors. */
static bool fit_threads(training *self, failure *why) {
  enum { VALUES_WORTH_THREADS = 1 << 16 };
  rowpart_context_options options = self->options->common.context;
  if (self->processor.gpu || options.threads) return true;
  const table *features = &self->data.features;
  const long share = sysconf(_SC_NPROCESSORS_ONLN) / this_process().local_ranks;
  options.threads =
      stored_values(features) < VALUES_WORTH_THREADS || share < 1 ? 1 : (int32_t)share;
  if (options.threads >= rowpart_context_threads(self->processor.context)) return true;
  close_device(&self->processor);
  options.device = ROWPART_DEVICE_CPU;
  return open_device(&self->processor, options, why);
}

static bool fit(training *self, failure *why) {
  rowpart_context *context = self->processor.context;
  say("training %s%s on %s", objective_names[self->boosting.goal],
      self->options->has_objective ? "" : ", chosen from the labels,",
      rowpart_context_device_name(context));
  reducer *all_reduce = &self->boosting.all_reduce;
  open_reducer(context, all_reduce);
  const double start = seconds_now();
  if (!succeeded(context, bin_table(context, &self->data, &self->boosting, &self->binned), why))
    return false;
  self->binning_seconds = seconds_now() - start;
  self->binning_bytes = read_and_reset_peak_bytes(&self->processor);

  progress line;
  const bool ok =
      boost(&self->binned, &self->data, self->options->validation_path ? &self->validation : NULL,
            &self->boosting, start_progress(&line, &self->boosting), &self->result, why);
  end_progress(&line);
  if (ok) close_reducer(all_reduce);
  self->boosting_bytes = read_and_reset_peak_bytes(&self->processor);
  return ok;
}

static void print_json(FILE *file, const void *trained) {
  print_model(file, trained);
  fputc('\n', file);
}

static bool summarise(training *self, failure *why) {
  const train_options *options = self->options;
  boost_result *result = &self->result;
  if (self->boosting.patience) {
    say("%s after round %" PRId64 ", and kept the trees up to the best, round %" PRId64,
        result->rounds_run < self->boosting.rounds ? "stopped early" : "ended", result->rounds_run,
        result->kept.round);
  }
  rowpart_context *context = self->processor.context;
  const dataset *evaluated = options->validation_path ? &self->validation : &self->data;
  if (!succeeded(context, say_quality(context, evaluated, result), why)) return false;
  say_features_by_gain(&result->trained, &self->data);
  if (self->boosting.explained) print_candidates(&result->explained, &self->binned, &self->data);

  say("time: reading %.3f s, binning %.3f s, boosting %.4f s", self->reading_seconds,
      self->binning_seconds, result->seconds);
  if (self->processor.gpu) {
    say("peak GPU memory: %.0f MB while binning, %.0f MB once binned",
        (double)self->binning_bytes / 1e6, (double)self->boosting_bytes / 1e6);
  }
  if (options->model_path) say("wrote %s", options->model_path);
  if (!options->model_path) say("the model was not saved; --model FILE would save it");
  return true;
}

bool train(const train_options *options, failure *why) {
  training self = {.options = options, .boosting = options->boosting};
  const char *path = this_process().rank == 0 ? options->model_path : NULL;
  if (options->common.context.device != ROWPART_DEVICE_CPU) choose_gpu_for_rank();
  const char *const inputs[] = {options->data_path, options->validation_path, NULL};
  bool ok = (!path || can_replace_file(path, inputs, why)) &&
            open_device(&self.processor, options->common.context, why) && read_files(&self, why) &&
            check_against_data(&self, why);
  if (ok) say_why_no_gpu(&self.processor);
  ok = ok && fit_threads(&self, why) && fit(&self, why) &&
       (!path || replace_file(path, print_json, &self.result.trained, why)) &&
       summarise(&self, why);
  free_interactions(&self.boosting.tree);
  free_boost_result(&self.result);
  free_binned_table(&self.binned);
  free_dataset(&self.validation);
  free_dataset(&self.data);
  close_device(&self.processor);
  return ok;
}
