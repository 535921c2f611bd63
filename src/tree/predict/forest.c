/* A forest's handle and its memory. */
#include "tree/predict/forest.h"

#include "common/cpu/threads_cpu.h"
#include "common/runtime/error.h"
#include "common/runtime/memory.h"
#include "tree/predict/tuning.h"

static const rp_forest_size LARGEST = {INT32_MAX, INT64_C(1) << 48, INT64_C(1) << 48,
                                       INT64_C(1) << 48};

static rp_forest_size sum_of(rp_forest_size a, rp_forest_size b) {
  return (rp_forest_size){a.trees + b.trees, a.nodes + b.nodes, a.set_words + b.set_words,
                          a.values + b.values};
}

static rp_forest_size least_of(rp_forest_size a, rp_forest_size b) {
  return (rp_forest_size){rp_min(a.trees, b.trees), rp_min(a.nodes, b.nodes),
                          rp_min(a.set_words, b.set_words), rp_min(a.values, b.values)};
}

static bool fits(rp_forest_size size, rp_forest_size capacity) {
  return size.trees <= capacity.trees && size.nodes <= capacity.nodes &&
         size.set_words <= capacity.set_words && size.values <= capacity.values;
}

static void lay_out(rp_forest *view, rp_arena *arena) {
  view->size = RP_TAKE(arena, rp_forest_size, 1);
  view->surveys = RP_TAKE(arena, rp_node_survey, RP_MOST_SURVEYS);
  view->trees = RP_TAKE(arena, rowpart_tree_entry, view->capacity.trees);
  view->nodes = RP_TAKE(arena, rowpart_node, view->capacity.nodes);
  view->compact_nodes = RP_TAKE(arena, rp_compact_node, view->capacity.nodes);
  view->set_words = RP_TAKE(arena, uint32_t, view->capacity.set_words);
  view->values = RP_TAKE(arena, float, view->capacity.values);
}

static rowpart_status allocate_arrays(rowpart_forest *forest) {
  rp_arena measured = {0};
  lay_out(&forest->view, &measured);
  RP_TRY(rp_allocate(forest->context, ROWPART_MEMORY_DEVICE, measured.used, &forest->arrays));
  lay_out(&forest->view, &(rp_arena){.base = forest->arrays});
  return ROWPART_OK;
}

static rowpart_status copy_arrays(rowpart_context *context, const rp_forest *to,
                                  const rp_forest *from, rp_forest_size size) {
  RP_TRY(rowpart_copy(context, to->size, from->size, sizeof size));
  RP_TRY(rowpart_copy(context, to->trees, from->trees, size.trees * sizeof *to->trees));
  RP_TRY(rowpart_copy(context, to->nodes, from->nodes, size.nodes * sizeof *to->nodes));
  RP_TRY(rowpart_copy(context, to->compact_nodes, from->compact_nodes,
                      size.nodes * sizeof *to->compact_nodes));
  RP_TRY(rowpart_copy(context, to->values, from->values, size.values * sizeof *to->values));
  return rowpart_copy(context, to->set_words, from->set_words,
                      size.set_words * sizeof *to->set_words);
}

rowpart_status rp_read_forest_size(const rowpart_forest *forest, rp_forest_size *size) {
  rowpart_context *context = forest->context;
  RP_TRY(rp_refuse_capture(context, "wait"));
  RP_TRY(rowpart_copy(context, size, forest->view.size, sizeof *size));
  return RP_BACKEND(context, device)->synchronize(context);
}

/* By half at least, so that many small steps copy each node only a few times. */
static int64_t grown(int64_t capacity, int64_t needed) {
  return needed <= capacity ? capacity : rp_max(needed, capacity + capacity / 2);
}

rowpart_status rp_grow_forest(rowpart_forest *forest, rp_forest_size size, rp_forest_size more) {
  const rp_forest_size old = forest->view.capacity, needed = least_of(sum_of(size, more), LARGEST);
  if (!fits(needed, old)) {
    rowpart_forest larger = *forest;
    larger.is_in_graph = false;
    larger.view.capacity = least_of(
        (rp_forest_size){grown(old.trees, needed.trees), grown(old.nodes, needed.nodes),
                         grown(old.set_words, needed.set_words), grown(old.values, needed.values)},
        LARGEST);
    RP_TRY(allocate_arrays(&larger));
    const rowpart_status status = copy_arrays(forest->context, &larger.view, &forest->view, size);
    rp_release(forest->context, ROWPART_MEMORY_DEVICE, status ? larger.arrays : forest->arrays);
    RP_TRY(status);
    *forest = larger;
  }
  if (!forest->is_in_graph) forest->bound = size;
  return ROWPART_OK;
}

