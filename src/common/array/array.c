#include "common/array/array.h"

#include "common/runtime/error.h"

/* More than any address space, and little enough that the sum of a few spans fits in int64_t. */
#define MAX_SPAN_BYTES (INT64_C(1) << 60)

static const struct {
  const char *name;
  size_t bytes;
} TYPES[] = {
    [ROWPART_I8] = {"i8", 1},     [ROWPART_I16] = {"i16", 2}, [ROWPART_I32] = {"i32", 4},
    [ROWPART_I64] = {"i64", 8},   [ROWPART_U8] = {"u8", 1},   [ROWPART_U16] = {"u16", 2},
    [ROWPART_U32] = {"u32", 4},   [ROWPART_U64] = {"u64", 8}, [ROWPART_F16] = {"f16", 2},
    [ROWPART_BF16] = {"bf16", 2}, [ROWPART_F32] = {"f32", 4}, [ROWPART_F64] = {"f64", 8},
};

size_t rowpart_type_bytes(rowpart_type type) {
  return (unsigned)type < sizeof TYPES / sizeof *TYPES ? TYPES[type].bytes : 0;
}

const char *rp_type_name(rowpart_type type) { return TYPES[type].name; }

static rowpart_status check_extent(rowpart_context *context, const char *name,
                                   const rowpart_array *array, bool *is_empty) {
  int64_t elements = 1, room = MAX_SPAN_BYTES / (int64_t)rowpart_type_bytes(array->type);
  *is_empty = false;
  for (int dim = 0; dim < array->dims; ++dim) {
    const int64_t length = array->shape[dim], stride = array->strides[dim];
    RP_REQUIRE(context, length >= 0, ROWPART_ERROR_RANGE,
               "%s.shape[%d] is %" PRId64 ", which is negative", name, dim, length);
    *is_empty |= length == 0;
    if (length <= 1) continue;

    RP_REQUIRE(context, length <= MAX_SPAN_BYTES / elements, ROWPART_ERROR_RANGE,
               "%s.shape[%d] is %" PRId64 ", which makes more than 2^60 elements", name, dim,
               length);
    elements *= length;
    const int64_t widest = room / (length - 1);
    RP_REQUIRE(context, -widest <= stride && stride <= widest, ROWPART_ERROR_RANGE,
               "%s.strides[%d] is %" PRId64 " over %" PRId64 " elements, more than 2^60 bytes",
               name, dim, stride, length);
    room -= (stride < 0 ? -stride : stride) * (length - 1);
  }
  return ROWPART_OK;
}

rowpart_status rp_check_array(rowpart_context *context, rp_argument argument) {
  const rowpart_array *array = argument.array;
  if (!array) return ROWPART_OK;
  const size_t bytes = rowpart_type_bytes(array->type);
  RP_REQUIRE(context, bytes, ROWPART_ERROR_ARGUMENT, "%s.type %d is no rowpart_type", argument.name,
             (int)array->type);
  RP_REQUIRE(context, 1 <= array->dims && array->dims <= ROWPART_MAX_DIMS, ROWPART_ERROR_RANGE,
             "%s.dims is %d, but must be from 1 to %d", argument.name, array->dims,
             ROWPART_MAX_DIMS);
  bool is_empty;
  RP_TRY(check_extent(context, argument.name, array, &is_empty));
  if (is_empty) return ROWPART_OK;
  RP_REQUIRE(context, array->data, ROWPART_ERROR_ARGUMENT, "%s.data is NULL", argument.name);
  RP_REQUIRE(context, (uintptr_t)array->data % bytes == 0, ROWPART_ERROR_ARGUMENT,
             "%s.data, %p, is not aligned to its %zu-byte elements", argument.name, array->data,
             bytes);
  return ROWPART_OK;
}

rowpart_status rp_check_input(rowpart_context *context, rp_argument input, int64_t *axis) {
  RP_REQUIRE(context, input.array, ROWPART_ERROR_ARGUMENT, "%s is NULL", input.name);
  RP_TRY(rp_check_array(context, input));
  const int64_t dims = input.array->dims;
  RP_TRY(rp_check_range(context, "axis", *axis, -dims, dims - 1));
  if (*axis < 0) *axis += dims;
  return ROWPART_OK;
}

