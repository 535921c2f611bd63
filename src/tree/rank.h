/* Ranking splits: scan each histogram, score every candidate, take the top k, describe those.
 * Compiles as C and CUDA.
 *
 * Each bin offers two candidates: the threshold just after it with missing right, and the one just
 * before it with missing left. An empty bin offers none, which leaves exactly the first of the
 * thresholds that differ only by empty bins. The gains are stored in the order that settles ties,
 * so that top-k's own rule, the lower position, settles them. For a feature of 3 bins:
 *
 *     position      0  1  2      3  4  5
 *     bin           0  1  2      2  1  0
 *     threshold     0  1  2      1  0 -1
 *     missing       right        left
 */
#ifndef RP_TREE_RANK_H
#define RP_TREE_RANK_H

#include "rowpart/rank.h"
#include "tree/gain.h"
#include "tree/histogram_batch.h"

typedef struct rp_rank_job {
  rp_histograms batch;
  rp_penalties penalties;
  int32_t k;
  rowpart_candidate *candidates;
  int32_t *counts;

  /* Scratch, by histogram. */
  rowpart_sums *running; /* the inclusive scan of all its entries, across the features */
  int32_t positions;
  float *gains;
  int32_t winners; /* k, or all the positions if they are fewer */
  float *winning_gains;
  int32_t *winning_positions;
} rp_rank_job;

/* What the candidates of one histogram share. */
typedef struct rp_ranked_node {
  const rowpart_sums *running;
  float *gains;
  rowpart_sums total;
  rp_factors to_real;
  float score;
} rp_ranked_node;

ROWPART_INLINE rp_ranked_node rp_ranked_node_at(const rp_rank_job *job, int64_t index) {
  const rowpart_sums nothing = {0, 0};
  rp_ranked_node node;
  node.running =
      rp_is_skipped(&job->batch, index) ? NULL : job->running + index * job->batch.layout.entries;
  node.gains = job->gains + index * job->positions;
  node.total = node.running ? node.running[0] : nothing;
  node.to_real = rp_factors_to_real(*job->batch.scale);
  node.score = rp_score(job->penalties, rp_to_real(node.total, node.to_real));
  return node;
}

/* A feature's entries. The total comes first, so there is always an entry before `begin`. */
typedef struct rp_span {
  int32_t begin, end;
} rp_span;

ROWPART_INLINE rp_span rp_feature_span(const rp_layout *layout, int32_t feature) {
  const rp_span span = {layout->first_entry[feature], layout->first_entry[feature + 1]};
  return span;
}

ROWPART_INLINE rowpart_sums rp_sum_between(const rp_ranked_node *node, int32_t begin, int32_t end) {
  return rp_minus(node->running[end - 1], node->running[begin - 1]);
}

ROWPART_INLINE rowpart_sums rp_left_sums(const rp_ranked_node *node, rp_span feature, int32_t entry,
                                         bool missing_left) {
  return missing_left ? rp_minus(node->total, rp_sum_between(node, entry, feature.end))
                      : rp_sum_between(node, feature.begin, entry + 1);
}

ROWPART_INLINE float rp_gain_with_left(const rp_rank_job *job, const rp_ranked_node *node,
                                       rowpart_sums left) {
  return rp_gain(job->penalties, node->score, rp_to_real(left, node->to_real),
                 rp_to_real(rp_minus(node->total, left), node->to_real));
}

/* Stores the gains of the two candidates of a bin's entry. */
ROWPART_INLINE void rp_score_entry(const rp_rank_job *job, const rp_ranked_node *node,
                                   rp_span feature, int32_t entry) {
  float missing_right = RP_ILLEGAL, missing_left = RP_ILLEGAL;
  if (node->running && !rp_is_empty(rp_sum_between(node, entry, entry + 1))) {
    missing_right = rp_gain_with_left(job, node, rp_left_sums(node, feature, entry, false));
    if (!rp_is_empty(rp_minus(node->total, rp_sum_between(node, feature.begin, feature.end)))) {
      missing_left = rp_gain_with_left(job, node, rp_left_sums(node, feature, entry, true));
    }
  }
  const int32_t bin = entry - feature.begin;
  node->gains[2 * (feature.begin - 1) + bin] = missing_right;
  node->gains[2 * (feature.end - 1) - 1 - bin] = missing_left;
}

ROWPART_INLINE bool rp_place_is_won(const rp_rank_job *job, int64_t index, int32_t place) {
  return place < job->winners && job->winning_gains[index * job->winners + place] > RP_ILLEGAL;
}

/* Fills in the feature, threshold, missing side and left sums of the candidate at a position. */
ROWPART_INLINE void rp_decode_position(const rp_layout *layout, const rp_ranked_node *node,
                                       int32_t position, rowpart_candidate *candidate) {
  candidate->split.feature = layout->entry_feature[1 + position / 2];
  const rp_span feature = rp_feature_span(layout, candidate->split.feature);
  const int32_t bins = feature.end - feature.begin, offset = position - 2 * (feature.begin - 1);
  const bool missing_left = offset >= bins;
  const int32_t bin = missing_left ? 2 * bins - 1 - offset : offset;
  candidate->split.bin = missing_left ? bin - 1 : bin;
  candidate->split.flags = missing_left ? ROWPART_SPLIT_MISSING_LEFT : 0;
  candidate->left = rp_left_sums(node, feature, feature.begin + bin, missing_left);
}

/* Writes one of a histogram's k records. The last real one, or else the first, writes the count. */
ROWPART_INLINE void rp_describe_place(const rp_rank_job *job, int64_t index, int32_t place) {
  const rp_ranked_node node = rp_ranked_node_at(job, index);
  const bool is_won = node.running && rp_place_is_won(job, index, place);
  rowpart_candidate candidate;
  memset(&candidate, 0, sizeof candidate);
  candidate.split.node = candidate.split.left = candidate.split.right = ROWPART_NO_NODE;
  candidate.left = node.total;
  if (is_won) {
    const int64_t winner = index * job->winners + place;
    rp_decode_position(&job->batch.layout, &node, job->winning_positions[winner], &candidate);
    candidate.split.node = rp_node_of(&job->batch, index);
    candidate.gain = job->winning_gains[winner];
  }
  candidate.right = rp_minus(node.total, candidate.left);
  candidate.weight = rp_weight(job->penalties, rp_to_real(node.total, node.to_real));
  candidate.left_weight = rp_weight(job->penalties, rp_to_real(candidate.left, node.to_real));
  candidate.right_weight = rp_weight(job->penalties, rp_to_real(candidate.right, node.to_real));
  job->candidates[index * job->k + place] = candidate;

  if (job->counts && (is_won ? !rp_place_is_won(job, index, place + 1) : place == 0)) {
    job->counts[index] = place + is_won;
  }
}

typedef struct rp_rank_backend {
  rowpart_status (*score)(rowpart_context *context, const rp_rank_job *job);
  rowpart_status (*describe)(rowpart_context *context, const rp_rank_job *job);
} rp_rank_backend;

RP_EXTERN const rp_rank_backend rp_rank_cpu, rp_rank_cuda;

#endif
