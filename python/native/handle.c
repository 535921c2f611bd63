/* Wrapping the library's handles in capsules, and destroying them. */
#include "binding.h"
#include "fence.h"

#define HANDLE_CAPSULE "rowpart.handle"

int to_handle(PyObject *capsule, void *handle_pointer) {
  handle *found = PyCapsule_GetPointer(capsule, HANDLE_CAPSULE);
  *(handle **)handle_pointer = found;
  return found != NULL;
}

static void destroy_when_idle(handle *self) {
  const int capture_mode = fence_begin_teardown(self->fence);
  const bool is_on_gpu = self->fence;
  self->destroy(self);
  if (is_on_gpu) fence_end_teardown(capture_mode);
}

static void release(PyObject *capsule) {
  handle *self = PyCapsule_GetPointer(capsule, HANDLE_CAPSULE);
  WITHOUT_GIL(destroy_when_idle(self));
  Py_XDECREF(self->parent);
  PyMem_Free(self);
}

PyObject *wrap_handle(handle made) {
  handle *self = PyMem_Malloc(sizeof *self);
  made.capsule = self ? PyCapsule_New(self, HANDLE_CAPSULE, release) : PyErr_NoMemory();
  if (!self || !made.capsule) {
    destroy_when_idle(&made);
    PyMem_Free(self);
    return NULL;
  }
  Py_XINCREF(made.parent);
  *self = made;
  return made.capsule;
}

PyObject *wrap_child(const handle *parent, rowpart_status status, void *object,
                     void (*destroy)(handle *self)) {
  if (status) return none_or_raise(parent, status);
  return wrap_handle(
      (handle){parent->context, parent->fence, object, destroy, .parent = parent->capsule});
}
