#include "boosting/bins.h"

#include "kernels/kernels.h"
#include "support/heap.h"
#include "support/smaller.h"

/* Enough to keep a device busy. It bounds the sort's scratch memory, which the context keeps. */
enum { VALUES_SORTED_AT_ONCE = 1 << 24, SECTOR_BYTES = 32 };

/* Sorts `count` features, straight from row-major values in device memory, and reads off the cuts
 * of the features from `first` on. */
static rowpart_status cut_features(binned_table *binned, int64_t first, int64_t count,
                                   const float *values, int64_t rows, int64_t row_stride,
                                   pool *temporary) {
  rowpart_context *context = temporary->context;
  const int64_t most_cuts = binned->most_cuts;
  const int64_t batch = smaller(count, 1 + (VALUES_SORTED_AT_ONCE - 1) / rows);
  float *sorted = POOL_ARRAY(temporary, float, batch *rows);
  float *cuts = POOL_ARRAY(temporary, float, count *most_cuts);
  feature_bins *bins = POOL_ARRAY(temporary, feature_bins, count);
  TRY(temporary->status);
  TRY(rowpart_fill(context, cuts, 0, count * most_cuts * sizeof *cuts));
  TRY(rowpart_fill(context, bins, 0, count * sizeof *bins));

  for (int64_t done = 0; done < count; done += batch) {
    const int64_t now = smaller(batch, count - done);
    rowpart_array input = rowpart_array_2d(values + done, ROWPART_F32, now, rows);
    input.strides[0] = 1;
    input.strides[1] = row_stride;
    const rowpart_array output = rowpart_array_2d(sorted, ROWPART_F32, now, rows);
    TRY(rowpart_sort(context, &input, NULL, &output, NULL));
    const cut_job job = {rows, now, most_cuts, sorted, cuts + done * most_cuts, bins + done};
    TRY(kernels_of(context)->find_cuts(context, &job));
  }
  TRY(rowpart_download(context, binned->cuts + first * most_cuts, cuts,
                       count * most_cuts * sizeof *cuts));
  return rowpart_download(context, binned->bins + first, bins, count * sizeof *bins);
}

/* Gathers all rows of feature `first + r` on rank r. NULL on a rank past the last feature. */
static float *gather_features(const table *data, int64_t first, int64_t *rows) {
  float *own = NEW_ARRAY(float, data->rows), *gathered = NULL;
  for (int rank = 0; rank < this_process().ranks && first + rank < data->columns; ++rank) {
    for (int64_t row = 0; row < data->rows; ++row) own[row] = *value_at(data, row, first + rank);
    float *whole = gather_floats(own, data->rows, rank, rows);
    if (whole) gathered = whole;
  }
  free(own);
  return gathered;
}

static rowpart_status cut_across_ranks(binned_table *binned, const table *data) {
  for (int64_t first = 0, rows; first < data->columns; first += this_process().ranks) {
    float *feature = gather_features(data, first, &rows);
    if (!feature) continue;
    pool temporary = {.context = binned->memory.context};
    const rowpart_status status =
        cut_features(binned, first + this_process().rank, 1,
                     on_device(&temporary, feature, rows * sizeof *feature), rows, 1, &temporary);
    free_pool(&temporary);
    free(feature);
    TRY(status);
  }
  merge_over_ranks(binned->cuts, binned->features * binned->most_cuts * sizeof *binned->cuts);
  merge_over_ranks(binned->bins, binned->features * sizeof *binned->bins);
  return ROWPART_OK;
}

static rowpart_encoding narrowest_encoding(const binned_table *binned) {
  for (const feature_bins *at = binned->bins; at < binned->bins + binned->features; ++at) {
    if (at->count + at->has_missing > 256) return ROWPART_BINS_16;
  }
  return ROWPART_BINS_8;
}

static int64_t code_bytes(rowpart_encoding encoding) { return encoding == ROWPART_BINS_8 ? 1 : 2; }

static uint32_t missing_code(rowpart_encoding encoding) {
  return encoding == ROWPART_BINS_8 ? UINT8_MAX : UINT16_MAX;
}

/* Rows are read in random order, so long ones are padded to start on a 32-byte memory sector. */
static int64_t padded_width(int64_t features, rowpart_encoding encoding) {
  const int64_t sector = SECTOR_BYTES / code_bytes(encoding);
  return features <= sector / 2 ? features : (features + sector - 1) / sector * sector;
}

