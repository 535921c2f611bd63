/* Top-k for k = 1, to be fused into another loop or kernel. Compiles as C and CUDA.
 *
 * Like every top-k here, it ranks by a *ranking key*: the value's key (see key.h) above its index.
 * All such keys differ, so the lowest is the one answer, whichever thread meets it first.
 *
 *   gains         2.5   7.0   7.0   1.0
 *   ranking keys  (-2.5, 0)  (-7.0, 1)  (-7.0, 2)  (-1.0, 3)      the lowest names index 1 */
#ifndef RP_COMMON_SELECT_BEST_H
#define RP_COMMON_SELECT_BEST_H

#include <string.h>

#include "common/array/key.h"
#include "common/cuda/cooperative.h"
#ifdef __CUDACC__
#include "common/cuda/block.cuh"
#endif

/* For an item that is not to be chosen, and the result if none is. */
#define RP_NO_KEY UINT64_MAX

/* The lowest value comes first, and then the lowest index. */
ROWPART_INLINE uint64_t rp_ranking_key(float value, uint32_t index) {
  const rp_order rising = {0, 0x7f800000, sizeof value};
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return (uint64_t)rp_key32(rising, bits) << 32 | index;
}

ROWPART_INLINE int32_t rp_index_of_key(uint64_t key) { return (int32_t)(key & UINT32_MAX); }

/* Pass a function's name, so that it is inlined. */
typedef uint64_t (*rp_key_at)(const void *items, int32_t i);

ROWPART_INLINE uint64_t rp_best_of_stride(rp_key_at key_at, const void *items, int32_t first,
                                          int32_t end, int32_t step) {
  uint64_t best = RP_NO_KEY;
#ifdef __CUDA_ARCH__
#pragma unroll 4
#endif
  for (int32_t i = first; i < end; i += step) {
    const uint64_t key = key_at(items, i);
    best = key < best ? key : best;
  }
  return best;
}

/* The lowest key of the items from `first` up to `end`. On a GPU the whole block must call this,
 * and every thread gets the result. */
ROWPART_INLINE uint64_t rp_select_best(rp_key_at key_at, const void *items, int32_t first,
                                       int32_t end) {
  const uint64_t best = rp_best_of_stride(key_at, items, first + RP_THREAD, end, RP_THREADS);
#ifdef __CUDA_ARCH__
  return rp::lowest_in_block(best);
#else
  return best;
#endif
}

/* The same, by a warp. */
ROWPART_INLINE uint64_t rp_select_best_in_warp(rp_key_at key_at, const void *items, int32_t first,
                                               int32_t end) {
#ifdef __CUDA_ARCH__
  return rp::warp_min(
      rp_best_of_stride(key_at, items, first + rp::lane_id(), end, rp::warp_threads));
#else
  return rp_select_best(key_at, items, first, end);
#endif
}

#endif
