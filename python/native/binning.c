/* matrix.h, cuts.h and bins.h, for Python. */
#include "binding.h"

#define BYTES_OF(array, count) \
  PyBytes_FromStringAndSize((const char *)(array), (Py_ssize_t)((count) * sizeof *(array)))

BINDING(check_sparse) {
  handle *self;
  rowpart_matrix matrix;
  if (!PyArg_ParseTuple(arguments, "O&O&", to_handle, &self, to_matrix, &matrix)) return NULL;
  RETURN_NONE_OR_RAISE(self, rowpart_check_sparse(self->context, &matrix));
}

/* The bin counts, the cuts and the flags for missing values, as bytes. */
static PyObject *copy_table(const handle *self, const rowpart_cuts *cuts) {
  rowpart_cuts_table table;
  rowpart_cuts_table_init(&table);
  const rowpart_status status = rowpart_cuts_get_table(cuts, &table);
  if (status) return none_or_raise(self, status);
  const int64_t bins = rowpart_layout_entries(rowpart_cuts_layout(cuts)) - 1;
  return Py_BuildValue("NNNL", BYTES_OF(table.bin_counts, table.features),
                       BYTES_OF(table.values, bins), BYTES_OF(table.has_missing, table.features),
                       (long long)table.row_entries);
}

/* The values are a sparse matrix's fields, or the capsule of an array. Python keeps only the table,
 * which serves every device. */
BINDING(find_cuts) {
  handle *self;
  PyObject *values;
  rowpart_cuts_options options;
  rowpart_cuts_options_init(&options);
  if (!PyArg_ParseTuple(arguments, "O&OO&O&O&O&dO", to_handle, &self, &values, to_data,
                        &options.max_bins, to_data, &options.categorical, to_data,
                        &options.monotone, to_data, &options.weights, &options.missing_value,
                        &options.reduce_state)) {
    return NULL;
  }
  options.reduce = hook_for(options.reduce_state);
  rowpart_cuts *cuts;
  rowpart_status status;
  if (PyTuple_Check(values)) {
    rowpart_matrix sparse;
    if (!to_matrix(values, &sparse)) return NULL;
    WITHOUT_GIL(status = rowpart_cuts_find_sparse(self->context, &sparse, &options, &cuts));
  } else {
    rowpart_array dense;
    if (!to_array(values, &dense)) return NULL;
    WITHOUT_GIL(status = rowpart_cuts_find(self->context, &dense, &options, &cuts));
  }
  if (status) return none_or_raise(self, status);
  PyObject *table = copy_table(self, cuts);
  WITHOUT_GIL(rowpart_cuts_destroy(cuts));
  return table;
}

static void destroy_cuts(handle *self) { rowpart_cuts_destroy(self->object); }

BINDING(create_cuts) {
  handle *context;
  rowpart_array bin_counts;
  rowpart_cuts_table table;
  rowpart_cuts_table_init(&table);
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&O&O&d", to_handle, &context, to_array, &bin_counts,
                        to_data, &table.categorical, to_data, &table.monotone, to_data,
                        &table.values, to_data, &table.has_missing, &table.missing_value)) {
    return NULL;
  }
  table.bin_counts = bin_counts.data;
  table.features = bin_counts.shape[0];
  rowpart_cuts *made;
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_cuts_create(context->context, &table, &made));
  return wrap_child(context, status, made, destroy_cuts);
}

static void destroy_bins(handle *self) { rowpart_bins_destroy(self->object); }

BINDING(create_bins) {
  handle *cuts;
  int64_t rows;
  int column_major, all_may_be_missing;
  if (!PyArg_ParseTuple(arguments, "O&Lpp", to_handle, &cuts, &rows, &column_major,
                        &all_may_be_missing)) {
    return NULL;
  }
  rowpart_bins_options options;
  rowpart_bins_options_init(&options);
  options.column_major = column_major;
  options.all_may_be_missing = all_may_be_missing;
  rowpart_bins *made;
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_bins_create(cuts->object, rows, &options, &made));
  return wrap_child(cuts, status, made, destroy_bins);
}

BINDING(create_sparse_bins) {
  handle *cuts;
  rowpart_matrix values;
  int all_may_be_missing;
  if (!PyArg_ParseTuple(arguments, "O&O&p", to_handle, &cuts, to_matrix, &values,
                        &all_may_be_missing)) {
    return NULL;
  }
  rowpart_bins_options options;
  rowpart_bins_options_init(&options);
  options.all_may_be_missing = all_may_be_missing;
  rowpart_bins *made;
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_bins_create_sparse(cuts->object, &values, &options, &made));
  return wrap_child(cuts, status, made, destroy_bins);
}

static const char *dtype_of(const rowpart_matrix *bins) {
  return bins->encoding == ROWPART_BINS_8 ? "uint8" : "uint16";
}

/* The dtype, the missing code, and the addresses of the codes, the columns, the offsets and the
 * bins of absent zeros. */
BINDING(describe_sparse_bins) {
  handle *self;
  if (!PyArg_ParseTuple(arguments, "O&", to_handle, &self)) return NULL;
  const rowpart_matrix *bins = rowpart_bins_matrix(self->object);
  return Py_BuildValue("sLKKKK", dtype_of(bins), (long long)bins->missing_bin,
                       ADDRESS(bins->elements), ADDRESS(bins->columns), ADDRESS(bins->row_offsets),
                       ADDRESS(bins->zero_bins));
}

/* The dtype, the row stride, and the addresses of both copies and of the missing codes. */
BINDING(describe_bins) {
  handle *self;
  if (!PyArg_ParseTuple(arguments, "O&", to_handle, &self)) return NULL;
  const rowpart_matrix *by_row = rowpart_bins_matrix(self->object);
  const rowpart_matrix *by_column = rowpart_bins_column_major(self->object);
  return Py_BuildValue("sLKKK", dtype_of(by_row), (long long)by_row->row_stride,
                       ADDRESS(by_row->elements), ADDRESS(by_column ? by_column->elements : NULL),
                       ADDRESS(by_row->missing_bins));
}

BINDING(encode_bins) {
  handle *self;
  rowpart_array values;
  int64_t first_row;
  if (!PyArg_ParseTuple(arguments, "O&O&L", to_handle, &self, to_array, &values, &first_row)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(self, rowpart_bins_encode(self->object, &values, first_row));
}

PyMethodDef binning_methods[] = {
    METHOD(check_sparse),  METHOD(find_cuts),          METHOD(create_cuts),
    METHOD(create_bins),   METHOD(create_sparse_bins), METHOD(describe_sparse_bins),
    METHOD(describe_bins), METHOD(encode_bins),        {0}};
