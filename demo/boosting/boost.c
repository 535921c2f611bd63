/* The host queues a batch of rounds, waits once, and then reads their trees and losses. */
#include "boosting/boost.h"

#include "device/captured_graph.h"
#include "device/device.h"
#include "support/clock.h"
#include "support/heap.h"
#include "support/smaller.h"

enum { MOST_BATCH_ROUNDS = 64, MOST_BATCH_BYTES = 16 << 20 };
#define SECONDS_BETWEEN_REPORTS 0.1

typedef struct booster {
  learner work;
  captured_graph round;
  result_buffer batch;
  int64_t batch_limit;
  char *samplings; /* in device memory, one for each round of a batch */

  progress_callback progress;
  boost_result *result;
  float *best_margins; /* of the validation rows, in device memory, if stopping early */
  bool has_overflowed;
} booster;

static rowpart_status queue_round_of(void *work) { return queue_round(work); }

static rowpart_status upload_samplings(booster *self, int64_t first, int64_t count) {
  const size_t each = self->work.sampling_bytes;
  if (each == 0) return ROWPART_OK;
  char *samplings = NEW_ARRAY(char, count *each);
  for (int64_t i = 0; i < count; ++i) draw_sampling(&self->work, first + i, samplings + i * each);
  const rowpart_status status =
      rowpart_upload(self->round.context, self->samplings, samplings, count * each);
  free(samplings);
  return status;
}

static rowpart_status queue_batch(booster *self, int64_t first, int64_t count) {
  learner *work = &self->work;
  TRY(upload_samplings(self, first, count));
  self->batch.size = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (work->sampling) {
      TRY(rowpart_copy(self->round.context, work->sampling,
                       self->samplings + i * work->sampling_bytes, work->sampling_bytes));
    }
    TRY(first + i == 0 ? queue_losses(work) : run_captured_graph(&self->round));
    TRY(append_result(&self->batch, work->results.bytes, work->results.size));
  }
  return ROWPART_OK;
}

/* Turns a test on bins into one on the values that they stand for. */
static void convert_to_float_split(const binned_table *binned, const uint32_t *set_words,
                                   tree *grown, rowpart_split *split) {
  const rowpart_split on_bins = *split;
  split->flags &= ROWPART_SPLIT_MISSING_LEFT;
  if (!(on_bins.flags & ROWPART_SPLIT_CATEGORICAL)) {
    split->threshold = threshold_of(binned, on_bins.feature, on_bins.bin);
    return;
  }
  const int32_t codes = binned->bins[on_bins.feature].count;
  const bool is_set_left = on_bins.flags & ROWPART_SPLIT_SET_LEFT;
  uint32_t *right = add_set(grown, split, codes);
  for (int32_t code = 0; code < codes; ++code) {
    if (is_in_set(set_words, on_bins.set, code) != is_set_left) put_in_set(right, code);
  }
}

/* These two move `next` past what they read. Every result is a whole number of 32-bit words. */
static void read_tree(booster *self, int64_t output, const char **next) {
  const rowpart_tree *shape = &self->work.trees[output];
  const int32_t count = *(const int32_t *)*next;
  const char *nodes = *next + sizeof count;
  const uint32_t *set_words = (const uint32_t *)(nodes + shape->max_nodes * sizeof(rowpart_node));
  *next = (const char *)(set_words + shape->set_word_count);

  tree *grown = add_tree(&self->result->trained, output, count);
  memcpy(grown->nodes, nodes, count * sizeof(rowpart_node));
  for (rowpart_node *node = grown->nodes; node < grown->nodes + count; ++node) {
    if (!is_leaf(node)) convert_to_float_split(self->work.binned, set_words, grown, &node->split);
  }
}

static double read_metric(const scored_rows *scored, const char **next) {
  exact_sum loss;
  memcpy(&loss, *next, sizeof loss);
  *next += sizeof loss;
  const double mean = total_of(&loss) / scored->weight;
  return scored->job.goal == SQUARED_ERROR ? sqrt(mean) : mean;
}

static round_report read_round(booster *self, int64_t round, const char **next) {
  const learner *work = &self->work;
  for (int64_t k = 0; round > 0 && k < work->outputs; ++k) read_tree(self, k, next);
  round_report report = {round, read_metric(&work->training, next), NAN};
  if (work->validation.margins) report.validation = read_metric(&work->validation, next);

  boost_result *result = self->result;
  result->rounds_run = round;
  if (!self->best_margins || round <= 1 || report.validation < result->kept.validation) {
    result->kept = report;
  }
  // A gain can be as large as the whole squared error, and the grower skips one that overflows.
  const double squared = report.training * report.training * work->training.weight;
  self->has_overflowed = !isfinite(report.training) ||
                         (work->training.job.goal == SQUARED_ERROR && squared > FLT_MAX / 4);
  return report;
}

