/* The loss as the rounds go by: one line redrawn on a terminal, and otherwise one a round. */
#ifndef DEMO_CLI_PROGRESS_H
#define DEMO_CLI_PROGRESS_H

#include "boosting/boost.h"

typedef struct progress {
  const boost_options *options;
  bool is_terminal;
  double started, drawn; /* when round 0 ended, and when the line was last drawn */
  round_report latest;
} progress;

progress_callback start_progress(progress *self, const boost_options *options);
void end_progress(const progress *self);

#endif
