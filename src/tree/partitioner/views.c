/* Looking at a partitioner, from the host or from a kernel. */
#include "common/runtime/error.h"
#include "tree/partitioner/state.h"

rowpart_status rowpart_partitioner_device_view(const rowpart_partitioner *partitioner,
                                               rowpart_device_view *view) {
  RP_REQUIRE_HANDLE(partitioner);
  RP_REQUIRE_POINTER(partitioner->context, view);
  const rp_row_tree *tree = &partitioner->tree;
  *view = (rowpart_device_view){.root = &tree->header->root,
                                .segments = tree->segments,
                                .max_nodes = tree->max_nodes,
                                .latched = tree->latch.raised};
  for (uint32_t buffer = 0; buffer < 2; ++buffer) {
    view->rows[buffer] = rp_rows_in(tree, buffer);
    view->positions[buffer] = tree->positions;
  }
  return ROWPART_OK;
}

rowpart_status rowpart_partitioner_copy_segments(rowpart_partitioner *partitioner, int32_t first,
                                                 int64_t count, rowpart_segment *segments) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  rowpart_context *context = partitioner->context;
  const rp_row_tree *tree = &partitioner->tree;
  RP_TRY(rp_check_range(context, "node", first, 0, tree->max_nodes - 1));
  RP_TRY(rp_check_range(context, "count", count, 0, tree->max_nodes - first));
  if (count > 0) RP_REQUIRE_POINTER(context, segments);
  return rowpart_download(context, segments, tree->segments + first, count * sizeof *segments);
}

rowpart_status rowpart_partitioner_node_rows(rowpart_partitioner *partitioner, int32_t node,
                                             const uint32_t **rows, int64_t *count) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  rowpart_context *context = partitioner->context;
  RP_REQUIRE_POINTER(context, rows);
  RP_REQUIRE_POINTER(context, count);
  rowpart_segment segment;
  RP_TRY(rowpart_partitioner_copy_segments(partitioner, node, 1, &segment));
  RP_REQUIRE(context, segment.state != ROWPART_NODE_UNUSED, ROWPART_ERROR_ARGUMENT,
             "node %" PRId32 " is not in the tree", node);

  if (segment.state == ROWPART_NODE_SPLIT || segment.buffer == ROWPART_BUFFER_NONE) {
    RP_TRY(rowpart_partitioner_gather(partitioner));
    RP_TRY(rowpart_wait(context));
    segment.buffer = 0;
  }
  *rows = rp_rows_in(&partitioner->tree, segment.buffer) + segment.begin;
  *count = segment.count;
  return ROWPART_OK;
}

static rowpart_status check_room(rowpart_context *context, int64_t capacity, int64_t count) {
  RP_REQUIRE(context, count <= capacity, ROWPART_ERROR_RANGE,
             "capacity is %" PRId64 ", but there are %" PRId64 " to copy", capacity, count);
  return ROWPART_OK;
}

rowpart_status rowpart_partitioner_copy_node_rows(rowpart_partitioner *partitioner, int32_t node,
                                                  uint32_t *rows, int64_t capacity,
                                                  int64_t *count) {
  RP_TRACE_CALL();
  const uint32_t *view;
  RP_TRY(rowpart_partitioner_node_rows(partitioner, node, &view, count));
  RP_TRY(check_room(partitioner->context, capacity, *count));
  return rowpart_download(partitioner->context, rows, view, *count * sizeof *rows);
}

static rowpart_status gather_all(rowpart_partitioner *partitioner, int64_t *count) {
  rowpart_context *context = partitioner->context;
  RP_REQUIRE_POINTER(context, count);
  rowpart_root root;
  RP_TRY(rowpart_download(context, &root, &partitioner->tree.header->root, sizeof root));
  RP_TRY(rowpart_partitioner_gather(partitioner));
  *count = root.count;
  return rowpart_wait(context);
}

rowpart_status rowpart_partitioner_all_rows(rowpart_partitioner *partitioner, const uint32_t **rows,
                                            int64_t *count) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  RP_REQUIRE_POINTER(partitioner->context, rows);
  RP_TRY(gather_all(partitioner, count));
  *rows = partitioner->tree.rows[0];
  return ROWPART_OK;
}

rowpart_status rowpart_partitioner_positions(rowpart_partitioner *partitioner,
                                             const int32_t **positions, int64_t *count) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  RP_REQUIRE_POINTER(partitioner->context, positions);
  RP_REQUIRE(partitioner->context, partitioner->tree.positions, ROWPART_ERROR_UNSUPPORTED,
             "this partitioner was created with positions off");
  RP_TRY(gather_all(partitioner, count));
  *positions = partitioner->tree.positions;
  return ROWPART_OK;
}

/* Reads the table a chunk at a time, so that nothing is allocated. */
static rowpart_status find_leaves(rowpart_partitioner *partitioner, int32_t *leaves,
                                  int64_t *count) {
  enum { CHUNK = 2048 };
  rowpart_segment segments[CHUNK];
  *count = 0;
  for (int32_t first = 0; first < partitioner->tree.max_nodes; first += CHUNK) {
    const int32_t rest = partitioner->tree.max_nodes - first, chunk = rest < CHUNK ? rest : CHUNK;
    RP_TRY(rowpart_partitioner_copy_segments(partitioner, first, chunk, segments));
    for (int32_t i = 0; i < chunk; ++i) {
      if (segments[i].state != ROWPART_NODE_LEAF) continue;
      if (leaves) leaves[*count] = first + i;
      ++*count;
    }
  }
  return ROWPART_OK;
}

rowpart_status rowpart_partitioner_copy_leaves(rowpart_partitioner *partitioner, int32_t *leaves,
                                               int64_t capacity, int64_t *count) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  RP_REQUIRE_POINTER(partitioner->context, count);
  if (capacity < partitioner->tree.max_nodes) {
    RP_TRY(find_leaves(partitioner, NULL, count));
    RP_TRY(check_room(partitioner->context, capacity, *count));
  }
  RP_REQUIRE_POINTER(partitioner->context, leaves);
  return find_leaves(partitioner, leaves, count);
}
