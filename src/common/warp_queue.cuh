// The best 32 * Depth of all that a warp has been offered, sorted, in its registers.
#pragma once

#include "common/row_io.cuh"

namespace rp {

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

// Rank r is register r / 32 of lane r % 32. Lower is better, and every bit set means "nothing".
// The whole warp must call each function.
template <class T, int Depth>
class warp_queue {
 public:
  static constexpr T none = ~T{0};
  static constexpr int capacity = warp_threads * Depth;

  __device__ warp_queue() {
#pragma unroll
    for (T &item : items_) item = none;
  }

  __device__ T operator[](int depth) const { return items_[depth]; }

  __device__ T at_rank(int rank) const {
    T item = items_[0];
#pragma unroll
    for (int d = 1; d < Depth; ++d) item = rank >= d * warp_threads ? items_[d] : item;
    return shuffle(item, rank);
  }

  // Takes the item of each of `lanes`; the others pass `none`.
  __device__ void offer(T item, uint32_t lanes) {
    // A sort and a merge cost as much as this many insertions.
    constexpr int most_insertions = Depth == 1 ? 8 : 5;
    if (is_empty_) {
      items_[0] = sort_lanes<true>(item);
      is_empty_ = false;
    } else if (__popc(lanes) > most_insertions) {
      const T falling = sort_lanes<false>(item);
      items_[Depth - 1] = falling < items_[Depth - 1] ? falling : items_[Depth - 1];
      sort_bitonic();
    } else {
      for (; lanes; lanes &= lanes - 1) insert(shuffle(item, __ffs(lanes) - 1));
    }
  }

  __device__ void store(T *sorted) const {
#pragma unroll
    for (int d = 0; d < Depth; ++d) sorted[d * warp_threads + lane_id()] = items_[d];
  }

  // The lower of each rank here and its mirror there are the best of both, and they are bitonic.
  __device__ void merge(const T *sorted) {
#pragma unroll
    for (int d = 0; d < Depth; ++d) {
      const T mirror = sorted[capacity - 1 - d * warp_threads - lane_id()];
      items_[d] = mirror < items_[d] ? mirror : items_[d];
    }
    sort_bitonic();
    is_empty_ = false;
  }

 private:
  __device__ static T exchange(T item, int lanes, bool keep_lower) {
    const T other = shuffle_xor(item, lanes);
    return (other < item) == keep_lower ? other : item;
  }

  // Each round mirrors two sorted runs into each other, so that all its steps point the same way.
  template <bool Rising>
  __device__ static T sort_lanes(T item) {
#pragma unroll
    for (int run = 1; run < warp_threads; run *= 2) {
#pragma unroll
      for (int step = run; step > 0; step /= 2) {
        item = exchange(item, step == run ? 2 * run - 1 : step, !(lane_id() & step) == Rising);
      }
    }
    return item;
  }

  __device__ void sort_bitonic() {
#pragma unroll
    for (int step = Depth / 2; step > 0; step /= 2) {
#pragma unroll
      for (int d = 0; d < Depth; ++d) {
        if (d & step) continue;
        const T low = items_[d], high = items_[d + step];
        items_[d] = high < low ? high : low;
        items_[d + step] = high < low ? low : high;
      }
    }
#pragma unroll
    for (int step = warp_threads / 2; step > 0; step /= 2) {
#pragma unroll
      for (T &item : items_) item = exchange(item, step, !(lane_id() & step));
    }
  }

  // All that is worse than the newcomer moves up one rank.
  __device__ void insert(T newcomer) {
    T carried = 0;
#pragma unroll
    for (T &item : items_) {
      const T rotated = shuffle(item, lane_id() - 1);
      const T before = lane_id() ? rotated : carried;
      if (newcomer < item) item = newcomer < before ? before : newcomer;
      carried = rotated;
    }
  }

  T items_[Depth];
  bool is_empty_ = true;
};

}  // namespace rp