/* Describes and fills `by_row`, and `by_feature` unless that is NULL. */
static rowpart_status encode(binned_table *binned, const float *values, int64_t rows,
                             rowpart_encoding encoding, pool *temporary, rowpart_matrix *by_row,
                             rowpart_matrix *by_feature) {
  pool *memory = &binned->memory;
  const int64_t features = binned->features, width = padded_width(features, encoding);
  const size_t column_bytes = rows * code_bytes(encoding);
  encode_job job = {.rows = rows,
                    .features = features,
                    .values = values,
                    .most_cuts = binned->most_cuts,
                    .encoding = encoding,
                    .missing_code = missing_code(encoding),
                    .row_stride = width};
  job.cuts = on_device(temporary, binned->cuts, features * binned->most_cuts * sizeof(float));
  job.bins = on_device(temporary, binned->bins, features * sizeof(feature_bins));
  job.by_row = pool_allocate(memory, width * column_bytes);
  job.by_feature = by_feature ? pool_allocate(memory, features * column_bytes) : NULL;
  TRY(temporary->status);
  TRY(memory->status);
  if (width > features) TRY(rowpart_fill(memory->context, job.by_row, 0, width * column_bytes));

  rowpart_matrix_init(by_row, job.by_row, encoding, rows, features);
  by_row->row_stride = width;
  by_row->missing_bin = job.missing_code;
  if (by_feature) {
    *by_feature = *by_row;
    by_feature->elements = job.by_feature;
    by_feature->row_stride = 1;
    by_feature->feature_stride = rows;
  }
  return kernels_of(memory->context)->encode(memory->context, &job);
}

/* A feature with no missing values has no missing code, since its last bin may be that code. */
static rowpart_status set_missing_codes(binned_table *binned) {
  const size_t bytes = binned->features * sizeof(int64_t);
  int64_t *on_the_device = pool_allocate(&binned->memory, bytes);
  TRY(binned->memory.status);
  int64_t *codes = NEW_ARRAY(int64_t, binned->features);
  for (int64_t feature = 0; feature < binned->features; ++feature) {
    codes[feature] =
        binned->bins[feature].has_missing ? binned->by_row.missing_bin : ROWPART_NO_MISSING_BIN;
  }
  const rowpart_status status = rowpart_upload(binned->memory.context, on_the_device, codes, bytes);
  free(codes);
  binned->by_row.missing_bins = binned->by_feature.missing_bins = on_the_device;
  return status;
}

static const float *values_on_device(pool *temporary, const table *data) {
  return on_device(temporary, data->values, data->rows * data->columns * sizeof(float));
}

static rowpart_status cut_and_encode(binned_table *binned, const table *data, pool *temporary) {
  const float *values = values_on_device(temporary, data);
  TRY(this_process().ranks > 1
          ? cut_across_ranks(binned, data)
          : cut_features(binned, 0, data->columns, values, data->rows, data->columns, temporary));
  for (int64_t feature = 0; data->categories && feature < data->columns; ++feature) {
    if (data->categories[feature].count == 0) continue;
    binned->bins[feature].count = (int32_t)data->categories[feature].count;
    binned->bins[feature].is_categorical = true;
  }
  TRY(encode(binned, values, data->rows, narrowest_encoding(binned), temporary, &binned->by_row,
             &binned->by_feature));
  return set_missing_codes(binned);
}

rowpart_status bin_table(rowpart_context *context, const table *data, int32_t max_bin,
                         binned_table *binned) {
  const int64_t most_cuts = smaller(max_bin, rows_in_all(data));
  *binned = (binned_table){.memory = {.context = context},
                           .features = data->columns,
                           .most_cuts = most_cuts,
                           .cuts = NEW_ARRAY(float, data->columns *most_cuts),
                           .bins = NEW_ARRAY(feature_bins, data->columns)};
  pool temporary = {.context = context};
  const rowpart_status status = cut_and_encode(binned, data, &temporary);
  free_pool(&temporary);
  return status;
}

rowpart_status bin_with_same_cuts(binned_table *binned, const table *data, rowpart_matrix *matrix) {
  pool temporary = {.context = binned->memory.context};
  const rowpart_status status = encode(binned, values_on_device(&temporary, data), data->rows,
                                       ROWPART_BINS_16, &temporary, matrix, NULL);
  free_pool(&temporary);
  return status;
}

float threshold_of(const binned_table *binned, int32_t feature, int64_t bin) {
  return bin < 0 ? -FLT_MAX : binned->cuts[feature * binned->most_cuts + bin];
}

void free_binned_table(binned_table *binned) {
  free_pool(&binned->memory);
  free(binned->cuts);
  free(binned->bins);
}
