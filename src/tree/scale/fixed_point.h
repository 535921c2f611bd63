/* Between float pairs and integer sums. Compiles as C and CUDA. */
#ifndef RP_TREE_FIXED_POINT_H
#define RP_TREE_FIXED_POINT_H

#include <math.h>

#include "rowpart/histogram.h"

/* Magnitudes add up to 2^62 at most, which leaves a bit for their rounding. */
enum { RP_SUM_BITS = 62 };

/* Powers of two, so that multiplying by one is exact. */
typedef struct rp_factors {
  double gradient;
  double hessian;
} rp_factors;

ROWPART_INLINE double rp_power_of_two(int64_t exponent) {
  const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
  double power;
  memcpy(&power, &bits, sizeof power);
  return power;
}

ROWPART_INLINE rp_factors rp_factors_to_fixed(rowpart_scale scale) {
  const rp_factors factors = {rp_power_of_two(scale.gradient_shift),
                              rp_power_of_two(scale.hessian_shift)};
  return factors;
}

ROWPART_INLINE rp_factors rp_factors_to_real(rowpart_scale scale) {
  const rp_factors factors = {rp_power_of_two(-(int64_t)scale.gradient_shift),
                              rp_power_of_two(-(int64_t)scale.hessian_shift)};
  return factors;
}

/* False, with zero sums, for a pair that is NaN or too large. */
ROWPART_INLINE bool rp_to_fixed(rowpart_pair pair, rp_factors to_fixed, rowpart_sums *fixed) {
  const double limit = (double)(INT64_C(1) << RP_SUM_BITS);
  const double gradient = pair.gradient * to_fixed.gradient;
  const double hessian = pair.hessian * to_fixed.hessian;
  const bool fits = fabs(gradient) < limit && fabs(hessian) < limit;
  fixed->gradient = fits ? llrint(gradient) : 0;
  fixed->hessian = fits ? llrint(hessian) : 0;
  if (fits && pair.hessian > 0 && fixed->hessian == 0) fixed->hessian = 1;
  return fits;
}

/* These wrap around, so a difference of two running sums is exact even if each has overflowed. */
ROWPART_INLINE rowpart_sums rp_plus(rowpart_sums a, rowpart_sums b) {
  const rowpart_sums sums = {(int64_t)((uint64_t)a.gradient + (uint64_t)b.gradient),
                             (int64_t)((uint64_t)a.hessian + (uint64_t)b.hessian)};
  return sums;
}

ROWPART_INLINE rowpart_sums rp_minus(rowpart_sums a, rowpart_sums b) {
  const rowpart_sums sums = {(int64_t)((uint64_t)a.gradient - (uint64_t)b.gradient),
                             (int64_t)((uint64_t)a.hessian - (uint64_t)b.hessian)};
  return sums;
}

ROWPART_INLINE bool rp_is_empty(rowpart_sums sums) { return !(sums.gradient | sums.hessian); }

#endif
