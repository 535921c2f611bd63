#include "boosting/round.h"

#include "kernels/kernels.h"
#include "support/float_text.h"
#include "support/heap.h"

static rowpart_status reserve_leaf_values(learner *self, int64_t nodes) {
  if (nodes > self->leaves.nodes) {
    self->leaves.values = POOL_ARRAY(&self->memory, float, nodes);
    self->leaves.nodes = nodes;
  }
  return self->memory.status;
}

/* Stores the quantile of each leaf of the grower's partition in `leaves.values`. */
static rowpart_status find_quantiles(learner *self, const float *values, const float *weights,
                                     int64_t nodes) {
  TRY(reserve_leaf_values(self, nodes));
  rowpart_quantile_options options;
  rowpart_quantile_options_init(&options);
  // As it was typed: the float nearest 0.3 is higher, and would skip the third of ten equal
  // weights.
  options.alpha = strtod(format_float(self->options->quantile_alpha).text, NULL);
  options.weights = weights;
  options.reduce = self->options->all_reduce.reduce;
  options.reduce_state = self->options->all_reduce.state;
  return rowpart_leaf_quantiles(rowpart_grower_partitioner(self->grower), values,
                                self->training.job.rows, &options, self->leaves.values, nodes);
}

static rowpart_status find_best_constants(learner *self, const dataset *data, float *scores) {
  rowpart_context *context = self->memory.context;
  const loss_job *job = &self->training.job;
  if (!has_quantile_leaves(job->goal)) {
    find_base_scores(job->goal, data, rowpart_context_threads(context), scores);
    return ROWPART_OK;
  }
  TRY(rowpart_partitioner_reset(rowpart_grower_partitioner(self->grower), job->rows, 0));
  for (int64_t k = 0; k < self->labels; ++k) {
    TRY(find_quantiles(self, job->labels + k * job->rows, job->weights, 1));
    TRY(rowpart_download(context, &scores[k], self->leaves.values, sizeof *scores));
  }
  return ROWPART_OK;
}

static rowpart_status take_rows(learner *self, const dataset *data, exact_sum *loss,
                                scored_rows *scored) {
  pool *memory = &self->memory;
  const int64_t rows = data->features.rows;
  scored->weight = weight_of(data) * (double)self->labels;
  loss_job *job = &scored->job;
  *job = (loss_job){.goal = self->options->goal,
                    .rows = rows,
                    .outputs = self->outputs,
                    .quantile_alpha = self->options->quantile_alpha,
                    .loss = loss};
  job->labels = on_device(memory, data->labels, self->labels * rows * sizeof(float));
  job->weights = on_device(memory, data->weights, rows * sizeof(float));
  job->pairs = POOL_ARRAY(memory, rowpart_pair, self->outputs * rows);
  if (has_quantile_leaves(job->goal))
    job->residuals = POOL_ARRAY(memory, float, self->labels *rows);
  return memory->status;
}

/* The kernels take one label at a time. */
static loss_job job_of_label(const learner *self, const scored_rows *scored, int64_t label) {
  loss_job job = scored->job;
  const int64_t first = label * job.rows;
  job.outputs /= self->labels;
  job.labels += first;
  job.margins += first;
  job.pairs += first;
  if (job.row_keys) job.row_keys += label;
  if (job.residuals) job.residuals += first;
  if (job.drawn_weights) job.drawn_weights += first;
  return job;
}

static rowpart_status start_scoring(learner *self, const model *start, scored_rows *scored) {
  TRY(start_margins(&self->memory, start, scored->job.rows, &scored->margins));
  scored->job.margins = scored->margins.data;
  return ROWPART_OK;
}

uint8_t *feature_mask_in(const learner *self, void *sampling, int64_t output) {
  return (uint8_t *)sampling + self->outputs * sizeof(uint64_t) + output * self->features;
}

