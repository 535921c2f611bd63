// Finding a block's share of a batch. histogram_cuda.cu has the picture.
//
// Only the device knows the nodes' sizes, so each block works out its own share. One warp does so:
// if all 32 repeated it, that would take as long as summing a thousand rows.
#pragma once

#include <cub/warp/warp_scan.cuh>

#include "common/cuda/warp.cuh"
#include "tree/histogram/banded_slots.cuh"
#include "tree/histogram/histogram.h"

namespace rp {

// Costs are counted in slots of one band. A node's flush comes first, and then its slots.
constexpr uint32_t node_cost = RP_HISTOGRAM_FLUSH_SLOTS / bands;
constexpr int64_t least_share = RP_HISTOGRAM_SMALLEST_SHARE / bands;

// It lies in shared memory.
class share {
 public:
  static constexpr int most_nodes = 512;

  // Share `nth` of `shares`, of the `count` nodes from `first_index` on. The whole block must call
  // this.
  __device__ void find(const rp_histogram_job &job, int first_index, int count, int nth,
                       int shares) {
    if (threadIdx.x < count) {
      const uint32_t slots = rp_slot_count(&job, first_index + threadIdx.x);
      costs_[threadIdx.x] = slots ? node_cost + ceil_div(slots, bands) : 0;
    }
    if (threadIdx.x < 2) ends_[threadIdx.x] = {count, 0};
    __syncthreads();
    if (threadIdx.x < warp_threads) find_ends(count, nth, shares);
    __syncthreads();
  }

  // Calls visit(node's place among them, first slot, end slot), with the slots within a band.
  template <class Visit>
  __device__ void for_each_node(Visit visit) const {
    for (int node = ends_[0].node; node < ends_[1].node + (ends_[1].slot > 0); ++node) {
      if (costs_[node] == 0) continue;
      const uint32_t first = node == ends_[0].node ? ends_[0].slot : 0;
      const uint32_t end = node == ends_[1].node ? ends_[1].slot : costs_[node] - node_cost;
      if (first < end) visit(node, first, end);
    }
  }

 private:
  struct position {
    int node;
    uint32_t slot;
  };

  // Each lane takes a run of the nodes.
  __device__ void find_ends(int count, int nth, int shares) {
    __shared__ cub::WarpScan<int64_t>::TempStorage unused;  // it scans by shuffles
    const int length = ceil_div(count, warp_threads), first = lane_id() * length;
    const int end = min(first + length, count);
    int64_t own = 0, before, total;
    for (int node = first; node < end; ++node) own += costs_[node];
    cub::WarpScan<int64_t>(unused).ExclusiveSum(own, before, total);
    const int64_t share_cost = max(ceil_div(total, shares), least_share);
    for (int node = first; node < end; before += costs_[node++]) {
      for (int which = 0; which < 2; ++which) {
        const int64_t into = (nth + which) * share_cost - before;
        if (0 <= into && into < costs_[node])
          ends_[which] = {node, uint32_t(max(into, int64_t{node_cost})) - node_cost};
      }
    }
  }

  uint32_t costs_[most_nodes];
  position ends_[2];
};

}  // namespace rp
