#include "boosting/bins.h"

#include "device/kernels.h"
#include "support/heap.h"

/* Enough to keep a device busy. It bounds the sort's scratch memory, which the context keeps. */
enum { VALUES_SORTED_AT_ONCE = 1 << 24, SECTOR_BYTES = 32 };

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

/* Sorts the features a few at a time, straight from the row-major values, and reads off the cuts.
 */
static rowpart_status find_cuts(binned_table *binned, const float *values, int64_t rows,
                                pool *temporary) {
  rowpart_context *context = temporary->context;
  const int64_t features = binned->features, most_cuts = binned->most_cuts;
  const int64_t batch = smaller(features, 1 + (VALUES_SORTED_AT_ONCE - 1) / rows);
  float *sorted = TAKE(temporary, float, batch *rows);
  float *cuts = TAKE(temporary, float, features *most_cuts);
  feature_bins *bins = TAKE(temporary, feature_bins, features);
  TRY(temporary->status);
  TRY(rowpart_fill(context, cuts, 0, features * most_cuts * sizeof *cuts));
  TRY(rowpart_fill(context, bins, 0, features * sizeof *bins));

  for (int64_t first = 0; first < features; first += batch) {
    const int64_t count = smaller(batch, features - first);
    rowpart_array input = rowpart_array_2d(values + first, ROWPART_F32, count, rows);
    input.strides[0] = 1;
    input.strides[1] = features;
    const rowpart_array output = rowpart_array_2d(sorted, ROWPART_F32, count, rows);
    TRY(rowpart_sort(context, &input, NULL, &output, NULL));
    const cut_job job = {rows, count, most_cuts, sorted, cuts + first * most_cuts, bins + first};
    TRY(kernels_of(context)->find_cuts(context, &job));
  }
  TRY(rowpart_download(context, binned->cuts, cuts, features * most_cuts * sizeof *cuts));
  return rowpart_download(context, binned->bins, bins, features * sizeof *bins);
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

/* Rows are read in no order, so a long one is padded to start where a sector of memory does. */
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
  job.by_row = take_bytes(memory, width * column_bytes);
  job.by_feature = by_feature ? take_bytes(memory, features * column_bytes) : NULL;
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

/* A feature with nothing missing may need the missing code for its last bin. */
static rowpart_status set_missing_codes(binned_table *binned) {
  const size_t bytes = binned->features * sizeof(int64_t);
  int64_t *on_the_device = take_bytes(&binned->memory, bytes);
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
  TRY(find_cuts(binned, values, data->rows, temporary));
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
  const int64_t most_cuts = smaller(max_bin, data->rows);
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

rowpart_status bin_alike(binned_table *binned, const table *data, rowpart_matrix *matrix) {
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
