/* Columns of words: their codes, and the checks that they are meant as categories. */
#ifndef DEMO_INPUT_CATEGORIES_H
#define DEMO_INPUT_CATEGORIES_H

#include "input/request.h"
#include "support/dictionary.h"

/* The label is column 0 unless told, which is where a table has its row identifiers. */
#define TOO_MANY_WORDS                                           \
  "has more than %" PRId64 " categories; pass --ignore %" PRId64 \
  ", and if it is the label choose another with --label"

/* Returns where a category's word starts, and shortens *length. Spaces round it do not count, and
 * nor does the ".0" that some programs put after a whole number. */
const char *trim_word(const char *text, size_t *length);

/* Stores the number of a cell's word, which is entered if it is new. */
bool enter_cell(const request *wanted, const table *data, int64_t line, int64_t column,
                const char *text, size_t length, dictionary *words, float *value, failure *why);

bool are_all_numbers(const word_list *list);

/* Makes the words the column's categories, in byte order or, if all are numbers, by value. Its
 * values, numbers from the dictionary, become ranks. */
void rank_words(table *data, int64_t column, const dictionary *words);

/* For a column that nobody has called categorical. Fails if its words, the first of which is on
 * `first_line`, look like numbers with a unit, a currency or thousands separators. */
bool check_categories(const table *data, int64_t column, const word_list *words, int64_t first_line,
                      failure *why);

bool is_word_for_total(const char *word);

/* Finds two words that differ only in case, the kind of space or a final full stop. */
bool find_twins(const word_list *list, const char *twins[2]);

#endif
