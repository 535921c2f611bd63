/* The split calls: checks, hints for speed, and dispatch. */
#include "tree/partitioner/split.h"

#include <stdlib.h>

#include "common/runtime/error.h"
#include "tree/data/matrix.h"
#include "tree/partitioner/flag_cpu.h"

/* Whether neighbouring rows are likely to share cache lines, while a row's features do so too. */
static bool suits_row_order(const rp_split_job *job) {
  const rowpart_matrix *matrix = job->predicate.matrix;
  if (!matrix) return job->predicate.launcher;
  if (matrix->row_offsets) return true;
  return llabs(matrix->row_stride) > llabs(matrix->feature_stride) &&
         job->column_span / RP_SPLIT_WIDEST_ROW_BY_ROW <= matrix->rows;
}

/* The host never learns a leaf's size, so it takes all leaves to be alike. */
static void add_hints(const rowpart_partitioner *partitioner, rp_split_job *job) {
  const int64_t count = job->batch.count, leaves = partitioner->likely_leaves;
  job->likely_rows =
      count < leaves ? partitioner->likely_rows * count / leaves : partitioner->likely_rows;

  const rp_predicate *by = &job->predicate;
  const bool is_possible =
      partitioner->tree.node_splits && (by->matrix || by->launcher_version > 1);
  const bool is_forced = partitioner->test_order == ROWPART_TEST_BY_ROW;
  const bool suits = partitioner->context->device == ROWPART_DEVICE_CPU
                         ? rp_suits_row_order_cpu(job)
                         : suits_row_order(job) && job->likely_rows >= RP_SPLIT_FEWEST_ROWS_BY_ROW;
  const bool is_faster = suits && !partitioner->likely_stale && 2 * count > leaves;
  job->row_order =
      (rp_row_order_request){is_possible && (is_forced || is_faster), is_forced, !by->matrix};
}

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

  job->partitioner = partitioner;
  job->limits.set_words = batch->set_word_count;
  add_hints(partitioner, job);
  RP_TRY(rp_run_with_scratch(context, RP_BACKEND(context, split_leaves)->split, job, NULL));
  partitioner->likely_leaves += batch->count;
  partitioner->likely_stale |= !job->row_order.is_wanted;
  return ROWPART_OK;
}

rowpart_status rowpart_partitioner_split(rowpart_partitioner *partitioner,
                                         const rowpart_batch *batch, const rowpart_matrix *matrix) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  rowpart_matrix checked;
  RP_TRY(rp_read_matrix(partitioner->context, matrix, &checked));
  rp_split_job job = {.limits = {.rows = checked.rows, .features = checked.features},
                      .predicate = {.matrix = &checked},
                      .column_span = rp_column_span(&checked)};
  return split(partitioner, batch, &job);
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
                      .column_span = rows};
  return split(partitioner, batch, &job);
}

static rowpart_status split_by_callers_code(rowpart_partitioner *partitioner,
                                            const rowpart_batch *batch, rp_predicate predicate) {
  const bool on_cpu = partitioner->context->device == ROWPART_DEVICE_CPU;
  RP_REQUIRE(partitioner->context, on_cpu == !predicate.launcher, ROWPART_ERROR_UNSUPPORTED, "%s",
             on_cpu ? "a device functor needs a CUDA context: use a callback on the CPU"
                    : "a callback needs a CPU context: use predicate.cuh on a GPU");
  rp_split_job job = {.limits = {.rows = RP_UNCHECKED, .features = RP_UNCHECKED},
                      .predicate = predicate};
  return split(partitioner, batch, &job);
}

rowpart_status rowpart_partitioner_split_by_blocks(rowpart_partitioner *partitioner,
                                                   const rowpart_batch *batch,
                                                   rowpart_block_callback decide, void *state) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  RP_REQUIRE_POINTER(partitioner->context, decide);
  return split_by_callers_code(partitioner, batch,
                               (rp_predicate){.callback = decide, .state = state});
}

typedef struct row_callback {
  rowpart_split_callback goes_left;
  void *state;
} row_callback;

static int call_for_each_row(void *state, const rowpart_split *split, const uint32_t *rows,
                             uint32_t count, uint8_t *goes_left) {
  const row_callback callback = *(const row_callback *)state;
  for (uint32_t i = 0; i < count; ++i) {
    const int answer = callback.goes_left(callback.state, split, rows[i]);
    if (answer < 0) return answer;
    goes_left[i] = answer > 0;
  }
  return 0;
}

rowpart_status rowpart_partitioner_split_by_callback(rowpart_partitioner *partitioner,
                                                     const rowpart_batch *batch,
                                                     rowpart_split_callback goes_left,
                                                     void *state) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  RP_REQUIRE_POINTER(partitioner->context, goes_left);
  return split_by_callers_code(
      partitioner, batch,
      (rp_predicate){.callback = call_for_each_row, .state = &(row_callback){goes_left, state}});
}

rowpart_status rowpart_partitioner_split_by_kernel(rowpart_partitioner *partitioner,
                                                   const rowpart_batch *batch, int32_t version,
                                                   rowpart_flag_launcher launch, void *state) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(partitioner);
  RP_TRY(rp_check_range(partitioner->context, "the version of predicate.cuh", version, 1,
                        ROWPART_FLAG_STAGE_VERSION));
  RP_REQUIRE_POINTER(partitioner->context, launch);
  return split_by_callers_code(
      partitioner, batch,
      (rp_predicate){.launcher = launch, .state = state, .launcher_version = version});
}
