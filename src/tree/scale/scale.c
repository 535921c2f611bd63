#include "tree/scale/scale.h"

#include "common/runtime/memory.h"

static const rp_scale_faults faults = {
    .root_is_split = {ROWPART_ERROR_DATA, "counting exponents", "node",
                      "is already split; count straight after a reset"},
    .gradient_shift = {ROWPART_ERROR_DATA, "scale", "gradient_shift",
                       "could overflow the sums; the highest safe one is"},
    .hessian_shift = {ROWPART_ERROR_DATA, "scale", "hessian_shift",
                      "could overflow the sums; the highest safe one is"}};

static const rp_fault_kind not_finite = {ROWPART_ERROR_DATA, "gradient pairs", "row",
                                         "is NaN or infinite"};

static rowpart_status count(rowpart_context *context, const void *checked_job, rp_arena *scratch) {
  rp_count_job job = *(const rp_count_job *)checked_job;
  job.pending = RP_TAKE(scratch, rowpart_exponent_counts, job.source.gradients.outputs);
  job.bad_row_mark = RP_TAKE(scratch, unsigned long long, 1);
  if (!scratch->base) return ROWPART_OK;
  RP_TRY(rowpart_fill(context, scratch->base, 0, scratch->used));
  return RP_BACKEND(context, scale)->count(context, &job);
}

rowpart_status rowpart_count_vector_exponents(const rowpart_partitioner *partitioner,
                                              const rowpart_gradients *gradients,
                                              rowpart_exponent_counts *counts) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  rowpart_context *context = rowpart_partitioner_context(partitioner);
  RP_REQUIRE_POINTER(context, counts);
  rp_count_job job = {.latch = context->latch, .faults = &faults, .counts = counts};
  RP_TRY(rp_read_row_source(partitioner, gradients, &job.source));
  job.bad_row = job.source.gradients.classes ? &rp_bad_class : &not_finite;
  return rp_run_with_scratch(context, count, &job, NULL);
}

rowpart_status rowpart_count_exponents(const rowpart_partitioner *partitioner,
                                       const rowpart_pair *pairs, int64_t rows,
                                       rowpart_exponent_counts *counts) {
  const rowpart_gradients gradients = rp_one_output(pairs, rows);
  return rowpart_count_vector_exponents(partitioner, &gradients, counts);
}

static rowpart_status store(rowpart_context *context, const rowpart_exponent_counts *counts,
                            int32_t outputs, const rowpart_scale *wanted, rowpart_scale *scale) {
  RP_REQUIRE_HANDLE(context);
  RP_REQUIRE_POINTER(context, counts);
  RP_REQUIRE_POINTER(context, scale);
  RP_TRY(rp_check_range(context, "outputs", outputs, 1, ROWPART_MAX_OUTPUTS));
  rp_choose_job job = {context->latch, &faults, counts, outputs, wanted != NULL, {0, 0}, scale};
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
  return store(context, counts, 1, NULL, scale);
}

rowpart_status rowpart_choose_vector_scale(rowpart_context *context,
                                           const rowpart_exponent_counts *counts, int32_t outputs,
                                           rowpart_scale *scales) {
  RP_TRACE_CALL();
  return store(context, counts, outputs, NULL, scales);
}

rowpart_status rowpart_set_scale(rowpart_context *context, const rowpart_exponent_counts *counts,
                                 rowpart_scale wanted, rowpart_scale *scale) {
  RP_TRACE_CALL();
  return store(context, counts, 1, &wanted, scale);
}
