#include "input/libsvm.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "input/number.h"
#include "input/records.h"
#include "support/heap.h"

/* The table is dense, so a large one must not be nearly all gaps. */
enum { SMALL_TABLE_CELLS = 1 << 27, MOST_CELLS_AN_ENTRY = 100 };

/* Column 0, the label's, starts a row. */
typedef struct entry {
  int32_t column;
  float value;
} entry;

typedef struct reading {
  table *data;
  entry *entries;
  int64_t count, capacity, line_capacity;
  bool has_row, is_comment; /* of the current line */
} reading;

static bool refuse_token(const record_reader *reader, const char *text, size_t length,
                         const char *cause) {
  return REFUSE(reader->why, "line %" PRId64 ": \"%.*s\" %s", reader->line,
                (int)(length < 60 ? length : 60), text, cause);
}

static void add_entry(reading *self, int64_t column, float value) {
  self->entries = with_room(self->entries, &self->capacity, self->count + 1, sizeof(entry));
  self->entries[self->count++] = (entry){(int32_t)column, value};
  if (column >= self->data->columns) self->data->columns = column + 1;
}

static bool take_token(record_reader *reader, const char *text, size_t length) {
  reading *self = reader->state;
  table *data = self->data;
  size_t digits = 0;
  int64_t index = 0;
  for (; '0' <= text[digits] && text[digits] <= '9'; ++digits) {
    if (index < MAX_COLUMNS) index = 10 * index + (text[digits] - '0');
  }
  const bool is_pair = digits > 0 && text[digits] == ':';
  const size_t skipped = is_pair ? digits + 1 : 0;
  const cell_value cell = read_cell(text + skipped, length - skipped);
  if (cell.kind == CELL_TEXT || cell.kind == CELL_EMPTY || cell.mark == ',' ||
      (self->has_row && !is_pair)) {
    return refuse_token(reader, text, length,
                        "is not LibSVM's `label index:value ...` in numbers; if the file is a "
                        "table, pass --delimiter");
  }
  if (fabsf(cell.number) >= FLT_MAX) return refuse_token(reader, text, length, TOO_LARGE);
  if (is_pair && index + 1 >= MAX_COLUMNS) {
    return refuse_token(reader, text, length, "has an index above 1,048,574");
  }
  if (!self->has_row) {
    data->lines = with_room(data->lines, &self->line_capacity, data->rows + 1, sizeof(int64_t));
    data->lines[data->rows++] = reader->line;
    add_entry(self, 0, is_pair ? NAN : cell.number);
    self->has_row = true;
  }
  if (is_pair) add_entry(self, index + 1, cell.number);
  return true;
}

/* The cells are parted by spaces, and may still hold tabs. */
static bool take_cell(record_reader *reader, const char *text, size_t length) {
  reading *self = reader->state;
  for (const char *end = text + length; text < end && !self->is_comment; ++text) {
    const char *start = text;
    while (text < end && *text != '\t' && *text != '#') ++text;
    if (text > start && !take_token(reader, start, text - start)) return false;
    self->is_comment = *text == '#';
  }
  return true;
}

static bool end_line(record_reader *reader) {
  reading *self = reader->state;
  self->has_row = self->is_comment = false;
  return true;
}

static record_reader reader_into(reading *self, failure *why) {
  return (record_reader){.on_cell = take_cell, .on_record = end_line, .state = self, .why = why};
}

bool is_libsvm(const source *input) {
  enum { SAMPLE_BYTES = 4096 };
  table data = {0};
  reading self = {.data = &data};
  failure why = {""};
  record_reader reader = reader_into(&self, &why);
  start_records(&reader, ' ');
  const bool is_whole = input->length <= SAMPLE_BYTES;
  const bool is_clean =
      feed_records(&reader, input->bytes, is_whole ? input->length : SAMPLE_BYTES, is_whole);
  // A title such as "12:30 run" is a pair too, but has no label before it.
  const bool is_one = (data.columns > 1 && (is_clean || !isnan(self.entries[0].value))) ||
                      (data.rows == 1 && strstr(why.message, "\"qid:"));
  free_records(&reader);
  free(self.entries);
  free_table(&data);
  return is_one;
}

static bool spread_entries(const reading *self, failure *why) {
  table *data = self->data;
  const int64_t cells = data->rows * data->columns;
  if (cells > SMALL_TABLE_CELLS && cells / MOST_CELLS_AN_ENTRY > self->count) {
    return REFUSE(why,
                  "it is too sparse: %" PRId64 " rows of %" PRId64 " columns hold %" PRId64
                  " values, and above 2^27 cells 1 in %d must be filled",
                  data->rows, data->columns, self->count, MOST_CELLS_AN_ENTRY);
  }
  data->values = NEW_ARRAY(float, cells);
  for (int64_t at = 0; at < cells; ++at) data->values[at] = NAN;
  int64_t row = -1;
  for (const entry *at = self->entries; at < self->entries + self->count; ++at) {
    row += at->column == 0;
    float *value = value_at(data, row, at->column);
    if (!isnan(*value)) {
      return REFUSE(why, "line %" PRId64 " has index %d twice", line_of(data, row), at->column - 1);
    }
    *value = at->value;
  }
  return true;
}

bool read_libsvm(source *input, table *data, failure *why) {
  *data = (table){.format = LIBSVM};
  reading self = {.data = data};
  record_reader reader = reader_into(&self, why);
  const bool ok = read_records(&reader, ' ', input) && spread_entries(&self, why);
  free(self.entries);
  return ok;
}
