/* Gradient boosting: each round fits trees to the derivatives of the loss so far. */
#ifndef DEMO_BOOSTING_BOOST_H
#define DEMO_BOOSTING_BOOST_H

#include "boosting/explain.h"

/* The metric after a round. Round 0 is the base score alone. */
typedef struct round_report {
  int64_t round;
  double training, validation; /* NaN without validation data */
} round_report;

typedef struct progress_callback {
  void (*on_round)(void *state, const round_report *report); /* may be NULL */
  void *state;
} progress_callback;

typedef struct boost_result {
  model trained;
  round_report kept; /* the model's last round */
  int64_t rounds_run;
  double seconds;
  /* The model's margins for the validation rows or, without those, the training rows. */
  float *margins;
  root_candidates explained;
} boost_result;

/* The labels are as code_labels() leaves them. `validation` may be NULL. Free the result whether
 * or not this succeeds. */
bool boost(const binned_table *binned, const dataset *data, const dataset *validation,
           const boost_options *options, progress_callback progress, boost_result *result,
           failure *why);

void free_boost_result(boost_result *result);

#endif
