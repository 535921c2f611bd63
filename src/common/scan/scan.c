#include "rowpart/scan.h"

#include "common/array/array.h"
#include "common/array/ragged.h"
#include "common/runtime/error.h"
#include "common/scan/scan.h"

static rowpart_status read_options(rowpart_context *context, const rowpart_scan_options *given,
                                   rowpart_scan_options *options) {
  RP_REQUIRE_HANDLE(context);
  rowpart_scan_options_init(options);
  return RP_READ_SIZED(context, rowpart_scan_options, options, given, measure_scratch);
}

static bool is_in_place(const rowpart_array *input, const rowpart_array *sums) {
  for (int dim = 0; dim < input->dims; ++dim) {
    if (input->shape[dim] > 1 && input->strides[dim] != sums->strides[dim]) return false;
  }
  return input->data == sums->data;
}

static rowpart_status check_sums(rowpart_context *context, rp_argument input,
                                 const rowpart_array *offsets, const rowpart_array *sums) {
  const rowpart_type type = input.array->type;
  RP_REQUIRE(
      context,
      type == ROWPART_I32 || type == ROWPART_I64 || type == ROWPART_U32 || type == ROWPART_U64,
      ROWPART_ERROR_ARGUMENT, "%s.type is %s, but a scan takes 32 or 64-bit integers", input.name,
      rp_type_name(type));
  RP_REQUIRE_POINTER(context, sums);
  const rp_argument output = {"sums", sums};
  RP_TRY(rp_check_shaped(context, output, input.array));
  RP_TRY(rp_check_same_type(context, output, input));
  const rp_argument inputs[] = {{"offsets", offsets}, input};
  return rp_check_overlap(context, inputs, is_in_place(input.array, sums) ? 1 : 2, &output, 1);
}

static rowpart_status scan(rowpart_context *context, const void *work, rp_arena *scratch) {
  const rp_scan_job *job = work;
  if (job->rows.offsets.data) {
    RP_TRY(rp_check_offsets(context, &(rp_ragged_job){.rows = job->rows}, scratch));
  }
  if (job->rows.count == 0 || job->rows.length == 0) return ROWPART_OK;
  return RP_BACKEND(context, scan)->scan(context, job, scratch);
}

rowpart_status rowpart_scan(rowpart_context *context, const rowpart_array *input,
                            const rowpart_scan_options *given, const rowpart_array *sums) {
  RP_TRACE_CALL();
  rowpart_scan_options options;
  RP_TRY(read_options(context, given, &options));
  const rp_argument arrays[] = {{"input", input}, {"sums", sums}};
  RP_TRY(rp_check_input(context, arrays[0], &options.axis));
  RP_TRY(check_sums(context, arrays[0], NULL, sums));

  rp_scan_job job;
  rp_reduce_to_rows(arrays, 2, options.axis, &job.rows, (rp_operand *[]){&job.input, &job.sums});
  return rp_run_with_scratch(context, scan, &job, options.measure_scratch);
}

rowpart_status rowpart_scan_ragged(rowpart_context *context, const rowpart_ragged *input,
                                   const rowpart_scan_options *given, const rowpart_array *sums) {
  RP_TRACE_CALL();
  rowpart_scan_options options;
  RP_TRY(read_options(context, given, &options));
  rp_scan_job job;
  RP_TRY(rp_check_ragged(context, input, options.axis, &job.rows));
  RP_TRY(check_sums(context, (rp_argument){"elements", &input->elements}, &input->offsets, sums));

  job.input = rp_operand_of(&input->elements);
  job.sums = rp_operand_of(sums);
  return rp_run_with_scratch(context, scan, &job, options.measure_scratch);
}
