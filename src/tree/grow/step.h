/* One step of growing a tree: a level or, leaf-wise, one split (several, with lookahead.h).
 * Compiles as C and CUDA.
 *
 * Terms
 *   sibling pair     the two children of a split that this step works on
 *   pending split    the best split of a leaf, kept until the leaf is chosen
 *   histogram slot   where a leaf's histogram is kept, so that its children can subtract from it
 *   reduce hook      the caller's all-reduce over the workers. A *lone worker* has none.
 *   build buffer     where new histograms are summed, side by side for one call of the reduce hook
 *   built pair       one that is summed in the build buffer
 *   wave             as many of a step's built pairs as the build buffer holds; usually all
 *   small pair       one that a lone worker sums and sweeps in one go, without the build buffer
 *   smaller child    the one with fewer rows if rows are counted, and else the lower hessian sum
 *   plane            one output's part of a histogram, or the part that counts rows
 *
 * The stages
 *   partition   the rows of the leaves that the step before chose
 *   build       the histogram of each pair's smaller child, over all workers
 *   sweep       get the larger child's by subtraction, and find each feature's best split for both
 *   select      each child's best split over the features, which becomes its pending split
 *   choose      the leaves to split next: add their children to the tree, and list the next pairs
 *
 * Partition and build reuse the library's public operations. The back ends below do the other
 * three stages, and all of a small pair. An example, in which the step before split node 0, whose
 * histogram is in slot 0:
 *
 *         0            partition   node 0's rows go to nodes 1 and 2
 *       /   \          build       node 2 has the smaller hessian sum: buffer = its histogram
 *      1     2         sweep       slot 1 = buffer, for node 2;  slot 0 -= buffer, for node 1
 *     / \              select      node 1's best split gains 7; node 2 has none worth making
 *    3   4             choose      node 1: nodes 3 and 4 are the next step's only pair
 *
 * Invariants
 * - The larger child reuses its parent's histogram slot, and the smaller child gets a free one. If
 *   none is free, the CPU uses a temporary slot, and a GPU sweeps without storing. Both children of
 *   a node whose histogram is not *kept* are summed from their rows.
 * - The host sizes a step for the most pairs that it can have, its *width*. The pairs left over are
 *   idle, so the host need not learn how many there are.
 * - With several planes, a record's sums and weights are those of plane 0. Those of every plane lie
 *   in arrays beside the records.
 * - The root checks every row for bad data, so later steps need not. */
#ifndef RP_TREE_GROW_STEP_H
#define RP_TREE_GROW_STEP_H

#include "rowpart/grow.h"
#include "tree/grow/allowed_features.h"
#include "tree/grow/tuning.h"
#include "tree/histogram/histogram.h"
#include "tree/rank/winners.h"

#define RP_NO_SLOT (-1)

/* Leaf-wise growth caches the best leaf of each full group of this many nodes. */
enum { RP_GROUP_NODES = 1024 };

typedef struct rp_child {
  rowpart_sums total;
  rowpart_interval interval;
  int32_t node; /* ROWPART_NO_NODE in an idle pair, and for the root's sibling */
  int32_t histogram_slot;
  bool is_kept;      /* its children will subtract from its histogram */
  float gain_so_far; /* on a GPU: see best_threshold() */
} rp_child;

typedef struct rp_sibling_pair {
  rp_child children[2]; /* the smaller, then the larger */
  bool subtracts;       /* the parent's histogram was kept, so only the smaller child is built */
} rp_sibling_pair;

typedef struct rp_pending_split {
  rowpart_candidate best;
  rowpart_interval interval;
  int32_t histogram_slot; /* or RP_NO_SLOT */
  int32_t depth;
} rp_pending_split;

typedef struct rp_progress {
  int32_t node_count;
  int32_t next_node; /* depth-wise: the lowest that has not been considered for a split */
  int32_t is_finished;
  uint32_t arrivals;       /* for rp::is_last_block() */
  int32_t admitted_count;  /* with the look-ahead: the final tree's nodes so far */
  int32_t published_count; /* the same, but 0 until it is finished */
  int32_t splits;          /* that the latest step chose */
} rp_progress;

