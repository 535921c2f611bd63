/* exp and log from operations that IEEE 754 defines exactly, because those of libm differ in their
 * last bit between versions, and from CUDA's. They have no branch, so loops over them vectorise.
 * Compiles as C and CUDA. */
#ifndef DEMO_KERNELS_PORTABLE_MATH_H
#define DEMO_KERNELS_PORTABLE_MATH_H

#include <math.h>
#include <string.h>

#include "rowpart/base.h"

/* ln 2 as a short head, whose multiples are exact, and the rest. */
#define LN2_HEAD (2839.0f / 4096)
#define LN2_TAIL 3.19461849e-5f

ROWPART_INLINE uint32_t bits_of(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

ROWPART_INLINE float float_of(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

ROWPART_INLINE float larger(float a, float b) { return a > b ? a : b; }

/* For x <= 0, and flat below -87. e^x = 2^k e^r, where |r| <= ln(2) / 2 suits a Taylor series. */
ROWPART_INLINE float portable_exp(float x) {
  x = larger(x, -87);
  const int32_t k = (int32_t)(x * (1 / (LN2_HEAD + LN2_TAIL)) - 0.5f);
  const float r = (x - (float)k * LN2_HEAD) - (float)k * LN2_TAIL;
  const float tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040)));
  const float series = 1 + (r + r * r * (0.5f + r * (1.0f / 6 + r * tail)));
  return series * float_of((uint32_t)(k + 127) << 23);
}

/* For a positive, normal x = 2^k m with m near 1: ln m = 2 atanh((m - 1) / (m + 1)). */
ROWPART_INLINE float portable_log(float x) {
  const int32_t k = (int32_t)((bits_of(x) + (bits_of(1) - bits_of(0.7071f))) >> 23) - 127;
  const float m = float_of(bits_of(x) - ((uint32_t)k << 23));
  const float s = (m - 1) / (m + 1), t = s * s;
  const float series = 2 + t * (2.0f / 3 + t * (2.0f / 5 + t * (2.0f / 7 + t * (2.0f / 9))));
  return (float)k * LN2_HEAD + ((float)k * LN2_TAIL + s * series);
}

#endif
