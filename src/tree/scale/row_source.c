#include "tree/scale/row_source.h"

static const rp_fault_kind row_outside = {ROWPART_ERROR_DATA, "gradient pairs", "row",
                                          "less the base row is outside their count,"};

const rp_fault_kind rp_bad_class = {
    ROWPART_ERROR_DATA, "class labels", "row",
    "has a class that is not one of the outputs, or a weight that is negative or not finite"};

static rowpart_status check_pairs(rowpart_context *context, const rowpart_gradients *gradients) {
  RP_REQUIRE(context, gradients->pairs || gradients->rows == 0, ROWPART_ERROR_ARGUMENT,
             "pairs is NULL");
  RP_REQUIRE(context, !gradients->weights, ROWPART_ERROR_ARGUMENT,
             "the gradients have weights but no classes: multiply the pairs by the weights");
  RP_REQUIRE(context, gradients->row_stride || gradients->rows <= 1, ROWPART_ERROR_ARGUMENT,
             "the gradients' row_stride is 0, which would give every row the first one's pairs");
  /* So that no address overflows, whatever the row and the output. */
  RP_TRY(rp_check_range(context, "the gradients' row_stride", gradients->row_stride, 0, 1 << 26));
  return rp_check_range(context, "the gradients' output_stride", gradients->output_stride, 0,
                        INT64_C(1) << 42);
}

rowpart_status rp_read_row_source(const rowpart_partitioner *partitioner,
                                  const rowpart_gradients *gradients, rp_row_source *source) {
  rowpart_context *context = rowpart_partitioner_context(partitioner);
  RP_REQUIRE_POINTER(context, gradients);
  *source = (rp_row_source){.gradients = rp_one_output(NULL, 0), .row_outside = &row_outside};
  rowpart_gradients *checked = &source->gradients;
  RP_TRY(RP_READ_SIZED(context, rowpart_gradients, checked, gradients, weights));
  RP_TRY(rp_check_range(context, "rows", checked->rows, 0, INT64_MAX));
  RP_TRY(
      rp_check_range(context, "the gradients' outputs", checked->outputs, 1, ROWPART_MAX_OUTPUTS));
  RP_REQUIRE(context, !checked->pairs || !checked->classes, ROWPART_ERROR_ARGUMENT,
             "the gradients have both pairs and classes");
  if (!checked->classes) RP_TRY(check_pairs(context, checked));
  return rowpart_partitioner_device_view(partitioner, &source->tree);
}
