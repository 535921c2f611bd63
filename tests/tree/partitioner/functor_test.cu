// What only CUDA code can reach: predicate.cuh, and the device view from inside a kernel.
#include "rowpart/predicate.cuh"
#include "support/serial_partitioner.h"

namespace rowpart_test {
namespace {

struct sum_of_two_columns {
  const uint8_t *bins;
  uint32_t rows, base_row;

  __host__ __device__ bool operator()(const rowpart_split &split, uint32_t row) const {
    const uint8_t *cells = bins + (row - base_row);
    return cells[split.feature * rows] + cells[split.tag * rows] <= 2 * split.bin;
  }
};

__global__ void sum_leaf_rows(rowpart_device_view view, int32_t node, unsigned long long *sum) {
  const rowpart_segment leaf = view.segments[node];
  for (uint32_t i = threadIdx.x; i < leaf.count; i += blockDim.x) {
    atomicAdd(sum, rowpart_leaf_row(&view, leaf, i));
  }
}

// Holds its place on the GPU until `state` is 1, or gives up after some seconds and makes it 2.
__global__ void occupy(volatile int *state) {
  const long long start = clock64();
  while (*state == 0) {
    if (clock64() - start > 5'000'000'000) *state = 2;
  }
}

__global__ void release(int *state) { atomicCAS(state, 0, 1); }

class DeviceCode : public PartitionerTest {};
RUN_ON(DeviceCode, kCuda);

TEST_P(DeviceCode, AFunctorSplitsLikeTheSerialReference) {
  constexpr uint32_t rows = 50000, base = 77;
  UseRandomBins(rows, 4);
  const sum_of_two_columns on_device{device_bins_->data(), rows, base};
  for (const rowpart_test_order order : {ROWPART_TEST_BY_SLOT, ROWPART_TEST_BY_ROW}) {
    test_order_ = order;
    Create(rows, 4096);
    Reset(rows, base);
    for (int level = 0; level < 11; ++level) {
      Splits splits = RandomBatch(0.95);
      for (rowpart_split &split : splits) split.tag = random_() % 4;
      SplitBy([&](auto *batch) { return rowpart::split(partitioner(), batch, on_device); },
              sum_of_two_columns{bins_.data(), rows, base}, splits, rowpart_memory(level % 2));
      ASSERT_TRUE(Matches()) << "order " << order << ", level " << level;
    }
  }
}

// Sends the rows below 4 left, and counts the questions about each row.
struct counts_questions {
  uint32_t *questions;
  __device__ bool operator()(const rowpart_split &, uint32_t row) const {
    atomicAdd(&questions[row], 1);
    return row < 4;
  }
};

TEST_P(DeviceCode, AFunctorIsAskedOnlyAboutTheRowsOfTheBatch) {
  test_order_ = ROWPART_TEST_BY_ROW;
  Create(8);
  Buffer<uint32_t> questions(context(), 8);
  const auto ask = [&](const rowpart_split &split) {
    questions.Write(Rows(8));
    SplitBy(
        [&](auto *batch) {
          return rowpart::split(partitioner(), batch, counts_questions{questions.data()});
        },
        [](auto &, uint32_t row) { return row < 4; }, {split});
    return questions.Read();
  };
  // By slot, a tile's last row is asked about many times.
  EXPECT_EQ(ask(SplitAt(0, 1, 2)), Rows(8, 1));
  EXPECT_EQ(ask(SplitAt(2, 3, 4)), (Rows{0, 0, 0, 0, 1, 1, 1, 1}));
  ResetToBag({0, 2, 2, 3});
  EXPECT_EQ(ask(SplitAt(0, 1, 2))[1], 0u);
  EXPECT_TRUE(Matches());
}

TEST_P(DeviceCode, AKernelSeesTheLatestSplitWithoutAWait) {
  UseBins({9, 0, 0, 9, 0});
  Create(5);
  Reset(5, 100);
  Buffer<unsigned long long> sums(context(), {0, 0});
  rowpart_device_view view;
  ASSERT_OK(rowpart_partitioner_device_view(partitioner(), &view));
  const auto stream = static_cast<cudaStream_t>(rowpart_context_stream(context()));
  const rowpart_split split = SplitAt(0, 1, 2, 0);
  rowpart_batch batch;
  rowpart_batch_init(&batch, &split, 1, ROWPART_MEMORY_HOST);

  sum_leaf_rows<<<1, 32, 0, stream>>>(view, 0, sums.data());
  ASSERT_OK(rowpart_partitioner_split(partitioner(), &batch, &matrix_));
  sum_leaf_rows<<<1, 32, 0, stream>>>(view, 2, sums.data() + 1);
  EXPECT_THAT(sums.Read(), testing::ElementsAre(510, 203));
}

// The blocks of a split in one launch wait for each other, and here only a few fit at a time.
TEST_P(DeviceCode, ASplitFinishesOnAGpuThatIsAlmostFull) {
  UseRandomBins(300000, 4);
  Create(300000);
  Split({SplitAt(0, 1, 2, 128)});
  cudaDeviceProp gpu;
  ASSERT_EQ(cudaGetDeviceProperties(&gpu, rowpart_context_gpu(context())), cudaSuccess);
  // A block with all the shared memory has a multiprocessor to itself.
  const int shared_bytes = int(gpu.sharedMemPerBlockOptin);
  ASSERT_EQ(cudaFuncSetAttribute(occupy, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
            cudaSuccess);
  const auto stream = static_cast<cudaStream_t>(rowpart_context_stream(context()));
  Buffer<int> state(context(), std::vector{0});
  release<<<1, 1, 0, stream>>>(state.data());  // loading a kernel later would wait for the GPU
  const auto runs_beside_other_work = [&](const auto &work) {
    state.Write({0});
    cudaStream_t other;
    EXPECT_EQ(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking), cudaSuccess);
    occupy<<<gpu.multiProcessorCount - 1, 1, shared_bytes, other>>>(state.data());
    work();
    release<<<1, 1, 0, stream>>>(state.data());
    EXPECT_EQ(cudaStreamSynchronize(other), cudaSuccess);
    cudaStreamDestroy(other);
    return state.Read()[0] == 1;
  };
  ASSERT_TRUE(runs_beside_other_work([] {})) << "this test needs two kernels to run at once";

  const Splits batches[] = {{SplitAt(1, 3, 4, 100, 1), SplitAt(2, 5, 6, 200, 2)},
                            {SplitAt(5, 7, 8, 50, 3)}};
  EXPECT_TRUE(runs_beside_other_work([&] {
    for (const Splits &splits : batches) {
      rowpart_batch batch;
      rowpart_batch_init(&batch, splits.data(), int64_t(splits.size()), ROWPART_MEMORY_HOST);
      EXPECT_OK(rowpart_partitioner_split(partitioner(), &batch, &matrix_));
    }
  }));
  for (const Splits &splits : batches) serial_.Split(splits, BinsGoLeft());
  EXPECT_TRUE(Matches());
}

class FunctorOnTheCpu : public PartitionerTest {};
RUN_ON(FunctorOnTheCpu, kCpuOneThread);

TEST_P(FunctorOnTheCpu, IsRefused) {
  Create(4);
  const rowpart_split split = SplitAt(0, 1, 2);
  rowpart_batch batch;
  rowpart_batch_init(&batch, &split, 1, ROWPART_MEMORY_HOST);
  EXPECT_TRUE(Refused(rowpart::split(partitioner(), &batch, sum_of_two_columns{}),
                      ROWPART_ERROR_UNSUPPORTED, "needs a CUDA context"));
}

}  // namespace
}  // namespace rowpart_test
