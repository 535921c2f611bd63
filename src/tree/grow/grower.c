/* Creating a grower, and allocating what plan.c finds that it needs. */
#include "tree/grow/grower.h"

#include "common/runtime/error.h"
#include "common/runtime/memory.h"
#include "tree/grow/feature_limits.h"
#include "tree/grow/plan.h"
#include "tree/grow/tuning.h"
#include "tree/grow/workers.h"
#include "tree/rank/rank.h"

static const rp_fault_kind failed_elsewhere = {ROWPART_ERROR_WORKERS, "growing a tree",
                                               "another worker", "has latched an error"};

typedef void (*lay_out)(rowpart_grower *grower, rp_arena *arena);

static void lay_out_histograms(rowpart_grower *grower, rp_arena *arena) {
  rp_growth *growth = &grower->growth;
  const int64_t bests = 2 * (int64_t)grower->widest_step * growth->layout.features;
  growth->build_buffer =
      rp_arena_take(arena, grower->built_histograms, rp_bytes_of_histogram(growth));
  growth->histograms = rp_arena_take(arena, grower->histogram_slots, rp_bytes_of_histogram(growth));
  growth->feature_bests = RP_TAKE(arena, rp_scored_split, bests);
  growth->feature_lefts = RP_TAKE(arena, rowpart_sums, bests * rp_planes_beside(growth));
  growth->feature_sets =
      RP_TAKE(arena, uint32_t, 2 * grower->widest_step * rp_set_words_of_child(grower));
}

static void lay_out_step(rowpart_grower *grower, rp_arena *arena) {
  rp_growth *growth = &grower->growth;
  const int64_t width = grower->widest_unbuilt_step, features = growth->layout.features;
  grower->exponents = RP_TAKE(arena, rowpart_exponent_counts, growth->outputs);
  growth->scale = RP_TAKE(arena, rowpart_scale, growth->outputs);
  growth->has_any_latched = RP_TAKE(arena, int64_t, 1);
  growth->progress = RP_TAKE(arena, rp_progress, 1);
  growth->siblings = RP_TAKE(arena, rp_sibling_pair, width);
  growth->splits = RP_TAKE(arena, rowpart_split, width);
  growth->built_nodes = RP_TAKE(arena, int32_t, growth->builds_per_split * width);
  growth->swept_nodes = RP_TAKE(arena, int32_t, 2 * width);
  if (grower->context->device == ROWPART_DEVICE_CUDA) {
    growth->ordered_pairs = RP_TAKE(arena, int32_t, width);
    growth->order = RP_TAKE(arena, rp_pair_order, 1);
    grower->unmasked = RP_TAKE(arena, int32_t, 1 + features);
  }
  rp_feature_limits *limits = &growth->limits;
  limits->tree_numbers = RP_TAKE(arena, int32_t, limits->is_sampled * (features + 1));
  limits->groups = RP_TAKE(arena, uint32_t, limits->group_words * features);
}

static rp_node_outputs lay_out_outputs(const rp_growth *growth, int64_t nodes, rp_arena *arena) {
  rp_node_outputs by_node = {0};
  if (growth->planes > growth->outputs) by_node.row_counts = RP_TAKE(arena, int64_t, nodes);
  if (growth->outputs == 1) return by_node;
  by_node.values = RP_TAKE(arena, float, nodes * growth->outputs);
  by_node.weights = RP_TAKE(arena, float, nodes * growth->outputs);
  return by_node;
}

