#include "tree/partitioner/leaves.h"

#include "common/runtime/error.h"

static rowpart_status run(rowpart_partitioner *partitioner, rp_leaf_pass pass) {
  // Any scratch memory was reserved with the partitioner, so there is nothing to measure.
  rp_arena measured = {0};
  rp_tree_for_pass(partitioner, &measured);
  void *block;
  RP_TRY(rp_scratch(partitioner->context, measured.used, &block));
  const rp_row_tree tree = rp_tree_for_pass(partitioner, &(rp_arena){block, 0});
  return RP_BACKEND(partitioner->context, leaves)->run(partitioner, &tree, &pass);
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

rowpart_status rowpart_partitioner_add_leaf_vectors(rowpart_partitioner *partitioner,
                                                    const float *values, int64_t value_count,
                                                    int64_t outputs, float *predictions,
                                                    int64_t rows, int64_t stride,
                                                    int64_t output_stride) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  rowpart_context *context = partitioner->context;
  const int64_t most_floats = PTRDIFF_MAX / sizeof(float);
  RP_TRY(rp_check_range(context, "value_count", value_count, 1, INT64_MAX));
  RP_TRY(rp_check_range(context, "outputs", outputs, 1, INT32_MAX));
  RP_TRY(rp_check_range(context, "rows", rows, 0, ROWPART_MAX_ROWS + 1));
  RP_TRY(rp_check_range(context, "stride", stride, 1, most_floats / (rows + 1)));
  RP_TRY(rp_check_range(context, "output_stride", output_stride, 1, most_floats / outputs));
  RP_REQUIRE(context, stride > (outputs - 1) * output_stride || output_stride > (rows - 1) * stride,
             ROWPART_ERROR_ARGUMENT,
             "with the strides %" PRId64 " and %" PRId64
             ", the predictions lie neither row after row nor output after output",
             stride, output_stride);
  RP_REQUIRE_POINTER(context, values);
  if (rows > 0) RP_REQUIRE_POINTER(context, predictions);
  return run(partitioner, (rp_leaf_pass){.kind = RP_ADD_VALUES,
                                         .rows = rows,
                                         .value_count = value_count,
                                         .values = values,
                                         .predictions = predictions,
                                         .outputs = outputs,
                                         .stride = stride,
                                         .output_stride = output_stride});
}

rowpart_status rowpart_partitioner_add_leaf_values(rowpart_partitioner *partitioner,
                                                   const float *values, int64_t value_count,
                                                   float *predictions, int64_t rows,
                                                   int64_t stride) {
  RP_TRACE_CALL();
  return rowpart_partitioner_add_leaf_vectors(partitioner, values, value_count, 1, predictions,
                                              rows, stride, 1);
}
