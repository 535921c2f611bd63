/* The fixed-point scale, which lets gradients be summed as integers, and so in any order.
 *
 * Once a tree, after the partitioner's reset: count the exponents, add up the counts of all workers
 * if there are several, and choose the scale. All of it stays in device memory.
 */
#ifndef ROWPART_SCALE_H
#define ROWPART_SCALE_H

#include "rowpart/partitioner.h"

/* A row's derivatives of the loss. The layouts in this header never change. */
typedef struct rowpart_pair {
  float gradient;
  float hessian;
} rowpart_pair;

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

#define ROWPART_MAX_SHIFT 256

/* Stores the caller's own shifts, each within ROWPART_MAX_SHIFT of 0. Latches ROWPART_ERROR_DATA if
 * the counted magnitudes could sum past 2^62 under one. */
ROWPART_API rowpart_status rowpart_set_scale(rowpart_context *context,
                                             const rowpart_exponent_counts *counts,
                                             rowpart_scale wanted, rowpart_scale *scale);

#endif
