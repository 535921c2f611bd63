/* Ranking a node's splits: sweep each feature to score them, take the top k with the library's own
 * top-k, and describe those. A *place* is a rank from 0 to k - 1. Compiles as C and CUDA.
 *
 * The scored splits are stored in the order that breaks ties, so top-k's own rule, that the lower
 * position wins, is the right one. */
#ifndef RP_TREE_RANK_RANK_H
#define RP_TREE_RANK_RANK_H

#include "tree/histogram/batch.h"
#include "tree/rank/planes.h"

RP_EXTERN rowpart_status rp_check_rules(rowpart_context *context, const rowpart_split_rules *rules);

/* ROWPART_ERROR_RANGE unless the value is finite, and 0 or more. */
RP_EXTERN rowpart_status rp_check_magnitude(rowpart_context *context, const char *name,
                                            float value);

/* Refuses monotone constraints on several outputs. */
RP_EXTERN rowpart_status rp_check_constraints(const rowpart_layout *layout, int32_t outputs);

typedef struct rp_rank_job {
  rp_latch latch;
  const rp_fault_kind *exceeds_total;
  rp_histograms batch;
  rowpart_rank_options options;
  int32_t k;
  rowpart_candidate *candidates;
  int32_t *counts;
  rowpart_sums nothing; /* the totals of a skipped histogram */

  /* Scratch, by histogram. */
  bool keeps_every_split; /* two for each bin; otherwise one for each feature, its best */
  int32_t positions;
  rp_scored_split *scored;
  int32_t winners; /* k, or all the positions if they are fewer */
  int32_t *winning_positions;
  rowpart_sums *taken; /* then by feature, then by plane; only for several planes */
} rp_rank_job;

/* `has_planes` is passed apart, so that a constant folds the rest away. */
ROWPART_INLINE rp_ranked_node rp_ranked_node_at(const rp_rank_job *job, int64_t index,
                                                bool has_planes) {
  const rp_histograms *batch = &job->batch;
  const bool is_skipped = rp_is_skipped(&job->batch, index);
  const rowpart_interval *intervals = job->options.intervals;
  const rowpart_sums *totals = is_skipped ? &job->nothing : rp_histogram_at(batch, index);
  rp_ranked_node node =
      rp_ranked_node_of(&job->options.rules, *batch->scale, *totals,
                        intervals && !is_skipped ? intervals[index] : rp_unbounded());
  const rp_planes planes = {batch->planes,
                            batch->outputs,
                            job->options.min_samples_leaf,
                            batch->scale,
                            totals,
                            is_skipped ? 0 : batch->layout.entries,
                            0};
  if (has_planes) rp_set_planes(&node, planes);
  return node;
}

ROWPART_INLINE rowpart_sums *rp_taken_at(const rp_rank_job *job, int64_t index, int32_t feature) {
  if (!job->taken) return NULL;
  return job->taken + (index * job->batch.layout.features + feature) * job->batch.planes;
}

ROWPART_INLINE rp_feature rp_feature_at(const rp_rank_job *job, int64_t index, int32_t feature) {
  return rp_feature_of(&job->batch.layout, &job->options.rules, rp_histogram_at(&job->batch, index),
                       feature);
}

ROWPART_INLINE bool rp_is_swept(const rp_rank_job *job, int64_t index, int32_t feature) {
  const int64_t place = index * job->options.feature_mask_stride + feature;
  return !rp_is_skipped(&job->batch, index) && !rp_is_masked(job->options.feature_mask, place);
}

/* A feature's scored splits end where those of the next one start. */
ROWPART_INLINE rp_scored_split *rp_scored_splits_at(const rp_rank_job *job, int64_t index,
                                                    int32_t feature) {
  return job->scored + index * job->positions +
         (job->keeps_every_split ? 2 * (job->batch.layout.first_entry[feature] - 1) : feature);
}

/* A feature whose bins exceed the total gets a NaN gain. Top-k ranks that first, and so finds each
 * histogram's first bad feature without a pass of its own. `present` is by plane. */
