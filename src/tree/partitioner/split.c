#include "tree/partitioner/split.h"

#include "common/runtime/error.h"
#include "tree/data/matrix.h"
#include "tree/partitioner/hints.h"

static rowpart_status split(rowpart_partitioner *partitioner, const rowpart_batch *given,
                            rp_split_job *job) {
  rowpart_context *context = partitioner->context;
  rowpart_batch *batch = &job->batch;
  RP_REQUIRE(context, given, ROWPART_ERROR_ARGUMENT, "batch is NULL");
  rowpart_batch_init(batch, NULL, 0, ROWPART_MEMORY_HOST);
  RP_TRY(RP_READ_SIZED(context, rowpart_batch, batch, given, set_word_count));
  RP_TRY(rp_check_memory(context, batch->memory));
  RP_TRY(
      rp_check_range(context, "the batch's count", batch->count, 0, partitioner->tree.max_nodes));
  RP_TRY(rp_check_range(context, "set_word_count", batch->set_word_count, 0, UINT32_MAX));
  if (batch->count == 0) return ROWPART_OK;
  RP_REQUIRE_POINTER(context, batch->splits);
  if (batch->set_word_count > 0) RP_REQUIRE_POINTER(context, batch->set_words);

  job->limits.set_words = batch->set_word_count;
  job->partitioner = partitioner;
  return rp_run_with_scratch(context, RP_BACKEND(context, split_leaves)->split, job, NULL);
}

rowpart_status rp_split_with_hint(rowpart_partitioner *partitioner, const rowpart_batch *batch,
                                  const rowpart_matrix *matrix, int64_t likely_rows) {
  rowpart_matrix checked;
  RP_TRY(rp_read_matrix(partitioner->context, matrix, &checked));
  rp_split_job job = {.limits = {.rows = checked.rows, .features = checked.features},
                      .predicate = {.matrix = &checked},
                      .column_span = rp_column_span(&checked),
                      .likely_rows = likely_rows};
  return split(partitioner, batch, &job);
}

rowpart_status rowpart_partitioner_split(rowpart_partitioner *partitioner,
                                         const rowpart_batch *batch, const rowpart_matrix *matrix) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  return rp_split_with_hint(partitioner, batch, matrix, partitioner->likely_rows);
}

rowpart_status rowpart_partitioner_split_by_flags(rowpart_partitioner *partitioner,
                                                  const rowpart_batch *batch,
                                                  const uint8_t *goes_left, int64_t rows) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  RP_TRY(rp_check_range(partitioner->context, "rows", rows, 0, INT64_MAX));
  if (rows > 0) RP_REQUIRE_POINTER(partitioner->context, goes_left);
  rp_split_job job = {.limits = {.rows = rows, .features = RP_UNCHECKED},
                      .predicate = {.by_flags = true, .flags = goes_left},
                      .column_span = rows,
                      .likely_rows = partitioner->likely_rows};
  return split(partitioner, batch, &job);
}

static rowpart_status split_by_callers_code(rowpart_partitioner *partitioner,
                                            const rowpart_batch *batch, rp_predicate predicate) {
  const bool on_cpu = partitioner->context->device == ROWPART_DEVICE_CPU;
  RP_REQUIRE(partitioner->context, on_cpu == !predicate.launcher, ROWPART_ERROR_UNSUPPORTED, "%s",
             on_cpu ? "a device functor needs a CUDA context: use a callback on the CPU"
                    : "a callback needs a CPU context: use predicate.cuh on a GPU");
  rp_split_job job = {.limits = {.rows = RP_UNCHECKED, .features = RP_UNCHECKED},
                      .predicate = predicate,
                      .likely_rows = partitioner->likely_rows};
  return split(partitioner, batch, &job);
}

rowpart_status rowpart_partitioner_split_by_callback(rowpart_partitioner *partitioner,
                                                     const rowpart_batch *batch,
                                                     rowpart_split_callback goes_left,
                                                     void *state) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  RP_REQUIRE_POINTER(partitioner->context, goes_left);
  return split_by_callers_code(partitioner, batch,
                               (rp_predicate){.callback = goes_left, .state = state});
}

rowpart_status rowpart_partitioner_split_by_kernel(rowpart_partitioner *partitioner,
                                                   const rowpart_batch *batch, int32_t version,
                                                   rowpart_flag_launcher launch, void *state) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  RP_TRY(rp_check_range(partitioner->context, "the version of predicate.cuh", version, 1,
                        ROWPART_FLAG_STAGE_VERSION));
  RP_REQUIRE_POINTER(partitioner->context, launch);
  return split_by_callers_code(partitioner, batch,
                               (rp_predicate){.launcher = launch, .state = state});
}
