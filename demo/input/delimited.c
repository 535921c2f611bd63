#include "input/delimited.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "input/number.h"
#include "input/records.h"
#include "support/heap.h"

/* A file has one decimal mark. Its first use fixes it, unless the user or the delimiter has. */
typedef struct decimal_mark {
  char mark;
  place first_use;
  bool is_proven; /* some number cannot be read as thousands */
} decimal_mark;

typedef struct reading {
  dialect shape;
  table *data;
  bool has_width;       /* the header or the first row has set data->columns */
  bool is_blank;        /* the current record, so far */
  int64_t used_columns; /* up to the last with anything in it */
  int64_t fewest_cells, shortest_line;
  int64_t name_capacity, value_capacity, line_capacity;
  decimal_mark decimal;
} reading;

static bool refuse_cell(const record_reader *reader, const char *text, const char *cause) {
  const reading *self = reader->state;
  return REFUSE(
      reader->why, "%s: \"%.60s\" %s%s", place_of(self->data, reader->line, reader->column).text,
      text, cause,
      self->data->rows == 0 ? "; if the header was misjudged, give its line with --header" : "");
}

static bool check_mark(const record_reader *reader, const char *text, cell_value cell) {
  reading *self = reader->state;
  decimal_mark *decimal = &self->decimal;
  if (!decimal->mark) {
    decimal->mark = cell.mark;
    decimal->first_use = place_of(self->data, reader->line, reader->column);
  }
  decimal->is_proven |= !cell.could_be_thousands;
  if (cell.mark == decimal->mark) return true;
  return REFUSE(reader->why,
                "%s: \"%.60s\" has a '%c', but the decimal mark is '%c', going by %s; use one mark "
                "throughout, and no thousands separators",
                place_of(self->data, reader->line, reader->column).text, text, cell.mark,
                decimal->mark, decimal->first_use.text);
}

static bool add_value(record_reader *reader, const char *text, cell_value cell) {
  reading *self = reader->state;
  table *data = self->data;
  if (cell.kind == CELL_TEXT) return refuse_cell(reader, text, "is not a number");
  // Not even FLT_MAX itself, as every value needs a finite cut above it.
  if (fabsf(cell.number) >= FLT_MAX) {
    return refuse_cell(reader, text, "is infinite, or too large for a 32-bit float");
  }
  if (cell.mark && !check_mark(reader, text, cell)) return false;
  const int64_t at = data->rows * data->columns + reader->column;
  data->values = with_room(data->values, &self->value_capacity, at + 1, sizeof(float));
  data->values[at] = cell.number;
  return true;
}

static void add_name(reading *self, const char *text, size_t length) {
  table *data = self->data;
  for (; length > 0 && *text == ' '; --length) ++text;
  while (length > 0 && text[length - 1] == ' ') --length;
  data->names = with_room(data->names, &self->name_capacity, data->columns + 1, sizeof(char *));
  data->names[data->columns++] = allocated(strndup(text, length));
}

static bool take_cell(record_reader *reader, const char *text, size_t length) {
  reading *self = reader->state;
  if (reader->line < self->shape.first_line) return true;
  if (reader->column == MAX_COLUMNS) {
    return REFUSE(reader->why, "line %" PRId64 " has more than %d columns", reader->line,
                  MAX_COLUMNS);
  }
  const cell_value cell = read_cell(text, length);
  if (cell.kind != CELL_EMPTY) {
    self->is_blank = false;
    if (reader->column >= self->used_columns) self->used_columns = reader->column + 1;
  }
  if (reader->line != self->shape.header_line) return add_value(reader, text, cell);
  add_name(self, text, length);
  return true;
}

/* A delimiter may trail some lines and not others, but no row may lack a value or add one. */
static bool check_width(const record_reader *reader) {
  reading *self = reader->state;
  const table *data = self->data;
  if (data->rows == 0 || reader->column < self->fewest_cells) {
    self->fewest_cells = reader->column;
    self->shortest_line = reader->line;
  }
  const bool is_long = self->used_columns > data->columns;
  if (!is_long && self->fewest_cells >= self->used_columns) return true;
  return REFUSE(reader->why, "line %" PRId64 " has %" PRId64 " cells, but the %s has %" PRId64,
                is_long ? reader->line : self->shortest_line,
                is_long ? reader->column : self->fewest_cells, data->names ? "header" : "first row",
                data->columns);
}

static bool take_record(record_reader *reader) {
  reading *self = reader->state;
  table *data = self->data;
  const bool is_blank = self->is_blank;
  self->is_blank = true;
  data->title_lines += reader->line < self->shape.first_line;
  if (is_blank && reader->line != self->shape.header_line) return true;

  if (!self->has_width) data->columns = reader->column;
  self->has_width = true;
  if (reader->line == self->shape.header_line) return true;
  if (!check_width(reader)) return false;
  data->values = with_room(data->values, &self->value_capacity, (data->rows + 1) * data->columns,
                           sizeof(float));
  for (int64_t column = reader->column; column < data->columns; ++column) {
    data->values[data->rows * data->columns + column] = NAN;
  }
  data->lines = with_room(data->lines, &self->line_capacity, data->rows + 1, sizeof(int64_t));
  data->lines[data->rows++] = reader->line;
  return true;
}

static bool read_records(source *input, reading *self, failure *why) {
  record_reader reader = {
      .on_cell = take_cell, .on_record = take_record, .state = self, .why = why};
  start_records(&reader, self->shape.delimiter);
  bool ok = feed_records(&reader, input->bytes, input->length, input->is_last);
  while (ok && !input->is_last) {
    ok = advance_source(input, why) &&
         feed_records(&reader, input->bytes, input->length, input->is_last);
  }
  free_records(&reader);
  return ok;
}

static void drop_trailing_columns(table *data, int64_t used_columns) {
  if (used_columns == data->columns) return;
  bool *keep = NEW_ARRAY(bool, data->columns);
  memset(keep, true, used_columns);
  keep_columns(data, keep);
  free(keep);
}

bool read_delimited(source *input, text_options options, table *data, failure *why) {
  *data = (table){0};
  reading self = {
      .shape = find_dialect(input, options.header_line), .data = data, .is_blank = true};
  if (options.decimal_mark) {
    self.decimal = (decimal_mark){options.decimal_mark, {"--decimal"}, true};
  } else if (self.shape.delimiter == ',') {
    self.decimal = (decimal_mark){'.', {"the commas between the cells"}, true};
  }
  if (!read_records(input, &self, why)) return false;

  if (self.shape.header_line != NO_HEADER && !data->names) {
    return REFUSE(why, "--header is %" PRId64 ", but no record starts on that line",
                  self.shape.header_line);
  }
  if (data->rows == 0) return REFUSE(why, "it has no rows of data");
  const char usual_mark = self.shape.delimiter == ';' ? ',' : '.';
  if (self.decimal.mark && self.decimal.mark != usual_mark && !self.decimal.is_proven) {
    return REFUSE(why,
                  "%s: the '%c' could separate thousands or decimals; remove thousands separators, "
                  "or pass --decimal '%c'",
                  self.decimal.first_use.text, self.decimal.mark, self.decimal.mark);
  }
  drop_trailing_columns(data, self.used_columns);
  return !data->names || check_names(data, self.shape.header_line, why);
}
