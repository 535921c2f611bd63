/* Detecting the delimiter, the header and any title above it, from the first records of a file. */
#ifndef DEMO_INPUT_DIALECT_H
#define DEMO_INPUT_DIALECT_H

#include "input/request.h"
#include "input/source.h"

typedef struct dialect {
  char delimiter;
  int64_t header_line;    /* or NO_HEADER */
  int64_t first_line;     /* of the header or the data; all above it is a title */
  int64_t filled_columns; /* the columns up to the last that has a value in those records */
} dialect;

/* Fails if a line could be either a header or data. */
bool find_dialect(const source *input, const read_request *request, dialect *found, failure *why);

/* Sets the message for such a line, and returns false. */
bool refuse_unclear_header(int64_t line, failure *why);

#endif
