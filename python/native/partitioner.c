/* partitioner.h, bootstrap.h and quantile.h, for Python. */
#include "binding.h"

static void destroy_partitioner(handle *self) { rowpart_partitioner_destroy(self->object); }

BINDING(create_partitioner) {
  handle *context;
  int64_t max_rows;
  int positions, test_order, shares_buffer;
  rowpart_partitioner_options options;
  rowpart_partitioner_options_init(&options);
  if (!PyArg_ParseTuple(arguments, "O&LpLip", to_handle, &context, &max_rows, &positions,
                        &options.max_nodes, &test_order, &shares_buffer)) {
    return NULL;
  }
  options.positions = positions;
  options.test_order = (rowpart_test_order)test_order;
  options.shares_buffer = shares_buffer;
  rowpart_partitioner *made;
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_partitioner_create(context->context, max_rows, &options, &made));
  return wrap_child(context, status, made, destroy_partitioner);
}

BINDING(max_nodes) {
  handle *self;
  if (!PyArg_ParseTuple(arguments, "O&", to_handle, &self)) return NULL;
  return PyLong_FromLongLong(rowpart_partitioner_max_nodes(self->object));
}

BINDING(reserve) {
  handle *self;
  int64_t nodes;
  if (!PyArg_ParseTuple(arguments, "O&L", to_handle, &self, &nodes)) return NULL;
  RETURN_NONE_OR_RAISE(self, rowpart_partitioner_reserve(self->object, nodes));
}

BINDING(reserve_rows) {
  handle *self;
  int64_t rows;
  if (!PyArg_ParseTuple(arguments, "O&L", to_handle, &self, &rows)) return NULL;
  RETURN_NONE_OR_RAISE(self, rowpart_partitioner_reserve_rows(self->object, rows));
}

BINDING(reset) {
  handle *self;
  int64_t rows, base_row;
  int stored;
  if (!PyArg_ParseTuple(arguments, "O&LLp", to_handle, &self, &rows, &base_row, &stored))
    return NULL;
  RETURN_NONE_OR_RAISE(self, stored ? rowpart_partitioner_reset_stored(self->object, rows, base_row)
                                    : rowpart_partitioner_reset(self->object, rows, base_row));
}

