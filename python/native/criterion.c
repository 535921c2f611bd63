/* criterion.h, for Python. */
#include "binding.h"

BINDING(sum_splits) {
  histogram_batch summed;
  rowpart_real_sums *left, *right;
  bool *is_candidate;
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&", to_histograms, &summed, to_data, &left, to_data,
                        &right, to_data, &is_candidate)) {
    return NULL;
  }
  RETURN_NONE_OR_RAISE(summed.layout,
                       rowpart_sum_splits(&summed.histograms, left, right, is_candidate));
}

BINDING(rank_gains) {
  handle *layout;
  rowpart_array gains, candidates;
  rowpart_gain_options options;
  rowpart_gain_options_init(&options);
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&O&O&", to_handle, &layout, to_array, &gains, to_data,
                        &options.nodes, to_array, &candidates, to_data, &options.set_words, to_data,
                        &options.table_indices)) {
    return NULL;
  }
  options.shares_gains = gains.dims == 2;
  RETURN_NONE_OR_RAISE(layout,
                       rowpart_rank_gains(layout->object, gains.data, candidates.shape[0],
                                          candidates.shape[1], &options, candidates.data, NULL));
}

PyMethodDef criterion_methods[] = {METHOD(sum_splits), METHOD(rank_gains), {0}};
