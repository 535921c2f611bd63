// rp::queue, through which every back-end function launches kernels and calls the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <utility>

#include "common/runtime/error.h"
#include "common/runtime/memory.h"

namespace rp {

constexpr int warp_threads = 32;
constexpr unsigned all_lanes = 0xffffffffu;

// For launch bounds: the threads that a multiprocessor of the architecture being compiled holds.
#if __CUDA_ARCH__ == 800 || (__CUDA_ARCH__ >= 900 && __CUDA_ARCH__ < 1100)
constexpr int most_resident_threads = 2048;
#else
constexpr int most_resident_threads = 1024;  // or somewhat more
#endif

template <class A, class B>
__host__ __device__ constexpr A ceil_div(A a, B b) {
  return a / b + (a % b != 0);
}

// Programmatic dependent launch: a kernel that queue::chain() launches starts while the one before
// it still runs. It must call this, which waits for that one's writes, before it touches global
// memory that earlier work reads or writes.
__device__ __forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

struct launch_shape {
  int64_t blocks;
  int threads;
  size_t shared_bytes = 0;  // dynamic
  int pieces = 1;           // the grid's second dimension, for rows that are split across blocks
};

// Blocks past this many spill into the grid's third dimension, which rounds their number up.
constexpr int64_t most_blocks_in_x = int64_t{1} << 30;

__device__ __forceinline__ int64_t block_index() {
  return blockIdx.x + blockIdx.z * most_blocks_in_x;
}

// Makes the context's GPU current for its lifetime, and queues work on the context's stream. After
// a failure it launches nothing more, so a function checks once, by returning status().
class queue {
 public:
  explicit queue(rowpart_context *context) : context_(context) {
    check(cudaGetDevice(&callers_gpu_));
    if (callers_gpu_ != gpu().ordinal) check(cudaSetDevice(gpu().ordinal));
  }
  // While the arena only measures, nothing is launched.
  queue(rowpart_context *context, const rp_arena *scratch) : queue(context) {
    measuring_ = !scratch->base;
  }
  ~queue() {
    if (callers_gpu_ != gpu().ordinal) cudaSetDevice(callers_gpu_);
  }
  queue(const queue &) = delete;
  queue &operator=(const queue &) = delete;

  const rp_gpu &gpu() const { return context_->gpu; }
  cudaStream_t stream() const { return static_cast<cudaStream_t>(context_->stream); }
  rp_latch latch() const { return context_->latch; }
  rowpart_status status() const { return status_; }
  bool is_live() const { return !measuring_ && status_ == ROWPART_OK; }

  // The blocks of this size that would fill every multiprocessor's threads.
  int64_t blocks_to_fill(int threads) const {
    return int64_t{gpu().multiprocessors} * (gpu().threads_per_multiprocessor / threads);
  }

  bool check(cudaError_t error) {
    if (error != cudaSuccess && status_ == ROWPART_OK) {
      cudaGetLastError();  // it is reported here, so the caller's next check must not find it
      status_ = RP_FAIL(context_, ROWPART_ERROR_CUDA, "CUDA: %s", cudaGetErrorString(error));
    }
    return status_ == ROWPART_OK;
  }

  // No blocks, no launch.
  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), launch_shape shape, Arguments &&...arguments) {
    start(false, kernel, shape, std::forward<Arguments>(arguments)...);
  }

  // A launch whose latency hides behind the kernel before it. See await_previous_kernel().
  template <class... Parameters, class... Arguments>
  void chain(void (*kernel)(Parameters...), launch_shape shape, Arguments &&...arguments) {
    start(gpu().has_dependent_launch, kernel, shape, std::forward<Arguments>(arguments)...);
  }

 private:
  template <class... Parameters, class... Arguments>
  void start(bool chained, void (*kernel)(Parameters...), launch_shape shape,
             Arguments &&...arguments) {
    if (shape.blocks <= 0 || !is_live()) return;
    if (shape.shared_bytes > 0 && !allow_all_shared_memory(kernel)) return;
    cudaLaunchAttribute overlap{};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const dim3 grid(unsigned(std::min(shape.blocks, most_blocks_in_x)), shape.pieces,
                    unsigned(ceil_div(shape.blocks, most_blocks_in_x)));
    const cudaLaunchConfig_t config{grid,     dim3(shape.threads), shape.shared_bytes, stream(),
                                    &overlap, chained ? 1u : 0u};
    check(cudaLaunchKernelEx(&config, kernel, std::forward<Arguments>(arguments)...));
  }

  // The limit belongs to the process, so every context sets the same one: the device's.
  template <class Kernel>
  bool allow_all_shared_memory(Kernel kernel) {
    cudaFuncAttributes attributes;
    if (!check(cudaFuncGetAttributes(&attributes, kernel))) return false;
    const int limit = int(gpu().device_shared_bytes - attributes.sharedSizeBytes);
    return attributes.maxDynamicSharedSizeBytes == limit ||
           check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limit));
  }

  rowpart_context *context_;
  int callers_gpu_ = 0;
  bool measuring_ = false;
  rowpart_status status_ = ROWPART_OK;
};

}  // namespace rp
