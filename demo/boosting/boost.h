/* Gradient boosting: each round fits trees to the derivatives of the loss so far. */
#ifndef DEMO_BOOSTING_BOOST_H
#define DEMO_BOOSTING_BOOST_H

#include "boosting/round.h"

/* The metric after a round. Round 0 is the base score alone. */
typedef struct round_report {
  int64_t round;
  double training;
} round_report;

typedef struct listener {
  void (*on_round)(void *state, const round_report *report); /* may be NULL */
  void *state;
} listener;

/* The labels are as code_labels() leaves them. Free the model whether or not this succeeds. */
bool boost(const binned_table *binned, const dataset *data, const boost_options *options,
           listener progress, model *trained, failure *why);

#endif
