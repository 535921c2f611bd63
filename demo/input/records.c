#include "input/records.h"

#include <string.h>

#include "support/heap.h"

/* libcsv cannot be interrupted, so it is given only this much at a time. */
enum { STEP_BYTES = 1 << 16 };

static bool refuse_malformed(record_reader *reader, const char *cause) {
  if (csv_error(&reader->parser) == CSV_ENOMEM) out_of_memory();
  return REFUSE(reader->why, "line %" PRId64 ", column %" PRId64 ": %s", reader->line,
                reader->column, cause);
}

static bool refuse_long_cell(record_reader *reader) {
  return refuse_malformed(reader, "the cell is longer than 1 MiB; is a quote left open?");
}

static void end_cell(void *cell, size_t length, void *state) {
  record_reader *reader = state;
  const char *text = cell;
  if (reader->stopped) return;
  reader->stopped = length > MAX_CELL_BYTES ? !refuse_long_cell(reader)
                    : reader->column < MAX_COLUMNS
                        ? !reader->on_cell(reader, text, length)
                        : !REFUSE(reader->why, "line %" PRId64 " has more than %d columns",
                                  reader->line, MAX_COLUMNS);
  for (size_t i = 0; reader->has_seen_quote && i < length; ++i) {
    if ((unsigned char)text[i] > '\r') continue;
    reader->quoted_line_ends += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');
  }
  ++reader->column;
}

/* libcsv finds a cell between every two blanks of a run, and passes it as NULL. */
static void end_cell_between_blanks(void *cell, size_t length, void *state) {
  record_reader *reader = state;
  if (!cell) return;
  if (reader->column == 0 && !reader->is_comment && !strcmp(cell, "#")) {
    reader->is_comment = true;
  } else {
    end_cell(cell, length, state);
  }
}

static void end_record(int terminator, void *state) {
  record_reader *reader = state;
  if (reader->stopped) return;
  const bool completes_crlf = terminator == '\n' && reader->after_carriage_return &&
                              reader->column == 0 && !reader->is_comment;
  if (reader->column > 0) reader->stopped = !reader->on_record(reader);
  reader->line += reader->quoted_line_ends + !completes_crlf;
  reader->column = reader->quoted_line_ends = 0;
  reader->record_bytes = 0;
  reader->is_comment = false;
  reader->after_carriage_return = terminator == '\r';
}

static int is_never_space(unsigned char c) {
  (void)c;
  return 0;
}

void start_records(record_reader *reader, char delimiter) {
  const bool splits_at_blanks = delimiter == ' ';
  reader->line = 1;
  csv_init(&reader->parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL |
                                (splits_at_blanks ? CSV_EMPTY_IS_NULL : 0));
  csv_set_delim(&reader->parser, (unsigned char)delimiter);
  csv_set_blk_size(&reader->parser, STEP_BYTES);
  if (reader->keeps_spaces) csv_set_space_func(&reader->parser, is_never_space);
  if (splits_at_blanks) reader->untabbed = NEW_ARRAY(char, STEP_BYTES);
}

/* libcsv takes only one delimiter, so tabs outside quotes are turned into spaces. */
static const char *untab(record_reader *reader, const char *bytes, size_t length) {
  bool is_in_quotes = reader->is_in_quotes;
  char *to = reader->untabbed;
  for (size_t i = 0; i < length; ++i) {
    is_in_quotes ^= bytes[i] == '"';
    to[i] = (char)(bytes[i] == '\t' && !is_in_quotes ? ' ' : bytes[i]);
  }
  reader->is_in_quotes = is_in_quotes;
  return to;
}

static bool refuse_zero_byte(record_reader *reader) {
  return refuse_malformed(
      reader,
      "a zero byte is not UTF-8 text; for a spreadsheet's Unicode text, pass --encoding UTF-16");
}

bool feed_records(record_reader *reader, const char *bytes, size_t length, bool is_last) {
  struct csv_parser *parser = &reader->parser;
  void (*on_cell)(void *, size_t, void *) = reader->untabbed ? end_cell_between_blanks : end_cell;
  for (size_t done = 0; done < length; done += STEP_BYTES) {
    const size_t step = length - done < STEP_BYTES ? length - done : STEP_BYTES;
    const char *zero = memchr(bytes + done, '\0', step);
    const size_t clean = zero ? (size_t)(zero - (bytes + done)) : step;
    reader->record_bytes += step;
    reader->has_seen_quote = reader->has_seen_quote || memchr(bytes + done, '"', step);
    const char *text = reader->untabbed ? untab(reader, bytes + done, clean) : bytes + done;
    const size_t parsed = csv_parse(parser, text, clean, on_cell, end_record, reader);
    if (reader->stopped) return false;
    if (zero && parsed == clean) return refuse_zero_byte(reader);
    if (parsed < step) {
      return refuse_malformed(
          reader, "a quote is out of place; quote the whole cell, and double any quote inside it");
    }
    // The buffer grows a step at a time, so this catches only a cell that has not ended yet.
    if (csv_get_buffer_size(parser) > MAX_CELL_BYTES + STEP_BYTES) return refuse_long_cell(reader);
    if (reader->record_bytes > MAX_LINE_BYTES) return refuse_long_line(reader->line, reader->why);
  }
  if (is_last && csv_fini(parser, on_cell, end_record, reader) != 0) {
    return refuse_malformed(reader, "a quote is never closed");
  }
  return !reader->stopped;
}

void free_records(record_reader *reader) {
  csv_free(&reader->parser);
  free(reader->untabbed);
}

bool read_records(record_reader *reader, char delimiter, source *input) {
  start_records(reader, delimiter);
  bool ok = feed_records(reader, input->bytes, input->length, input->is_last);
  while (ok && !input->is_last) {
    ok = advance_source(input, reader->why) &&
         feed_records(reader, input->bytes, input->length, input->is_last);
  }
  free_records(reader);
  return ok;
}
