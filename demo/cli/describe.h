/* All that was decided about a file, said on standard error so that a wrong guess shows. */
#ifndef DEMO_CLI_DESCRIBE_H
#define DEMO_CLI_DESCRIBE_H

#include "input/dataset.h"

/* "standard input" for "-". */
const char *file_name(const char *path);

/* `columns` is the training file's. */
void describe_file(const char *path, const dataset *data, const schema *columns);

/* The categories and classes of a training file. */
void describe_words(const dataset *data);

/* Text of limited length, built an item at a time. All zeros is empty. */
typedef struct listing {
  char text[800];
  int64_t count;
} listing;

/* Adds an item after a comma; or, past the first few, a mark that there are more. */
__attribute__((format(printf, 2, 3))) void list_item(listing *list, const char *format, ...);

#endif
