/* A wrapper of libcsv that adds line numbers, size limits and a way to stop. A record is one row of
 * the file, which spans several lines if a quoted cell holds line ends. */
#ifndef DEMO_INPUT_RECORDS_H
#define DEMO_INPUT_RECORDS_H

#include <csv.h>

#include "input/source.h"

typedef struct record_reader record_reader;

/* A callback returns false to stop the reading. Empty lines give no records. */
struct record_reader {
  bool (*on_cell)(record_reader *reader, const char *text, size_t length); /* ends with '\0' */
  bool (*on_record)(record_reader *reader);
  void *state;
  failure *why;
  bool keeps_spaces; /* do not trim spaces around unquoted cells */

  int64_t line;   /* where the current record starts, from 1 */
  int64_t column; /* of the current cell, from 0; in on_record, the number of cells */
  /* The delimiter is ' ', and the record began with a lone '#', which is not passed on. That is how
   * numpy.savetxt() writes a header or a comment. */
  bool is_comment;

  struct csv_parser parser;
  char *untabbed; /* if the delimiter is ' ': the current bytes, with spaces for tabs */
  bool is_in_quotes;
  bool has_seen_quote; /* until then no cell can hold a line end */
  int64_t quoted_line_ends;
  size_t record_bytes; /* its length so far, not counting the 64 KiB step in which it began */
  bool after_carriage_return, stopped;
};

/* Set the first five fields and zero the rest before this. */
void start_records(record_reader *reader, char delimiter);

/* False if a callback stopped it, or the text is malformed. */
bool feed_records(record_reader *reader, const char *bytes, size_t length, bool is_last);

void free_records(record_reader *reader);

/* Starts, feeds the whole of a source, and frees. */
bool read_records(record_reader *reader, char delimiter, source *input);

#endif
