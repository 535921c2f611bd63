/* Exporting the library's memory through DLPack, in the legacy capsule that all frameworks take. */
#include "binding.h"

typedef struct exported_vector {
  DLManagedTensor managed; /* first, so that freeing it frees the whole struct */
  int64_t length, stride;
} exported_vector;

/* The framework may call this from any thread, or after Python has ended. */
static void release_vector(DLManagedTensor *managed) {
  if (Py_IsInitialized()) {
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)managed->manager_ctx);
    PyGILState_Release(state);
  }
  free(managed);
}

/* A framework renames a capsule when it consumes it, and then calls the deleter itself. */
static void release_unless_consumed(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, LEGACY_CAPSULE)) {
    release_vector(PyCapsule_GetPointer(capsule, LEGACY_CAPSULE));
  }
}

/* A vector of integers, which keeps `owner` alive. */
BINDING(export_vector) {
  PyObject *owner;
  int gpu, is_signed;
  uint8_t bits;
  void *data;
  int64_t length;
  if (!PyArg_ParseTuple(arguments, "OiO&Lpb", &owner, &gpu, to_address, &data, &length, &is_signed,
                        &bits)) {
    return NULL;
  }
  exported_vector *made = malloc(sizeof *made);
  if (!made) return PyErr_NoMemory();
  const DLTensor tensor = {
      .data = data,
      .device = {gpu < 0 ? kDLCPU : kDLCUDA, gpu < 0 ? 0 : gpu},
      .ndim = 1,
      .dtype = {.code = is_signed ? kDLInt : kDLUInt, .bits = bits, .lanes = 1},
      .shape = &made->length,
      .strides = &made->stride};
  *made = (exported_vector){{tensor, Py_NewRef(owner), release_vector}, length, 1};
  PyObject *capsule = PyCapsule_New(made, LEGACY_CAPSULE, release_unless_consumed);
  if (!capsule) release_vector(&made->managed);
  return capsule;
}

PyMethodDef export_methods[] = {METHOD(export_vector), {0}};
