#include "common/array/ragged.h"
#include "common/runtime/error.h"
#include "common/select/call.h"
#include "common/select/topk/topk_choice.h"

typedef struct ragged_topk_job {
  rp_ragged_job check;
  rp_topk_job topk;
} ragged_topk_job;

static rowpart_status read_options(rowpart_context *context, const rowpart_topk_options *given,
                                   rowpart_topk_options *options) {
  RP_REQUIRE_HANDLE(context);
  rowpart_topk_options_init(options);
  return RP_READ_SIZED(context, rowpart_topk_options, options, given, measure_scratch);
}

/* The limits hold on the CPU too, so that a program that works there works on a GPU. */
static rowpart_status check_algorithm(rowpart_context *context, rowpart_topk_algorithm algorithm,
                                      int64_t k, int64_t length, rowpart_type type) {
  RP_REQUIRE(context, (unsigned)algorithm <= ROWPART_TOPK_RADIX_SELECT, ROWPART_ERROR_ARGUMENT,
             "algorithm %d is no rowpart_topk_algorithm", (int)algorithm);
  RP_REQUIRE(context, algorithm != ROWPART_TOPK_WARP_SORT || k <= ROWPART_WARP_SORT_MAX_K,
             ROWPART_ERROR_UNSUPPORTED, "k is %" PRId64 ", but warp sort takes up to %d", k,
             ROWPART_WARP_SORT_MAX_K);
  RP_REQUIRE(context, algorithm != ROWPART_TOPK_BLOCK_SELECT || k <= ROWPART_BLOCK_SELECT_MAX_K,
             ROWPART_ERROR_UNSUPPORTED, "k is %" PRId64 ", but block select takes up to %d", k,
             ROWPART_BLOCK_SELECT_MAX_K);
  const int64_t longest = rp_longest_paired_row(rowpart_type_bytes(type));
  RP_REQUIRE(
      context,
      algorithm == ROWPART_TOPK_AUTO || algorithm == ROWPART_TOPK_RADIX_SELECT || length <= longest,
      ROWPART_ERROR_UNSUPPORTED,
      "a row has %" PRId64 " elements, but only radix select takes more than %" PRId64, length,
      longest);
  return ROWPART_OK;
}

static rp_call call_of(const rowpart_array *input, const rowpart_topk_options *options,
                       const rowpart_array *values, const rowpart_array *indices) {
  rp_call call = rp_call_of(input, values, indices);
  call.carried = (rp_argument){"carried_indices", indices ? options->carried_indices : NULL};
  return call;
}

static rowpart_status topk(rowpart_context *context, const void *work, rp_arena *scratch) {
  const rp_topk_job *job = work;
  if (job->job.rows.count == 0 || job->k == 0) return ROWPART_OK;
  return RP_BACKEND(context, topk)->topk(context, job, scratch);
}

static rowpart_status ragged_topk(rowpart_context *context, const void *work, rp_arena *scratch) {
  const ragged_topk_job *job = work;
  RP_TRY(rp_check_offsets(context, &job->check, scratch));
  return topk(context, &job->topk, scratch);
}

rowpart_status rowpart_topk(rowpart_context *context, const rowpart_array *input, int64_t k,
                            const rowpart_topk_options *given, const rowpart_array *values,
                            const rowpart_array *indices) {
  RP_TRACE_CALL();
  rowpart_topk_options options;
  RP_TRY(read_options(context, given, &options));
  const rp_call call = call_of(input, &options, values, indices);
  RP_TRY(rp_check_input(context, call.input, &options.axis));
  RP_TRY(rp_check_range(context, "k", k, 0, input->shape[options.axis]));
  RP_TRY(check_algorithm(context, options.algorithm, k, input->shape[options.axis], input->type));

  rp_topk_job job = {.k = k, .sorted = options.sorted, .algorithm = options.algorithm};
  RP_TRY(rp_make_job(context, &call, options.axis, k, options.largest, &job.job));
  return rp_run_with_scratch(context, topk, &job, options.measure_scratch);
}

static rowpart_status check_ragged_outputs(rowpart_context *context, const rp_call *call,
                                           const rowpart_array *offsets, const rp_rows *rows,
                                           int64_t k, rp_argument counts) {
  const rowpart_array matrix = {.dims = 2, .shape = {rows->count, k}};
  const rowpart_array vector = {.dims = 1, .shape = {rows->count}};
  RP_TRY(rp_check_call(context, call, &matrix, rows->length));
  RP_TRY(rp_check_shaped(context, counts, &vector));
  RP_TRY(rp_check_index_type(context, counts, k < rows->length ? k : rows->length));
  const rp_argument inputs[] = {call->input, call->carried, {"offsets", offsets}};
  const rp_argument outputs[] = {call->values, call->indices, counts};
  return rp_check_overlap(context, inputs, 3, outputs, 3);
}

rowpart_status rowpart_topk_ragged(rowpart_context *context, const rowpart_ragged *input, int64_t k,
                                   const rowpart_topk_options *given, const rowpart_array *values,
                                   const rowpart_array *indices, const rowpart_array *counts) {
  RP_TRACE_CALL();
  rowpart_topk_options options;
  RP_TRY(read_options(context, given, &options));
  rp_rows rows;
  RP_TRY(rp_check_ragged(context, input, options.axis, &rows));
  RP_TRY(rp_check_range(context, "k", k, 0, INT64_MAX));
  RP_TRY(check_algorithm(context, options.algorithm, k, rows.length, input->elements.type));
  rp_call call = call_of(&input->elements, &options, values, indices);
  call.input.name = "elements";
  RP_TRY(check_ragged_outputs(context, &call, &input->offsets, &rows, k,
                              (rp_argument){"counts", counts}));

  const rp_job select = {.rows = rows,
                         .order = rp_order_of(input->elements.type, options.largest),
                         .input = rp_operand_of(&input->elements),
                         .carried = rp_operand_of(call.carried.array),
                         .values = rp_operand_of(values),
                         .indices = rp_operand_of(indices)};
  const ragged_topk_job job = {
      .check = {.rows = rows, .counts = rp_operand_of(counts), .k = k},
      .topk = {.job = select, .k = k, .sorted = options.sorted, .algorithm = options.algorithm}};
  return rp_run_with_scratch(context, ragged_topk, &job, options.measure_scratch);
}
