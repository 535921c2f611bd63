/* The calls that grow trees. A lone tree is a group of one.
 *
 * One root fills the device, so the roots run in turn, and errors are reported in the order of the
 * trees. Later steps are too short to fill it, so the trees take those side by side, each on a fork
 * of the context. */
#include "common/cpu/threads_cpu.h"
#include "common/runtime/error.h"
#include "common/runtime/fork.h"
#include "tree/grow/grow.h"
#include "tree/partitioner/hints.h"

_Static_assert(sizeof(rowpart_node) == 56, "the layout of a node never changes");

static void move_to(rowpart_grower *grower, rowpart_context *context) {
  grower->context = context;
  rp_move_partitioner(grower->partitioner, context);
}

static rowpart_status grow_on_fork(rowpart_context *fork, void *group, int32_t tree) {
  rowpart_grower *grower = (rowpart_grower *)group + tree;
  move_to(grower, fork);
  const rowpart_status status = rp_grow_from_root(grower);
  move_to(grower, fork->parent);
  return status;
}

/* How many of the first trees go side by side. Workers must call their hooks in one order. */
static int32_t count_forked(const rowpart_grower *group, int32_t count) {
  const rowpart_context *context = group->context;
  if (count == 1 || group->workers.hook) return 0;
  if (context->device == ROWPART_DEVICE_CUDA) return rowpart_grower_waits(group) ? 0 : count;
  if (context->threads == 1) return 0;
  /* Those left over take all the threads in turn, if that keeps more of them busy. */
  const int32_t left_over = count % context->threads;
  const int busy = rp_threads_for(group->job.histograms.likely_rows, context->threads);
  return left_over > busy ? count : count - left_over;
}

static rowpart_status grow_group(rowpart_grower *group, int32_t count) {
  rowpart_context *context = group->context;
  for (int32_t tree = 0; tree < count; ++tree) RP_TRY(rp_grow_root(&group[tree]));
  const int32_t forked = count_forked(group, count);
  if (forked) {
    /* A fork's wait must not find an error, as it would clear the latch under the others. */
    if (rowpart_grower_waits(group) && !context->measured_scratch) RP_TRY(rowpart_wait(context));
    RP_TRY(rp_run_forked(context, forked, grow_on_fork, group));
  }
  for (int32_t tree = forked; tree < count; ++tree) RP_TRY(rp_grow_from_root(&group[tree]));
  return ROWPART_OK;
}

/* Leaves a tree of no nodes, and no sums in the build buffer. The failure in hand is the one to
 * report. */
static void abandon_tree(const rowpart_grower *grower) {
  rowpart_fill(grower->context, grower->growth.progress, 0, sizeof(rp_progress));
  rowpart_fill(grower->context, grower->growth.build_buffer, 0, grower->build_buffer_bytes);
}

static rowpart_tree view_of(const rowpart_grower *grower, size_t size) {
  const rp_growth *growth = &grower->growth;
  const rp_final_tree *final_tree = &growth->final_tree;
  const rp_node_outputs *by_node = final_tree->max_nodes ? &final_tree->by_node : &growth->by_node;
  rowpart_tree view = {.size = size,
                       .nodes = growth->nodes,
                       .node_count = &growth->progress->node_count,
                       .max_nodes = grower->node_capacity,
                       .set_words = growth->set_words,
                       .outputs = growth->outputs,
                       .values = by_node->values,
                       .weights = by_node->weights,
                       .row_counts = by_node->row_counts};
  if (final_tree->max_nodes) {  // the growth's own tree is only a draft
    view.nodes = final_tree->nodes;
    view.node_count = &growth->progress->published_count;
    view.max_nodes = final_tree->max_nodes;
    view.set_words = final_tree->set_words;
  }
  view.set_word_count = view.max_nodes * growth->layout.set_words;
  return view;
}

static rowpart_status blame_set(rowpart_context *context, rowpart_status status, int32_t set) {
  char cause[sizeof context->message];
  memcpy(cause, context->message, sizeof cause);
  return RP_FAIL(context, status, "set %d: %s", set, cause);
}

/* The caller's structs may be those of an earlier release, so their own size is the stride. */
static rowpart_status read_group(rowpart_grower *group, const rowpart_training_set *sets,
                                 int32_t count, const rowpart_tree *trees) {
  rowpart_context *context = group->context;
  for (int32_t i = 0; i < count; ++i) {
    const rowpart_training_set *set = (const void *)((const char *)sets + i * sets->size);
    const rowpart_tree *tree = (const void *)((const char *)trees + i * trees->size);
    RP_REQUIRE(
        context, set->size == sets->size && tree->size == trees->size, ROWPART_ERROR_ARGUMENT,
        "set or tree %d has another size than the first: call the _init function on each", i);
    rowpart_tree checked;
    rowpart_tree_init(&checked);
    RP_TRY(RP_READ_SIZED(context, rowpart_tree, &checked, tree, set_word_count));
    const rowpart_status status = rp_read_tree_job(&group[i], set);
    if (status != ROWPART_OK) return count > 1 ? blame_set(context, status, i) : status;
  }
  return ROWPART_OK;
}

rowpart_status rowpart_grow_trees(rowpart_grower *grower, const rowpart_training_set *sets,
                                  int32_t count, rowpart_tree *trees) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(grower);
  rowpart_context *context = grower->context;
  RP_TRY(rp_check_range(context, "the count of trees", count, 1, grower->max_trees));
  RP_REQUIRE_POINTER(context, sets);
  RP_REQUIRE_POINTER(context, trees);
  RP_TRY(read_group(grower, sets, count, trees));
  if (rowpart_grower_waits(grower) && !context->measured_scratch) {
    RP_TRY(rp_refuse_capture(context,
                             "grow a tree that needs waits (lower its limits, or clear may_wait)"));
  }
  for (int32_t i = 0; i < count; ++i) RP_TRY(rp_choose_route(&grower[i]));

  const rowpart_status status = grow_group(grower, count);
  for (int32_t i = 0; i < count; ++i) {
    if (status != ROWPART_OK && !context->measured_scratch) abandon_tree(&grower[i]);
    /* Even after a failure, since the nodes may have moved. */
    const rowpart_tree grown = view_of(&grower[i], trees->size);
    memcpy((char *)trees + i * grown.size, &grown, grown.size);
  }
  return status;
}

rowpart_status rowpart_grow_tree(rowpart_grower *grower, const rowpart_training_set *set,
                                 rowpart_tree *tree) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(grower);
  RP_REQUIRE_POINTER(grower->context, set);
  RP_REQUIRE_POINTER(grower->context, tree);
  return rowpart_grow_trees(grower, set, 1, tree);
}
