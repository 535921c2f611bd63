#include "tree/bootstrap/bootstrap.h"

#include "common/runtime/error.h"
#include "common/scan/scan.h"

static const rp_fault_kind too_long = {ROWPART_ERROR_RANGE, "bag", "length",
                                       "is more than its capacity,"};

static rowpart_status draw_bag(rowpart_context *context, const void *checked_job,
                               rp_arena *scratch) {
  rp_bootstrap_job job = *(const rp_bootstrap_job *)checked_job;
  const int64_t rows = job.bootstrap.row_count;
  job.ends = RP_TAKE(scratch, uint32_t, rows);
  const rp_operand ends = {job.ends, sizeof *job.ends, 1, {0}};
  const rp_scan_job scan = {{.count = 1, .length = rows}, ends, ends};

  const rp_bootstrap_backend *backend = RP_BACKEND(context, bootstrap);
  if (rows > 0) {
    if (scratch->base) RP_TRY(rowpart_fill(context, job.ends, 0, rows * sizeof *job.ends));
    if (scratch->base) RP_TRY(backend->count_draws(context, &job));
    RP_TRY(RP_BACKEND(context, scan)->scan(context, &scan, scratch));
  }
  return scratch->base ? backend->write_bag(context, &job) : ROWPART_OK;
}

rowpart_status rowpart_draw_bag(rowpart_context *context, const rowpart_bootstrap *bootstrap,
                                uint32_t *bag, int64_t capacity, int64_t *count) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  RP_REQUIRE_POINTER(context, bootstrap);
  rowpart_bootstrap checked;
  rowpart_bootstrap_init(&checked, 0);
  RP_TRY(RP_READ_SIZED(context, rowpart_bootstrap, &checked, bootstrap, row_count));
  RP_TRY(rp_check_range(context, "rows", checked.rows, 1, ROWPART_MAX_ROWS));
  RP_TRY(rp_check_range(context, "draws", checked.draws, 0, ROWPART_MAX_ROWS));
  RP_TRY(rp_check_range(context, "first_row", checked.first_row, 0, checked.rows));
  RP_TRY(
      rp_check_range(context, "row_count", checked.row_count, 0, checked.rows - checked.first_row));
  RP_TRY(rp_check_range(context, "capacity", capacity, 0, INT64_MAX));
  const rp_bootstrap_job job = {context->latch, &too_long, checked, bag, capacity, count, NULL};
  return rp_run_with_scratch(context, draw_bag, &job, NULL);
}
