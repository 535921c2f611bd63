#include "boosting/round.h"

#include "kernels/kernels.h"
#include "support/heap.h"

static rowpart_status create_layout(learner *self) {
  const binned_table *binned = self->binned;
  int32_t *counts = NEW_ARRAY(int32_t, binned->features);
  bool *categorical = NEW_ARRAY(bool, binned->features);
  int8_t *monotone = NEW_ARRAY(int8_t, binned->features);
  for (int64_t feature = 0; feature < binned->features; ++feature) {
    counts[feature] = binned->bins[feature].count;
    categorical[feature] = binned->bins[feature].is_categorical;
    if (feature < self->options->monotone_count) {
      monotone[feature] = self->options->monotone[feature];
    }
  }
  rowpart_features features;
  rowpart_features_init(&features, counts, binned->features);
  features.categorical = categorical;
  features.monotone = monotone;
  const rowpart_status status =
      rowpart_layout_create(self->memory.context, &features, &self->layout);
  free(counts);
  free(categorical);
  free(monotone);
  return status;
}

/* Uploads one value and doubles the filled part by device copies, which beats uploading them all.
 */
static rowpart_status fill_floats(rowpart_context *context, float *array, int64_t count,
                                  float value) {
  if (count > 0) TRY(rowpart_upload(context, array, &value, sizeof value));
  for (int64_t done = 1; done < count; done *= 2) {
    const int64_t step = done < count - done ? done : count - done;
    TRY(rowpart_copy(context, array + done, array, step * sizeof value));
  }
  return ROWPART_OK;
}

static rowpart_status score_rows(learner *self, const dataset *data, const model *start,
                                 scored_rows *scored) {
  pool *memory = &self->memory;
  const int64_t rows = data->features.rows;
  scored->weight = weight_of(data);
  scored->margins = POOL_ARRAY(memory, float, self->outputs *rows);
  loss_job *job = &scored->job;
  *job = (loss_job){
      .goal = start->goal, .rows = rows, .outputs = self->outputs, .margins = scored->margins};
  job->labels = on_device(memory, data->labels, rows * sizeof(float));
  job->weights = on_device(memory, data->weights, rows * sizeof(float));
  job->pairs = POOL_ARRAY(memory, rowpart_pair, self->outputs * rows);
  job->loss = POOL_ARRAY(memory, exact_sum, 1);
  TRY(memory->status);
  for (int64_t k = 0; k < self->outputs; ++k) {
    TRY(fill_floats(memory->context, scored->margins + k * rows, rows, base_margin(start, k)));
  }
  return ROWPART_OK;
}

uint8_t *feature_mask_in(const learner *self, void *sampling, int64_t output) {
  return (uint8_t *)sampling + self->outputs * sizeof(uint64_t) + output * self->binned->features;
}

rowpart_status create_learner(binned_table *binned, const dataset *data, const dataset *validation,
                              const boost_options *options, const model *start, learner *self) {
  rowpart_context *context = binned->memory.context;
  *self = (learner){.memory = {.context = context},
                    .options = options,
                    .binned = binned,
                    .outputs = start->outputs,
                    .training.matrix = binned->by_row,
                    .results = {.context = context},
                    .trees = NEW_ARRAY(rowpart_tree, start->outputs)};
  TRY(create_layout(self));
  rowpart_grower_options growing = options->tree;
  growing.reduce = options->all_reduce.reduce;
  growing.reduce_state = options->all_reduce.state;
  TRY(rowpart_grower_create(self->layout, data->features.rows, &growing, &self->grower));
  TRY(score_rows(self, data, start, &self->training));
  if (validation) {
    TRY(bin_with_same_cuts(binned, &validation->features, &self->validation.matrix));
    TRY(score_rows(self, validation, start, &self->validation));
  }
  if (options->subsample < 1 || options->colsample < 1) {
    self->sampling_bytes = self->outputs * (sizeof(uint64_t) + binned->features);
    self->sampling = pool_allocate(&self->memory, self->sampling_bytes);
  }
  if (options->subsample < 1) {
    self->training.job.row_keys = self->sampling;
    self->training.job.row_numbers =
        on_device(&self->memory, data->row_numbers, data->features.rows * sizeof(uint32_t));
  }
  self->training.job.subsample = options->subsample;
  return self->memory.status;
}

