/* The bytes of a data file, read once, so that a pipe works too. Its head is kept, to be studied
 * before the reading proper. */
#ifndef DEMO_INPUT_SOURCE_H
#define DEMO_INPUT_SOURCE_H

#include <stdio.h>

#include "support/failure.h"

enum { SOURCE_HEAD_BYTES = 16 << 20 };

typedef struct source {
  FILE *file;
  char *buffer;
  const char *bytes; /* the current piece; at first the head, less any byte-order mark */
  size_t length;
  bool is_last;
} source;

/* Close the source whether or not this succeeds. */
bool open_source(source *input, const char *path, failure *why);

/* Replaces the current piece with the next. */
bool advance_source(source *input, failure *why);

/* Moves the next bytes to `to`: as many as are wanted, or as there are. */
bool take_bytes_of(source *input, void *to, size_t wanted, size_t *taken, failure *why);

void close_source(source *input);

#endif
