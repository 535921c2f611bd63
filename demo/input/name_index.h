/* Finding columns by name without a pass over them all, as there may be a million. */
#ifndef DEMO_INPUT_NAME_INDEX_H
#define DEMO_INPUT_NAME_INDEX_H

#include "input/table.h"

/* It points into the names, so it must not outlive them. The caller frees `sorted`. */
typedef struct name_index {
  struct named_column *sorted;
  int64_t count;
} name_index;

name_index index_names(const word_list *names);

/* The first column with exactly that name. Failing that, the column whose name differs only in
 * case, if there is just one. Otherwise NO_COLUMN. */
int64_t column_named(const name_index *index, const char *name);

/* The second column with exactly that name, or NO_COLUMN. */
int64_t second_column_named(const name_index *index, const char *name);

#endif
