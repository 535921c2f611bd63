/* Ranking the caller's gains: copy them into the order that breaks ties, take the top k with the
 * library's own top-k, and describe those. A *position* is an index in that order, and a *place* a
 * rank from 0 to k - 1. Compiles as C and CUDA.
 *
 *                   numeric                   categorical
 *     position      0  1  2      3  4  5      6  7  8  9
 *     bin           0  1  2      2  1  0      0  0  1  1
 *     missing       right        left         L  R  L  R
 */
#ifndef RP_TREE_CRITERION_RANK_GAINS_H
#define RP_TREE_CRITERION_RANK_GAINS_H

#include "rowpart/criterion.h"
#include "tree/data/layout.h"
#include "tree/rank/gain.h"

typedef struct rp_rank_gains_job {
  rp_latch latch;
  rp_layout layout;
  rowpart_gain_options options;
  const float *gains;
  int32_t count, k;
  int32_t tables; /* `count`, or 1 if the nodes share it */
  rowpart_candidate *candidates;
  int32_t *counts;

  /* Scratch, by table. */
  int32_t positions;
  float *ordered;
  int32_t winners; /* k, or all the positions if they are fewer */
  int32_t *winning_positions;
} rp_rank_gains_job;

typedef struct rp_table_split {
  int32_t feature, bin;
  bool missing_left;
  int32_t table_index;
} rp_table_split;

ROWPART_INLINE rp_table_split rp_split_at_position(const rp_layout *layout, int32_t position) {
  const int32_t feature = layout->entry_feature[1 + position / 2];
  const int32_t first = layout->first_entry[feature], bins = rp_bin_count(layout, feature);
  const int32_t step = position - 2 * (first - 1);
  const bool is_categorical = layout->traits[feature].categorical;
  const bool missing_left = is_categorical ? step % 2 == 0 : step >= bins;
  const int32_t bin = is_categorical ? step / 2 : missing_left ? 2 * bins - 1 - step : step;
  const rp_table_split split = {feature, bin, missing_left,
                                missing_left * layout->entries + first + bin};
  return split;
}

ROWPART_INLINE void rp_order_gain(const rp_rank_gains_job *job, int64_t table, int32_t position) {
  const float *gains = job->gains + 2 * table * job->layout.entries;
  const float gain = gains[rp_split_at_position(&job->layout, position).table_index];
  job->ordered[table * job->positions + position] = isfinite(gain) ? gain : RP_ILLEGAL;
}

ROWPART_INLINE int32_t rp_ranked_id(const rp_rank_gains_job *job, int64_t index) {
  return job->options.nodes ? job->options.nodes[index] : (int32_t)index;
}

ROWPART_INLINE int64_t rp_table_of(const rp_rank_gains_job *job, int64_t index) {
  return job->options.shares_gains ? 0 : index;
}

/* -1 for a place that is left over. */
ROWPART_INLINE int32_t rp_position_in_place(const rp_rank_gains_job *job, int64_t index,
                                            int32_t place) {
  if (place >= job->winners || rp_ranked_id(job, index) == ROWPART_NO_NODE) return -1;
  const int64_t table = rp_table_of(job, index);
  const int32_t position = job->winning_positions[table * job->winners + place];
  return job->ordered[table * job->positions + position] == RP_ILLEGAL ? -1 : position;
}

/* The last place that is won writes the count; if there is none, place 0 does. */
ROWPART_INLINE void rp_describe_gain(const rp_rank_gains_job *job, int64_t index, int32_t place) {
  const rp_layout *layout = &job->layout;
  const int64_t at = index * job->k + place, first_word = at * layout->set_words;
  const int32_t position = rp_position_in_place(job, index, place);
  const bool is_won = position >= 0;
  rowpart_candidate *candidate = &job->candidates[at];
  rowpart_split *split = &candidate->split;
  memset(candidate, 0, sizeof *candidate);
  split->node = split->left = split->right = ROWPART_NO_NODE;
  for (int32_t i = 0; i < layout->set_words; ++i) job->options.set_words[first_word + i] = 0;

  const rp_table_split won = rp_split_at_position(layout, is_won ? position : 0);
  if (is_won) {
    candidate->gain = job->ordered[rp_table_of(job, index) * job->positions + position];
    split->node = rp_ranked_id(job, index);
    split->feature = won.feature;
    split->flags = won.missing_left ? ROWPART_SPLIT_MISSING_LEFT : 0;
    if (layout->traits[won.feature].categorical) {
      split->flags |= ROWPART_SPLIT_CATEGORICAL;
      split->set.offset = (uint32_t)first_word;
      split->set.words = (rp_bin_count(layout, won.feature) + 31) / 32;
      job->options.set_words[first_word + won.bin / 32] = UINT32_C(1) << won.bin % 32;
    } else {
      split->bin = won.bin - won.missing_left;
    }
  }
  if (job->options.table_indices) job->options.table_indices[at] = is_won ? won.table_index : 0;
  const bool is_last = is_won ? rp_position_in_place(job, index, place + 1) < 0 : place == 0;
  if (job->counts && is_last) job->counts[index] = place + is_won;
}

typedef struct rp_rank_gains_backend {
  rowpart_status (*order)(rowpart_context *context, const rp_rank_gains_job *job);
  rowpart_status (*describe)(rowpart_context *context, const rp_rank_gains_job *job);
} rp_rank_gains_backend;

RP_EXTERN const rp_rank_gains_backend rp_rank_gains_cpu, rp_rank_gains_cuda;

#endif
