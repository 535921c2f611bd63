/* Creating a partitioner, and growing it. Its memory is in two blocks, so that room for more nodes
 * does not move the rows. */
#include "common/runtime/error.h"
#include "tree/partitioner/faults.h"
#include "tree/partitioner/hints.h"

static bool may_test_by_row(const rowpart_partitioner *partitioner) {
  return partitioner->test_order != ROWPART_TEST_BY_SLOT && !partitioner->tree.shares_buffer;
}

static void lay_out_working_space(rp_row_tree *tree, rp_arena *arena) {
  const int64_t max_tiles = rp_most_units(tree, ROWPART_TILE_SLOTS);
  tree->splits = RP_TAKE(arena, rowpart_split, tree->max_nodes);
  tree->runs = RP_TAKE(arena, rp_run, tree->max_nodes);
  tree->tiles = RP_TAKE(arena, rowpart_tile, max_tiles);
  tree->left_counts = RP_TAKE(arena, uint32_t, max_tiles);
  tree->bits = RP_TAKE(arena, rp_stripe, rp_most_units(tree, ROWPART_STRIPE_SLOTS));
}

rp_row_tree rp_tree_for_pass(const rowpart_partitioner *partitioner, rp_arena *scratch) {
  rp_row_tree tree = partitioner->tree;
  if (tree.shares_buffer) {
    tree.rows[1] = RP_TAKE(scratch, uint32_t, tree.max_rows);
    lay_out_working_space(&tree, scratch);
  }
  return tree;
}

static void lay_out_rows(rowpart_partitioner *partitioner, rp_arena *arena) {
  rp_row_tree *tree = &partitioner->tree;
  tree->header = RP_TAKE(arena, rp_header, 1);
  tree->block_counts = RP_TAKE(arena, uint32_t, 2 * RP_MOST_SPLIT_BLOCKS);
  tree->rows[0] = RP_TAKE(arena, uint32_t, tree->max_rows);
  tree->rows[1] = tree->shares_buffer ? tree->rows[0] : RP_TAKE(arena, uint32_t, tree->max_rows);
  if (partitioner->has_positions) tree->positions = RP_TAKE(arena, int32_t, tree->max_rows);
  if (!may_test_by_row(partitioner)) return;
  tree->row_nodes = RP_TAKE(arena, uint16_t, tree->max_rows);
  tree->row_bits = RP_TAKE(arena, uint32_t, tree->max_rows / 32 + 1);
}

static void lay_out_nodes(rowpart_partitioner *partitioner, rp_arena *arena) {
  rp_row_tree *tree = &partitioner->tree;
  tree->segments = RP_TAKE(arena, rowpart_segment, tree->max_nodes);
  tree->first_records = RP_TAKE(arena, uint32_t, tree->max_nodes);
  const bool ids_fit = tree->max_nodes - 1 <= UINT16_MAX;
  tree->node_splits = may_test_by_row(partitioner) && ids_fit
                          ? RP_TAKE(arena, rowpart_split, tree->max_nodes)
                          : NULL;
  if (!tree->shares_buffer) lay_out_working_space(tree, arena);
}

static rowpart_status allocate(rowpart_partitioner *partitioner,
                               void (*lay_out)(rowpart_partitioner *, rp_arena *), void **block) {
  rp_arena measured = {0};
  lay_out(partitioner, &measured);
  RP_TRY(rp_allocate(partitioner->context, ROWPART_MEMORY_DEVICE, measured.used, block));
  lay_out(partitioner, &(rp_arena){*block, 0});
  return ROWPART_OK;
}

#define COPY_ARRAY(name, count) \
  rowpart_copy(context, to->name, from->name, to->name ? (count) * sizeof *to->name : 0)

static rowpart_status copy_rows(rowpart_context *context, const rp_row_tree *to,
                                const rp_row_tree *from) {
  RP_TRY(COPY_ARRAY(header, 1));
  RP_TRY(COPY_ARRAY(block_counts, (size_t)2 * RP_MOST_SPLIT_BLOCKS));
  RP_TRY(COPY_ARRAY(rows[0], from->max_rows));
  if (!to->shares_buffer) RP_TRY(COPY_ARRAY(rows[1], from->max_rows));
  RP_TRY(COPY_ARRAY(positions, from->max_rows));
  return COPY_ARRAY(row_nodes, from->max_rows);
}

static rowpart_status copy_nodes(rowpart_context *context, const rp_row_tree *to,
                                 const rp_row_tree *from) {
  const size_t count = (size_t)to->max_nodes;
  RP_TRY(rowpart_fill(context, to->first_records, 0xff, count * sizeof *to->first_records));
  if (to->node_splits)
    RP_TRY(rowpart_fill(context, to->node_splits, 0xff, count * sizeof *to->node_splits));
  RP_TRY(rowpart_fill(context, to->segments, 0, count * sizeof *to->segments));
  return COPY_ARRAY(segments, from->max_nodes);
}

