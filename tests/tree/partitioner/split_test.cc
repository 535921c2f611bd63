#include <thread>

#include "support/serial_partitioner.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Splitting : public PartitionerTest {};
RUN_ON_EVERY_BACKEND(Splitting);

TEST_P(Splitting, TheThresholdBinGoesLeft) {
  UseBins({0, 1, 1, 2});
  Create(4);
  Split({SplitAt(0, 1, 2, 1)});
  EXPECT_THAT(NodeRows(1), ElementsAre(0, 1, 2));
  EXPECT_THAT(NodeRows(2), ElementsAre(3));
}

TEST_P(Splitting, IsStableAtEverySizeAroundAWordAWarpAndATile) {
  UseRandomBins(8193, 2);
  Create(8193);
  for (const size_t edge : {1, 32, 512, 4096, 8192}) {
    for (const size_t rows : {edge - 1, edge, edge + 1}) {
      for (const int64_t bin : {-1, 100, 255}) {
        Reset(rows);
        Split({SplitAt(0, 1, 2, bin)});
        ASSERT_TRUE(Matches()) << rows << " rows at bin " << bin;
        Split({SplitAt(2, 3, 4, 90, 1), SplitAt(1, 5, 6, 170, 1)});
        ASSERT_TRUE(Matches()) << rows << " rows, below a split at bin " << bin;
      }
    }
  }
}

TEST_P(Splitting, NoRowsAtAllIsValid) {
  UseBins({});
  Create(0);
  Split({SplitAt(0, 1, 2)});
  Split({});
  EXPECT_TRUE(Matches());
  EXPECT_THAT(NodeRows(0), IsEmpty());
}

TEST_P(Splitting, RandomTreesEqualTheSerialReference) {
  for (int seed = 0; seed < 12; ++seed) {
    random_.seed(seed);
    const size_t rows = 1 + random_() % (seed % 2 ? 3000 : 60000);
    const auto base = uint32_t(seed % 3 ? random_() % 4000000000 : 0);
    UseRandomBins(rows, 5);
    shares_buffer_ = seed % 5 == 4;
    Create(int64_t(rows), 1500, seed % 4 != 0);
    Reset(rows, base);
    if (seed >= 6) {
      Rows bag(1 + random_() % rows);
      for (uint32_t &row : bag) row = base + uint32_t(random_() % rows);
      ResetToBag(bag, base, rowpart_memory(seed % 2));
    }
    for (int level = 0; level < 12; ++level) {
      Split(RandomBatch(0.85), rowpart_memory(random_() % 2));
      if (random_() % 6 == 0) Must(context(), rowpart_partitioner_gather(partitioner()));
      ASSERT_TRUE(Matches()) << "seed " << seed << ", level " << level;
    }
  }
}

TEST_P(Splitting, TakesThousandsOfUnevenNodesInOneBatch) {
  UseRandomBins(100000, 300);
  Create(100000, 24000);
  while (serial_.Leaves().size() < 5600) Split(RandomBatch(0.9));
  for (const rowpart_memory memory : {ROWPART_MEMORY_HOST, ROWPART_MEMORY_DEVICE}) {
    const Splits batch = RandomBatch(0.9);
    if (memory == ROWPART_MEMORY_HOST) {
      ASSERT_GT(batch.size(), 5000u);
    }
    Split(batch, memory);
    ASSERT_TRUE(Matches());
  }
}

TEST_P(Splitting, BatchesOnBothSidesOfEachLaunchLimitAgree) {
  UseRandomBins(20000, 4);
  Create(20000, 1 << 14);
  while (serial_.Leaves().size() < 1100) Split(RandomBatch(1));
  for (const size_t count : {1, 16, 17, 127, 128, 129, 1021, 1022, 1023, 1025}) {
    Splits batch = RandomBatch(1);
    batch.resize(count);
    Split(batch);
    ASSERT_TRUE(Matches()) << count;
  }
}

// Enough rows for more tiles than resident blocks, and a row stride that calls for bands.
TEST_P(Splitting, ManyTilesAreVisitedOnceEach) {
  const size_t rows = 4400000;
  UseRandomBins(rows, 8);
  std::swap(matrix_.row_stride, matrix_.feature_stride);
  matrix_.row_stride = 8;
  Create(rows);
  for (int32_t first = 0; first < 32; first = 2 * first + 1) {
    Splits level;
    for (int32_t node = first; node <= 2 * first; ++node) {
      level.push_back(SplitAt(node, 2 * node + 1, 2 * node + 2, 70 + node, (node + first) % 8));
    }
    SplitBy([&](auto *batch) { return rowpart_partitioner_split(partitioner(), batch, &matrix_); },
            [&](auto &split, size_t row) { return bins_[row * 8 + split.feature] <= split.bin; },
            level);
  }
  EXPECT_TRUE(Matches());
}

// In one launch a block then has several tiles, and the leaves' chunks end in partial ones.
TEST_P(Splitting, FewLeavesOfManyRowsTakeSeveralTilesABlock) {
  UseRandomBins(5000001, 2);
  Create(5000001);
  Split({SplitAt(0, 1, 2, 230)});
  Split({SplitAt(2, 2, 3, -1, 1), SplitAt(1, 4, 5, 99, 1)});
  Split({SplitAt(2, 6, 7), SplitAt(5, 8, 9, 40), SplitAt(3, 10, 11, 240)}, ROWPART_MEMORY_DEVICE);
  EXPECT_TRUE(Matches());
}

