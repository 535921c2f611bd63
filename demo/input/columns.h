/* What the readers of all formats do with a number once they know its column.
 *
 * Nearly every number is just stored as a float. The others need their exact value: a label or a
 * category, a number that --missing lists, or one so large that floats skip whole numbers. A reader
 * asks is_plain_number() about each, and passes the others to take_exact_number(). */
#ifndef DEMO_INPUT_COLUMNS_H
#define DEMO_INPUT_COLUMNS_H

#include <math.h>

#include "input/label_set.h"
#include "input/request.h"
#include "support/dictionary.h"

enum { MOST_MERGE_NOTES = 5 };

/* Set the first two fields, and zero the rest. */
typedef struct column_reader {
  const read_request *request;
  table *data;
  bool is_float32; /* the file holds floats, whose shortest text names a class or category */

  column_plan plan;
  dictionary *words; /* by column, up to the last that may hold words */
  int64_t word_columns;
  label_set labels;
  int64_t collected_column; /* the label's, for as long as it may hold classes; or NO_COLUMN */

  /* The search for different whole numbers that round to the same float. */
  float large_magnitude; /* infinite once the search is over */
  int64_t large_count;
  struct large_number *recent;
  int64_t merging_columns[MOST_MERGE_NOTES], merging_count;
} column_reader;

/* Runs the request's plan. The table must have its format, columns and names. */
bool plan_columns(column_reader *self, bool is_provisional, failure *why);

/* The two halves of is_plain_number(), for a reader that checks a whole column or chunk at once. */
static inline bool is_plain_value(const column_reader *self, float value) {
  return fabsf(value) < self->large_magnitude && !is_missing_float(&self->request->missing, value);
}

static inline bool is_plain_column(const column_reader *self, int64_t column) {
  return self->plan.uses[column] != AS_WORDS && column != self->collected_column;
}

static inline bool is_plain_number(const column_reader *self, int64_t column, float value) {
  return is_plain_value(self, value) && is_plain_column(self, column);
}

/* Whether --missing covers this number. As in XGBoost it covers only features, since a label or a
 * weight of 0 is still meant under --missing 0. It does cover infinity in any column. */
bool is_missing_number(const column_reader *self, int64_t column, float value, long double exact);

/* `*value` is the nearest float. It may be changed to NaN, or to the number of a category's word.
 * The caller refuses it if it is still infinite. `file_row` counts the rows of all ranks. */
bool take_exact_number(column_reader *self, int64_t file_row, int64_t column, long double exact,
                       float *value, failure *why);

/* A shortcut for the commonest labels. If `value`, which must not have been rounded, is a small
 * whole label that has been seen before, this takes it and returns true. */
static inline bool take_common_label(column_reader *self, int64_t file_row, int64_t column,
                                     float value) {
  return column == self->collected_column && add_common_label(&self->labels, file_row, value);
}

/* Gives the table its categories and distinct labels, once it has all its values. */
void finish_columns(column_reader *self);

void free_column_reader(column_reader *self);

#endif
