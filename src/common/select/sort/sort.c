#include "rowpart/sort.h"

#include "common/runtime/error.h"
#include "common/select/call.h"

static rowpart_status sort(rowpart_context *context, const void *work, rp_arena *scratch) {
  const rp_job *job = work;
  if (job->rows.count == 0 || job->rows.length == 0) return ROWPART_OK;
  return RP_BACKEND(context, sort)->sort(context, job, scratch);
}

static rowpart_status check_and_sort(rowpart_context *context, const rp_call *call,
                                     const rowpart_sort_options *given) {
  rowpart_sort_options options;
  rowpart_sort_options_init(&options);
  RP_TRY(RP_READ_SIZED(context, rowpart_sort_options, &options, given, measure_scratch));
  RP_TRY(rp_check_input(context, call->input, &options.axis));
  const int64_t length = call->input.array->shape[options.axis];
  rp_job job;
  RP_TRY(rp_make_job(context, call, options.axis, length, options.descending, &job));
  return rp_run_with_scratch(context, sort, &job, options.measure_scratch);
}

rowpart_status rowpart_sort(rowpart_context *context, const rowpart_array *input,
                            const rowpart_sort_options *options, const rowpart_array *values,
                            const rowpart_array *indices) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  const rp_call call = rp_call_of(input, values, indices);
  return check_and_sort(context, &call, options);
}

rowpart_status rowpart_argsort(rowpart_context *context, const rowpart_array *input,
                               const rowpart_sort_options *options, const rowpart_array *indices) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  RP_REQUIRE_POINTER(context, indices);
  return rowpart_sort(context, input, options, NULL, indices);
}

rowpart_status rowpart_sort_by_key(rowpart_context *context, const rowpart_array *keys,
                                   const rowpart_array *payload,
                                   const rowpart_sort_options *options,
                                   const rowpart_array *sorted_keys,
                                   const rowpart_array *sorted_payload) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  RP_REQUIRE_POINTER(context, payload);
  RP_REQUIRE_POINTER(context, sorted_payload);
  const rp_call call = {.input = {"keys", keys},
                        .carried = {"payload", payload},
                        .values = {"sorted_keys", sorted_keys},
                        .indices = {"sorted_payload", sorted_payload},
                        .carries_payload = true};
  return check_and_sort(context, &call, options);
}