static void lay_out_nodes(rowpart_grower *grower, rp_arena *arena) {
  rp_growth *growth = &grower->growth;
  const int64_t count = grower->node_capacity;
  growth->set_words = RP_TAKE(arena, uint32_t, growth->layout.set_words * count);
  growth->nodes = RP_TAKE(arena, rowpart_node, count);
  growth->pending = RP_TAKE(arena, rp_pending_split, count);
  growth->gains = RP_TAKE(arena, float, count);
  growth->group_keys = RP_TAKE(arena, uint64_t, count / RP_GROUP_NODES);
  growth->totals = RP_TAKE(arena, rowpart_sums, count * rp_planes_beside(growth));
  growth->pending_lefts = RP_TAKE(arena, rowpart_sums, count * rp_planes_beside(growth));
  growth->limits.paths = RP_TAKE(arena, uint64_t, count * growth->limits.is_sampled);
  growth->limits.open_groups = RP_TAKE(arena, uint32_t, count * growth->limits.group_words);
  growth->by_node = lay_out_outputs(growth, count, arena);

  rp_final_tree *final_tree = &growth->final_tree;
  if (final_tree->max_nodes == 0) return;
  final_tree->nodes = RP_TAKE(arena, rowpart_node, final_tree->max_nodes);
  final_tree->set_words =
      RP_TAKE(arena, uint32_t, (int64_t)growth->layout.set_words * final_tree->max_nodes);
  final_tree->by_node = lay_out_outputs(growth, final_tree->max_nodes, arena);
  final_tree->draft_ids = RP_TAKE(arena, int32_t, final_tree->max_nodes);
  final_tree->leaf_keys = RP_TAKE(arena, uint64_t, final_tree->max_nodes);
  final_tree->ids = RP_TAKE(arena, int32_t, count);
  final_tree->path_gains = RP_TAKE(arena, float, count);
}

static rowpart_status allocate(rowpart_grower *grower, lay_out arrays, void **block,
                               size_t *bytes) {
  rp_arena measured = {0};
  arrays(grower, &measured);
  *bytes = measured.used;
  RP_TRY(rp_allocate(grower->context, ROWPART_MEMORY_DEVICE, measured.used, block));
  arrays(grower, &(rp_arena){*block, 0});
  return ROWPART_OK;
}

static rowpart_status allocate_zeroed(rowpart_grower *grower, lay_out arrays, void **block) {
  size_t bytes;
  RP_TRY(allocate(grower, arrays, block, &bytes));
  return rowpart_fill(grower->context, *block, 0, bytes);
}

rowpart_status rp_reserve_histograms(rowpart_grower *grower) {
  if (grower->histogram_block) return ROWPART_OK;
  const size_t bytes_each = rp_bytes_of_histogram(&grower->growth);
  RP_REQUIRE(grower->context, grower->fits_budget, ROWPART_ERROR_RANGE,
             "histogram_bytes is %zu, but %d histograms take %zu", grower->histogram_bytes,
             rp_fewest_histograms(grower), rp_fewest_histograms(grower) * bytes_each);
  size_t bytes;
  RP_TRY(allocate(grower, lay_out_histograms, &grower->histogram_block, &bytes));
  grower->build_buffer_bytes = grower->built_histograms * bytes_each;
  return rowpart_fill(grower->context, grower->growth.build_buffer, 0, grower->build_buffer_bytes);
}

static rowpart_status move_nodes(rowpart_grower *to, const rowpart_grower *from) {
  RP_TRY(allocate_zeroed(to, lay_out_nodes, &to->node_block));
  const rp_growth *old = &from->growth, *moved = &to->growth;
  const size_t count = from->node_capacity;
  const size_t sums = count * rp_planes_beside(old) * sizeof(rowpart_sums);
  const size_t floats = count * old->outputs * sizeof(float);
  const struct {
    void *to;
    const void *from;
    size_t bytes;
  } arrays[] = {
      {moved->set_words, old->set_words, count * old->layout.set_words * sizeof(uint32_t)},
      {moved->nodes, old->nodes, count * sizeof(rowpart_node)},
      {moved->pending, old->pending, count * sizeof(rp_pending_split)},
      {moved->gains, old->gains, count * sizeof(float)},
      {moved->group_keys, old->group_keys, count / RP_GROUP_NODES * sizeof(uint64_t)},
      {moved->totals, old->totals, sums},
      {moved->pending_lefts, old->pending_lefts, sums},
      {moved->limits.paths, old->limits.paths, count * old->limits.is_sampled * sizeof(uint64_t)},
      {moved->limits.open_groups, old->limits.open_groups,
       count * old->limits.group_words * sizeof(uint32_t)},
      {moved->by_node.values, old->by_node.values, floats},
      {moved->by_node.weights, old->by_node.weights, floats},
      {moved->by_node.row_counts, old->by_node.row_counts, count * sizeof(int64_t)}};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; ++i) {
    if (arrays[i].from)
      RP_TRY(rowpart_copy(to->context, arrays[i].to, arrays[i].from, arrays[i].bytes));
  }
  return ROWPART_OK;
}

