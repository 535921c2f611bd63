/* The limits on input. docs/demo-data.md has a table of these. */
#ifndef DEMO_INPUT_SIZE_LIMITS_H
#define DEMO_INPUT_SIZE_LIMITS_H

#include "rowpart/rowpart.h"

/* A fuzzer's inputs are small, so it gets limits that it can reach. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
enum { SOURCE_HEAD_BYTES = 1 << 10, MAX_COLUMNS = 1 << 8, MAX_INDEX = 1 << 9 };
#define MAX_ROWS INT64_C(1000)
#else
enum { SOURCE_HEAD_BYTES = 16 << 20, MAX_COLUMNS = 1 << 20, MAX_INDEX = 1 << 24 /* of LibSVM */ };
#define MAX_ROWS ROWPART_MAX_ROWS
#endif

enum { MAX_CELL_BYTES = 1 << 20, MAX_LINE_BYTES = 64 << 20 };

/* Each class or label costs a tree a round, and 12 bytes a row. */
enum { MAX_CLASSES = 1000, MAX_LABELS = MAX_CLASSES };

/* Delimited text is stored dense, so short rows under a long header could take a lot of memory. */
enum { MOST_CELLS_PER_VALUE = 100 };

#endif
