#include "input/category_codes.h"

#include <math.h>
#include <string.h>

#include "input/categories.h"
#include "support/float_text.h"
#include "support/heap.h"

typedef enum comparison { AS_TYPED, TRIMMED, BY_VALUE } comparison;

/* Reduces the word to the form in which it is compared, and returns its number in `keys`. */
static int64_t enter_key(dictionary *keys, const char *word, comparison how) {
  size_t length = strlen(word);
  if (how == BY_VALUE && read_cell(word, length).kind == CELL_NUMBER) {
    const float_text value = format_exact(exact_value(word, length));
    return enter_word(keys, value.text, strlen(value.text));
  }
  if (how != AS_TYPED) word = trim_word(word, &length);
  return enter_word(keys, word, length);
}

/* Fills in codes that are still unknown. A key that two known words share matches neither. */
static void match_words(const word_list *typed, const word_list *known, comparison how,
                        float *codes) {
  dictionary keys = {0};
  float *code_by_key = NEW_ARRAY(float, known->count);
  for (int64_t code = 0; code < known->count; ++code) {
    const int64_t count = keys.list.count, key = enter_key(&keys, known->words[code], how);
    code_by_key[key] = key == count ? (float)code : UNKNOWN_CODE;
  }
  const int64_t known_keys = keys.list.count;
  for (int64_t i = 0; i < typed->count; ++i) {
    if (codes[i] != UNKNOWN_CODE) continue;
    const int64_t key = enter_key(&keys, typed->words[i], how);
    if (key < known_keys) codes[i] = code_by_key[key];
  }
  free(code_by_key);
  free_dictionary(&keys);
}

static bool means_missing(const missing_values *missing, const char *word) {
  const cell_value cell = read_cell_or_missing(missing, word, strlen(word));
  return cell.kind == CELL_MISSING || is_missing_float(missing, cell.number);
}

float *find_codes(const word_list *typed, const word_list *known, const missing_values *missing) {
  float *codes = NEW_ARRAY(float, typed->count);
  for (int64_t i = 0; i < typed->count; ++i) codes[i] = UNKNOWN_CODE;
  match_words(typed, known, AS_TYPED, codes);
  match_words(typed, known, TRIMMED, codes);
  if (are_all_numbers(known)) match_words(typed, known, BY_VALUE, codes);
  for (int64_t i = 0; i < typed->count; ++i) {
    if (codes[i] == UNKNOWN_CODE && means_missing(missing, typed->words[i])) codes[i] = NAN;
  }
  return codes;
}
