/* A data file in memory, whatever its format was. */
#ifndef DEMO_INPUT_TABLE_H
#define DEMO_INPUT_TABLE_H

#include "support/failure.h"

enum { MAX_COLUMNS = 1 << 20 };

typedef struct table {
  int64_t rows, columns;
  float *values;  /* row-major; NaN is missing */
  char **names;   /* by column; NULL without a header */
  int64_t *lines; /* where each row was in the file; NULL if they count from 1 */
  int64_t title_lines;
} table;

static inline int64_t line_of(const table *data, int64_t row) {
  return data->lines ? data->lines[row] : row + 1;
}

/* For messages: `line 7, column 2 (mass)`. */
typedef struct place {
  char text[160];
} place;

place place_of(const table *data, int64_t line, int64_t column);

/* Fails unless the names are there for every column, distinct, and text that a model can hold. */
bool check_names(const table *data, int64_t header_line, failure *why);

/* Removes the columns that are not to be kept. */
void keep_columns(table *data, const bool *keep);

void free_table(table *data);

#endif
