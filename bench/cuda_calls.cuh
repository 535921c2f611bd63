// What the benchmark's own kernels need to run beside the library's.
#ifndef BENCH_CUDA_CALLS_CUH
#define BENCH_CUDA_CALLS_CUH

#include <cuda_runtime.h>

#include "bench.h"

inline void require(cudaError_t status) {
  if (status != cudaSuccess) bench_fail("CUDA: %s", cudaGetErrorString(status));
}

inline cudaStream_t stream_of(const bench_session *bench) {
  return static_cast<cudaStream_t>(rowpart_context_stream(bench->context));
}

#endif
