/* The last stage of a step: choosing the leaves to split, and adding their children to the tree.
 * step.h has the terms. Compiles as C and CUDA. `before` is the progress when the step began. */
#ifndef RP_TREE_GROW_CHOOSE_H
#define RP_TREE_GROW_CHOOSE_H

#include "tree/grow/step.h"

/* ---- Adding nodes; for one thread each ---- */

ROWPART_INLINE void rp_add_leaf(const rp_growth *growth, int32_t id, int32_t parent, int32_t depth,
                                rowpart_sums total, float weight) {
  const float hessian = (float)rp_to_real(total, rp_factors_to_real(*growth->scale)).hessian;
  const rowpart_node leaf = {rp_childless(id),    parent, depth, 0, hessian, weight,
                             weight * growth->eta};
  growth->nodes[id] = leaf;
  growth->pending[id].depth = depth;
  growth->gains[id] = RP_ILLEGAL;
}

/* Completes a new leaf of several planes, from its totals. Returns its size: its rows if they are
 * counted, and otherwise its hessian. */
ROWPART_INLINE double rp_add_outputs(const rp_growth *growth, int32_t id) {
  const rowpart_sums *totals = rp_by_plane(growth, growth->totals, id);
  const rp_node_outputs *by_node = &growth->by_node;
  const int32_t outputs = growth->outputs;
  double hessian = 0;
  for (int32_t output = 0; outputs > 1 && output < outputs; ++output) {
    const rp_real_sums real = rp_to_real(totals[output], rp_factors_to_real(growth->scale[output]));
    const float weight = rp_unconstrained_weight(&growth->rules, real);
    by_node->weights[(int64_t)id * outputs + output] = weight;
    by_node->values[(int64_t)id * outputs + output] = weight * growth->eta;
    hessian += real.hessian;
  }
  if (outputs > 1) growth->nodes[id].hessian = (float)hessian;
  if (!by_node->row_counts) return hessian;
  by_node->row_counts[id] = totals[outputs].hessian;
  return (double)totals[outputs].hessian;
}

/* The same for both children of a split. Returns whether the left one is the smaller. */
ROWPART_INLINE bool rp_split_planes(const rp_growth *growth, const rowpart_split *split) {
  for (int32_t plane = 0; plane < growth->planes; ++plane) {
    const rowpart_sums left = rp_by_plane(growth, growth->pending_lefts, split->node)[plane];
    rp_by_plane(growth, growth->totals, split->left)[plane] = left;
    rp_by_plane(growth, growth->totals, split->right)[plane] =
        rp_minus(rp_by_plane(growth, growth->totals, split->node)[plane], left);
  }
  return rp_add_outputs(growth, split->left) <= rp_add_outputs(growth, split->right);
}

ROWPART_INLINE rp_sibling_pair rp_idle_pair(void) {
  const rp_child none = {{0, 0}, {0, 0}, ROWPART_NO_NODE, 0, false, 0};
  const rp_sibling_pair idle = {{none, none}, false};
  return idle;
}

/* Lists a pair for the next step: its record for the partitioner, and the children to build. */
ROWPART_INLINE void rp_store_pair(const rp_growth *growth, int32_t pair,
                                  const rp_sibling_pair *siblings, rowpart_split split) {
  growth->siblings[pair] = *siblings;
  growth->splits[pair] = split;
  rp_list_built_nodes(growth, pair, siblings);
}

ROWPART_INLINE void rp_leave_idle(const rp_growth *growth, int32_t pair) {
  const rp_sibling_pair idle = rp_idle_pair();
  rp_store_pair(growth, pair, &idle, rp_childless(ROWPART_NO_NODE));
}

/* Makes the root the first step's only child, from its total in each plane. */
ROWPART_INLINE void rp_start_root(const rp_growth *growth, const rowpart_sums *totals,
                                  int64_t plane_stride) {
  if (*growth->has_any_latched)
    rp_raise(growth->latch, growth->failed_elsewhere, RP_OMITTED, RP_OMITTED, RP_OMITTED);
  const rp_progress start = {1, 0, false, 0, 0, 0, 0};
  const rp_child root = {totals[0], rp_unbounded(), 0, 0, growth->kept_slots > 0, 0};
  rp_sibling_pair siblings = rp_idle_pair();
  siblings.children[0] = root;
  growth->siblings[0] = siblings;
  *growth->progress = start;
  rp_add_leaf(growth, 0, ROWPART_NO_NODE, 0, root.total,
              rp_ranked_child(growth, &root, false).weight);
  rp_start_limits(&growth->limits);
  if (growth->planes == 1) return;
  for (int32_t plane = 0; plane < growth->planes; ++plane)
    growth->totals[plane] = totals[plane * plane_stride];
  rp_add_outputs(growth, 0);
}