/* See small_pairs_cuda.cu. */
typedef struct rp_pair_order {
  int32_t built_end, small_end, few_end;
  uint32_t handed_out; /* a counter for the small pairs' route: of items, or of the pool's cells */
} rp_pair_order;

/* What a tree has beside its nodes, as in rowpart_tree. An array that is not needed is NULL. */
typedef struct rp_node_outputs {
  float *values, *weights;
  int64_t *row_counts;
} rp_node_outputs;

/* The tree that the caller gets, if the one being grown is only a draft. See lookahead.h. */
typedef struct rp_final_tree {
  int32_t max_nodes; /* 0 without the look-ahead */
  rowpart_node *nodes;
  uint32_t *set_words;
  rp_node_outputs by_node;
  /* By id in the final tree. */
  int32_t *draft_ids;
  uint64_t *leaf_keys; /* RP_NO_KEY unless it is a leaf worth splitting */
  /* By id in the draft. */
  int32_t *ids;      /* ROWPART_NO_NODE until it is admitted */
  float *path_gains; /* the lowest gain among its ancestors */
} rp_final_tree;

/* All that a step reads and writes. The pointers are to device memory. */
typedef struct rp_growth {
  rp_latch latch;
  const rp_fault_kind *failed_elsewhere;
  int64_t *has_any_latched; /* whether any worker has, once the root is built */
  rp_layout layout;
  int32_t outputs, planes;
  int32_t histogram_length; /* over all planes */
  rowpart_split_rules rules;
  int64_t min_samples_leaf;
  bool is_leafwise;
  bool lends_partition; /* so even children that cannot split need their rows */
  float eta, negligible_gain;
  int32_t max_depth, max_nodes;
  int32_t kept_slots;        /* the temporary slots, two for each pair, come after these */
  int32_t builds_per_split;  /* 2 if a pair might need both children built */
  size_t most_step_bytes;    /* on a lone GPU, for what a step needs of each child */
  int64_t fewest_built_rows; /* on the CPU: smaller sparse pairs are swept from their entries */
  const uint8_t *feature_mask;
  const int32_t *unmasked; /* on a GPU: see rp_unmasked_feature() */
  rp_feature_limits limits;

  rowpart_scale *scale; /* by output */
  rp_progress *progress;
  rowpart_sums *build_buffer;
  rowpart_sums *histograms; /* by histogram slot */

  /* By node. */
  rowpart_node *nodes;
  uint32_t *set_words;
  rp_pending_split *pending;
  float *gains;         /* RP_ILLEGAL unless it is a leaf worth splitting */
  uint64_t *group_keys; /* leaf-wise: the lowest ranking key of each full group of nodes */
  rp_node_outputs by_node;
  rowpart_sums *totals, *pending_lefts; /* then by plane, if there are several */

  /* By sibling pair. */
  rp_sibling_pair *siblings;
  rowpart_split *splits;          /* the partitioner's batch */
  int32_t *built_nodes;           /* `builds_per_split` each, in the build buffer's order */
  int32_t *swept_nodes;           /* two each, for sparse_pairs_cpu.h */
  rp_scored_split *feature_bests; /* then by child, then by feature */
  rowpart_sums *feature_lefts;    /* likewise, and then by plane, if there are several */

  /* Only on a GPU. */
  uint32_t *feature_sets; /* by pair, then child, then as rp_first_bit_word() says */
  int32_t *ordered_pairs;
  rp_pair_order *order;

  rp_final_tree final_tree;
} rp_growth;

ROWPART_INLINE rowpart_sums *rp_histogram_of(const rp_growth *growth, const rp_child *child) {
  return growth->histograms + (int64_t)child->histogram_slot * growth->histogram_length;
}

