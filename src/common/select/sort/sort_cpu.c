#include "common/select/row_loop_cpu.h"

static void sort_row(const void *state, const rp_row *row, const rp_workspace *space) {
  (void)state;
  rp_load_row(row, space);
  rp_sort_entries(space, row->length);
  rp_write_row(row, space, row->length);
}

static rowpart_status sort(rowpart_context *context, const rp_job *job, rp_arena *scratch) {
  const rp_row_task task = {.job = job,
                            .answer = {.kind = RP_FIRST_IN_ORDER, .length = job->rows.length},
                            .threads = rp_plan_row_threads(context, &job->rows, RP_MAX_PARTS),
                            .longest_short_row = RP_LONGEST_SHORT_ROW,
                            .function = sort_row,
                            .capacity = job->rows.length};
  rp_for_each_row(context, &task, scratch);
  return ROWPART_OK;
}

const rp_sort_backend rp_sort_cpu = {sort};
