// Finishing a kernel's work in its last block, without a second launch and without spinning.
#pragma once

#include <cuda/atomic>

namespace rp {

// True in the last of `blocks` blocks to get here, which then sees all that the others wrote
// before. `arrivals` starts at 0 and ends at 0. The whole block must call this.
__device__ inline bool is_last_block(uint32_t *arrivals, uint32_t blocks) {
  __syncthreads();
  bool last = false;
  if (threadIdx.x == 0) {
    cuda::atomic_ref<uint32_t, cuda::thread_scope_device> counter(*arrivals);
    last = counter.fetch_add(1, cuda::memory_order_acq_rel) == blocks - 1;
    if (last) counter.store(0, cuda::memory_order_relaxed);
  }
  return __syncthreads_or(last);
}

}  // namespace rp