ROWPART_INLINE rowpart_sums *rp_build_buffer_of(const rp_growth *growth, int32_t nth_built) {
  return growth->build_buffer +
         (int64_t)nth_built * growth->builds_per_split * growth->histogram_length;
}

ROWPART_INLINE rp_scored_split *rp_feature_bests_of(const rp_growth *growth, int32_t pair,
                                                    int child) {
  return growth->feature_bests + (2 * (int64_t)pair + child) * growth->layout.features;
}

/* A sweep's running sums, which end as those of the left side of the feature's best split. */
ROWPART_INLINE rowpart_sums *rp_feature_lefts_of(const rp_growth *growth, int32_t pair, int child,
                                                 int32_t feature) {
  const int64_t index = (2 * (int64_t)pair + child) * growth->layout.features + feature;
  return growth->planes > 1 ? growth->feature_lefts + index * growth->planes : NULL;
}

ROWPART_INLINE rowpart_sums *rp_by_plane(const rp_growth *growth, rowpart_sums *by_node,
                                         int32_t node) {
  return by_node + (int64_t)node * growth->planes;
}

/* Without their score. */
ROWPART_INLINE rp_planes rp_planes_of_child(const rp_growth *growth, const rp_child *child) {
  const rp_planes planes = {growth->planes,
                            growth->outputs,
                            growth->min_samples_leaf,
                            growth->scale,
                            rp_by_plane(growth, growth->totals, child->node),
                            1,
                            0};
  return planes;
}

/* `has_planes` is passed apart, so that a constant folds the rest away. */
ROWPART_INLINE rp_ranked_node rp_ranked_child(const rp_growth *growth, const rp_child *child,
                                              bool has_planes) {
  rp_ranked_node node =
      rp_ranked_node_of(&growth->rules, *growth->scale, child->total, child->interval);
  if (has_planes) rp_set_planes(&node, rp_planes_of_child(growth, child));
  return node;
}

ROWPART_INLINE rp_allowed_features rp_allowed_for(const rp_growth *growth, const rp_child *child) {
  return rp_allowed_features_of(&growth->limits, growth->layout.features, growth->nodes,
                                child->node);
}

ROWPART_INLINE rp_feature rp_feature_of_child(const rp_growth *growth, const rp_child *child,
                                              int32_t feature) {
  return rp_feature_of(&growth->layout, &growth->rules, rp_histogram_of(growth, child), feature);
}

/* ---- Build and sweep ---- */

/* `nth_built` is the pair's number, unless the pairs are ordered. */
ROWPART_INLINE void rp_list_built_nodes(const rp_growth *growth, int32_t nth_built,
                                        const rp_sibling_pair *siblings) {
  int32_t *built = growth->built_nodes + (int64_t)nth_built * growth->builds_per_split;
  built[0] = siblings->children[0].node;
  if (growth->builds_per_split == 2)
    built[1] = siblings->subtracts ? ROWPART_NO_NODE : siblings->children[1].node;
}

/* On a lone GPU, given a sparse matrix. */
ROWPART_INLINE bool rp_may_sweep_by_entry(const rp_growth *growth) {
  return !growth->layout.set_words && growth->planes <= RP_GROW_MOST_PLANES_BY_ENTRY;
}

/* False if a lone worker's child surely has no legal split. */
ROWPART_INLINE bool rp_may_split(const rp_growth *growth, const rp_child *child, uint32_t rows) {
  /* Below 2, as each side's sum may round up. */
  const double least_hessian = 1.999 * growth->rules.min_child_weight * growth->outputs;
  return rows > 1 && rows / 2 >= growth->min_samples_leaf &&
         growth->nodes[child->node].hessian >= (float)least_hessian;
}

/* How one child's histogram gets from the build buffer into its slot. */
typedef struct rp_histogram_update {
  const rowpart_sums *built;
  rowpart_sums *slot;
  bool subtracts; /* the slot holds the parent's histogram, and `built` is the sibling's */
} rp_histogram_update;