static rowpart_status read_batch(booster *self, int64_t first, int64_t count) {
  char *results = NEW_ARRAY(char, self->batch.size);
  const rowpart_status status =
      rowpart_download(self->round.context, results, self->batch.bytes, self->batch.size);
  // After the loss overflows, later rounds fail on their infinite gradients. Read the results
  // anyway, so that the overflow is reported as the cause.
  const bool is_readable =
      status == ROWPART_OK || status == ROWPART_ERROR_DATA || status == ROWPART_ERROR_WORKERS;
  const char *next = results;
  for (int64_t i = 0; is_readable && i < count && !self->has_overflowed; ++i) {
    const round_report report = read_round(self, first + i, &next);
    if (status == ROWPART_OK && self->progress.on_round) {
      self->progress.on_round(self->progress.state, &report);
    }
  }
  free(results);
  return status;
}

static size_t margin_bytes(const scored_rows *scored) {
  return scored->job.outputs * scored->job.rows * sizeof(float);
}

static rowpart_status prepare(booster *self) {
  learner *work = &self->work;
  self->round.never_waits = !rowpart_grower_waits(work->grower) && !work->options->all_reduce.waits;
  const bool stops_early = work->options->patience && work->validation.margins;
  const bool runs_ahead = self->round.never_waits && !stops_early &&
                          rowpart_context_device(self->round.context) == ROWPART_DEVICE_CUDA;
  self->batch_limit = runs_ahead ? MOST_BATCH_ROUNDS : 1;
  self->samplings = pool_allocate(&work->memory, self->batch_limit * work->sampling_bytes);
  if (stops_early)
    self->best_margins = pool_allocate(&work->memory, margin_bytes(&work->validation));
  return work->memory.status;
}

static bool is_done(const booster *self) {
  const boost_result *result = self->result;
  const boost_options *options = self->work.options;
  return self->has_overflowed || result->rounds_run == options->rounds ||
         (self->best_margins && result->rounds_run - result->kept.round >= options->patience);
}

static rowpart_status run_batch(booster *self, int64_t first, int64_t count) {
  TRY(queue_batch(self, first, count));
  TRY(read_batch(self, first, count));
  if (!self->best_margins || self->result->kept.round < first) return ROWPART_OK;
  const scored_rows *validation = &self->work.validation;
  return rowpart_copy(self->round.context, self->best_margins, validation->margins,
                      margin_bytes(validation));
}

static rowpart_status run_rounds(booster *self) {
  const boost_options *options = self->work.options;
  boost_result *result = self->result;
  TRY(prepare(self));
  TRY(run_batch(self, 0, 1));
  if (options->explained && !is_done(self))
    TRY(rank_root(&self->work, options->explained, &result->explained));
  for (int64_t count = 1; !is_done(self);) {
    const double start = seconds_now();
    TRY(run_batch(self, result->rounds_run + 1,
                  smaller(count, options->rounds - result->rounds_run)));
    const bool is_long = seconds_now() - start >= SECONDS_BETWEEN_REPORTS ||
                         self->batch.size >= MOST_BATCH_BYTES / 4;
    // The ranks must queue the same rounds.
    if (count < self->batch_limit && !max_over_ranks(is_long))
      count = smaller(4 * count, self->batch_limit);
  }
  keep_trees(&result->trained, result->kept.round * self->work.outputs);
  if (options->goal == SOFTMAX) move_base_scores_into_trees(&result->trained);
  return ROWPART_OK;
}

static rowpart_status fetch_margins(const booster *self) {
  const learner *work = &self->work;
  const scored_rows *evaluated = work->validation.margins ? &work->validation : &work->training;
  self->result->margins = NEW_ARRAY(float, evaluated->job.outputs * evaluated->job.rows);
  return rowpart_download(self->round.context, self->result->margins,
                          self->best_margins ? self->best_margins : evaluated->margins,
                          margin_bytes(evaluated));
}

bool boost(binned_table *binned, const dataset *data, const dataset *validation,
           const boost_options *options, progress_callback progress, boost_result *result,
           failure *why) {
  rowpart_context *context = binned->memory.context;
  const double start = seconds_now();
  *result = (boost_result){.trained = start_model(data, options->goal, options->base_score,
                                                  rowpart_context_threads(context))};
  booster self = {.batch = {.context = context}, .progress = progress, .result = result};
  self.round =
      (captured_graph){.context = context, .queue_work = queue_round_of, .state = &self.work};
  rowpart_status status =
      create_learner(binned, data, validation, options, &result->trained, &self.work);
  if (status == ROWPART_OK) status = run_rounds(&self);
  result->seconds = seconds_now() - start;
  if (status == ROWPART_OK) status = fetch_margins(&self);

  const bool ok =
      self.has_overflowed
          ? REFUSE(why, "the loss overflowed in round %" PRId64 "; %s", result->rounds_run,
                   result->rounds_run ? "lower --eta, or raise --lambda"
                                      : "scale the labels or the weights down")
          : succeeded(context, status, why);
  free_captured_graph(&self.round);
  free_result_buffer(&self.batch);
  free_learner(&self.work);
  return ok;
}

void free_boost_result(boost_result *result) {
  free_model(&result->trained);
  free(result->margins);
  free_root_candidates(&result->explained);
}
