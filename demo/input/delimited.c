#include "input/delimited.h"

#include <math.h>
#include <string.h>

#include "input/categories.h"
#include "input/dialect.h"
#include "input/number.h"
#include "input/records.h"
#include "support/heap.h"

/* A file has one decimal mark. --decimal or a comma as the delimiter sets it; otherwise the first
 * number that has a mark does. */
typedef struct decimal_mark {
  char mark;
  phrase first_use;
  bool is_certain; /* the mark cannot be a thousands separator */
} decimal_mark;

typedef struct column_state {
  int64_t first_number_line, first_word_line; /* 0 until there is one */
  int64_t newest_word_line;
  bool has_first_word_again;
} column_state;

typedef struct delimited_reader {
  const read_request *request;
  dialect layout;
  table *data;
  column_reader *common; /* what all formats share */
  word_list first_cells; /* held back until the record ends, and the columns can be planned */
  column_use *uses;      /* NULL until then */
  column_state *columns;
  bool is_blank;        /* the current record has had no value so far */
  int64_t used_columns; /* the columns up to the last that has had a value */
  int64_t fewest_cells, shortest_line;
  int64_t rows_seen, first_line, last_line; /* of all ranks' rows */
  int64_t first_missing_column;             /* in the first row, not counting skipped columns */
  int64_t value_capacity, line_capacity;
  decimal_mark decimal;
} delimited_reader;

static phrase current_place(const record_reader *reader, int64_t column) {
  return place_of(((const delimited_reader *)reader->state)->data, reader->line, column);
}

static bool check_mark(const record_reader *reader, int64_t column, const char *text,
                       const cell_value *cell) {
  decimal_mark *decimal = &((delimited_reader *)reader->state)->decimal;
  if (!decimal->mark) {
    decimal->mark = cell->mark;
    decimal->first_use = current_place(reader, column);
  }
  decimal->is_certain |= !cell->could_be_thousands;
  if (cell->mark == decimal->mark) return true;
  return REFUSE(reader->why,
                "%s: \"%.60s\" has a '%c', but the decimal mark is '%c', going by %s; use one mark "
                "throughout and no thousands separators, or pass --decimal",
                current_place(reader, column).text, text, cell->mark, decimal->mark,
                decimal->first_use.text);
}

/* The end of a message about a word in a column of numbers. */
static const char *hint_for_word(bool is_in_first_row) {
  if (is_in_first_row) return "; if the header was misjudged, give its line with --header";
  return "; if it stands for a missing value, list it in --missing";
}

static bool refuse_mixture(const delimited_reader *self, int64_t column, const char *word,
                           failure *why) {
  const column_state *state = &self->columns[column];
  const bool is_near_top = state->first_word_line == self->first_line;
  return REFUSE(why,
                "%s: \"%.60s\" is not a number, but line %" PRId64
                " has one there; correct it, or "
                "pass --categorical %" PRId64 " or --ignore %" PRId64 "%s",
                place_of(self->data, state->first_word_line, column).text, word,
                state->first_number_line, column, column, hint_for_word(is_near_top));
}

static bool take_number(const record_reader *reader, int64_t column, const char *text,
                        size_t length, const cell_value *cell, float *value) {
  delimited_reader *self = reader->state;
  if (!is_plain_number(self->common, column, cell->number) &&
      !(cell->is_exact && take_common_label(self->common, self->rows_seen, column, cell->number))) {
    const long double exact = exact_value(text, length);
    if (!take_exact_number(self->common, self->rows_seen, column, exact, value, reader->why)) {
      return false;
    }
    if (isnan(*value)) return true;
    if (isinf(*value)) {
      return REFUSE(reader->why, "%s: \"%.60s\" " TOO_LARGE, current_place(reader, column).text,
                    text);
    }
  }
  column_state *state = &self->columns[column];
  if (!state->first_number_line) state->first_number_line = reader->line;
  if (state->first_word_line) {
    return refuse_mixture(self, column, self->common->words[column].list.words[0], reader->why);
  }
  const bool is_settled = self->decimal.is_certain && cell->mark == self->decimal.mark;
  return is_settled || !cell->mark || check_mark(reader, column, text, cell);
}

static bool take_word(const record_reader *reader, int64_t column, const char *text, size_t length,
                      float *value) {
  delimited_reader *self = reader->state;
  column_state *state = &self->columns[column];
  if (self->uses[column] == AS_CODES) {
    return REFUSE(reader->why,
                  "%s: \"%.60s\" is a word, but the model does not store this feature's "
                  "categories; give their codes 0, 1, 2... instead",
                  current_place(reader, column).text, text);
  }
  const bool is_label = self->uses[column] == AS_ONE_OF_THE_LABELS;
  if (is_label || self->uses[column] == AS_NUMBERS) {
    return REFUSE(reader->why, "%s: \"%.60s\" is not a number, and %s%s",
                  current_place(reader, column).text, text,
                  is_label ? "several labels must all be numbers" : "this column takes numbers",
                  hint_for_word(self->rows_seen == 0));
  }
  if (!state->first_word_line) state->first_word_line = reader->line;
  if (state->first_number_line) return refuse_mixture(self, column, text, reader->why);
  dictionary *words = &self->common->words[column];
  const int64_t known = words->list.count;
  if (!enter_cell(self->request, self->data, reader->line, column, text, length, words, value,
                  reader->why)) {
    return false;
  }
  if (words->list.count > known) state->newest_word_line = reader->line;
  state->has_first_word_again |= known > 0 && *value == 0;
  return true;
}

