#include "boosting/objective.h"

#include "boosting/portable_math.h"

const char *const objective_names[OBJECTIVE_COUNT + 1] = {
    [SQUARED_ERROR] = "reg:squarederror", [LOGISTIC] = "binary:logistic"};

objective objective_for(const dataset *data) {
  for (int64_t row = 0; row < data->features.rows; ++row) {
    if (data->labels[row] != 0 && data->labels[row] != 1) return SQUARED_ERROR;
  }
  return LOGISTIC;
}

bool check_labels(objective goal, const dataset *data, failure *why) {
  const float lowest = goal == LOGISTIC ? 0 : -LARGEST_LABEL;
  const float highest = goal == LOGISTIC ? 1 : LARGEST_LABEL;
  for (int64_t row = 0; row < data->features.rows; ++row) {
    if (lowest <= data->labels[row] && data->labels[row] <= highest) continue;
    return REFUSE(why,
                  "line %" PRId64 ", column %" PRId64 ": the label is %g, but %s takes %g to %g",
                  data->features.lines[row], data->label_column, data->labels[row],
                  objective_names[goal], lowest, highest);
  }
  return true;
}

float best_base_score(objective goal, const dataset *data, int threads) {
  const double mean = mean_of(data->labels, data->features.rows, threads);
  return (float)(goal == LOGISTIC ? fmin(fmax(mean, 1e-6), 1 - 1e-6) : mean);
}

float margin_of(objective goal, float base_score) {
  return goal == LOGISTIC ? (float)portable_log(base_score / (1.0 - base_score)) : base_score;
}

double mean_of(const float *values, int64_t count, int threads) {
  float largest = 0;
#pragma omp parallel for num_threads(threads) reduction(max : largest)
  for (int64_t i = 0; i < count; ++i) {
    const float magnitude = isnan(values[i]) ? INFINITY : fabsf(values[i]);
    if (magnitude > largest) largest = magnitude;
  }
  if (largest == 0 || isinf(largest)) return largest;

  const double to_fixed = ldexp(1.0, 61 - ilogb((double)largest * (double)count));
  int64_t sum = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : sum)
  for (int64_t i = 0; i < count; ++i) sum += llrint(values[i] * to_fixed);
  return (double)sum / to_fixed / (double)count;
}
