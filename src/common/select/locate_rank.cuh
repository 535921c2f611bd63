// The step that every radix selection repeats: which bin of a histogram holds a given rank.
#pragma once

#include <cub/block/block_scan.cuh>

namespace rp {

template <class Count>
struct located_bin {
  uint32_t bin;
  Count before, count;  // the elements in earlier bins, and in this one
};

// `take(bin)` returns a bin's count, and is called once for each. The rank counts from 0, and is
// below the total. The whole block must call this, with a barrier between one call and the next.
template <class Count, int Threads, int Bins, class Take>
__device__ located_bin<Count> locate_rank(Count rank, Take take) {
  static_assert(Bins % Threads == 0);
  constexpr int items = Bins / Threads;
  using scan = cub::BlockScan<Count, Threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename scan::TempStorage storage;
  __shared__ located_bin<Count> found;

  Count counts[items], before[items];
#pragma unroll
  for (int i = 0; i < items; ++i) counts[i] = take(threadIdx.x * items + i);
  scan(storage).ExclusiveSum(counts, before);
#pragma unroll
  for (int i = 0; i < items; ++i) {
    if (before[i] <= rank && rank < before[i] + counts[i]) {
      found = {threadIdx.x * items + i, before[i], counts[i]};
    }
  }
  __syncthreads();
  return found;
}

}  // namespace rp
