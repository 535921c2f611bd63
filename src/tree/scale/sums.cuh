// Adding integer sums in kernels.
#pragma once

#include "common/cuda/warp.cuh"
#include "tree/scale/fixed_point.h"

// For CUB's scans and reductions.
__device__ inline rowpart_sums operator+(rowpart_sums a, rowpart_sums b) { return rp_plus(a, b); }
__device__ inline void operator+=(rowpart_sums &a, rowpart_sums b) { a = rp_plus(a, b); }

namespace rp {

// Sums in the library's own memory, which move in one access rather than two.
struct alignas(16) aligned_sums : rowpart_sums {
  aligned_sums() = default;
  __device__ aligned_sums(rowpart_sums sums) : rowpart_sums(sums) {}
};

__device__ inline aligned_sums *aligned(rowpart_sums *sums) {
  return static_cast<aligned_sums *>(sums);
}
__device__ inline const aligned_sums *aligned(const rowpart_sums *sums) {
  return static_cast<const aligned_sums *>(sums);
}

__device__ inline void atomic_add(int64_t &sum, int64_t value) {
  using word = unsigned long long;
  if (value) atomicAdd(reinterpret_cast<word *>(&sum), word(value));
}

__device__ inline void atomic_add(rowpart_sums &sums, rowpart_sums value) {
  atomic_add(sums.gradient, value.gradient);
  atomic_add(sums.hessian, value.hessian);
}

// atomic_add() for shared memory, which adds only 32 bits at a time.
__device__ inline void add_in_shared(rowpart_sums &sums, rowpart_sums value) {
  const auto add = [](int64_t &sum, uint64_t amount) {
    uint32_t *words = reinterpret_cast<uint32_t *>(&sum);
    const uint32_t high = (atomicAdd(&words[0], uint32_t(amount)) + amount) >> 32;
    if (high) atomicAdd(&words[1], high);
  };
  add(sums.gradient, value.gradient);
  add(sums.hessian, value.hessian);
}

// atomic_add() of the same value to each lane's entry, unless that is negative. Two lanes share an
// add, which then reaches its sector once, not twice. The whole warp must call this.
__device__ inline void add_by_lane_pairs(rowpart_sums *sums, int entry, rowpart_sums value) {
  const bool is_odd = lane_id() % 2;
  for (const int shared : {shuffle(entry, lane_id() & ~1), shuffle(entry, lane_id() | 1)}) {
    if (shared >= 0)
      atomic_add(is_odd ? sums[shared].hessian : sums[shared].gradient,
                 is_odd ? value.hessian : value.gradient);
  }
}

}  // namespace rp
