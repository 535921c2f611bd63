/* The host queues a batch of rounds, waits once, and then reads their losses. The trees stay in
 * a forest on the device until the end. */
#include "boosting/boost.h"

#include <float.h>

#include "device/captured_graph.h"
#include "device/device.h"
#include "support/clock.h"
#include "support/heap.h"
#include "support/smaller.h"

enum { MOST_BATCH_ROUNDS = 64, FEWEST_RESERVED_ROUNDS = 4, MOST_RESERVED_BYTES = 128 << 20 };
#define SECONDS_BETWEEN_REPORTS 0.1

typedef struct booster {
  learner work;
  captured_graph round;
  int64_t batch_limit;
  /* The forest has room for the trees up to this round, or may grow while they are appended. */
  int64_t last_reserved_round;
  /* In device memory, one for each round of a batch. */
  char *samplings;
  round_losses *losses;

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
  for (int64_t i = 0; i < count; ++i) {
    if (work->sampling) {
      TRY(rowpart_copy(self->round.context, work->sampling,
                       self->samplings + i * work->sampling_bytes, work->sampling_bytes));
    }
    TRY(first + i == 0 ? queue_losses(work) : run_captured_graph(&self->round));
    TRY(rowpart_copy(self->round.context, &self->losses[i], work->losses, sizeof *work->losses));
  }
  return ROWPART_OK;
}

static double metric_of(const scored_rows *scored, const exact_sum *loss) {
  const double mean = total_of(loss) / scored->weight;
  return scored->job.goal == SQUARED_ERROR ? sqrt(mean) : mean;
}

static round_report read_round(booster *self, int64_t round, const round_losses *losses) {
  const learner *work = &self->work;
  round_report report = {round, metric_of(&work->training, &losses->training), NAN};
  if (work->has_validation) report.validation = metric_of(&work->validation, &losses->validation);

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
  round_losses losses[MOST_BATCH_ROUNDS];
  const rowpart_status status =
      rowpart_download(self->round.context, losses, self->losses, count * sizeof *losses);
  // After the loss overflows, later rounds fail on their infinite gradients. Read the losses
  // anyway, so that the overflow is reported as the cause.
  const bool is_readable =
      status == ROWPART_OK || status == ROWPART_ERROR_DATA || status == ROWPART_ERROR_WORKERS;
  for (int64_t i = 0; is_readable && i < count && !self->has_overflowed; ++i) {
    const round_report report = read_round(self, first + i, &losses[i]);
    if (status == ROWPART_OK && self->progress.on_round) {
      self->progress.on_round(self->progress.state, &report);
    }
  }
  return status;
}

static size_t margin_bytes(const scored_rows *scored) {
  return scored->job.outputs * scored->job.rows * sizeof(float);
}

static rowpart_status prepare(booster *self) {
  learner *work = &self->work;
  const bool can_capture = rowpart_context_device(self->round.context) == ROWPART_DEVICE_CUDA &&
                           !rowpart_grower_waits(work->grower) && !work->options->all_reduce.waits;
  const bool stops_early = work->options->patience && work->has_validation;
  self->batch_limit = can_capture && !stops_early ? MOST_BATCH_ROUNDS : 1;
  self->last_reserved_round = can_capture ? 1 : work->options->rounds;
  self->losses = POOL_ARRAY(&work->memory, round_losses, self->batch_limit);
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
  return rowpart_copy(self->round.context, self->best_margins, validation->margins.data,
                      margin_bytes(validation));
}

/* A graph cannot grow the forest, and does not outlive its growth. So this makes room for as many
 * rounds of the largest possible trees as a budget allows, and has the graph captured anew. */
static rowpart_status reserve_rounds(booster *self) {
  const learner *work = &self->work;
  const int64_t nodes = work->trees * work->grown->max_nodes;
  const int64_t words = work->trees * work->grown->set_word_count;
  const int64_t values = work->tree_outputs > 1 ? work->tree_outputs * nodes : 0;
  const int64_t bytes =
      (int64_t)(nodes * sizeof(rowpart_node) + words * sizeof(uint32_t) + values * sizeof(float));
  const int64_t rounds = smaller(work->options->rounds - self->last_reserved_round,
                                 FEWEST_RESERVED_ROUNDS + MOST_RESERVED_BYTES / bytes);
  self->last_reserved_round += rounds;
  free_captured_graph(&self->round);
  self->round.should_capture = true;
  return rowpart_forest_reserve(work->forest, rounds * work->trees, rounds * nodes, rounds * words,
                                rounds * values);
}

/* The trees were grown on the table's columns. */
static void name_features(const dataset *data, const rowpart_forest_table *trees) {
  if (!data->column_features) return;
  for (rowpart_node *node = trees->nodes; node < trees->nodes + trees->node_count; ++node) {
    if (!is_leaf(node)) node->split.feature = feature_in_column(data, node->split.feature);
  }
}

static rowpart_status run_rounds(booster *self) {
  const boost_options *options = self->work.options;
  boost_result *result = self->result;
  TRY(prepare(self));
  TRY(run_batch(self, 0, 1));
  if (options->explained && !is_done(self))
    TRY(rank_root(&self->work, options->explained, &result->explained));
  for (int64_t count = 1; !is_done(self);) {
    if (result->rounds_run == self->last_reserved_round) TRY(reserve_rounds(self));
    const double start = seconds_now();
    TRY(run_batch(self, result->rounds_run + 1,
                  smaller(count, self->last_reserved_round - result->rounds_run)));
    const bool is_long = seconds_now() - start >= SECONDS_BETWEEN_REPORTS;
    // The ranks must queue the same rounds.
    if (count < self->batch_limit && !max_over_ranks(is_long))
      count = smaller(4 * count, self->batch_limit);
  }
  if (self->has_overflowed) return ROWPART_OK;
  TRY(download_trees(self->work.forest, rowpart_context_threads(self->round.context),
                     &result->trained));
  result->trained.forest.tree_count = result->kept.round * self->work.trees;
  name_features(self->work.data, &result->trained.forest);
  if (self->work.outputs > 1) move_base_scores_into_trees(&result->trained);
  return ROWPART_OK;
}

static rowpart_status fetch_margins(const booster *self) {
  const learner *work = &self->work;
  const scored_rows *evaluated = work->has_validation ? &work->validation : &work->training;
  self->result->margins = NEW_ARRAY(float, evaluated->job.outputs * evaluated->job.rows);
  return rowpart_download(self->round.context, self->result->margins,
                          self->best_margins ? self->best_margins : evaluated->margins.data,
                          margin_bytes(evaluated));
}

bool boost(const binned_table *binned, const dataset *data, const dataset *validation,
           const boost_options *options, progress_callback progress, boost_result *result,
           failure *why) {
  rowpart_context *context = binned->context;
  const double start = seconds_now();
  *result = (boost_result){.trained = start_model(data, options->goal, options->base_score)};
  result->trained.quantile_alpha = options->quantile_alpha;
  booster self = {.progress = progress, .result = result};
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
  free_learner(&self.work);
  return ok;
}

void free_boost_result(boost_result *result) {
  free_model(&result->trained);
  free(result->margins);
  free_root_candidates(&result->explained);
}