static bool take_value(const record_reader *reader, int64_t column, const char *text,
                       size_t length) {
  delimited_reader *self = reader->state;
  const cell_value cell = read_cell_or_missing(&self->request->missing, text, length);
  if (cell.kind != CELL_EMPTY) {
    self->is_blank = false;
    if (column >= self->used_columns) self->used_columns = column + 1;
  }
  if (column >= self->data->columns)
    return true;  // check_width() deals with it at the record's end
  float *value = value_at(self->data, self->data->rows, column);
  const column_use use = self->uses[column];
  *value = use == SKIPPED ? NAN : cell.number;
  if (use == SKIPPED || cell.kind == CELL_EMPTY) return true;
  if (cell.kind == CELL_NUMBER && use != AS_WORDS) {
    return take_number(reader, column, text, length, &cell, value);
  }
  if (cell.kind == CELL_MISSING && (self->request->is_training || use != AS_WORDS)) return true;
  if (cell.kind == CELL_NUMBER && self->request->missing.number_count &&
      is_missing_number(self->common, column, cell.number, exact_value(text, length))) {
    *value = NAN;
    return true;
  }
  return take_word(reader, column, text, length, value);
}

static bool is_comment(const record_reader *reader) {
  return reader->is_comment &&
         reader->line != ((const delimited_reader *)reader->state)->layout.header_line;
}

static bool take_cell(record_reader *reader, const char *text, size_t length) {
  delimited_reader *self = reader->state;
  if (is_comment(reader)) return true;
  if (self->uses) return take_value(reader, reader->column, text, length);
  if (reader->line < self->layout.first_line) return true;
  size_t trimmed_length = length;
  const char *trimmed = trim_cell(text, &trimmed_length);
  const bool is_name = self->layout.header_line != NO_HEADER;
  add_word(&self->first_cells, is_name ? trimmed : text, is_name ? trimmed_length : length);
  if (trimmed_length > 0) self->used_columns = reader->column + 1;
  return true;
}

/* Rows may differ in their trailing delimiters. But a row must have a cell for every column that
 * holds values, and no value beyond the last column. */
static bool check_width(const record_reader *reader) {
  delimited_reader *self = reader->state;
  const table *data = self->data;
  if (self->rows_seen == 0 || reader->column < self->fewest_cells) {
    self->fewest_cells = reader->column;
    self->shortest_line = reader->line;
  }
  const bool is_long = self->used_columns > data->columns;
  const bool is_short = self->fewest_cells < self->used_columns ||
                        self->fewest_cells * MOST_CELLS_PER_VALUE < data->columns;
  if (!is_long && !is_short) return true;
  return REFUSE(reader->why,
                "line %" PRId64 " has %" PRId64 " cells, but the %s has %" PRId64
                "; if the layout was misjudged, see --header and --delimiter",
                is_long ? reader->line : self->shortest_line,
                is_long ? reader->column : self->fewest_cells,
                data->names.count ? "header" : "first row", data->columns);
}

static void make_room_for_a_row(delimited_reader *self) {
  table *data = self->data;
  data->values = reserve_array(data->values, &self->value_capacity,
                               (data->rows + 1) * data->columns, sizeof(float));
  data->lines = reserve_array(data->lines, &self->line_capacity, data->rows + 1, sizeof(int64_t));
}

static int64_t first_missing_column_in(const delimited_reader *self, const float *row) {
  int64_t column = 0;
  while (column < self->data->columns && (!isnan(row[column]) || self->uses[column] == SKIPPED))
    ++column;
  return column;
}

static bool end_row(const record_reader *reader) {
  delimited_reader *self = reader->state;
  table *data = self->data;
  const bool is_kept =
      !self->is_blank || (self->request->keeps_empty_rows && reader->column == data->columns);
  data->empty_rows += is_kept && self->is_blank;
  self->is_blank = true;
  if (!is_kept) return true;
  if (!check_width(reader) || !check_row_limit(self->rows_seen, reader->why)) return false;
  for (int64_t column = reader->column; column < data->columns; ++column) {
    *value_at(data, data->rows, column) = NAN;
  }
  if (self->rows_seen == 0) {
    self->first_line = reader->line;
    self->first_missing_column = first_missing_column_in(self, value_at(data, 0, 0));
  }
  self->last_line = reader->line;
  if (!is_my_row(self->rows_seen++)) return true;
  data->lines[data->rows++] = reader->line;
  make_room_for_a_row(self);
  return true;
}

