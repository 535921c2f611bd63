/* Categorical columns: giving their words codes, and checking that they are meant as categories. */
#ifndef DEMO_INPUT_CATEGORIES_H
#define DEMO_INPUT_CATEGORIES_H

#include "input/request.h"
#include "support/dictionary.h"

/* Mentions --label because the default label, column 0, is where tables keep row identifiers. */
#define TOO_MANY_WORDS                                           \
  "has more than %" PRId64 " categories; pass --ignore %" PRId64 \
  ", and if it is the label choose another with --label"

/* Returns where a category's word starts, and shortens *length, to drop the spaces around it and
 * the ".0" that some programs put after a whole number. */
const char *trim_word(const char *text, size_t *length);

/* Adds a cell's word to `words` if it is new, and stores its number there in `*value`. */
bool enter_cell(const read_request *request, const table *data, int64_t line, int64_t column,
                const char *text, size_t length, dictionary *words, float *value, failure *why);

bool are_all_numbers(const word_list *list);

/* Sorts the words into the column's categories, in byte order or, if all are numbers, by value. The
 * column's values change from numbers in `words` to indices in that order. */
void rank_words(table *data, int64_t column, const dictionary *words);

/* For a column of words that --categorical does not name. Fails if the words look like numbers with
 * a unit, a currency or thousands separators. The first word is on `first_line`. */
bool check_categories(const table *data, int64_t column, const word_list *words, int64_t first_line,
                      failure *why);

bool is_word_for_total(const char *word);

/* Finds two words that differ only in case, the kind of space or a final full stop. */
bool find_near_duplicates(const word_list *list, const char *pair[2]);

#endif
