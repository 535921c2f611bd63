#include "tree/partitioner/reset.h"

#include "common/runtime/error.h"

static rowpart_status check_root(const rowpart_partitioner *partitioner, const char *count_name,
                                 int64_t count, int64_t base_row) {
  RP_TRY(rp_check_range(partitioner->context, count_name, count, 0, partitioner->max_rows));
  return rp_check_range(partitioner->context, "base_row", base_row, 0, UINT32_MAX);
}

static rowpart_status start(rowpart_partitioner *partitioner, rowpart_root root, uint32_t buffer) {
  partitioner->likely_rows = root.count;
  partitioner->likely_unsplit = true;
  const rowpart_segment segment = {0, root.count, buffer, ROWPART_NODE_LEAF};
  return RP_BACKEND(partitioner->context, reset)
      ->start(partitioner, (rp_header){.root = root}, segment);
}

rowpart_status rowpart_partitioner_reset(rowpart_partitioner *partitioner, int64_t rows,
                                         int64_t base_row) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  RP_TRY(check_root(partitioner, "rows", rows, base_row));
  const int64_t last_row = base_row + rows - 1;
  RP_REQUIRE(partitioner->context, last_row <= UINT32_MAX, ROWPART_ERROR_RANGE,
             "%" PRId64 " rows from base row %" PRId64 " pass the highest row id, %" PRIu32, rows,
             base_row, UINT32_MAX);
  const rowpart_root root = {(uint32_t)rows, (uint32_t)base_row, (uint32_t)base_row,
                             (uint32_t)last_row};
  return start(partitioner, root, ROWPART_BUFFER_NONE);
}

static bool is_own_memory(const rp_row_tree *tree, const uint32_t *bag) {
  return (uintptr_t)bag - (uintptr_t)tree->rows < 2 * tree->buffer_stride * sizeof *bag;
}

rowpart_status rowpart_partitioner_reset_to_bag(rowpart_partitioner *partitioner,
                                                const uint32_t *bag, int64_t count,
                                                rowpart_memory memory, int64_t base_row) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  rowpart_context *context = partitioner->context;
  RP_TRY(check_root(partitioner, "the bag's count", count, base_row));
  RP_TRY(rp_check_memory(context, memory));
  if (count > 0) {
    RP_REQUIRE_POINTER(context, bag);
    RP_REQUIRE(context, !is_own_memory(&partitioner->tree, bag), ROWPART_ERROR_ARGUMENT,
               "the bag is a view of this partitioner: copy it first");
  }

  if (memory == ROWPART_MEMORY_HOST) {
    RP_TRY(rowpart_wait(context));  // so that a latched error is reported before anything changes
    RP_TRY(rowpart_upload(context, partitioner->tree.rows, bag, count * sizeof *bag));
    bag = partitioner->tree.rows;
  }
  RP_TRY(start(partitioner, (rowpart_root){(uint32_t)count, (uint32_t)base_row, UINT32_MAX, 0}, 0));
  return RP_BACKEND(context, reset)->take_bag(partitioner, bag, (uint32_t)count);
}
