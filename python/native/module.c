#include "binding.h"

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "rowpart._native"};

static bool fill(PyObject *module) {
  PyMethodDef *const tables[] = {
      import_methods,    export_methods,    context_methods, select_methods,  partitioner_methods,
      histogram_methods, criterion_methods, tree_methods,    binning_methods, forest_methods};
  for (size_t i = 0; i < sizeof tables / sizeof(PyMethodDef *); ++i) {
    if (PyModule_AddFunctions(module, tables[i])) return false;
  }
  return !PyModule_AddStringConstant(module, "VERSION", rowpart_version()) &&
         !PyModule_AddIntConstant(module, "HAS_CUDA", ROWPART_HAS_CUDA) &&
         !PyModule_AddIntConstant(module, "EXPONENTS", ROWPART_EXPONENTS) &&
         !PyModule_AddIntConstant(module, "MAX_ROWS", ROWPART_MAX_ROWS) &&
         !PyModule_AddIntConstant(module, "MAX_OUTPUTS", ROWPART_MAX_OUTPUTS) &&
         !PyModule_AddIntConstant(module, "MAX_NODES", ROWPART_MAX_NODES) &&
         !PyModule_AddIntConstant(module, "MAX_CANDIDATES", ROWPART_MAX_CANDIDATES);
}

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void) {
  PyObject *module = PyModule_Create(&definition);
  if (module && !fill(module)) Py_CLEAR(module);
  return module;
}
