#include "model/metrics.h"

#include "device/pool.h"
#include "model/predict.h"
#include "support/heap.h"

static float weight_at(const dataset *data, int64_t row) {
  return data->weights ? data->weights[row] : 1;
}

double accuracy_of(const dataset *data, int64_t outputs, const float *predictions) {
  const int64_t rows = data->features.rows;
  exact_sum right = {{0}};
  outputs /= data->label_count;
  for (int64_t k = 0; k < data->label_count; ++k) {
    const float *labels = data->labels + k * rows;
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t label = outputs == 1 ? labels[row] > 0.5f : (int64_t)labels[row];
      if (likeliest_class(outputs, rows, predictions + k * rows, row) == label)
        add_exactly(&right, weight_at(data, row));
    }
  }
  const double weight_right = total_over_ranks(right);
  return weight_right / weight_of(data) / (double)data->label_count;
}

/* Writes `payload`, and `keys` unless `sorted_keys` is NULL, in the order of the keys. All are in
 * host memory. */
static rowpart_status sort_along(pool *memory, const float *keys, const float *payload,
                                 int64_t rows, float *sorted_keys, float *sorted_payload) {
  const size_t bytes = rows * sizeof(float);
  const rowpart_array by = rowpart_array_1d(on_device(memory, keys, bytes), ROWPART_F32, rows);
  const rowpart_array moved =
      rowpart_array_1d(on_device(memory, payload, bytes), ROWPART_F32, rows);
  const rowpart_array new_keys = rowpart_array_1d(pool_allocate(memory, bytes), ROWPART_F32, rows);
  const rowpart_array new_payload =
      rowpart_array_1d(pool_allocate(memory, bytes), ROWPART_F32, rows);
  TRY(memory->status);
  TRY(rowpart_sort_by_key(memory->context, &by, &moved, NULL, &new_keys, &new_payload));
  if (sorted_keys) TRY(rowpart_download(memory->context, sorted_keys, new_keys.data, bytes));
  return rowpart_download(memory->context, sorted_payload, new_payload.data, bytes);
}

/* Each positive beats the negatives below it, and half of those that it ties with. */
static double area_under_curve(const float *scores, const float *labels, const float *weights,
                               int64_t rows) {
  double positives = 0, negatives = 0, wins = 0;
  for (int64_t first = 0, end; first < rows; first = end) {
    double tied_positives = 0, tied_negatives = 0;
    for (end = first; end < rows && !(scores[end] > scores[first]); ++end) {
      const double weight = weights ? weights[end] : 1;
      tied_positives += weight * labels[end];
      tied_negatives += weight * (1 - labels[end]);
    }
    wins += tied_positives * (negatives + tied_negatives / 2);
    positives += tied_positives;
    negatives += tied_negatives;
  }
  return positives > 0 && negatives > 0 ? wins / (positives * negatives) : NAN;
}

static rowpart_status find_auc_of(rowpart_context *context, const float *probabilities,
                                  const float *all_labels, const float *all_weights, int64_t rows,
                                  double *auc) {
  float *scores = NEW_ARRAY(float, rows), *labels = NEW_ARRAY(float, rows);
  float *weights = all_weights ? NEW_ARRAY(float, rows) : NULL;
  pool memory = {.context = context};
  rowpart_status status = sort_along(&memory, probabilities, all_labels, rows, scores, labels);
  free_pool(&memory);
  if (status == ROWPART_OK && weights) {
    status = sort_along(&memory, probabilities, all_weights, rows, NULL, weights);
    free_pool(&memory);
  }
  *auc = area_under_curve(scores, labels, weights, rows);
  free(scores);
  free(labels);
  free(weights);
  return status;
}

rowpart_status find_auc(rowpart_context *context, const dataset *data, const float *probabilities,
                        double *auc) {
  const int64_t rows = data->features.rows;
  if (this_process().ranks == 1)
    return find_auc_of(context, probabilities, data->labels, data->weights, rows, auc);
  int64_t total;
  float *scores = gather_floats(probabilities, rows, 0, &total);
  float *labels = gather_floats(data->labels, rows, 0, &total);
  float *weights = data->weights ? gather_floats(data->weights, rows, 0, &total) : NULL;
  *auc = NAN;
  const rowpart_status status =
      scores ? find_auc_of(context, scores, labels, weights, total, auc) : ROWPART_OK;
  free(scores);
  free(labels);
  free(weights);
  return status;
}
