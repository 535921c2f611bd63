#include "tree/histogram/subtract.h"

#include "common/runtime/error.h"
#include "common/runtime/memory.h"

static const rp_fault_kind bad_parent = {ROWPART_ERROR_BATCH, "histogram", "parent index",
                                         "is outside the parent count,"};

static bool overlaps(const rp_histograms *batch, const rowpart_sums *others, int64_t count) {
  const size_t each = rp_histogram_length(batch) * sizeof(rowpart_sums);
  return rp_bytes_overlap(batch->sums, batch->count * each, others, count * each);
}

rowpart_status rowpart_subtract_histograms(const rowpart_histograms *siblings,
                                           const rowpart_sums *parents, int64_t parent_count,
                                           const int32_t *parent_indices,
                                           const rowpart_sums *children) {
  RP_TRACE_CALL();
  rowpart_context *context;
  rp_histograms batch;
  RP_TRY(rp_read_histograms(siblings, &context, &batch));
  RP_TRY(rp_check_range(context, "parent_count", parent_count, 0, ROWPART_MAX_NODES));
  if (batch.count == 0) return ROWPART_OK;
  RP_REQUIRE_POINTER(context, parents);
  RP_REQUIRE_POINTER(context, children);
  const bool replaces_parents = batch.sums == parents && !parent_indices;
  RP_REQUIRE(context, replaces_parents || !overlaps(&batch, parents, parent_count),
             ROWPART_ERROR_ARGUMENT, "the siblings overlap the parents");
  RP_REQUIRE(context, batch.sums == children || !overlaps(&batch, children, batch.count),
             ROWPART_ERROR_ARGUMENT, "the siblings overlap the children");

  const rp_subtract_job job = {context->latch, &bad_parent,    batch,   parents,
                               parent_count,   parent_indices, children};
  return RP_BACKEND(context, subtract)->subtract(context, &job);
}
