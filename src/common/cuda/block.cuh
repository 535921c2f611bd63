// Finding the lowest of something across a block. The whole block must call each function.
#pragma once

#include "common/cuda/warp.cuh"

namespace rp {

// In every thread. The block is whole warps.
template <class T>
__device__ T lowest_in_block(T value) {
  __shared__ T by_warp[warp_threads];
  value = warp_min(value);
  if (lane_id() == 0) by_warp[threadIdx.x / warp_threads] = value;
  __syncthreads();
  value = warp_min(by_warp[min(lane_id(), int(blockDim.x / warp_threads) - 1)]);
  __syncthreads();
  return value;
}

// The lowest i below `count` that passes the test, or `count`.
template <class Test>
__device__ int first_in_block(int count, Test test) {
  __shared__ int first;
  if (threadIdx.x == 0) first = count;
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    if (test(i)) atomicMin(&first, i);
  }
  __syncthreads();
  return first;
}

}  // namespace rp
