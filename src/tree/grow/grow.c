/* The host's side of growing a tree: it queues the steps that step.h describes. If the limits allow
 * too many to queue, growth is *host-synced*: the host waits after each step, and sizes
 * the next. */
#include "tree/grow/grow.h"

#include "common/runtime/error.h"
#include "tree/data/matrix.h"
#include "tree/grow/choose.h"
#include "tree/grow/sparse_pairs_cpu.h"
#include "tree/grow/workers.h"

rowpart_status rp_read_tree_job(rowpart_grower *grower, const rowpart_training_set *given) {
  rp_tree_job *job = &grower->job;
  rowpart_context *context = grower->context;
  rowpart_training_set *set = &job->set;
  rowpart_training_set_init(set, NULL, NULL);
  RP_TRY(RP_READ_SIZED(context, rowpart_training_set, set, given, feature_mask));
  rowpart_histograms root;
  rowpart_histograms_init(&root, grower->layout, grower->growth.scale, NULL, 0);
  root.outputs = grower->growth.outputs;
  root.feature_mask = set->feature_mask;
  root.counts_rows = grower->growth.planes > root.outputs;
  RP_REQUIRE(context, !set->pairs || !set->gradients, ROWPART_ERROR_ARGUMENT,
             "the training set has both pairs and gradients");
  const rowpart_gradients pairs = rp_pairs_of_matrix(set->pairs, set->matrix);
  RP_TRY(rp_read_histogram_job(&root, grower->partitioner, set->matrix,
                               set->gradients ? set->gradients : &pairs, &job->histograms));

  const rowpart_matrix *matrix = &job->histograms.matrix, *columns = &job->columns;
  RP_TRY(rp_read_matrix(context, set->column_major ? set->column_major : matrix, &job->columns));
  RP_REQUIRE(context, columns->rows == matrix->rows && columns->features == matrix->features,
             ROWPART_ERROR_ARGUMENT,
             "column_major is %" PRId64 " x %" PRId64 ", but the matrix is %" PRId64 " x %" PRId64,
             columns->rows, columns->features, matrix->rows, matrix->features);
  RP_REQUIRE(context, columns->encoding != ROWPART_FLOAT_32, ROWPART_ERROR_ARGUMENT,
             "column_major holds floats, not bins");
  const bool has_same_codes = columns->encoding == matrix->encoding &&
                              columns->missing_bins == matrix->missing_bins &&
                              columns->missing_bin == matrix->missing_bin;
  if (has_same_codes && !columns->row_offsets && columns->row_stride == 1) {
    job->histograms.column_major = columns->elements;
    job->histograms.column_stride = columns->feature_stride;
  }
  job->histograms.likely_rows = set->bag ? set->bag_count : matrix->rows;
  if (!set->bag && set->bag_count == ROWPART_ALL_ROWS) {
    return rp_check_range(context, "the matrix's row count", matrix->rows, 0, grower->max_rows);
  }
  if (set->bag_count) RP_REQUIRE_POINTER(context, set->bag);
  return rp_check_range(context, "bag_count", set->bag_count, 0, grower->max_rows);
}

static bool sweeps_clear_build_buffer(const rowpart_grower *grower) {
  return grower->context->device == ROWPART_DEVICE_CUDA && grower->growth.planes == 1;
}

rowpart_status rp_choose_route(rowpart_grower *grower) {
  rp_tree_job *job = &grower->job;
  rp_growth *growth = &grower->growth;
  rp_histogram_job *root = &job->histograms;
  growth->fewest_built_rows = 0;
  if (root->matrix.row_offsets && rp_is_lone(grower, ROWPART_DEVICE_CPU))
    growth->fewest_built_rows = grower->fits_budget ? rp_fewest_built_rows(root) : INT64_MAX;
  job->builds_root = root->likely_rows >= growth->fewest_built_rows;
  if (job->builds_root) RP_TRY(rp_reserve_histograms(grower));
  job->widest_step = job->builds_root ? grower->widest_step : grower->widest_unbuilt_step;
  growth->feature_mask = job->set.feature_mask;
  growth->unmasked = root->unmasked = growth->feature_mask ? grower->unmasked : NULL;
  growth->limits.seed = job->set.seed;
  root->batch.sums = growth->build_buffer;
  root->batch.count = 1;
  root->skips_masked = true;
  root->sums_are_zero = sweeps_clear_build_buffer(grower);
  root->most_nodes = 2 * job->widest_step;
  return ROWPART_OK;
}

