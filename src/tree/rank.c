#include "tree/rank.h"

#include "common/call.h"
#include "common/error.h"

_Static_assert(sizeof(rowpart_candidate) == 80, "the layout of a candidate never changes");

/* The gradients and the hessians of each histogram are two interleaved rows. */
static rowpart_status scan_histograms(rowpart_context *context, const rp_rank_job *job,
                                      rp_arena *scratch) {
  const int64_t count = job->batch.count, entries = job->batch.layout.entries;
  const rp_scan_job scan = {.rows = {.count = 2 * count,
                                     .length = entries,
                                     .outer_dims = count > 1 ? 2 : 1,
                                     .outer_shape = {2, count}},
                            .input = {job->batch.sums, sizeof(int64_t), 2, {1, 2 * entries}},
                            .sums = {job->running, sizeof(int64_t), 2, {1, 2 * entries}}};
  return RP_BACKEND(context, scan)->scan(context, &scan, scratch);
}

static rowpart_status select_winners(rowpart_context *context, const rp_rank_job *job,
                                     rp_arena *scratch) {
  const int64_t count = job->batch.count;
  const rp_topk_job topk = {
      .job = {.rows = {.count = count,
                       .length = job->positions,
                       .outer_dims = count > 1,
                       .outer_shape = {count}},
              .order = rp_order_of(ROWPART_F32, true),
              .input = {job->gains, sizeof(float), 1, {job->positions}},
              .values = {job->winning_gains, sizeof(float), 1, {job->winners}},
              .indices = {job->winning_positions, sizeof(int32_t), 1, {job->winners}}},
      .k = job->winners,
      .sorted = true};
  return RP_BACKEND(context, topk)->topk(context, &topk, scratch);
}

static rowpart_status rank(rowpart_context *context, const void *checked_job, rp_arena *scratch) {
  rp_rank_job job = *(const rp_rank_job *)checked_job;
  const int64_t count = job.batch.count;
  if (count == 0) return ROWPART_OK;
  job.running = RP_TAKE(scratch, rowpart_sums, count * job.batch.layout.entries);
  job.gains = RP_TAKE(scratch, float, count *job.positions);
  job.winning_gains = RP_TAKE(scratch, float, count *job.winners);
  job.winning_positions = RP_TAKE(scratch, int32_t, count * job.winners);

  const rp_rank_backend *backend = RP_BACKEND(context, rank);
  RP_TRY(scan_histograms(context, &job, scratch));
  if (scratch->base) RP_TRY(backend->score(context, &job));
  RP_TRY(select_winners(context, &job, scratch));
  return scratch->base ? backend->describe(context, &job) : ROWPART_OK;
}

static rowpart_status check_penalty(rowpart_context *context, const char *name, float value) {
  RP_REQUIRE(context, isfinite(value) && value >= 0, ROWPART_ERROR_RANGE,
             "%s is %g, but must be finite and 0 or more", name, value);
  return ROWPART_OK;
}

rowpart_status rowpart_rank_splits(const rowpart_histograms *histograms, int64_t k,
                                   const rowpart_rank_options *options,
                                   rowpart_candidate *candidates, int32_t *counts) {
  rowpart_context *context;
  rp_rank_job job = {.candidates = candidates, .counts = counts};
  RP_TRY(rp_read_histograms(histograms, &context, &job.batch));
  RP_TRY(rp_check_range(context, "k", k, 1, ROWPART_MAX_CANDIDATES));
  rowpart_rank_options checked;
  rowpart_rank_options_init(&checked);
  RP_TRY(RP_READ_SIZED(context, rowpart_rank_options, &checked, options, measure_scratch));
  RP_TRY(check_penalty(context, "lambda", checked.lambda));
  RP_TRY(check_penalty(context, "alpha", checked.alpha));
  RP_TRY(check_penalty(context, "min_child_weight", checked.min_child_weight));
  RP_TRY(check_penalty(context, "max_delta_step", checked.max_delta_step));
  if (job.batch.count > 0) RP_REQUIRE_POINTER(context, candidates);

  job.penalties = (rp_penalties){checked.lambda, checked.alpha, checked.min_child_weight,
                                 checked.max_delta_step};
  job.k = (int32_t)k;
  job.positions = 2 * (job.batch.layout.entries - 1);
  job.winners = job.k < job.positions ? job.k : job.positions;
  return rp_run(context, rank, &job, checked.measure_scratch);
}
