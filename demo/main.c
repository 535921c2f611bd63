/* rowpart-gbdt: gradient-boosted trees over rowpart's public C API. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "cli/predict.h"
#include "cli/train.h"
#include "device/thread_spinning.h"
#include "ranks/ranks.h"
#include "support/say.h"
#include "support/suggest.h"

enum { EXIT_USAGE = 2 };

static bool has_argument(int count, char **arguments, const char *wanted) {
  for (int i = 1; i < count; ++i) {
    if (!strcmp(arguments[i], wanted)) return true;
  }
  return false;
}

static void print_help(void) {
  puts(
      "Usage: rowpart-gbdt train DATA [FLAGS]\n"
      "       rowpart-gbdt predict MODEL DATA [FLAGS]\n"
      "       rowpart-gbdt --help | --version\n\n"
      "Trains gradient-boosted trees, to the same model on any device and any number of threads.\n"
      "DATA is CSV, TSV, LibSVM or .npy, gzipped or not, or - for standard input. A COLUMN is a\n"
      "name or an index from 0, and COLUMNS have commas between them. Under `mpirun -n N`, train\n"
      "divides the rows among N processes.\n\nFlags of train:");
  print_train_flags();
  puts("\nFlags of predict:");
  print_predict_flags();
  puts("\nFlags of both:");
  print_common_flags();
}

static int run_train(int count, char **arguments, failure *why) {
  train_options options;
  const int code = !parse_train_options(count, arguments, &options, why) ? EXIT_USAGE
                   : train(&options, why)                                ? EXIT_SUCCESS
                                                                         : EXIT_FAILURE;
  free_train_options(&options);
  return code;
}

static int run_predict(int count, char **arguments, failure *why) {
  if (this_process().ranks > 1) {
    set_failure(why, "only train runs on several ranks; run predict as one process");
    return EXIT_USAGE;
  }
  predict_options options;
  if (!parse_predict_options(count, arguments, &options, why)) return EXIT_USAGE;
  return predict(&options, why) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(int count, char **arguments, failure *why) {
  if (has_argument(count, arguments, "--help") || has_argument(count, arguments, "-h")) {
    if (this_process().rank == 0) print_help();
    return EXIT_SUCCESS;
  }
  if (has_argument(count, arguments, "--version")) {
    say_to(stdout, "rowpart-gbdt %s", rowpart_version());
    return EXIT_SUCCESS;
  }
  if (count < 2) {
    set_failure(why, "a command is needed, as in: rowpart-gbdt train DATA");
    return EXIT_USAGE;
  }
  if (!strcmp(arguments[1], "train")) return run_train(count - 2, arguments + 2, why);
  if (!strcmp(arguments[1], "predict")) return run_predict(count - 2, arguments + 2, why);
  suggestion meant = {.typed = arguments[1]};
  consider_suggestion(&meant, "train");
  consider_suggestion(&meant, "predict");
  set_failure(why, "there is no command %s%s", arguments[1], meant.text);
  return EXIT_USAGE;
}

static void report(int code, const failure *why) {
  say("rowpart-gbdt: %s%s", why->message, code == EXIT_USAGE ? " (see --help)" : "");
}

int main(int count, char **arguments) {
  limit_thread_spinning(arguments);
  signal(SIGXFSZ, SIG_IGN);  // a file past its size limit is then an error that can be cleaned up
  failure why;
  int code = join_ranks(&why) ? run(count, arguments, &why) : EXIT_FAILURE;
  if (code == EXIT_SUCCESS && (fflush(stdout) != 0 || ferror(stdout))) {
    set_failure(&why, "cannot write to standard output: %s", strerror(errno));
    code = EXIT_FAILURE;
  }
  leave_ranks(code, report, &why);
  return code;
}
