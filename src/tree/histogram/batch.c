#include "tree/histogram/batch.h"

#include "common/runtime/error.h"

rowpart_status rp_check_planes(const rowpart_layout *layout, int32_t outputs, bool counts_rows) {
  RP_TRY(rp_check_range(layout->context, "outputs", outputs, 1, ROWPART_MAX_OUTPUTS));
  return rp_check_range(layout->context, "the number of entries in all of a histogram's planes",
                        (int64_t)(outputs + counts_rows) * layout->view.entries, 1, INT32_MAX);
}

rowpart_status rp_read_histograms(const rowpart_histograms *histograms, rowpart_context **context,
                                  rp_histograms *batch) {
  RP_REQUIRE_HANDLE(histograms && histograms->layout);
  *context = histograms->layout->context;
  rowpart_histograms checked;
  rowpart_histograms_init(&checked, NULL, NULL, NULL, 0);
  RP_TRY(RP_READ_SIZED(*context, rowpart_histograms, &checked, histograms, nodes));
  RP_TRY(rp_check_range(*context, "the histogram count", checked.count, 0, ROWPART_MAX_NODES));
  RP_TRY(rp_check_planes(histograms->layout, checked.outputs, checked.counts_rows));
  RP_REQUIRE_POINTER(*context, histograms->scale);
  if (checked.count > 0) RP_REQUIRE_POINTER(*context, histograms->sums);
  *batch = (rp_histograms){histograms->layout->view,
                           checked.scale,
                           checked.sums,
                           checked.nodes,
                           checked.feature_mask,
                           (int32_t)checked.count,
                           checked.outputs,
                           checked.outputs + checked.counts_rows};
  return ROWPART_OK;
}
