#include "tree/scale/scale.h"

#include "common/runtime/memory.h"

static const rp_scale_faults faults = {
    .root_is_split = {ROWPART_ERROR_DATA, "counting exponents", "node",
                      "is already split; count straight after a reset"},
    .not_finite = {ROWPART_ERROR_DATA, "gradient pairs", "row", "is NaN or infinite"},
    .gradient_shift = {ROWPART_ERROR_DATA, "scale", "gradient_shift",
                       "could overflow the sums; the highest safe one is"},
    .hessian_shift = {ROWPART_ERROR_DATA, "scale", "hessian_shift",
                      "could overflow the sums; the highest safe one is"}};

static rowpart_status count(rowpart_context *context, const void *checked_job, rp_arena *scratch) {
  rp_count_job job = *(const rp_count_job *)checked_job;
  job.pending = RP_TAKE(scratch, rp_pending_counts, 1);
  if (!scratch->base) return ROWPART_OK;
  RP_TRY(rowpart_fill(context, job.pending, 0, sizeof *job.pending));
  return RP_BACKEND(context, scale)->count(context, &job);
}

rowpart_status rowpart_count_exponents(const rowpart_partitioner *partitioner,
                                       const rowpart_pair *pairs, int64_t rows,
                                       rowpart_exponent_counts *counts) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  rowpart_context *context = rowpart_partitioner_context(partitioner);
  RP_REQUIRE_POINTER(context, counts);
  rp_count_job job = {.latch = context->latch, .faults = &faults, .counts = counts};
  RP_TRY(rp_read_row_source(partitioner, pairs, rows, &job.source));
  return rp_run_with_scratch(context, count, &job, NULL);
}

static rowpart_status store(rowpart_context *context, const rowpart_exponent_counts *counts,
                            const rowpart_scale *wanted, rowpart_scale *scale) {
  RP_REQUIRE_HANDLE(context);
  RP_REQUIRE_POINTER(context, counts);
  RP_REQUIRE_POINTER(context, scale);
  rp_choose_job job = {context->latch, &faults, counts, wanted != NULL, {0, 0}, scale};
  if (wanted) {
    RP_TRY(rp_check_range(context, "gradient_shift", wanted->gradient_shift, -ROWPART_MAX_SHIFT,
                          ROWPART_MAX_SHIFT));
    RP_TRY(rp_check_range(context, "hessian_shift", wanted->hessian_shift, -ROWPART_MAX_SHIFT,
                          ROWPART_MAX_SHIFT));
    job.wanted = *wanted;
  }
  return RP_BACKEND(context, scale)->choose(context, &job);
}

rowpart_status rowpart_choose_scale(rowpart_context *context, const rowpart_exponent_counts *counts,
                                    rowpart_scale *scale) {
  RP_TRACE_CALL();
  return store(context, counts, NULL, scale);
}

rowpart_status rowpart_set_scale(rowpart_context *context, const rowpart_exponent_counts *counts,
                                 rowpart_scale wanted, rowpart_scale *scale) {
  RP_TRACE_CALL();
  return store(context, counts, &wanted, scale);
}
