#include "tree/rank/rank.h"

#include "common/runtime/error.h"
#include "common/select/job.h"

_Static_assert(sizeof(rowpart_candidate) == 80, "the layout of a candidate never changes");
_Static_assert(sizeof(rowpart_split_rules) == 64, "nor does that of the rules");

static const rp_fault_kind exceeds_total = {
    ROWPART_ERROR_DATA, "histogram", "feature",
    "has bins whose hessians add up to more than the total,"};

static rowpart_status select_winners(rowpart_context *context, const rp_rank_job *job,
                                     rp_arena *scratch) {
  const int64_t count = job->batch.count, stride = sizeof(rp_scored_split) / sizeof(float);
  float *gains = job->scored ? &job->scored->gain : NULL;
  const rp_topk_job topk = {
      .job = {.rows = {.count = count,
                       .length = job->positions,
                       .outer_dims = count > 1,
                       .outer_shape = {count}},
              .order = rp_order_of(ROWPART_F32, true),
              .input = {gains, sizeof(float), stride, {stride * job->positions}},
              .indices = {job->winning_positions, sizeof(int32_t), 1, {job->winners}}},
      .k = job->winners,
      .sorted = true};
  return RP_BACKEND(context, topk)->topk(context, &topk, scratch);
}

static rowpart_status rank(rowpart_context *context, const void *checked_job, rp_arena *scratch) {
  rp_rank_job job = *(const rp_rank_job *)checked_job;
  if (job.batch.count == 0) return ROWPART_OK;
  job.scored = RP_TAKE(scratch, rp_scored_split, (int64_t)job.batch.count * job.positions);
  job.winning_positions = RP_TAKE(scratch, int32_t, (int64_t)job.batch.count * job.winners);
  const int64_t planes = job.batch.count * (int64_t)job.batch.planes;
  if (job.batch.planes > 1)
    job.taken = RP_TAKE(scratch, rowpart_sums, planes * job.batch.layout.features);
  if (job.options.child_weights && !job.options.child_sums)
    job.options.child_sums = rp_arena_take(scratch, planes, 2 * sizeof(rowpart_sums) * job.k);

  const rp_rank_backend *backend = RP_BACKEND(context, rank);
  if (scratch->base) RP_TRY(backend->sweep(context, &job));
  RP_TRY(select_winners(context, &job, scratch));
  return scratch->base ? backend->describe(context, &job) : ROWPART_OK;
}

rowpart_status rp_check_magnitude(rowpart_context *context, const char *name, float value) {
  RP_REQUIRE(context, isfinite(value) && value >= 0, ROWPART_ERROR_RANGE,
             "%s is %g, but must be finite and 0 or more", name, value);
  return ROWPART_OK;
}

rowpart_status rp_check_rules(rowpart_context *context, const rowpart_split_rules *rules) {
  for (size_t i = 0; i < sizeof rules->reserved / sizeof *rules->reserved; ++i) {
    RP_REQUIRE(context, rules->reserved[i] == 0, ROWPART_ERROR_ARGUMENT,
               "the rules' reserved word %zu is not 0: call rowpart_split_rules_init(), with "
               "headers no newer than the library",
               i);
  }
  RP_TRY(rp_check_magnitude(context, "lambda", rules->lambda));
  RP_TRY(rp_check_magnitude(context, "alpha", rules->alpha));
  RP_TRY(rp_check_magnitude(context, "gamma", rules->gamma));
  RP_TRY(rp_check_magnitude(context, "min_child_weight", rules->min_child_weight));
  RP_TRY(rp_check_magnitude(context, "max_delta_step", rules->max_delta_step));
  RP_TRY(rp_check_range(context, "max_cat_to_onehot", rules->max_cat_to_onehot, 0, INT32_MAX));
  RP_TRY(rp_check_range(context, "plain_category_order", rules->plain_category_order, 0, 1));
  return rp_check_range(context, "max_cat_threshold", rules->max_cat_threshold, 0, INT32_MAX);
}

rowpart_status rp_check_constraints(const rowpart_layout *layout, int32_t outputs) {
  RP_REQUIRE(layout->context, outputs == 1 || !layout->has_monotone, ROWPART_ERROR_UNSUPPORTED,
             "monotone constraints need one output, but there are %d", outputs);
  return ROWPART_OK;
}

static rowpart_status check_planes(const rowpart_layout *layout, const rp_rank_job *job) {
  rowpart_context *context = layout->context;
  const int64_t fewest = job->options.min_samples_leaf;
  RP_TRY(rp_check_range(context, "min_samples_leaf", fewest, 0, INT64_MAX));
  RP_REQUIRE(context, fewest <= 1 || job->batch.planes > job->batch.outputs, ROWPART_ERROR_ARGUMENT,
             "min_samples_leaf is %" PRId64 ", but the histograms do not count rows", fewest);
  RP_REQUIRE(context, job->batch.outputs == 1 || !job->options.intervals, ROWPART_ERROR_UNSUPPORTED,
             "intervals need one output, but there are %d", job->batch.outputs);
  return rp_check_constraints(layout, job->batch.outputs);
}

static rowpart_status check_outputs(rowpart_context *context, const rp_rank_job *job) {
  const int64_t places = (int64_t)job->batch.count * job->k, words = job->batch.layout.set_words;
  RP_REQUIRE(context, places == 0 || job->candidates, ROWPART_ERROR_ARGUMENT, "candidates is NULL");
  if (places == 0 || words == 0) return ROWPART_OK;
  RP_REQUIRE(context, job->options.set_words, ROWPART_ERROR_ARGUMENT,
             "set_words is NULL, but a feature is categorical");
  return rp_check_range(context, "the number of candidates with sets", places, 0,
                        UINT32_MAX / words);
}

rowpart_status rowpart_rank_splits(const rowpart_histograms *histograms, int64_t k,
                                   const rowpart_rank_options *options,
                                   rowpart_candidate *candidates, int32_t *counts) {
  RP_TRACE_CALL();
  rowpart_context *context;
  rp_rank_job job = {
      .exceeds_total = &exceeds_total, .k = (int32_t)k, .candidates = candidates, .counts = counts};
  RP_TRY(rp_read_histograms(histograms, &context, &job.batch));
  job.latch = context->latch;
  RP_TRY(rp_check_range(context, "k", k, 1, ROWPART_MAX_CANDIDATES));
  rowpart_rank_options_init(&job.options);
  RP_TRY(RP_READ_SIZED(context, rowpart_rank_options, &job.options, options, measure_scratch));
  RP_TRY(rp_check_rules(context, &job.options.rules));
  RP_TRY(rp_check_range(context, "feature_mask_stride", job.options.feature_mask_stride, 0,
                        UINT32_MAX));
  RP_TRY(check_planes(histograms->layout, &job));
  if (!job.options.measure_scratch) RP_TRY(check_outputs(context, &job));

  const rp_layout *layout = &job.batch.layout;
  job.keeps_every_split = k > 1 && !job.options.best_of_each_feature;
  job.positions = job.keeps_every_split ? 2 * (layout->entries - 1) : layout->features;
  job.winners = job.k < job.positions ? job.k : job.positions;
  return rp_run_with_scratch(context, rank, &job, job.options.measure_scratch);
}