rowpart_status rp_reserve_nodes(rowpart_grower *grower, int64_t count) {
  const int64_t limit = grower->growth.max_nodes, doubled = 2 * (int64_t)grower->node_capacity;
  if (rp_min32(count, limit) <= grower->node_capacity) return ROWPART_OK;
  rowpart_grower grown = *grower;
  grown.node_capacity = rp_min32(count > doubled ? count : doubled, limit);
  grown.node_block = NULL;
  RP_TRY(rowpart_partitioner_reserve(grower->partitioner, grown.node_capacity));

  const rowpart_status status = move_nodes(&grown, grower);
  rp_release(grower->context, ROWPART_MEMORY_DEVICE,
             status ? grown.node_block : grower->node_block);
  if (status == ROWPART_OK) *grower = grown;
  return status;
}

static rowpart_status set_up(rowpart_grower *grower, const rowpart_grower_options *options) {
  rp_plan_steps(grower, options);
  if (!grower->layout->row_entries || !rp_is_lone(grower, ROWPART_DEVICE_CPU))
    RP_TRY(rp_reserve_histograms(grower));
  RP_TRY(allocate_zeroed(grower, lay_out_step, &grower->step_block));
  RP_TRY(rp_upload_groups(grower, options));
  rowpart_partitioner_options partitioning;
  rowpart_partitioner_options_init(&partitioning);
  partitioning.positions = false;
  partitioning.test_order = ROWPART_TEST_BY_SLOT; /* a column-major copy is faster still */
  /* All its room at once: a later reserve would wait, and so clear a latched error. */
  int32_t limit = grower->growth.max_nodes;
  if (rp_is_lone(grower, ROWPART_DEVICE_CUDA)) limit = rp_min32(limit, 2 * grower->max_rows + 3);
  partitioning.max_nodes = grower->steps ? limit : rp_min32(RP_GROW_FIRST_NODE_CAPACITY, limit);
  RP_TRY(rowpart_partitioner_create(grower->context, grower->max_rows, &partitioning,
                                    &grower->partitioner));
  return rp_reserve_nodes(grower, partitioning.max_nodes);
}

static bool counts_rows(const rowpart_grower_options *options) {
  return options->counts_rows || options->min_samples_leaf > 1;
}

static rowpart_status check_options(const rowpart_layout *layout,
                                    const rowpart_grower_options *options) {
  rowpart_context *context = layout->context;
  RP_TRY(rp_check_planes(layout, options->outputs, counts_rows(options)));
  RP_TRY(rp_check_constraints(layout, options->outputs));
  RP_TRY(rp_check_range(context, "min_samples_leaf", options->min_samples_leaf, 0, INT64_MAX));
  RP_TRY(rp_check_rules(context, &options->rules));
  RP_REQUIRE(context,
             options->policy == ROWPART_GROW_DEPTHWISE || options->policy == ROWPART_GROW_LEAFWISE,
             ROWPART_ERROR_ARGUMENT, "policy %d is no rowpart_grow_policy", (int)options->policy);
  RP_TRY(rp_check_magnitude(context, "eta", options->eta));
  RP_TRY(rp_check_magnitude(context, "negligible_gain", options->negligible_gain));
  RP_TRY(rp_check_range(context, "max_trees", options->max_trees, 1, ROWPART_MAX_GROUP_TREES));
  RP_TRY(rp_check_range(context, "max_depth", options->max_depth, 0, INT32_MAX));
  return rp_check_range(context, "max_leaves", options->max_leaves, 0, INT32_MAX);
}

