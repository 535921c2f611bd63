/* grow.h and tree.h, for Python. */
#include "binding.h"

static void destroy_grower(handle *self) { rowpart_grower_destroy(self->object); }

/* The caller keeps the hook alive. */
BINDING(create_grower) {
  handle *layout;
  int64_t max_rows, histogram_bytes;
  int is_leafwise, may_wait, lends_partition, counts_rows;
  rowpart_array group_offsets;
  PyObject *hook;
  rowpart_grower_options options;
  rowpart_grower_options_init(&options);
  if (!PyArg_ParseTuple(arguments, "O&LO&pfiiLOpip(iLpf)(ffO&O&)", to_handle, &layout, &max_rows,
                        to_rules, &options.rules, &is_leafwise, &options.eta, &options.max_depth,
                        &options.max_leaves, &histogram_bytes, &hook, &may_wait, &options.max_trees,
                        &lends_partition, &options.outputs, &options.min_samples_leaf, &counts_rows,
                        &options.negligible_gain, &options.colsample_bylevel,
                        &options.colsample_bynode, to_array, &group_offsets, to_data,
                        &options.interaction_features)) {
    return NULL;
  }
  options.policy = is_leafwise ? ROWPART_GROW_LEAFWISE : ROWPART_GROW_DEPTHWISE;
  options.histogram_bytes = histogram_bytes;
  options.reduce = hook_for(hook);
  options.reduce_state = hook;
  options.may_wait = may_wait;
  options.lends_partition = lends_partition;
  options.counts_rows = counts_rows;
  options.interaction_offsets = group_offsets.data;
  options.interaction_group_count = (int32_t)group_offsets.shape[0] - 1;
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
  int32_t tree;
  if (!PyArg_ParseTuple(arguments, "O&i", to_handle, &self, &tree)) return NULL;
  return wrap_child(self, ROWPART_OK, rowpart_grower_partitioner_at(self->object, tree),
                    leave_to_grower);
}

/* The arrays of a call of rowpart_grow_trees(). */
typedef struct group {
  rowpart_training_set *sets;
  rowpart_gradients *gradients;
  rowpart_tree *trees;
} group;

static PyObject *describe_tree(const rowpart_tree *tree) {
  return Py_BuildValue("K(KL)(KL)(KKK)", ADDRESS(tree->node_count), ADDRESS(tree->nodes),
                       (long long)tree->max_nodes, ADDRESS(tree->set_words),
                       (long long)tree->set_word_count, ADDRESS(tree->values),
                       ADDRESS(tree->weights), ADDRESS(tree->row_counts));
}

/* Each set is `shared`, with the gradients, bag, feature mask and seed of one of `given`. */
static PyObject *grow_group(const handle *self, const rowpart_training_set *shared, PyObject *given,
                            group room) {
  const int32_t count = (int32_t)PyTuple_Size(given);
  for (int32_t i = 0; i < count; ++i) {
    rowpart_training_set *set = &room.sets[i];
    *set = *shared;
    rowpart_array bag;
    if (!PyArg_ParseTuple(PyTuple_GetItem(given, i), "O&O&O&O&", to_gradients, &room.gradients[i],
                          to_array, &bag, to_data, &set->feature_mask, to_data, &set->seed)) {
      return NULL;
    }
    set->gradients = &room.gradients[i];
    set->bag = bag.data;
    if (bag.data) set->bag_count = bag.shape[0];
    rowpart_tree_init(&room.trees[i]);
  }
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_grow_trees(self->object, room.sets, count, room.trees));
  if (status) return none_or_raise(self, status);

  PyObject *trees = PyList_New(count);
  for (int32_t i = 0; trees && i < count; ++i) {
    PyObject *tree = describe_tree(&room.trees[i]);
    if (!tree || PyList_SetItem(trees, i, tree) < 0) Py_CLEAR(trees);
  }
  return trees;
}

BINDING(grow_trees) {
  handle *self;
  rowpart_matrix matrix, columns;
  PyObject *given_columns, *sets;
  if (!PyArg_ParseTuple(arguments, "O&O&OO!", to_handle, &self, to_matrix, &matrix, &given_columns,
                        &PyTuple_Type, &sets)) {
    return NULL;
  }
  rowpart_training_set shared;
  rowpart_training_set_init(&shared, &matrix, NULL);
  if (given_columns != Py_None) {
    if (!to_matrix(given_columns, &columns)) return NULL;
    shared.column_major = &columns;
  }
  const size_t count = PyTuple_Size(sets);
  const group room = {PyMem_New(rowpart_training_set, count), PyMem_New(rowpart_gradients, count),
                      PyMem_New(rowpart_tree, count)};
  PyObject *trees = room.sets && room.gradients && room.trees
                        ? grow_group(self, &shared, sets, room)
                        : PyErr_NoMemory();
  PyMem_Free(room.sets);
  PyMem_Free(room.gradients);
  PyMem_Free(room.trees);
  return trees;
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
                              METHOD(grower_partitioner), METHOD(grow_trees),
                              METHOD(apply_tree),         {0}};