ROWPART_INLINE rp_histogram_update rp_update_of(const rp_growth *growth, int32_t pair, int child,
                                                int32_t nth_built) {
  const rp_sibling_pair *siblings = &growth->siblings[pair];
  const bool subtracts = child == 1 && siblings->subtracts;
  const rp_histogram_update update = {
      rp_build_buffer_of(growth, nth_built) + (subtracts ? 0 : child * growth->histogram_length),
      rp_histogram_of(growth, &siblings->children[child]), subtracts};
  return update;
}

/* ---- Select ---- */

typedef struct rp_swept_features {
  const rp_scored_split *bests;
  const int32_t *unmasked;
} rp_swept_features;

ROWPART_INLINE uint64_t rp_feature_key(const void *swept_features, int32_t nth) {
  const rp_swept_features *swept = (const rp_swept_features *)swept_features;
  const int32_t feature = rp_unmasked_feature(swept->unmasked, nth);
  return rp_gain_key(swept->bests[feature].gain, feature);
}

/* A child's best split, from the lowest of its features' keys. */
ROWPART_INLINE rp_ranked_split rp_selected_split(const rp_growth *growth, const rp_child *child,
                                                 const rp_scored_split *feature_bests, uint64_t key,
                                                 bool has_planes) {
  const int32_t feature = key == RP_NO_KEY ? 0 : rp_index_of_key(key);
  const rp_ranked_split best = {
      rp_ranked_child(growth, child, has_planes),
      rp_feature_of_child(growth, child, feature),
      key == RP_NO_KEY ? rp_no_split() : feature_bests[feature],
      {child->node, feature, (uint32_t)child->node * (uint32_t)growth->layout.set_words}};
  return best;
}

ROWPART_INLINE void rp_store_pending(const rp_growth *growth, const rp_child *child,
                                     const rp_ranked_split *found) {
  const rowpart_candidate best = rp_candidate_of(found);
  rp_pending_split *pending = &growth->pending[child->node];
  pending->best = best;
  pending->interval = child->interval;
  pending->histogram_slot = child->is_kept ? child->histogram_slot : RP_NO_SLOT;
  if (rp_is_worth_splitting(&best, growth->negligible_gain)) growth->gains[child->node] = best.gain;
}

/* On a GPU the whole warp must call this. */
ROWPART_INLINE void rp_store_pending_lefts(const rp_growth *growth, const rowpart_sums *lefts,
                                           const rp_ranked_split *found) {
  if (growth->planes == 1 || found->scored.gain == RP_ILLEGAL) return;
  for (int32_t plane = RP_LANE; plane < growth->planes; plane += RP_LANES)
    rp_by_plane(growth, growth->pending_lefts, found->origin.node)[plane] = lefts[plane];
}

/* ---- Choose: see choose.h ---- */

/* Built pairs, as `built_nodes` lists them. */
typedef struct rp_wave {
  int32_t first, count;
  bool is_ordered; /* that list follows `ordered_pairs` */
} rp_wave;

typedef struct rp_step_backend {
  /* rp_start_root(), and the limits' `tree_numbers` if features are sampled. */
  rowpart_status (*start)(rowpart_context *context, const rp_growth *growth);
  /* Sweeps the small ones of `width` pairs, and takes them off `built_nodes`. It may narrow
   * `built`, which starts as all of them. `rows` gives the matrix and the gradients. */
  rowpart_status (*sweep_small)(rowpart_context *context, const rp_growth *growth,
                                const rp_histogram_job *rows, int32_t width, rp_wave *built);
  /* With one plane, a GPU leaves zeros in the build buffer. */
  rowpart_status (*sweep_built)(rowpart_context *context, const rp_growth *growth, rp_wave wave);
  /* Selects for `width` pairs, and chooses up to `next_width` splits. */
  rowpart_status (*select_and_choose)(rowpart_context *context, const rp_growth *growth,
                                      int32_t width, int32_t next_width);
} rp_step_backend;

RP_EXTERN const rp_step_backend rp_step_cpu, rp_step_cuda;

#endif
