#include "boosting/boost.h"

#include "boosting/device_array.h"
#include "boosting/loss.h"
#include "support/heap.h"

boost_options default_boost_options(void) {
  boost_options options = {.base_score = NAN,
                           .rounds = 100,
                           .max_bin = 256,
                           .tree = {.eta = 0.3f, .max_depth = 6, .histogram_bytes = 64 << 20}};
  rowpart_rank_options_init(&options.tree.ranking);
  return options;
}

typedef struct booster {
  rowpart_context *context;
  const boost_options *options;
  int64_t rows;
  const float *labels;
  float *margins, *losses;
  rowpart_pair *pairs;
  device_array device_margins, device_pairs;
  grower *trees;
  double mean_loss;
} booster;

/* Takes the loss and its derivatives at the current margins. */
static void evaluate(booster *self, int64_t round) {
  const objective goal = self->options->goal;
  const int threads = rowpart_context_threads(self->context);
#pragma omp parallel for num_threads(threads)
  for (int64_t row = 0; row < self->rows; ++row) {
    const row_loss result = loss_at(goal, self->margins[row], self->labels[row]);
    self->losses[row] = result.loss;
    self->pairs[row] = result.pair;
  }
  self->mean_loss = mean_of(self->losses, self->rows, threads);
  if (!self->options->on_round) return;
  self->options->on_round(round, goal == LOGISTIC ? "logloss" : "rmse",
                          goal == LOGISTIC ? self->mean_loss : sqrt(self->mean_loss));
}

/* Stops early if the loss is no longer finite. */
static rowpart_status run_rounds(booster *self, const binned_table *binned, model *trained) {
  rowpart_context *context = self->context;
  TRY(create_grower(context, binned, &self->options->tree, &self->trees));
  const float base_margin = margin_of(trained->goal, trained->base_score);
  for (int64_t row = 0; row < self->rows; ++row) self->margins[row] = base_margin;
  TRY(upload_array(context, &self->device_margins, self->margins, self->rows * sizeof(float)));
  evaluate(self, 0);

  for (int64_t round = 1; round <= self->options->rounds && isfinite(self->mean_loss); ++round) {
    TRY(upload_array(context, &self->device_pairs, self->pairs, self->rows * sizeof(rowpart_pair)));
    TRY(grow_tree(self->trees, self->device_pairs.data, self->device_margins.data,
                  add_tree(trained)));
    TRY(rowpart_download(context, self->margins, self->device_margins.data,
                         self->rows * sizeof(float)));
    evaluate(self, round);
  }
  return ROWPART_OK;
}

bool boost(rowpart_context *context, const dataset *data, const boost_options *options,
           model *trained, failure *why) {
  const table *features = &data->features;
  const int threads = rowpart_context_threads(context);
  *trained = (model){.goal = options->goal,
                     .base_score = isnan(options->base_score)
                                       ? best_base_score(options->goal, data, threads)
                                       : options->base_score,
                     .features = features->columns,
                     .feature_names = features->names};
  binned_table binned = bin_table(features, (int32_t)options->max_bin, threads);
  booster self = {.context = context,
                  .options = options,
                  .rows = features->rows,
                  .labels = data->labels,
                  .margins = NEW_ARRAY(float, features->rows),
                  .losses = NEW_ARRAY(float, features->rows),
                  .pairs = NEW_ARRAY(rowpart_pair, features->rows)};
  const rowpart_status status = run_rounds(&self, &binned, trained);

  destroy_grower(self.trees);
  rowpart_free(context, self.device_margins.data);
  rowpart_free(context, self.device_pairs.data);
  free(self.margins);
  free(self.losses);
  free(self.pairs);
  free_binned_table(&binned);
  if (status != ROWPART_OK) return REFUSE(why, "%s", rowpart_context_error(context));
  return isfinite(self.mean_loss) ||
         REFUSE(why, "the loss overflowed in round %" PRId64 "; lower --eta, or raise --lambda",
                trained->tree_count);
}
