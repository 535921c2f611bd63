/* The categories that XGBoost 3.1 and later store for a data frame's text column: the words' UTF-8
 * bytes end to end, and the offset at which each word starts.
 *
 * The offsets should count bytes. For a pandas frame, XGBoost 3.1 to 3.3 count characters instead,
 * and also keep only as many bytes as there are characters:
 *
 *   Genève, Zürich   in bytes        offsets 0, 7, 14   "GenèveZürich"
 *                    in characters   offsets 0, 6, 12   "GenèveZüri"
 *
 * The model does not say which it holds, so the words of the data file decide, and they also
 * complete a word that was cut short. */
#ifndef DEMO_MODEL_FRAME_CATEGORIES_H
#define DEMO_MODEL_FRAME_CATEGORIES_H

#include "support/failure.h"
#include "support/words.h"

typedef struct frame_categories {
  char *bytes;      /* followed by a 0 */
  int64_t *offsets; /* `count` + 1 of them, rising from 0 to at most `length` */
  int64_t length, count;
  bool is_before_3_4; /* breaks a tie in favour of characters */
} frame_categories;

/* Replaces `words` with the categories, in the order of their codes, as they best match
 * `file_words`, which may be empty. Fails if one of those could be a category that was cut off. */
bool decode_categories(const frame_categories *stored, const word_list *file_words,
                       word_list *words, failure *why);

void free_frame_categories(frame_categories *stored);

#endif
