#include "boosting/bins.h"

#include <float.h>

#include "model/predict.h"
#include "ranks/ranks.h"
#include "support/heap.h"
#include "support/smaller.h"

/* The cuts of the columns so far, laid out as in rowpart_cuts_table. */
typedef struct found_cuts {
  int32_t *bin_counts;
  bool *has_missing;
  float *values;
  int64_t value_count, capacity;
} found_cuts;

static void add_cuts(const rowpart_cuts *cuts, int64_t first_column, found_cuts *found) {
  rowpart_cuts_table part;
  rowpart_cuts_table_init(&part);
  rowpart_cuts_get_table(cuts, &part);
  const int64_t count = rowpart_layout_entries(rowpart_cuts_layout(cuts)) - 1;
  found->values =
      reserve_array(found->values, &found->capacity, found->value_count + count, sizeof(float));
  memcpy(found->values + found->value_count, part.values, count * sizeof(float));
  found->value_count += count;
  memcpy(found->bin_counts + first_column, part.bin_counts, part.features * sizeof(int32_t));
  memcpy(found->has_missing + first_column, part.has_missing, part.features * sizeof(bool));
}

static void copy_columns(const table *features, int64_t first, int64_t count, int threads,
                         float *to) {
#pragma omp parallel for num_threads(threads)
  for (int64_t row = 0; row < features->rows; ++row)
    memcpy(to + row * count, features->values + row * features->columns + first,
           count * sizeof *to);
}

/* `room` is device memory for `step` columns. */
static rowpart_status cut_in_parts(binned_table *binned, const table *features,
                                   const rowpart_cuts_options *cutting, int64_t step, float *room) {
  rowpart_context *context = binned->context;
  const int64_t rows = features->rows, columns = features->columns;
  found_cuts found = {.bin_counts = NEW_ARRAY(int32_t, columns),
                      .has_missing = NEW_ARRAY(bool, columns)};
  float *staged = NEW_ARRAY(float, step *rows);
  rowpart_status status = ROWPART_OK;
  for (int64_t first = 0; first < columns && status == ROWPART_OK; first += step) {
    const int64_t count = smaller(step, columns - first);
    const rowpart_array values = rowpart_array_2d(room, ROWPART_F32, rows, count);
    rowpart_cuts_options options = *cutting;
    options.categorical += first;
    options.monotone += first;
    rowpart_cuts *cuts = NULL;
    copy_columns(features, first, count, rowpart_context_threads(context), staged);
    status = rowpart_upload(context, room, staged, rows * count * sizeof *staged);
    if (status == ROWPART_OK) status = rowpart_cuts_find(context, &values, &options, &cuts);
    if (status == ROWPART_OK) add_cuts(cuts, first, &found);
    rowpart_cuts_destroy(cuts);
  }
  rowpart_cuts_table all;
  rowpart_cuts_table_init(&all);
  all.features = columns;
  all.bin_counts = found.bin_counts;
  all.values = found.values;
  all.categorical = cutting->categorical;
  all.monotone = cutting->monotone;
  all.has_missing = found.has_missing;
  if (status == ROWPART_OK) status = rowpart_cuts_create(context, &all, &binned->cuts);
  free(staged);
  free(found.bin_counts);
  free(found.has_missing);
  free(found.values);
  return status;
}

/* Uploads the table twice: some columns at a time for the cuts, and some rows at a time for the
 * bins. Its floats would take twice the memory of both copies of the bins. */
static rowpart_status bin_in_parts(binned_table *binned, const table *features,
                                   const rowpart_cuts_options *cutting, int64_t parts,
                                   pool *temporary) {
  const int64_t rows = features->rows, columns = features->columns;
  const int64_t column_step = (columns + parts - 1) / parts,
                row_step = rows * column_step / columns + 1;
  float *room = POOL_ARRAY(temporary, float, row_step *columns);
  TRY(temporary->status);
  TRY(cut_in_parts(binned, features, cutting, column_step, room));
  TRY(rowpart_bins_create(binned->cuts, rows, NULL, &binned->bins));
  for (int64_t first = 0; first < rows; first += row_step) {
    const int64_t count = smaller(row_step, rows - first);
    const rowpart_array values = rowpart_array_2d(room, ROWPART_F32, count, columns);
    TRY(rowpart_upload(binned->context, room, features->values + first * columns,
                       count * columns * sizeof *room));
    TRY(rowpart_bins_encode(binned->bins, &values, first));
  }
  return rowpart_wait(binned->context);
}

static rowpart_status cut_and_encode(binned_table *binned, const dataset *data,
                                     int64_t most_uploaded, rowpart_cuts_options *cutting,
                                     pool *temporary) {
  const int64_t rows = data->features.rows;
  cutting->weights = on_device(temporary, data->weights, rows * sizeof(float));
  const bool is_uploaded = rowpart_context_device(binned->context) == ROWPART_DEVICE_CUDA;
  const int64_t parts =
      max_over_ranks(is_uploaded ? stored_values(&data->features) / most_uploaded + 1 : 1);
  if (parts > 1 && !data->features.row_offsets)
    return bin_in_parts(binned, &data->features, cutting, parts, temporary);

  const rowpart_matrix matrix = values_on_device(temporary, &data->features);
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
  rowpart_cuts_options cutting;
  rowpart_cuts_options_init(&cutting);
  cutting.max_bin = (int32_t)options->max_bin;
  cutting.categorical = categorical;
  cutting.monotone = monotone;
  cutting.reduce = options->all_reduce.reduce;
  cutting.reduce_state = options->all_reduce.state;

  *binned = (binned_table){.context = context};
  pool temporary = {.context = context};
  const rowpart_status status =
      cut_and_encode(binned, data, options->most_uploaded_values, &cutting, &temporary);
  free_pool(&temporary);
  free(categorical);
  free(monotone);
  return status;
}

float threshold_of(const binned_table *binned, int32_t column, int64_t bin) {
  rowpart_cuts_table cuts;
  rowpart_cuts_table_init(&cuts);
  rowpart_cuts_get_table(binned->cuts, &cuts);
  // A histogram has an entry for each cut, after the one for its total.
  const int64_t first = rowpart_layout_first_entry(rowpart_cuts_layout(binned->cuts), column) - 1;
  return bin < 0 ? -FLT_MAX : cuts.values[first + bin];
}

void free_binned_table(binned_table *binned) {
  rowpart_bins_destroy(binned->bins);
  rowpart_cuts_destroy(binned->cuts);
}
