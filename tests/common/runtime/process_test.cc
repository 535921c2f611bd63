// The library as a guest in a process that forks, or that uses CUDA itself.
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <numeric>

#include "support/backend.h"
#include "support/buffer.h"

#if ROWPART_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

namespace rowpart_test {
namespace {

// Long enough for several threads on the CPU, and for CUB's scan on a GPU.
bool ScansRightly(rowpart_context *context, size_t length = 300000) {
  const Buffer<int32_t> ones(context, std::vector<int32_t>(length, 1));
  const rowpart_array array = rowpart_array_1d(ones.data(), ROWPART_I32, int64_t(length));
  std::vector<int32_t> expected(length);
  std::iota(expected.begin(), expected.end(), 1);
  return rowpart_scan(context, &array, nullptr, &array) == ROWPART_OK && ones.Read() == expected;
}

// The alarm turns a hang into a failure.
bool HoldsInAForkedChild(const std::function<bool()> &check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    _exit(!check());
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

class ForkTest : public BackendTest {};
RUN_ON(ForkTest, kCpuThreeThreads);

TEST_P(ForkTest, AChildMayUseThreadsIfItsParentPausedThem) {
  ASSERT_TRUE(ScansRightly(context()));
  ASSERT_EQ(omp_pause_resource_all(omp_pause_soft), 0);
  EXPECT_TRUE(HoldsInAForkedChild([&] { return ScansRightly(context()); }));
  EXPECT_TRUE(ScansRightly(context()));
}

TEST_P(ForkTest, AChildMayAlwaysUseOneThread) {
  ASSERT_TRUE(ScansRightly(context()));
  EXPECT_TRUE(HoldsInAForkedChild([] { return ScansRightly(Context(kCpuOneThread)); }));
}

#if ROWPART_HAS_CUDA
class SharedRuntimeTest : public BackendTest {};
RUN_ON(SharedRuntimeTest, kCuda);

TEST_P(SharedRuntimeTest, TheCallersLastErrorNeitherFailsACallNorIsLost) {
  ASSERT_TRUE(ScansRightly(context(), 10000000));
  const size_t bytes = context().device_bytes();
  void *block;
  ASSERT_EQ(cudaMalloc(&block, size_t{1} << 50), cudaErrorMemoryAllocation);
  EXPECT_TRUE(ScansRightly(context(), 10000000)) << context().error();
  EXPECT_EQ(context().device_bytes(), bytes);
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
}
#endif

}  // namespace
}  // namespace rowpart_test
