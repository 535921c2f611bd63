#include "tree/scale/row_source.h"

static const rp_fault_kind row_outside = {ROWPART_ERROR_DATA, "gradient pairs", "row",
                                          "less the base row is outside their count,"};

rowpart_status rp_read_row_source(const rowpart_partitioner *partitioner, const rowpart_pair *pairs,
                                  int64_t rows, rp_row_source *source) {
  rowpart_context *context = rowpart_partitioner_context(partitioner);
  RP_TRY(rp_check_range(context, "rows", rows, 0, INT64_MAX));
  if (rows > 0) RP_REQUIRE_POINTER(context, pairs);
  *source = (rp_row_source){.pairs = pairs, .rows = rows, .row_outside = &row_outside};
  return rowpart_partitioner_device_view(partitioner, &source->tree);
}
