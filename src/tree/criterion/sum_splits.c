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
  const size_t count = (size_t)job.batch.count;
  const size_t bytes = count * rp_histogram_length(&job.batch) * sizeof(rowpart_sums);
  const size_t splits = 2 * count * job.batch.layout.entries;
  const struct {
    const void *start;
    size_t bytes;
  } arrays[] = {{job.batch.sums, bytes},
                {left, left ? 2 * bytes : 0},
                {right, right ? 2 * bytes : 0},
                {is_candidate, is_candidate ? splits : 0}};
  for (size_t i = 1; i < sizeof arrays / sizeof *arrays; ++i) {
    for (size_t j = 0; j < i; ++j) {
      RP_REQUIRE(
          context,
          !rp_bytes_overlap(arrays[i].start, arrays[i].bytes, arrays[j].start, arrays[j].bytes),
          ROWPART_ERROR_ARGUMENT, "left, right, is_candidate and the histograms must not overlap");
    }
  }
  return RP_BACKEND(context, sum_splits)->sum_splits(context, &job);
}
