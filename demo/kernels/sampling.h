/* Random choices as hashes of the seed, the tree and the row or feature. No choice depends on
 * another, so threads and devices agree. Compiles as C and CUDA. */
#ifndef DEMO_KERNELS_SAMPLING_H
#define DEMO_KERNELS_SAMPLING_H

#include "rowpart/base.h"

/* Number `index` of the SplitMix64 sequence that starts at `key`. */
ROWPART_INLINE uint64_t draw(uint64_t key, int64_t index) {
  uint64_t z = key + ((uint64_t)index + 1) * UINT64_C(0x9e3779b97f4a7c15);
  z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
  return z ^ z >> 31;
}

typedef enum sampled { SAMPLED_ROWS, SAMPLED_FEATURES, SAMPLED_WITHIN_TREE } sampled;

ROWPART_INLINE uint64_t sampling_key(int64_t seed, int64_t tree_number, sampled what) {
  return draw(draw((uint64_t)seed, what), tree_number);
}

ROWPART_INLINE bool is_row_drawn(uint64_t key, int64_t row, float share) {
  return (float)(int32_t)(draw(key, row) >> 40) < share * (1 << 24);
}

#endif
