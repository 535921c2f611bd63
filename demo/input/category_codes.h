/* Turning the words of a new file into the codes that a model knows them by. */
#ifndef DEMO_INPUT_CATEGORY_CODES_H
#define DEMO_INPUT_CATEGORY_CODES_H

#include "input/missing.h"

#define UNKNOWN_CODE (-1.0f)

/* For each of the `typed` words: its index in `known`, NaN if it is missing, or UNKNOWN_CODE. The
 * caller frees the array. The first of these rules that fits a word decides:
 *   1. It equals a known word. So a model's category "NA" is never missing.
 *   2. It equals a known word once both have lost surrounding spaces and a final ".0".
 *   3. The known words are all numbers, and it has the value of one, as 5e0 has that of 5.
 *   4. It is on the missing list. */
float *find_codes(const word_list *typed, const word_list *known, const missing_values *missing);

#endif
