#include "input/columns.h"

#include <string.h>

#include "input/categories.h"
#include "support/float_text.h"
#include "support/heap.h"
#include "support/smaller.h"

/* Floats hold every whole number up to here. */
#define LARGEST_EXACT_FLOAT 0x1p24f

/* The search for merged numbers is bounded, as it parses each number a second time. */
enum { RECENT_BITS = 14, MOST_LARGE_NUMBERS = 1 << 16 };

typedef struct large_number {
  long double exact;
  int64_t column;
  float rounded;
} large_number;

bool plan_columns(column_reader *self, bool is_provisional, failure *why) {
  const read_request *request = self->request;
  const int64_t columns = self->data->columns;
  free(self->plan.uses);
  self->plan = (column_plan){NEW_ARRAY(column_use, columns), NO_COLUMN, NO_COLUMN, is_provisional};
  if (!request->plan(request->state, self->data, &self->plan, why)) return false;
  self->collected_column = request->is_training ? self->plan.label : NO_COLUMN;
  self->large_magnitude = request->is_training ? LARGEST_EXACT_FLOAT : INFINITY;
  if (self->words) return true;
  int64_t count = self->data->format == DELIMITED ? columns : 0;
  const column_use *uses = self->plan.uses;
  for (const column_use *next; (next = memchr(uses + count, AS_WORDS, columns - count));) {
    count = next - uses + 1;
  }
  self->word_columns = count;
  self->words = NEW_ARRAY(dictionary, count);
  return true;
}

bool is_missing_number(const column_reader *self, int64_t column, float value, long double exact) {
  const missing_values *missing = &self->request->missing;
  if (!is_feature(&self->plan, column) && !isinf(value)) return false;
  if (self->plan.uses[column] != AS_WORDS) return is_missing_float(missing, value);
  return self->request->is_training && is_missing_category(missing, exact);
}

static void note_merge(column_reader *self, const large_number *a, const large_number *b) {
  for (int64_t i = 0; i < self->merging_count; ++i) {
    if (self->merging_columns[i] == a->column) return;
  }
  if (self->merging_count == MOST_MERGE_NOTES) return;
  self->merging_columns[self->merging_count++] = a->column;
  const int64_t index = flag_index_of(self->data, a->column);
  add_note(self->data,
           "float32 merges %s and %s in column %" PRId64
           "; if such numbers are codes, pass --categorical %" PRId64,
           format_exact(a->exact).text, format_exact(b->exact).text, index, index);
}

/* Compares a number with the last one that had the same hash of float and column. */
static void look_for_merge(column_reader *self, large_number number) {
  if (++self->large_count == MOST_LARGE_NUMBERS) self->large_magnitude = INFINITY;
  if (number.exact != truncl(number.exact)) return;
  if (!self->recent) self->recent = NEW_ARRAY(large_number, 1 << RECENT_BITS);
  uint32_t bits;
  memcpy(&bits, &number.rounded, sizeof bits);
  const uint64_t hash = ((uint64_t)number.column << 32 | bits) * UINT64_C(0x9e3779b97f4a7c15);
  large_number *last = &self->recent[hash >> (64 - RECENT_BITS)];
  if (last->column == number.column && last->rounded == number.rounded &&
      last->exact != number.exact) {
    note_merge(self, last, &number);
  }
  *last = number;
}

static bool take_category(column_reader *self, int64_t column, long double exact, float *value,
                          failure *why) {
  const float_text word = self->is_float32 ? format_float(*value + 0.0f) : format_exact(exact);
  const int64_t number = enter_word(&self->words[column], word.text, strlen(word.text));
  const int64_t most = self->request->most_words, index = flag_index_of(self->data, column);
  *value = (float)number;
  return number < most || REFUSE(why, "column %" PRId64 " " TOO_MANY_WORDS, index, most, index);
}

bool take_exact_number(column_reader *self, int64_t file_row, int64_t column, long double exact,
                       float *value, failure *why) {
  const bool is_ignored_infinity = self->plan.uses[column] == SKIPPED && isinf(*value);
  if (is_ignored_infinity || is_missing_number(self, column, *value, exact)) *value = NAN;
  if (!isfinite(*value)) return true;
  if (self->plan.uses[column] == AS_WORDS) return take_category(self, column, exact, value, why);
  if (column == self->collected_column && !add_label(&self->labels, file_row, exact)) {
    self->collected_column = NO_COLUMN;
  }
  if (fabsf(*value) >= self->large_magnitude && is_feature(&self->plan, column)) {
    look_for_merge(self, (large_number){exact, column, *value});
  }
  return true;
}

void finish_columns(column_reader *self) {
  table *data = self->data;
  data->categories = new_categories(smaller(self->word_columns, data->columns));
  for (int64_t column = 0; column < data->categories.count; ++column) {
    rank_words(data, column, &self->words[column]);
  }
  store_labels(&self->labels, self->is_float32, data);
}

void free_column_reader(column_reader *self) {
  for (int64_t column = 0; column < self->word_columns; ++column) {
    free_dictionary(&self->words[column]);
  }
  free(self->words);
  free(self->plan.uses);
  free(self->labels.row_ids);
  free(self->recent);
}