static rowpart_status sweep_small_pairs(const rowpart_grower *grower, const rp_histogram_job *job,
                                        rp_wave *built) {
  if (grower->workers.hook) return ROWPART_OK;
  return RP_BACKEND(grower->context, step)
      ->sweep_small(grower->context, &grower->growth, job, built->count, built);
}

static rowpart_status build(const rowpart_grower *grower, const rp_histogram_job *job) {
  const size_t bytes =
      (size_t)job->batch.count * rp_histogram_length(&job->batch) * sizeof(rowpart_sums);
  if (!sweeps_clear_build_buffer(grower)) RP_TRY(rp_clear_for_sum(grower, job->batch.sums, bytes));
  RP_TRY(rp_build_histograms(grower->context, job));
  return rp_sum_over_workers(grower, job->batch.sums, bytes);
}

/* The calls of a tree that use scratch memory need as much for the root as for any later step. */
static rowpart_status measure_scratch(const rowpart_grower *grower) {
  const rp_histogram_job *root = &grower->job.histograms;
  RP_TRY(rowpart_count_vector_exponents(grower->partitioner, &root->source.gradients,
                                        grower->exponents));
  RP_TRY(sweep_small_pairs(grower, root, &(rp_wave){.count = 1}));
  return grower->job.builds_root ? rp_build_histograms(grower->context, root) : ROWPART_OK;
}

rowpart_status rp_grow_root(rowpart_grower *grower) {
  rowpart_context *context = grower->context;
  if (context->measured_scratch) return measure_scratch(grower);
  const rp_tree_job *job = &grower->job;
  const rowpart_training_set *set = &job->set;
  const int64_t rows = job->columns.rows;
  RP_TRY(set->bag_count == ROWPART_ALL_ROWS
             ? rowpart_partitioner_reset(grower->partitioner, rows, 0)
             : rowpart_partitioner_reset_to_bag(grower->partitioner, set->bag, set->bag_count,
                                                ROWPART_MEMORY_DEVICE, 0));
  rowpart_exponent_counts *exponents = grower->exponents;
  const rowpart_gradients *gradients = &job->histograms.source.gradients;
  const size_t bytes = gradients->outputs * sizeof *exponents;
  RP_TRY(rp_clear_for_sum(grower, exponents, bytes));
  RP_TRY(rowpart_count_vector_exponents(grower->partitioner, gradients, exponents));
  RP_TRY(rp_sum_over_workers(grower, exponents, bytes));
  RP_TRY(rowpart_choose_vector_scale(context, exponents, gradients->outputs, grower->growth.scale));
  if (!job->builds_root) return rp_sweep_sparse_root(context, &grower->growth, &job->histograms);
  RP_TRY(build(grower, &job->histograms));
  RP_TRY(rp_share_error_state(grower));
  return RP_BACKEND(context, step)->start(context, &grower->growth);
}

static rowpart_status partition(rowpart_grower *grower, int32_t width) {
  const rp_growth *growth = &grower->growth;
  rowpart_batch batch;
  rowpart_batch_init(&batch, growth->splits, width, ROWPART_MEMORY_DEVICE);
  batch.set_words = growth->set_words;
  batch.set_word_count = (int64_t)grower->node_capacity * growth->layout.set_words;
  return rowpart_partitioner_split(grower->partitioner, &batch, &grower->job.columns);
}

