#include "common/array/ragged.h"

static rowpart_status check(rowpart_context *context, const rp_ragged_job *job,
                            const rp_fault_kind *kinds, rp_arena *scratch) {
  if (!scratch->base) return ROWPART_OK;
  const rp_rows *rows = &job->rows;
  int64_t valid = 0;
  while (valid < rows->count && rp_ragged_fault_of(rows, valid) == RP_RAGGED_VALID) ++valid;
  if (valid < rows->count) rp_raise_ragged(context->latch, kinds, rows, valid);

  if (rp_is_latched(context->latch) || !job->counts.data) return ROWPART_OK;
  for (int64_t row = 0; row < rows->count; ++row) rp_store_count(job, row);
  return ROWPART_OK;
}

const rp_ragged_backend rp_ragged_cpu = {check};
