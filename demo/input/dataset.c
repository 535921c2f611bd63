#include "input/dataset.h"

#include <math.h>
#include <string.h>

#include "input/number.h"
#include "input/read.h"
#include "support/heap.h"

typedef struct dataset_loader {
  column_flags flags;
  dataset *data;
  bool *is_feature; /* by column */
} dataset_loader;

static bool find_label_and_weight(const column_flags *flags, table *all, dataset *data,
                                  failure *why) {
  if (all->columns < 2) {
    return REFUSE(why,
                  "it has one column; a label and a feature are needed, with a comma, tab, "
                  "semicolon or space between them, or another --delimiter");
  }
  if (flags->label && all->format == LIBSVM && strcmp(flags->label, "0") != 0) {
    return REFUSE(why, "a LibSVM file has its label first, so leave out --label");
  }
  if (flags->label && all->format != LIBSVM &&
      !find_column(all, "--label", flags->label, &data->label.column, why)) {
    return false;
  }
  if (flags->weight && !find_column(all, "--weight", flags->weight, &data->weight.column, why)) {
    return false;
  }
  return data->weight.column != data->label.column ||
         REFUSE(why, "column %" PRId64 " is both --weight and --label", data->label.column);
}

static bool plan(void *state, table *all, column_plan *columns, failure *why) {
  column_use *uses = columns->uses;
  dataset_loader *self = state;
  const dataset *data = self->data;
  if (!find_label_and_weight(&self->flags, all, self->data, why) ||
      !mark_columns(all, "--categorical", self->flags.categorical, AS_WORDS, uses, why) ||
      !mark_columns(all, "--ignore", self->flags.ignore, SKIPPED, uses, why)) {
    return false;
  }
  if (uses[data->label.column] == SKIPPED) {
    return REFUSE(why, "--ignore has column %" PRId64 ", the label; choose another with --label",
                  data->label.column);
  }
  if (all->names.count && !*all->names.words[data->label.column] && !self->flags.label) {
    return REFUSE(why,
                  "%s: it has no name, so it may only number the rows; name the label with --label",
                  place_of(all, all->header_line, 0).text);
  }
  if (data->weight.column != NO_COLUMN) uses[data->weight.column] = AS_NUMBERS;
  if (uses[0] == AS_FOUND && data->label.column != 0) skip_row_index(all, uses);
  columns->label = data->label.column;
  columns->weight = data->weight.column;
  if (columns->is_provisional) return true;
  self->is_feature = NEW_ARRAY(bool, all->columns);
  for (int64_t column = 0; column < all->columns; ++column) {
    self->is_feature[column] =
        uses[column] != SKIPPED && column != data->label.column && column != data->weight.column;
  }
  return true;
}

static bool take_weights(dataset *data, failure *why) {
  const table *all = &data->features;
  data->weights = NEW_ARRAY(float, all->rows);
  bool has_any = false;
  int64_t row = 0;
  for (; row < all->rows; ++row) {
    const float weight = data->weights[row] = *value_at(all, row, data->weight.column);
    has_any |= weight > 0;
    if (0 <= weight && weight <= LARGEST_WEIGHT) continue;
    set_failure(why, "%s: the --weight is %s, but must be from 0 to %g",
                place_of(all, line_of(all, row), data->weight.column).text,
                isnan(weight) ? "missing"
                : weight < 0  ? "negative"
                              : "too large",
                LARGEST_WEIGHT);
    break;
  }
  if (!share_first_error(all, row, why)) return false;
  return max_over_ranks(has_any) ||
         REFUSE(why, "every --weight in column %" PRId64 " is 0", data->weight.column);
}

/* Numbers this rank's labelled rows among those of all ranks. The ranks share a bitmap with one bit
 * for each row of the file, set if the row has a label. */
static uint32_t *number_labelled_rows(const table *all, int64_t label_column) {
  if (this_process().ranks == 1) return NULL;
  const int64_t file_rows = rows_in_all(all), words = (file_rows + 63) / 64;
  uint64_t *bits = NEW_ARRAY(uint64_t, words);
  for (int64_t row = 0; row < all->rows; ++row) {
    const uint64_t has_label = !isnan(*value_at(all, row, label_column));
    bits[file_row_of(row) / 64] |= has_label << file_row_of(row) % 64;
  }
  reduce_over_ranks((int64_t *)bits, words, ROWPART_REDUCE_SUM);

  uint32_t *numbers = NEW_ARRAY(uint32_t, all->rows), *next = numbers, labelled = 0;
  for (int64_t row = 0; row < file_rows; ++row) {
    if (!(bits[row / 64] >> row % 64 & 1)) continue;
    if (is_my_row(row)) *next++ = labelled;
    ++labelled;
  }
  free(bits);
  return numbers;
}

bool take_labels(dataset *data, failure *why) {
  table *all = &data->features;
  data->row_numbers = number_labelled_rows(all, data->label.column);
  data->labels = NEW_ARRAY(float, all->rows);
  int64_t kept = 0;
  for (int64_t row = 0; row < all->rows; ++row) {
    data->labels[kept] = *value_at(all, row, data->label.column);
    if (isnan(data->labels[kept])) {
      if (all->lines) continue;
      all->lines = NEW_ARRAY(int64_t, all->rows);
      for (int64_t i = 0; i < all->rows; ++i) all->lines[i] = file_row_of(i) + 1;
    } else if (kept++ < row) {
      all->lines[kept - 1] = all->lines[row];
      if (all->label_ranks) all->label_ranks[kept - 1] = all->label_ranks[row];
      memcpy(value_at(all, kept - 1, 0), value_at(all, row, 0), all->columns * sizeof(float));
    }
  }
  data->unlabelled_rows = sum_over_ranks(all->rows - kept);
  all->rows = kept;
  if (rows_in_all(all) == 0) {
    return REFUSE(why, "no row has a label in column %" PRId64 "; see --label", data->label.column);
  }
  return data->weight.column == NO_COLUMN || take_weights(data, why);
}

