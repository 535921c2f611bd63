/* Statuses as exceptions. */
#include "binding.h"

static PyObject *own_exception(const char *name) {
  PyObject *errors = PyImport_ImportModule("rowpart._errors");
  PyObject *exception = errors ? PyObject_GetAttrString(errors, name) : NULL;
  Py_XDECREF(errors);
  return exception;
}

static PyObject *exception_for(rowpart_status status) {
  switch (status) {
    case ROWPART_ERROR_ARGUMENT:
    case ROWPART_ERROR_RANGE: return Py_NewRef(PyExc_ValueError);
    case ROWPART_ERROR_MEMORY: return Py_NewRef(PyExc_MemoryError);
    case ROWPART_ERROR_BATCH: return own_exception("BatchError");
    case ROWPART_ERROR_DATA: return own_exception("DataError");
    case ROWPART_ERROR_WORKERS: return own_exception("WorkersError");
    default: return Py_NewRef(PyExc_RuntimeError);
  }
}

PyObject *raise_status(rowpart_status status, const char *message) {
  if (PyErr_Occurred()) return NULL;  // keep the exception that a reduce hook raised
  PyObject *exception = exception_for(status);
  if (exception) PyErr_SetString(exception, message);
  Py_XDECREF(exception);
  return NULL;
}

PyObject *none_or_raise(const handle *self, rowpart_status status) {
  return status ? raise_status(status, rowpart_context_error(self->context)) : Py_NewRef(Py_None);
}