ROWPART_INLINE bool rp_exceeds_total(const rp_rank_job *job, const rp_ranked_node *node,
                                     const rowpart_sums *present) {
  bool exceeds = false;
  for (int32_t output = 0; output < node->planes.outputs; ++output) {
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): each output has a plane
    exceeds |= present[output].hessian > rp_total_in_plane(node, output).hessian;
  }
  return exceeds && !job->options.negative_hessians;
}

ROWPART_INLINE rp_scored_split rp_split_in_place(const rp_rank_job *job, int64_t index,
                                                 int32_t place) {
  if (place >= job->winners) return rp_no_split();
  return rp_scored_splits_at(job, index, 0)[job->winning_positions[index * job->winners + place]];
}

ROWPART_INLINE rp_ranked_split rp_place_at(const rp_rank_job *job, int64_t index, int32_t place) {
  const rp_layout *layout = &job->batch.layout;
  const int32_t position =
      place < job->winners ? job->winning_positions[index * job->winners + place] : 0;
  const int32_t feature =
      job->keeps_every_split ? layout->entry_feature[1 + position / 2] : position;
  const rp_ranked_split found = {rp_ranked_node_at(job, index, job->batch.planes > 1),
                                 rp_feature_at(job, index, feature),
                                 rp_split_in_place(job, index, place),
                                 {rp_node_of(&job->batch, index), feature,
                                  (uint32_t)((index * job->k + place) * layout->set_words)}};
  return found;
}

ROWPART_INLINE bool rp_has_bad_feature(const rp_rank_job *job, int64_t index) {
  return isnan(rp_split_in_place(job, index, 0).gain);
}

/* For one thread. `first_bad` is the batch's count if every histogram is good. */
ROWPART_INLINE void rp_raise_bad_feature(const rp_rank_job *job, int32_t first_bad) {
  if (first_bad == job->batch.count) return;
  const rp_ranked_split found = rp_place_at(job, first_bad, 0);
  rp_raise(job->latch, job->exceeds_total, first_bad, found.origin.feature,
           found.node.total.hessian);
}

/* Writes a place's candidate. The last legal place writes the count; if there is none, place 0
 * does. */
ROWPART_INLINE void rp_describe_place(const rp_rank_job *job, int64_t index, int32_t place,
                                      const rp_ranked_split *found) {
  job->candidates[index * job->k + place] = rp_candidate_of(found);
  const bool is_won = found->scored.gain != RP_ILLEGAL;
  const bool is_last =
      is_won ? rp_split_in_place(job, index, place + 1).gain == RP_ILLEGAL : place == 0;
  if (job->counts && is_last) job->counts[index] = place + is_won;
}

/* Writes a place's sums and weights by plane, if they are wanted. On a GPU the whole warp must call
 * this. */
ROWPART_INLINE void rp_describe_children(const rp_rank_job *job, int64_t index, int32_t place,
                                         const rp_ranked_split *found) {
  if (!job->options.child_sums) return;
  const rp_ranked_node *node = &found->node;
  const int64_t first_child = 2 * (index * job->k + place);
  const int32_t planes = job->batch.planes, outputs = job->batch.outputs;
  rowpart_sums *sums = job->options.child_sums + first_child * planes;
  rp_take_left_side(node, &found->feature, &found->scored, sums);
  for (int32_t plane = RP_LANE; plane < planes; plane += RP_LANES) {
    sums[planes + plane] = rp_minus(rp_total_in_plane(node, plane), sums[plane]);
    for (int side = 0; job->options.child_weights && plane < outputs && side < 2; ++side) {
      job->options.child_weights[(first_child + side) * outputs + plane] =
          rp_weight(node, rp_real_in_plane(node, sums[side * planes + plane], plane));
    }
  }
}

typedef struct rp_rank_backend {
  rowpart_status (*sweep)(rowpart_context *context, const rp_rank_job *job);
  rowpart_status (*describe)(rowpart_context *context, const rp_rank_job *job);
} rp_rank_backend;

RP_EXTERN const rp_rank_backend rp_rank_cpu, rp_rank_cuda;

#endif
