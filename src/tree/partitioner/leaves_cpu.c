#include "common/cpu/vectors_cpu.h"
#include "tree/partitioner/leaves.h"
#include "tree/partitioner/plan_cpu.h"

static void check_pass(const rp_row_tree *tree, const rp_leaf_pass *pass) {
  rp_fault fault = rp_rows_fault(tree, pass->rows);
  for (int64_t node = pass->value_count; node < tree->max_nodes && !fault.kind; ++node) {
    if (rp_is_leaf(tree, (int32_t)node)) {
      fault = rp_split_fault_of(tree, RP_FAULT_LEAF_VALUE, RP_OMITTED, node, pass->value_count);
    }
  }
  rp_raise_fault(tree, fault);
}

typedef struct pass_phase {
  const rp_leaf_pass *pass;
  int phase;
} pass_phase;

/* By value, so that the compiler can keep these in registers across the stores. */
RP_ALWAYS_INLINE void visit_slots(rp_row_tree tree, rp_header header, rp_leaf_pass pass, int phase,
                                  rowpart_tile tile) {
  const rp_run run = tree.runs[tile.run];
  const uint32_t first_slot = run.slots.begin + rp_slots_before(&run, &tile);
  for (uint32_t i = 0; i < tile.count; ++i) {
    rp_visit_slot(&tree, &header, &pass, phase, &run, first_slot + i, rp_row_of_tile(&tile, i),
                  (rp_outputs){0, 1});
  }
}

static bool visit_tile(const rp_row_tree *tree, const void *state, const rowpart_tile *tile) {
  const pass_phase *visit = state;
  const rp_leaf_pass *pass = visit->pass;
  const bool adds_one_value =
      pass->kind == RP_ADD_VALUES && pass->outputs == 1 && !tree->header->may_repeat;
  if (adds_one_value) {  // NOLINT(bugprone-branch-clone): this copy has the other cases folded away
    visit_slots(*tree, *tree->header, *pass, visit->phase, *tile);
  } else {
    visit_slots(*tree, *tree->header, *pass, visit->phase, *tile);
  }
  return true;
}

static rowpart_status run(const rowpart_partitioner *partitioner, const rp_row_tree *tree,
                          const rp_leaf_pass *pass) {
  check_pass(tree, pass);
  if (rp_pass_is_stopped(tree, pass)) return ROWPART_OK;
  for (int32_t node = 0; node < tree->max_nodes; ++node) rp_plan_leaf(tree, pass, node);
  rp_list_tiles_cpu(tree, (uint32_t)tree->max_nodes, 1);
  if (pass->leaves) memset(pass->leaves, 0xff, pass->rows * sizeof *pass->leaves);

  for (int phase = 0; phase < RP_PHASES; ++phase) {
    if (!rp_has_phase(pass, tree->header->may_repeat, phase)) continue;
    rp_visit_tiles(partitioner->context, tree, visit_tile, &(pass_phase){pass, phase});
  }
  return ROWPART_OK;
}

const rp_leaves_backend rp_leaves_cpu = {run};
