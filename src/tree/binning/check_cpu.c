#include <stdatomic.h>

#include "tree/binning/check.h"
#include "tree/binning/tiles_cpu.h"

typedef struct checking {
  const rp_check_job *job;
  _Atomic uint64_t first_bad_cell;
} checking;

static void check_tile(void *state, const rp_column_tile *tile) {
  checking *run = state;
  const rp_check_job *job = run->job;
  for (int i = 0; i < tile->count; ++i) {
    const int64_t row = tile->first_row + i;
    if (!rp_fault_of_value(job, tile->feature, tile->values[i]) &&
        (tile->feature > 0 || !rp_has_bad_weight(job, row))) {
      continue;
    }
    const uint64_t cell = (uint64_t)(row * job->values.features + tile->feature);
    uint64_t first = run->first_bad_cell;
    while (cell < first && !atomic_compare_exchange_weak(&run->first_bad_cell, &first, cell)) {
    }
    return;
  }
}

static rowpart_status check(rowpart_context *context, const rp_check_job *job,
                            const rp_fault_kind *faults) {
  checking run = {job, RP_NO_CELL};
  rp_for_each_column_tile(context, &job->values, check_tile, &run);
  rp_raise_bad_cell(job, context->latch, faults, run.first_bad_cell);
  return ROWPART_OK;
}

const rp_check_values_backend rp_check_values_cpu = {check};
