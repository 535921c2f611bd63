/* The columns that the user names on the command line, by name or by index. */
#ifndef DEMO_INPUT_COLUMN_FLAGS_H
#define DEMO_INPUT_COLUMN_FLAGS_H

#include "input/request.h"
#include "support/suggest.h"

/* Each may be NULL. All but `weight` are lists with commas between. */
typedef struct column_flags {
  const char *label, *weight, *ignore, *categorical;
} column_flags;

suggestion suggest_name(const word_list *names, const char *typed);

/* Tries `name_or_index` as a name first. `flag` is for the message. */
bool find_column(table *data, const char *flag, const char *name_or_index, int64_t *column,
                 failure *why);

/* The same for a list, which may be NULL. The caller frees `*columns`. */
bool find_columns(table *data, const char *flag, const char *list, int64_t **columns,
                  int64_t *count, failure *why);

/* Sets the use of every column in a list, which may be NULL. */
bool mark_columns(table *data, const char *flag, const char *list, column_use use, column_use *uses,
                  failure *why);

/* Marks column 0 as SKIPPED, with a note, if it is a row index. */
void skip_row_index(table *data, column_use *uses);

#endif
