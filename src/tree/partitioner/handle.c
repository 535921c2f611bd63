/* A partitioner's life and memory. */
#include "common/runtime/error.h"
#include "common/runtime/memory.h"
#include "tree/partitioner/faults.h"
#include "tree/partitioner/hints.h"

static void lay_out_rows(rp_row_tree *tree, rp_arena *arena, int64_t max_rows, bool positions) {
  enum { ALIGNED_SLOTS = 64 };
  tree->buffer_stride = (max_rows + ALIGNED_SLOTS - 1) / ALIGNED_SLOTS * ALIGNED_SLOTS;
  tree->header = RP_TAKE(arena, rp_header, 1);
  tree->rows = RP_TAKE(arena, uint32_t, 2 * tree->buffer_stride);
  tree->positions = positions ? RP_TAKE(arena, int32_t, 2 * tree->buffer_stride) : NULL;
}

static void lay_out_nodes(rp_row_tree *tree, rp_arena *arena, int64_t max_rows, int64_t max_nodes) {
  // Each leaf with rows may end in a part of a tile, and a part of a stripe.
  const int64_t parts = max_nodes < max_rows ? max_nodes : max_rows;
  const int64_t max_tiles = max_rows / ROWPART_TILE_SLOTS + parts;
  tree->max_nodes = (int32_t)max_nodes;
  tree->segments = RP_TAKE(arena, rowpart_segment, max_nodes);
  tree->first_records = RP_TAKE(arena, uint32_t, max_nodes);
  tree->splits = RP_TAKE(arena, rowpart_split, max_nodes);
  tree->runs = RP_TAKE(arena, rp_run, max_nodes);
  tree->tiles = RP_TAKE(arena, rowpart_tile, max_tiles);
  tree->left_counts = RP_TAKE(arena, uint32_t, max_tiles);
  tree->bits = RP_TAKE(arena, rp_stripe, max_rows / ROWPART_STRIPE_SLOTS + parts);
}

static rowpart_status move_segments(rowpart_context *context, const rp_row_tree *to,
                                    const rp_row_tree *from) {
  RP_TRY(rowpart_fill(context, to->first_records, 0xff, to->max_nodes * sizeof *to->first_records));
  RP_TRY(rowpart_fill(context, to->segments, 0, to->max_nodes * sizeof *to->segments));
  return rowpart_copy(context, to->segments, from->segments,
                      from->max_nodes * sizeof *from->segments);
}

static rowpart_status grow_nodes(rowpart_partitioner *partitioner, int64_t max_nodes) {
  rowpart_context *context = partitioner->context;
  rp_row_tree grown = partitioner->tree;
  rp_arena measured = {0};
  lay_out_nodes(&grown, &measured, partitioner->max_rows, max_nodes);
  void *block;
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_DEVICE, measured.used, &block));
  lay_out_nodes(&grown, &(rp_arena){block, 0}, partitioner->max_rows, max_nodes);

  const rowpart_status status = move_segments(context, &grown, &partitioner->tree);
  rp_release(context, ROWPART_MEMORY_DEVICE, status ? block : partitioner->node_block);
  RP_TRY(status);
  partitioner->tree = grown;
  partitioner->node_block = block;
  return ROWPART_OK;
}

static rowpart_status set_up(rowpart_partitioner *partitioner, int64_t max_nodes) {
  rowpart_context *context = partitioner->context;
  rp_row_tree *tree = &partitioner->tree;
  rp_arena measured = {0};
  lay_out_rows(tree, &measured, partitioner->max_rows, partitioner->has_positions);
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_DEVICE, measured.used, &partitioner->row_block));
  lay_out_rows(tree, &(rp_arena){partitioner->row_block, 0}, partitioner->max_rows,
               partitioner->has_positions);
  RP_TRY(grow_nodes(partitioner, max_nodes));
  return rowpart_partitioner_reset(partitioner, partitioner->max_rows, 0);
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

  void *block;
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST, sizeof(rowpart_partitioner), &block));
  rowpart_partitioner *made = block;
  *made = (rowpart_partitioner){.context = context,
                                .tree = {.latch = context->latch, .faults = rp_split_faults},
                                .max_rows = max_rows,
                                .has_positions = chosen.positions};
  const rowpart_status status = set_up(made, chosen.max_nodes);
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

rowpart_context *rowpart_partitioner_context(const rowpart_partitioner *partitioner) {
  return partitioner ? partitioner->context : NULL;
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
  return grow_nodes(partitioner, max_nodes);
}
