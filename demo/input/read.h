/* Reading a table from a file of any format. */
#ifndef DEMO_INPUT_READ_H
#define DEMO_INPUT_READ_H

#include "input/request.h"

/* Free the table whether or not this succeeds. */
bool read_table(const char *path, const read_request *request, table *data, failure *why);

#endif
