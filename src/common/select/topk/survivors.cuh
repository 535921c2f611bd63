// A block's buffer of pairs that may still be among the best k, in shared memory.
#pragma once

#include <cub/warp/warp_scan.cuh>

#include "common/cuda/warp.cuh"
#include "common/select/topk/tuning.h"

namespace rp {

// Where the arrays of a block's survivors lie in its dynamic shared memory.
template <class Pair>
struct survivor_layout {
  static constexpr uint32_t bins_per_thread = 4;
  static constexpr uint32_t sorted_per_thread = sizeof(Pair) == 8 ? 16 : 8;

  uint32_t threads, k, capacity;

  __host__ __device__ uint32_t bins() const { return bins_per_thread * threads; }
  __host__ __device__ uint32_t pairs_at() const { return bins() * sizeof(uint32_t); }
  __host__ __device__ uint32_t order_at() const { return pairs_at() + capacity * sizeof(Pair); }
  __host__ __device__ uint32_t bytes() const {
    return order_at() + (k + RP_BLOCK_SELECT_FULLEST_BIN) * sizeof(uint16_t);
  }
};

// Lower pairs are better, and all differ. The whole block must call each function but append().
// Between calls the histogram is all zero.
template <class Pair>
class survivors {
  using layout = survivor_layout<Pair>;

 public:
  __device__ explicit survivors(layout sizes) : sizes_(sizes) {}

  __device__ void clear() const {
    own_bins() = {};
    if (threadIdx.x == 0) notes().count = 0;
    __syncthreads();
  }

  __device__ uint32_t count() const { return min(notes().count, sizes_.capacity); }
  __device__ Pair &operator[](uint32_t i) const { return at<Pair>(sizes_.pairs_at())[i]; }

  // Appends pair_of(i) for each bit i of the mask. Returns the bits that found no room.
  template <class PairOf>
  __device__ uint32_t append(uint32_t mask, PairOf pair_of) const {
    if (!mask) return 0;
    uint32_t next = atomicAdd(&notes().count, __popc(mask));
#pragma unroll 1
    for (; mask && next < sizes_.capacity; mask &= mask - 1)
      (*this)[next++] = pair_of(__ffs(mask) - 1);
    return mask;
  }

  // Of a pair that each thread has just stored, in place of an append: one that is at least the
  // pair at `rank`, and seldom many ranks more. The buffer stays empty.
  __device__ Pair at_least_rank(uint32_t rank) const {
    // The best of each group stands for it. With enough groups, few have two that matter.
    const uint32_t wanted = max(RP_BLOCK_SELECT_GROUPS_PER_RANK * (rank + 1), warp_threads);
    const uint32_t groups = min(2u << (31 - __clz(wanted - 1)), blockDim.x);
    __syncthreads();
    if (groups > RP_BLOCK_SELECT_MOST_COUNTED_GROUPS)
      return find_last(sizes_, blockDim.x, rank, rank / 8);
    Pair own = (*this)[threadIdx.x];
    if (groups < blockDim.x) {
      if (threadIdx.x < groups) {
#pragma unroll 4
        for (uint32_t i = threadIdx.x + groups; i < blockDim.x; i += groups)
          own = (*this)[i] < own ? (*this)[i] : own;
        (*this)[threadIdx.x] = own;
      }
      __syncthreads();
    }
    if (threadIdx.x < groups) {
      uint32_t better = 0;
#pragma unroll 8
      for (uint32_t i = 0; i < groups; ++i) better += (*this)[i] < own;
      if (better == rank) notes().guess = own;
    }
    __syncthreads();
    return notes().guess;
  }

  // Returns a pair that is at least the one at `rank` of the first `count`, and below all but
  // `slack` of those after it. It empties the buffer. The pairs must be behind a barrier.
  //
  // Radix select whose bins span just the pairs that are there. So a round wastes no bits on a
  // common prefix: narrow and constant rows take no more rounds than others.
  //
  // Not inlined: a short call runs each instruction about once, and waits for it to be fetched.
  __device__ __noinline__ static Pair find_last(layout sizes, uint32_t count, uint32_t rank,
                                                uint32_t slack) {
    const survivors kept(sizes);
    if (threadIdx.x == 0) notes().count = 0;
    for (range wanted{0, ~Pair{0}};;) {
      const range span = kept.tighten(count, wanted);
      const int shift = max(bit_width(span.high - span.low) - (31 - __clz(sizes.bins())), 0);
      kept.for_each(count, [&](uint32_t, Pair pair) {
        if (span.holds(pair)) atomicAdd(&histogram()[uint32_t((pair - span.low) >> shift)], 1);
      });
      locate(rank);
      own_bins() = {};
      __syncthreads();

      const located found = notes().found;
      const Pair width = (Pair{1} << shift) - 1;
      wanted.low = span.low + (Pair{found.bin} << shift);
      wanted.high = span.high - wanted.low < width ? span.high : wanted.low + width;
      rank -= found.before;
      if (found.count - (rank + 1) <= slack) return wanted.high;
    }
  }

