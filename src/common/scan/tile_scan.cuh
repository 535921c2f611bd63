// The inclusive scan that is fused with a scatter: from one flag a slot to each slot's rank.
//
//   flags   0 1 0 1 1 0
//   ones    0 1 1 2 3 3    the scan; a flagged slot goes to ones - 1,
//   place   3 0 4 1 2 5    any other to total + slot - ones
//
// The block scans each thread's count of flags. Within a warp, a ballot and a population count do
// the rest.
#pragma once

#include <cub/block/block_scan.cuh>

#include "common/cuda/queue.cuh"
#include "common/cuda/warp.cuh"

namespace rp {

// Warp w owns the slots from w * 32 * Items on. A thread's item i is slot 32 * i + lane of those.
template <int Threads, int Items>
class tile_scan {
  static_assert(Items <= 32, "a thread's flags are the bits of one word");
  using block_scan = cub::BlockScan<uint32_t, Threads, cub::BLOCK_SCAN_WARP_SCANS>;

 public:
  using storage = typename block_scan::TempStorage;

  __device__ static uint32_t slot(int item) {
    return threadIdx.x / warp_threads * warp_threads * Items + lane_id() + item * warp_threads;
  }

  // Bit i of `flags` is item i's. The whole block must call this.
  __device__ tile_scan(storage &shared, uint32_t flags) : flags_(flags) {
    uint32_t before;
    block_scan(shared).ExclusiveSum(__popc(flags), before, total_);
    ones_ = __shfl_sync(all_lanes, before, 0);
  }

  __device__ uint32_t total() const { return total_; }
  __device__ bool is_flagged(int item) const { return flags_ & 1u << item; }

  // The flagged slots before an item's. The whole warp must call this for items 0, 1, 2, ...
  __device__ uint32_t advance(int item) {
    const uint32_t ballot = __ballot_sync(all_lanes, is_flagged(item));
    ones_ += __popc(ballot);
    return ones_ - __popc(ballot >> lane_id());
  }

 private:
  uint32_t flags_, ones_, total_;
};

}  // namespace rp
