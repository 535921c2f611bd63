#include "common/select/call.h"

#include "common/runtime/error.h"

rowpart_status rp_check_call(rowpart_context *context, const rp_call *call,
                             const rowpart_array *output_shape, int64_t length) {
  RP_REQUIRE(context, call->values.array || call->indices.array, ROWPART_ERROR_ARGUMENT,
             "%s and %s are both NULL", call->values.name, call->indices.name);
  RP_TRY(rp_check_shaped(context, call->values, output_shape));
  RP_TRY(rp_check_same_type(context, call->values, call->input));
  RP_TRY(rp_check_shaped(context, call->indices, output_shape));
  if (!call->carries_payload) RP_TRY(rp_check_index_type(context, call->indices, length - 1));
  RP_TRY(rp_check_shaped(context, call->carried, call->input.array));
  return rp_check_same_type(context, call->carried, call->indices);
}

rowpart_status rp_make_job(rowpart_context *context, const rp_call *call, int64_t axis,
                           int64_t output_length, bool descending, rp_job *job) {
  const rowpart_array *input = call->input.array;
  rowpart_array output_shape = *input;
  output_shape.shape[axis] = output_length;
  RP_TRY(rp_check_call(context, call, &output_shape, input->shape[axis]));

  const rp_argument arrays[] = {call->input, call->carried, call->values, call->indices};
  RP_TRY(rp_check_overlap(context, arrays, 2, arrays + 2, 2));
  rp_operand *const operands[] = {&job->input, &job->carried, &job->values, &job->indices};
  rp_reduce_to_rows(arrays, 4, axis, &job->rows, operands);
  job->order = rp_order_of(input->type, descending);
  return ROWPART_OK;
}
