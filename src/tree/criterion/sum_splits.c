#include "tree/criterion/sum_splits.h"

#include "common/runtime/error.h"
#include "common/runtime/memory.h"

rowpart_status rowpart_sum_splits(const rowpart_histograms *histograms, rowpart_real_sums *left,
                                  rowpart_real_sums *right, bool *is_candidate) {
  RP_TRACE_CALL();
  rowpart_context *context;
  rp_sum_splits_job job = {.left = left, .right = right, .is_candidate = (uint8_t *)is_candidate};
  RP_TRY(rp_read_histograms(histograms, &context, &job.batch));
  job.latch = context->latch;
  const size_t bytes = job.batch.count * rp_histogram_length(&job.batch) * sizeof(rowpart_sums);
  const size_t left_bytes = left ? 2 * bytes : 0, right_bytes = right ? 2 * bytes : 0;
  RP_REQUIRE(context,
             !rp_bytes_overlap(left, left_bytes, right, right_bytes) &&
                 !rp_bytes_overlap(left, left_bytes, job.batch.sums, bytes) &&
                 !rp_bytes_overlap(right, right_bytes, job.batch.sums, bytes),
             ROWPART_ERROR_ARGUMENT, "left, right and the histograms must not overlap");
  return RP_BACKEND(context, sum_splits)->sum_splits(context, &job);
}
