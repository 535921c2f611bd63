#include "cuda_calls.cuh"
#include "gpu_clock.h"

struct bench_gpu_clock {
  cudaEvent_t start, stop;
  void *ballast;
  size_t ballast_bytes;
};

namespace {

constexpr int read_threads = 256, reads_per_thread = 4;
constexpr int reads_per_block = read_threads * reads_per_thread;

// The compiler drops a load unless something could come of it.
__global__ void read_once(const uint4 *pieces, size_t count, uint32_t *sink) {
  const size_t first = size_t(blockIdx.x) * reads_per_block + threadIdx.x;
  uint4 read[reads_per_thread];
#pragma unroll
  for (int i = 0; i < reads_per_thread; ++i) {
    const size_t at = first + i * read_threads;
    read[i] = at < count ? pieces[at] : uint4{};
  }
  uint32_t sum = 0;
#pragma unroll
  for (const uint4 &piece : read) sum += piece.x + piece.y + piece.z + piece.w;
  if (sum == 0x9E3779B9) *sink = sum;
}

}  // namespace

void bench_gpu_read(const bench_session *bench, const void *block, size_t bytes) {
  const size_t count = bytes / sizeof(uint4);
  const auto blocks = unsigned((count + reads_per_block - 1) / reads_per_block);
  read_once<<<blocks, read_threads, 0, stream_of(bench)>>>(
      static_cast<const uint4 *>(block), count, static_cast<uint32_t *>(bench->gpu_clock->ballast));
  require(cudaGetLastError());
}

bench_gpu_clock *bench_gpu_clock_create(const bench_session *bench) {
  int gpu, l2_bytes;
  require(cudaGetDevice(&gpu));
  require(cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, gpu));
  auto *clock = new bench_gpu_clock{};
  require(cudaEventCreate(&clock->start));
  require(cudaEventCreate(&clock->stop));
  clock->ballast_bytes = 5 * size_t(l2_bytes);
  clock->ballast = bench_device_memory(bench, clock->ballast_bytes);
  bench_check(bench, rowpart_fill(bench->context, clock->ballast, 0, clock->ballast_bytes));
  return clock;
}

void bench_gpu_clock_destroy(const bench_session *bench) {
  rowpart_free(bench->context, bench->gpu_clock->ballast);
  require(cudaEventDestroy(bench->gpu_clock->start));
  require(cudaEventDestroy(bench->gpu_clock->stop));
  delete bench->gpu_clock;
}

// Reading the ballast, unlike writing it, leaves no dirty lines for `work` to pay for. It also
// keeps the device busy while the host queues `work`, so the host's share is not timed.
double bench_gpu_cold_seconds(const bench_session *bench, bench_work work, void *state) {
  const bench_gpu_clock &clock = *bench->gpu_clock;
  bench_gpu_read(bench, clock.ballast, clock.ballast_bytes);
  require(cudaEventRecord(clock.start, stream_of(bench)));
  work(state);
  require(cudaEventRecord(clock.stop, stream_of(bench)));
  bench_check(bench, rowpart_wait(bench->context));
  float ms;
  require(cudaEventElapsedTime(&ms, clock.start, clock.stop));
  return 1e-3 * ms;
}
