#include "boosting/explain.h"

#include "support/heap.h"

static rowpart_status sum_root(const learner *work, rowpart_partitioner *rows, pool *memory,
                               rowpart_histograms *root) {
  const loss_job *job = &work->training.job;
  const rowpart_layout *layout = rowpart_cuts_layout(work->binned->cuts);
  rowpart_exponent_counts *counts = POOL_ARRAY(memory, rowpart_exponent_counts, 1);
  rowpart_scale *scale = POOL_ARRAY(memory, rowpart_scale, 1);
  const int64_t entries = rowpart_layout_entries(layout);
  rowpart_sums *sums = POOL_ARRAY(memory, rowpart_sums, entries);
  TRY(memory->status);
  TRY(rowpart_count_exponents(rows, job->pairs, job->rows, counts));
  TRY(sum_on_device(&work->options->all_reduce, memory->context, counts, sizeof *counts));
  TRY(rowpart_choose_scale(memory->context, counts, scale));
  rowpart_histograms_init(root, layout, scale, sums, 1);
  TRY(rowpart_build_histograms(root, rows, rowpart_bins_matrix(work->binned->bins), job->pairs));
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
  if (work->sampling)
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
