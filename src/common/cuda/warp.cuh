// Moving and ordering integers of up to 128 bits across a warp. The whole warp must call each.
#pragma once

#include "common/cuda/queue.cuh"

namespace rp {

__device__ __forceinline__ int lane_id() { return threadIdx.x % warp_threads; }

// Through a shuffle, so that the compiler knows it to be the same in every lane: what follows from
// it then runs on the uniform data path, and needs no code for divergent warps. Never call it in a
// branch that only some lanes take.
__device__ __forceinline__ int warp_id() {
  return __shfl_sync(all_lanes, threadIdx.x / warp_threads, 0);
}

template <class T>
__device__ __forceinline__ T shuffle(T value, int lane) {
  if constexpr (sizeof(T) == 16) {
    return T{shuffle(uint64_t(value >> 64), lane)} << 64 | shuffle(uint64_t(value), lane);
  } else {
    return __shfl_sync(all_lanes, value, lane);
  }
}

template <class T>
__device__ __forceinline__ T shuffle_xor(T value, int lanes) {
  if constexpr (sizeof(T) == 16) {
    return T{shuffle_xor(uint64_t(value >> 64), lanes)} << 64 | shuffle_xor(uint64_t(value), lanes);
  } else {
    return __shfl_xor_sync(all_lanes, value, lanes);
  }
}

// The lowest of a warp's values, in every lane: by hardware reductions, a word at a time.
template <class T>
__device__ __forceinline__ T warp_min(T value) {
  T lowest = 0;
  bool tied = true;
#pragma unroll
  for (int shift = 8 * sizeof(T) - 32; shift >= 0; shift -= 32) {
    const uint32_t word = tied ? uint32_t(value >> shift) : ~0u;
#if __CUDA_ARCH__ >= 800
    const uint32_t least = __reduce_min_sync(all_lanes, word);
#else
    uint32_t least = word;
    for (int step = 16; step > 0; step /= 2)
      least = min(least, __shfl_xor_sync(all_lanes, least, step));
#endif
    tied &= word == least;
    lowest |= T{least} << shift;
  }
  return lowest;
}

// One step of a sorting network, with the lane that differs in the bits of `lanes`.
template <class T>
__device__ __forceinline__ T exchange(T item, int lanes, bool keep_lower) {
  const T other = shuffle_xor(item, lanes);
  return (other < item) == keep_lower ? other : item;
}

// Each round mirrors two sorted runs into each other, so that all its steps point the same way.
template <bool Rising, class T>
__device__ __forceinline__ T sort_lanes(T item) {
#pragma unroll
  for (int run = 1; run < warp_threads; run *= 2) {
#pragma unroll
    for (int step = run; step > 0; step /= 2) {
      item = exchange(item, step == run ? 2 * run - 1 : step, !(lane_id() & step) == Rising);
    }
  }
  return item;
}

}  // namespace rp
