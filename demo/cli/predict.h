/* `rowpart-gbdt predict`: from a model file and a data file to a line for each row. */
#ifndef DEMO_CLI_PREDICT_H
#define DEMO_CLI_PREDICT_H

#include "cli/common_options.h"
#include "input/column_flags.h"

enum { ALL_ROUNDS = 0, BEST_ROUNDS = -1 };

typedef struct predict_options {
  const char *model_path, *data_path;
  const char *output_path; /* NULL for standard output */
  bool prints_classes;
  int64_t rounds; /* whose trees are used; or ALL_ROUNDS, or BEST_ROUNDS */
  column_flags columns;
  common_options common;
} predict_options;

bool parse_predict_options(int count, char *const *arguments, predict_options *options,
                           failure *why);

void print_predict_flags(void);

bool predict(const predict_options *options, failure *why);

#endif
