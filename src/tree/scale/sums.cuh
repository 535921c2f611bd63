// Adding integer sums in kernels.
#pragma once

#include "common/cuda/queue.cuh"
#include "tree/scale/fixed_point.h"

// For CUB's scans and reductions.
__device__ inline rowpart_sums operator+(rowpart_sums a, rowpart_sums b) { return rp_plus(a, b); }
__device__ inline void operator+=(rowpart_sums &a, rowpart_sums b) { a = rp_plus(a, b); }

namespace rp {

__device__ inline void atomic_add(int64_t &sum, int64_t value) {
  using word = unsigned long long;
  if (value) atomicAdd(reinterpret_cast<word *>(&sum), word(value));
}

__device__ inline void atomic_add(rowpart_sums &sums, rowpart_sums value) {
  atomic_add(sums.gradient, value.gradient);
  atomic_add(sums.hessian, value.hessian);
}

}  // namespace rp
