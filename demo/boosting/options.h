#ifndef DEMO_BOOSTING_OPTIONS_H
#define DEMO_BOOSTING_OPTIONS_H

#include "kernels/loss.h"
#include "ranks/reducer.h"
#include "rowpart/grow.h"

typedef struct boost_options {
  objective goal;
  float quantile_alpha; /* of the objectives whose leaves are quantiles */
  float base_score;     /* NaN for the best constant */
  int64_t rounds, max_bin;
  rowpart_grower_options tree;
  bool has_vector_leaves; /* one tree a round serves all the outputs */
  const int8_t *monotone; /* for the first features; the rest are free */
  int64_t monotone_count;
  float subsample, colsample; /* the shares of rows and features that a tree sees */
  int64_t seed;
  int64_t patience;  /* rounds without a better validation loss before stopping; 0 for no limit */
  int64_t explained; /* how many of the first root's best splits to find */
  int64_t most_uploaded_values; /* that a GPU holds at once while a dense table is binned */
  reducer all_reduce;
} boost_options;

enum { HIGHEST_MAX_BIN = 65534 };

static inline bool samples_within_trees(const boost_options *options) {
  return options->tree.colsample_bylevel < 1 || options->tree.colsample_bynode < 1;
}

/* XGBoost's defaults, and 100 rounds. */
static inline boost_options default_boost_options(void) {
  boost_options options;
  memset(&options, 0, sizeof options);
  options.quantile_alpha = 0.5f;
  options.base_score = NAN;
  options.rounds = 100;
  options.max_bin = 256;
  options.most_uploaded_values = 1 << 26;
  options.subsample = options.colsample = 1;
  rowpart_grower_options_init(&options.tree);
  return options;
}

#endif
