/* A quantile of each leaf's rows, such as the median residual that absolute error wants for a
 * leaf's value. For a leaf whose n values are x(1) <= ... <= x(n):
 *
 * - Without weights it lies at place alpha * (n + 1), kept within 1 to n, on the line between the
 *   two nearest values. This is NumPy's method "weibull".
 * - With weights it is the lowest value at which their running sum reaches alpha times their total.
 *   This is NumPy's "inverted_cdf". A row of weight 0 is as if absent.
 *
 *     values 1 2 4 8, alpha 0.5      no weights: 3      weights 1 1 1 1: 2      1 1 1 5: 8
 *
 * XGBoost up to 3.3 sets its leaves by these rules. A row that a bag repeats counts each time.
 */
#ifndef ROWPART_QUANTILE_H
#define ROWPART_QUANTILE_H

#include "rowpart/partitioner.h"
#include "rowpart/reduce.h"

typedef struct rowpart_quantile_options {
  size_t size;
  double alpha; /* from 0 to 1; default 0.5, the median */
  /* By row, finite and not negative. They are summed as integers, in which the highest of a leaf
   * has 31 bits, and a positive one never rounds to 0. Default NULL, none. */
  const float *weights;
  /* Makes this one of several workers, each with its own rows of the same leaves. All must make the
   * call in step, with the same `node_count`, and get the quantiles of all their rows together: up
   * to 2^32 in a leaf. Default NULL. */
  rowpart_reduce_hook reduce;
  void *reduce_state;
} rowpart_quantile_options;

static inline void rowpart_quantile_options_init(rowpart_quantile_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
  options->alpha = 0.5;
}

/* Sets quantiles[node], for each id below `node_count`, to that leaf's quantile of `values`, which
 * is by row and `rows` long. A node that is no leaf, or has no rows or no weight, gets NaN.
 *
 * A value that is NaN or infinite or a bad weight, in a row that the partitioner holds, or a leaf
 * at or past `node_count`, latches ROWPART_ERROR_DATA, and then nothing is written. The other
 * workers then latch ROWPART_ERROR_WORKERS, as all do if their alphas differ or only some have
 * weights.
 *
 * Takes up to 6 bytes of scratch memory for each of the partitioner's max_rows, 4 more with
 * weights, and 48 for each node. With a hook it takes up to 16 MiB more, or 160 bytes a node. */
ROWPART_API rowpart_status rowpart_leaf_quantiles(const rowpart_partitioner *partitioner,
                                                  const float *values, int64_t rows,
                                                  const rowpart_quantile_options *options,
                                                  float *quantiles, int64_t node_count);

#endif
