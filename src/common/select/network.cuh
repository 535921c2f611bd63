// Sorting networks over a thread's registers, for short rows and short slices of long ones.
#pragma once

#include "common/select/row_io.cuh"

namespace rp {

// A 64-bit key above an index, in three registers.
struct wide_pair {
  uint64_t key;
  uint32_t index;

  __device__ bool operator<(const wide_pair &other) const {
    using number = unsigned __int128;
    return (number{key} << 32 | index) < (number{other.key} << 32 | other.index);
  }
};

__device__ __forceinline__ wide_pair shuffle_xor(wide_pair pair, int lanes) {
  return {shuffle_xor(pair.key, lanes), shuffle_xor(pair.index, lanes)};
}

// A key above a small index, in as few registers as can be: one orders in a third of the
// instructions of two. The index is below `index_limit`, so `none` comes after every element.
template <class Bits>
struct short_pairs {
  using type = std::conditional_t<sizeof(Bits) == 4, uint64_t, uint32_t>;
  static constexpr int index_bits = 4 * sizeof(type);
  static constexpr uint32_t index_limit = ~0u >> (32 - index_bits);

  __device__ static type none() { return ~type{0}; }
  __device__ static type make(uint32_t key, uint32_t index) {
    return type{key} << index_bits | index;
  }
  __device__ static uint32_t key(type pair) { return uint32_t(pair >> index_bits); }
  __device__ static uint32_t index(type pair) { return uint32_t(pair) & index_limit; }
  // As `later < earlier`, in the fewest instructions.
  __device__ static bool beats_earlier(type later, type earlier) {
    return sizeof(type) == 4 ? later < earlier : key(later) < key(earlier);
  }
};

template <>
struct short_pairs<uint64_t> {
  using type = wide_pair;
  static constexpr uint32_t index_limit = ~0u;

  __device__ static type none() { return {~uint64_t{0}, index_limit}; }
  __device__ static type make(uint64_t key, uint32_t index) { return {key, index}; }
  __device__ static uint64_t key(type pair) { return pair.key; }
  __device__ static uint32_t index(type pair) { return pair.index; }
  __device__ static bool beats_earlier(type later, type earlier) { return later.key < earlier.key; }
};

template <class T>
__device__ __forceinline__ void put_in_order(T &low, T &high) {
  const T a = low, b = high;
  low = b < a ? b : a;
  high = b < a ? a : b;
}

// Batcher's odd-even merge sort of each `length` items, which is a power of two.
template <int Items, int Run = 1, class T>
__device__ __forceinline__ void sort_items(T *items, int length = Items) {
  if constexpr (Run < Items) {
    if (Run >= length) return;
#pragma unroll
    for (int step = Run; step > 0; step /= 2) {
#pragma unroll
      for (int a = 0; a < Items; ++a) {
        const int b = a + step;
        if (a / (2 * Run) == b / (2 * Run) && (a / step % 2 == 0) == (step == Run))
          put_in_order(items[a], items[b]);
      }
    }
    sort_items<Items, 2 * Run>(items, length);
  }
}

// Sorts items that rise and then fall, or any rotation of such.
template <int Items, class T>
__device__ __forceinline__ void sort_bitonic_items(T *items) {
#pragma unroll
  for (int step = Items / 2; step > 0; step /= 2) {
#pragma unroll
    for (int a = 0; a < Items; ++a) {
      if (!(a & step)) put_in_order(items[a], items[a + step]);
    }
  }
}

}  // namespace rp
