/* Reading a table from a 2-D NumPy array of numbers, as numpy.save() writes it. */
#ifndef DEMO_INPUT_NPY_H
#define DEMO_INPUT_NPY_H

#include "input/source.h"
#include "input/table.h"

bool is_npy(const source *input);

/* Free the table whether or not this succeeds. */
bool read_npy(source *input, table *data, failure *why);

#endif
