/* Reading a table from a file of any format, which is told by its first bytes. */
#ifndef DEMO_INPUT_READ_H
#define DEMO_INPUT_READ_H

#include "input/request.h"

/* Free the table whether or not this succeeds. */
bool read_table(const char *path, const request *wanted, table *data, failure *why);

#endif