  // Keeps the best k and at most `slack` more, and returns a pair that separates those from the
  // rest; `last` if there is nothing to cut. The appends must be behind a barrier.
  __device__ __noinline__ static Pair cut(layout sizes, uint32_t slack, Pair last) {
    const survivors kept(sizes);
    const uint32_t count = kept.count();
    if (__syncthreads_and(count <= sizes.k + slack)) return last;
    last = find_last(sizes, count, sizes.k - 1, slack);

    // In place: what is kept lands at or below where it was, among pairs that have all been read.
    constexpr int items = 5;
    for (uint32_t first = 0; first < count; first += items * blockDim.x) {
      Pair held[items];
      uint32_t stays = 0;
#pragma unroll
      for (int i = 0; i < items; ++i) {
        const uint32_t from = first + i * blockDim.x + threadIdx.x;
        held[i] = from < count ? kept[from] : Pair{0};
        if (from < count && held[i] <= last) stays |= 1u << i;
      }
      __syncthreads();
      uint32_t next = atomicAdd(&notes().count, __popc(stays));
#pragma unroll
      for (int i = 0; i < items; ++i) {
        if (stays & 1u << i) kept[next++] = held[i];
      }
      __syncthreads();
    }
    return last;
  }

  // Calls write(place, pair) for the best k, or for all if there are fewer. Nothing may follow it.
  //
  // Survivors are the tail of a distribution, so they spread fairly evenly between the lowest and
  // the highest. One histogram then both cuts and nearly sorts them, and each finds its place by
  // counting within its bin. `spread` keeps the order of pairs, and should space out those that
  // tie.
  template <class Spread, class Write>
  __device__ void write_in_order(Spread spread, Write write) const {
    uint32_t count = this->count();
    const uint32_t k = min(sizes_.k, count);
    if (count == 0) return;
    even_bins bins;
    const auto bin_of = [&](Pair pair) { return bins[spread(pair)]; };
    bool is_even;
#pragma unroll 1
    for (;; count = k) {
      const range span = tighten(count, {0, ~Pair{0}});
      bins = even_bins(spread(span.low), spread(span.high), sizes_.bins());
      for_each(count, [&](uint32_t, Pair pair) { atomicAdd(&histogram()[bin_of(pair)], 1); });
      is_even = __syncthreads_and(locate(k - 1) <= RP_BLOCK_SELECT_FULLEST_BIN);
      if (is_even) break;
      own_bins() = {};
      if (count == k) break;
      cut(sizes_, 0, 0);  // those that are not wanted may have stretched the bins
    }

    uint16_t *order = at<uint16_t>(sizes_.order_at());
    const located last = notes().found;
    if (is_even) {
      // This moves each bin's entry in the histogram from its start to its end.
      for_each(count, [&](uint32_t i, Pair pair) {
        const uint32_t bin = bin_of(pair);
        if (bin <= last.bin) order[atomicAdd(&histogram()[bin], 1)] = uint16_t(i);
      });
      __syncthreads();
    } else {
      merge_sort(sizes_);
    }

#pragma unroll 1
    for (uint32_t slot = threadIdx.x; slot < last.before + last.count; slot += blockDim.x) {
      const Pair pair = (*this)[is_even ? order[slot] : slot];
      uint32_t place = slot;
      if (is_even) {
        const uint32_t bin = bin_of(pair), end = histogram()[bin];
        place = bin ? histogram()[bin - 1] : 0;
#pragma unroll 2
        for (uint32_t other = place; other < end; ++other) place += (*this)[order[other]] < pair;
      }
      if (place < k) write(place, pair);
    }
  }

 private:
  struct range {
    Pair low, high;
    __device__ bool holds(Pair pair) const { return pair - low <= high - low; }
  };

  // Bins of one width, from `low` to `high`.
  class even_bins {
   public:
    even_bins() = default;
    __device__ even_bins(Pair low, Pair high, uint32_t count)
        : low_(low),
          unused_bits_(8 * int(sizeof(Pair)) - bit_width((high - low) | 1)),
          scale_((count << 16) / ((top_word(high) >> 16) + 1)) {}

    __device__ uint32_t operator[](Pair pair) const { return __umulhi(top_word(pair), scale_); }

   private:
    __device__ uint32_t top_word(Pair pair) const {
      return uint32_t((pair - low_) << unused_bits_ >> (8 * sizeof(Pair) - 32));
    }

    Pair low_;
    int unused_bits_;
    uint32_t scale_;
  };

  struct located {
    uint32_t bin, before, count;  // the pairs in earlier bins, and in this one
  };

  struct shared_notes {
    uint32_t count;  // passes the capacity when appends are refused
    located found;
    Pair guess;
    uint32_t warp_counts[warp_threads];
    range warp_ranges[warp_threads];
  };

  struct alignas(16) bin_counts {
    uint32_t of[layout::bins_per_thread];
  };

  __device__ static shared_notes &notes() {
    __shared__ shared_notes shared;
    return shared;
  }

  template <class T>
  __device__ static T *at(uint32_t byte) {
    extern __shared__ uint4 dynamic_shared[];
    return reinterpret_cast<T *>(reinterpret_cast<char *>(dynamic_shared) + byte);
  }

