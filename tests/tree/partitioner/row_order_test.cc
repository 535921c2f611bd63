// Testing by row keeps each row's node between batches, and must notice whatever makes that stale.
#include "support/serial_partitioner.h"

namespace rowpart_test {
namespace {

constexpr int64_t kRows = 20000;

class RowOrder : public PartitionerTest {
 protected:
  void SetUp() override {
    PartitionerTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    test_order_ = ROWPART_TEST_BY_ROW;
    UseRandomBins(kRows, 6);
    Create(kRows, 4096);
  }

  testing::AssertionResult SplitsLevels(int levels, double share = 1) {
    for (int level = 0; level < levels; ++level)
      Split(RandomBatch(share), rowpart_memory(level % 2));
    return Matches();
  }
};
RUN_ON(RowOrder, kCpuOneThread, kCpuThreeThreads, kCuda);

TEST_P(RowOrder, LeavesThatABatchLeavesOutKeepTheirRows) {
  for (const size_t rows : {1, 31, 33, 1023, 1025, 20000}) {
    Reset(rows, 12345);
    Split({SplitAt(0, 1, 0, 128)});
    ASSERT_TRUE(SplitsLevels(10, 0.7)) << rows;
  }
}

TEST_P(RowOrder, TakesABagWithGapsAndRepeats) {
  Rows bag(5000);
  for (uint32_t &row : bag) row = 77 + uint32_t(random_() % 15000);
  ResetToBag(bag, 7);
  EXPECT_TRUE(SplitsLevels(6));
  Create(5000);  // too few for the bag's range of ids
  ResetToBag(bag, 7);
  EXPECT_TRUE(SplitsLevels(6));
}

TEST_P(RowOrder, GoesOnAfterABatchBySlot) {
  ASSERT_TRUE(SplitsLevels(2));
  const Buffer<uint8_t> flags(context(), std::vector(bins_.begin(), bins_.begin() + kRows));
  SplitBy(
      [&](auto *batch) {
        return rowpart_partitioner_split_by_flags(partitioner(), batch, flags.data(), kRows);
      },
      [&](auto &, uint32_t row) { return bins_[row] != 0; }, RandomBatch(1));
  EXPECT_TRUE(SplitsLevels(3));
  Reset(kRows);
  EXPECT_TRUE(SplitsLevels(3));
}

TEST_P(RowOrder, ARefusedBatchLeavesNoTrace) {
  Split({SplitAt(0, 1, 2, 128)});
  EXPECT_EQ(TrySplit({SplitAt(1, 3, 4, 9, 1), SplitAt(2, 4, 5)}), ROWPART_ERROR_BATCH);
  Split({SplitAt(2, 3, 4, 100, 2)});
  EXPECT_TRUE(SplitsLevels(2));
}

TEST_P(RowOrder, TakesTheHighestIdOf16BitsAndGoesOnPastIt) {
  Split({SplitAt(0, 1, 2, 128)});
  ASSERT_OK(rowpart_partitioner_reserve(partitioner(), 65536));
  Split({SplitAt(1, 65535, 3, 128, 1)});
  Split({SplitAt(65535, 4, 5, 128, 2)});
  ASSERT_OK(rowpart_partitioner_reserve(partitioner(), 65541));
  Split({SplitAt(2, 65540, 6, 128, 3)});
  Split({SplitAt(65540, 7, 8, 128, 4), SplitAt(4, 9, 10, 128, 5)});
  EXPECT_TRUE(Matches());
}

TEST_P(RowOrder, ACapturedBatchFindsOutWhetherItCanGoByRow) {
  const Splits root = {SplitAt(0, 1, 2, 128)},
               children = {SplitAt(1, 3, 4, 90, 1), SplitAt(2, 5, 6, 170, 2)};
  Split(root);
  rowpart_batch batch;
  rowpart_batch_init(&batch, children.data(), 2, ROWPART_MEMORY_HOST);
  const auto replay =
      Capture([&] { EXPECT_OK(rowpart_partitioner_split(partitioner(), &batch, &matrix_)); });
  replay();
  serial_.Split(children, BinsGoLeft());
  EXPECT_TRUE(Matches());

  std::vector<int32_t> leaves(kRows);
  for (int32_t &leaf : leaves) leaf = int32_t(random_() % 3);
  const Buffer<int32_t> device(context(), leaves);
  ASSERT_OK(rowpart_partitioner_reset_to_leaves(partitioner(), device.data(), kRows, 3, 0));
  serial_.ResetToLeaves(leaves, 3, 0);
  replay();
  serial_.Split(children, BinsGoLeft());
  EXPECT_TRUE(Matches());
}

}  // namespace
}  // namespace rowpart_test
