#include "input/dialect.h"

#include "input/number.h"
#include "input/records.h"

enum { SAMPLE_RECORDS = 200 };

typedef struct outline {
  int64_t line, cells;
  int64_t numbers, texts;
  int64_t extent; /* the cells up to the last that is not empty */
  bool starts_with_text;
} outline;

/* The first records that are not blank, under one delimiter. */
typedef struct sample {
  outline records[SAMPLE_RECORDS];
  int count;
} sample;

static bool note_cell(record_reader *reader, const char *text, size_t length) {
  sample *seen = reader->state;
  outline *record = &seen->records[seen->count];
  const cell_kind kind = read_cell(text, length).kind;
  if (kind == CELL_EMPTY) return true;
  if (record->extent == 0) record->starts_with_text = kind == CELL_TEXT;
  record->extent = reader->column + 1;
  record->numbers += kind == CELL_NUMBER;
  record->texts += kind == CELL_TEXT;
  return true;
}

static bool note_record(record_reader *reader) {
  sample *seen = reader->state;
  outline *record = &seen->records[seen->count];
  record->line = reader->line;
  record->cells = reader->column;
  seen->count += record->extent > 0;
  return seen->count < SAMPLE_RECORDS;
}

static sample take_sample(const source *input, char delimiter) {
  sample seen = {0};
  failure left_for_the_real_reading;
  record_reader reader = {.on_cell = note_cell,
                          .on_record = note_record,
                          .state = &seen,
                          .why = &left_for_the_real_reading};
  start_records(&reader, delimiter);
  feed_records(&reader, input->bytes, input->length, input->is_last);
  free_records(&reader);
  return seen;
}

/* The right delimiter is the one that frees the most cells that are not text. */
static int64_t freed_cells(const sample *seen) {
  int64_t cells = 0;
  for (const outline *record = seen->records; record < seen->records + seen->count; ++record) {
    if (record->cells > 1) cells += record->cells - record->texts;
  }
  return cells;
}

/* The commonest number of cells among the records that hold a number. */
static int64_t usual_width(const sample *seen) {
  int64_t width = 0, most_votes = 0;
  for (int i = 0; i < seen->count; ++i) {
    int votes = 0;
    for (int j = 0; j < seen->count; ++j) {
      votes += seen->records[j].numbers > 0 && seen->records[j].cells == seen->records[i].cells;
    }
    if (votes >= most_votes) {
      most_votes = votes;
      width = seen->records[i].cells;
    }
  }
  return width;
}

/* A title may hold a number, as in "Census, 2024", but then it stops short of the last column. */
static bool could_be_above_data(const outline *record, int64_t width) {
  return record->starts_with_text && (record->numbers == 0 || record->extent < width);
}

/* Of the records above the data, the first that comes closest to naming each column. */
static int64_t find_header(const sample *seen) {
  const int64_t width = usual_width(seen);
  int64_t line = NO_HEADER, least_misfit = INT64_MAX;
  for (int i = 0; i < seen->count && could_be_above_data(&seen->records[i], width); ++i) {
    const outline *record = &seen->records[i];
    const int64_t misfit = imaxabs(record->texts - width);
    if (record->numbers == 0 && record->texts > 1 && misfit < least_misfit) {
      least_misfit = misfit;
      line = record->line;
    }
  }
  return line;
}

/* With no header to end it, a title is only what cannot be data: lines of one cell of text. */
static int64_t find_first_data(const sample *seen) {
  for (const outline *record = seen->records; record < seen->records + seen->count; ++record) {
    if (record->extent > 1 || !record->starts_with_text) return record->line;
  }
  return 1;
}

dialect find_dialect(const source *input, int64_t header_line) {
  dialect found = {.delimiter = ',', .header_line = header_line, .first_line = header_line};
  int64_t most_freed = 0;
  // The comma comes last and loses ties, since in 1,5;2,5 it frees two numbers as well.
  for (const char *delimiter = "\t;,"; *delimiter; ++delimiter) {
    const sample seen = take_sample(input, *delimiter);
    if (freed_cells(&seen) > most_freed) {
      most_freed = freed_cells(&seen);
      found.delimiter = *delimiter;
    }
  }
  if (header_line == HEADER_UNKNOWN) {
    const sample seen = take_sample(input, found.delimiter);
    found.header_line = find_header(&seen);
    found.first_line = found.header_line != NO_HEADER ? found.header_line : find_first_data(&seen);
  }
  return found;
}
