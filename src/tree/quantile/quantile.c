/* The host's side of leaf quantiles: it queues the stages that quantile.h describes. */
#include "tree/quantile/quantile.h"

#include "common/cpu/threads_cpu.h"
#include "common/runtime/memory.h"
#include "common/runtime/workers.h"

static const rp_quantile_faults faults = {
    .row_outside = {ROWPART_ERROR_DATA, "leaf quantiles", "row",
                    "less the base row is outside the count of values,"},
    .leaf_outside = {ROWPART_ERROR_DATA, "leaf quantiles", "leaf",
                     "is out of range: node_count is"},
    .bad_value = {ROWPART_ERROR_DATA, "leaf quantiles", "the value of row", "is NaN or infinite"},
    .bad_weight = {ROWPART_ERROR_DATA, "leaf quantiles", "the weight of row",
                   "is negative, NaN or infinite"},
    .failed_elsewhere = {ROWPART_ERROR_WORKERS, "leaf quantiles", "another worker",
                         "has latched an error"},
    .alphas_differ = {ROWPART_ERROR_WORKERS, "leaf quantiles", "the workers",
                      "differ in their alpha"},
    .weights_differ = {ROWPART_ERROR_WORKERS, "leaf quantiles", "only some workers",
                       "have weights"}};

typedef struct quantile_call {
  rp_quantile_job job;
  rp_workers workers;
  int64_t max_slots;
} quantile_call;

static rowpart_status find_quantiles(rowpart_context *context, const void *checked_call,
                                     rp_arena *scratch) {
  const quantile_call *call = checked_call;
  rp_quantile_job job = call->job;
  const int64_t nodes = job.node_count, bins = job.most_histograms << job.digit_bits;
  job.header = RP_TAKE(scratch, rp_quantile_header, 1);
  int64_t *maxima = RP_TAKE(scratch, int64_t, RP_WORKER_FLAGS + nodes);
  job.next_keys = RP_TAKE(scratch, int64_t, nodes);
  job.searches = RP_TAKE(scratch, rp_search, nodes);
  job.histograms = RP_TAKE(scratch, int64_t, bins);
  const size_t zeroed_bytes = scratch->used;
  job.histogram_nodes = RP_TAKE(scratch, int32_t, job.most_histograms);
  job.tiles = RP_TAKE(scratch, rp_quantile_tile, job.most_tiles);
  job.slot_keys = RP_TAKE(scratch, uint32_t, call->max_slots);
  job.slot_weights = RP_TAKE(scratch, float, job.weights ? call->max_slots : 0);
  if (!scratch->base) return ROWPART_OK;
  job.flags = (rp_worker_flags *)maxima;
  job.highest_weights = maxima + RP_WORKER_FLAGS;

  const rp_quantile_backend *backend = RP_BACKEND(context, quantile);
  RP_TRY(rowpart_fill(context, scratch->base, 0, zeroed_bytes));
  RP_TRY(backend->start(context, &job));
  RP_TRY(rp_reduce(&call->workers, maxima, (RP_WORKER_FLAGS + nodes) * sizeof *maxima,
                   ROWPART_REDUCE_MAX));
  for (rp_digit digit = rp_first_digit(job.digit_bits); digit.shift >= 0;
       digit.shift -= digit.bits) {
    RP_TRY(backend->sum(context, &job, digit));
    RP_TRY(rp_reduce(&call->workers, job.histograms, bins * sizeof(int64_t), ROWPART_REDUCE_SUM));
    RP_TRY(backend->descend(context, &job, digit));
  }
  RP_TRY(backend->find_next(context, &job));
  RP_TRY(rp_reduce(&call->workers, job.next_keys, nodes * sizeof(int64_t), ROWPART_REDUCE_MAX));
  return backend->publish(context, &job);
}

rowpart_status rowpart_leaf_quantiles(const rowpart_partitioner *partitioner, const float *values,
                                      int64_t rows, const rowpart_quantile_options *options,
                                      float *quantiles, int64_t node_count) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  rowpart_context *context = rowpart_partitioner_context(partitioner);
  rowpart_quantile_options chosen;
  rowpart_quantile_options_init(&chosen);
  RP_TRY(RP_READ_SIZED(context, rowpart_quantile_options, &chosen, options, reduce_state));
  RP_REQUIRE(context, chosen.alpha >= 0 && chosen.alpha <= 1, ROWPART_ERROR_RANGE,
             "alpha is %g, but must be from 0 to 1", chosen.alpha);
  RP_TRY(rp_check_range(context, "rows", rows, 0, INT64_MAX));
  RP_TRY(rp_check_range(context, "node_count", node_count, 1, ROWPART_MAX_NODES));
  if (rows > 0) RP_REQUIRE_POINTER(context, values);
  RP_REQUIRE_POINTER(context, quantiles);

  const int64_t slots = rowpart_partitioner_max_rows(partitioner);
  const int64_t histograms =
      chosen.reduce ? node_count : rp_min(node_count, slots / RP_QUANTILE_SMALL_LEAF_SLOTS);
  const bool exchanges_many = chosen.reduce && node_count > RP_QUANTILE_MOST_WIDE_EXCHANGED;
  quantile_call call = {
      .job = {.latch = context->latch,
              .faults = &faults,
              .order = rp_order_of(ROWPART_F32, false),
              .values = values,
              .weights = chosen.weights,
              .rows = rows,
              .alpha = fabs(chosen.alpha), /* -0 has other bits than 0 */
              .quantiles = quantiles,
              .node_count = (int32_t)node_count,
              .has_workers = chosen.reduce != NULL,
              .digit_bits = exchanges_many ? RP_QUANTILE_NARROW_DIGIT_BITS : RP_QUANTILE_DIGIT_BITS,
              .most_histograms = histograms,
              .most_tiles = histograms ? histograms + slots / RP_QUANTILE_TILE_SLOTS : 0},
      .workers = {context, chosen.reduce, chosen.reduce_state},
      .max_slots = slots};
  RP_TRY(rowpart_partitioner_device_view(partitioner, &call.job.tree));
  return rp_run_with_scratch(context, find_quantiles, &call, NULL);
}
