#include "input/table.h"

#include <iconv.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "support/dictionary.h"
#include "support/heap.h"
#include "support/indices.h"
#include "support/smaller.h"

category_lists new_categories(int64_t count) {
  return (category_lists){NEW_ARRAY(word_list, count), count};
}

const word_list *words_of(const category_lists *categories, int64_t column) {
  static const word_list none;
  return column < categories->count ? &categories->lists[column] : &none;
}

void free_categories(category_lists *categories) {
  for (int64_t i = 0; i < categories->count; ++i) free_words(&categories->lists[i]);
  free(categories->lists);
}

float *sparse_value_at(const table *data, int64_t row, int64_t column) {
  static float absent = NAN;
  const int64_t first = data->row_offsets[row];
  const int64_t at =
      find_index(data->value_columns + first, data->row_offsets[row + 1] - first, column);
  return at < 0 ? &absent : &data->values[first + at];
}

void add_note(table *data, const char *format, ...) {
  char note[sizeof(failure)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(note, sizeof note, format, arguments);
  va_end(arguments);
  add_word(&data->notes, note, strlen(note));
}

phrase place_of(const table *data, int64_t line, int64_t column) {
  const bool is_named = column < data->names.count && *data->names.words[column];
  phrase where;
  snprintf(where.text, sizeof where.text, "%s %" PRId64 ", column %" PRId64 " (%.80s)",
           data->format == NPY ? "row" : "line", line - (data->format == NPY), column,
           is_named ? data->names.words[column] : "counting from 0");
  return where;
}

enum { NO_LINE = -1 };

static int64_t earliest_line(const table *data, int64_t row) {
  const int64_t negated = max_over_ranks(row < data->rows ? -line_of(data, row) : INT64_MIN);
  return negated == INT64_MIN ? NO_LINE : -negated;
}

phrase first_place_of(const table *data, int64_t column, float value) {
  int64_t row = 0;
  while (row < data->rows && *value_at(data, row, column) != value) ++row;
  return place_of(data, earliest_line(data, row), column);
}

bool share_first_error(const table *data, int64_t row, failure *why) {
  const int64_t line = earliest_line(data, row);
  if (line == NO_LINE) return true;
  if (row == data->rows || line_of(data, row) != line) *why = (failure){""};
  merge_over_ranks(why->message, sizeof why->message);
  return false;
}

bool is_utf8(const char *text) {
  while (0 < *text && *text < 0x7f) ++text;
  if (!*text) return true;
  iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
  if ((intptr_t)decoder == -1) out_of_memory();
  size_t length = strlen(text), room = length * sizeof(wchar_t);
  wchar_t *decoded = NEW_ARRAY(wchar_t, length);
  char *from = (char *)text, *to = (char *)decoded;
  iconv(decoder, &from, &length, &to, &room);
  free(decoded);
  iconv_close(decoder);
  return length == 0;
}

static const char *name_error(const char *name) {
  if (!*name) return "it has no name; give it one, or --ignore it by its index";
  if (!is_utf8(name)) return "its name is not UTF-8; name the encoding, as in --encoding CP1252";
  for (const unsigned char *c = (const unsigned char *)name; *c; ++c) {
    // XGBoost's JSON reader has no escapes for the others.
    if (*c < ' ' && !strchr("\t\r\n", *c)) return "its name holds a control character";
  }
  return NULL;
}

bool check_names(const table *data, const int32_t *columns, int64_t count, failure *why) {
  dictionary seen = {0};
  const char *error = NULL;
  for (int64_t i = 0; data->names.count && i < count && !error; ++i) {
    const char *name = data->names.words[columns[i]];
    error = enter_word(&seen, name, strlen(name)) < i
                ? "an earlier column has the same name; rename one, or --ignore it by its index"
                : name_error(name);
    if (error)
      set_failure(why, "%s: %s", place_of(data, data->header_line, columns[i]).text, error);
  }
  free_dictionary(&seen);
  return !error;
}

static bool is_contiguous(const int32_t *sources, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (sources[i] == NO_COLUMN || sources[i] != sources[0] + i) return false;
  }
  return count > 0;
}

/* Works in place unless the table gets wider, so that a large one is not held twice. */
static void select_dense_values(table *data, const int32_t *sources, int64_t count) {
  if (is_contiguous(sources, count)) {  // the usual case: all but a first or last label
    for (int64_t row = 0; row < data->rows; ++row) {
      memmove(data->values + row * count, value_at(data, row, sources[0]), count * sizeof(float));
    }
    return;
  }
  float *selected = count > data->columns ? NEW_ARRAY(float, data->rows *count) : data->values;
  float *one_row = NEW_ARRAY(float, count);
  for (int64_t row = 0; row < data->rows; ++row) {
    for (int64_t i = 0; i < count; ++i) {
      one_row[i] = sources[i] == NO_COLUMN ? NAN : *value_at(data, row, sources[i]);
    }
    memcpy(selected + row * count, one_row, count * sizeof *one_row);
  }
  free(one_row);
  if (selected != data->values) free(data->values);
  data->values = selected;
}

