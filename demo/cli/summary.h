/* What `train` says about the model that it made. */
#ifndef DEMO_CLI_SUMMARY_H
#define DEMO_CLI_SUMMARY_H

#include "boosting/boost.h"

/* `data` is the rows of the outcome's margins, which become predictions. */
rowpart_status say_quality(rowpart_context *context, const dataset *data, outcome *result);

void say_features_by_gain(const model *trained);

/* On standard output. */
void print_candidates(const root_candidates *found, const binned_table *binned,
                      const schema *columns);

#endif