/* Half the forest again, so that waits get rarer. `most` can be far above a tree's real size, so
 * within a budget there is also room for half as many trees again at that size, and always two. */
static rp_forest_size room_until_next_wait(rp_forest_size size, rp_forest_size most) {
  const int64_t bytes = most.nodes * (int64_t)(sizeof(rowpart_node) + sizeof(rp_compact_node)) +
                        most.set_words * (int64_t)sizeof(uint32_t) +
                        most.values * (int64_t)sizeof(float);
  const int64_t appends = rp_max(2, rp_min(size.trees / 2, RP_FOREST_SPARE_BYTES / bytes));
  return (rp_forest_size){rp_max(size.trees / 2, appends),
                          rp_max(size.nodes / 2, appends * most.nodes),
                          rp_max(size.set_words / 2, appends * most.set_words),
                          rp_max(size.values / 2, appends * most.values)};
}

rowpart_status rp_make_room(rowpart_forest *forest, rp_forest_size most) {
  rowpart_context *context = forest->context;
  if (RP_BACKEND(context, device)->is_capturing(context)) {
    forest->is_in_graph = true;
    forest->reserved_appends = 0; /* replays may take their room */
    forest->bound = forest->view.capacity;
  } else if (forest->reserved_appends > 0) {
    --forest->reserved_appends;
  } else if (!fits(sum_of(forest->bound, most), forest->view.capacity)) {
    rp_forest_size size;
    RP_TRY(rp_read_forest_size(forest, &size));
    RP_TRY(rp_grow_forest(forest, size, room_until_next_wait(size, most)));
  }
  forest->bound = least_of(sum_of(forest->bound, most), forest->view.capacity);
  return ROWPART_OK;
}

rowpart_status rowpart_forest_reserve(rowpart_forest *forest, int64_t trees, int64_t nodes,
                                      int64_t set_words, int64_t values) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(forest);
  RP_TRY(rp_check_range(forest->context, "trees", trees, 0, LARGEST.trees));
  RP_TRY(rp_check_range(forest->context, "nodes", nodes, trees, LARGEST.nodes));
  RP_TRY(rp_check_range(forest->context, "set_words", set_words, 0, LARGEST.set_words));
  RP_TRY(rp_check_range(forest->context, "values", values, 0, LARGEST.values));
  rp_forest_size size;
  RP_TRY(rp_read_forest_size(forest, &size));
  RP_TRY(rp_grow_forest(forest, size, (rp_forest_size){trees, nodes, set_words, values}));
  forest->reserved_appends = trees;
  return ROWPART_OK;
}

rowpart_status rowpart_forest_create(rowpart_context *context, int64_t features,
                                     const rowpart_forest_options *options,
                                     rowpart_forest **forest) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  RP_REQUIRE_POINTER(context, forest);
  *forest = NULL;
  rowpart_forest_options checked;
  rowpart_forest_options_init(&checked);
  RP_TRY(RP_READ_SIZED(context, rowpart_forest_options, &checked, options, tests_floats));
  RP_TRY(rp_check_range(context, "features", features, 0, INT32_MAX));
  RP_TRY(rp_check_range(context, "outputs", checked.outputs, 1, INT32_MAX));

  void *block;
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST, sizeof **forest, &block));
  rowpart_forest *made = block;
  *made = (rowpart_forest){.context = context,
                           .missing_value = NAN,
                           .view = {.features = (int32_t)features,
                                    .outputs = checked.outputs,
                                    .tests_floats = checked.tests_floats}};
  rowpart_status status = allocate_arrays(made);
  if (!status) status = rowpart_fill(context, made->view.size, 0, sizeof *made->view.size);
  if (status) {
    rowpart_forest_destroy(made);
  } else {
    *forest = made;
  }
  return status;
}

void rowpart_forest_destroy(rowpart_forest *forest) {
  if (!forest) return;
  rp_release(forest->context, ROWPART_MEMORY_DEVICE, forest->arrays);
  rp_release(forest->context, ROWPART_MEMORY_HOST, forest);
}
