#include "input/table.h"

#include <iconv.h>
#include <stdio.h>
#include <string.h>

#include "support/heap.h"

place place_of(const table *data, int64_t line, int64_t column) {
  const bool is_named = data->names && column < data->columns && *data->names[column];
  place where;
  snprintf(where.text, sizeof where.text, "line %" PRId64 ", column %" PRId64 " (%.80s)", line,
           column, is_named ? data->names[column] : "counting from 0");
  return where;
}

static bool is_utf8(char *text) {
  iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
  if ((intptr_t)decoder == -1) out_of_memory();
  size_t length = strlen(text), room = length * sizeof(wchar_t);
  wchar_t *decoded = NEW_ARRAY(wchar_t, length);
  char *next = (char *)decoded;
  iconv(decoder, &text, &length, &next, &room);
  free(decoded);
  iconv_close(decoder);
  return length == 0;
}

static const char *fault_in_name(char *name) {
  if (!*name) return "it has no name; give it one, or remove it if it only numbers the rows";
  if (!is_utf8(name)) return "its name is not UTF-8; save the file as CSV in UTF-8";
  for (const unsigned char *c = (unsigned char *)name; *c; ++c) {
    // XGBoost's JSON reader has no escapes for the others.
    if (*c < ' ' && !strchr("\t\r\n", *c)) return "its name holds a control character";
  }
  return NULL;
}

static int compare_names(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

static const char *repeated_name(const table *data) {
  char **sorted = NEW_ARRAY(char *, data->columns);
  memcpy(sorted, data->names, data->columns * sizeof *sorted);
  qsort(sorted, data->columns, sizeof *sorted, compare_names);
  const char *repeated = NULL;
  for (int64_t i = 1; i < data->columns && !repeated; ++i) {
    if (!strcmp(sorted[i - 1], sorted[i])) repeated = sorted[i];
  }
  free(sorted);
  return repeated;
}

bool check_names(const table *data, int64_t header_line, failure *why) {
  for (int64_t column = 0; column < data->columns; ++column) {
    const char *fault = fault_in_name(data->names[column]);
    if (fault) return REFUSE(why, "%s: %s", place_of(data, header_line, column).text, fault);
  }
  const char *repeated = repeated_name(data);
  return !repeated ||
         REFUSE(why, "line %" PRId64 ": two columns are named \"%.80s\"", header_line, repeated);
}

void keep_columns(table *data, const bool *keep) {
  float *next = data->values;
  for (int64_t row = 0; row < data->rows; ++row) {
    for (int64_t column = 0; column < data->columns; ++column) {
      if (keep[column]) *next++ = data->values[row * data->columns + column];
    }
  }
  int64_t kept = 0;
  for (int64_t column = 0; column < data->columns; ++column) {
    if (data->names && keep[column]) data->names[kept] = data->names[column];
    if (data->names && !keep[column]) free(data->names[column]);
    kept += keep[column];
  }
  data->columns = kept;
}

void free_table(table *data) {
  for (int64_t column = 0; data->names && column < data->columns; ++column) {
    free(data->names[column]);
  }
  free(data->names);
  free(data->values);
  free(data->lines);
  *data = (table){0};
}
