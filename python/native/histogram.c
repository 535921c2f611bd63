/* layout.h, scale.h, histogram.h and rank.h, for Python. */
#include "binding.h"

static void destroy_layout(handle *self) { rowpart_layout_destroy(self->object); }

BINDING(create_layout) {
  handle *context;
  rowpart_array bin_counts;
  rowpart_features features;
  rowpart_features_init(&features, NULL, 0);
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&L", to_handle, &context, to_array, &bin_counts, to_data,
                        &features.categorical, to_data, &features.monotone,
                        &features.row_entries)) {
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
  rowpart_gradients gradients;
  rowpart_exponent_counts *counts;
  if (!PyArg_ParseTuple(arguments, "O&O&O&", to_handle, &partitioner, to_gradients, &gradients,
                        to_data, &counts)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(partitioner,
                       rowpart_count_vector_exponents(partitioner->object, &gradients, counts));
}

static rowpart_status set_scales(rowpart_context *context, const rowpart_exponent_counts *counts,
                                 int32_t outputs, rowpart_scale wanted, rowpart_scale *scales) {
  rowpart_status status = ROWPART_OK;
  for (int32_t output = 0; output < outputs && !status; ++output) {
    status = rowpart_set_scale(context, &counts[output], wanted, &scales[output]);
  }
  return status;
}

BINDING(choose_scale) {
  handle *self;
  const rowpart_exponent_counts *counts;
  int32_t outputs;
  rowpart_scale *scales, wanted;
  PyObject *shifts;
  if (!PyArg_ParseTuple(arguments, "O&O&iO&O", to_handle, &self, to_data, &counts, &outputs,
                        to_data, &scales, &shifts))
    return NULL;
  if (shifts == Py_None)
    RETURN_NONE_OR_RAISE(self, rowpart_choose_vector_scale(self->context, counts, outputs, scales));
  if (!PyArg_ParseTuple(shifts, "ii;shifts must be two integers", &wanted.gradient_shift,
                        &wanted.hessian_shift))
    return NULL;
  RETURN_NONE_OR_RAISE(self, set_scales(self->context, counts, outputs, wanted, scales));
}

BINDING(build_histograms) {
  histogram_batch built;
  handle *partitioner;
  rowpart_matrix matrix;
  rowpart_gradients gradients;
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&", to_histograms, &built, to_handle, &partitioner,
                        to_matrix, &matrix, to_gradients, &gradients)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(
      built.layout,
      rowpart_build_vector_histograms(&built.histograms, partitioner->object, &matrix, &gradients));
}

BINDING(subtract_histograms) {
  histogram_batch siblings;
  rowpart_array parents;
  const int32_t *parent_indices;
  const rowpart_sums *children;
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&", to_histograms, &siblings, to_array, &parents,
                        to_data, &parent_indices, to_data, &children)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(siblings.layout,
                       rowpart_subtract_histograms(&siblings.histograms, parents.data,
                                                   parents.shape[0], parent_indices, children));
}

BINDING(rank_splits) {
  histogram_batch ranked;
  rowpart_array mask, candidates;
  int best_of_each_feature, negative_hessians;
  rowpart_rank_options options;
  rowpart_rank_options_init(&options);
  if (!PyArg_ParseTuple(arguments, "O&O&LppO&O&O&O&O&O&", to_histograms, &ranked, to_rules,
                        &options.rules, &options.min_samples_leaf, &best_of_each_feature,
                        &negative_hessians, to_array, &mask, to_data, &options.intervals, to_array,
                        &candidates, to_data, &options.set_words, to_data, &options.child_sums,
                        to_data, &options.child_weights)) {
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