static void select_sparse_values(table *data, const int32_t *sources, int64_t count) {
  while (count > 0 && sources[count - 1] == NO_COLUMN) --count;
  // The new column plus 1, or 0. Usually only the label is dropped, and none is needed.
  int32_t *targets = is_contiguous(sources, count) ? NULL : NEW_ARRAY(int32_t, data->columns);
  for (int32_t i = 0; targets && i < count; ++i) targets[sources[i]] = i + 1;
  for (int64_t row = 0, at = 0, kept = 0; row < data->rows; ++row) {
    for (; at < data->row_offsets[row + 1]; ++at) {
      const int32_t old = data->value_columns[at];
      const int32_t column = targets ? targets[old] - 1 : old - sources[0];
      data->values[kept] = data->values[at];
      data->value_columns[kept] = column;
      kept += 0 <= column && column < count;
    }
    data->row_offsets[row + 1] = kept;
  }
  free(targets);
}

static void select_categories(category_lists *categories, const int32_t *sources, int64_t count) {
  while (count > 0 && (sources[count - 1] == NO_COLUMN || sources[count - 1] >= categories->count))
    --count;
  const category_lists selected = new_categories(count);
  for (int64_t i = 0; i < count; ++i) {
    if (sources[i] != NO_COLUMN) selected.lists[i] = copy_words(words_of(categories, sources[i]));
  }
  free_categories(categories);
  *categories = selected;
}

void select_columns(table *data, const int32_t *sources, int64_t count) {
  (data->row_offsets ? select_sparse_values : select_dense_values)(data, sources, count);
  select_categories(&data->categories, sources, count);
  word_list names = {0};
  for (int64_t i = 0; data->names.count && i < count; ++i)
    add_word(&names, data->names.words[sources[i]], strlen(data->names.words[sources[i]]));
  free_words(&data->names);
  data->names = names;
  data->columns = count;
}

void move_row(table *data, int64_t from, int64_t to) {
  const int64_t source = start_of_row(data, from), target = start_of_row(data, to);
  const int64_t count = start_of_row(data, from + 1) - source;
  memmove(data->values + target, data->values + source, count * sizeof(float));
  if (data->row_offsets) {
    memmove(data->value_columns + target, data->value_columns + source, count * sizeof(int32_t));
    data->row_offsets[to + 1] = target + count;
  }
  data->lines[to] = data->lines[from];
  if (data->label_ranks) data->label_ranks[to] = data->label_ranks[from];
}

/* This rank's, as floats, which the ranks can gather. Less 1, every column is exact in a float. */
static float *find_own_filled_columns(const table *data, bool *is_filled, int64_t *count) {
  float *filled = NEW_ARRAY(float, smaller(data->columns, stored_values(data)));
  *count = 0;
  for (int64_t row = 0; row < data->rows && *count < data->columns; ++row) {
    const int64_t first = start_of_row(data, row), end = start_of_row(data, row + 1);
    for (int64_t at = first; at < end; ++at) {
      const int64_t column = data->row_offsets ? data->value_columns[at] : at - first;
      if (is_filled[column] || isnan(data->values[at])) continue;
      is_filled[column] = true;
      filled[(*count)++] = (float)(column - 1);
    }
  }
  return filled;
}

int32_t *find_filled_columns(const table *data, int64_t *count) {
  bool *is_filled = NEW_ARRAY(bool, data->columns);
  int64_t own_count, total;
  float *own = find_own_filled_columns(data, is_filled, &own_count);
  float *all = gather_floats(own, own_count, EVERY_RANK, &total);
  for (int64_t i = 0; i < total; ++i) is_filled[(int64_t)all[i] + 1] = true;
  int32_t *filled = NEW_ARRAY(int32_t, total);
  *count = 0;
  for (int32_t column = 0; column < data->columns; ++column) {
    if (is_filled[column]) filled[(*count)++] = column;
  }
  free(all);
  free(own);
  free(is_filled);
  return filled;
}

static void free_values(table *data) {
  free(data->values);
  free(data->row_offsets);
  free(data->value_columns);
  data->row_offsets = NULL;
  data->value_columns = NULL;
}

void make_dense_if_full(table *data) {
  // On a CPU, training takes about as long for a sparse value or row as for this many dense cells.
  enum { CELLS_PER_VALUE = 8, CELLS_PER_ROW = 32 };
  if (!data->row_offsets) return;
  const int64_t values = sum_over_ranks(stored_values(data)), rows = rows_in_all(data);
  if (rows * data->columns > CELLS_PER_VALUE * values + CELLS_PER_ROW * rows) return;
  float *cells = NEW_ARRAY(float, data->rows * data->columns);
  for (int64_t row = 0; row < data->rows; ++row) {
    float *cell = cells + row * data->columns;
    for (int64_t column = 0; column < data->columns; ++column) cell[column] = NAN;
    for (int64_t at = data->row_offsets[row]; at < data->row_offsets[row + 1]; ++at)
      cell[data->value_columns[at]] = data->values[at];
  }
  free_values(data);
  data->values = cells;
}

void free_table(table *data) {
  free_values(data);
  free_categories(&data->categories);
  free_words(&data->names);
  free(data->lines);
  free_words(&data->distinct_labels);
  free(data->label_ranks);
  free_words(&data->notes);
  *data = (table){0};
}
