/* How a delimited file is laid out, judged from its first records. */
#ifndef DEMO_INPUT_DIALECT_H
#define DEMO_INPUT_DIALECT_H

#include "input/source.h"

enum { HEADER_UNKNOWN = -1, NO_HEADER = 0 };

typedef struct dialect {
  char delimiter;
  int64_t header_line; /* or NO_HEADER */
  int64_t first_line;  /* of the header or the data; all above it is a title */
} dialect;

/* `header_line` is the user's word, or HEADER_UNKNOWN. A wrong guess misreads nothing silently:
 * from `first_line` on, every cell has to make sense. */
dialect find_dialect(const source *input, int64_t header_line);

#endif
