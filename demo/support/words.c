#include "support/words.h"

#include <string.h>

#include "support/heap.h"

void add_word(word_list *list, const char *text, size_t length) {
  list->words = reserve_array(list->words, &list->capacity, list->count + 1, sizeof(char *));
  list->words[list->count++] = allocated(strndup(text, length));
}

word_list copy_words(const word_list *list) {
  word_list copy = {0};
  for (int64_t i = 0; i < list->count; ++i) add_word(&copy, list->words[i], strlen(list->words[i]));
  return copy;
}

void free_words(word_list *list) {
  for (int64_t i = 0; i < list->count; ++i) free(list->words[i]);
  free(list->words);
  *list = (word_list){0};
}
