/* What the files of rowpart._native share. _native.pyi gives the module's signatures.
 *
 * The module is private, and checks little: the Python side checks every array's device, type
 * and shape, and holds the context's lock. */
#ifndef RP_PYTHON_BINDING_H
#define RP_PYTHON_BINDING_H

/* Use no "#" format: built with the headers of Python 3.13 or later, it fails on an older one. */
#include <Python.h>
#include <dlpack/dlpack.h>
#include <rowpart/rowpart.h>

#if DLPACK_MAJOR_VERSION != 1
#error "This needs the header of DLPack 1: pip install apache-tvm-ffi"
#endif

/* The names that DLPack's Python protocol gives to its capsules. */
#define LEGACY_CAPSULE "dltensor"
#define VERSIONED_CAPSULE "dltensor_versioned"

/* From Python 3.12 on these macros take no reference, even in a build for the stable ABI. Such a
 * module would in the end free None on an older Python. Return Py_NewRef(Py_None) instead. */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED
#undef Py_RETURN_RICHCOMPARE

#define WITHOUT_GIL(statement)                   \
  do {                                           \
    PyThreadState *thread = PyEval_SaveThread(); \
    statement;                                   \
    PyEval_RestoreThread(thread);                \
  } while (0)

#define BINDING(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *arguments)
#define METHOD(name) \
  { #name, name, METH_VARARGS, NULL }

extern PyMethodDef import_methods[], export_methods[], context_methods[], select_methods[],
    partitioner_methods[], histogram_methods[], criterion_methods[], tree_methods[],
    binning_methods[], forest_methods[];

/* ---- Handles ---- */

/* A context, or an object made from one, such as a grower. Python holds it in a capsule. */
typedef struct handle {
  rowpart_context *context;
  void *fence;  /* the context's; see fence.h */
  void *object; /* NULL for the context itself */
  void (*destroy)(struct handle *self);
  PyObject *capsule; /* the capsule that holds this handle; not a counted reference */
  PyObject *parent;  /* the capsule of what it was made from, which it keeps alive */
} handle;

/* A capsule for `object`, or the exception for `status`. */
PyObject *wrap_child(const handle *parent, rowpart_status status, void *object,
                     void (*destroy)(handle *self));
PyObject *wrap_handle(handle made);

/* Sets the exception for a status other than ROWPART_OK, and returns NULL. */
PyObject *raise_status(rowpart_status status, const char *message);

/* None, or the exception for `status`. */
PyObject *none_or_raise(const handle *self, rowpart_status status);

/* Makes a call of the library without the GIL, and returns None or raises. */
#define RETURN_NONE_OR_RAISE(self, call)  \
  do {                                    \
    rowpart_status returned;              \
    WITHOUT_GIL(returned = (call));       \
    return none_or_raise(self, returned); \
  } while (0)

/* ---- Converters for "O&" ----
 *
 * An array arrives as a DLPack capsule. We read it without consuming it, so the capsule keeps the
 * array alive for as long as Python holds the capsule. */

int to_handle(PyObject *capsule, void *handle_pointer);
/* To a rowpart_array. Its `data` is NULL only for None, which gives a struct of zeros. */
int to_array(PyObject *capsule, void *array);
/* To the address of the first element. */
int to_data(PyObject *capsule, void *data_pointer);
int to_address(PyObject *number, void *address);
int to_matrix(PyObject *tuple, void *matrix);
int to_gradients(PyObject *tuple, void *gradients);
int to_splits(PyObject *tuple, void *batch);
int to_tree(PyObject *tuple, void *tree);
int to_rules(PyObject *tuple, void *rules);

/* The arguments that every call on histograms starts with. */
typedef struct histogram_batch {
  handle *layout;
  rowpart_histograms histograms;
} histogram_batch;

int to_histograms(PyObject *tuple, void *batch);

/* The hook whose state is this Python callable, or NULL for None. */
rowpart_reduce_hook hook_for(const PyObject *callable);

static inline const rowpart_array *or_null(const rowpart_array *array) {
  return array->data ? array : NULL;
}

/* The outputs of an array that has an axis for them only if there are several. */
static inline int32_t outputs_of(const rowpart_array *values) {
  return values->dims > 1 ? (int32_t)values->shape[1] : 1;
}

/* A vector's stride. With fewer than two elements, a framework may report any value. */
static inline int64_t stride_of(const rowpart_array *vector) {
  return vector->shape[0] > 1 ? vector->strides[0] : 1;
}

/* For Py_BuildValue()'s "K". */
#define ADDRESS(pointer) ((unsigned long long)(uintptr_t)(pointer))

#endif
