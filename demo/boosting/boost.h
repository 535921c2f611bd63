/* Gradient boosting: each round fits a tree to the derivatives of the loss so far. */
#ifndef DEMO_BOOSTING_BOOST_H
#define DEMO_BOOSTING_BOOST_H

#include "boosting/grow.h"

typedef struct boost_options {
  objective goal;
  float base_score; /* NaN for the best constant */
  int64_t rounds;
  int64_t max_bin;
  tree_options tree;
  /* If set, called with the training loss after each round; round 0 is the base score alone. */
  void (*on_round)(int64_t round, const char *metric, double loss);
} boost_options;

/* XGBoost's defaults, and 100 rounds. */
boost_options default_boost_options(void);

/* Free the model whether or not this succeeds. It borrows the data's feature names. */
bool boost(rowpart_context *context, const dataset *data, const boost_options *options,
           model *trained, failure *why);

#endif
