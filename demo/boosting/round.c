#include "boosting/round.h"

#include "kernels/kernels.h"
#include "support/float_text.h"
#include "support/heap.h"
#include "support/smaller.h"

static rowpart_status reserve_leaf_values(learner *self, int64_t nodes) {
  if (nodes > self->leaves.nodes) {
    self->leaves.values = POOL_ARRAY(&self->memory, float, nodes);
    self->leaves.nodes = nodes;
  }
  return self->memory.status;
}

/* Stores the quantile of each leaf of the partition in `leaves.values`. */
static rowpart_status find_quantiles(learner *self, rowpart_partitioner *partition,
                                     const float *values, const float *weights, int64_t nodes) {
  TRY(reserve_leaf_values(self, nodes));
  rowpart_quantile_options options;
  rowpart_quantile_options_init(&options);
  // As it was typed: the float nearest 0.3 is higher, and would skip the third of ten equal
  // weights.
  options.alpha = strtod(format_float(self->options->quantile_alpha).text, NULL);
  options.weights = weights;
  options.reduce = self->options->all_reduce.reduce;
  options.reduce_state = self->options->all_reduce.state;
  return rowpart_leaf_quantiles(partition, values, self->training.job.rows, &options,
                                self->leaves.values, nodes);
}

static rowpart_status find_best_constants(learner *self, const dataset *data, float *scores) {
  rowpart_context *context = self->memory.context;
  const loss_job *job = &self->training.job;
  if (!has_quantile_leaves(job->goal)) {
    find_base_scores(job->goal, data, rowpart_context_threads(context), scores);
    return ROWPART_OK;
  }
  rowpart_partitioner *partition = rowpart_grower_partitioner(self->grower);
  TRY(rowpart_partitioner_reset(partition, job->rows, 0));
  for (int64_t k = 0; k < self->labels; ++k) {
    TRY(find_quantiles(self, partition, job->labels + k * job->rows, job->weights, 1));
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

static uint64_t *seed_in(const learner *self, void *sampling, int64_t tree_in_round) {
  return (uint64_t *)sampling + self->outputs + tree_in_round;
}

uint8_t *feature_mask_in(const learner *self, void *sampling, int64_t tree_in_round) {
  if (self->options->colsample == 1) return NULL;
  return (uint8_t *)seed_in(self, sampling, self->trees) + tree_in_round * self->features;
}

/* As many trees as the budget has room for, at two histograms for each leaf that they may have.
 * Workers and a lone thread take the trees in turn anyway. */
static int32_t count_group_trees(const learner *self, const rowpart_grower_options *growing,
                                 int64_t histograms) {
  const rowpart_context *context = self->memory.context;
  const bool is_lone_thread = rowpart_context_device(context) == ROWPART_DEVICE_CPU &&
                              rowpart_context_threads(context) == 1;
  if (growing->reduce || is_lone_thread) return 1;
  int64_t leaves = growing->max_leaves ? growing->max_leaves : INT32_MAX;
  if (growing->max_depth) leaves = smaller(leaves, (int64_t)1 << smaller(growing->max_depth, 31));
  const int64_t trees = smaller(smaller(self->trees, MOST_GROUP_TREES), histograms / (2 * leaves));
  return trees > 1 ? (int32_t)trees : 1;
}

/* A tree needs room for a few histograms, however large they are, and has no use for many more
 * than there are rows. */
static void fit_histograms(const learner *self, rowpart_grower_options *growing) {
  enum { FEWEST_HISTOGRAMS = 5 };
  const size_t planes = growing->outputs + (growing->min_samples_leaf > 1);
  const size_t each = planes * rowpart_layout_entries(rowpart_cuts_layout(self->binned->cuts)) *
                      sizeof(rowpart_sums);
  size_t *budget = &growing->histogram_bytes;
  growing->max_trees = count_group_trees(self, growing, (int64_t)(*budget / each));
  const size_t useful = FEWEST_HISTOGRAMS + 2 * rows_in_all(&self->data->features);
  if (*budget / each > useful) *budget = useful * each;
  if (*budget / each < FEWEST_HISTOGRAMS) *budget = FEWEST_HISTOGRAMS * each;
}

static rowpart_status create_grower(learner *self) {
  const boost_options *options = self->options;
  rowpart_context *context = self->memory.context;
  const int64_t rows = self->data->features.rows;
  rowpart_grower_options growing = options->tree;
  growing.outputs = (int32_t)self->tree_outputs;
  growing.reduce = options->all_reduce.reduce;
  growing.reduce_state = options->all_reduce.state;
  // On a CPU, the partition gives each row's leaf much sooner than a walk down the tree does. But
  // workers that lend it make a reduction for each leaf-wise split.
  const bool prefers_partition = growing.outputs == 1 &&
                                 rowpart_context_device(context) == ROWPART_DEVICE_CPU &&
                                 !(growing.reduce && growing.policy == ROWPART_GROW_LEAFWISE);
  growing.lends_partition = has_quantile_leaves(options->goal) || prefers_partition;
  fit_histograms(self, &growing);
  self->group_trees = growing.max_trees;
  growing.may_wait = growing.max_trees == 1;  // trees that wait take turns
  TRY(rowpart_grower_create(rowpart_cuts_layout(self->binned->cuts), rows, &growing,
                            &self->grower));
  if (growing.outputs == 1) return ROWPART_OK;
  self->row_leaves = POOL_ARRAY(&self->memory, int32_t, rows);
  TRY(self->memory.status);
  // A tree that fails leaves them as they were, and they are read all the same.
  return rowpart_fill(context, self->row_leaves, 0, rows * sizeof(int32_t));
}

rowpart_status create_learner(const binned_table *binned, const dataset *data,
                              const dataset *validation, const boost_options *options, model *start,
                              learner *self) {
  *self = (learner){.memory = {.context = binned->context},
                    .options = options,
                    .data = data,
                    .binned = binned,
                    .labels = data->label_count,
                    .outputs = start->outputs,
                    .trees = options->has_vector_leaves ? 1 : start->outputs,
                    .tree_outputs = options->has_vector_leaves ? start->outputs : 1,
                    .features = data->features.columns,
                    .has_validation = validation,
                    .leaves.eta = options->tree.eta};
  for (int i = 0; i < MOST_GROUP_TREES; ++i) rowpart_tree_init(&self->grown[i]);
  TRY(create_grower(self));
  TRY(create_forest(binned->context, start, self->features, &self->forest));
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
  if (options->subsample < 1 || options->colsample < 1 || samples_within_trees(options)) {
    const int64_t mask_bytes = options->colsample < 1 ? self->trees * self->features : 0;
    self->sampling_bytes = (self->outputs + self->trees + (mask_bytes + 7) / 8) * sizeof(uint64_t);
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

/* Selection sampling: takes each feature with probability (still wanted) / (still to come). Empty
 * features take part, unless there are more than a dense table can have: they would take too long.
 */
static void draw_features(uint64_t key, float share, const dataset *data, uint8_t *mask) {
  const int64_t columns = data->features.columns;
  const bool counts_empty = data->columns.features <= MAX_COLUMNS;
  const int64_t count = counts_empty ? data->columns.features : columns;
  int64_t wanted = (int64_t)fmaxf(1, share * (float)count);
  for (int64_t i = 0, column = 0; column < columns; ++i) {
    const bool is_drawn = (int64_t)(draw(key, i) % (uint64_t)(count - i)) < wanted;
    wanted -= is_drawn;
    if (!counts_empty || i == feature_in_column(data, column)) mask[column++] = is_drawn;
  }
}

void draw_sampling(const learner *self, int64_t round, void *sampling) {
  const boost_options *options = self->options;
  // A round ends by computing the next round's gradients, so it samples the next round's rows.
  for (int64_t k = 0; k < self->outputs; ++k) {
    const int64_t next_tree = round * self->trees + k / self->tree_outputs;
    ((uint64_t *)sampling)[k] = sampling_key(options->seed, next_tree, SAMPLED_ROWS);
  }
  for (int64_t i = 0; i < self->trees; ++i) {
    const int64_t number = (round - 1) * self->trees + i;
    *seed_in(self, sampling, i) = sampling_key(options->seed, number, SAMPLED_WITHIN_TREE);
    uint8_t *mask = feature_mask_in(self, sampling, i);
    if (mask)
      draw_features(sampling_key(options->seed, number, SAMPLED_FEATURES), options->colsample,
                    self->data, mask);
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

/* Gives the forest's latest tree its leaves' quantiles, there and in `leaves.values`. */
static rowpart_status refit_leaves(learner *self, rowpart_partitioner *partition, int64_t nodes,
                                   int64_t label) {
  rowpart_context *context = self->memory.context;
  const loss_job job = job_of_label(self, &self->training, label);
  const shrink_job *leaves = &self->leaves;
  TRY(find_quantiles(self, partition, job.residuals,
                     job.drawn_weights ? job.drawn_weights : job.weights, nodes));
  TRY(kernels_of(context)->shrink_leaves(context, leaves));
  return rowpart_forest_set_leaf_values(self->forest, -1, leaves->values, leaves->nodes, 1);
}

/* For a tree in host memory. */
static rowpart_status copy_leaf_values(learner *self, const rowpart_tree *grown) {
  TRY(reserve_leaf_values(self, grown->max_nodes));
  for (int32_t node = 0; node < *grown->node_count; ++node)
    self->leaves.values[node] = grown->nodes[node].value;
  return ROWPART_OK;
}

static rowpart_status add_vector_leaves(learner *self, const rowpart_tree *grown,
                                        const rowpart_matrix *bins) {
  rowpart_context *context = self->memory.context;
  TRY(rowpart_apply_tree(context, grown, bins, NULL, 1, self->row_leaves));
  const add_job job = {bins->rows, self->outputs, self->row_leaves, grown->values,
                       self->training.margins.data};
  return kernels_of(context)->add_leaves(context, &job);
}

rowpart_gradients gradients_of(const learner *self, int64_t tree_in_round) {
  const loss_job *job = &self->training.job;
  rowpart_gradients gradients;
  rowpart_gradients_init(&gradients, job->pairs + tree_in_round * job->rows, job->rows,
                         (int32_t)self->tree_outputs);
  gradients.row_stride = 1;
  gradients.output_stride = job->rows;
  return gradients;
}

/* Adds one of the latest group's trees to the forest and the margins. A tree's first output is also
 * its place in the round. */
static rowpart_status keep_tree(learner *self, int32_t in_group, int32_t output) {
  const loss_job *job = &self->training.job;
  const rowpart_matrix *bins = rowpart_bins_matrix(self->binned->bins);
  const rowpart_tree *grown = &self->grown[in_group];
  rowpart_append_options appending;
  rowpart_append_options_init(&appending);
  appending.output = output;
  appending.cuts = self->binned->cuts;
  TRY(rowpart_forest_append(self->forest, grown, &appending));

  if (self->tree_outputs > 1) return add_vector_leaves(self, grown, bins);
  float *margins = (float *)self->training.margins.data + output * job->rows;
  rowpart_partitioner *partition = rowpart_grower_partitioner_at(self->grower, in_group);
  if (!partition) return rowpart_apply_tree(self->memory.context, grown, bins, margins, 1, NULL);
  TRY(has_quantile_leaves(job->goal) ? refit_leaves(self, partition, grown->max_nodes, output)
                                     : copy_leaf_values(self, grown));
  return rowpart_partitioner_add_leaf_values(partition, self->leaves.values, self->leaves.nodes,
                                             margins, job->rows, 1);
}

static rowpart_status queue_group(learner *self, int32_t first, int32_t count) {
  const rowpart_bins *bins = self->binned->bins;
  rowpart_gradients gradients[MOST_GROUP_TREES];
  rowpart_training_set sets[MOST_GROUP_TREES] = {0};
  for (int32_t i = 0; i < count; ++i) {
    gradients[i] = gradients_of(self, first + i);
    rowpart_training_set_init(&sets[i], rowpart_bins_matrix(bins), NULL);
    sets[i].gradients = &gradients[i];
    sets[i].column_major = rowpart_bins_column_major(bins);
    sets[i].feature_mask = feature_mask_in(self, self->sampling, first + i);
    if (self->sampling) sets[i].seed = seed_in(self, self->sampling, first + i);
  }
  TRY(rowpart_grow_trees(self->grower, sets, count, self->grown));
  for (int32_t i = 0; i < count; ++i) TRY(keep_tree(self, i, first + i));
  return ROWPART_OK;
}

rowpart_status queue_round(learner *self) {
  for (int32_t first = 0; first < self->trees; first += self->group_trees)
    TRY(queue_group(self, first, (int32_t)smaller(self->group_trees, self->trees - first)));
  if (self->has_validation) {
    rowpart_predict_options latest;
    rowpart_predict_options_init(&latest);
    latest.first_tree = -self->trees;
    TRY(rowpart_forest_predict(self->forest, &self->validation_values, &latest,
                               &self->validation.margins, NULL));
  }
  return queue_losses(self);
}

void free_learner(learner *self) {
  rowpart_forest_destroy(self->forest);
  rowpart_grower_destroy(self->grower);
  free_pool(&self->memory);
}