/* Selection sampling: takes each feature with probability (still wanted) / (still to come). */
static void draw_features(uint64_t key, float share, int64_t features, uint8_t *mask) {
  int64_t wanted = (int64_t)fmaxf(1, share * (float)features);
  for (int64_t feature = 0; feature < features; ++feature) {
    mask[feature] = (int64_t)(draw(key, feature) % (uint64_t)(features - feature)) < wanted;
    wanted -= mask[feature];
  }
}

void draw_sampling(const learner *self, int64_t round, void *sampling) {
  const boost_options *options = self->options;
  for (int64_t k = 0; k < self->outputs; ++k) {
    // A round ends by computing the next round's gradients, so it samples the next round's rows.
    const int64_t next_tree = round * self->outputs + k;
    const uint64_t row_key = sampling_key(options->seed, next_tree, SAMPLED_ROWS);
    memcpy((char *)sampling + k * sizeof row_key, &row_key, sizeof row_key);
    draw_features(sampling_key(options->seed, next_tree - self->outputs, SAMPLED_FEATURES),
                  options->colsample, self->binned->features, feature_mask_in(self, sampling, k));
  }
}

static rowpart_status queue_loss(learner *self, const loss_job *job) {
  rowpart_context *context = self->memory.context;
  TRY(rowpart_fill(context, job->loss, 0, sizeof *job->loss));
  TRY(kernels_of(context)->compute_loss(context, job));
  TRY(sum_on_device(&self->options->all_reduce, context, job->loss, sizeof *job->loss));
  return append_result(&self->results, job->loss, sizeof *job->loss);
}

rowpart_status queue_losses(learner *self) {
  TRY(queue_loss(self, &self->training.job));
  return self->validation.margins ? queue_loss(self, &self->validation.job) : ROWPART_OK;
}

static rowpart_status apply_tree(learner *self, int64_t output, scored_rows *scored) {
  return rowpart_apply_tree(self->memory.context, &self->trees[output], &scored->matrix,
                            scored->margins + output * scored->job.rows, 1, NULL);
}

/* A deep tree reserves far more nodes than it uses. The CPU can read the count without waiting, and
 * so copies only the used ones. */
static void trim_view(rowpart_tree *grown) {
  grown->max_nodes = *grown->node_count;
  grown->set_word_count = 0;
  for (const rowpart_node *at = grown->nodes; at < grown->nodes + grown->max_nodes; ++at) {
    if (is_leaf(at) || !(at->split.flags & ROWPART_SPLIT_CATEGORICAL)) continue;
    const int64_t end = (int64_t)at->split.set.offset + at->split.set.words;
    if (end > grown->set_word_count) grown->set_word_count = end;
  }
}

static rowpart_status queue_tree(learner *self, int64_t output) {
  const loss_job *job = &self->training.job;
  rowpart_training_set set;
  rowpart_training_set_init(&set, &self->binned->by_row, job->pairs + output * job->rows);
  set.column_major = &self->binned->by_feature;
  if (self->options->colsample < 1)
    set.feature_mask = feature_mask_in(self, self->sampling, output);

  rowpart_tree *grown = &self->trees[output];
  rowpart_tree_init(grown);
  TRY(rowpart_grow_tree(self->grower, &set, grown));
  TRY(apply_tree(self, output, &self->training));
  if (self->validation.margins) TRY(apply_tree(self, output, &self->validation));

  if (rowpart_context_device(self->memory.context) == ROWPART_DEVICE_CPU) trim_view(grown);
  TRY(append_result(&self->results, grown->node_count, sizeof(int32_t)));
  TRY(append_result(&self->results, grown->nodes, grown->max_nodes * sizeof(rowpart_node)));
  return append_result(&self->results, grown->set_words, grown->set_word_count * sizeof(uint32_t));
}

rowpart_status queue_round(learner *self) {
  self->results.size = 0;
  for (int64_t output = 0; output < self->outputs; ++output) TRY(queue_tree(self, output));
  return queue_losses(self);
}

void free_learner(learner *self) {
  rowpart_grower_destroy(self->grower);
  rowpart_layout_destroy(self->layout);
  free_result_buffer(&self->results);
  free_pool(&self->memory);
  free(self->trees);
}
