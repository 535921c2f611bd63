#include "input/table.h"

#include <iconv.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "support/dictionary.h"
#include "support/heap.h"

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

bool check_names(const table *data, const int64_t *columns, int64_t count, failure *why) {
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

static bool is_contiguous(const int64_t *sources, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (sources[i] == NO_COLUMN || sources[i] != sources[0] + i) return false;
  }
  return count > 0;
}

/* Works in place unless the table gets wider, so that a large one is not held twice. */
static void select_values(table *data, const int64_t *sources, int64_t count) {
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

static void free_names_and_categories(table *data) {
  for (int64_t column = 0; data->categories && column < data->columns; ++column) {
    free_words(&data->categories[column]);
  }
  free(data->categories);
  free_words(&data->names);
}

void select_columns(table *data, const int64_t *sources, int64_t count) {
  select_values(data, sources, count);
  word_list names = {0}, *categories = NEW_ARRAY(word_list, count);
  for (int64_t i = 0; i < count; ++i) {
    if (sources[i] == NO_COLUMN) continue;
    categories[i] = data->categories[sources[i]];
    data->categories[sources[i]] = (word_list){0};
    if (!data->names.count) continue;
    add_word(&names, data->names.words[sources[i]], strlen(data->names.words[sources[i]]));
  }
  free_names_and_categories(data);
  data->names = names;
  data->categories = categories;
  data->columns = count;
}

void free_table(table *data) {
  free_names_and_categories(data);
  free(data->values);
  free(data->lines);
  free_words(&data->distinct_labels);
  free(data->label_ranks);
  free_words(&data->notes);
  *data = (table){0};
}
