#include "tree/criterion/rank_gains.h"

#include "common/runtime/error.h"
#include "common/select/job.h"

static rowpart_status rank_gains(rowpart_context *context, const void *checked_job,
                                 rp_arena *scratch) {
  rp_rank_gains_job job = *(const rp_rank_gains_job *)checked_job;
  if (job.count == 0) return ROWPART_OK;
  const int64_t tables = job.tables;
  job.ordered = RP_TAKE(scratch, float, tables *job.positions);
  job.winning_positions = RP_TAKE(scratch, int32_t, tables * job.winners);
  const rp_topk_job topk = {
      .job = {.rows = {tables, job.positions, .outer_dims = tables > 1, .outer_shape = {tables}},
              .order = rp_order_of(ROWPART_F32, true),
              .input = {job.ordered, sizeof(float), 1, {job.positions}},
              .indices = {job.winning_positions, sizeof(int32_t), 1, {job.winners}}},
      .k = job.winners,
      .sorted = true};

  const rp_rank_gains_backend *backend = RP_BACKEND(context, rank_gains);
  if (scratch->base) RP_TRY(backend->order(context, &job));
  RP_TRY(RP_BACKEND(context, topk)->topk(context, &topk, scratch));
  return scratch->base ? backend->describe(context, &job) : ROWPART_OK;
}

rowpart_status rowpart_rank_gains(const rowpart_layout *layout, const float *gains, int64_t count,
                                  int64_t k, const rowpart_gain_options *options,
                                  rowpart_candidate *candidates, int32_t *counts) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(layout);
  rowpart_context *context = layout->context;
  rp_rank_gains_job job = {.latch = context->latch,
                           .layout = layout->view,
                           .gains = gains,
                           .count = (int32_t)count,
                           .k = (int32_t)k,
                           .candidates = candidates,
                           .counts = counts,
                           .positions = 2 * (layout->view.entries - 1)};
  RP_TRY(rp_check_range(context, "count", count, 0, ROWPART_MAX_NODES));
  RP_TRY(rp_check_range(context, "k", k, 1, ROWPART_MAX_CANDIDATES));
  rowpart_gain_options_init(&job.options);
  RP_TRY(RP_READ_SIZED(context, rowpart_gain_options, &job.options, options, measure_scratch));
  if (count > 0 && !job.options.measure_scratch) {
    RP_REQUIRE_POINTER(context, gains);
    RP_REQUIRE_POINTER(context, candidates);
    if (job.layout.set_words > 0) {
      RP_REQUIRE(context, job.options.set_words, ROWPART_ERROR_ARGUMENT,
                 "set_words is NULL, but a feature is categorical");
      RP_TRY(rp_check_range(context, "count * k", count * k, 0, UINT32_MAX / job.layout.set_words));
    }
  }
  job.tables = job.options.shares_gains ? 1 : job.count;
  job.winners = job.k < job.positions ? job.k : job.positions;
  return rp_run_with_scratch(context, rank_gains, &job, job.options.measure_scratch);
}
