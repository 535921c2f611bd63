/* Command-line flags from a table, which also gives the help text. */
#ifndef DEMO_CLI_FLAGS_H
#define DEMO_CLI_FLAGS_H

#include <stddef.h>

#include "support/failure.h"

/* One of `text`, `choice`, `integer`, `real` and `is_given` is set, and receives the value. */
typedef struct flag {
  const char *name; /* with its dashes; NULL ends the table */
  const char *value_name;
  const char *help;
  const char **text;
  bool may_be_empty; /* of `text` */
  int *choice;
  const char *const *choices; /* ends with NULL */
  int64_t *integer;
  float *real;
  double lowest, highest;
  bool *is_given; /* for a flag that takes no value */
} flag;

enum { MAX_FLAGS = 40, UNSET = -1 };

/* A struct, so that a function can return the array. */
typedef struct flag_table {
  flag flags[MAX_FLAGS];
} flag_table;

#define WHOLE(target, from, to) .integer = &(target), .lowest = (from), .highest = (to)

/* Accepts `--name value`, `--name=value`, and up to `most_operands` positional arguments. `tables`
 * ends with NULL. */
bool parse_flags(const flag *const *tables, int count, char *const *arguments,
                 const char **operands, int most_operands, failure *why);

void print_flags(const flag *flags);

#endif
