/* The words and numbers that stand for a missing value. An empty cell is always missing. */
#ifndef DEMO_INPUT_MISSING_H
#define DEMO_INPUT_MISSING_H

#include "input/number.h"
#include "support/words.h"

typedef struct missing_number {
  float rounded;
  long double exact;
} missing_number;

/* All zeros is the default list: NA, NaN, null and the like, and no numbers. */
typedef struct missing_values {
  word_list words;         /* as given to --missing, numbers included */
  missing_number *numbers; /* those of the words that are numbers */
  int64_t number_count;
} missing_values;

/* From the value of --missing or, if that is NULL, from the words that a model has stored. `stored`
 * may be NULL too. */
missing_values choose_missing_values(const char *flag, const word_list *stored);

/* Ignores letter case, and spaces around the text. */
bool is_missing_word(const missing_values *missing, const char *text, size_t length);

/* For numeric features, which XGBoost also compares as floats. */
static inline bool is_missing_float(const missing_values *missing, float value) {
  for (int64_t i = 0; i < missing->number_count; ++i) {
    if (missing->numbers[i].rounded == value) return true;
  }
  return false;
}

/* For categories, which are never rounded. */
bool is_missing_category(const missing_values *missing, long double value);

/* A number on the list stays a CELL_NUMBER, because it is missing only in feature columns. */
static inline cell_value read_cell_or_missing(const missing_values *missing, const char *text,
                                              size_t length) {
  cell_value cell;
  read_cell_into(text, length, &cell);
  if (cell.kind == CELL_TEXT && is_missing_word(missing, text, length)) cell.kind = CELL_MISSING;
  return cell;
}

void free_missing_values(missing_values *missing);

#endif
