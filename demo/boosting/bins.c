#include "boosting/bins.h"

#include <float.h>

#include "support/heap.h"

static int compare_floats(const void *a, const void *b) {
  const float x = *(const float *)a, y = *(const float *)b;
  return (x > y) - (x < y);
}

static int64_t sort_present_values(const table *data, int64_t feature, float *sorted) {
  int64_t count = 0;
  for (int64_t row = 0; row < data->rows; ++row) {
    const float value = data->values[row * data->columns + feature];
    if (!isnan(value)) sorted[count++] = value == 0 ? 0 : value;  // the two zeros are one value
  }
  qsort(sorted, count, sizeof *sorted, compare_floats);
  return count;
}

/* The cuts are the distinct values but the smallest, among all the values or, if that would be too
 * many, among max_bin evenly spaced ones. A closing cut above the largest follows. */
static void find_cuts(binned_table *binned, int64_t feature, const float *sorted, int64_t count,
                      int32_t max_bin) {
  int64_t distinct = 1;
  for (int64_t i = 1; i < count; ++i) distinct += sorted[i] != sorted[i - 1];
  const int64_t samples = distinct <= max_bin ? count : max_bin;
  float *cuts = NEW_ARRAY(float, distinct <= max_bin ? distinct : max_bin);

  int32_t bins = 0;
  for (int64_t i = 1; i < samples; ++i) {
    const float value = sorted[samples == count ? i : i * count / samples];
    if (value > (bins ? cuts[bins - 1] : sorted[0])) cuts[bins++] = value;
  }
  const float largest = count ? sorted[count - 1] : 0;
  cuts[bins++] = fminf(largest + (fabsf(largest) + 1e-5f), FLT_MAX);

  binned->cuts[feature] = cuts;
  binned->bin_counts[feature] = bins;
  binned->missing_bins[feature] = count < binned->rows ? bins : ROWPART_NO_MISSING_BIN;
}

static int64_t code_of(const binned_table *binned, int64_t feature, float value) {
  if (isnan(value)) return binned->missing_bins[feature];
  const float *cuts = binned->cuts[feature];
  int32_t bin = 0;
  for (int32_t choices = binned->bin_counts[feature]; choices > 1; choices -= choices / 2) {
    bin += value < cuts[bin + choices / 2 - 1] ? 0 : choices / 2;
  }
  return bin;
}

static rowpart_encoding narrowest_encoding(const binned_table *binned) {
  for (int64_t feature = 0; feature < binned->features; ++feature) {
    if (binned->bin_counts[feature] - 1 > UINT8_MAX || binned->missing_bins[feature] > UINT8_MAX) {
      return ROWPART_BINS_16;
    }
  }
  return ROWPART_BINS_8;
}

size_t code_bytes(const binned_table *binned) {
  return (size_t)(binned->rows * binned->features) * (binned->encoding == ROWPART_BINS_8 ? 1 : 2);
}

binned_table bin_table(const table *data, int32_t max_bin, int threads) {
  binned_table binned = {.rows = data->rows,
                         .features = data->columns,
                         .cuts = NEW_ARRAY(float *, data->columns),
                         .bin_counts = NEW_ARRAY(int32_t, data->columns),
                         .missing_bins = NEW_ARRAY(int64_t, data->columns)};
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (int64_t feature = 0; feature < data->columns; ++feature) {
    float *sorted = NEW_ARRAY(float, data->rows);
    find_cuts(&binned, feature, sorted, sort_present_values(data, feature, sorted), max_bin);
    free(sorted);
  }

  binned.encoding = narrowest_encoding(&binned);
  binned.codes = NEW_ARRAY(char, code_bytes(&binned));
#pragma omp parallel for num_threads(threads)
  for (int64_t row = 0; row < data->rows; ++row) {
    for (int64_t feature = 0; feature < data->columns; ++feature) {
      const int64_t at = row * data->columns + feature;
      const int64_t code = code_of(&binned, feature, data->values[at]);
      if (binned.encoding == ROWPART_BINS_8) {
        ((uint8_t *)binned.codes)[at] = (uint8_t)code;
      } else {
        ((uint16_t *)binned.codes)[at] = (uint16_t)code;
      }
    }
  }
  return binned;
}

float threshold_of(const binned_table *binned, int32_t feature, int64_t bin) {
  return bin < 0 ? -FLT_MAX : binned->cuts[feature][bin];
}

void free_binned_table(binned_table *binned) {
  for (int64_t feature = 0; feature < binned->features; ++feature) free(binned->cuts[feature]);
  free(binned->cuts);
  free(binned->bin_counts);
  free(binned->missing_bins);
  free(binned->codes);
}
