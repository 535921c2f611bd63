#include "tree/binning/check.h"

#include "common/runtime/error.h"
#include "common/runtime/memory.h"
#include "tree/data/matrix.h"

static const rp_fault_kind faults[] = {
    [RP_VALUE_IS_INFINITE] = {ROWPART_ERROR_DATA, "row", "feature",
                              "is infinite, or too large for float32"},
    [RP_VALUE_IS_NO_CATEGORY] = {ROWPART_ERROR_DATA, "row", "feature",
                                 "is categorical, but its value is not a whole number from 0"},
    [RP_VALUE_IS_TOO_HIGH_A_CATEGORY] = {ROWPART_ERROR_DATA, "row", "feature",
                                         "is categorical, but its value is above"},
    [RP_VALUE_HAS_NO_CODE] = {ROWPART_ERROR_DATA, "row", "feature",
                              "is missing, but has no missing code: set all_may_be_missing"},
    [RP_WEIGHT_IS_BAD] = {ROWPART_ERROR_DATA, "row", "its weight", "is negative, infinite or NaN"},
    [RP_OFFSET_IS_NEGATIVE] = {ROWPART_ERROR_DATA, "row", "its offset", "is negative"},
    [RP_OFFSET_FALLS] = {ROWPART_ERROR_DATA, "row", "it ends at offset", "but begins at"},
    [RP_OFFSET_IS_PAST_ENTRIES] = {ROWPART_ERROR_DATA, "row", "it ends at offset",
                                   "but the count of entries is"},
    [RP_COLUMN_IS_OUT_OF_RANGE] = {ROWPART_ERROR_DATA, "row", "column",
                                   "is out of range: the matrix has"},
    [RP_COLUMN_IS_REPEATED] = {ROWPART_ERROR_DATA, "row", "column", "is repeated"},
    [RP_COLUMN_FALLS] = {ROWPART_ERROR_DATA, "row", "column", "is out of order: it follows"}};

rowpart_status rp_check_values(rowpart_context *context, const rp_check_job *job) {
  return RP_BACKEND(context, check_values)->check(context, job, faults);
}

rowpart_status rowpart_check_sparse(rowpart_context *context, const rowpart_matrix *matrix) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  rp_check_job job = {0};
  RP_TRY(rp_read_sparse(context, matrix, &job.sparse));
  RP_TRY(rp_scratch(context, sizeof *job.first_bad_cell, (void **)&job.first_bad_cell));
  RP_TRY(rp_check_values(context, &job));
  return rowpart_wait(context);
}
