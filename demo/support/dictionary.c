#include "support/dictionary.h"

#include <string.h>

#include "support/heap.h"

/* The word's slot, or the empty one where it belongs. The hash is FNV-1a. */
static int32_t *slot_of(const dictionary *self, const char *text, size_t length) {
  uint64_t hash = UINT64_C(0xcbf29ce484222325);
  for (size_t i = 0; i < length; ++i) hash = (hash ^ (uint8_t)text[i]) * UINT64_C(0x100000001b3);
  for (uint64_t at = hash ^ hash >> 32;; ++at) {
    int32_t *slot = &self->slots[at & (self->slot_count - 1)];
    if (*slot == 0) return slot;
    const char *word = self->list.words[*slot - 1];
    if (!strncmp(word, text, length) && !word[length]) return slot;
  }
}

static void grow(dictionary *self) {
  free(self->slots);
  self->slot_count = self->slot_count ? 4 * self->slot_count : 8;
  self->slots = NEW_ARRAY(int32_t, self->slot_count);
  for (int32_t i = 0; i < self->list.count; ++i) {
    *slot_of(self, self->list.words[i], strlen(self->list.words[i])) = i + 1;
  }
}

int64_t enter_word(dictionary *self, const char *text, size_t length) {
  if (2 * self->list.count >= self->slot_count) grow(self);
  int32_t *slot = slot_of(self, text, length);
  if (*slot == 0) {
    add_word(&self->list, text, length);
    *slot = (int32_t)self->list.count;
  }
  return *slot - 1;
}

int64_t find_word(const dictionary *self, const char *text) {
  return self->slots ? *slot_of(self, text, strlen(text)) - 1 : NOT_FOUND;
}

dictionary dictionary_of(const word_list *list) {
  dictionary made = {0};
  for (int64_t i = 0; i < list->count; ++i)
    enter_word(&made, list->words[i], strlen(list->words[i]));
  return made;
}

void free_dictionary(dictionary *self) {
  free_words(&self->list);
  free(self->slots);
  *self = (dictionary){0};
}
