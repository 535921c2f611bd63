/* grow.h and tree.h, for Python. */
#include "binding.h"

static void destroy_grower(handle *self) { rowpart_grower_destroy(self->object); }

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

/* The caller keeps the hook alive. */
BINDING(create_grower) {
  handle *layout;
  int64_t max_rows, histogram_bytes;
  int is_leafwise;
  PyObject *hook;
  rowpart_grower_options options;
  rowpart_grower_options_init(&options);
  if (!PyArg_ParseTuple(arguments, "O&LO&pfiiLO", to_handle, &layout, &max_rows, to_rules,
                        &options.rules, &is_leafwise, &options.eta, &options.max_depth,
                        &options.max_leaves, &histogram_bytes, &hook)) {
    return NULL;
  }
  options.policy = is_leafwise ? ROWPART_GROW_LEAFWISE : ROWPART_GROW_DEPTHWISE;
  options.histogram_bytes = histogram_bytes;
  options.reduce = hook == Py_None ? NULL : call_hook;
  options.reduce_state = hook;
  rowpart_grower *made;
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_grower_create(layout->object, max_rows, &options, &made));
  return wrap_child(layout, status, made, destroy_grower);
}

BINDING(grower_waits) {
  handle *self;
  if (!PyArg_ParseTuple(arguments, "O&", to_handle, &self)) return NULL;
  return PyBool_FromLong(rowpart_grower_waits(self->object));
}

BINDING(grow_tree) {
  handle *self;
  rowpart_matrix matrix, columns;
  PyObject *given_columns;
  rowpart_array bag;
  rowpart_training_set set;
  rowpart_training_set_init(&set, &matrix, NULL);
  if (!PyArg_ParseTuple(arguments, "O&O&OO&O&O&", to_handle, &self, to_matrix, &matrix,
                        &given_columns, to_data, &set.pairs, to_array, &bag, to_data,
                        &set.feature_mask)) {
    return NULL;
  }
  if (given_columns != Py_None) {
    if (!to_matrix(given_columns, &columns)) return NULL;
    set.column_major = &columns;
  }
  set.bag = bag.data;
  if (bag.data) set.bag_count = bag.shape[0];

  rowpart_tree tree;
  rowpart_tree_init(&tree);
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_grow_tree(self->object, &set, &tree));
  if (status) return none_or_raise(self, status);
  return Py_BuildValue("K(KL)(KL)", ADDRESS(tree.node_count), ADDRESS(tree.nodes),
                       (long long)tree.max_nodes, ADDRESS(tree.set_words),
                       (long long)tree.set_word_count);
}

BINDING(apply_tree) {
  handle *self;
  rowpart_array nodes, set_words, predictions;
  rowpart_matrix matrix;
  int32_t *leaves;
  rowpart_tree tree;
  rowpart_tree_init(&tree);
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&O&O&O&", to_handle, &self, to_array, &nodes, to_data,
                        &tree.node_count, to_array, &set_words, to_matrix, &matrix, to_array,
                        &predictions, to_data, &leaves)) {
    return NULL;
  }
  tree.nodes = nodes.data;
  tree.max_nodes = nodes.shape[0];
  tree.set_words = set_words.data;
  tree.set_word_count = set_words.shape[0];
  RETURN_NONE_OR_RAISE(self, rowpart_apply_tree(self->context, &tree, &matrix, predictions.data,
                                                stride_of(&predictions), leaves));
}

PyMethodDef tree_methods[] = {
    METHOD(create_grower), METHOD(grower_waits), METHOD(grow_tree), METHOD(apply_tree), {0}};
