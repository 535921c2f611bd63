/* `rowpart-gbdt train`: from a data file to a model file. */
#ifndef DEMO_CLI_TRAIN_H
#define DEMO_CLI_TRAIN_H

#include "cli/train_options.h"

bool train(const train_options *options, failure *why);

#endif
