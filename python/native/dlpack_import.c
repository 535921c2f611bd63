/* Reading the DLPack capsules of Python's arrays. */
#include "binding.h"

typedef struct element {
  uint8_t code, bits;
  rowpart_type type;
  const char *name;
} element;

static const element elements[] = {
    {kDLInt, 8, ROWPART_I8, "int8"},        {kDLUInt, 8, ROWPART_U8, "uint8"},
    {kDLInt, 16, ROWPART_I16, "int16"},     {kDLUInt, 16, ROWPART_U16, "uint16"},
    {kDLInt, 32, ROWPART_I32, "int32"},     {kDLUInt, 32, ROWPART_U32, "uint32"},
    {kDLInt, 64, ROWPART_I64, "int64"},     {kDLUInt, 64, ROWPART_U64, "uint64"},
    {kDLFloat, 16, ROWPART_F16, "float16"}, {kDLBfloat, 16, ROWPART_BF16, "bfloat16"},
    {kDLFloat, 32, ROWPART_F32, "float32"}, {kDLFloat, 64, ROWPART_F64, "float64"},
    {kDLBool, 8, ROWPART_U8, "bool"}};

typedef struct imported_array {
  rowpart_array array;
  const char *type_name;
  bool is_read_only;
} imported_array;

static bool refuse(const char *reason) {
  PyErr_SetString(PyExc_BufferError, reason);
  return false;
}

static bool read_type(const DLTensor *tensor, imported_array *result) {
  const DLDataType type = tensor->dtype;
  for (size_t i = 0; i < sizeof elements / sizeof *elements; ++i) {
    const element *known = &elements[i];
    if (known->code == type.code && known->bits == type.bits && type.lanes == 1) {
      result->array.type = known->type;
      result->type_name = known->name;
      return true;
    }
  }
  return refuse("its type is not supported");
}

/* CuPy turns byte strides into element strides by unsigned division, so a negative stride arrives
 * as a huge positive one. This undoes that, and leaves other strides as they are. */
static int64_t signed_stride(int64_t stride, size_t bytes) {
  return (int64_t)((uint64_t)stride * bytes) / (int64_t)bytes;
}

static bool read_tensor(const DLTensor *tensor, imported_array *result) {
  if (tensor->ndim > ROWPART_MAX_DIMS) return refuse("it has more than 16 dimensions");
  if (!read_type(tensor, result)) return false;
  rowpart_array *array = &result->array;
  const size_t bytes = rowpart_type_bytes(array->type);
  array->dims = tensor->ndim;
  int64_t count = 1;
  for (int dim = tensor->ndim - 1; dim >= 0; --dim) {
    array->shape[dim] = tensor->shape[dim];
    array->strides[dim] = tensor->strides ? signed_stride(tensor->strides[dim], bytes) : count;
    count *= tensor->shape[dim];
  }

  /* An empty array may have any address, but here NULL means "not given". */
  static max_align_t no_elements;
  if (count > 0 && !tensor->data) return refuse("it has no memory");
  array->data = count > 0 ? (char *)tensor->data + tensor->byte_offset : (char *)&no_elements;
  return (uintptr_t)array->data % bytes == 0 || refuse("its elements are not aligned");
}

static bool read_capsule(PyObject *capsule, imported_array *result) {
  *result = (imported_array){0};
  if (PyCapsule_IsValid(capsule, VERSIONED_CAPSULE)) {
    const DLManagedTensorVersioned *versioned = PyCapsule_GetPointer(capsule, VERSIONED_CAPSULE);
    if (versioned->version.major != DLPACK_MAJOR_VERSION)
      return refuse("its DLPack version is not 1");
    result->is_read_only = versioned->flags & DLPACK_FLAG_BITMASK_READ_ONLY;
    return read_tensor(&versioned->dl_tensor, result);
  }
  const DLManagedTensor *legacy = PyCapsule_GetPointer(capsule, LEGACY_CAPSULE);
  return legacy && read_tensor(&legacy->dl_tensor, result);
}

int to_array(PyObject *capsule, void *array) {
  imported_array result = {0};
  if (capsule != Py_None && !read_capsule(capsule, &result)) return false;
  *(rowpart_array *)array = result.array;
  return true;
}

int to_data(PyObject *capsule, void *data_pointer) {
  rowpart_array array;
  if (!to_array(capsule, &array)) return false;
  memcpy(data_pointer, &array.data, sizeof array.data);  // the target may point to any type
  return true;
}

static PyObject *tuple_of(const int64_t *numbers, int count) {
  PyObject *tuple = PyTuple_New(count);
  for (int i = 0; tuple && i < count; ++i) {
    PyObject *number = PyLong_FromLongLong(numbers[i]);
    if (!number || PyTuple_SetItem(tuple, i, number)) Py_CLEAR(tuple);
  }
  return tuple;
}

BINDING(describe) {
  PyObject *capsule;
  imported_array found;
  if (!PyArg_ParseTuple(arguments, "O", &capsule) || !read_capsule(capsule, &found)) return NULL;
  const rowpart_array *array = &found.array;
  return Py_BuildValue("sNNN", found.type_name, tuple_of(array->shape, array->dims),
                       tuple_of(array->strides, array->dims), PyBool_FromLong(found.is_read_only));
}

PyMethodDef import_methods[] = {METHOD(describe), {0}};