/* Called for the header or, without one, the first row, which sets the number of columns. */
static bool start_table(const record_reader *reader) {
  delimited_reader *self = reader->state;
  table *data = self->data;
  data->columns = reader->column;
  const int64_t filled = self->layout.filled_columns;
  data->unfilled_columns = 0 < filled && filled < data->columns ? data->columns - filled : 0;
  self->columns = NEW_ARRAY(column_state, data->columns);
  make_room_for_a_row(self);
  if (data->header_line != NO_HEADER) data->names = copy_words(&self->first_cells);
  if (!plan_columns(self->common, false, reader->why)) return false;
  self->uses = self->common->plan.uses;
  if (data->header_line != NO_HEADER) return true;

  for (int64_t column = 0; column < data->columns; ++column) {
    const char *text = self->first_cells.words[column];
    if (!take_value(reader, column, text, strlen(text))) return false;
  }
  return end_row(reader);
}

static bool take_record(record_reader *reader) {
  delimited_reader *self = reader->state;
  if (reader->line < self->layout.first_line || is_comment(reader)) {
    ++self->data->title_lines;
    return true;
  }
  if (self->uses) return end_row(reader);
  if (self->layout.header_line != NO_HEADER) {
    return reader->line == self->layout.header_line
               ? start_table(reader)
               : REFUSE(reader->why, "--header is %" PRId64 ", but no record starts on that line",
                        self->layout.header_line);
  }
  if (self->used_columns > 0 ||
      (self->request->keeps_empty_rows && reader->column >= self->layout.filled_columns)) {
    return start_table(reader);
  }
  free_words(&self->first_cells);
  return true;
}

static bool check_decimal_mark(const delimited_reader *self, failure *why) {
  const decimal_mark *decimal = &self->decimal;
  const char usual_mark = self->layout.delimiter == ';' ? ',' : '.';
  if (!decimal->mark || decimal->mark == usual_mark || decimal->is_certain) return true;
  return REFUSE(why,
                "%s: the '%c' could separate thousands or decimals; remove thousands separators, "
                "or pass --decimal '%c'",
                decimal->first_use.text, decimal->mark, decimal->mark);
}

/* A header such as `species,2023,2024` passes for a row of data. It is suspected if the first row's
 * words appear nowhere else, although their column has few categories. */
static bool could_first_row_be_a_header(const delimited_reader *self) {
  enum { FEWEST_ROWS_PER_WORD = 10 };
  const table *data = self->data;
  if (self->request->text.header_line != HEADER_UNKNOWN || data->names.count) return false;
  if (self->first_missing_column < self->used_columns) return false;
  bool has_few_categories = false;
  for (int64_t column = 0; column < data->columns; ++column) {
    const int64_t words = data->categories.lists[column].count;
    if (words == 0 || self->uses[column] != AS_FOUND) continue;
    if (self->columns[column].has_first_word_again) return false;
    has_few_categories |= words * FEWEST_ROWS_PER_WORD <= self->rows_seen;
  }
  return has_few_categories;
}

static bool finish_table(delimited_reader *self, failure *why) {
  table *data = self->data;
  if (self->rows_seen == 0) return REFUSE(why, "it has no rows of data");
  data->unfilled_columns = data->columns - self->used_columns;
  finish_columns(self->common);
  for (int64_t column = 0; column < data->columns; ++column) {
    const column_state *state = &self->columns[column];
    const word_list *words = &self->common->words[column].list;
    if (self->uses[column] != AS_FOUND || words->count == 0) continue;
    if (!check_categories(data, column, words, state->first_word_line, why)) return false;
    if (state->newest_word_line == self->last_line &&
        is_word_for_total(words->words[words->count - 1])) {
      return REFUSE(
          why, "%s: the last row looks like a total; remove it, or pass --categorical %" PRId64,
          place_of(data, self->last_line, column).text, column);
    }
  }
  if (could_first_row_be_a_header(self)) return refuse_unclear_header(self->first_line, why);
  return check_decimal_mark(self, why);
}

bool read_delimited(source *input, column_reader *columns, failure *why) {
  const read_request *request = columns->request;
  table *data = columns->data;
  delimited_reader self = {.request = request, .data = data, .common = columns, .is_blank = true};
  if (!find_dialect(input, request, &self.layout, why)) return false;
  data->header_line = self.layout.header_line;
  if (request->text.decimal_mark) {
    self.decimal = (decimal_mark){request->text.decimal_mark, {"--decimal"}, true};
  } else if (self.layout.delimiter == ',') {
    self.decimal = (decimal_mark){'.', {"the commas between the cells"}, true};
  }
  record_reader reader = {.on_cell = take_cell,
                          .on_record = take_record,
                          .state = &self,
                          .why = why,
                          .keeps_spaces = request->keeps_spaces};
  const bool ok = read_records(&reader, self.layout.delimiter, input) && finish_table(&self, why);
  free(self.columns);
  free_words(&self.first_cells);
  return ok;
}
