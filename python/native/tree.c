/* grow.h and tree.h, for Python. */
#include "binding.h"

static void destroy_grower(handle *self) { rowpart_grower_destroy(self->object); }

/* The caller keeps the hook alive. */
BINDING(create_grower) {
  handle *layout;
  int64_t max_rows, histogram_bytes;
  int is_leafwise, lends_partition, counts_rows;
  rowpart_array group_offsets;
  PyObject *hook;
  rowpart_grower_options options;
  rowpart_grower_options_init(&options);
  if (!PyArg_ParseTuple(arguments, "O&LO&pfiiLOp(iLpf)(ffO&O&)", to_handle, &layout, &max_rows,
                        to_rules, &options.rules, &is_leafwise, &options.eta, &options.max_depth,
                        &options.max_leaves, &histogram_bytes, &hook, &lends_partition,
                        &options.outputs, &options.min_samples_leaf, &counts_rows,
                        &options.negligible_gain, &options.colsample_bylevel,
                        &options.colsample_bynode, to_array, &group_offsets, to_data,
                        &options.interaction_features)) {
    return NULL;
  }
  options.policy = is_leafwise ? ROWPART_GROW_LEAFWISE : ROWPART_GROW_DEPTHWISE;
  options.histogram_bytes = histogram_bytes;
  options.reduce = hook_for(hook);
  options.reduce_state = hook;
  options.lends_partition = lends_partition;
  options.counts_rows = counts_rows;
  options.interaction_offsets = group_offsets.data;
  options.interaction_groups = (int32_t)group_offsets.shape[0] - 1;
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

static void leave_to_grower(handle *Py_UNUSED(self)) {}

BINDING(grower_partitioner) {
  handle *self;
  if (!PyArg_ParseTuple(arguments, "O&", to_handle, &self)) return NULL;
  return wrap_child(self, ROWPART_OK, rowpart_grower_partitioner(self->object), leave_to_grower);
}

BINDING(grow_tree) {
  handle *self;
  rowpart_matrix matrix, columns;
  PyObject *given_columns;
  rowpart_gradients gradients;
  rowpart_array bag;
  rowpart_training_set set;
  rowpart_training_set_init(&set, &matrix, NULL);
  if (!PyArg_ParseTuple(arguments, "O&O&OO&O&O&O&", to_handle, &self, to_matrix, &matrix,
                        &given_columns, to_gradients, &gradients, to_array, &bag, to_data,
                        &set.feature_mask, to_data, &set.seed)) {
    return NULL;
  }
  if (given_columns != Py_None) {
    if (!to_matrix(given_columns, &columns)) return NULL;
    set.column_major = &columns;
  }
  set.gradients = &gradients;
  set.bag = bag.data;
  if (bag.data) set.bag_count = bag.shape[0];

  rowpart_tree tree;
  rowpart_tree_init(&tree);
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_grow_tree(self->object, &set, &tree));
  if (status) return none_or_raise(self, status);
  return Py_BuildValue("K(KL)(KL)(KKK)", ADDRESS(tree.node_count), ADDRESS(tree.nodes),
                       (long long)tree.max_nodes, ADDRESS(tree.set_words),
                       (long long)tree.set_word_count, ADDRESS(tree.values), ADDRESS(tree.weights),
                       ADDRESS(tree.row_counts));
}

BINDING(apply_tree) {
  handle *self;
  rowpart_tree tree;
  rowpart_matrix matrix;
  rowpart_array predictions;
  int32_t *leaves;
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&O&", to_handle, &self, to_tree, &tree, to_matrix,
                        &matrix, to_array, &predictions, to_data, &leaves)) {
    return NULL;
  }
  const int64_t stride = predictions.shape[0] > 1 ? predictions.strides[0] : tree.outputs;
  RETURN_NONE_OR_RAISE(
      self, rowpart_apply_tree(self->context, &tree, &matrix, predictions.data, stride, leaves));
}

PyMethodDef tree_methods[] = {METHOD(create_grower),      METHOD(grower_waits),
                              METHOD(grower_partitioner), METHOD(grow_tree),
                              METHOD(apply_tree),         {0}};
