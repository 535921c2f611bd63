/* The flags that both commands take: how to read a file, and where to run. */
#ifndef DEMO_CLI_COMMON_OPTIONS_H
#define DEMO_CLI_COMMON_OPTIONS_H

#include "cli/flags.h"
#include "input/request.h"
#include "rowpart/context.h"

typedef struct common_options {
  text_options text;
  rowpart_context_options context;
} common_options;

/* Parses these flags and the command's `own`. Fails with the message `usage` if there are fewer
 * than `operand_count` positional arguments. */
bool parse_command_line(const flag *own, int count, char *const *arguments, const char **operands,
                        int operand_count, const char *usage, common_options *options,
                        failure *why);

void print_common_flags(void);

#endif
