/* Passes over the rows of every leaf. Compiles as C and CUDA, and says once what a pass does to a
 * slot; the back ends differ only in how they reach the slots. */
#ifndef RP_TREE_PARTITIONER_LEAVES_H
#define RP_TREE_PARTITIONER_LEAVES_H

#include "tree/data/add_floats.h"
#include "tree/partitioner/faults.h"
#include "tree/partitioner/tiles.h"

typedef enum rp_leaf_pass_kind { RP_GATHER, RP_WRITE_LEAVES, RP_ADD_VALUES } rp_leaf_pass_kind;

typedef struct rp_leaf_pass {
  rp_leaf_pass_kind kind;
  int64_t rows;        /* of the output; RP_UNCHECKED for a gather */
  int64_t value_count; /* INT64_MAX where there are no values */
  int32_t *leaves;
  const float *values;
  float *predictions;
  int64_t stride;
} rp_leaf_pass;

typedef struct rp_leaves_backend {
  rowpart_status (*run)(rowpart_partitioner *partitioner, const rp_leaf_pass *pass);
} rp_leaves_backend;

RP_EXTERN const rp_leaves_backend rp_leaves_cpu, rp_leaves_cuda;

/* A gather cannot latch, so the latch does not stop it either. */
ROWPART_INLINE bool rp_pass_is_stopped(const rp_row_tree *tree, const rp_leaf_pass *pass) {
  return pass->kind != RP_GATHER && rp_is_latched(tree->latch);
}

/* Makes run `node`, which is empty unless the pass has work there. */
ROWPART_INLINE void rp_plan_leaf(const rp_row_tree *tree, const rp_leaf_pass *pass, int32_t node) {
  rp_run run = rp_run_of_leaf(tree, node);
  const bool is_leaf = run.slots.state == ROWPART_NODE_LEAF, gathers = pass->kind == RP_GATHER;
  if (!is_leaf || (gathers && run.slots.buffer == 0)) run.slots.count = 0;
  if (is_leaf && gathers) tree->segments[node].buffer = 0;
  tree->runs[node] = run;
}

/* Adding in place would add twice to a row that the bag repeats. So such a bag takes two sweeps:
 * the first parks each sum in its slot of the buffer that the leaf does not use, and in the second
 * every copy of a row stores that same sum. */
ROWPART_INLINE int rp_phases(const rp_header *header, const rp_leaf_pass *pass) {
  return pass->kind == RP_ADD_VALUES && header->may_repeat ? 2 : 1;
}

ROWPART_INLINE void rp_visit_slot(const rp_row_tree *tree, const rp_header *header,
                                  const rp_leaf_pass *pass, int phase, const rp_run *run,
                                  uint32_t slot, uint32_t row) {
  const int64_t at = row - header->root.base_row;
  if (pass->kind == RP_GATHER) {
    tree->rows[slot] = row;
    if (tree->positions) tree->positions[slot] = run->node;
  } else if (pass->kind == RP_WRITE_LEAVES) {
    pass->leaves[at] = run->node;
  } else {
    float *prediction = &pass->predictions[at * pass->stride];
    float *saved = (float *)rp_rows_in(tree, rp_other_buffer(run->slots.buffer)) + slot;
    if (phase == 0) {
      *(header->may_repeat ? saved : prediction) =
          rp_add_floats(*prediction, pass->values[run->node]);
    } else {
      *prediction = *saved;
    }
  }
}

#endif
