/* A data file in memory, whatever its format was. */
#ifndef DEMO_INPUT_TABLE_H
#define DEMO_INPUT_TABLE_H

#include "input/size_limits.h"
#include "ranks/ranks.h"
#include "support/failure.h"
#include "support/words.h"

enum { NO_COLUMN = -1 };

typedef enum file_format { FORMAT_UNKNOWN, DELIMITED, LIBSVM, NPY } file_format;

/* By column: the words that its values 0, 1... stand for; empty where they are numbers. Columns
 * from `count` on have none, and so cost nothing. */
typedef struct category_lists {
  word_list *lists;
  int64_t count;
} category_lists;

category_lists new_categories(int64_t count);
const word_list *words_of(const category_lists *categories, int64_t column);
void free_categories(category_lists *categories);

typedef struct table {
  file_format format;
  int64_t rows, columns; /* under mpirun, the rows that this rank keeps */
  float *values;         /* row-major; NaN is missing */
  /* Only if it is sparse (CSR): where each row's values start, and each value's column. Columns
   * rise within a row, and those left out are missing. */
  int64_t *row_offsets;
  int32_t *value_columns;
  word_list names; /* by column; empty without a header */
  category_lists categories;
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

/* The index in `values` at which a row starts. */
static inline int64_t start_of_row(const table *data, int64_t row) {
  return data->row_offsets ? data->row_offsets[row] : row * data->columns;
}

/* The length of `values`. */
static inline int64_t stored_values(const table *data) { return start_of_row(data, data->rows); }

float *sparse_value_at(const table *data, int64_t row, int64_t column);

/* In a sparse table, a value that is missing must not be written to. */
static inline float *value_at(const table *data, int64_t row, int64_t column) {
  if (data->row_offsets) return sparse_value_at(data, row, column);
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
bool check_names(const table *data, const int32_t *columns, int64_t count, failure *why);

/* Rearranges the table so that column i is the old column sources[i], or all missing if that is
 * NO_COLUMN. The other columns are dropped. For a sparse table the sources must rise, and any
 * NO_COLUMN come last. */
void select_columns(table *data, const int32_t *sources, int64_t count);

/* Copies row `from` to the earlier row `to`. Those before `to` must be in place already. */
void move_row(table *data, int64_t from, int64_t to);

/* The columns, rising, that have a value on any rank. The caller frees them. Every rank must call
 * this. */
int32_t *find_filled_columns(const table *data, int64_t *count);

/* Makes a sparse table dense if it is full enough to be faster so. Every rank must call this. */
void make_dense_if_full(table *data);

void free_table(table *data);

#endif
