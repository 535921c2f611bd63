/* A reader's instructions: the user's flags, and what the command needs from the file. */
#ifndef DEMO_INPUT_REQUEST_H
#define DEMO_INPUT_REQUEST_H

#include "input/missing.h"
#include "input/table.h"

enum { HEADER_UNKNOWN = -1, NO_HEADER = 0 };

/* The flags that say how to read a file. */
typedef struct text_options {
  int64_t header_line; /* or NO_HEADER, or HEADER_UNKNOWN */
  char decimal_mark;   /* this and the rest are 0 if their flag was not given */
  char delimiter;      /* ' ' stands for any run of spaces and tabs */
  const char *encoding;
  const char *missing;
  file_format format;
} text_options;

/* One byte, as there may be millions. */
typedef enum __attribute__((packed)) column_use {
  AS_FOUND, /* numbers or words, whichever it holds, but not both */
  AS_NUMBERS,
  AS_ONE_OF_THE_LABELS, /* numbers, as several labels cannot be classes */
  AS_CODES,             /* numbers, which stand for categories that the model does not name */
  AS_WORDS,
  SKIPPED /* its cells are not checked */
} column_use;

typedef struct column_plan {
  column_use *uses;      /* by column; AS_FOUND at first */
  int64_t label, weight; /* NO_COLUMN at first; so is `label` if there are several */
  bool is_provisional;   /* the width is only an upper bound, and another call will follow */
} column_plan;

static inline bool is_feature(const column_plan *plan, int64_t column) {
  const column_use use = plan->uses[column];
  return column != plan->label && column != plan->weight && use != SKIPPED &&
         use != AS_ONE_OF_THE_LABELS;
}

typedef struct read_request {
  text_options text;
  missing_values missing;
  /* If false, the file is read for a model, and words are kept as typed, even those that mean
   * missing, so that the caller can look them up among the model's categories. */
  bool is_training;
  word_list known_names; /* a line that holds `header_names` of these is the header */
  int64_t header_names;
  int64_t most_words;    /* the limit on the distinct words in one column */
  bool keeps_empty_rows; /* a line of only delimiters is a row of missing values */
  bool keeps_spaces;     /* spaces around an unquoted word are part of it */
  /* The file may be one column of categories such as "Group 1", so blanks are no sign of cells. */
  bool may_be_one_column_with_blanks;
  /* Fills in the plan, once the table has its format, columns and names. It may add notes. */
  bool (*plan)(void *state, table *data, column_plan *plan, failure *why);
  void *state;
} read_request;

#endif
