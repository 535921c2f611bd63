#include "model/frame_categories.h"

#include <string.h>

#include "model/json_fields.h"
#include "support/dictionary.h"
#include "support/heap.h"

/* The categories under one meaning of the offsets. */
typedef struct decoding {
  dictionary words;  /* the whole ones, which come first */
  const char *rest;  /* what is left of the next */
  int64_t matches;   /* among the file's words */
  bool is_plausible; /* no word comes twice */
} decoding;

/* A UTF-8 character's first byte gives its length. */
static int64_t bytes_of_character(char first) {
  const unsigned char byte = (unsigned char)first;
  return 1 + (byte >= 0xc0) + (byte >= 0xe0) + (byte >= 0xf0);
}

static int64_t count_characters(const char *word) {
  int64_t count = 0;
  for (; *word; ++word) count += (*word & 0xc0) != 0x80;
  return count;
}

static int64_t length_at(const frame_categories *stored, int64_t code) {
  return stored->offsets[code + 1] - stored->offsets[code];
}

static bool is_unknown(const decoding *self, const char *word) {
  return find_word(&self->words, word) == NOT_FOUND;
}

static bool fits_cut_word(const frame_categories *stored, const decoding *self, const char *word) {
  return is_unknown(self, word) && !strncmp(word, self->rest, strlen(self->rest)) &&
         count_characters(word) == length_at(stored, self->words.list.count);
}

/* Only if some of the word is left, and just one of the file's words fits it. */
static void complete_cut_word(const frame_categories *stored, const word_list *file_words,
                              decoding *self) {
  const char *whole = NULL;
  for (int64_t i = 0; *self->rest && i < file_words->count; ++i) {
    if (!fits_cut_word(stored, self, file_words->words[i])) continue;
    if (whole) return;
    whole = file_words->words[i];
  }
  if (!whole) return;
  enter_word(&self->words, whole, strlen(whole));
  self->rest = "";
}

static decoding decode(const frame_categories *stored, bool in_characters,
                       const word_list *file_words) {
  decoding self = {.rest = "", .is_plausible = true};
  for (int64_t code = 0, end = 0; code < stored->count && self.is_plausible; ++code) {
    const int64_t start = end;
    int64_t left = length_at(stored, code);
    for (; left > 0 && end < stored->length; --left) {
      end += in_characters ? bytes_of_character(stored->bytes[end]) : 1;
    }
    if (left > 0 || end > stored->length) {
      self.rest = stored->bytes + start;
      complete_cut_word(stored, file_words, &self);
      break;
    }
    const char *word = stored->bytes + start;
    self.is_plausible = enter_word(&self.words, word, strnlen(word, end - start)) == code;
  }
  for (int64_t i = 0; i < file_words->count; ++i) {
    self.matches += !is_unknown(&self, file_words->words[i]);
  }
  return self;
}

/* Of a word that is lost altogether, only the length is known. */
static bool check_lost_words(const frame_categories *stored, const decoding *self,
                             const word_list *file_words, failure *why) {
  const int64_t cut = self->words.list.count;
  if (cut == stored->count) return true;
  bool *is_lost_length = NEW_ARRAY(bool, stored->length + 1);
  for (int64_t code = cut + 1; code < stored->count; ++code) {
    is_lost_length[length_at(stored, code)] = true;
  }
  const char *unclear = NULL;
  for (int64_t i = 0; !unclear && i < file_words->count; ++i) {
    const char *word = file_words->words[i];
    const int64_t length = count_characters(word);
    if (fits_cut_word(stored, self, word) ||
        (is_unknown(self, word) && length <= stored->length && is_lost_length[length])) {
      unclear = word;
    }
  }
  free(is_lost_length);
  return !unclear || REFUSE(why,
                            "the model cannot tell whether \"%.60s\" is one of its categories, as "
                            "XGBoost 3.1 to 3.3 cut off the last of them if any is not ASCII; "
                            "train it again with XGBoost 3.4 or later",
                            unclear);
}

bool decode_categories(const frame_categories *stored, const word_list *file_words,
                       word_list *words, failure *why) {
  decoding by_bytes = decode(stored, false, file_words);
  decoding by_characters = decode(stored, true, file_words);
  const bool fits_better = by_characters.matches + stored->is_before_3_4 > by_bytes.matches;
  const decoding *best = !by_bytes.is_plausible || (by_characters.is_plausible && fits_better)
                             ? &by_characters
                             : &by_bytes;
  const bool ok = best->is_plausible ? check_lost_words(stored, best, file_words, why)
                                     : REFUSE(why, DAMAGED "a feature has the same category twice");
  free_words(words);
  *words = copy_words(&best->words.list);
  // An empty list would stand for a feature of numbers.
  if (words->count == 0 && stored->count > 0) add_word(words, best->rest, strlen(best->rest));
  free_dictionary(&by_bytes.words);
  free_dictionary(&by_characters.words);
  return ok;
}

void free_frame_categories(frame_categories *stored) {
  free(stored->bytes);
  free(stored->offsets);
}
