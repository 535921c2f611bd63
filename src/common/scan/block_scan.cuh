// A prefix sum by one block over a sequence of any length.
#pragma once

#include <cub/block/block_scan.cuh>

namespace rp {

// Calls store(i, sum of value(0) .. value(i)) for each i below `count`, and returns the total to
// every thread. `store` may overwrite what value(i) reads. The whole block must call this.
template <class T, int Threads, int Items, class Index, class Value, class Store>
__device__ T block_inclusive_scan(Index count, Value value, Store store) {
  using scan = cub::BlockScan<T, Threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename scan::TempStorage storage;

  T carry{0};
  for (Index base = 0; base < count; base += Threads * Items) {
    const Index first = base + threadIdx.x * Items;
    T sums[Items], total;
#pragma unroll
    for (int i = 0; i < Items; ++i) sums[i] = first + i < count ? value(first + i) : T{0};
    scan(storage).InclusiveSum(sums, sums, total);
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (first + i < count) store(first + i, carry + sums[i]);
    }
    carry += total;
    __syncthreads();
  }
  return carry;
}

}  // namespace rp