/* Gives `grown`, a copy of `old` with higher limits, the blocks that it needs, and the old tree. */
static rowpart_status move_tree(rowpart_partitioner *grown, const rowpart_partitioner *old) {
  rowpart_context *context = grown->context;
  if (!old->row_block || grown->tree.max_rows > old->tree.max_rows) {
    RP_TRY(allocate(grown, lay_out_rows, &grown->row_block));
    if (old->row_block) RP_TRY(copy_rows(context, &grown->tree, &old->tree));
  }
  RP_TRY(allocate(grown, lay_out_nodes, &grown->node_block));
  RP_TRY(copy_nodes(context, &grown->tree, &old->tree));
  /* Now, so that no later pass has to allocate. */
  rp_arena shared = {0};
  rp_tree_for_pass(grown, &shared);
  return rowpart_reserve_scratch(context, shared.used);
}

/* After a failure the partitioner is as it was. */
static rowpart_status grow(rowpart_partitioner *partitioner, int64_t max_rows, int64_t max_nodes) {
  rowpart_partitioner grown = *partitioner;
  grown.tree.max_rows = max_rows;
  grown.tree.max_nodes = (int32_t)max_nodes;
  const rowpart_status status = move_tree(&grown, partitioner);
  const rowpart_partitioner *unused = status ? &grown : partitioner;
  if (grown.node_block != partitioner->node_block)
    rp_release(grown.context, ROWPART_MEMORY_DEVICE, unused->node_block);
  if (grown.row_block != partitioner->row_block)
    rp_release(grown.context, ROWPART_MEMORY_DEVICE, unused->row_block);
  if (status == ROWPART_OK) *partitioner = grown;
  return status;
}

rowpart_status rowpart_partitioner_create(rowpart_context *context, int64_t max_rows,
                                          const rowpart_partitioner_options *options,
                                          rowpart_partitioner **partitioner) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  RP_REQUIRE_POINTER(context, partitioner);
  *partitioner = NULL;
  rowpart_partitioner_options chosen;
  rowpart_partitioner_options_init(&chosen);
  RP_TRY(RP_READ_SIZED(context, rowpart_partitioner_options, &chosen, options, max_nodes));
  RP_TRY(rp_check_range(context, "max_rows", max_rows, 0, ROWPART_MAX_ROWS));
  RP_TRY(rp_check_range(context, "max_nodes", chosen.max_nodes, 1, ROWPART_MAX_NODES));
  RP_REQUIRE(context, (unsigned)chosen.test_order <= ROWPART_TEST_BY_ROW, ROWPART_ERROR_ARGUMENT,
             "test_order %d is no rowpart_test_order", (int)chosen.test_order);

  void *block;
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST, sizeof(rowpart_partitioner), &block));
  rowpart_partitioner *made = block;
  *made = (rowpart_partitioner){.context = context,
                                .tree = {.shares_buffer = chosen.shares_buffer,
                                         .latch = context->latch,
                                         .faults = rp_split_faults},
                                .has_positions = chosen.positions,
                                .test_order = chosen.test_order};
  rowpart_status status = grow(made, max_rows, chosen.max_nodes);
  if (status == ROWPART_OK) status = rowpart_partitioner_reset(made, max_rows, 0);
  if (status == ROWPART_OK) {
    *partitioner = made;
  } else {
    rowpart_partitioner_destroy(made);
  }
  return status;
}

void rowpart_partitioner_destroy(rowpart_partitioner *partitioner) {
  if (!partitioner) return;
  rp_release(partitioner->context, ROWPART_MEMORY_DEVICE, partitioner->node_block);
  rp_release(partitioner->context, ROWPART_MEMORY_DEVICE, partitioner->row_block);
  rp_release(partitioner->context, ROWPART_MEMORY_HOST, partitioner);
}

void rp_move_partitioner(rowpart_partitioner *partitioner, rowpart_context *context) {
  partitioner->context = context;
}

rowpart_context *rowpart_partitioner_context(const rowpart_partitioner *partitioner) {
  return partitioner ? partitioner->context : NULL;
}

int64_t rowpart_partitioner_max_rows(const rowpart_partitioner *partitioner) {
  return partitioner ? partitioner->tree.max_rows : 0;
}

int64_t rowpart_partitioner_max_nodes(const rowpart_partitioner *partitioner) {
  return partitioner ? partitioner->tree.max_nodes : 0;
}

int64_t rp_likely_root_rows(const rowpart_partitioner *partitioner) {
  return partitioner->likely_rows;
}

rowpart_status rowpart_partitioner_reserve(rowpart_partitioner *partitioner, int64_t max_nodes) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  RP_TRY(rp_check_range(partitioner->context, "max_nodes", max_nodes, 1, ROWPART_MAX_NODES));
  if (max_nodes <= partitioner->tree.max_nodes) return ROWPART_OK;
  RP_TRY(rowpart_wait(partitioner->context));
  return grow(partitioner, partitioner->tree.max_rows, max_nodes);
}

rowpart_status rowpart_partitioner_reserve_rows(rowpart_partitioner *partitioner,
                                                int64_t max_rows) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  RP_TRY(rp_check_range(partitioner->context, "max_rows", max_rows, 0, ROWPART_MAX_ROWS));
  if (max_rows <= partitioner->tree.max_rows) return ROWPART_OK;
  RP_TRY(rowpart_wait(partitioner->context));
  return grow(partitioner, max_rows, partitioner->tree.max_nodes);
}
