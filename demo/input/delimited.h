/* Reading a table from CSV and its kin. */
#ifndef DEMO_INPUT_DELIMITED_H
#define DEMO_INPUT_DELIMITED_H

#include "input/request.h"
#include "input/source.h"

/* Free the table whether or not this succeeds. */
bool read_delimited(source *input, const request *wanted, table *data, failure *why);

#endif
