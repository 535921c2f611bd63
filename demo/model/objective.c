#include "model/objective.h"

#include "support/heap.h"

const char *const objective_names[OBJECTIVE_COUNT + 1] = {[SQUARED_ERROR] = "reg:squarederror",
                                                          [LOGISTIC] = "binary:logistic",
                                                          [SOFTMAX] = "multi:softprob",
                                                          [ABSOLUTE_ERROR] = "reg:absoluteerror",
                                                          [QUANTILE_ERROR] = "reg:quantileerror"};
const char *const metric_names[OBJECTIVE_COUNT] = {[SQUARED_ERROR] = "rmse",
                                                   [LOGISTIC] = "logloss",
                                                   [SOFTMAX] = "mlogloss",
                                                   [ABSOLUTE_ERROR] = "mae",
                                                   [QUANTILE_ERROR] = "quantile"};

enum { MOST_GUESSED_CLASSES = 10 };

/* Of numeric labels. If they are too many for classes, only `count` is known. */
typedef struct label_summary {
  int64_t count;
  double lowest, highest;
  bool are_whole;
} label_summary;

static label_summary summarise_labels(const dataset *data) {
  const word_list *labels = &data->features.distinct_labels;
  if (labels->count == 0) return (label_summary){.count = MAX_CLASSES + 1};
  label_summary set = {labels->count, strtod(labels->words[0], NULL), 0, true};
  for (int64_t i = 0; i < labels->count; ++i) {
    set.highest = strtod(labels->words[i], NULL);
    set.are_whole &= set.highest == trunc(set.highest);
  }
  return set;
}

static bool are_labels_0_or_1(const dataset *data) {
  const int64_t count = data->label_count * data->features.rows;
  int64_t at = 0;
  while (at < count && (data->labels[at] == 0 || data->labels[at] == 1)) ++at;
  return !max_over_ranks(at < count);
}

objective objective_for(const dataset *data) {
  if (data->label_count > 1) return are_labels_0_or_1(data) ? LOGISTIC : SQUARED_ERROR;
  if (data->has_word_labels) return data->columns.classes.count == 2 ? LOGISTIC : SOFTMAX;
  const label_summary set = summarise_labels(data);
  if (!set.are_whole) return SQUARED_ERROR;
  if (set.count == 2 || (0 <= set.lowest && set.highest <= 1)) return LOGISTIC;
  if (set.count <= MOST_GUESSED_CLASSES && floats_merge_labels(data)) return SOFTMAX;
  const bool counts_up =
      (set.lowest == 0 || set.lowest == 1) && set.highest - set.lowest + 1 == (double)set.count;
  return counts_up && set.highest <= MOST_GUESSED_CLASSES ? SOFTMAX : SQUARED_ERROR;
}

bool check_quantities(objective goal, const dataset *data, failure *why) {
  const float lowest = goal == LOGISTIC ? 0 : -LARGEST_LABEL;
  const float highest = goal == LOGISTIC ? 1 : LARGEST_LABEL;
  const bool may_be_classes = goal == LOGISTIC && data->label_count == 1;
  const int64_t rows = data->features.rows;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t k = 0; k < data->label_count; ++k) {
      const float label = data->labels[k * rows + row];
      if (lowest <= label && label <= highest) continue;
      set_failure(
          why, "line %" PRId64 ", column %" PRId64 ": the label is %g, but %s takes %g to %g%s",
          line_of(&data->features, row), data->label[k].column, label, objective_names[goal],
          lowest, highest, may_be_classes ? ", or two classes; see --objective" : "");
      return share_first_error(&data->features, row, why);
    }
  }
  return share_first_error(&data->features, rows, why);
}

static bool check_class_count(objective goal, const dataset *data, int64_t count, failure *why) {
  const int most = goal == LOGISTIC ? 2 : MAX_CLASSES;
  if (2 <= count && count <= most) return true;
  return REFUSE(why,
                "the label, column %" PRId64
                ", has %s %d class%s; see --label and --objective, which is %s",
                data->label->column, count < 2 ? "only" : "more than", count < 2 ? 1 : most,
                count < 2 ? "" : "es", objective_names[goal]);
}

