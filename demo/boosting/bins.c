#include "boosting/bins.h"

#include <float.h>

#include "model/predict.h"
#include "support/heap.h"

static rowpart_status cut_and_encode(binned_table *binned, const dataset *data,
                                     rowpart_cut_options *cutting, pool *temporary) {
  const int64_t rows = data->features.rows;
  const rowpart_matrix matrix = values_on_device(temporary, &data->features);
  cutting->weights = on_device(temporary, data->weights, rows * sizeof(float));
  TRY(temporary->status);
  if (matrix.row_offsets) {
    TRY(rowpart_cuts_find_sparse(binned->context, &matrix, cutting, &binned->cuts));
    return rowpart_bins_create_sparse(binned->cuts, &matrix, NULL, &binned->bins);
  }
  const rowpart_array values =
      rowpart_array_2d(matrix.elements, ROWPART_F32, rows, matrix.features);
  TRY(rowpart_cuts_find(binned->context, &values, cutting, &binned->cuts));
  TRY(rowpart_bins_create(binned->cuts, rows, NULL, &binned->bins));
  TRY(rowpart_bins_encode(binned->bins, &values, 0));
  return rowpart_wait(binned->context);
}

rowpart_status bin_table(rowpart_context *context, const dataset *data,
                         const boost_options *options, binned_table *binned) {
  const int64_t features = data->features.columns;
  bool *categorical = NEW_ARRAY(bool, features);
  int8_t *monotone = NEW_ARRAY(int8_t, features);
  for (int64_t column = 0; column < features; ++column) {
    const int64_t feature = feature_in_column(data, column);
    categorical[column] = words_of(&data->columns.categories, feature)->count > 0;
    if (feature < options->monotone_count) monotone[column] = options->monotone[feature];
  }
  rowpart_cut_options cutting;
  rowpart_cut_options_init(&cutting);
  cutting.max_bin = (int32_t)options->max_bin;
  cutting.categorical = categorical;
  cutting.monotone = monotone;
  cutting.reduce = options->all_reduce.reduce;
  cutting.reduce_state = options->all_reduce.state;

  *binned = (binned_table){.context = context};
  pool temporary = {.context = context};
  const rowpart_status status = cut_and_encode(binned, data, &cutting, &temporary);
  free_pool(&temporary);
  free(categorical);
  free(monotone);
  return status;
}

float threshold_of(const binned_table *binned, int32_t column, int64_t bin) {
  rowpart_cut_table cuts;
  rowpart_cut_table_init(&cuts);
  rowpart_cuts_table(binned->cuts, &cuts);
  // A histogram has an entry for each cut, after the one for its total.
  const int64_t first = rowpart_layout_first_entry(rowpart_cuts_layout(binned->cuts), column) - 1;
  return bin < 0 ? -FLT_MAX : cuts.values[first + bin];
}

void free_binned_table(binned_table *binned) {
  rowpart_bins_destroy(binned->bins);
  rowpart_cuts_destroy(binned->cuts);
}
