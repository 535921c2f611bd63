/* What can be wrong with a batch or a pass over the leaves. Compiles as C and CUDA, so that both
 * back ends name the same fault. */
#ifndef RP_TREE_PARTITIONER_FAULTS_H
#define RP_TREE_PARTITIONER_FAULTS_H

#include "tree/data/bounds.h"
#include "tree/partitioner/state.h"

/* The three faults of an id come in this order for each of `node`, `left` and `right`. */
enum { RP_ID_OUT_OF_RANGE, RP_ID_WRONG_STATE, RP_ID_TWICE, RP_ID_FAULTS };

typedef enum rp_split_fault {
  RP_FAULT_NODE = 0,
  RP_FAULT_LEFT = RP_ID_FAULTS,
  RP_FAULT_RIGHT = 2 * RP_ID_FAULTS,
  RP_FAULT_SAME_CHILDREN = 3 * RP_ID_FAULTS,
  RP_FAULT_FLAGS,
  RP_FAULT_FEATURE,
  RP_FAULT_SET,
  RP_FAULT_ROW_BELOW,
  RP_FAULT_ROW_ABOVE,
  RP_FAULT_LEAF_VALUE,
  RP_FAULT_LEAF_ID,
  RP_SPLIT_FAULTS
} rp_split_fault;

RP_EXTERN const rp_fault_kind rp_split_faults[RP_SPLIT_FAULTS];

#define RP_UNCHECKED (-1)

/* What a batch's records and the partitioner's rows must stay within. */
typedef struct rp_batch_limits {
  int64_t rows;     /* or RP_UNCHECKED */
  int64_t features; /* or RP_UNCHECKED, and then flags and sets are not looked at either */
  int64_t set_words;
} rp_batch_limits;

ROWPART_INLINE rp_fault rp_no_fault(void) {
  const rp_fault none = {NULL, 0, 0, 0};
  return none;
}

ROWPART_INLINE rp_fault rp_split_fault_of(const rp_row_tree *tree, int kind, int64_t at,
                                          int64_t value, int64_t limit) {
  const rp_fault fault = {tree->faults + kind, at, value, limit};
  return fault;
}

ROWPART_INLINE void rp_raise_fault(const rp_row_tree *tree, rp_fault fault) {
  if (fault.kind) rp_raise(tree->latch, fault.kind, fault.at, fault.value, fault.limit);
}

ROWPART_INLINE rp_fault rp_rows_fault(const rp_row_tree *tree, int64_t rows) {
  const rowpart_root root = tree->header->root;
  const int64_t row = rows == RP_UNCHECKED ? -1 : rp_row_out_of_bounds(root, rows);
  if (row < 0) return rp_no_fault();
  return row < root.base_row
             ? rp_split_fault_of(tree, RP_FAULT_ROW_BELOW, RP_OMITTED, row, root.base_row)
             : rp_split_fault_of(tree, RP_FAULT_ROW_ABOVE, RP_OMITTED, row, root.base_row + rows);
}

ROWPART_INLINE bool rp_is_node_id(const rp_row_tree *tree, int32_t id) {
  return 0 <= id && id < tree->max_nodes;
}

ROWPART_INLINE bool rp_is_leaf(const rp_row_tree *tree, int32_t id) {
  return rp_is_node_id(tree, id) && tree->segments[id].state == ROWPART_NODE_LEAF;
}

/* Of several records, tree->first_records must hold the first that names each id. This loads before
 * it branches, so that a record's three ids take one round trip to memory. */
ROWPART_INLINE rp_fault rp_id_fault(const rp_row_tree *tree, uint32_t record, int field, int32_t id,
                                    uint32_t wanted_state) {
  const bool is_id = rp_is_node_id(tree, id);
  const uint32_t state = tree->segments[is_id ? id : 0].state;
  const uint32_t first = ((volatile uint32_t *)tree->first_records)[is_id ? id : 0];
  return !is_id
             ? rp_split_fault_of(tree, field + RP_ID_OUT_OF_RANGE, record, id, tree->max_nodes - 1)
         : state != wanted_state
             ? rp_split_fault_of(tree, field + RP_ID_WRONG_STATE, record, id, RP_OMITTED)
         : first < record ? rp_split_fault_of(tree, field + RP_ID_TWICE, record, id, first)
                          : rp_no_fault();
}

/* A fault in what a record tests, as opposed to the ids that it names. */
ROWPART_INLINE rp_fault rp_test_fault(const rp_row_tree *tree, const rp_batch_limits *limits,
                                      const rowpart_split *split, uint32_t record) {
  if (limits->features == RP_UNCHECKED) return rp_no_fault();
  if (rp_has_unknown_flags(split)) {
    return rp_split_fault_of(tree, RP_FAULT_FLAGS, record, split->flags, RP_OMITTED);
  }
  switch (rp_check_test_bounds(split, limits->features, limits->set_words)) {
    case RP_FEATURE_OUT_OF_BOUNDS:
      return rp_split_fault_of(tree, RP_FAULT_FEATURE, record, split->feature, limits->features);
    case RP_SET_OUT_OF_BOUNDS:
      return rp_split_fault_of(tree, RP_FAULT_SET, record, rp_set_end(split), limits->set_words);
    default: return rp_no_fault();
  }
}

ROWPART_INLINE rp_fault rp_record_fault(const rp_row_tree *tree, const rp_batch_limits *limits,
                                        const rowpart_split *split, uint32_t record) {
  if (split->node == ROWPART_NO_NODE) return rp_no_fault();
  const rp_fault node = rp_id_fault(tree, record, RP_FAULT_NODE, split->node, ROWPART_NODE_LEAF);
  const rp_fault left = rp_id_fault(tree, record, RP_FAULT_LEFT, split->left, ROWPART_NODE_UNUSED);
  const rp_fault right =
      rp_id_fault(tree, record, RP_FAULT_RIGHT, split->right, ROWPART_NODE_UNUSED);
  if (node.kind) return node;
  if (left.kind && split->left != split->node) return left;
  if (right.kind && split->right != split->node) return right;
  if (split->left == split->right) {
    return rp_split_fault_of(tree, RP_FAULT_SAME_CHILDREN, record, split->right, RP_OMITTED);
  }
  return rp_test_fault(tree, limits, split, record);
}

#endif
