/* Random numbers with no state, so that any thread of any device draws the same. Compiles as C and
 * CUDA. */
#ifndef RP_COMMON_HASH_H
#define RP_COMMON_HASH_H

#include "rowpart/base.h"

/* SplitMix64's output function. */
ROWPART_INLINE uint64_t rp_mix(uint64_t bits) {
  bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
  return bits ^ bits >> 31;
}

/* The seed is mixed first, so that neighbouring seeds share no run of results. */
ROWPART_INLINE uint64_t rp_hash(uint64_t seed, uint64_t value) {
  return rp_mix(rp_mix(seed) + (value + 1) * UINT64_C(0x9e3779b97f4a7c15));
}

#endif