rowpart_status rp_check_dims(rowpart_context *context, rp_argument argument, int32_t dims) {
  RP_REQUIRE(context, !argument.array || argument.array->dims == dims, ROWPART_ERROR_ARGUMENT,
             "%s.dims is %d, but must be %d", argument.name, argument.array->dims, dims);
  return ROWPART_OK;
}

rowpart_status rp_check_shaped(rowpart_context *context, rp_argument argument,
                               const rowpart_array *model) {
  if (!argument.array) return ROWPART_OK;
  RP_TRY(rp_check_array(context, argument));
  RP_TRY(rp_check_dims(context, argument, model->dims));
  for (int dim = 0; dim < model->dims; ++dim) {
    RP_REQUIRE(context, argument.array->shape[dim] == model->shape[dim], ROWPART_ERROR_ARGUMENT,
               "%s.shape[%d] is %" PRId64 ", but must be %" PRId64, argument.name, dim,
               argument.array->shape[dim], model->shape[dim]);
  }
  return ROWPART_OK;
}

rowpart_status rp_check_same_type(rowpart_context *context, rp_argument argument,
                                  rp_argument model) {
  if (!argument.array || !model.array) return ROWPART_OK;
  RP_REQUIRE(context, argument.array->type == model.array->type, ROWPART_ERROR_ARGUMENT,
             "%s.type is %s, but %s.type is %s", argument.name, rp_type_name(argument.array->type),
             model.name, rp_type_name(model.array->type));
  return ROWPART_OK;
}

rowpart_status rp_check_index_type(rowpart_context *context, rp_argument argument,
                                   int64_t largest) {
  if (!argument.array || argument.array->type == ROWPART_I64) return ROWPART_OK;
  RP_REQUIRE(context, argument.array->type == ROWPART_I32, ROWPART_ERROR_ARGUMENT,
             "%s.type is %s, but must be i32 or i64", argument.name,
             rp_type_name(argument.array->type));
  RP_REQUIRE(context, largest <= INT32_MAX, ROWPART_ERROR_RANGE,
             "%s.type is i32, which cannot hold %" PRId64 ": use i64", argument.name, largest);
  return ROWPART_OK;
}

static rp_operand operand_along(const rowpart_array *array, int64_t axis) {
  if (!array) return (rp_operand){0};
  // A stride that is never taken was not checked, and 1 is the one that back ends like best.
  return (rp_operand){.data = array->data,
                      .bytes = (int64_t)rowpart_type_bytes(array->type),
                      .stride = array->shape[axis] > 1 ? array->strides[axis] : 1};
}

rp_operand rp_operand_of(const rowpart_array *array) {
  rp_operand operand = operand_along(array, array ? array->dims - 1 : 0);
  if (array && array->dims == 2) operand.outer_strides[0] = array->strides[0];
  return operand;
}

/* Whether, in every array, a step along `dim` equals the whole length of the last outer axis so
 * far. */
static bool continues_outer_axis(const rp_argument *arrays, int count, int dim, const rp_rows *rows,
                                 rp_operand *const *operands) {
  const int64_t last = rows->outer_dims - 1;
  if (last < 0) return false;
  for (int i = 0; i < count; ++i) {
    const int64_t lap = operands[i]->outer_strides[last] * rows->outer_shape[last];
    if (arrays[i].array && arrays[i].array->strides[dim] != lap) return false;
  }
  return true;
}

void rp_reduce_to_rows(const rp_argument *arrays, int count, int64_t axis, rp_rows *rows,
                       rp_operand *const *operands) {
  const rowpart_array *input = arrays[0].array;
  *rows = (rp_rows){.count = 1, .length = input->shape[axis]};
  for (int i = 0; i < count; ++i) *operands[i] = operand_along(arrays[i].array, axis);

  for (int dim = input->dims - 1; dim >= 0; --dim) {
    if (dim == axis) continue;
    const int64_t length = input->shape[dim];
    rows->count *= length;
    if (length <= 1) continue;
    if (continues_outer_axis(arrays, count, dim, rows, operands)) {
      rows->outer_shape[rows->outer_dims - 1] *= length;
      continue;
    }
    for (int i = 0; i < count; ++i) {
      if (arrays[i].array)
        operands[i]->outer_strides[rows->outer_dims] = arrays[i].array->strides[dim];
    }
    rows->outer_shape[rows->outer_dims++] = length;
  }
}
