#include "input/dataset.h"

#include <math.h>
#include <string.h>

#include "input/number.h"
#include "input/read.h"
#include "support/heap.h"
#include "support/indices.h"

typedef struct dataset_loader {
  column_flags flags;
  dataset *data;
  bool *is_feature; /* by column */
} dataset_loader;

static bool find_labels(const char *list, table *all, dataset *data, failure *why) {
  data->label_count = 1;
  if (!list) return true;
  if (all->format == LIBSVM) {
    return !strcmp(list, "0") ||
           REFUSE(why, "a LibSVM file has one label, which comes first, so leave out --label");
  }
  int64_t *columns, count;
  const bool ok =
      find_columns(all, "--label", list, &columns, &count, why) &&
      (count <= MAX_LABELS || REFUSE(why, "--label has more than %d columns", MAX_LABELS));
  if (ok) data->label_count = count;
  for (int64_t k = 0; ok && k < count; ++k) data->label[k].column = columns[k];
  free(columns);
  return ok;
}

static bool plan_label(const dataset *data, int64_t column, column_plan *columns, failure *why) {
  column_use *use = &columns->uses[column];
  if (column == data->weight.column)
    return REFUSE(why, "column %" PRId64 " is both --weight and --label", column);
  if (*use == SKIPPED)
    return REFUSE(why, "--ignore has column %" PRId64 ", the label; choose another with --label",
                  column);
  if (*use == AS_ONE_OF_THE_LABELS)
    return REFUSE(why, "--label has column %" PRId64 " twice", column);
  if (data->label_count == 1) {
    columns->label = column;
    return true;
  }
  if (*use == AS_WORDS) {
    return REFUSE(why, "--categorical has column %" PRId64 ", but several labels cannot be classes",
                  column);
  }
  *use = AS_ONE_OF_THE_LABELS;
  return true;
}

/* If any feature has categories, XGBoost's format has an entry for every one. */
static bool check_width_for_categories(const table *all, const column_plan *columns, failure *why) {
  const int64_t first = columns->is_provisional ? MAX_COLUMNS : 0;
  return all->columns <= MAX_COLUMNS ||
         !memchr(columns->uses + first, AS_WORDS, all->columns - first) ||
         REFUSE(why, "with --categorical, LibSVM indices go only up to 1,048,574");
}

