// A block's buffer of pairs that may still be among the best k, in shared memory.
#pragma once

#include "common/cuda/warp.cuh"
#include "common/select/locate_rank.cuh"
#include "rowpart/select.h"

namespace rp {

// Lower pairs are better, and all differ. The whole block must call each function but append().
// It fits 48 KB, and always has room for more than the largest k.
template <class Pair, int Threads>
class survivors {
  static constexpr int bin_bits = 10, bins = 1 << bin_bits, warps = Threads / warp_threads;

 public:
  static constexpr uint32_t capacity = sizeof(Pair) == 8 ? 5120 : 2560;
  static constexpr uint32_t most_sorted = ROWPART_BLOCK_SELECT_MAX_K;
  static_assert(capacity > ROWPART_BLOCK_SELECT_MAX_K && capacity % (5 * Threads) == 0);

  __device__ void clear() {
    for (int bin = threadIdx.x; bin < bins; bin += Threads) histogram_[bin] = 0;
    if (threadIdx.x == 0) count_ = 0;
    __syncthreads();
  }

  __device__ uint32_t count() const { return min(count_, capacity); }
  __device__ Pair &operator[](uint32_t i) { return pairs_[i]; }

  // Appends pair_of(i) for each bit i of the mask. Returns the bits that found no room.
  template <class PairOf>
  __device__ uint32_t append(uint32_t mask, PairOf pair_of) {
    if (!mask) return 0;
#pragma unroll 1
    for (uint32_t at = atomicAdd(&count_, __popc(mask)); mask && at < capacity; mask &= mask - 1) {
      pairs_[at++] = pair_of(__ffs(mask) - 1);
    }
    return mask;
  }

  // Keeps the best k and at most `slack` more, and returns a pair that separates those from the
  // rest; `last` if there is nothing to cut. The appends must be behind a barrier.
  //
  // Not inlined: a short call runs each instruction about once, and waits for it to be fetched.
  __device__ __noinline__ Pair cut(uint32_t k, uint32_t slack, Pair last) {
    __builtin_assume(__isShared(this));
    const uint32_t count = this->count();
    if (__syncthreads_and(count <= k + slack)) return last;
    last = find_last(count, k - 1, slack);

    // In place: what is kept lands at or below where it was, among pairs that have all been read.
    constexpr int items = 5;
    for (uint32_t first = 0; first < count; first += items * Threads) {
      Pair held[items];
      uint32_t kept = 0;
#pragma unroll
      for (int i = 0; i < items; ++i) {
        held[i] = pairs_[first + i * Threads + threadIdx.x];
        if (first + i * Threads + threadIdx.x < count && held[i] <= last) kept |= 1u << i;
      }
      __syncthreads();
      uint32_t at = atomicAdd(&count_, __popc(kept));
#pragma unroll
      for (int i = 0; i < items; ++i) {
        if (kept & 1u << i) pairs_[at++] = held[i];
      }
      __syncthreads();
    }
    return last;
  }

  // Sorts up to `most_sorted` pairs: each 32 in a warp, and then by merging runs.
  __device__ void sort() {
    const uint32_t count = this->count();
#pragma unroll 1
    for (uint32_t first = warp_id() * warp_threads; first < count; first += Threads) {
      const uint32_t i = first + lane_id();
      const Pair sorted = sort_lanes<true>(i < count ? pairs_[i] : ~Pair{0});
      if (i < count) pairs_[i] = sorted;
    }
    __syncthreads();

    for (uint32_t run = warp_threads; run < count; run *= 2) {
      count <= Threads ? merge_runs<1>(count, run) : merge_runs<most_sorted / Threads>(count, run);
    }
  }

 private:
  struct range {
    Pair low, high;
    __device__ bool holds(Pair pair) const { return pair - low <= high - low; }
  };

  __device__ static int bit_width(Pair value) {
    if constexpr (sizeof(Pair) == 16) {
      if (value >> 64) return 128 - __clzll(uint64_t(value >> 64));
    }
    return 64 - __clzll(uint64_t(value));
  }

  __device__ static range across_warp(range own) {
    return {warp_min(own.low), ~warp_min(~own.high)};
  }

  // Merge path: a thread searches for where its outputs start in the two runs, and walks on.
  template <int Items>
  __device__ void merge_runs(uint32_t count, uint32_t run) {
    const uint32_t first = threadIdx.x * Items, begin = first & -(2 * run);
    Pair merged[Items];
    if (first < count) {
      const uint32_t middle = min(begin + run, count), end = min(begin + 2 * run, count);
      // If `a` is the next of the first run, then `first + middle - a` is the next of the second.
      uint32_t a = max(first + middle, end + begin) - end;
      for (uint32_t past = min(first, middle); a < past;) {
        const uint32_t probe = (a + past) / 2;
        pairs_[probe] < pairs_[first + middle - probe - 1] ? a = probe + 1 : past = probe;
      }
#pragma unroll
      for (uint32_t i = 0, b = first + middle - a; i < Items; ++i) {
        const Pair from_a = a < middle ? pairs_[a] : ~Pair{0},
                   from_b = b < end ? pairs_[b] : ~Pair{0};
        merged[i] = from_a < from_b ? (++a, from_a) : (++b, from_b);
      }
    }
    __syncthreads();
#pragma unroll
    for (uint32_t i = 0; i < Items; ++i) {
      if (first + i < count) pairs_[first + i] = merged[i];
    }
    __syncthreads();
  }

  // The lowest and the highest of the pairs within a range.
  __device__ range tighten(uint32_t count, range wanted) {
    range own{~Pair{0}, 0};
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < count; i += Threads) {
      const Pair pair = pairs_[i];
      if (!wanted.holds(pair)) continue;
      own = {pair < own.low ? pair : own.low, pair > own.high ? pair : own.high};
    }
    own = across_warp(own);
    if (lane_id() == 0) warp_ranges_[threadIdx.x / warp_threads] = own;
    __syncthreads();
    return across_warp(warp_ranges_[lane_id() % warps]);
  }

  // Radix select whose bins span just the pairs that are there. So a round wastes no bits on a
  // common prefix: narrow and constant rows take no more rounds than others.
  __device__ Pair find_last(uint32_t count, uint32_t rank, uint32_t slack) {
    if (threadIdx.x == 0) count_ = 0;
    for (range wanted{0, ~Pair{0}};;) {
      const range span = tighten(count, wanted);
      const int shift = max(bit_width(span.high - span.low) - bin_bits, 0);
#pragma unroll 1
      for (uint32_t i = threadIdx.x; i < count; i += Threads) {
        const Pair pair = pairs_[i];
        if (span.holds(pair)) atomicAdd(&histogram_[uint32_t((pair - span.low) >> shift)], 1);
      }
      __syncthreads();
      const auto found = locate_rank<uint32_t, Threads, bins>(rank, [&](int bin) {
        const uint32_t in_bin = histogram_[bin];
        histogram_[bin] = 0;
        return in_bin;
      });

      const Pair width = (Pair{1} << shift) - 1;
      wanted.low = span.low + (Pair{found.bin} << shift);
      wanted.high = span.high - wanted.low < width ? span.high : wanted.low + width;
      rank -= found.before;
      if (found.count - (rank + 1) <= slack) return wanted.high;
    }
  }

  Pair pairs_[capacity];
  uint32_t histogram_[bins];
  uint32_t count_;  // passes `capacity` when appends are refused
  range warp_ranges_[warps];
};

}  // namespace rp
