/* Command-line flags from a table, which also gives the help text. */
#ifndef DEMO_CLI_FLAGS_H
#define DEMO_CLI_FLAGS_H

#include <stddef.h>

#include "support/failure.h"

/* One of `text`, `choice`, `integer` and `real` is set, and receives the value. */
typedef struct flag {
  const char *name; /* with its dashes; NULL ends the table */
  const char *value_name;
  const char *help;
  const char **text;
  int *choice;
  const char *const *choices; /* ends with NULL */
  int64_t *integer;
  float *real;
  double lowest, highest;
} flag;

/* Takes `--name value`, `--name=value`, and one argument that is no flag. */
bool parse_flags(const flag *flags, int count, char *const *arguments, const char **operand,
                 failure *why);

void print_flags(const flag *flags);

#endif
