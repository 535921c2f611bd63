/* forest.h, for Python. */
#include "binding.h"

static void destroy_forest(handle *self) { rowpart_forest_destroy(self->object); }

BINDING(create_forest) {
  handle *context;
  int64_t features;
  int tests_floats;
  rowpart_forest_options options;
  rowpart_forest_options_init(&options);
  if (!PyArg_ParseTuple(arguments, "O&Lip", to_handle, &context, &features, &options.outputs,
                        &tests_floats)) {
    return NULL;
  }
  options.tests_floats = tests_floats;
  rowpart_forest *made;
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_forest_create(context->context, features, &options, &made));
  return wrap_child(context, status, made, destroy_forest);
}

/* From the output, and the cuts or None. */
static int to_append_options(PyObject *tuple, void *options) {
  rowpart_append_options *to = options;
  rowpart_append_options_init(to);
  PyObject *capsule;
  if (!PyArg_ParseTuple(tuple, "iO", &to->output, &capsule)) return false;
  if (capsule == Py_None) return true;
  handle *cuts;
  if (!to_handle(capsule, &cuts)) return false;
  to->cuts = cuts->object;
  return true;
}

BINDING(append_tree) {
  handle *self;
  rowpart_tree tree;
  rowpart_append_options options;
  if (!PyArg_ParseTuple(arguments, "O&O&O&", to_handle, &self, to_tree, &tree, to_append_options,
                        &options)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(self, rowpart_forest_append(self->object, &tree, &options));
}

BINDING(append_splits) {
  handle *self;
  rowpart_batch batch;
  rowpart_array values;
  rowpart_append_options options;
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&", to_handle, &self, to_splits, &batch, to_array,
                        &values, to_append_options, &options)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(
      self, rowpart_forest_append_splits(self->object, &batch, values.data, values.shape[0],
                                         outputs_of(&values), &options));
}

BINDING(reserve_forest) {
  handle *self;
  int64_t trees, nodes, set_words, values;
  if (!PyArg_ParseTuple(arguments, "O&LLLL", to_handle, &self, &trees, &nodes, &set_words,
                        &values)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(self, rowpart_forest_reserve(self->object, trees, nodes, set_words, values));
}

BINDING(set_leaf_values) {
  handle *self;
  int64_t tree;
  rowpart_array values;
  if (!PyArg_ParseTuple(arguments, "O&LO&", to_handle, &self, &tree, to_array, &values)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(self, rowpart_forest_set_leaf_values(self->object, tree, values.data,
                                                            values.shape[0], outputs_of(&values)));
}

/* The rows are a matrix's fields, or the capsule of an array of floats. */
BINDING(predict) {
  handle *self;
  PyObject *rows;
  rowpart_array predictions, leaves;
  rowpart_predict_options options;
  rowpart_predict_options_init(&options);
  if (!PyArg_ParseTuple(arguments, "O&OLLdO&O&", to_handle, &self, &rows, &options.first_tree,
                        &options.tree_count, &options.missing_value, to_array, &predictions,
                        to_array, &leaves)) {
    return NULL;
  }
  if (PyTuple_Check(rows)) {
    rowpart_matrix matrix;
    if (!to_matrix(rows, &matrix)) return NULL;
    if (isnan(matrix.missing_value)) matrix.missing_value = options.missing_value;
    RETURN_NONE_OR_RAISE(self, rowpart_forest_predict(self->object, &matrix, &options,
                                                      or_null(&predictions), or_null(&leaves)));
  }
  rowpart_array values;
  if (!to_array(rows, &values)) return NULL;
  RETURN_NONE_OR_RAISE(self, rowpart_forest_predict_array(self->object, &values, &options,
                                                          or_null(&predictions), or_null(&leaves)));
}

/* From four host arrays, each with a record for each index of its first axis, or None. */
static int to_table(PyObject *tuple, void *table) {
  rowpart_array trees, nodes, set_words, values;
  if (!PyArg_ParseTuple(tuple, "O&O&O&O&", to_array, &trees, to_array, &nodes, to_array, &set_words,
                        to_array, &values)) {
    return false;
  }
  *(rowpart_forest_table *)table = (rowpart_forest_table){.size = sizeof(rowpart_forest_table),
                                                          .missing_value = NAN,
                                                          .trees = trees.data,
                                                          .tree_count = trees.shape[0],
                                                          .nodes = nodes.data,
                                                          .node_count = nodes.shape[0],
                                                          .set_words = set_words.data,
                                                          .set_word_count = set_words.shape[0],
                                                          .values = values.data,
                                                          .value_count = values.shape[0]};
  return true;
}

BINDING(download_forest) {
  handle *self;
  rowpart_forest_table table;
  if (!PyArg_ParseTuple(arguments, "O&O&", to_handle, &self, to_table, &table)) return NULL;
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_forest_download(self->object, &table));
  if (status) return none_or_raise(self, status);
  return Py_BuildValue("LLLL", (long long)table.tree_count, (long long)table.node_count,
                       (long long)table.set_word_count, (long long)table.value_count);
}

BINDING(upload_forest) {
  handle *self;
  rowpart_forest_table table;
  int tests_floats;
  if (!PyArg_ParseTuple(arguments, "O&O&pd", to_handle, &self, to_table, &table, &tests_floats,
                        &table.missing_value)) {
    return NULL;
  }
  table.tests_floats = tests_floats;
  RETURN_NONE_OR_RAISE(self, rowpart_forest_upload(self->object, &table, NULL));
}

PyMethodDef forest_methods[] = {
    METHOD(create_forest),   METHOD(append_tree),     METHOD(append_splits),
    METHOD(reserve_forest),  METHOD(set_leaf_values), METHOD(predict),
    METHOD(download_forest), METHOD(upload_forest),   {0}};
