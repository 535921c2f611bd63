/* select.h, sort.h and scan.h, for Python. */
#include "binding.h"

/* The arguments that most of these calls start with. */
typedef struct call {
  handle *self;
  rowpart_array input, values, indices;
  int64_t axis;
} call;

#define CALL_FORMAT "O&O&O&O&L"
#define CALL_FIELDS(c)                                                                       \
  to_handle, &(c).self, to_array, &(c).input, to_array, &(c).values, to_array, &(c).indices, \
      &(c).axis

static rowpart_topk_options topk_options(int64_t axis, bool largest, bool sorted) {
  rowpart_topk_options options;
  rowpart_topk_options_init(&options);
  options.axis = axis;
  options.largest = largest;
  options.sorted = sorted;
  return options;
}

BINDING(topk) {
  call c;
  int64_t k;
  int largest, sorted, algorithm;
  if (!PyArg_ParseTuple(arguments, CALL_FORMAT "Lppi", CALL_FIELDS(c), &k, &largest, &sorted,
                        &algorithm)) {
    return NULL;
  }
  rowpart_topk_options options = topk_options(c.axis, largest, sorted);
  options.algorithm = (rowpart_topk_algorithm)algorithm;
  RETURN_NONE_OR_RAISE(c.self, rowpart_topk(c.self->context, &c.input, k, &options,
                                            or_null(&c.values), or_null(&c.indices)));
}

BINDING(topk_ragged) {
  handle *self;
  rowpart_ragged input;
  rowpart_array values, indices, counts;
  int64_t k;
  int largest, sorted;
  if (!PyArg_ParseTuple(arguments, "O&(O&O&L)O&O&O&Lpp", to_handle, &self, to_array,
                        &input.elements, to_array, &input.offsets, &input.longest, to_array,
                        &values, to_array, &indices, to_array, &counts, &k, &largest, &sorted)) {
    return NULL;
  }
  const rowpart_topk_options options = topk_options(-1, largest, sorted);
  RETURN_NONE_OR_RAISE(
      self, rowpart_topk_ragged(self->context, &input, k, &options, &values, &indices, &counts));
}

typedef rowpart_status (*call_at_ranks)(rowpart_context *, const rowpart_array *, const int64_t *,
                                        int64_t, const rowpart_kth_options *, const rowpart_array *,
                                        const rowpart_array *);

static PyObject *run_at_ranks(PyObject *arguments, call_at_ranks run) {
  call c;
  rowpart_array kth;
  if (!PyArg_ParseTuple(arguments, CALL_FORMAT "O&", CALL_FIELDS(c), to_array, &kth)) return NULL;
  rowpart_kth_options options;
  rowpart_kth_options_init(&options);
  options.axis = c.axis;
  RETURN_NONE_OR_RAISE(c.self, run(c.self->context, &c.input, kth.data, kth.shape[0], &options,
                                   or_null(&c.values), or_null(&c.indices)));
}

BINDING(kth_value) { return run_at_ranks(arguments, rowpart_kth_value); }
BINDING(partition) { return run_at_ranks(arguments, rowpart_partition); }

/* With a payload, the `indices` argument receives the sorted payload. */
BINDING(sort) {
  call c;
  int descending;
  rowpart_array payload = {0};
  if (!PyArg_ParseTuple(arguments, CALL_FORMAT "p|O&", CALL_FIELDS(c), &descending, to_array,
                        &payload)) {
    return NULL;
  }
  rowpart_sort_options options;
  rowpart_sort_options_init(&options);
  options.axis = c.axis;
  options.descending = descending;
  if (payload.data) {
    RETURN_NONE_OR_RAISE(c.self, rowpart_sort_by_key(c.self->context, &c.input, &payload, &options,
                                                     &c.values, &c.indices));
  }
  RETURN_NONE_OR_RAISE(c.self, rowpart_sort(c.self->context, &c.input, &options, or_null(&c.values),
                                            or_null(&c.indices)));
}

BINDING(scan) {
  handle *self;
  rowpart_array input, sums;
  rowpart_scan_options options;
  rowpart_scan_options_init(&options);
  if (!PyArg_ParseTuple(arguments, "O&O&O&L", to_handle, &self, to_array, &input, to_array, &sums,
                        &options.axis)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(self, rowpart_scan(self->context, &input, &options, &sums));
}

BINDING(scan_ragged) {
  handle *self;
  rowpart_ragged input;
  rowpart_array sums;
  if (!PyArg_ParseTuple(arguments, "O&(O&O&L)O&", to_handle, &self, to_array, &input.elements,
                        to_array, &input.offsets, &input.longest, to_array, &sums)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(self, rowpart_scan_ragged(self->context, &input, NULL, &sums));
}

PyMethodDef select_methods[] = {
    METHOD(topk), METHOD(topk_ragged), METHOD(kth_value),   METHOD(partition),
    METHOD(sort), METHOD(scan),        METHOD(scan_ragged), {0}};
