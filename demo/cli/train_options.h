/* The command line of `rowpart-gbdt train`. */
#ifndef DEMO_CLI_TRAIN_OPTIONS_H
#define DEMO_CLI_TRAIN_OPTIONS_H

#include "boosting/boost.h"
#include "cli/common_options.h"

typedef struct train_options {
  const char *data_path;
  const char *model_path, *validation_path; /* may be NULL */
  const char *interactions;                 /* may be NULL; see interactions.h */
  column_flags columns;
  bool has_objective; /* otherwise the labels decide */
  boost_options boosting;
  common_options common;
} train_options;

/* Free the options whether or not this succeeds. */
bool parse_train_options(int count, char *const *arguments, train_options *options, failure *why);

void free_train_options(train_options *options);

void print_train_flags(void);

#endif
