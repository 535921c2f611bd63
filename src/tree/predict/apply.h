/* Applying a tree to a matrix. Compiles as C and CUDA.
 *
 * A first pass checks the nodes, and shrinks each to a *compact node* of 16 bytes. That is all that
 * a threshold on dense bins needs. Any other test reads the node's full record. */
#ifndef RP_TREE_APPLY_H
#define RP_TREE_APPLY_H

#include "common/runtime/context.h"
#include "rowpart/tree.h"
#include "tree/data/add_floats.h"
#include "tree/data/bounds.h"
#include "tree/data/go_left.h"

typedef struct __attribute__((aligned(16))) rp_compact_node {
  int32_t left;    /* 0 at a leaf */
  int32_t feature; /* -1 if the record decides */
  union {
    int32_t last_left_bin;
    float value; /* at a leaf */
  };
  int32_t flipped_bin; /* the missing code, if the threshold would send it the wrong way; or -1 */
} rp_compact_node;

typedef struct rp_apply_faults {
  rp_fault_kind node_count, left, right, feature, set;
} rp_apply_faults;

typedef struct rp_apply_job {
  rp_latch latch;
  const rp_apply_faults *faults;
  rowpart_tree tree;
  rowpart_matrix matrix;
  float *predictions;
  int64_t stride;
  int32_t *leaves;
  rp_compact_node *compact_nodes; /* scratch, by node */
} rp_apply_job;

/* 0 if the tree's own count is out of range. */
ROWPART_INLINE int32_t rp_usable_node_count(const rp_apply_job *job) {
  const int32_t count = *job->tree.node_count;
  return 0 < count && count <= job->tree.max_nodes ? count : 0;
}

/* Children have higher ids than their parent, so every walk ends. */
ROWPART_INLINE rp_fault rp_node_fault(const rp_apply_job *job, int32_t count, int32_t id) {
  const rowpart_split split = job->tree.nodes[id].split;
  const rp_fault none = {NULL, 0, 0, 0}, left = {&job->faults->left, id, split.left, count - 1},
                 right = {&job->faults->right, id, split.right, RP_OMITTED},
                 feature = {&job->faults->feature, id, split.feature, job->matrix.features},
                 set = {&job->faults->set, id, rp_set_end(&split), job->tree.set_word_count};
  if (split.left == ROWPART_NO_NODE) return none;
  if (split.left <= id || split.left >= count - 1) return left;
  if (split.right != split.left + 1) return right;
  const rp_test_bounds bounds =
      rp_check_test_bounds(&split, job->matrix.features, job->tree.set_word_count);
  return bounds == RP_FEATURE_OUT_OF_BOUNDS ? feature : bounds == RP_SET_OUT_OF_BOUNDS ? set : none;
}

/* For one thread. `first_bad` is `count` if every node is good. */
ROWPART_INLINE void rp_raise_bad_tree(const rp_apply_job *job, int32_t count, int32_t first_bad) {
  if (count == 0) {
    rp_raise(job->latch, &job->faults->node_count, RP_OMITTED, *job->tree.node_count,
             job->tree.max_nodes);
  } else if (first_bad < count) {
    const rp_fault fault = rp_node_fault(job, count, first_bad);
    rp_raise(job->latch, fault.kind, fault.at, fault.value, fault.limit);
  }
}

/* Stores the compact form of a node. False if the node has a fault. */
ROWPART_INLINE bool rp_make_compact_node(const rp_apply_job *job, int32_t count, int32_t id) {
  if (rp_node_fault(job, count, id).kind) return false;
  const rowpart_split *split = &job->tree.nodes[id].split;
  const rowpart_matrix *matrix = &job->matrix;
  const bool is_narrow = matrix->encoding == ROWPART_BINS_8 || matrix->encoding == ROWPART_BINS_16;
  rp_compact_node node = {split->left == ROWPART_NO_NODE ? 0 : split->left, -1, {-1}, -1};
  if (!node.left) node.value = job->tree.nodes[id].value;
  if (node.left && is_narrow && !matrix->row_offsets &&
      !(split->flags & ROWPART_SPLIT_CATEGORICAL)) {
    const rp_test test = rp_test_of(matrix, split, NULL);
    node.feature = split->feature;
    if (test.has_left_bins)
      node.last_left_bin = split->bin < INT32_MAX ? (int32_t)split->bin : INT32_MAX;
    if (test.has_missing_bin && rp_passes(&test, test.missing_bin) != test.missing_left) {
      node.flipped_bin = (int32_t)test.missing_bin;
    }
  }
  job->compact_nodes[id] = node;
  return true;
}

ROWPART_INLINE int32_t rp_child_by_record(const rp_apply_job *job, int32_t id, int64_t row) {
  const rowpart_split *split = &job->tree.nodes[id].split;
  const rowpart_matrix *matrix = &job->matrix;
  const rp_test test = rp_test_of(matrix, split, job->tree.set_words);
  if (matrix->row_offsets)
    return split->right - rp_sparse_goes_left(matrix, &test, split->feature, row);
  const rp_column column = rp_column_of(matrix, matrix->encoding, split->feature);
  return split->right - rp_goes_left(&test, rp_load_code(&column, row));
}

/* The child that a row goes to. */
ROWPART_INLINE int32_t rp_child_of(const rp_apply_job *job, rp_compact_node node, int32_t id,
                                   int64_t row) {
  if (node.feature < 0) return rp_child_by_record(job, id, row);
  const rowpart_matrix *matrix = &job->matrix;
  const int64_t at = row * matrix->row_stride + node.feature * matrix->feature_stride;
  const int32_t bin = matrix->encoding == ROWPART_BINS_8 ? ((const uint8_t *)matrix->elements)[at]
                                                         : ((const uint16_t *)matrix->elements)[at];
  return node.left + ((bin > node.last_left_bin) != (bin == node.flipped_bin));
}

ROWPART_INLINE float rp_prediction_of(const rp_apply_job *job, int64_t row) {
  return job->predictions ? job->predictions[row * job->stride] : 0;
}

ROWPART_INLINE void rp_reach_leaf(const rp_apply_job *job, int64_t row, int32_t leaf,
                                  float prediction, float value) {
  if (job->predictions) job->predictions[row * job->stride] = rp_add_floats(prediction, value);
  if (job->leaves) job->leaves[row] = leaf;
}

typedef struct rp_apply_backend {
  rowpart_status (*apply)(rowpart_context *context, const rp_apply_job *job);
} rp_apply_backend;

RP_EXTERN const rp_apply_backend rp_apply_cpu, rp_apply_cuda;

#endif
