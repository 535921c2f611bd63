/* The inside of a grower. One for a group of trees is an array of these, one for each tree. */
#ifndef RP_TREE_GROW_GROWER_H
#define RP_TREE_GROW_GROWER_H

#include "common/runtime/workers.h"
#include "tree/grow/step.h"
#include "tree/histogram/histogram.h"

/* The tree in hand. */
typedef struct rp_tree_job {
  rowpart_training_set set;
  rp_histogram_job histograms;
  rowpart_matrix columns;
  bool builds_root; /* otherwise the tree has no histograms at all */
  int32_t widest_step;
} rp_tree_job;

struct rowpart_grower {
  rowpart_context *context;
  const rowpart_layout *layout;
  rowpart_partitioner *partitioner;
  int64_t max_rows;
  int32_t max_trees;
  rp_tree_job job;
  rp_growth growth;
  rowpart_exponent_counts *exponents;
  rp_workers workers;
  bool may_look_ahead;

  /* Enough steps for any tree within the limits; 0 if only the device can tell, so the host waits
   * after each. */
  int32_t steps;
  int32_t widest_step;
  int32_t widest_unbuilt_step; /* for a tree that builds no histogram */
  int32_t wide_steps;          /* the steps after these split one leaf at most */
  int32_t unwatched_steps;     /* host-synced growth does not wait after these first ones */
  bool waits_to_stop;          /* it looks ahead, and is host-synced although `steps` is known */
  int32_t node_capacity;
  int32_t *unmasked; /* room for the list that growth and histograms use, if the tree has a mask */
  size_t histogram_bytes, build_buffer_bytes;
  int64_t built_histograms, histogram_slots;
  bool fits_budget;
  void *histogram_block, *step_block, *node_block;
};

/* rowpart_grower_create(). A lone worker gains by the look-ahead only on a GPU, but tests run it on
 * the CPU too. */
RP_EXTERN rowpart_status rp_create_grower(const rowpart_layout *layout, int64_t max_rows,
                                          const rowpart_grower_options *options,
                                          bool may_look_ahead, rowpart_grower **grower);

static inline bool rp_is_host_synced(const rowpart_grower *grower) {
  return !grower->steps || grower->waits_to_stop;
}

/* Only a lone worker has small pairs, since their histograms are never whole. */
static inline bool rp_is_lone(const rowpart_grower *grower, rowpart_device device) {
  return grower->context->device == device && !grower->workers.hook;
}

/* Allocates the histograms, unless that is done. With a sparse layout a lone worker on the CPU puts
 * it off until a tree needs them. */
rowpart_status rp_reserve_histograms(rowpart_grower *grower);

/* Makes room for `count` nodes, or for all that the limits allow, and keeps the tree. Waits if it
 * has to grow. */
rowpart_status rp_reserve_nodes(rowpart_grower *grower, int64_t count);

/* The most nodes at a depth, or `limit` if that is fewer. */
static inline int32_t rp_level_width(int32_t depth, int32_t limit) {
  return depth < 30 && 1 << depth < limit ? 1 << depth : limit;
}

#endif