rowpart_status create_learner(const binned_table *binned, const dataset *data,
                              const dataset *validation, const boost_options *options, model *start,
                              learner *self) {
  *self = (learner){.memory = {.context = binned->context},
                    .options = options,
                    .binned = binned,
                    .labels = data->label_count,
                    .outputs = start->outputs,
                    .features = data->features.columns,
                    .has_validation = validation,
                    .leaves.eta = options->tree.eta};
  rowpart_tree_init(&self->grown);
  rowpart_grower_options growing = options->tree;
  growing.reduce = options->all_reduce.reduce;
  growing.reduce_state = options->all_reduce.state;
  // On a CPU, the partition gives each row's leaf much sooner than a walk down the tree does.
  growing.lends_partition = has_quantile_leaves(options->goal) ||
                            rowpart_context_device(binned->context) == ROWPART_DEVICE_CPU;
  TRY(rowpart_grower_create(rowpart_cuts_layout(binned->cuts), data->features.rows, &growing,
                            &self->grower));
  TRY(create_forest(binned->context, start, &self->forest));
  self->losses = POOL_ARRAY(&self->memory, round_losses, 1);
  TRY(self->memory.status);
  TRY(take_rows(self, data, &self->losses->training, &self->training));
  if (isnan(options->base_score)) TRY(find_best_constants(self, data, start->base_scores));
  TRY(start_scoring(self, start, &self->training));
  if (validation) {
    self->validation_values = values_on_device(&self->memory, &validation->features);
    TRY(take_rows(self, validation, &self->losses->validation, &self->validation));
    TRY(start_scoring(self, start, &self->validation));
  }
  if (options->subsample < 1 || options->colsample < 1) {
    self->sampling_bytes = self->outputs * (sizeof(uint64_t) + self->features);
    self->sampling = pool_allocate(&self->memory, self->sampling_bytes);
  }
  if (options->subsample < 1) {
    self->training.job.row_keys = self->sampling;
    self->training.job.row_numbers =
        on_device(&self->memory, data->row_numbers, data->features.rows * sizeof(uint32_t));
    if (has_quantile_leaves(options->goal))
      self->training.job.drawn_weights =
          POOL_ARRAY(&self->memory, float, self->labels * data->features.rows);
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
                  options->colsample, self->features, feature_mask_in(self, sampling, k));
  }
}

rowpart_status queue_losses(learner *self) {
  rowpart_context *context = self->memory.context;
  TRY(rowpart_fill(context, self->losses, 0, sizeof *self->losses));
  for (int64_t label = 0; label < self->labels; ++label) {
    loss_job job = job_of_label(self, &self->training, label);
    TRY(kernels_of(context)->compute_loss(context, &job));
    if (!self->has_validation) continue;
    job = job_of_label(self, &self->validation, label);
    TRY(kernels_of(context)->compute_loss(context, &job));
  }
  return sum_on_device(&self->options->all_reduce, context, self->losses, sizeof *self->losses);
}

/* Gives the latest tree's leaves their quantiles, in the forest and in `leaves.values`. */
static rowpart_status refit_leaves(learner *self, int64_t label) {
  rowpart_context *context = self->memory.context;
  const loss_job job = job_of_label(self, &self->training, label);
  const shrink_job *leaves = &self->leaves;
  TRY(find_quantiles(self, job.residuals, job.drawn_weights ? job.drawn_weights : job.weights,
                     self->grown.max_nodes));
  TRY(kernels_of(context)->shrink_leaves(context, leaves));
  return rowpart_forest_set_leaf_values(self->forest, -1, leaves->values, leaves->nodes, 1);
}

/* For a tree in host memory. */
static rowpart_status copy_leaf_values(learner *self) {
  const rowpart_tree *grown = &self->grown;
  TRY(reserve_leaf_values(self, grown->max_nodes));
  for (int32_t node = 0; node < *grown->node_count; ++node)
    self->leaves.values[node] = grown->nodes[node].value;
  return ROWPART_OK;
}

static rowpart_status queue_tree(learner *self, int32_t output) {
  const loss_job *job = &self->training.job;
  const rowpart_bins *bins = self->binned->bins;
  rowpart_training_set set;
  rowpart_training_set_init(&set, rowpart_bins_matrix(bins), job->pairs + output * job->rows);
  set.column_major = rowpart_bins_column_major(bins);
  if (self->options->colsample < 1)
    set.feature_mask = feature_mask_in(self, self->sampling, output);
  TRY(rowpart_grow_tree(self->grower, &set, &self->grown));

  rowpart_append_options appending;
  rowpart_append_options_init(&appending);
  appending.output = output;
  appending.cuts = self->binned->cuts;
  TRY(rowpart_forest_append(self->forest, &self->grown, &appending));

  float *margins = (float *)self->training.margins.data + output * job->rows;
  rowpart_partitioner *partition = rowpart_grower_partitioner(self->grower);
  if (!partition)
    return rowpart_apply_tree(self->memory.context, &self->grown, set.matrix, margins, 1, NULL);
  TRY(has_quantile_leaves(job->goal) ? refit_leaves(self, output) : copy_leaf_values(self));
  return rowpart_partitioner_add_leaf_values(partition, self->leaves.values, self->leaves.nodes,
                                             margins, job->rows, 1);
}

rowpart_status queue_round(learner *self) {
  for (int32_t output = 0; output < self->outputs; ++output) TRY(queue_tree(self, output));
  if (self->has_validation) {
    rowpart_predict_options latest;
    rowpart_predict_options_init(&latest);
    latest.first_tree = -self->outputs;
    TRY(rowpart_forest_predict_array(self->forest, &self->validation_values, &latest,
                                     &self->validation.margins, NULL));
  }
  return queue_losses(self);
}

void free_learner(learner *self) {
  rowpart_forest_destroy(self->forest);
  rowpart_grower_destroy(self->grower);
  free_pool(&self->memory);
}
