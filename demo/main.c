/* rowpart-gbdt: gradient-boosted trees over rowpart's public C API. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/train.h"

enum { EXIT_USAGE = 2 };

static bool has_argument(int count, char **arguments, const char *wanted) {
  for (int i = 1; i < count; ++i) {
    if (!strcmp(arguments[i], wanted)) return true;
  }
  return false;
}

static void print_help(void) {
  puts(
      "Usage: rowpart-gbdt train FILE [FLAGS]\n"
      "       rowpart-gbdt --help | --version\n\n"
      "Trains gradient-boosted trees on a table of numbers with commas, tabs or semicolons\n"
      "between them. The model is the same on any device and any number of threads.\n");
  print_train_flags();
}

static bool parse_command(int count, char **arguments, train_options *options, failure *why) {
  if (count < 2) return REFUSE(why, "a command is needed, as in: rowpart-gbdt train FILE");
  if (strcmp(arguments[1], "train") != 0)
    return REFUSE(why, "there is no command %s", arguments[1]);
  return parse_train_options(count - 2, arguments + 2, options, why);
}

int main(int count, char **arguments) {
  if (has_argument(count, arguments, "--help") || has_argument(count, arguments, "-h")) {
    print_help();
    return EXIT_SUCCESS;
  }
  if (has_argument(count, arguments, "--version")) {
    printf("rowpart-gbdt %s\n", rowpart_version());
    return EXIT_SUCCESS;
  }

  train_options options = {0};
  failure why;
  const int code = !parse_command(count, arguments, &options, &why) ? EXIT_USAGE
                   : train(&options, &why)                          ? EXIT_SUCCESS
                                                                    : EXIT_FAILURE;
  if (code) say("rowpart-gbdt: %s%s", why.message, code == EXIT_USAGE ? " (see --help)" : "");
  free_train_options(&options);
  return code;
}
