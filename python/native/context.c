/* context.h, for Python. */
#include "binding.h"
#include "fence.h"

// After Python.h, which must come before the system's headers.
#include <omp.h>

static void destroy_context(handle *self) {
  rowpart_context_destroy(self->context);
  fence_destroy(self->fence);
}

BINDING(create_context) {
  rowpart_context_options options;
  rowpart_context_options_init(&options);
  if (!PyArg_ParseTuple(arguments, "iO&i", &options.gpu, to_address, &options.stream,
                        &options.threads)) {
    return NULL;
  }
  options.device = options.gpu < 0 ? ROWPART_DEVICE_CPU : ROWPART_DEVICE_CUDA;
  handle made = {.destroy = destroy_context};
  char message[ROWPART_MESSAGE_SIZE];
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_context_create(&options, &made.context, message));
  if (status) return raise_status(status, message);

  use_idle_stream(made.context);
  const char *failure = fence_apply(made.context, &made.fence, FENCE_CREATE);
  if (!failure) return wrap_handle(made);
  destroy_context(&made);
  return raise_status(ROWPART_ERROR_CUDA, failure);
}

static PyObject *apply_fence(handle *self, fence_action action) {
  const char *failure;
  WITHOUT_GIL(failure = fence_apply(self->context, &self->fence, action));
  if (failure || action == FENCE_RECORD) use_idle_stream(self->context);
  return failure ? raise_status(ROWPART_ERROR_CUDA, failure) : Py_NewRef(Py_None);
}

BINDING(enter_stream) {
  handle *self;
  void *stream;
  if (!PyArg_ParseTuple(arguments, "O&O&", to_handle, &self, to_address, &stream)) return NULL;
  (void)rowpart_context_set_stream(self->context, stream);
  return apply_fence(self, FENCE_WAIT);
}

BINDING(leave_stream) {
  handle *self;
  if (!PyArg_ParseTuple(arguments, "O&", to_handle, &self)) return NULL;
  return apply_fence(self, FENCE_RECORD);
}

BINDING(wait_for_work) {
  handle *self;
  if (!PyArg_ParseTuple(arguments, "O&", to_handle, &self)) return NULL;
  RETURN_NONE_OR_RAISE(self, rowpart_wait(self->context));
}

BINDING(count_threads) {
  handle *self;
  if (!PyArg_ParseTuple(arguments, "O&", to_handle, &self)) return NULL;
  return PyLong_FromLong(rowpart_context_threads(self->context));
}

BINDING(set_threads) {
  handle *self;
  int32_t threads;
  if (!PyArg_ParseTuple(arguments, "O&i", to_handle, &self, &threads)) return NULL;
  return none_or_raise(self, rowpart_context_set_threads(self->context, threads));
}

/* Copies between a contiguous array and the library's own memory. */
static PyObject *copy(PyObject *arguments, bool fills_array) {
  handle *self;
  void *own;
  rowpart_array array;
  if (!PyArg_ParseTuple(arguments, "O&O&O&", to_handle, &self, to_address, &own, to_array,
                        &array)) {
    return NULL;
  }
  size_t bytes = rowpart_type_bytes(array.type);
  for (int dim = 0; dim < array.dims; ++dim) bytes *= array.shape[dim];
  RETURN_NONE_OR_RAISE(self, fills_array ? rowpart_copy(self->context, array.data, own, bytes)
                                         : rowpart_copy(self->context, own, array.data, bytes));
}

BINDING(copy_from) { return copy(arguments, true); }
BINDING(copy_to) { return copy(arguments, false); }

/* Ends this thread's OpenMP workers. The next parallel loop starts new ones. */
static PyObject *stop_idle_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
  (void)omp_pause_resource_all(omp_pause_soft);
  return Py_NewRef(Py_None);
}

PyMethodDef context_methods[] = {METHOD(create_context),    METHOD(enter_stream),
                                 METHOD(leave_stream),      METHOD(wait_for_work),
                                 METHOD(count_threads),     METHOD(set_threads),
                                 METHOD(copy_from),         METHOD(copy_to),
                                 METHOD(stop_idle_threads), {0}};
