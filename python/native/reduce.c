/* reduce.h, for Python. */
#include "binding.h"

/* This runs on the thread that called the library, so an exception stays set until that returns. */
static int call_hook(void *hook, int64_t *values, int64_t count, rowpart_reduction operation,
                     void *Py_UNUSED(stream)) {
  const PyGILState_STATE state = PyGILState_Ensure();
  PyObject *result = PyObject_CallFunction(hook, "KLs", ADDRESS(values), (long long)count,
                                           operation == ROWPART_REDUCE_SUM ? "sum" : "max");
  const bool has_failed = !result;
  Py_XDECREF(result);
  PyGILState_Release(state);
  return has_failed;
}

rowpart_reduce_hook hook_for(const PyObject *callable) {
  return callable == Py_None ? NULL : call_hook;
}
