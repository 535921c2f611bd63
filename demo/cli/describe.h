/* Reporting on standard error how a file was read, so that the user can spot a wrong guess. */
#ifndef DEMO_CLI_DESCRIBE_H
#define DEMO_CLI_DESCRIBE_H

#include "input/dataset.h"

/* "standard input" for "-". */
const char *file_name(const char *path);

/* `columns` is the training file's. */
void describe_file(const char *path, const dataset *data, const schema *columns);

/* The categories and classes of a training file. */
void describe_words(const dataset *data);

/* A comma-separated list for a message. All zeros is the empty list. */
typedef struct listing {
  char text[800];
  int64_t count;
} listing;

/* Adds an item. After the first 12, it adds "..." once and then only counts. */
__attribute__((format(printf, 2, 3))) void list_item(listing *list, const char *format, ...);

#endif