static bool plan(void *state, table *all, column_plan *columns, failure *why) {
  column_use *uses = columns->uses;
  dataset_loader *self = state;
  const column_flags *flags = &self->flags;
  dataset *data = self->data;
  if (all->columns < 2) {
    return REFUSE(why,
                  "it has one column; a label and a feature are needed, with a comma, tab, "
                  "semicolon or space between them, or another --delimiter");
  }
  if (!find_labels(flags->label, all, data, why) ||
      (flags->weight && !find_column(all, "--weight", flags->weight, &data->weight.column, why)) ||
      !mark_columns(all, "--categorical", flags->categorical, AS_WORDS, uses, why) ||
      !mark_columns(all, "--ignore", flags->ignore, SKIPPED, uses, why)) {
    return false;
  }
  if (!check_width_for_categories(all, columns, why)) return false;
  for (int64_t k = 0; k < data->label_count; ++k) {
    if (!plan_label(data, data->label[k].column, columns, why)) return false;
  }
  if (all->names.count && !*all->names.words[0] && !flags->label) {
    return REFUSE(why,
                  "%s: it has no name, so it may only number the rows; name the label with --label",
                  place_of(all, all->header_line, 0).text);
  }
  if (data->weight.column != NO_COLUMN) uses[data->weight.column] = AS_NUMBERS;
  if (uses[0] == AS_FOUND && columns->label != 0) skip_row_index(all, uses);
  columns->weight = data->weight.column;
  if (columns->is_provisional) return true;
  self->is_feature = NEW_ARRAY(bool, all->columns);
  for (int64_t column = 0; column < all->columns; ++column)
    self->is_feature[column] = is_feature(columns, column);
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

static bool has_labels(const dataset *data, int64_t row) {
  for (int64_t k = 0; k < data->label_count; ++k) {
    if (isnan(*value_at(&data->features, row, data->label[k].column))) return false;
  }
  return true;
}

/* Numbers this rank's labelled rows among those of all ranks. The ranks share a bitmap with one bit
 * for each row of the file, set if the row has a label. */
static uint32_t *number_labelled_rows(const dataset *data) {
  const table *all = &data->features;
  if (this_process().ranks == 1) return NULL;
  const int64_t file_rows = rows_in_all(all), words = (file_rows + 63) / 64;
  uint64_t *bits = NEW_ARRAY(uint64_t, words);
  for (int64_t row = 0; row < all->rows; ++row) {
    const uint64_t has_label = has_labels(data, row);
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
  data->row_numbers = number_labelled_rows(data);
  int64_t kept = 0;
  for (int64_t row = 0; row < all->rows; ++row) {
    if (!has_labels(data, row)) {
      if (all->lines) continue;
      all->lines = NEW_ARRAY(int64_t, all->rows);
      for (int64_t i = 0; i < all->rows; ++i) all->lines[i] = file_row_of(i) + 1;
    } else if (kept++ < row) {
      move_row(all, row, kept - 1);
    }
  }
  data->unlabelled_rows = sum_over_ranks(all->rows - kept);
  all->rows = kept;
  const int64_t rows = rows_in_all(all);
  if (rows == 0) {
    return REFUSE(why, "no row has a label in column %" PRId64 "%s; see --label",
                  data->label->column, data->label_count > 1 ? " and in each of the others" : "");
  }
  // That many terms fit in the exact sum of a loss.
  if (rows * data->label_count > MAX_ROWS)
    return REFUSE(why, "its rows have more than %" PRId64 " labels in all", MAX_ROWS);
  data->labels = NEW_ARRAY(float, data->label_count *kept);
  for (int64_t row = 0; row < kept; ++row) {
    for (int64_t k = 0; k < data->label_count; ++k)
      data->labels[k * kept + row] = *value_at(all, row, data->label[k].column);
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
  if (words_of(&all->categories, 0)->count || rows_in_all(all) < FEWEST_ROWS) return;
  if (counts_rows(all, 0) || counts_rows(all, 1)) {
    add_note(all,
             "the label, column 0, only counts the rows; if it is a row index, pass --ignore 0 and "
             "choose another --label");
  }
}

static void note_labels_listed_as_missing(dataset *data) {
  const missing_values *missing = &data->missing;
  if (!missing->number_count || data->has_word_labels) return;
  int64_t count = 0;
  for (int64_t at = 0; at < data->label_count * data->features.rows; ++at) {
    count += is_missing_float(missing, data->labels[at]);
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
  schema found = {.labels = data->label_count,
                  .classes = copy_words(words_of(&all->categories, data->label->column))};
  int32_t *sources = NEW_ARRAY(int32_t, all->columns);
  for (int64_t column = 0, capacity = 0; column < all->columns - all->unfilled_columns; ++column) {
    if (is_feature[column]) {
      sources[found.features++] = (int32_t)column;
      continue;
    }
    found.other_columns =
        reserve_array(found.other_columns, &capacity, found.other_count + 1, sizeof column);
    found.other_columns[found.other_count++] = column;
  }
  int64_t named = found.features;
  for (const special_column *label = data->label; label < data->label + data->label_count;
       ++label) {
    if (label->name && *label->name) sources[named++] = (int32_t)label->column;
  }
  const bool ok = (found.features > 0 || REFUSE(why, "no column is left as a feature")) &&
                  check_names(all, sources, named, why);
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

static void add_if_text(word_list *names, const char *text, size_t length) {
  text = trim_cell(text, &length);
  if (read_cell(text, length).kind == CELL_TEXT) add_word(names, text, length);
}

/* Until the header is known, --label may be a list, or one name with commas in it. */
static word_list possible_names(const char *list) {
  word_list names = {0};
  if (!list) return names;
  if (strchr(list, ',')) add_if_text(&names, list, strlen(list));
  for (const char *rest = list; *rest; rest += *rest == ',') {
    const size_t length = strcspn(rest, ",");
    add_if_text(&names, rest, length);
    rest += length;
  }
  return names;
}

bool load_dataset(const char *path, text_options text, column_flags flags, dataset *data,
                  failure *why) {
  *data =
      (dataset){.weight.column = NO_COLUMN, .missing = choose_missing_values(text.missing, NULL)};
  dataset_loader self = {flags, data, NULL};
  read_request request = {.text = text,
                          .missing = data->missing,
                          .is_training = true,
                          .known_names = possible_names(flags.label),
                          .header_names = 1,
                          .most_words = MAX_CATEGORIES,
                          .plan = plan,
                          .state = &self};
  table *all = &data->features;
  bool ok = read_table(path, &request, all, why);
  if (ok && !flags.label) note_counting_label(all);
  ok = ok && take_labels(data, why);
  if (ok) {
    data->has_word_labels = words_of(&all->categories, data->label->column)->count > 0;
    note_labels_listed_as_missing(data);
    for (int64_t k = 0; k < data->label_count; ++k) copy_column_name(all, &data->label[k]);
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

void drop_empty_features(dataset *training, dataset *validation) {
  int64_t count;
  training->column_features = find_filled_columns(&training->features, &count);
  if (count == 0) count = 1;  // the library needs a feature, and the array starts with a 0
  dataset *const both[] = {training, validation};
  for (int i = 0; i < 2 && both[i]; ++i) {
    table *features = &both[i]->features;
    if (count < features->columns) select_columns(features, training->column_features, count);
    make_dense_if_full(features);
  }
}

int64_t column_of_feature(const dataset *data, int64_t feature) {
  return data->column_features ? find_index(data->column_features, data->features.columns, feature)
                               : feature;
}

void free_dataset(dataset *data) {
  free(data->column_features);
  free_table(&data->features);
  free_schema(&data->columns);
  free_missing_values(&data->missing);
  for (int64_t k = 0; k < data->label_count; ++k) free(data->label[k].name);
  free(data->weight.name);
  free(data->labels);
  free(data->weights);
  free(data->row_numbers);
}