TEST_P(Splitting, TheThreadCountCanChangeWithinATree) {
  UseRandomBins(50000, 3);
  Create(50000);
  for (const int threads : {1, 4, 2}) {
    ASSERT_OK(rowpart_context_set_threads(context(), threads));
    EXPECT_EQ(rowpart_context_threads(context()), threads);
    Split(RandomBatch(1));
  }
  EXPECT_TRUE(Matches());
  EXPECT_TRUE(Refused(rowpart_context_set_threads(context(), 1025), ROWPART_ERROR_RANGE,
                      "threads is 1025"));
  EXPECT_EQ(rowpart_context_threads(context()), 2);
}

TEST_P(Splitting, AChainTwoHundredDeepNeedsOnlyItsNodes) {
  UseRandomBins(5000, 1);
  Create(5000, 401);
  for (int32_t depth = 0; depth < 200; ++depth) {
    Split({SplitAt(2 * depth, 2 * depth + 1, 2 * depth + 2, depth)});
  }
  EXPECT_TRUE(Matches());
  EXPECT_LT(context().device_bytes(), 250000u);
}

TEST_P(Splitting, ABootstrapSampleKeepsItsOrderAndRepeats) {
  UseBins({0, 1, 0, 1, 0});
  Create(7);
  ResetToBag({4, 1, 1, 0, 4, 3, 1});
  Split({SplitAt(0, 1, 2, 0)});
  EXPECT_THAT(NodeRows(1), ElementsAre(4, 0, 4));
  EXPECT_THAT(NodeRows(2), ElementsAre(1, 1, 3, 1));
}

TEST_P(Splitting, EitherChildMayTakeItsParentsId) {
  UseBins({3, 0, 2, 1});
  Create(4, 3);
  Split({SplitAt(0, 0, 1, 1)});
  Split({SplitAt(1, 2, 1, 2)});
  EXPECT_THAT(NodeRows(0), ElementsAre(1, 3));
  EXPECT_THAT(NodeRows(2), ElementsAre(2));
  EXPECT_THAT(NodeRows(1), ElementsAre(0));
}

TEST_P(Splitting, TheHighestRowIdsWork) {
  UseBins({1, 0});
  Create(2);
  Reset(2, UINT32_MAX - 1);
  Split({SplitAt(0, 1, 2, 0)});
  EXPECT_THAT(NodeRows(0), ElementsAre(UINT32_MAX, UINT32_MAX - 1));
}

TEST_P(Splitting, ACapturedTreeReplaysOnNewData) {
  UseRandomBins(30000, 3);
  Create(30000, 4096);
  std::vector<Splits> levels;
  for (int level = 0; level < 10; ++level) Split(levels.emplace_back(RandomBatch(1)));
  ASSERT_GT(levels.back().size(), 128u);
  Buffer<rowpart_split> first_level(context(), levels[0]);

  // Captured for a few rows, and replayed on many: the host's guess must not decide anything.
  Reset(10);
  const auto replay = Capture([&] {
    for (const Splits &level : levels) {
      const bool on_device = &level == &levels[0];
      rowpart_batch batch;
      rowpart_batch_init(&batch, on_device ? first_level.data() : level.data(),
                         int64_t(level.size()),
                         on_device ? ROWPART_MEMORY_DEVICE : ROWPART_MEMORY_HOST);
      EXPECT_OK(rowpart_partitioner_split(partitioner(), &batch, &matrix_));
    }
  });
  for (const size_t rows : {30000, 777}) {
    std::shuffle(bins_.begin(), bins_.end(), random_);
    device_bins_->Write(bins_);
    for (rowpart_split &split : levels[0]) split.bin = int64_t(rows % 199);
    first_level.Write(levels[0]);
    Reset(rows);
    replay();
    for (const Splits &level : levels) serial_.Split(level, BinsGoLeft());
    ASSERT_TRUE(Matches()) << rows;
  }
}

TEST_P(Splitting, TwoThreadsMayEachUseTheirOwnContext) {
  UseRandomBins(20000, 1);
  Create(20000);
  const Splits splits = {SplitAt(0, 1, 2, 99)};
  Split(splits);
  const auto work = [&] {
    const Context own(GetParam());
    rowpart_partitioner *mine = nullptr;
    ASSERT_EQ(rowpart_partitioner_create(own, 20000, nullptr, &mine), ROWPART_OK);
    rowpart_batch batch;
    rowpart_batch_init(&batch, splits.data(), 1, ROWPART_MEMORY_HOST);
    for (int round = 0; round < 20; ++round) {
      const uint32_t *rows = nullptr;
      int64_t count = 0;
      Must(own, rowpart_partitioner_reset(mine, 20000, 0));
      Must(own, rowpart_partitioner_split(mine, &batch, &matrix_));
      Must(own, rowpart_partitioner_all_rows(mine, &rows, &count));
      EXPECT_EQ(Download(own, rows, count), serial_.rows);
    }
    rowpart_partitioner_destroy(mine);
  };
  std::thread other(work);
  work();
  other.join();
}

}  // namespace
}  // namespace rowpart_test