  __device__ static uint32_t *histogram() { return at<uint32_t>(0); }
  __device__ static bin_counts &own_bins() { return at<bin_counts>(0)[threadIdx.x]; }

  __device__ static int bit_width(Pair value) {
    if constexpr (sizeof(Pair) == 16) {
      if (value >> 64) return 128 - __clzll(uint64_t(value >> 64));
    }
    return 64 - __clzll(uint64_t(value));
  }

  __device__ static range across_warp(range own) {
    return {warp_min(own.low), ~warp_min(~own.high)};
  }

  template <class Visit>
  __device__ void for_each(uint32_t count, Visit visit) const {
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) visit(i, (*this)[i]);
  }

  // The lowest and the highest of the pairs within a range.
  __device__ range tighten(uint32_t count, range wanted) const {
    range own{~Pair{0}, 0};
    for_each(count, [&](uint32_t, Pair pair) {
      if (wanted.holds(pair))
        own = {pair < own.low ? pair : own.low, pair > own.high ? pair : own.high};
    });
    own = across_warp(own);
    if (lane_id() == 0) notes().warp_ranges[threadIdx.x / warp_threads] = own;
    __syncthreads();
    return across_warp(notes().warp_ranges[min(lane_id(), int(blockDim.x / warp_threads) - 1)]);
  }

  // Turns the counts of the histogram into starts, and notes the bin that holds a rank, both for
  // after the next barrier. Returns the count of this thread's fullest bin, up to that one.
  //
  // The block's size is not known at compile time, as cub::BlockScan would need.
  __device__ static uint32_t locate(uint32_t rank) {
    using scan = cub::WarpScan<uint32_t>;
    __shared__ typename scan::TempStorage storage[warp_threads];
    const int warp = threadIdx.x / warp_threads;
    __syncthreads();
    bin_counts bins = own_bins();
    uint32_t own = 0, in_warp, before_warp;
    for (const uint32_t count : bins.of) own += count;
    scan(storage[warp]).InclusiveSum(own, in_warp);
    if (lane_id() == warp_threads - 1) notes().warp_counts[warp] = in_warp;
    __syncthreads();
    scan(storage[warp])
        .InclusiveSum(lane_id() < warp ? notes().warp_counts[lane_id()] : 0, before_warp);

    uint32_t before = shuffle(before_warp, warp_threads - 1) + in_warp - own, fullest = 0;
#pragma unroll
    for (uint32_t i = 0; i < layout::bins_per_thread; ++i) {
      const uint32_t count = bins.of[i];
      if (before <= rank) fullest = max(fullest, count);
      if (rank - before < count)
        notes().found = {threadIdx.x * layout::bins_per_thread + i, before, count};
      bins.of[i] = before;
      before += count;
    }
    own_bins() = bins;
    return fullest;
  }

  // Sorts each 32 in a warp, and then merges runs.
  __device__ __noinline__ static void merge_sort(layout sizes) {
    const survivors kept(sizes);
    const uint32_t count = kept.count();
#pragma unroll 1
    for (uint32_t first = warp_id() * warp_threads; first < count; first += blockDim.x) {
      const uint32_t i = first + lane_id();
      const Pair sorted = sort_lanes<true>(i < count ? kept[i] : ~Pair{0});
      if (i < count) kept[i] = sorted;
    }
    __syncthreads();

    constexpr int few = 2;
    for (uint32_t run = warp_threads; run < count; run *= 2) {
      count <= few *blockDim.x ? kept.template merge_runs<few>(count, run)
                               : kept.template merge_runs<layout::sorted_per_thread>(count, run);
    }
  }

  // Merge path: a thread searches for where its outputs start in the two runs, and walks on.
  template <int Items>
  __device__ void merge_runs(uint32_t count, uint32_t run) const {
    Pair *pairs = &(*this)[0];
    const uint32_t first = threadIdx.x * Items, begin = first & -(2 * run);
    Pair merged[Items];
    if (first < count) {
      const uint32_t middle = min(begin + run, count), end = min(begin + 2 * run, count);
      // If `a` is the next of the first run, then `first + middle - a` is the next of the second.
      uint32_t a = max(first + middle, end + begin) - end;
      for (uint32_t past = min(first, middle); a < past;) {
        const uint32_t probe = (a + past) / 2;
        pairs[probe] < pairs[first + middle - probe - 1] ? a = probe + 1 : past = probe;
      }
#pragma unroll
      for (uint32_t i = 0, b = first + middle - a; i < Items; ++i) {
        const Pair from_a = a < middle ? pairs[a] : ~Pair{0},
                   from_b = b < end ? pairs[b] : ~Pair{0};
        merged[i] = from_a < from_b ? (++a, from_a) : (++b, from_b);
      }
    }
    __syncthreads();
#pragma unroll
    for (uint32_t i = 0; i < Items; ++i) {
      if (first + i < count) pairs[first + i] = merged[i];
    }
    __syncthreads();
  }

  layout sizes_;
};

}  // namespace rp