/* No step follows the last to partition its splits. */
static rowpart_status finish_partition(rowpart_grower *grower, int32_t width) {
  return grower->growth.lends_partition ? partition(grower, width) : ROWPART_OK;
}

static rowpart_status partition_and_sweep(rowpart_grower *grower, int32_t width) {
  const rp_growth *growth = &grower->growth;
  RP_TRY(partition(grower, width));
  rp_histogram_job children = grower->job.histograms;
  children.nodes_are_leaves = children.rows_are_checked = true;
  children.has_listed_unmasked = children.skips_totals = true;
  /* Room for more nodes moves the partitioner's table. */
  RP_TRY(rowpart_partitioner_device_view(grower->partitioner, &children.source.tree));
  children.batch.nodes = growth->built_nodes;
  children.batch.count = width * growth->builds_per_split;
  rp_wave built = {.count = width};
  RP_TRY(sweep_small_pairs(grower, &children, &built));

  const int32_t widest = (int32_t)(grower->built_histograms / growth->builds_per_split);
  for (rp_wave wave = built; grower->job.builds_root && wave.first < built.count;
       wave.first += widest) {
    wave.count = built.count - wave.first < widest ? built.count - wave.first : widest;
    children.batch.nodes = growth->built_nodes + (int64_t)wave.first * growth->builds_per_split;
    children.batch.count = wave.count * growth->builds_per_split;
    RP_TRY(build(grower, &children));
    RP_TRY(RP_BACKEND(grower->context, step)->sweep_built(grower->context, growth, wave));
  }
  return ROWPART_OK;
}

static rowpart_status select_and_choose(rowpart_grower *grower, int32_t width, int32_t next_width) {
  return RP_BACKEND(grower->context, step)
      ->select_and_choose(grower->context, &grower->growth, width, next_width);
}

/* Queues every step that the limits allow, and never waits. */
static rowpart_status grow_queued(rowpart_grower *grower) {
  int32_t width = 1;
  for (int32_t step = 0; step < grower->steps; ++step) {
    const int32_t next_width =
        step < grower->wide_steps ? rp_level_width(step, grower->widest_step) : 1;
    if (step > 0) RP_TRY(partition_and_sweep(grower, width));
    RP_TRY(select_and_choose(grower, width, next_width));
    width = next_width;
  }
  return finish_partition(grower, width);
}

/* Waits after each step, to learn whether the tree is finished and how wide the next step is. */
static rowpart_status grow_host_synced(rowpart_grower *grower) {
  const int32_t widest = grower->job.widest_step;
  rp_progress seen = {.node_count = 1};
  for (int32_t step = 0, width = 1;; ++step) {
    const int32_t next_width =
        grower->growth.is_leafwise ? rp_level_width(step, widest) : rp_nodes_due(&seen, widest);
    if (!grower->steps) RP_TRY(rp_reserve_nodes(grower, seen.node_count + 2 * (int64_t)next_width));
    if (step > 0) RP_TRY(partition_and_sweep(grower, width));
    RP_TRY(select_and_choose(grower, width, next_width));
    if (step < grower->unwatched_steps) {
      seen.splits = next_width;
    } else if (rowpart_grower_waits(grower)) {
      RP_TRY(rowpart_download(grower->context, &seen, grower->growth.progress, sizeof seen));
    } else {
      seen = *grower->growth.progress;
    }
    if (seen.is_finished) return finish_partition(grower, seen.splits);
    width = seen.splits ? seen.splits : 1;
  }
}

rowpart_status rp_grow_from_root(rowpart_grower *grower) {
  if (grower->context->measured_scratch) return measure_scratch(grower);
  const rp_wave root = {.count = grower->job.builds_root};
  RP_TRY(RP_BACKEND(grower->context, step)->sweep_built(grower->context, &grower->growth, root));
  return (rp_is_host_synced(grower) ? grow_host_synced : grow_queued)(grower);
}
