// CUB's binary searches, over rising values that are computed and not stored.
#pragma once

#include <cub/thread/thread_search.cuh>

namespace rp {

template <class ValueAt>
struct computed_array {
  ValueAt value_at;
  template <class Index>
  __device__ auto operator[](Index i) const {
    return value_at(i);
  }
};

// How many of value_at(0) to value_at(count - 1) are below `value`.
template <class Index, class T, class ValueAt>
__device__ Index lower_bound(Index count, T value, ValueAt value_at) {
  return cub::LowerBound(computed_array<ValueAt>{value_at}, count, value);
}

// How many are at most `value`.
template <class Index, class T, class ValueAt>
__device__ Index upper_bound(Index count, T value, ValueAt value_at) {
  return cub::UpperBound(computed_array<ValueAt>{value_at}, count, value);
}

}  // namespace rp
