/* The command line of `rowpart-gbdt train`. */
#ifndef DEMO_CLI_TRAIN_OPTIONS_H
#define DEMO_CLI_TRAIN_OPTIONS_H

#include "boosting/boost.h"

typedef struct train_options {
  const char *data_path;
  const char *model_path; /* these two may be NULL */
  const char *label;
  text_options text;
  bool has_objective; /* otherwise the labels decide */
  int64_t max_bin;
  boost_options boosting;
  rowpart_context_options context;
} train_options;

/* Free the options whether or not this succeeds. */
bool parse_train_options(int count, char *const *arguments, train_options *options, failure *why);

void free_train_options(train_options *options);

void print_train_flags(void);

#endif
