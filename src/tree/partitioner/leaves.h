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
  int64_t outputs, stride, output_stride;
} rp_leaf_pass;

typedef struct rp_leaves_backend {
  rowpart_status (*run)(const rowpart_partitioner *partitioner, const rp_row_tree *tree,
                        const rp_leaf_pass *pass);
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

/* A pass has one phase, unless it adds values and the bag may repeat a row. Adding in place would
 * then add twice, so the copies of a row take these phases in turn:
 *
 *   SAVE      each works out the first output's sum, and saves it in its slot of the unused buffer
 *   ELECT     each writes its slot's number over the first output; one of them stays
 *   ADD       that one adds the other outputs
 *   RESTORE   each stores its saved sum, which is the same for all
 *
 * With one output, the two in the middle are not needed. */
enum { RP_PHASE_SAVE, RP_PHASE_ELECT, RP_PHASE_ADD, RP_PHASE_RESTORE, RP_PHASES };

ROWPART_INLINE bool rp_has_phase(const rp_leaf_pass *pass, bool may_repeat, int phase) {
  if (phase == RP_PHASE_SAVE) return true;
  return pass->kind == RP_ADD_VALUES && may_repeat &&
         (pass->outputs > 1 || phase == RP_PHASE_RESTORE);
}

/* A slot may be shared by several threads, each of which takes every `step`th output. */
typedef struct rp_outputs {
  int64_t first, step;
} rp_outputs;

ROWPART_INLINE void rp_add_outputs(const rp_leaf_pass *pass, const float *values,
                                   float *predictions, rp_outputs outputs) {
  for (int64_t k = outputs.first; k < pass->outputs; k += outputs.step) {
    float *prediction = predictions + k * pass->output_stride;
    *prediction = rp_add_floats(*prediction, values[k]);
  }
}

ROWPART_INLINE void rp_visit_slot(const rp_row_tree *tree, const rp_header *header,
                                  const rp_leaf_pass *pass, int phase, const rp_run *run,
                                  uint32_t slot, uint32_t row, rp_outputs outputs) {
  const int64_t at = row - header->root.base_row;
  if (pass->kind == RP_GATHER) {
    tree->rows[0][slot] = row;
    if (tree->positions && run->slots.buffer == ROWPART_BUFFER_NONE)
      tree->positions[slot] = run->node;
    return;
  }
  if (pass->kind == RP_WRITE_LEAVES) {
    pass->leaves[at] = run->node;
    return;
  }
  const float *values = pass->values + run->node * pass->outputs;
  float *predictions = pass->predictions + at * pass->stride;
  float *saved = (float *)rp_rows_in(tree, rp_other_buffer(run->slots.buffer)) + slot;
  volatile uint32_t *elected = (volatile uint32_t *)predictions;
  if (!header->may_repeat) {
    rp_add_outputs(pass, values, predictions, outputs);
  } else if (phase == RP_PHASE_ADD) {
    ++outputs.first;
    if (*elected == slot) rp_add_outputs(pass, values, predictions, outputs);
  } else if (outputs.first == 0) {
    if (phase == RP_PHASE_SAVE) *saved = rp_add_floats(*predictions, *values);
    if (phase == RP_PHASE_ELECT) *elected = slot;
    if (phase == RP_PHASE_RESTORE) *predictions = *saved;
  }
}

#endif
