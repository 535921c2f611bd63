#include "tree/binning/check.h"

static const rp_fault_kind faults[] = {
    [RP_VALUE_IS_INFINITE] = {ROWPART_ERROR_DATA, "row", "feature",
                              "is infinite, or too large for float32"},
    [RP_VALUE_IS_NO_CATEGORY] = {ROWPART_ERROR_DATA, "row", "feature",
                                 "is categorical, but its value is not a whole number from 0"},
    [RP_VALUE_IS_TOO_HIGH_A_CATEGORY] = {ROWPART_ERROR_DATA, "row", "feature",
                                         "is categorical, but its value is above"},
    [RP_VALUE_HAS_NO_CODE] = {ROWPART_ERROR_DATA, "row", "feature",
                              "is missing, but has no missing code: set all_may_be_missing"},
    [RP_WEIGHT_IS_BAD] = {ROWPART_ERROR_DATA, "row", "its weight", "is negative, infinite or NaN"}};

rowpart_status rp_check_values(rowpart_context *context, const rp_check_job *job) {
  return RP_BACKEND(context, check_values)->check(context, job, faults);
}
