/* Reading a table from CSV, TSV or other delimited text. */
#ifndef DEMO_INPUT_DELIMITED_H
#define DEMO_INPUT_DELIMITED_H

#include "input/columns.h"
#include "input/source.h"

bool read_delimited(source *input, column_reader *columns, failure *why);

#endif
