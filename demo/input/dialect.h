/* How a delimited file is laid out, judged from its first records. */
#ifndef DEMO_INPUT_DIALECT_H
#define DEMO_INPUT_DIALECT_H

#include "input/request.h"
#include "input/source.h"

typedef struct dialect {
  char delimiter;
  int64_t header_line;    /* or NO_HEADER */
  int64_t first_line;     /* of the header or the data; all above it is a title */
  int64_t filled_columns; /* up to the last with anything in it */
} dialect;

/* Fails where a line could as well be a header as data. */
bool find_dialect(const source *input, const request *wanted, dialect *found, failure *why);

/* Sets the message for such a line, and returns false. */
bool refuse_unclear_header(int64_t line, failure *why);

#endif
