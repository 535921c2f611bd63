/* Reading a table from a 2-D NumPy array of numbers, as numpy.save() writes it. */
#ifndef DEMO_INPUT_NPY_H
#define DEMO_INPUT_NPY_H

#include "input/columns.h"
#include "input/source.h"

bool is_npy(const source *input);

bool read_npy(source *input, column_reader *columns, failure *why);

#endif
