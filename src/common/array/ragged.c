#include "common/array/ragged.h"

#include "common/array/array.h"
#include "common/runtime/error.h"

static const rp_fault_kind FAULTS[] = {
    [RP_RAGGED_NEGATIVE] = {ROWPART_ERROR_DATA, "ragged row", "start", "is negative"},
    [RP_RAGGED_FALLS] = {ROWPART_ERROR_DATA, "ragged row", "end", "is before its start,"},
    [RP_RAGGED_PAST_THE_END] = {ROWPART_ERROR_DATA, "ragged row", "end",
                                "is past the number of elements,"},
    [RP_RAGGED_TOO_LONG] = {ROWPART_ERROR_DATA, "ragged row", "length", "is more than `longest`,"},
};

rowpart_status rp_check_ragged(rowpart_context *context, const rowpart_ragged *input, int64_t axis,
                               rp_rows *rows) {
  RP_REQUIRE_POINTER(context, input);
  const rp_argument elements = {"elements", &input->elements};
  const rp_argument offsets = {"offsets", &input->offsets};
  RP_TRY(rp_check_dims(context, elements, 1));
  RP_TRY(rp_check_input(context, elements, &axis));
  RP_TRY(rp_check_dims(context, offsets, 1));
  RP_TRY(rp_check_array(context, offsets));
  RP_TRY(rp_check_index_type(context, offsets, 0));
  RP_TRY(rp_check_range(context, "offsets.shape[0]", input->offsets.shape[0], 1, INT64_MAX));
  RP_TRY(rp_check_range(context, "longest", input->longest, 0, INT64_MAX));

  const int64_t count = input->offsets.shape[0] - 1, total = input->elements.shape[0];
  *rows = (rp_rows){.count = count,
                    .length = input->longest < total ? input->longest : total,
                    .outer_dims = count > 1,
                    .outer_shape = {count},
                    .offsets = rp_operand_of(&input->offsets),
                    .total = total};
  return ROWPART_OK;
}

rowpart_status rp_check_offsets(rowpart_context *context, const rp_ragged_job *job,
                                rp_arena *scratch) {
  if (job->rows.count == 0) return ROWPART_OK;
  return RP_BACKEND(context, ragged)->check(context, job, FAULTS, scratch);
}
