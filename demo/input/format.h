/* Telling a file's format from its first bytes. */
#ifndef DEMO_INPUT_FORMAT_H
#define DEMO_INPUT_FORMAT_H

#include "input/request.h"
#include "input/source.h"

/* Follows --format and --delimiter if they are given. Fails for a format that cannot be read, and
 * where the file could as well be a table as LibSVM. */
bool find_format(const source *input, const text_options *options, file_format *format,
                 failure *why);

#endif
