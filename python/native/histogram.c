/* layout.h, scale.h, histogram.h and rank.h, for Python. */
#include "binding.h"

static void destroy_layout(handle *self) { rowpart_layout_destroy(self->object); }

BINDING(create_layout) {
  handle *context;
  rowpart_array bin_counts;
  rowpart_features features;
  rowpart_features_init(&features, NULL, 0);
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&", to_handle, &context, to_array, &bin_counts, to_data,
                        &features.categorical, to_data, &features.monotone)) {
    return NULL;
  }
  features.bin_counts = bin_counts.data;
  features.count = bin_counts.shape[0];
  rowpart_layout *made;
  rowpart_status status;
  WITHOUT_GIL(status = rowpart_layout_create(context->context, &features, &made));
  return wrap_child(context, status, made, destroy_layout);
}

BINDING(layout_sizes) {
  handle *layout;
  if (!PyArg_ParseTuple(arguments, "O&", to_handle, &layout)) return NULL;
  return Py_BuildValue("LL", (long long)rowpart_layout_entries(layout->object),
                       (long long)rowpart_layout_set_words(layout->object));
}

BINDING(first_entry) {
  handle *layout;
  int64_t feature;
  if (!PyArg_ParseTuple(arguments, "O&L", to_handle, &layout, &feature)) return NULL;
  return PyLong_FromLongLong(rowpart_layout_first_entry(layout->object, feature));
}

BINDING(count_exponents) {
  handle *partitioner;
  rowpart_array pairs;
  rowpart_exponent_counts *counts;
  if (!PyArg_ParseTuple(arguments, "O&O&O&", to_handle, &partitioner, to_array, &pairs, to_data,
                        &counts)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(partitioner, rowpart_count_exponents(partitioner->object, pairs.data,
                                                            pairs.shape[0], counts));
}

BINDING(choose_scale) {
  handle *self;
  const rowpart_exponent_counts *counts;
  rowpart_scale *scale, wanted;
  PyObject *shifts;
  if (!PyArg_ParseTuple(arguments, "O&O&O&O", to_handle, &self, to_data, &counts, to_data, &scale,
                        &shifts))
    return NULL;
  if (shifts == Py_None)
    RETURN_NONE_OR_RAISE(self, rowpart_choose_scale(self->context, counts, scale));
  if (!PyArg_ParseTuple(shifts, "ii;shifts must be two integers", &wanted.gradient_shift,
                        &wanted.hessian_shift))
    return NULL;
  RETURN_NONE_OR_RAISE(self, rowpart_set_scale(self->context, counts, wanted, scale));
}

/* The arguments that every call on histograms starts with. */
typedef struct batch {
  handle *layout;
  rowpart_histograms histograms;
} batch;

static int to_batch(PyObject *tuple, void *result) {
  batch *to = result;
  const rowpart_scale *scale;
  rowpart_array sums;
  const int32_t *nodes;
  if (!PyArg_ParseTuple(tuple, "O&O&O&O&", to_handle, &to->layout, to_data, &scale, to_array, &sums,
                        to_data, &nodes)) {
    return false;
  }
  rowpart_histograms_init(&to->histograms, to->layout->object, scale, sums.data, sums.shape[0]);
  to->histograms.nodes = nodes;
  return true;
}

BINDING(build_histograms) {
  batch built;
  handle *partitioner;
  rowpart_matrix matrix;
  const rowpart_pair *pairs;
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&", to_batch, &built, to_handle, &partitioner, to_matrix,
                        &matrix, to_data, &pairs)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(built.layout, rowpart_build_histograms(&built.histograms,
                                                              partitioner->object, &matrix, pairs));
}

BINDING(subtract_histograms) {
  batch siblings;
  rowpart_array parents;
  const int32_t *parent_indices;
  const rowpart_sums *children;
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&", to_batch, &siblings, to_array, &parents, to_data,
                        &parent_indices, to_data, &children)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(siblings.layout,
                       rowpart_subtract_histograms(&siblings.histograms, parents.data,
                                                   parents.shape[0], parent_indices, children));
}

BINDING(rank_splits) {
  batch ranked;
  rowpart_array mask, candidates;
  int best_of_each_feature, negative_hessians;
  rowpart_rank_options options;
  rowpart_rank_options_init(&options);
  if (!PyArg_ParseTuple(arguments, "O&O&ppO&O&O&O&", to_batch, &ranked, to_rules, &options.rules,
                        &best_of_each_feature, &negative_hessians, to_array, &mask, to_data,
                        &options.intervals, to_array, &candidates, to_data, &options.set_words)) {
    return NULL;
  }
  options.feature_mask = mask.data;
  options.feature_mask_stride = mask.dims == 2 ? mask.shape[1] : 0;
  options.best_of_each_feature = best_of_each_feature;
  options.negative_hessians = negative_hessians;
  RETURN_NONE_OR_RAISE(ranked.layout, rowpart_rank_splits(&ranked.histograms, candidates.shape[1],
                                                          &options, candidates.data, NULL));
}

BINDING(rank_across_nodes) {
  handle *self;
  rowpart_array candidates;
  int64_t k;
  rowpart_candidate *best;
  if (!PyArg_ParseTuple(arguments, "O&O&LO&", to_handle, &self, to_array, &candidates, &k, to_data,
                        &best)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(self, rowpart_rank_across_nodes(self->context, candidates.data,
                                                       candidates.shape[0], k, best));
}

BINDING(make_splits) {
  handle *self;
  rowpart_array winners;
  int32_t *node_count;
  int64_t max_nodes;
  rowpart_split *splits;
  if (!PyArg_ParseTuple(arguments, "O&O&O&LO&", to_handle, &self, to_array, &winners, to_data,
                        &node_count, &max_nodes, to_data, &splits)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(self, rowpart_make_splits(self->context, winners.data, winners.shape[0],
                                                 node_count, max_nodes, splits));
}

PyMethodDef histogram_methods[] = {METHOD(create_layout),
                                   METHOD(layout_sizes),
                                   METHOD(first_entry),
                                   METHOD(count_exponents),
                                   METHOD(choose_scale),
                                   METHOD(build_histograms),
                                   METHOD(subtract_histograms),
                                   METHOD(rank_splits),
                                   METHOD(rank_across_nodes),
                                   METHOD(make_splits),
                                   {0}};
