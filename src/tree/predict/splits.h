/* Building a tree from the records that were given to a partitioner. Compiles as C and CUDA.
 *
 * Each record adds its two children at the end of the tree, and they keep the caller's ids:
 *
 *     records   0 -> (0, 7)   7 -> (2, 3)        position   0  1  2  3  4
 *                                                id         0  0  7  2  3
 *
 * An id can pass from a node to its child, so the records are taken one by one, in order. */
#ifndef RP_TREE_PREDICT_SPLITS_H
#define RP_TREE_PREDICT_SPLITS_H

#include "tree/predict/append.h"

typedef struct rp_record_faults {
  rp_fault_kind id, not_leaf, in_use;
} rp_record_faults;

struct rp_splits_job {
  const rp_record_faults *faults;
  rp_append_job append; /* of the tree that is built */
  rowpart_batch batch;
  int64_t id_count;
  /* Scratch. */
  rowpart_node *nodes;
  int32_t *node_count;
  int32_t *positions; /* by id: its latest node's; starts as ROWPART_NO_NODE */
};

ROWPART_INLINE void rp_add_leaf(const rp_splits_job *job, int32_t at, int32_t id, int32_t parent,
                                int32_t depth) {
  const rowpart_node leaf = {
      {id, ROWPART_NO_NODE, ROWPART_NO_NODE, 0, {0}, 0, 0},           parent, depth, 0, 0, 0,
      job->append.tree.values[(int64_t)id * job->append.tree.outputs]};
  job->nodes[at] = leaf;
  job->positions[id] = at;
}

ROWPART_INLINE rp_fault rp_record_fault(const rp_splits_job *job, const rowpart_split *split,
                                        int64_t record) {
  const rp_record_faults *faults = job->faults;
  const int32_t ids[] = {split->node, split->left, split->right};
  for (int i = 0; i < 3; ++i) {
    if (ids[i] < 0 || ids[i] >= job->id_count) {
      return rp_fault_of(&faults->id, record, ids[i], job->id_count);
    }
  }
  const int32_t at = job->positions[split->node];
  if (at == ROWPART_NO_NODE || job->nodes[at].split.left != ROWPART_NO_NODE) {
    return rp_fault_of(&faults->not_leaf, record, split->node, RP_OMITTED);
  }
  for (int i = 1; i < 3; ++i) {
    if (ids[i] != split->node && job->positions[ids[i]] != ROWPART_NO_NODE) {
      return rp_fault_of(&faults->in_use, record, ids[i], RP_OMITTED);
    }
  }
  if (split->left == split->right) {
    return rp_fault_of(&faults->in_use, record, split->right, RP_OMITTED);
  }
  return rp_test_fault(&job->append, split, record);
}

/* For one thread. */
ROWPART_INLINE void rp_build_tree(const rp_splits_job *job) {
  if (rp_is_latched(job->append.latch)) return;
  rp_add_leaf(job, 0, 0, ROWPART_NO_NODE, 0);
  int32_t count = 1;
  for (int64_t record = 0; record < job->batch.count; ++record) {
    rowpart_split split = job->batch.splits[record];
    if (split.node == ROWPART_NO_NODE) continue;
    const rp_fault fault = rp_record_fault(job, &split, record);
    rp_raise_fault(job->append.latch, fault);
    if (fault.kind) return;
    const int32_t at = job->positions[split.node], depth = job->nodes[at].depth + 1;
    rp_add_leaf(job, count, split.left, at, depth);
    rp_add_leaf(job, count + 1, split.right, at, depth);
    split.left = count++;
    split.right = count++;
    job->nodes[at].split = split;
    job->nodes[at].value = 0;
  }
  *job->node_count = count;
}

#endif
