/* One thread sweeps some features of one child. Only the child's best split matters, so a feature
 * is searched only for what beats those before it. */
#ifndef RP_TREE_GROW_SWEEP_CHILD_CPU_H
#define RP_TREE_GROW_SWEEP_CHILD_CPU_H

#include "common/cpu/threads_cpu.h"
#include "tree/grow/step.h"
#include "tree/rank/sweep_cpu.h"

/* The back end's `start`, from the root's total in each plane. */
void rp_start_tree_cpu(const rp_growth *growth, const rowpart_sums *totals, int64_t plane_stride);

/* Idle pairs are not built, and nor are small ones (small_pairs_cpu.h, sparse_pairs_cpu.h). */
static inline bool rp_is_built(const rp_growth *growth, int32_t pair) {
  return growth->built_nodes[(int64_t)pair * growth->builds_per_split] != ROWPART_NO_NODE;
}

typedef struct rp_child_sweep {
  rp_ranked_node node;
  rp_allowed_features allowed;
  rp_scored_split *bests; /* by feature */
  rowpart_sums *lefts;    /* likewise, and then by plane; or NULL */
  float best_gain;
} rp_child_sweep;

/* Gives the features no split until they are swept. */
static inline rp_child_sweep rp_start_sweep(const rp_growth *growth, int32_t pair, int which,
                                            rp_span features) {
  const rp_child *child = &growth->siblings[pair].children[which];
  const rp_child_sweep sweep = {rp_ranked_child(growth, child, growth->planes > 1),
                                rp_allowed_for(growth, child),
                                rp_feature_bests_of(growth, pair, which),
                                rp_feature_lefts_of(growth, pair, which, 0), RP_ILLEGAL};
  for (int64_t at = features.begin; at < features.end; ++at) sweep.bests[at] = rp_no_split();
  return sweep;
}

/* For a feature that the child is allowed. */
static inline void rp_sweep_feature(rp_child_sweep *sweep, int32_t at, const rp_feature *feature) {
  rowpart_sums *lefts = sweep->lefts ? sweep->lefts + (int64_t)at * sweep->node.planes.count : NULL;
  sweep->bests[at] = rp_best_split(&sweep->node, feature, sweep->best_gain, lefts);
  if (sweep->bests[at].gain > sweep->best_gain) sweep->best_gain = sweep->bests[at].gain;
}

#endif
