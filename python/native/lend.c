/* Lending the library's own memory through DLPack. Every framework takes a legacy capsule. */
#include "binding.h"

typedef struct loan {
  DLManagedTensor managed; /* first, so that freeing it frees the loan */
  int64_t length, stride;
} loan;

/* The borrower may call this from any thread, or after Python has ended. */
static void end_loan(DLManagedTensor *managed) {
  if (Py_IsInitialized()) {
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)managed->manager_ctx);
    PyGILState_Release(state);
  }
  free(managed);
}

/* A borrower renames the capsule that it takes. */
static void end_unless_taken(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, LEGACY_CAPSULE)) {
    end_loan(PyCapsule_GetPointer(capsule, LEGACY_CAPSULE));
  }
}

/* A vector of 32-bit integers, which keeps `owner` alive. */
BINDING(lend) {
  PyObject *owner;
  int gpu, is_signed;
  void *data;
  int64_t length;
  if (!PyArg_ParseTuple(arguments, "OiO&Lp", &owner, &gpu, to_address, &data, &length,
                        &is_signed)) {
    return NULL;
  }
  loan *made = malloc(sizeof *made);
  if (!made) return PyErr_NoMemory();
  const DLTensor tensor = {.data = data,
                           .device = {gpu < 0 ? kDLCPU : kDLCUDA, gpu < 0 ? 0 : gpu},
                           .ndim = 1,
                           .dtype = {.code = is_signed ? kDLInt : kDLUInt, .bits = 32, .lanes = 1},
                           .shape = &made->length,
                           .strides = &made->stride};
  *made = (loan){{tensor, Py_NewRef(owner), end_loan}, length, 1};
  PyObject *capsule = PyCapsule_New(made, LEGACY_CAPSULE, end_unless_taken);
  if (!capsule) end_loan(&made->managed);
  return capsule;
}

PyMethodDef lend_methods[] = {METHOD(lend), {0}};
