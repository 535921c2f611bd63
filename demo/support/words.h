/* A list of strings, which owns their memory. All zeros is the empty list. */
#ifndef DEMO_SUPPORT_WORDS_H
#define DEMO_SUPPORT_WORDS_H

#include <stddef.h>
#include <stdint.h>

typedef struct word_list {
  char **words;
  int64_t count, capacity;
} word_list;

void add_word(word_list *list, const char *text, size_t length);
word_list copy_words(const word_list *list);
void free_words(word_list *list);

#endif
