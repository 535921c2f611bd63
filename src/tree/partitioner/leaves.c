#include "tree/partitioner/leaves.h"

#include "common/runtime/error.h"

static rowpart_status run(rowpart_partitioner *partitioner, rp_leaf_pass pass) {
  return RP_BACKEND(partitioner->context, leaves)->run(partitioner, &pass);
}

rowpart_status rowpart_partitioner_gather(rowpart_partitioner *partitioner) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  return run(partitioner,
             (rp_leaf_pass){.kind = RP_GATHER, .rows = RP_UNCHECKED, .value_count = INT64_MAX});
}

rowpart_status rowpart_partitioner_row_leaves(rowpart_partitioner *partitioner, int32_t *leaves,
                                              int64_t rows) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  RP_TRY(rp_check_range(partitioner->context, "rows", rows, 0, ROWPART_MAX_ROWS + 1));
  if (rows > 0) RP_REQUIRE_POINTER(partitioner->context, leaves);
  return run(
      partitioner,
      (rp_leaf_pass){
          .kind = RP_WRITE_LEAVES, .rows = rows, .value_count = INT64_MAX, .leaves = leaves});
}

rowpart_status rowpart_partitioner_add_leaf_values(rowpart_partitioner *partitioner,
                                                   const float *values, int64_t value_count,
                                                   float *predictions, int64_t rows,
                                                   int64_t stride) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  rowpart_context *context = partitioner->context;
  RP_TRY(rp_check_range(context, "value_count", value_count, 1, INT64_MAX));
  RP_TRY(rp_check_range(context, "rows", rows, 0, ROWPART_MAX_ROWS + 1));
  RP_TRY(rp_check_range(context, "stride", stride, 1, PTRDIFF_MAX / 4 / (rows + 1)));
  RP_REQUIRE_POINTER(context, values);
  if (rows > 0) RP_REQUIRE_POINTER(context, predictions);
  return run(partitioner, (rp_leaf_pass){.kind = RP_ADD_VALUES,
                                         .rows = rows,
                                         .value_count = value_count,
                                         .values = values,
                                         .predictions = predictions,
                                         .stride = stride});
}
