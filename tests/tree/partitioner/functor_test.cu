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

class DeviceCode : public PartitionerTest {};
RUN_ON(DeviceCode, kCuda);

TEST_P(DeviceCode, AFunctorSplitsLikeTheSerialReference) {
  constexpr uint32_t rows = 50000, base = 77;
  UseRandomBins(rows, 4);
  Create(rows, 4096);
  Reset(rows, base);
  const sum_of_two_columns on_device{device_bins_->data(), rows, base};
  for (int level = 0; level < 11; ++level) {
    Splits splits = RandomBatch(0.95);
    for (rowpart_split &split : splits) split.tag = random_() % 4;
    SplitBy([&](auto *batch) { return rowpart::split(partitioner(), batch, on_device); },
            sum_of_two_columns{bins_.data(), rows, base}, splits, rowpart_memory(level % 2));
    ASSERT_TRUE(Matches()) << level;
  }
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
