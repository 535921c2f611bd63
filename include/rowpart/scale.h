/* The fixed-point scale, which lets gradients be summed as integers, and so in any order.
 *
 * Once a tree, after the partitioner's reset: count the exponents, add up the counts of all workers
 * if there are several, and choose the scale. All of it stays in device memory.
 */
#ifndef ROWPART_SCALE_H
#define ROWPART_SCALE_H

#include "rowpart/partitioner.h"

/* A row's derivatives of the loss, or any two statistics. The layouts of the structs without a
 * `size` never change. */
typedef struct rowpart_pair {
  float gradient;
  float hessian;
} rowpart_pair;

/* The pairs of several outputs. Set `pairs` or `classes`. */
typedef struct rowpart_gradients {
  size_t size;
  int64_t rows;
  int32_t outputs; /* 1 to ROWPART_MAX_OUTPUTS */
  /* The pair of a row and an output is pairs[row * row_stride + output * output_stride]. The
   * first stride is from 1 to 2^26, and the second from 0 to 2^42. By default they are those of a
   * contiguous (rows, outputs) array. */
  const rowpart_pair *pairs;
  int64_t row_stride;
  int64_t output_stride;
  /* By row, from 0 to outputs - 1. It stands for the pair (-weight, weight) in that output and
   * (0, weight) in the others: squared error on one-hot labels. So with lambda 0 a gain is the fall
   * in Gini impurity, times the node's weight, and a node's weights are its classes' shares. */
  const int32_t *classes;
  const float *weights; /* by row, for `classes` only; not negative. Default NULL: 1 each */
} rowpart_gradients;

static inline void rowpart_gradients_init(rowpart_gradients *gradients, const rowpart_pair *pairs,
                                          int64_t rows, int32_t outputs) {
  memset(gradients, 0, sizeof *gradients);
  gradients->size = sizeof *gradients;
  gradients->rows = rows;
  gradients->outputs = outputs;
  gradients->pairs = pairs;
  gradients->row_stride = outputs;
  gradients->output_stride = 1;
}

/* A value x is summed as x * 2^shift, rounded to the nearest integer and to even on a tie. A
 * positive hessian is never rounded to zero. ldexp(sum, -shift) turns a sum back. */
typedef struct rowpart_scale {
  int32_t gradient_shift;
  int32_t hessian_shift;
} rowpart_scale;

#define ROWPART_EXPONENT_BIAS 150
#define ROWPART_EXPONENTS 278

/* Element 0 counts the zeros. Element e + ROWPART_EXPONENT_BIAS counts the magnitudes from 2^e up
 * to 2^(e + 1). */
typedef struct rowpart_exponent_counts {
  int64_t gradients[ROWPART_EXPONENTS];
  int64_t hessians[ROWPART_EXPONENTS];
} rowpart_exponent_counts;

/* Overwrites `counts` with those of the partitioner's slots, so a repeated row counts each time and
 * a row outside the bag is never read. `pairs` has `rows` elements, by row id less the base.
 *
 * Latches ROWPART_ERROR_DATA if the root is already split, or a pair is NaN or infinite; the
 * message names the lowest such row. */
ROWPART_API rowpart_status rowpart_count_exponents(const rowpart_partitioner *partitioner,
                                                   const rowpart_pair *pairs, int64_t rows,
                                                   rowpart_exponent_counts *counts);

/* For gradients and hessians each: the shift that gives at least 22 bits to the mean magnitude of
 * all but the largest 1/64 of the rows, lowered only if the magnitudes could then sum past 2^62.
 * It does nothing while an error is latched. */
ROWPART_API rowpart_status rowpart_choose_scale(rowpart_context *context,
                                                const rowpart_exponent_counts *counts,
                                                rowpart_scale *scale);

/* The same two calls for several outputs. Each output has its own counts and its own scale, so both
 * are arrays. A class out of range, or a weight that is negative or not finite, latches
 * ROWPART_ERROR_DATA. */
ROWPART_API rowpart_status rowpart_count_vector_exponents(const rowpart_partitioner *partitioner,
                                                          const rowpart_gradients *gradients,
                                                          rowpart_exponent_counts *counts);
ROWPART_API rowpart_status rowpart_choose_vector_scale(rowpart_context *context,
                                                       const rowpart_exponent_counts *counts,
                                                       int32_t outputs, rowpart_scale *scales);

#define ROWPART_MAX_SHIFT 256

/* Stores the caller's own shifts, each within ROWPART_MAX_SHIFT of 0. Latches ROWPART_ERROR_DATA if
 * the counted magnitudes could sum past 2^62 under one. */
ROWPART_API rowpart_status rowpart_set_scale(rowpart_context *context,
                                             const rowpart_exponent_counts *counts,
                                             rowpart_scale wanted, rowpart_scale *scale);

#endif
