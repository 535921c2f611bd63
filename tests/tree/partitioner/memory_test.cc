#include "support/serial_partitioner.h"

namespace rowpart_test {
namespace {

class PartitionerMemory : public PartitionerTest {};
RUN_ON(PartitionerMemory, kCpuThreeThreads, kCuda);

TEST_P(PartitionerMemory, IsWhatTheManualSays) {
  constexpr int64_t rows = 4000000, nodes = 512, bytes_a_node = 232, fixed_bytes = 10000;
  const size_t before = context().device_bytes();
  for (const auto &[positions, order, bytes_a_row] : {std::tuple(true, ROWPART_TEST_AUTO, 14.26),
                                                      {false, ROWPART_TEST_AUTO, 10.26},
                                                      {true, ROWPART_TEST_BY_SLOT, 12.14},
                                                      {false, ROWPART_TEST_BY_SLOT, 8.14}}) {
    test_order_ = order;
    Create(rows, nodes, positions);
    EXPECT_LE(context().device_bytes() - before,
              bytes_a_row * rows + bytes_a_node * nodes + fixed_bytes);
  }
}

TEST_P(PartitionerMemory, TenPagesThatShareABufferTakeUnderFourAndAHalfBytesARow) {
  constexpr uint32_t pages = 10, page_rows = 1000000;
  UseRandomBins(page_rows, 4);
  const size_t before = context().device_bytes();
  rowpart_partitioner_options options;
  rowpart_partitioner_options_init(&options);
  options.positions = false;
  options.shares_buffer = true;
  std::vector<std::shared_ptr<rowpart_partitioner>> partitioners;
  std::vector<SerialPartitioner> serials(pages);
  for (uint32_t page = 0; page < pages; ++page) {
    rowpart_partitioner *made;
    ASSERT_OK(rowpart_partitioner_create(context(), page_rows, &options, &made));
    partitioners.emplace_back(made, rowpart_partitioner_destroy);
    ASSERT_OK(rowpart_partitioner_reset(made, page_rows, page * page_rows));
    serials[page].Reset(Range(page_rows, page * page_rows), page * page_rows);
  }

  // The pages take turns at each level, so each finds the shared buffer full of another's rows.
  const int allocations = context().allocations();
  for (int level = 0; level < 3; ++level) {
    for (uint32_t page = 0; page < pages; ++page) {
      const Splits splits = serials[page].RandomBatch(1024, 4, 0.9, random_);
      rowpart_batch batch;
      rowpart_batch_init(&batch, splits.data(), int64_t(splits.size()), ROWPART_MEMORY_HOST);
      ASSERT_OK(rowpart_partitioner_split(partitioners[page].get(), &batch, &matrix_));
      serials[page].Split(splits, [&](const rowpart_split &split, uint32_t row) {
        return bins_[split.feature * page_rows + row % page_rows] <= split.bin;
      });
    }
  }
  for (uint32_t page = 0; page < pages; ++page)
    EXPECT_TRUE(serials[page].Matches(partitioners[page].get(), context()));
  EXPECT_EQ(context().allocations(), allocations);
  EXPECT_LT(context().device_bytes() - before, 4.5 * pages * page_rows);
}

TEST_P(PartitionerMemory, ReservingRowsKeepsTheTreeEvenIfItFails) {
  UseRandomBins(30000, 2);
  test_order_ = ROWPART_TEST_BY_ROW;
  for (const bool shares_buffer : {false, true}) {
    shares_buffer_ = shares_buffer;
    Create(9000);
    Split({SplitAt(0, 1, 2, 128)});
    Split({SplitAt(1, 3, 4, 128, 1)});
    rowpart_status status = ROWPART_ERROR_MEMORY;
    for (int nth = 0; status == ROWPART_ERROR_MEMORY; ++nth) {
      EXPECT_EQ(rowpart_partitioner_max_rows(partitioner()), 9000);
      context().FailAllocation(nth);
      status = rowpart_partitioner_reserve_rows(partitioner(), 30000);
      context().FailAllocation(-1);
      ASSERT_TRUE(Matches());
    }
    ASSERT_OK(status);
    Split(RandomBatch(1));
    EXPECT_TRUE(Matches());
    Reset(30000);
    Split({SplitAt(0, 1, 2, 128)});
    EXPECT_TRUE(Matches());
  }
}

TEST_P(PartitionerMemory, ResetsSplitsAndViewsAllocateNothing) {
  UseRandomBins(65536, 1);
  Create(65536);
  const Splits splits = {SplitAt(0, 1, 2, 77)};
  rowpart_batch batch;
  rowpart_batch_init(&batch, splits.data(), 1, ROWPART_MEMORY_HOST);
  const int before = context().allocations();
  for (const size_t rows : {65536, 1024, 65536}) {
    Reset(rows);
    ASSERT_OK(rowpart_partitioner_split(partitioner(), &batch, &matrix_));
    serial_.Split(splits, BinsGoLeft());
    EXPECT_TRUE(Matches());
    EXPECT_EQ(NodeRows(0), serial_.rows);
  }
  EXPECT_EQ(context().allocations(), before);
}

TEST_P(PartitionerMemory, ReservingKeepsTheTreeEvenIfItFails) {
  UseRandomBins(9000, 2);
  Create(9000, 3);
  Split({SplitAt(0, 1, 2, 128)});
  context().FailAllocation(0);
  EXPECT_TRUE(
      Refused(rowpart_partitioner_reserve(partitioner(), 500), ROWPART_ERROR_MEMORY, "bytes"));
  EXPECT_EQ(rowpart_partitioner_max_nodes(partitioner()), 3);
  EXPECT_TRUE(Matches());

  ASSERT_OK(rowpart_partitioner_reserve(partitioner(), 500));
  ASSERT_OK(rowpart_partitioner_reserve(partitioner(), 10));
  Split({SplitAt(2, 499, 3, 128, 1)});
  EXPECT_TRUE(Matches());
}

// A graph holds the address of the scratch block that its category sets went to.
TEST_P(PartitionerMemory, AGraphOutlivesTheGrowthOfScratchMemory) {
  UseBins({0, 1, 2, 3});
  Create(4);
  rowpart_split split = SplitAt(0, 1, 2);
  split.flags = ROWPART_SPLIT_CATEGORICAL;
  split.set = {0, 1};
  const uint32_t odd = 0b1010;
  rowpart_batch batch;
  rowpart_batch_init(&batch, &split, 1, ROWPART_MEMORY_HOST);
  batch.set_words = &odd;
  batch.set_word_count = 1;
  ASSERT_OK(rowpart_reserve_scratch(context(), sizeof odd));
  const auto replay = Capture([&] {
    EXPECT_OK(rowpart_partitioner_reset(partitioner(), 4, 0));
    EXPECT_OK(rowpart_partitioner_split(partitioner(), &batch, &matrix_));
  });
  const size_t before = context().device_bytes();
  ASSERT_OK(rowpart_reserve_scratch(context(), 4096));
  EXPECT_EQ(context().device_bytes() - before, on_gpu() ? 4096 : 4096 - sizeof odd);
  replay();
  EXPECT_THAT(NodeRows(2), testing::ElementsAre(1, 3));
}

}  // namespace
}  // namespace rowpart_test
