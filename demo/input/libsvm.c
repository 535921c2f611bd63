#include "input/libsvm.h"

#include <math.h>
#include <string.h>

#include "input/number.h"
#include "support/heap.h"
#include "support/indices.h"

enum { LONGEST_TOKEN = 1023 };

/* Columns are 0 for the label, and an index plus 1. */
enum { MOST_COLUMNS = MAX_INDEX + 2 };

typedef struct entry {
  int32_t column;
  float value;
} entry;

typedef struct libsvm_reader {
  table *data;
  column_reader *common; /* what all formats share */
  int64_t offset_capacity, line_capacity, value_capacity, column_capacity; /* of the table */
  int64_t rows_seen; /* those of other ranks too */
  entry *row;        /* the current line's */
  int64_t count, capacity;
  uint64_t *is_in_row; /* a bit a column */
  failure *why;
  int64_t line;
  size_t line_bytes;            /* its length so far, not counting the buffer in which it began */
  bool is_unsorted, is_comment; /* of the current line */
  char previous_separator;      /* what ended the token before */
  size_t length;                /* of the token so far, which may go on in the next bytes */
  char token[LONGEST_TOKEN + 2];
} libsvm_reader;

static bool refuse_token(const libsvm_reader *self, const char *cause) {
  return REFUSE(self->why, "line %" PRId64 ": \"%.60s\" %s", self->line, self->token, cause);
}

static inline bool add_entry(libsvm_reader *self, int64_t column, float value) {
  uint64_t *word = &self->is_in_row[column / 64];
  const uint64_t bit = UINT64_C(1) << column % 64;
  if (*word & bit)
    return REFUSE(self->why, "line %" PRId64 " has index %" PRId64 " twice", self->line,
                  column - 1);
  *word |= bit;
  self->is_unsorted |= self->count > 0 && column < self->row[self->count - 1].column;
  if (self->count == self->capacity)
    self->row = reserve_array(self->row, &self->capacity, self->count + 1, sizeof(entry));
  self->row[self->count++] = (entry){(int32_t)column, value};
  return true;
}

static void store_row(libsvm_reader *self) {
  table *data = self->data;
  int64_t end = stored_values(data);
  data->values =
      reserve_array(data->values, &self->value_capacity, end + self->count, sizeof(float));
  data->value_columns = reserve_array(data->value_columns, &self->column_capacity,
                                      end + self->count, sizeof(int32_t));
  for (const entry *at = self->row; at < self->row + self->count; ++at) {
    data->values[end] = at->value;
    data->value_columns[end] = at->column;
    end += !isnan(at->value);
  }
  data->lines = reserve_array(data->lines, &self->line_capacity, data->rows + 1, sizeof(int64_t));
  data->row_offsets =
      reserve_array(data->row_offsets, &self->offset_capacity, data->rows + 2, sizeof(int64_t));
  data->lines[data->rows] = self->line;
  data->row_offsets[++data->rows] = end;
}

static void end_row(libsvm_reader *self) {
  if (self->is_unsorted) qsort(self->row, self->count, sizeof(entry), compare_indices);
  const int64_t last = self->row[self->count - 1].column;
  if (last >= self->data->columns) self->data->columns = last + 1;
  if (is_my_row(self->rows_seen++)) store_row(self);
  for (int64_t i = 0; i < self->count; ++i) self->is_in_row[self->row[i].column / 64] = 0;
  self->count = 0;
  self->is_unsorted = false;
}

static inline bool take_value(libsvm_reader *self, int64_t column, const cell_value *cell,
                              const char *text, size_t length) {
  float value = cell->number;
  if (!is_plain_number(self->common, column, value) && !isnan(value) &&
      !(cell->is_exact && take_common_label(self->common, self->rows_seen, column, value))) {
    const long double exact = exact_value(text, length);
    if (!take_exact_number(self->common, self->rows_seen, column, exact, &value, self->why)) {
      return false;
    }
    if (isinf(value)) return refuse_token(self, TOO_LARGE);
  }
  return add_entry(self, column, value);
}