/* Makes a leaf's pending split. Its children become the next step's pair number `pair`. */
ROWPART_INLINE void rp_split_node(const rp_growth *growth, const rp_progress *before, int32_t node,
                                  int32_t pair) {
  const rp_pending_split parent = growth->pending[node];
  const rowpart_candidate *best = &parent.best;
  const int monotone = growth->layout.traits[best->split.feature].monotone;
  const rowpart_split split = rp_with_children(best->split, before->node_count + 2 * pair);
  rp_add_leaf(growth, split.left, node, parent.depth + 1, best->left_sums, best->left_weight);
  rp_add_leaf(growth, split.right, node, parent.depth + 1, best->right_sums, best->right_weight);
  growth->nodes[node].split = split;
  growth->nodes[node].gain = best->gain;
  growth->gains[node] = RP_ILLEGAL;
  if (rp_limits_features(&growth->limits)) rp_pass_on_limits(&growth->limits, &split);
  /* By the sums, not by the partitioner's counts: workers that shard the rows agree on those. */
  const bool left_is_smaller = growth->planes > 1
                                   ? rp_split_planes(growth, &split)
                                   : best->left_sums.hessian <= best->right_sums.hessian;
  if (parent.depth + 1 == growth->max_depth || split.right + 1 == growth->max_nodes) {
    /* Children that cannot split need no histograms. */
    const rp_sibling_pair idle = rp_idle_pair();
    rp_store_pair(growth, pair, &idle,
                  growth->lends_partition ? split : rp_childless(ROWPART_NO_NODE));
    return;
  }

  rp_child left = {best->left_sums, parent.interval, split.left, 0, false, 0};
  rp_child right = {best->right_sums, parent.interval, split.right, 0, false, 0};
  rowpart_narrow_intervals(best, monotone, &left.interval, &right.interval);
  rp_sibling_pair siblings = {{left_is_smaller ? left : right, left_is_smaller ? right : left},
                              parent.histogram_slot != RP_NO_SLOT};
  /* The tree's nth split takes slot n. */
  const int32_t free_slot = split.right / 2, temporary_slot = growth->kept_slots + 2 * pair;
  siblings.children[0].histogram_slot = free_slot < growth->kept_slots ? free_slot : temporary_slot;
  siblings.children[1].histogram_slot =
      siblings.subtracts ? parent.histogram_slot : temporary_slot + 1;
  const bool has_swept_children = parent.depth + 2 != growth->max_depth;
  siblings.children[0].is_kept = has_swept_children && free_slot < growth->kept_slots;
  siblings.children[1].is_kept = has_swept_children && siblings.subtracts;
  rp_store_pair(growth, pair, &siblings, split);
}

/* ---- Leaf-wise: the leaf of largest gain; for a whole block ---- */

ROWPART_INLINE uint64_t rp_leaf_key(float gain, int32_t id) {
  return gain == RP_ILLEGAL ? RP_NO_KEY : rp_gain_key(gain, id);
}

ROWPART_INLINE uint64_t rp_node_key(const void *gains, int32_t node) {
  return rp_leaf_key(((const float *)gains)[node], node);
}

ROWPART_INLINE uint64_t rp_stored_key(const void *keys, int32_t i) {
  return ((const uint64_t *)keys)[i];
}

ROWPART_INLINE void rp_update_group(const rp_growth *growth, int32_t group) {
  RP_BARRIER(); /* for the gain that a split has just removed */
  const int32_t first = group * RP_GROUP_NODES;
  const uint64_t key = rp_select_best(rp_node_key, growth->gains, first, first + RP_GROUP_NODES);
  if (RP_THREAD == 0) growth->group_keys[group] = key;
  RP_BARRIER();
}

/* Returns the number of splits: 0 or 1. */
ROWPART_INLINE int32_t rp_split_largest_gain(const rp_growth *growth, const rp_progress *before) {
  const int32_t count = before->node_count, groups = count / RP_GROUP_NODES;
  /* The count is odd and rises by two, so this says that the latest split filled a group. */
  if (groups > 0 && count % RP_GROUP_NODES == 1) rp_update_group(growth, groups - 1);
  const uint64_t in_groups =
      groups ? rp_select_best(rp_stored_key, growth->group_keys, 0, groups) : RP_NO_KEY;
  const uint64_t after = rp_select_best(rp_node_key, growth->gains, groups * RP_GROUP_NODES, count);
  const uint64_t key = in_groups < after ? in_groups : after;
  if (key == RP_NO_KEY) return 0;

  const int32_t winner = rp_index_of_key(key);
  if (RP_THREAD == 0) rp_split_node(growth, before, winner, 0);
  if (winner / RP_GROUP_NODES < groups) rp_update_group(growth, winner / RP_GROUP_NODES);
  return 1;
}

/* ---- The limits of a step, and its end ---- */

/* The most splits that a step may choose, if the next one has this width. */
ROWPART_INLINE int32_t rp_allowed_splits(const rp_growth *growth, const rp_progress *before,
                                         int32_t width) {
  if (rp_is_latched(growth->latch) || before->is_finished) return 0;
  const int32_t room = rp_room_for_splits(before->node_count, growth->max_nodes);
  return width < room ? width : room;
}

/* Depth-wise: how many nodes, from `next_node` on, this step considers. */
ROWPART_INLINE int32_t rp_nodes_due(const rp_progress *before, int32_t width) {
  const int32_t waiting = before->node_count - before->next_node;
  return width < waiting ? width : waiting;
}

/* For one thread, once `splits` of the next step's `width` pairs are chosen. */
ROWPART_INLINE void rp_end_step(const rp_growth *growth, const rp_progress *before, int32_t width,
                                int32_t splits) {
  const bool has_failed = rp_is_latched(growth->latch);
  const int32_t node_count = has_failed ? 0 : before->node_count + 2 * splits;
  const int32_t next_node = has_failed ? 0 : before->next_node + rp_nodes_due(before, width);
  rp_progress *after = growth->progress;
  after->node_count = node_count;
  after->next_node = next_node;
  after->splits = splits;
  after->is_finished = rp_room_for_splits(node_count, growth->max_nodes) == 0 ||
                       (growth->is_leafwise ? splits == 0 : next_node == node_count);
}

#endif
