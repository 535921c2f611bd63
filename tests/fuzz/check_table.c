#include <unistd.h>

#include "checks.h"
#include "input/match_schema.h"

column_flags column_flags_from(unsigned choice) {
  static const column_flags choices[] = {{0},
                                         {.label = "y"},
                                         {.label = "1"},
                                         {.weight = "1"},
                                         {.ignore = "1"},
                                         {.categorical = "1"},
                                         {.categorical = "0,2"},
                                         {.label = "y", .weight = "w", .ignore = "0,a,b"},
                                         {.label = "y,a"},
                                         {.label = "2,0", .weight = "1"}};
  return choices[choice % (sizeof choices / sizeof *choices)];
}

const char *missing_flag_from(unsigned choice) {
  static const char *const choices[] = {NULL, "", "-999,nan", "0,inf,red"};
  return choices[choice / 10 % (sizeof choices / sizeof *choices)];
}

static void check_values(const table *features, const schema *columns) {
  CHECK(features->rows > 0 && features->columns == columns->features);
  for (int64_t row = 0; row < features->rows; ++row) {
    const int64_t first = start_of_row(features, row);
    for (int64_t at = first, previous = -1; at < start_of_row(features, row + 1); ++at) {
      const int64_t column = features->row_offsets ? features->value_columns[at] : at - first;
      CHECK(previous < column && column < features->columns);
      previous = column;
      const float value = features->values[at];
      const int64_t codes = words_of(&columns->categories, column)->count;
      if (isnan(value)) continue;
      CHECK(isfinite(value));
      CHECK(codes == 0 || (0 <= value && value < (float)codes && value == truncf(value)));
    }
  }
}

static void check_same(const float *a, const float *b, int64_t count) {
  for (int64_t i = 0; i < count; ++i) CHECK(a[i] == b[i] || (isnan(a[i]) && isnan(b[i])));
}

/* This takes the empty features out of `training`, but not out of its second reading. */
static void check_validation(const char *path, text_options text, dataset *training) {
  dataset again;
  failure why = {""};
  const table *features = &training->features;
  const int64_t rows = features->rows;
  if (succeeds(load_validation(path, text, training, &again, &why), &why)) {
    CHECK(again.features.rows == rows && again.unseen_words == 0);
    drop_empty_features(training, NULL);
    for (int64_t feature = 0; feature < training->columns.features; ++feature) {
      const int64_t column = column_of_feature(training, feature);
      for (int64_t row = 0; row < rows; ++row) {
        check_same(value_at(&again.features, row, feature),
                   column == NO_COLUMN ? &(float){NAN} : value_at(features, row, column), 1);
      }
    }
    check_same(again.labels, training->labels, training->label_count * rows);
    if (training->weights) check_same(again.weights, training->weights, rows);
  }
  free_dataset(&again);
}

static void check_prediction(const char *path, text_options text, const dataset *training) {
  dataset again;
  failure why = {""};
  if (succeeds(load_features(path, text, (column_flags){0}, &training->columns, &again, &why),
               &why)) {
    recode_features(&again, &training->columns);
    check_values(&again.features, &training->columns);
  }
  free_dataset(&again);
}

static void check_training(const char *path, text_options text, dataset *data) {
  check_values(&data->features, &data->columns);
  const objective goal = objective_for(data);
  failure why = {""};
  if (!succeeds(code_labels(goal, data, &why), &why)) return;
  model start = start_model(data, goal, NAN);
  find_base_scores(goal, data, 1, start.base_scores);
  check_round_trip(&start);
  free_model(&start);
  check_validation(path, text, data);
  check_prediction(path, text, data);
}

void check_table(const uint8_t *bytes, size_t size, text_options text, column_flags flags) {
  const memory_file file = file_of(bytes, size);
  dataset data;
  failure why = {""};
  if (succeeds(load_dataset(file.path, text, flags, &data, &why), &why)) {
    check_training(file.path, text, &data);
  }
  free_dataset(&data);
  close(file.descriptor);
}
