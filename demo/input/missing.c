#include "input/missing.h"

#include <string.h>
#include <strings.h>

#include "support/dictionary.h"
#include "support/heap.h"

static word_list distinct_items(const char *list) {
  dictionary items = {0};
  for (const char *rest = list; rest;) {
    const char *comma = strchr(rest, ',');
    size_t length = comma ? (size_t)(comma - rest) : strlen(rest);
    const char *item = trim_cell(rest, &length);
    enter_word(&items, item, length);
    rest = comma ? comma + 1 : NULL;
  }
  const word_list words = copy_words(&items.list);
  free_dictionary(&items);
  return words;
}

missing_values choose_missing_values(const char *flag, const word_list *stored) {
  missing_values missing = {.words = flag || !stored ? distinct_items(flag) : copy_words(stored)};
  missing.numbers = NEW_ARRAY(missing_number, missing.words.count);
  for (int64_t i = 0; i < missing.words.count; ++i) {
    const char *word = missing.words.words[i];
    const cell_value cell = read_cell(word, strlen(word));
    if (cell.kind != CELL_NUMBER) continue;
    missing.numbers[missing.number_count++] =
        (missing_number){cell.number, exact_value(word, strlen(word))};
  }
  return missing;
}

bool is_missing_word(const missing_values *missing, const char *text, size_t length) {
  static const char defaults[][5] = {"?", "na", "n/a", "#n/a", "nan", "-nan", "null", "<na>"};
  text = trim_cell(text, &length);
  for (int64_t i = 0; i < missing->words.count; ++i) {
    const char *word = missing->words.words[i];
    if (!strncasecmp(word, text, length) && strlen(word) == length) return true;
  }
  if (missing->words.count || length == 0 || length >= sizeof *defaults) return false;
  for (size_t i = 0; i < sizeof defaults / sizeof *defaults; ++i) {
    const char *word = defaults[i];
    if (word[length - 1] && !word[length] && !strncasecmp(word, text, length)) return true;
  }
  return false;
}

bool is_missing_category(const missing_values *missing, long double value) {
  for (int64_t i = 0; i < missing->number_count; ++i) {
    if (missing->numbers[i].exact == value) return true;
  }
  return false;
}

void free_missing_values(missing_values *missing) {
  free_words(&missing->words);
  free(missing->numbers);
}
