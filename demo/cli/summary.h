/* What `train` says about the model that it made. */
#ifndef DEMO_CLI_SUMMARY_H
#define DEMO_CLI_SUMMARY_H

#include "boosting/boost.h"

/* Turns the result's margins, which belong to the rows of `data`, into predictions in place. */
rowpart_status say_quality(rowpart_context *context, const dataset *data, boost_result *result);

void say_features_by_gain(const model *trained, const dataset *data);

/* On standard output. */
void print_candidates(const root_candidates *found, const binned_table *binned,
                      const dataset *data);

#endif
