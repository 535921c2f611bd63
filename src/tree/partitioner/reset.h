/* Starting a tree. Compiles as C and CUDA. */
#ifndef RP_TREE_PARTITIONER_RESET_H
#define RP_TREE_PARTITIONER_RESET_H

#include "tree/partitioner/faults.h"

typedef struct rp_leaves_job {
  rp_row_tree tree;
  const int32_t *leaves;
  uint32_t rows, leaf_count, base_row;
} rp_leaves_job;

/* The header of a root whose `count` slots are still to be filled in. */
ROWPART_INLINE rp_header rp_header_of_bag(uint32_t count, uint32_t base_row,
                                          uint32_t row_nodes_state) {
  const rp_header header = {
      {count, base_row, UINT32_MAX, 0}, false, row_nodes_state, 0, 0, 0, {0, 0, 0}};
  return header;
}

/* Of several bad ids, this is for the lowest as an unsigned number, and the first row that
 * has it. */
ROWPART_INLINE void rp_raise_bad_leaf(const rp_leaves_job *job, uint32_t place) {
  rp_raise_fault(&job->tree, rp_split_fault_of(&job->tree, RP_FAULT_LEAF_ID, job->base_row + place,
                                               job->leaves[place], job->leaf_count));
}

typedef struct rp_reset_backend {
  /* Stores the header, and a table whose only node is `root`. */
  rowpart_status (*start)(rowpart_partitioner *partitioner, rp_header header, rowpart_segment root);
  /* Copies a bag in device memory, which may be buffer 0 itself, to buffer 0. A NULL bag counts up
   * from the base row. Widens the header's lowest and highest row to the bag's, and sets
   * may_repeat. */
  rowpart_status (*take_bag)(rowpart_partitioner *partitioner, const uint32_t *bag, uint32_t count);
  rp_work take_leaves; /* of an rp_leaves_job */
} rp_reset_backend;

RP_EXTERN const rp_reset_backend rp_reset_cpu, rp_reset_cuda;

#endif
