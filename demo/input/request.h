/* What a reader is told about a file, by the user and by the command that wants it. */
#ifndef DEMO_INPUT_REQUEST_H
#define DEMO_INPUT_REQUEST_H

#include "input/missing.h"
#include "input/table.h"

enum { HEADER_UNKNOWN = -1, NO_HEADER = 0 };

/* What the user can say where a file is ambiguous. */
typedef struct text_options {
  int64_t header_line; /* or NO_HEADER, or HEADER_UNKNOWN */
  char decimal_mark;   /* this and the rest are 0 if their flag was not given */
  char delimiter;      /* ' ' stands for any run of spaces and tabs */
  const char *encoding;
  const char *missing;
  file_format format;
} text_options;

/* One byte, as there may be a million. */
typedef enum __attribute__((packed)) column_use {
  AS_FOUND, /* numbers or words, but not both */
  AS_NUMBERS,
  AS_CODES, /* numbers, which stand for categories that the model does not name */
  AS_WORDS,
  SKIPPED /* never looked at */
} column_use;

typedef struct column_plan {
  column_use *uses;      /* by column; AS_FOUND at first */
  int64_t label, weight; /* NO_COLUMN at first */
  bool is_provisional;   /* the width is only an upper bound, and another call will follow */
} column_plan;

typedef struct request {
  text_options text;
  missing_values missing;
  /* If false, the file is read for a model, and words are kept as typed, even those that mean
   * missing, so that the caller can look them up among the model's categories. */
  bool is_training;
  word_list known_names;  /* a line that holds most of these is the header */
  int64_t known_features; /* of the model, if there is one */
  int64_t most_words;     /* distinct, in one column */
  bool keeps_empty_rows;  /* of bare delimiters */
  bool keeps_spaces;      /* round words that are not quoted */
  /* Fills in the plan, once the table has its format, columns and names. It may add notes. */
  bool (*plan)(void *state, table *data, column_plan *plan, failure *why);
  void *state;
} request;

#endif
