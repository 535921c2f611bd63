#include "common/select/row_cpu.h"

static void sort_row(const void *state, const rp_row *row, const rp_workspace *space) {
  (void)state;
  rp_load_row(row, space);
  rp_sort_entries(space, row->length);
  rp_write_row(row, space, row->length);
}

static rowpart_status sort(rowpart_context *context, const rp_job *job, rp_arena *scratch) {
  const rp_row_threads threads = rp_plan_row_threads(context, &job->rows, RP_MAX_PARTS);
  rp_for_each_row(context, job, threads, job->rows.length, scratch, sort_row, NULL);
  return ROWPART_OK;
}

const rp_sort_backend rp_sort_cpu = {sort};
