/* The leaves are visited a band at a time. A band's rows lie close together, so their outputs stay
 * in one thread's cache; leaf by leaf, every thread would write to every cache line. */
#include "common/cpu/threads_cpu.h"
#include "common/cpu/vectors_cpu.h"
#include "tree/partitioner/leaves.h"
#include "tree/partitioner/tuning.h"

static void check_pass(const rp_row_tree *tree, const rp_leaf_pass *pass) {
  rp_fault fault = rp_rows_fault(tree, pass->rows);
  for (int64_t node = pass->value_count; node < tree->max_nodes && !fault.kind; ++node) {
    if (rp_is_leaf(tree, (int32_t)node)) {
      fault = rp_split_fault_of(tree, RP_FAULT_LEAF_VALUE, RP_OMITTED, node, pass->value_count);
    }
  }
  rp_raise_fault(tree, fault);
}

typedef struct banded_pass {
  const rp_row_tree *tree;
  const rp_leaf_pass *pass;
  int phase;
  int64_t run_count, bands;
} banded_pass;

/* By value, so that the compiler can keep these in registers across the stores. */
RP_ALWAYS_INLINE void visit_slots(banded_pass visit, rp_row_tree tree, rp_header header,
                                  rp_leaf_pass pass, int64_t band) {
  for (int64_t r = 0; r < visit.run_count; ++r) {
    const rp_run run = tree.runs[r];
    const rowpart_tile whole = rp_tile_at(&tree, header.root.base_row, &run, 0, run.slots.count);
    const uint32_t end = (uint32_t)(run.slots.count * (band + 1) / visit.bands);
    for (uint32_t i = (uint32_t)(run.slots.count * band / visit.bands); i < end; ++i) {
      rp_visit_slot(&tree, &header, &pass, visit.phase, &run, run.slots.begin + i,
                    rp_row_of_tile(&whole, i), (rp_outputs){0, 1});
    }
  }
}

static void visit_band(void *state, int64_t band, int thread) {
  (void)thread;
  const banded_pass *visit = state;
  const rp_row_tree *tree = visit->tree;
  const rp_leaf_pass *pass = visit->pass;
  const bool adds_one_value =
      pass->kind == RP_ADD_VALUES && pass->outputs == 1 && !tree->header->may_repeat;
  if (adds_one_value) {  // NOLINT(bugprone-branch-clone): this copy has the other cases folded away
    visit_slots(*visit, *tree, *tree->header, *pass, band);
  } else {
    visit_slots(*visit, *tree, *tree->header, *pass, band);
  }
}

static rowpart_status run(const rowpart_partitioner *partitioner, const rp_row_tree *tree,
                          const rp_leaf_pass *pass) {
  check_pass(tree, pass);
  if (rp_pass_is_stopped(tree, pass)) return ROWPART_OK;
  banded_pass visit = {.tree = tree, .pass = pass};
  int64_t slots = 0;
  for (int32_t node = 0; node < tree->max_nodes; ++node) {
    rp_plan_leaf(tree, pass, node);
    slots += tree->runs[node].slots.count;
    if (tree->runs[node].slots.count) tree->runs[visit.run_count++] = tree->runs[node];
  }
  if (pass->leaves) memset(pass->leaves, 0xff, pass->rows * sizeof *pass->leaves);

  const int threads =
      slots >= RP_LEAVES_CPU_SLOTS_WORTH_THREADS ? partitioner->context->threads : 1;
  const int64_t band_slots =
      rp_max(RP_LEAVES_CPU_BAND_SLOTS, visit.run_count * RP_LEAVES_CPU_BAND_SLOTS_PER_LEAF);
  visit.bands = threads * (pass->kind == RP_GATHER ? 1 : 1 + slots / band_slots / threads);
  for (; visit.phase < RP_PHASES; ++visit.phase) {
    if (rp_has_phase(pass, tree->header->may_repeat, visit.phase))
      rp_parallel_for(threads, visit.bands, visit_band, &visit);
  }
  return ROWPART_OK;
}

const rp_leaves_backend rp_leaves_cpu = {run};
