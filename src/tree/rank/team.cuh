// The threads that sweep one feature together. More of them finish a feature sooner, and fewer
// waste less, so a launch chooses by how many features it has.
#pragma once

#include <cub/warp/warp_scan.cuh>

#include "tree/scale/sums.cuh"

namespace rp {

// Returns the sum through this lane, and sets the warp's total.
__device__ inline rowpart_sums scan_lanes(rowpart_sums sums, rowpart_sums &total) {
  __shared__ cub::WarpScan<rowpart_sums>::TempStorage unused;  // it scans by shuffles
  cub::WarpScan<rowpart_sums>(unused).InclusiveSum(sums, sums, total);
  return sums;
}

__device__ inline rowpart_sums sum_over_lanes(rowpart_sums sums) {
  rowpart_sums total;
  scan_lanes(sums, total);
  return total;
}

// One thread, a warp, or a power of two of warps. A block of the last kind has at most two teams
// and `most_threads`. All of a team must call each function.
struct team {
  static constexpr int most_threads = 256, most_warps = most_threads / warp_threads;
  int threads;

  // The largest, up to `most`, of which `teams` do not crowd the GPU.
  static team to_fill(const queue &queue, int64_t teams, int most) {
    const int64_t busy_threads = int64_t{queue.gpu().multiprocessors} * 2 * most_threads;
    while (most > warp_threads && teams * most > busy_threads) most /= 2;
    return {most};
  }

  __device__ int rank() const { return threadIdx.x & (threads - 1); }
  __device__ int warps() const { return threads / warp_threads; }
  __device__ int warp() const { return rank() / warp_threads; }

  __device__ void barrier() const {
    if (threads == 1) return;
    if (threads == warp_threads) return __syncwarp();
    if (threadIdx.x < threads) {
      asm volatile("bar.sync 1, %0;" ::"r"(threads) : "memory");
    } else {
      asm volatile("bar.sync 2, %0;" ::"r"(threads) : "memory");
    }
  }

  // Returns the sum through this thread, and sets the total. Successive scans need a barrier
  // between them, unless their `turn` alternates.
  __device__ rowpart_sums scan(rowpart_sums own, rowpart_sums &total, int turn = 0) const {
    __shared__ aligned_sums by_warp[2][most_warps];
    if (threads == 1) return total = own;
    rowpart_sums through = scan_lanes(own, total);
    if (threads == warp_threads) return through;
    aligned_sums *totals = by_warp[turn] + threadIdx.x / warp_threads - warp();
    if (lane_id() == 0) totals[warp()] = total;
    barrier();
    total = {};
#pragma unroll
    for (int other = 0; other < most_warps; ++other) {
      if (other == warp()) through += total;
      if (other < warps()) total += aligned_sums(totals[other]);
    }
    return through;
  }

  __device__ uint64_t lowest(uint64_t key) const {
    __shared__ uint64_t by_warp[most_warps];
    if (threads == 1) return key;
    key = warp_min(key);
    if (threads == warp_threads) return key;
    uint64_t *keys = by_warp + threadIdx.x / warp_threads - warp();
    if (lane_id() == 0) keys[warp()] = key;
    barrier();
    key = warp_min(keys[lane_id() & (warps() - 1)]);
    barrier();
    return key;
  }

  __device__ bool any(bool is_true) const { return lowest(!is_true) == 0; }
};

}  // namespace rp
