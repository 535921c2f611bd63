#include "boosting/explain.h"

#include "support/heap.h"

static rowpart_status sum_root(const learner *work, rowpart_partitioner *rows, pool *memory,
                               rowpart_histograms *root) {
  const rowpart_layout *layout = rowpart_cuts_layout(work->binned->cuts);
  const rowpart_gradients gradients = gradients_of(work, 0);
  const int32_t outputs = gradients.outputs;
  const bool counts_rows = work->options->tree.min_samples_leaf > 1;
  rowpart_exponent_counts *counts = POOL_ARRAY(memory, rowpart_exponent_counts, outputs);
  rowpart_scale *scales = POOL_ARRAY(memory, rowpart_scale, outputs);
  const int64_t entries = (outputs + counts_rows) * rowpart_layout_entries(layout);
  rowpart_sums *sums = POOL_ARRAY(memory, rowpart_sums, entries);
  TRY(memory->status);
  TRY(rowpart_count_vector_exponents(rows, &gradients, counts));
  TRY(sum_on_device(&work->options->all_reduce, memory->context, counts, outputs * sizeof *counts));
  TRY(rowpart_choose_vector_scale(memory->context, counts, outputs, scales));
  rowpart_histograms_init(root, layout, scales, sums, 1);
  root->outputs = outputs;
  root->counts_rows = counts_rows;
  TRY(rowpart_build_vector_histograms(root, rows, rowpart_bins_matrix(work->binned->bins),
                                      &gradients));
  return sum_on_device(&work->options->all_reduce, memory->context, sums, entries * sizeof *sums);
}

/* `sampling` is round 1's, in host memory. */
static rowpart_status rank(const learner *work, const rowpart_histograms *root, void *sampling,
                           int64_t wanted, pool *memory, root_candidates *found) {
  const int64_t words = wanted * rowpart_layout_set_words(root->layout);
  rowpart_rank_options options;
  rowpart_rank_options_init(&options);
  options.rules = work->options->tree.rules;
  options.set_words = POOL_ARRAY(memory, uint32_t, words);
  options.min_samples_leaf = work->options->tree.min_samples_leaf;
  options.feature_mask = on_device(memory, feature_mask_in(work, sampling, 0), work->features);
  rowpart_candidate *best = POOL_ARRAY(memory, rowpart_candidate, wanted);
  int32_t *count = POOL_ARRAY(memory, int32_t, 1);
  TRY(memory->status);
  rowpart_context *context = memory->context;
  TRY(rowpart_fill(context, options.set_words, 0, words * sizeof(uint32_t)));
  TRY(rowpart_rank_splits(root, wanted, &options, best, count));

  found->best = NEW_ARRAY(rowpart_candidate, wanted);
  found->set_words = NEW_ARRAY(uint32_t, words);
  TRY(rowpart_download(context, found->best, best, wanted * sizeof *best));
  TRY(rowpart_download(context, found->set_words, options.set_words, words * sizeof(uint32_t)));
  return rowpart_download(context, &found->count, count, sizeof *count);
}

rowpart_status rank_root(const learner *work, int64_t wanted, root_candidates *found) {
  pool memory = {.context = work->memory.context};
  rowpart_partitioner_options options;
  rowpart_partitioner_options_init(&options);
  options.positions = false;
  rowpart_partitioner *rows;
  TRY(rowpart_partitioner_create(memory.context, work->training.job.rows, &options, &rows));
  char *sampling = NEW_ARRAY(char, work->sampling_bytes);
  if (work->sampling) draw_sampling(work, 1, sampling);

  rowpart_histograms root;
  rowpart_status status = sum_root(work, rows, &memory, &root);
  if (status == ROWPART_OK) status = rank(work, &root, sampling, wanted, &memory, found);
  free_pool(&memory);
  free(sampling);
  rowpart_partitioner_destroy(rows);
  return status;
}

void free_root_candidates(root_candidates *found) {
  free(found->best);
  free(found->set_words);
}
