// The best 32 * Depth items that a warp has pushed, sorted, in its registers.
#pragma once

#include "common/cuda/warp.cuh"
#include "common/select/network.cuh"

namespace rp {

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
  __device__ void push(T item, uint32_t lanes) {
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
  __device__ void sort_bitonic() {
    sort_bitonic_items<Depth>(items_);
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
