/* Replacing a file atomically: if anything fails, the old file is unchanged. */
#ifndef DEMO_SUPPORT_REPLACE_FILE_H
#define DEMO_SUPPORT_REPLACE_FILE_H

#include "support/failure.h"

/* Finds out early whether replace_file() can work without overwriting one of `inputs`, which end
 * with NULL. Leaves nothing behind. */
bool can_replace_file(const char *path, const char *const *inputs, failure *why);

typedef void (*file_printer)(FILE *file, const void *state);

/* Prints to a temporary file, and renames that. A signal that stops the program removes it. If the
 * path is a symbolic link, the link stays and its target is written. */
bool replace_file(const char *path, file_printer print, const void *state, failure *why);

#endif