static bool check_word_labels(objective goal, const dataset *data, failure *why) {
  const word_list *classes = &data->columns.classes;
  if (is_regression(goal)) {
    if (data->features.rows > 0) {
      set_failure(why,
                  "line %" PRId64 ", column %" PRId64
                  ": the label is \"%.60s\", but %s takes numbers; see --label and --objective",
                  line_of(&data->features, 0), data->label->column,
                  classes->words[(int64_t)data->labels[0]], objective_names[goal]);
    }
    return share_first_error(&data->features, 0, why);
  }
  return check_class_count(goal, data, classes->count, why);
}

bool code_labels(objective goal, dataset *data, failure *why) {
  const bool has_several = data->label_count > 1;
  // XGBoost takes the outputs of reg:quantileerror for the quantiles of one label.
  if (has_several && (goal == SOFTMAX || goal == QUANTILE_ERROR)) {
    return REFUSE(why, "--objective %s takes one label, but --label has %" PRId64,
                  objective_names[goal], data->label_count);
  }
  if (data->has_word_labels) return check_word_labels(goal, data, why);
  if (has_several || is_regression(goal)) return check_quantities(goal, data, why);
  const label_summary set = summarise_labels(data);
  if (goal == LOGISTIC) {
    const bool are_shares = 0 <= set.lowest && set.highest <= 1 && !set.are_whole;
    if (set.count != 2 || are_shares) return check_quantities(goal, data, why);
  }
  if (!check_class_count(goal, data, set.count, why)) return false;
  make_labels_classes(data);
  return true;
}

double total_over_ranks(exact_sum sum) {
  reduce_over_ranks(sum.words, SUM_WORDS, ROWPART_REDUCE_SUM);
  return total_of(&sum);
}

double weight_of(const dataset *data) {
  if (!data->weights) return (double)rows_in_all(&data->features);
  exact_sum sum = {{0}};
  for (int64_t row = 0; row < data->features.rows; ++row) add_exactly(&sum, data->weights[row]);
  return total_over_ranks(sum);
}

/* Adds each class's weight to its sum, or each weighted label to its own. */
static void sum_labels(objective goal, const dataset *data, int64_t outputs, int32_t threads,
                       exact_sum *sums) {
  enum { ROWS_WORTH_THREADS = 1 << 18 };
#pragma omp parallel num_threads(data->features.rows > ROWS_WORTH_THREADS ? threads : 1)
  {
    exact_sum *mine = NEW_ARRAY(exact_sum, outputs);
#pragma omp for nowait
    for (int64_t row = 0; row < data->features.rows; ++row) {
      const float weight = data->weights ? data->weights[row] : 1;
      for (int64_t k = 0; k < data->label_count; ++k) {
        const float label = data->labels[k * data->features.rows + row];
        add_exactly(&mine[goal == SOFTMAX ? (int64_t)label : k],
                    goal == SOFTMAX ? weight : weight * label);
      }
    }
#pragma omp critical
    for (int64_t k = 0; k < outputs; ++k) add_sum(&sums[k], &mine[k]);
    free(mine);
  }
}

void find_base_scores(objective goal, const dataset *data, int32_t threads, float *scores) {
  const int64_t outputs = count_outputs(goal, data);
  exact_sum *sums = NEW_ARRAY(exact_sum, outputs);
  sum_labels(goal, data, outputs, threads, sums);
  const double weight = weight_of(data);
  for (int64_t k = 0; k < outputs; ++k) scores[k] = (float)(total_over_ranks(sums[k]) / weight);
  free(sums);

  for (int64_t k = 0; goal == LOGISTIC && k < outputs; ++k)
    scores[k] = fminf(fmaxf(scores[k], 1e-6f), 1 - 1e-6f);
  if (goal != SOFTMAX) return;
  double mean = 0;
  for (int64_t k = 0; k < outputs; ++k) {
    scores[k] = portable_log(scores[k] + 1e-6f);
    mean += scores[k] / (double)outputs;
  }
  for (int64_t k = 0; k < outputs; ++k) scores[k] -= (float)mean;
}
