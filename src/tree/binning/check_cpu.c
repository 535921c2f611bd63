#include <stdatomic.h>

#include "tree/binning/check.h"
#include "tree/binning/tiles_cpu.h"

typedef struct checking {
  const rp_check_job *job;
  _Atomic uint64_t first_bad_cell;
} checking;

static void note_bad_cell(checking *run, uint64_t cell) {
  uint64_t first = run->first_bad_cell;
  while (cell < first && !atomic_compare_exchange_weak(&run->first_bad_cell, &first, cell)) {
  }
}

static void check_tile(void *state, const rp_column_tile *tile) {
  checking *run = state;
  const rp_check_job *job = run->job;
  for (int i = 0; i < tile->count; ++i) {
    const int64_t row = tile->first_row + i;
    if (!rp_fault_of_value(job, tile->feature, tile->values[i]) &&
        (tile->feature > 0 || !rp_has_bad_weight(job, row))) {
      continue;
    }
    note_bad_cell(run, (uint64_t)(row * job->values.features + tile->feature));
    return;
  }
}

/* Rows after a bad one are skipped: with falling offsets they could all be long. */
static void check_sparse_row(void *state, int64_t row, int thread) {
  (void)thread;
  checking *run = state;
  if ((uint64_t)row < run->first_bad_cell && rp_fault_of_sparse_row(run->job, row, 0, 1).kind) {
    note_bad_cell(run, (uint64_t)row);
  }
}

static rowpart_status check(rowpart_context *context, const rp_check_job *job,
                            const rp_fault_kind *faults) {
  checking run = {job, RP_NO_CELL};
  if (job->sparse.row_offsets) {
    rp_for_each_sparse_row(context, &job->sparse, check_sparse_row, &run);
  } else {
    rp_for_each_column_tile(context, &job->values, check_tile, &run);
  }
  rp_raise_bad_cell(job, context->latch, faults, run.first_bad_cell);
  return ROWPART_OK;
}

const rp_check_values_backend rp_check_values_cpu = {check};
