/* Reading a table of numbers from CSV and its kin. */
#ifndef DEMO_INPUT_DELIMITED_H
#define DEMO_INPUT_DELIMITED_H

#include "input/dialect.h"
#include "input/table.h"

/* What the user can say where a file is ambiguous. */
typedef struct text_options {
  int64_t header_line; /* or NO_HEADER, or HEADER_UNKNOWN */
  char decimal_mark;   /* or 0 */
} text_options;

/* Free the table whether or not this succeeds. */
bool read_delimited(source *input, text_options options, table *data, failure *why);

#endif
