/* Reading a table from LibSVM's lines of `label index:value index:value`. The label becomes column
 * 0, and index i column i + 1. The table is sparse. */
#ifndef DEMO_INPUT_LIBSVM_H
#define DEMO_INPUT_LIBSVM_H

#include "input/columns.h"
#include "input/source.h"

bool read_libsvm(source *input, column_reader *columns, failure *why);

#endif
