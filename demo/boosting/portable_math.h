/* exp and log from operations that IEEE 754 defines exactly, because those of libm differ in their
 * last bit between versions, and from CUDA's. Compiles as C and CUDA. */
#ifndef DEMO_BOOSTING_PORTABLE_MATH_H
#define DEMO_BOOSTING_PORTABLE_MATH_H

#include <math.h>

#include "rowpart/base.h"

/* ln 2 as a short head, whose multiples are exact, and the rest. */
#define LN2_HEAD (2977044471.0 / 4294967296.0)
#define LN2_TAIL 1.9082149292705877e-10

/* e^x = 2^k e^r with |r| <= ln(2) / 2, where 13 terms of the Taylor series are enough. */
ROWPART_INLINE double portable_exp(double x) {
  if (!(fabs(x) < 750)) return x < 0 ? 0 : x * HUGE_VAL;
  const double k = rint(x / LN2_HEAD), r = (x - k * LN2_HEAD) - k * LN2_TAIL;
  double sum = 0, coefficient = 1;
  for (int n = 13; n > 0; --n) {  // each term times 13!, so that no step divides
    sum = (sum + coefficient) * r;
    coefficient *= n;
  }
  return ldexp(1 + sum / coefficient, (int)k);
}

/* For a positive, finite x = 2^k m with m near 1: ln m = 2 atanh(s), where s = (m - 1) / (m + 1).
 */
ROWPART_INLINE double portable_log(double x) {
  int k;
  double m = frexp(x, &k);
  if (m < 0.7) {
    m *= 2;
    --k;
  }
  const double s = (m - 1) / (m + 1);
  double sum = 0;
  for (int n = 21; n > 0; n -= 2) sum = sum * (s * s) + 1.0 / n;
  return k * LN2_HEAD + (k * LN2_TAIL + 2 * s * sum);
}

#endif