void make_labels_classes(dataset *data) {
  const table *all = &data->features;
  data->columns.classes = copy_words(&all->distinct_labels);
  for (int64_t row = 0; row < all->rows; ++row) data->labels[row] = all->label_ranks[row];
}

bool floats_merge_labels(const dataset *data) {
  const word_list *labels = &data->features.distinct_labels;
  for (int64_t i = 1; i < labels->count; ++i) {
    if (strtof(labels->words[i - 1], NULL) == strtof(labels->words[i], NULL)) return true;
  }
  return false;
}

/* Whether column 0 holds `first`, `first` + 1 and so on, down the whole file. */
static bool counts_rows(const table *all, int64_t first) {
  int64_t row = 0;
  while (row < all->rows && *value_at(all, row, 0) == (float)(first + file_row_of(row))) ++row;
  return !max_over_ranks(row < all->rows);
}

/* Column 0 is the label by default, but it is also where programs write row numbers. */
static void note_counting_label(table *all) {
  enum { FEWEST_ROWS = 5 };
  if (all->categories[0].count || rows_in_all(all) < FEWEST_ROWS) return;
  if (counts_rows(all, 0) || counts_rows(all, 1)) {
    add_note(all,
             "the label, column 0, only counts the rows; if it is a row index, pass --ignore 0 and "
             "choose another --label");
  }
}

static void note_labels_listed_as_missing(dataset *data) {
  const missing_values *missing = &data->missing;
  if (!missing->number_count || data->features.categories[data->label.column].count) return;
  int64_t count = 0;
  for (int64_t row = 0; row < data->features.rows; ++row) {
    count += is_missing_float(missing, data->labels[row]);
  }
  count = sum_over_ranks(count);
  if (count == 0) return;
  add_note(&data->features,
           "a number in --missing applies only to features; labels that equal one, and are kept: "
           "%" PRId64,
           count);
}

/* Whether a LibSVM file never has index 0, which is column 1. */
static bool is_one_based(const table *all) {
  if (all->format != LIBSVM) return false;
  int64_t row = 0;
  while (row < all->rows && isnan(*value_at(all, row, 1))) ++row;
  return !max_over_ranks(row < all->rows);
}

static void copy_column_name(const table *all, special_column *which) {
  if (all->names.count && which->column != NO_COLUMN) {
    which->name = allocated(strdup(all->names.words[which->column]));
  }
}

/* Leaves only the features in the table, and describes them in the schema. */
static bool keep_features(dataset *data, const bool *is_feature, failure *why) {
  table *all = &data->features;
  schema found = {.other_columns = NEW_ARRAY(int64_t, all->columns),
                  .classes = all->categories[data->label.column]};
  all->categories[data->label.column] = (word_list){0};
  data->has_word_labels = found.classes.count > 0;
  int64_t *sources = NEW_ARRAY(int64_t, all->columns + 1);
  for (int64_t column = 0; column < all->columns - all->unfilled_columns; ++column) {
    if (is_feature[column]) sources[found.features++] = column;
    if (!is_feature[column]) found.other_columns[found.other_count++] = column;
  }
  sources[found.features] = data->label.column;
  const bool is_label_named = data->label.name && *data->label.name;
  const bool ok = (found.features > 0 || REFUSE(why, "no column is left as a feature")) &&
                  check_names(all, sources, found.features + is_label_named, why);
  if (ok) {
    select_columns(all, sources, found.features);
    found.names = all->names;
    found.categories = all->categories;
    data->columns = copy_schema(&found);
  }
  free_words(&found.classes);
  free(found.other_columns);
  free(sources);
  return ok;
}

bool load_dataset(const char *path, text_options text, column_flags flags, dataset *data,
                  failure *why) {
  *data =
      (dataset){.weight.column = NO_COLUMN, .missing = choose_missing_values(text.missing, NULL)};
  dataset_loader self = {flags, data, NULL};
  read_request request = {.text = text,
                          .missing = data->missing,
                          .is_training = true,
                          .most_words = MAX_CATEGORIES,
                          .plan = plan,
                          .state = &self};
  if (flags.label && read_cell(flags.label, strlen(flags.label)).kind == CELL_TEXT) {
    add_word(&request.known_names, flags.label, strlen(flags.label));
  }
  table *all = &data->features;
  bool ok = read_table(path, &request, all, why);
  if (ok && !flags.label) note_counting_label(all);
  ok = ok && take_labels(data, why);
  if (ok) {
    note_labels_listed_as_missing(data);
    copy_column_name(all, &data->label);
    copy_column_name(all, &data->weight);
    // With a missing number such as 0, index 0 may have been there all the same.
    const bool lacks_index_0 = !request.missing.number_count && is_one_based(all);
    ok = keep_features(data, self.is_feature, why);
    data->columns.is_one_based = lacks_index_0 && self.is_feature[1];
    data->columns.missing = copy_words(&request.missing.words);
  }
  free_words(&request.known_names);
  free(self.is_feature);
  return ok;
}

void free_dataset(dataset *data) {
  free_table(&data->features);
  free_schema(&data->columns);
  free_missing_values(&data->missing);
  free(data->label.name);
  free(data->weight.name);
  free(data->labels);
  free(data->weights);
  free(data->row_numbers);
}