rowpart_status rp_create_grower(const rowpart_layout *layout, int64_t max_rows,
                                const rowpart_grower_options *options, bool may_look_ahead,
                                rowpart_grower **grower) {
  rowpart_context *context = layout->context;
  RP_REQUIRE_POINTER(context, grower);
  *grower = NULL;
  rowpart_grower_options chosen;
  rowpart_grower_options_init(&chosen);
  RP_TRY(RP_READ_SIZED(context, rowpart_grower_options, &chosen, options, reduce_state));
  RP_TRY(check_options(layout, &chosen));
  rp_feature_limits limits;
  RP_TRY(rp_read_feature_limits(layout, &chosen, &limits));
  RP_TRY(rp_check_range(context, "max_rows", max_rows, 0, ROWPART_MAX_ROWS));

  const int32_t planes = chosen.outputs + counts_rows(&chosen);
  rowpart_grower blank = {.context = context,
                          .layout = layout,
                          .max_rows = max_rows,
                          .max_trees = chosen.max_trees,
                          /* A lent partition must be the tree's own, not a draft's. */
                          .may_look_ahead = may_look_ahead && !chosen.lends_partition,
                          .workers = {layout->context, chosen.reduce, chosen.reduce_state},
                          .growth = {.latch = context->latch,
                                     .failed_elsewhere = &failed_elsewhere,
                                     .layout = layout->view,
                                     .outputs = chosen.outputs,
                                     .planes = planes,
                                     .histogram_length = planes * layout->view.entries,
                                     .rules = chosen.rules,
                                     .min_samples_leaf = chosen.min_samples_leaf,
                                     .limits = limits,
                                     .is_leafwise = chosen.policy == ROWPART_GROW_LEAFWISE,
                                     .lends_partition = chosen.lends_partition,
                                     .eta = chosen.eta,
                                     .negligible_gain = chosen.negligible_gain,
                                     .max_depth = chosen.max_depth ? chosen.max_depth : INT32_MAX}};
  RP_TRY(rp_compare_options(&blank, &chosen));
  RP_TRY(rp_agree_on_lookahead(&blank, &chosen));

  void *block;
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST, chosen.max_trees * sizeof blank, &block));
  rowpart_grower *made = block;
  rowpart_status status = ROWPART_OK;
  for (int32_t tree = 0; tree < chosen.max_trees; ++tree) {
    made[tree] = blank;
    if (status == ROWPART_OK) status = set_up(&made[tree], &chosen);
  }
  if (status == ROWPART_OK) {
    *grower = made;
  } else {
    rowpart_grower_destroy(made);
  }
  return status;
}

rowpart_status rowpart_grower_create(const rowpart_layout *layout, int64_t max_rows,
                                     const rowpart_grower_options *options,
                                     rowpart_grower **grower) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(layout);
  return rp_create_grower(layout, max_rows, options, layout->context->device == ROWPART_DEVICE_CUDA,
                          grower);
}

void rowpart_grower_destroy(rowpart_grower *grower) {
  if (!grower) return;
  for (rowpart_grower *each = grower; each < grower + grower->max_trees; ++each) {
    rowpart_partitioner_destroy(each->partitioner);
    rp_release(each->context, ROWPART_MEMORY_DEVICE, each->node_block);
    rp_release(each->context, ROWPART_MEMORY_DEVICE, each->step_block);
    rp_release(each->context, ROWPART_MEMORY_DEVICE, each->histogram_block);
  }
  rp_release(grower->context, ROWPART_MEMORY_HOST, grower);
}

/* The CPU reads its progress without a wait, unless it may have to make room for more nodes. */
bool rowpart_grower_waits(const rowpart_grower *grower) {
  if (!grower) return false;
  return grower->context->device == ROWPART_DEVICE_CPU ? !grower->steps : rp_is_host_synced(grower);
}

rowpart_partitioner *rowpart_grower_partitioner_at(const rowpart_grower *grower, int32_t tree) {
  const bool lends = grower && grower->growth.lends_partition;
  return lends && 0 <= tree && tree < grower->max_trees ? grower[tree].partitioner : NULL;
}

rowpart_partitioner *rowpart_grower_partitioner(const rowpart_grower *grower) {
  return rowpart_grower_partitioner_at(grower, 0);
}
