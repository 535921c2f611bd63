#include "tree/rank/winners.h"

#include "common/runtime/error.h"
#include "common/select/job.h"

static const rp_fault_kind bad_node_count = {ROWPART_ERROR_DATA, "making splits", "node count",
                                             "is not from 1 to"};

static rowpart_status rank_across(rowpart_context *context, const void *checked_job,
                                  rp_arena *scratch) {
  rp_across_job job = *(const rp_across_job *)checked_job;
  job.keys = RP_TAKE(scratch, uint64_t, job.count);
  job.chosen = RP_TAKE(scratch, int32_t, job.k);
  const rp_topk_job topk = {.job = {.rows = {.count = 1, .length = job.count},
                                    .order = rp_order_of(ROWPART_U64, false),
                                    .input = {job.keys, sizeof *job.keys, 1, {0}},
                                    .indices = {job.chosen, sizeof *job.chosen, 1, {0}}},
                            .k = job.k,
                            .sorted = true};

  const rp_winners_backend *backend = RP_BACKEND(context, winners);
  if (scratch->base) RP_TRY(backend->make_keys(context, &job));
  RP_TRY(RP_BACKEND(context, topk)->topk(context, &topk, scratch));
  return scratch->base ? backend->copy_chosen(context, &job) : ROWPART_OK;
}

rowpart_status rowpart_rank_across_nodes(rowpart_context *context,
                                         const rowpart_candidate *candidates, int64_t count,
                                         int64_t k, rowpart_candidate *best) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  RP_TRY(rp_check_range(context, "count", count, 0, ROWPART_MAX_CANDIDATES));
  RP_TRY(rp_check_range(context, "k", k, 0, count));
  if (k == 0) return ROWPART_OK;
  RP_REQUIRE_POINTER(context, candidates);
  RP_REQUIRE_POINTER(context, best);
  RP_REQUIRE(context, !rp_bytes_overlap(best, k * sizeof *best, candidates, count * sizeof *best),
             ROWPART_ERROR_ARGUMENT, "best overlaps the candidates");
  const rp_across_job job = {candidates, (int32_t)count, (int32_t)k, best, NULL, NULL};
  return rp_run_with_scratch(context, rank_across, &job, NULL);
}

rowpart_status rowpart_make_splits(rowpart_context *context, const rowpart_candidate *winners,
                                   int64_t count, int32_t *node_count, int64_t max_nodes,
                                   rowpart_split *splits) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  RP_TRY(rp_check_range(context, "count", count, 0, ROWPART_MAX_NODES));
  RP_TRY(rp_check_range(context, "max_nodes", max_nodes, 1, ROWPART_MAX_NODES));
  RP_REQUIRE_POINTER(context, node_count);
  if (count == 0) return ROWPART_OK;
  RP_REQUIRE_POINTER(context, winners);
  RP_REQUIRE_POINTER(context, splits);
  const rp_number_job job = {context->latch,     &bad_node_count, winners, (int32_t)count,
                             (int32_t)max_nodes, node_count,      splits};
  return RP_BACKEND(context, winners)->number(context, &job);
}
