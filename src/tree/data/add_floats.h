/* Adding a leaf's value to a prediction. Compiles as C and CUDA. */
#ifndef RP_TREE_DATA_ADD_FLOATS_H
#define RP_TREE_DATA_ADD_FLOATS_H

#include <string.h>

#include "rowpart/base.h"

/* Processors differ in which NaN a sum gives; this is the GPU's. */
ROWPART_INLINE float rp_add_floats(float a, float b) {
  const uint32_t nan_bits = 0x7fffffff;
  float sum = a + b;
  if (sum != sum) memcpy(&sum, &nan_bits, sizeof sum);
  return sum;
}

#endif