static bool take_token(libsvm_reader *self, size_t length) {
  const char *text = self->token;
  self->token[length] = '\0';
  if (length > LONGEST_TOKEN) return refuse_token(self, "goes on for more than 1,023 bytes");
  size_t digits = 0;
  int64_t index = 0;
  for (; '0' <= text[digits] && text[digits] <= '9'; ++digits) {
    if (index <= MAX_INDEX) index = 10 * index + (text[digits] - '0');
  }
  const bool is_pair = digits > 0 && text[digits] == ':';
  const size_t skipped = is_pair ? digits + 1 : 0;
  text += skipped;
  length -= skipped;
  const cell_value cell = read_cell_or_missing(&self->common->request->missing, text, length);
  if (cell.kind == CELL_TEXT || cell.kind == CELL_EMPTY || cell.mark == ',' ||
      (self->count > 0 && !is_pair)) {
    return refuse_token(self,
                        "is not LibSVM's `label index:value ...` in numbers; if the file is a "
                        "table, pass --format csv, and for a missing value see --missing");
  }
  if (is_pair && index > MAX_INDEX) return refuse_token(self, "has an index above 16,777,216");
  if (self->count == 0 && !check_row_limit(self->rows_seen, self->why)) return false;
  return take_value(self, is_pair ? index + 1 : 0, &cell, text, length);
}

static bool is_separator(char c) {
  return c <= '#' && (c == ' ' || c == '\n' || c == '\r' || c == '\t' || c == '#');
}

static bool take_separator(libsvm_reader *self, char c, size_t length) {
  if (length > 0 && !self->is_comment && !take_token(self, length)) return false;
  self->is_comment |= c == '#';
  if (c == '\n' || c == '\r') {
    if (self->count > 0) end_row(self);
    self->line += !(c == '\n' && self->previous_separator == '\r' && length == 0);
    self->is_comment = false;
    self->line_bytes = 0;
  }
  self->previous_separator = c;
  return true;
}

/* Tokens are a few bytes each and never quoted, so a CSV tokeniser would take most of the time. */
static bool feed(libsvm_reader *self, const char *bytes, size_t count, bool is_last) {
  size_t length = self->length;
  self->line_bytes += count;
  for (const char *end = bytes + count; bytes < end; ++bytes) {
    const char c = *bytes;
    if (is_separator(c)) {
      if (!take_separator(self, c, length)) return false;
      length = 0;
    } else if (length <= LONGEST_TOKEN) {
      self->token[length++] = c;
    }
  }
  self->length = length;
  if (self->line_bytes > MAX_LINE_BYTES) return refuse_long_line(self->line, self->why);
  return !is_last || take_separator(self, '\n', length);
}

bool read_libsvm(source *input, column_reader *columns, failure *why) {
  table *data = columns->data;
  // The width is not known yet, so the first plan is for the widest table there can be.
  data->columns = MOST_COLUMNS;
  bool ok = plan_columns(columns, true, why);
  data->columns = 0;
  // None of these is NULL, even on a rank that keeps no row.
  data->row_offsets = NEW_ARRAY(int64_t, 1);
  data->value_columns = NEW_ARRAY(int32_t, 0);
  data->values = NEW_ARRAY(float, 0);
  libsvm_reader self = {.data = data,
                        .common = columns,
                        .is_in_row = NEW_ARRAY(uint64_t, MOST_COLUMNS / 64 + 1),
                        .why = why,
                        .line = 1};
  ok = ok && feed(&self, input->bytes, input->length, input->is_last);
  while (ok && !input->is_last) {
    ok = advance_source(input, why) && feed(&self, input->bytes, input->length, input->is_last);
  }
  ok = ok && (self.rows_seen > 0 || REFUSE(why, "it has no rows of data")) &&
       plan_columns(columns, false, why);
  if (ok) finish_columns(columns);
  free(self.row);
  free(self.is_in_row);
  return ok;
}
