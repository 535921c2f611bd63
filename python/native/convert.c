/* Converts Python's numbers and tuples to the library's pointers and structs. */
#include "binding.h"

int to_address(PyObject *number, void *address) {
  *(void **)address = PyLong_AsVoidPtr(number);
  return !PyErr_Occurred();
}

static rowpart_encoding encoding_of(rowpart_type type, int32_t packed_bits) {
  if (packed_bits) return ROWPART_BINS_PACKED;
  switch (type) {
    case ROWPART_U8: return ROWPART_BINS_8;
    case ROWPART_U16: return ROWPART_BINS_16;
    case ROWPART_U32: return ROWPART_BINS_32;
    default: return ROWPART_FLOAT_32;
  }
}

/* From a MatrixFields of _matrix.py. */
int to_matrix(PyObject *tuple, void *matrix) {
  rowpart_matrix *to = matrix;
  rowpart_matrix_init(to, NULL, ROWPART_BINS_8, 0, 0);
  rowpart_array elements, offsets;
  int absent_is_zero;
  if (!PyArg_ParseTuple(tuple, "O&(LL)(LL)iO&O&pO&O&Ld", to_array, &elements, &to->rows,
                        &to->features, &to->row_stride, &to->feature_stride, &to->packed_bits,
                        to_array, &offsets, to_data, &to->columns, &absent_is_zero, to_data,
                        &to->zero_bins, to_data, &to->missing_bins, &to->missing_bin,
                        &to->missing_value)) {
    return false;
  }
  to->elements = elements.data;
  to->encoding = encoding_of(elements.type, to->packed_bits);
  to->row_offsets = offsets.data;
  if (offsets.data) {
    to->offset_type = offsets.type;
    to->entries = elements.shape[0];
  }
  to->absent_is_zero = absent_is_zero;
  return true;
}

/* From a GradientFields of _gradients.py. */
int to_gradients(PyObject *tuple, void *gradients) {
  rowpart_gradients *to = gradients;
  rowpart_gradients_init(to, NULL, 0, 1);
  return PyArg_ParseTuple(tuple, "LiO&(LL)O&O&", &to->rows, &to->outputs, to_data, &to->pairs,
                          &to->row_stride, &to->output_stride, to_data, &to->classes, to_data,
                          &to->weights);
}

/* From the layout, the scale, the sums, the nodes, the outputs, and whether rows are counted. */
int to_histograms(PyObject *tuple, void *batch) {
  histogram_batch *to = batch;
  const rowpart_scale *scale;
  rowpart_array sums;
  const int32_t *nodes;
  const uint8_t *feature_mask;
  int outputs, counts_rows;
  if (!PyArg_ParseTuple(tuple, "O&O&O&O&O&ip", to_handle, &to->layout, to_data, &scale, to_array,
                        &sums, to_data, &nodes, to_data, &feature_mask, &outputs, &counts_rows)) {
    return false;
  }
  rowpart_histograms_init(&to->histograms, to->layout->object, scale, sums.data, sums.shape[0]);
  to->histograms.nodes = nodes;
  to->histograms.feature_mask = feature_mask;
  to->histograms.outputs = outputs;
  to->histograms.counts_rows = counts_rows;
  return true;
}

/* From the records, their set words, and whether those are on the device. */
int to_splits(PyObject *tuple, void *batch) {
  rowpart_batch *to = batch;
  rowpart_array splits, set_words;
  int on_device;
  if (!PyArg_ParseTuple(tuple, "O&O&p", to_array, &splits, to_array, &set_words, &on_device)) {
    return false;
  }
  rowpart_batch_init(to, splits.data, splits.shape[0],
                     on_device ? ROWPART_MEMORY_DEVICE : ROWPART_MEMORY_HOST);
  to->set_words = set_words.data;
  to->set_word_count = set_words.shape[0];
  return true;
}

/* From the nodes, their count, their set words, and the values of vector leaves or None. */
int to_tree(PyObject *tuple, void *tree) {
  rowpart_tree *to = tree;
  rowpart_tree_init(to);
  rowpart_array nodes, set_words, values;
  if (!PyArg_ParseTuple(tuple, "O&O&O&O&", to_array, &nodes, to_data, &to->node_count, to_array,
                        &set_words, to_array, &values)) {
    return false;
  }
  to->nodes = nodes.data;
  to->max_nodes = nodes.shape[0];
  to->outputs = outputs_of(&values);
  to->values = values.data;
  to->set_words = set_words.data;
  to->set_word_count = set_words.shape[0];
  return true;
}

/* From the fields of a SplitRules. */
int to_rules(PyObject *tuple, void *rules) {
  rowpart_split_rules *to = rules;
  return PyArg_ParseTuple(tuple, "fffffiip", &to->lambda, &to->alpha, &to->gamma,
                          &to->min_child_weight, &to->max_delta_step, &to->max_cat_to_onehot,
                          &to->max_cat_threshold, &to->plain_category_order);
}
