/* The host queues a batch of rounds, waits once, and then reads their trees and losses. */
#include "boosting/boost.h"

#include "device/device.h"
#include "support/clock.h"
#include "support/heap.h"

enum { MOST_BATCH_ROUNDS = 64, MOST_BATCH_BYTES = 16 << 20 };
#define SECONDS_BETWEEN_REPORTS 0.1

typedef struct booster {
  learner work;
  routine round;
  journal batch;
  int64_t batch_limit;
  char *plans; /* in device memory, one for each round of a batch */

  listener progress;
  model *trained;
  round_report latest;
  bool has_overflowed;
} booster;

static rowpart_status queue_round_of(void *work) { return queue_round(work); }

static rowpart_status upload_plans(booster *self, int64_t first, int64_t count) {
  const size_t each = self->work.plan_bytes;
  if (each == 0) return ROWPART_OK;
  char *plans = NEW_ARRAY(char, count *each);
  for (int64_t i = 0; i < count; ++i) plan_round(&self->work, first + i, plans + i * each);
  const rowpart_status status =
      rowpart_upload(self->round.context, self->plans, plans, count * each);
  free(plans);
  return status;
}

static rowpart_status queue_batch(booster *self, int64_t first, int64_t count) {
  learner *work = &self->work;
  TRY(upload_plans(self, first, count));
  self->batch.size = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (work->plan) {
      TRY(rowpart_copy(self->round.context, work->plan, self->plans + i * work->plan_bytes,
                       work->plan_bytes));
    }
    TRY(first + i == 0 ? queue_losses(work) : run_routine(&self->round));
    TRY(append(&self->batch, work->results.bytes, work->results.size));
  }
  return ROWPART_OK;
}

/* These two move `next` past what they read. Nothing in a journal is aligned. */
static void read_tree(booster *self, int64_t output, const char **next) {
  const rowpart_tree *shape = &self->work.trees[output];
  int32_t count;
  memcpy(&count, *next, sizeof count);
  const char *nodes = *next + sizeof count, *sets = nodes + shape->max_nodes * sizeof(rowpart_node);
  *next = sets + shape->set_word_count * sizeof(uint32_t);

  tree *grown = add_tree(self->trained, output);
  for (int32_t id = 0; id < count; ++id) {
    rowpart_node from;
    memcpy(&from, nodes + id * sizeof from, sizeof from);
    const rowpart_split *split = &from.split;
    node *to = add_node(grown);
    *to = (node){.parent = from.parent,
                 .left = split->left,
                 .right = split->right,
                 .value = from.value,
                 .weight = from.weight,
                 .gain = from.gain,
                 .hessian = from.hessian};
    if (split->left == ROWPART_NO_NODE) continue;
    to->feature = split->feature;
    to->missing_left = split->flags & ROWPART_SPLIT_MISSING_LEFT;
    to->value = threshold_of(self->work.binned, split->feature, split->bin);
  }
}

static double read_metric(const scored_rows *scored, const char **next) {
  exact_sum loss;
  memcpy(&loss, *next, sizeof loss);
  *next += sizeof loss;
  const double mean = total_of(&loss) / scored->weight;
  return scored->job.goal == SQUARED_ERROR ? sqrt(mean) : mean;
}

static void read_round(booster *self, int64_t round, const char **next) {
  for (int64_t k = 0; round > 0 && k < self->work.outputs; ++k) read_tree(self, k, next);
  self->latest = (round_report){round, read_metric(&self->work.training, next)};
  self->has_overflowed = !isfinite(self->latest.training);
}

static rowpart_status read_batch(booster *self, int64_t first, int64_t count) {
  char *results = NEW_ARRAY(char, self->batch.size);
  const rowpart_status status =
      rowpart_download(self->round.context, results, self->batch.bytes, self->batch.size);
  // Rounds queued behind an overflow are refused for their gradients, so look for that cause.
  const bool is_readable = status == ROWPART_OK || status == ROWPART_ERROR_DATA;
  const char *next = results;
  for (int64_t i = 0; is_readable && i < count && !self->has_overflowed; ++i) {
    read_round(self, first + i, &next);
    if (status == ROWPART_OK && self->progress.on_round) {
      self->progress.on_round(self->progress.state, &self->latest);
    }
  }
  free(results);
  return status;
}

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

static rowpart_status run_rounds(booster *self) {
  learner *work = &self->work;
  self->round.never_waits = !rowpart_grower_waits(work->grower);
  const bool runs_ahead =
      self->round.never_waits && rowpart_context_device(self->round.context) == ROWPART_DEVICE_CUDA;
  self->batch_limit = runs_ahead ? MOST_BATCH_ROUNDS : 1;
  self->plans = take_bytes(&work->memory, self->batch_limit * work->plan_bytes);
  TRY(work->memory.status);

  const int64_t last = work->options->rounds;
  for (int64_t first = 0, count = 1; first <= last && !self->has_overflowed;) {
    const double start = seconds_now();
    TRY(queue_batch(self, first, count));
    TRY(read_batch(self, first, count));
    first += count;
    if (seconds_now() - start < SECONDS_BETWEEN_REPORTS && first > 1 &&
        self->batch.size < MOST_BATCH_BYTES / 4) {
      count = smaller(4 * count, self->batch_limit);
    }
    count = smaller(count, last + 1 - first);
  }
  return ROWPART_OK;
}

bool boost(const binned_table *binned, const dataset *data, const boost_options *options,
           listener progress, model *trained, failure *why) {
  rowpart_context *context = binned->memory.context;
  *trained = start_model(data, options->goal, options->base_score);
  booster self = {.batch = {.context = context}, .progress = progress, .trained = trained};
  self.round = (routine){.context = context, .queue_work = queue_round_of, .state = &self.work};
  rowpart_status status = create_learner(binned, data, options, trained, &self.work);
  if (status == ROWPART_OK) status = run_rounds(&self);
  const bool ok =
      self.has_overflowed
          ? REFUSE(why, "the loss overflowed in round %" PRId64 "; lower --eta, or raise --lambda",
                   self.latest.round)
          : succeeded(context, status, why);
  free_routine(&self.round);
  free_journal(&self.batch);
  free_learner(&self.work);
  return ok;
}