BINDING(reset_to_bag) {
  handle *self;
  rowpart_array bag;
  int64_t base_row;
  if (!PyArg_ParseTuple(arguments, "O&O&L", to_handle, &self, to_array, &bag, &base_row)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(self, rowpart_partitioner_reset_to_bag(self->object, bag.data, bag.shape[0],
                                                              ROWPART_MEMORY_DEVICE, base_row));
}

BINDING(draw_bag) {
  handle *self;
  rowpart_array bag;
  int64_t *count;
  rowpart_bootstrap bootstrap;
  rowpart_bootstrap_init(&bootstrap, 0);
  if (!PyArg_ParseTuple(arguments, "O&(LLO&LL)O&O&", to_handle, &self, &bootstrap.rows,
                        &bootstrap.draws, to_data, &bootstrap.seed, &bootstrap.first_row,
                        &bootstrap.row_count, to_array, &bag, to_data, &count)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(self,
                       rowpart_draw_bag(self->context, &bootstrap, bag.data, bag.shape[0], count));
}

BINDING(reset_to_leaves) {
  handle *self;
  rowpart_array leaves;
  int64_t leaf_count, base_row;
  if (!PyArg_ParseTuple(arguments, "O&O&LL", to_handle, &self, to_array, &leaves, &leaf_count,
                        &base_row)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(self, rowpart_partitioner_reset_to_leaves(
                                 self->object, leaves.data, leaves.shape[0], leaf_count, base_row));
}

BINDING(split) {
  handle *self;
  rowpart_batch batch;
  rowpart_matrix matrix;
  if (!PyArg_ParseTuple(arguments, "O&O&O&", to_handle, &self, to_splits, &batch, to_matrix,
                        &matrix)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(self, rowpart_partitioner_split(self->object, &batch, &matrix));
}

BINDING(split_by_flags) {
  handle *self;
  rowpart_batch batch;
  rowpart_array flags;
  if (!PyArg_ParseTuple(arguments, "O&O&O&", to_handle, &self, to_splits, &batch, to_array,
                        &flags)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(
      self, rowpart_partitioner_split_by_flags(self->object, &batch, flags.data, flags.shape[0]));
}

BINDING(row_leaves) {
  handle *self;
  rowpart_array leaves;
  if (!PyArg_ParseTuple(arguments, "O&O&", to_handle, &self, to_array, &leaves)) return NULL;
  RETURN_NONE_OR_RAISE(self,
                       rowpart_partitioner_row_leaves(self->object, leaves.data, leaves.shape[0]));
}

BINDING(add_leaf_values) {
  handle *self;
  rowpart_array values, predictions;
  if (!PyArg_ParseTuple(arguments, "O&O&O&", to_handle, &self, to_array, &values, to_array,
                        &predictions)) {
    return NULL;
  }
  const int64_t rows = predictions.shape[0],
                outputs = predictions.dims > 1 ? predictions.shape[1] : 1;
  const int64_t output_stride = rows > 0 && outputs > 1 ? predictions.strides[1] : 1;
  RETURN_NONE_OR_RAISE(self, rowpart_partitioner_add_leaf_vectors(
                                 self->object, values.data, values.shape[0], outputs,
                                 predictions.data, rows, stride_of(&predictions), output_stride));
}

BINDING(leaf_quantiles) {
  handle *self;
  rowpart_array values, quantiles;
  rowpart_quantile_options options;
  rowpart_quantile_options_init(&options);
  if (!PyArg_ParseTuple(arguments, "O&O&dO&OO&", to_handle, &self, to_array, &values,
                        &options.alpha, to_data, &options.weights, &options.reduce_state, to_array,
                        &quantiles)) {
    return NULL;
  }
  options.reduce = hook_for(options.reduce_state);
  RETURN_NONE_OR_RAISE(self, rowpart_leaf_quantiles(self->object, values.data, values.shape[0],
                                                    &options, quantiles.data, quantiles.shape[0]));
}

static PyObject *address_and_count(const handle *self, rowpart_status status, const void *data,
                                   int64_t count) {
  return status ? none_or_raise(self, status)
                : Py_BuildValue("KL", ADDRESS(data), (long long)count);
}

BINDING(node_rows) {
  handle *self;
  int32_t node;
  if (!PyArg_ParseTuple(arguments, "O&i", to_handle, &self, &node)) return NULL;
  const uint32_t *rows = NULL;
  int64_t count = 0;
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_partitioner_node_rows(self->object, node, &rows, &count));
  return address_and_count(self, status, rows, count);
}

BINDING(all_rows) {
  handle *self;
  if (!PyArg_ParseTuple(arguments, "O&", to_handle, &self)) return NULL;
  const uint32_t *rows = NULL;
  int64_t count = 0;
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_partitioner_all_rows(self->object, &rows, &count));
  return address_and_count(self, status, rows, count);
}

BINDING(positions) {
  handle *self;
  if (!PyArg_ParseTuple(arguments, "O&", to_handle, &self)) return NULL;
  const int32_t *leaves = NULL;
  int64_t count = 0;
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_partitioner_positions(self->object, &leaves, &count));
  return address_and_count(self, status, leaves, count);
}

BINDING(copy_leaves) {
  handle *self;
  rowpart_array leaves;
  if (!PyArg_ParseTuple(arguments, "O&O&", to_handle, &self, to_array, &leaves)) return NULL;
  int64_t count = 0;
  rowpart_status status;
  WITHOUT_GIL(
      status = rowpart_partitioner_copy_leaves(self->object, leaves.data, leaves.shape[0], &count));
  return status ? none_or_raise(self, status) : PyLong_FromLongLong(count);
}

BINDING(count_rows) {
  handle *self;
  int32_t node;
  if (!PyArg_ParseTuple(arguments, "O&i", to_handle, &self, &node)) return NULL;
  rowpart_segment segment;
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_partitioner_copy_segments(self->object, node, 1, &segment));
  if (status) return none_or_raise(self, status);
  return segment.state == ROWPART_NODE_UNUSED
             ? PyErr_Format(PyExc_ValueError, "node %d is not in the tree", node)
             : PyLong_FromUnsignedLong(segment.count);
}

PyMethodDef partitioner_methods[] = {METHOD(create_partitioner),
                                     METHOD(max_nodes),
                                     METHOD(reserve),
                                     METHOD(reserve_rows),
                                     METHOD(reset),
                                     METHOD(reset_to_bag),
                                     METHOD(reset_to_leaves),
                                     METHOD(split),
                                     METHOD(split_by_flags),
                                     METHOD(row_leaves),
                                     METHOD(add_leaf_values),
                                     METHOD(leaf_quantiles),
                                     METHOD(node_rows),
                                     METHOD(all_rows),
                                     METHOD(positions),
                                     METHOD(copy_leaves),
                                     METHOD(count_rows),
                                     METHOD(draw_bag),
                                     {0}};
