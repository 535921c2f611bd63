#include "tree/partitioner/reset.h"

#include "common/runtime/error.h"

static rowpart_status check_root(const rowpart_partitioner *partitioner, const char *count_name,
                                 int64_t count, int64_t base_row) {
  RP_TRY(rp_check_range(partitioner->context, count_name, count, 0, partitioner->tree.max_rows));
  return rp_check_range(partitioner->context, "base_row", base_row, 0, UINT32_MAX);
}

static rowpart_status check_range_of_rows(const rowpart_partitioner *partitioner, int64_t rows,
                                          int64_t base_row) {
  RP_REQUIRE_HANDLE(partitioner);
  RP_TRY(check_root(partitioner, "rows", rows, base_row));
  RP_REQUIRE(partitioner->context, base_row + rows - 1 <= UINT32_MAX, ROWPART_ERROR_RANGE,
             "%" PRId64 " rows from base row %" PRId64 " pass the highest row id, %" PRIu32, rows,
             base_row, UINT32_MAX);
  return ROWPART_OK;
}

static void guess_anew(rowpart_partitioner *partitioner, int64_t rows, int64_t leaves) {
  partitioner->likely_rows = rows;
  partitioner->likely_leaves = leaves;
  partitioner->likely_stale = false;
}

static rowpart_status start(rowpart_partitioner *partitioner, rp_header header, uint32_t buffer) {
  guess_anew(partitioner, header.root.count, 1);
  const rowpart_segment root = {0, header.root.count, buffer, ROWPART_NODE_LEAF};
  return RP_BACKEND(partitioner->context, reset)->start(partitioner, header, root);
}

static rowpart_status start_with_bag(rowpart_partitioner *partitioner, const uint32_t *bag,
                                     int64_t count, int64_t base_row) {
  RP_TRY(start(partitioner,
               rp_header_of_bag((uint32_t)count, (uint32_t)base_row, RP_ROW_NODES_AT_ROOT), 0));
  return RP_BACKEND(partitioner->context, reset)->take_bag(partitioner, bag, (uint32_t)count);
}

rowpart_status rowpart_partitioner_reset(rowpart_partitioner *partitioner, int64_t rows,
                                         int64_t base_row) {
  RP_TRACE_CALL();
  RP_TRY(check_range_of_rows(partitioner, rows, base_row));
  const rowpart_root root = {(uint32_t)rows, (uint32_t)base_row, (uint32_t)base_row,
                             (uint32_t)(base_row + rows - 1)};
  return start(partitioner, (rp_header){.root = root}, ROWPART_BUFFER_NONE);
}

rowpart_status rowpart_partitioner_reset_stored(rowpart_partitioner *partitioner, int64_t rows,
                                                int64_t base_row) {
  RP_TRACE_CALL();
  RP_TRY(check_range_of_rows(partitioner, rows, base_row));
  return start_with_bag(partitioner, NULL, rows, base_row);
}

/* The arrays that views point to lie together: buffer 0 first, and the positions last. */
static bool is_own_memory(const rp_row_tree *tree, const void *array) {
  const void *end =
      tree->positions ? (void *)(tree->positions + tree->max_rows) : tree->rows[1] + tree->max_rows;
  return (uintptr_t)tree->rows[0] <= (uintptr_t)array && (uintptr_t)array < (uintptr_t)end;
}

static rowpart_status check_source(const rowpart_partitioner *partitioner, const char *name,
                                   const void *array, int64_t count) {
  if (count == 0) return ROWPART_OK;
  RP_REQUIRE(partitioner->context, array, ROWPART_ERROR_ARGUMENT, "%s is NULL", name);
  RP_REQUIRE(partitioner->context, !is_own_memory(&partitioner->tree, array),
             ROWPART_ERROR_ARGUMENT, "%s is a view of this partitioner: copy it first", name);
  return ROWPART_OK;
}

rowpart_status rowpart_partitioner_reset_to_bag(rowpart_partitioner *partitioner,
                                                const uint32_t *bag, int64_t count,
                                                rowpart_memory memory, int64_t base_row) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  rowpart_context *context = partitioner->context;
  RP_TRY(check_root(partitioner, "the bag's count", count, base_row));
  RP_TRY(rp_check_memory(context, memory));
  RP_TRY(check_source(partitioner, "the bag", bag, count));

  if (memory == ROWPART_MEMORY_HOST) {
    RP_TRY(rowpart_wait(context));  // so that a latched error is reported before anything changes
    RP_TRY(rowpart_upload(context, partitioner->tree.rows[0], bag, count * sizeof *bag));
    bag = partitioner->tree.rows[0];
  }
  return start_with_bag(partitioner, bag, count, base_row);
}

rowpart_status rowpart_partitioner_reset_to_leaves(rowpart_partitioner *partitioner,
                                                   const int32_t *leaves, int64_t rows,
                                                   int64_t leaf_count, int64_t base_row) {
  RP_TRACE_CALL();
  RP_TRY(check_range_of_rows(partitioner, rows, base_row));
  rowpart_context *context = partitioner->context;
  RP_TRY(rp_check_range(context, "leaf_count", leaf_count, 1, partitioner->tree.max_nodes));
  RP_TRY(check_source(partitioner, "leaves", leaves, rows));
  const rp_leaves_job job = {partitioner->tree, leaves, (uint32_t)rows, (uint32_t)leaf_count,
                             (uint32_t)base_row};
  RP_TRY(rp_run_with_scratch(context, RP_BACKEND(context, reset)->take_leaves, &job, NULL));
  guess_anew(partitioner, rows, leaf_count);
  partitioner->likely_stale = true;
  return ROWPART_OK;
}
