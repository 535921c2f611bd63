#include "tree/data/float_rows.h"

#include "common/array/array.h"
#include "common/runtime/error.h"

rowpart_status rp_read_float_rows(rowpart_context *context, const rowpart_array *values,
                                  float missing_value, rp_float_rows *read) {
  RP_REQUIRE_POINTER(context, values);
  const rp_argument argument = {"values", values};
  RP_TRY(rp_check_array(context, argument));
  RP_TRY(rp_check_dims(context, argument, 2));
  RP_REQUIRE(context, values->type == ROWPART_F32 || values->type == ROWPART_F64,
             ROWPART_ERROR_ARGUMENT, "values.type is %s, but must be f32 or f64",
             rp_type_name(values->type));
  *read = (rp_float_rows){.elements = values->data,
                          .is_double = values->type == ROWPART_F64,
                          .missing_value = missing_value,
                          .rows = values->shape[0],
                          .features = values->shape[1],
                          .row_stride = values->strides[0],
                          .feature_stride = values->strides[1]};
  return ROWPART_OK;
}
