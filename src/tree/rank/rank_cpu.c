#include "tree/rank/rank.h"
#include "tree/rank/sweep_cpu.h"

static void score_splits(const rp_rank_job *job, int64_t index, int32_t feature_index) {
  rp_scored_split *scored = rp_scored_splits_at(job, index, feature_index);
  const rp_scored_split *end = rp_scored_splits_at(job, index, feature_index + 1);
  for (rp_scored_split *split = scored; split < end; ++split) *split = rp_no_split();
  if (!rp_is_swept(job, index, feature_index)) return;

  const rp_ranked_node node = rp_ranked_node_at(job, index, job->batch.planes > 1);
  const rp_feature feature = rp_feature_at(job, index, feature_index);
  rowpart_sums only_plane;
  rowpart_sums *taken = job->taken ? rp_taken_at(job, index, feature_index) : &only_plane;
  rp_take_all(&node, &feature, taken);
  if (rp_exceeds_total(job, &node, taken)) {
    scored->gain = NAN;
  } else if (job->keeps_every_split) {
    rp_score_every_split(&node, &feature, scored, taken);
  } else {
    *scored = rp_best_split(&node, &feature, RP_ILLEGAL, taken);
  }
}

static rowpart_status sweep(rowpart_context *context, const rp_rank_job *job) {
  const rp_histograms *batch = &job->batch;
#pragma omp parallel for collapse(2) num_threads(rp_threads_for_batch(context, batch))
  for (int64_t index = 0; index < batch->count; ++index) {
    for (int32_t feature = 0; feature < batch->layout.features; ++feature) {
      score_splits(job, index, feature);
    }
  }
  return ROWPART_OK;
}

static rowpart_status describe(rowpart_context *context, const rp_rank_job *job) {
  int32_t first_bad = 0;
  while (first_bad < job->batch.count && !rp_has_bad_feature(job, first_bad)) ++first_bad;
  rp_raise_bad_feature(job, first_bad);
  if (rp_is_latched(job->latch)) return ROWPART_OK;

  const int32_t words = job->batch.layout.set_words;
#pragma omp parallel for num_threads(rp_threads_for_batch(context, &job->batch))
  for (int32_t index = 0; index < job->batch.count; ++index) {
    for (int32_t place = 0; place < job->k; ++place) {
      const rp_ranked_split found = rp_place_at(job, index, place);
      rp_describe_place(job, index, place, &found);
      rp_describe_children(job, index, place, &found);
      rp_write_set(&found, job->options.set_words, words);
    }
  }
  return ROWPART_OK;
}

const rp_rank_backend rp_rank_cpu = {sweep, describe};
