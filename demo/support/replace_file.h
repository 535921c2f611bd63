/* Writing a file all at once: whatever fails, the old one stays whole. */
#ifndef DEMO_SUPPORT_REPLACE_FILE_H
#define DEMO_SUPPORT_REPLACE_FILE_H

#include "support/failure.h"

/* Finds out early whether replace_file() can work, and leaves nothing behind. */
bool can_replace_file(const char *path, failure *why);

/* Writes the text and a line end to a temporary file, and renames that. Follows a symbolic link. */
bool replace_file(const char *path, const char *text, failure *why);

bool is_same_file(const char *a, const char *b);

#endif
