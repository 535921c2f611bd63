#include "input/libsvm.h"

#include <math.h>
#include <string.h>

#include "input/number.h"
#include "support/heap.h"

enum { LONGEST_TOKEN = 1023 };

/* One value of the file. An entry in column 0, the label, starts a new row. */
typedef struct entry {
  int32_t column;
  float value;
} entry;

typedef struct libsvm_reader {
  table *data;
  column_reader *common; /* what all formats share */
  entry *entries;
  int64_t count, capacity, line_capacity;
  int64_t *latest_lines, index_capacity; /* by index: where it was last seen, or 0 */
  int64_t rows_seen, entries_seen;       /* those of other ranks too */
  failure *why;
  int64_t line;
  size_t line_bytes; /* its length so far, not counting the buffer in which it began */
  bool has_row, is_kept, is_comment; /* of the current line */
  char previous_separator;           /* what ended the token before */
  size_t length;                     /* of the token so far, which may go on in the next bytes */
  char token[LONGEST_TOKEN + 2];
} libsvm_reader;

static bool refuse_token(const libsvm_reader *self, const char *cause) {
  return REFUSE(self->why, "line %" PRId64 ": \"%.60s\" %s", self->line, self->token, cause);
}

static void add_entry(libsvm_reader *self, int64_t column, float value) {
  ++self->entries_seen;
  if (column >= self->data->columns) self->data->columns = column + 1;
  if (!self->is_kept) return;
  self->entries = reserve_array(self->entries, &self->capacity, self->count + 1, sizeof(entry));
  self->entries[self->count++] = (entry){(int32_t)column, value};
}

static inline bool take_value(libsvm_reader *self, int64_t column, const cell_value *cell,
                              const char *text, size_t length) {
  float value = cell->number;
  if (!is_plain_number(self->common, column, value) && !isnan(value) &&
      !(cell->is_exact && take_common_label(self->common, self->rows_seen - 1, column, value))) {
    const long double exact = exact_value(text, length);
    if (!take_exact_number(self->common, self->rows_seen - 1, column, exact, &value, self->why)) {
      return false;
    }
    if (isinf(value)) return refuse_token(self, TOO_LARGE);
  }
  add_entry(self, column, value);
  return true;
}

static bool is_new_in_line(libsvm_reader *self, int64_t index) {
  const int64_t old = self->index_capacity;
  if (index >= old) {
    self->latest_lines =
        reserve_array(self->latest_lines, &self->index_capacity, index + 1, sizeof(int64_t));
    memset(self->latest_lines + old, 0, (self->index_capacity - old) * sizeof(int64_t));
  }
  const bool is_new = self->latest_lines[index] != self->line;
  self->latest_lines[index] = self->line;
  return is_new;
}

static bool take_token(libsvm_reader *self, size_t length) {
  table *data = self->data;
  const char *text = self->token;
  self->token[length] = '\0';
  if (length > LONGEST_TOKEN) return refuse_token(self, "goes on for more than 1,023 bytes");
  size_t digits = 0;
  int64_t index = 0;
  for (; '0' <= text[digits] && text[digits] <= '9'; ++digits) {
    if (index < MAX_COLUMNS) index = 10 * index + (text[digits] - '0');
  }
  const bool is_pair = digits > 0 && text[digits] == ':';
  const size_t skipped = is_pair ? digits + 1 : 0;
  text += skipped;
  length -= skipped;
  const cell_value cell = read_cell_or_missing(&self->common->request->missing, text, length);
  if (cell.kind == CELL_TEXT || cell.kind == CELL_EMPTY || cell.mark == ',' ||
      (self->has_row && !is_pair)) {
    return refuse_token(self,
                        "is not LibSVM's `label index:value ...` in numbers; if the file is a "
                        "table, pass --format csv, and for a missing value see --missing");
  }
  if (is_pair && index + 1 >= MAX_COLUMNS) {
    return refuse_token(self, "has an index above 1,048,574");
  }
  if (!self->has_row) {
    if (!check_row_limit(self->rows_seen, self->why)) return false;
    self->is_kept = is_my_row(self->rows_seen++);
    data->lines = reserve_array(data->lines, &self->line_capacity, data->rows + 1, sizeof(int64_t));
    if (self->is_kept) data->lines[data->rows++] = self->line;
    if (is_pair) add_entry(self, 0, NAN);
    self->has_row = true;
  }
  if (!is_pair) return take_value(self, 0, &cell, text, length);
  if (!take_value(self, index + 1, &cell, text, length)) return false;
  return is_new_in_line(self, index) ||
         REFUSE(self->why, "line %" PRId64 " has index %" PRId64 " twice", self->line, index);
}

static bool is_separator(char c) {
  return c <= '#' && (c == ' ' || c == '\n' || c == '\r' || c == '\t' || c == '#');
}

static bool take_separator(libsvm_reader *self, char c, size_t length) {
  if (length > 0 && !self->is_comment && !take_token(self, length)) return false;
  self->is_comment |= c == '#';
  if (c == '\n' || c == '\r') {
    self->line += !(c == '\n' && self->previous_separator == '\r' && length == 0);
    self->has_row = self->is_comment = false;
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

/* The table is stored dense, so the larger it is, the more of it must be filled. */
static bool check_density(const libsvm_reader *self, int64_t wanted_columns, failure *why) {
  const int64_t own = self->data->columns, columns = own > wanted_columns ? own : wanted_columns;
  const int64_t cells = self->rows_seen * columns;
  const int power = cells > 1 << 27 ? 27 : 24;
  const int cells_per_value = MOST_CELLS_PER_VALUE * (power == 27 ? 1 : 10);
  return cells <= 1 << power || cells / cells_per_value <= self->entries_seen ||
         REFUSE(why,
                "it is too sparse: %" PRId64 " rows of %s%" PRId64 " columns hold %" PRId64
                " values, and above 2^%d cells 1 in %d must be filled",
                self->rows_seen, columns > own ? "the model's " : "", columns, self->entries_seen,
                power, cells_per_value);
}

static void fill_dense_table(const libsvm_reader *self) {
  table *data = self->data;
  const int64_t cells = data->rows * data->columns;
  data->values = NEW_ARRAY(float, cells);
  for (int64_t at = 0; at < cells; ++at) data->values[at] = NAN;
  int64_t row = -1;
  for (const entry *at = self->entries; at < self->entries + self->count; ++at) {
    row += at->column == 0;
    *value_at(data, row, at->column) = at->value;
  }
}

bool read_libsvm(source *input, column_reader *columns, failure *why) {
  table *data = columns->data;
  // The width is not known yet, so the first plan is for the widest table there can be.
  data->columns = MAX_COLUMNS;
  bool ok = plan_columns(columns, true, why);
  data->columns = 0;
  libsvm_reader self = {.data = data, .common = columns, .why = why, .line = 1};
  ok = ok && feed(&self, input->bytes, input->length, input->is_last);
  while (ok && !input->is_last) {
    ok = advance_source(input, why) && feed(&self, input->bytes, input->length, input->is_last);
  }
  ok = ok && (self.rows_seen > 0 || REFUSE(why, "it has no rows of data")) &&
       check_density(&self, columns->request->known_features, why) &&
       plan_columns(columns, false, why);
  if (ok) {
    fill_dense_table(&self);
    finish_columns(columns);
  }
  free(self.entries);
  free(self.latest_lines);
  return ok;
}
