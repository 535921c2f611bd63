// A block's buffer of pairs that may still be among the best k, in shared memory.
#pragma once

#include <cub/block/block_reduce.cuh>

#include "common/locate_rank.cuh"
#include "common/row_io.cuh"

namespace rp {

// Lower pairs are better, and all differ. The whole block must call each function but append().
// It fits 48 KB, and always has room for more than the largest k.
template <class Pair, int Threads>
class survivors {
  static constexpr int bin_bits = 10, bins = 1 << bin_bits;

  struct range {
    Pair low, high;
    __device__ bool holds(Pair pair) const { return pair - low <= high - low; }
  };
  struct widest {
    __device__ range operator()(range a, range b) const {
      return {a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
    }
  };
  using range_reduce = cub::BlockReduce<range, Threads>;

 public:
  static constexpr uint32_t capacity = sizeof(Pair) == 8 ? 4096 : 2560;
  static_assert(capacity > ROWPART_BLOCK_SELECT_MAX_K && capacity % Threads == 0);

  __device__ void clear() {
    for (int bin = threadIdx.x; bin < bins; bin += Threads) histogram_[bin] = 0;
    if (threadIdx.x == 0) count_ = 0;
    __syncthreads();
  }

  __device__ uint32_t count() const { return min(count_, capacity); }
  __device__ Pair &operator[](uint32_t i) { return pairs_[i]; }

  // Appends pair_of(i) for each bit i of the mask. Returns the bits that found no room.
  template <int Items, class PairOf>
  __device__ uint32_t append(uint32_t mask, PairOf pair_of) {
    if (!mask) return 0;
    uint32_t at = atomicAdd(&count_, __popc(mask)), refused = 0;
    if (at + __popc(mask) > capacity) {
      refused = mask;
      for (uint32_t fits = at; fits < capacity; ++fits) refused &= refused - 1;
      mask ^= refused;
    }
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (mask & 1u << i) pairs_[at++] = pair_of(i);
    }
    return refused;
  }

  // Of the buffer and each thread's `refused` items, keeps the best k and at most `slack` more.
  // Returns a pair that parts those from the rest. There must be k or more, all behind a barrier.
  template <int Items, class PairOf>
  __device__ Pair cut(uint32_t k, uint32_t slack, uint32_t refused, PairOf pair_of) {
    constexpr int held_items = capacity / Threads;
    Pair held[held_items];
    const uint32_t held_count = (count() + Threads - 1 - threadIdx.x) / Threads;
#pragma unroll
    for (int i = 0; i < held_items; ++i)
      held[i] = i < held_count ? pairs_[threadIdx.x + i * Threads] : 0;

    const auto for_each = [&](auto visit) {
#pragma unroll
      for (int i = 0; i < held_items; ++i) {
        if (i >= held_count) break;
        visit(held[i], i);
      }
      if (!refused) return;
#pragma unroll
      for (int i = 0; i < Items; ++i) {
        if (refused & 1u << i) visit(pair_of(i), held_items + i);
      }
    };
    const Pair last = find_last(k - 1, slack, for_each);

    uint32_t kept = 0;
    for_each([&](Pair pair, int i) { kept |= uint32_t{pair <= last} << i; });
    append<held_items>(kept & ((1u << held_items) - 1), [&](int i) { return held[i]; });
    append<Items>(kept >> held_items, pair_of);
    __syncthreads();
    return last;
  }

  // A bitonic sort whose every step points the same way, so that it needs no padding.
  __device__ void sort() {
    const uint32_t count = this->count();
    for (uint32_t run = 1; run < count; run *= 2) {
      for (uint32_t step = run; step > 0; step /= 2) {
        for (uint32_t n = threadIdx.x, low; (low = n + (n & -step)) < count; n += Threads) {
          const uint32_t high = low ^ (step == run ? 2 * run - 1 : step);
          if (high >= count) continue;
          const Pair a = pairs_[low], b = pairs_[high];
          if (b < a) pairs_[low] = b, pairs_[high] = a;
        }
        // Steps of up to 32 stay within the 64 pairs of one warp.
        (step > 1 ? step : 2 * run) > warp_threads ? __syncthreads() : __syncwarp();
      }
    }
    __syncthreads();
  }

 private:
  __device__ static int bit_width(Pair value) {
    if constexpr (sizeof(Pair) == 16) {
      if (value >> 64) return 128 - __clzll(uint64_t(value >> 64));
    }
    return 64 - __clzll(uint64_t(value));
  }

  // Radix select whose bins span just the pairs that are there. So a round wastes no bits on a
  // common prefix: narrow and constant rows take no more rounds than others. Empties the buffer.
  template <class ForEach>
  __device__ Pair find_last(uint32_t rank, uint32_t slack, ForEach for_each) {
    for (range wanted{0, ~Pair{0}};;) {
      range own{~Pair{0}, 0};
      for_each([&](Pair pair, int) {
        if (wanted.holds(pair)) own = widest{}(own, {pair, pair});
      });
      own = range_reduce(reduce_storage_).Reduce(own, widest{});
      if (threadIdx.x == 0) span_ = own, count_ = 0;
      __syncthreads();

      const range span = span_;
      const int shift = max(bit_width(span.high - span.low) - bin_bits, 0);
      for_each([&](Pair pair, int) {
        if (span.holds(pair)) atomicAdd(&histogram_[uint32_t((pair - span.low) >> shift)], 1);
      });
      __syncthreads();
      const auto found = locate_rank<uint32_t, Threads, bins>(rank, [&](int bin) {
        const uint32_t count = histogram_[bin];
        histogram_[bin] = 0;
        return count;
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
  range span_;
  typename range_reduce::TempStorage reduce_storage_;
};

}  // namespace rp
