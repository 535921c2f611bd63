/* A data file in memory, whatever its format was. */
#ifndef DEMO_INPUT_TABLE_H
#define DEMO_INPUT_TABLE_H

#include "input/size_limits.h"
#include "ranks/ranks.h"
#include "support/failure.h"
#include "support/words.h"

enum { NO_COLUMN = -1 };

typedef enum file_format { FORMAT_UNKNOWN, DELIMITED, LIBSVM, NPY } file_format;

typedef struct table {
  file_format format;
  int64_t rows, columns; /* under mpirun, the rows that this rank keeps */
  float *values;         /* row-major; NaN is missing */
  word_list names;       /* by column; empty without a header */
  /* By column: the words that its values 0, 1... stand for; empty where they are numbers. */
  word_list *categories;
  int64_t *lines; /* where each row was in the file; NULL if every line is a row */
  int64_t header_line, title_lines;
  int64_t empty_rows;       /* lines of only delimiters that were kept as rows */
  int64_t unfilled_columns; /* empty columns at the end, perhaps just trailing delimiters */
  /* For a training file with at most MAX_CLASSES distinct numbers as labels: those numbers in
   * rising order, not rounded to floats, and each row's index among them. Otherwise empty. */
  word_list distinct_labels;
  uint16_t *label_ranks;
  word_list notes; /* what the user should know about how the file was read */
} table;

__attribute__((format(printf, 2, 3))) void add_note(table *data, const char *format, ...);

/* pandas and R write the row index as a first column with no name. */
static inline bool has_row_index(const table *data) {
  return data->names.count > 1 && !*data->names.words[0];
}

/* The index by which flags name a column. LibSVM's own indices do not count the label. */
static inline int64_t flag_index_of(const table *data, int64_t column) {
  return column - (data->format == LIBSVM);
}

static inline int64_t line_of(const table *data, int64_t row) {
  return data->lines ? data->lines[row] : file_row_of(row) + 1;
}

/* Every rank must call this. */
static inline int64_t rows_in_all(const table *data) { return sum_over_ranks(data->rows); }

static inline float *value_at(const table *data, int64_t row, int64_t column) {
  return &data->values[row * data->columns + column];
}

/* A short string that can be returned by value, for use in a message. */
typedef struct phrase {
  char text[200];
} phrase;

/* For messages: `line 7, column 2 (mass)`. */
phrase place_of(const table *data, int64_t line, int64_t column);

/* The place of the first value of a column that equals `value`. Every rank must call this. */
phrase first_place_of(const table *data, int64_t column, float value);

/* Ends a check that each rank has made on its own rows. `row` is the first row that failed, with
 * its message in `why`, or `data->rows` if none did. Every rank gets the message of the earliest
 * line in the file, as in a run without MPI. Returns true if no row failed. Every rank must call
 * this. */
bool share_first_error(const table *data, int64_t row, failure *why);

/* Fails at the first row past the limit. Text files do not state their length in advance. */
static inline bool check_row_limit(int64_t rows_seen, failure *why) {
  return rows_seen < MAX_ROWS || REFUSE(why, "it has more than %" PRId64 " rows", MAX_ROWS);
}

bool is_utf8(const char *text);

/* Fails if a name of these columns is empty, repeated, or not text that XGBoost's JSON can hold. */
bool check_names(const table *data, const int64_t *columns, int64_t count, failure *why);

/* Rearranges the table so that column i is the old column sources[i], or all missing if that is
 * NO_COLUMN. The other columns are dropped. */
void select_columns(table *data, const int64_t *sources, int64_t count);

void free_table(table *data);

#endif
