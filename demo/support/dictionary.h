/* Distinct words, numbered in the order of their first use. All zeros is the empty dictionary. */
#ifndef DEMO_SUPPORT_DICTIONARY_H
#define DEMO_SUPPORT_DICTIONARY_H

#include "support/words.h"

enum { NOT_FOUND = -1 };

typedef struct dictionary {
  word_list list;
  int32_t *slots; /* a hash table of numbers plus 1, at most half full */
  int64_t slot_count;
} dictionary;

/* The word's number, after adding it if it is new. */
int64_t enter_word(dictionary *self, const char *text, size_t length);

/* The word's number, or NOT_FOUND. */
int64_t find_word(const dictionary *self, const char *text);

dictionary dictionary_of(const word_list *list);

void free_dictionary(dictionary *self);

#endif
