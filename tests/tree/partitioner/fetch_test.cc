// The CPU fetches a tile's bins in a way that depends on how far apart its rows are, and tests
// small bins through a table. Each way must give the plain answer.
#include "support/serial_partitioner.h"

namespace rowpart_test {
namespace {

constexpr uint32_t kBase = 77;

class Fetching : public PartitionerTest {
 protected:
  // Rising rows, to the matrix's last. About one gap in `long_gap_odds` is a long one.
  Rows BagWithGaps(uint32_t mean_gap, uint32_t long_gap_odds) {
    Rows bag;
    for (uint32_t row = 0; row + 1 < matrix_.rows;) {
      bag.push_back(kBase + row);
      row += random_() % long_gap_odds ? 1 + uint32_t(random_() % (2 * mean_gap - 1)) : 300;
    }
    bag.push_back(kBase + uint32_t(matrix_.rows) - 1);
    return bag;
  }
};
RUN_ON(Fetching, kCpuOneThread, kCpuThreeThreads, kCuda);

TEST_P(Fetching, TakesRowsAtEveryDistance) {
  constexpr int64_t kRows = 300001;  // enough to be prefetched
  UseRandomBins(kRows, 3);
  for (const rowpart_test_order order : {ROWPART_TEST_BY_SLOT, ROWPART_TEST_BY_ROW}) {
    test_order_ = order;
    Create(kRows);
    for (const uint32_t mean_gap : {1, 4, 20, 500}) {
      for (const uint32_t long_gap_odds : {5000u, UINT32_MAX}) {
        ResetToBag(BagWithGaps(mean_gap, long_gap_odds), kBase);
        for (int level = 0; level < 2; ++level) Split(RandomBatch(1));
        ASSERT_TRUE(Matches()) << order << ", " << mean_gap << ", " << long_gap_odds;
      }
    }
  }
}

TEST_P(Fetching, TakesEveryThresholdOnEveryByte) {
  std::vector<uint8_t> bins(3 * 256);
  for (size_t i = 0; i < bins.size(); ++i) bins[i] = uint8_t(i * 37);
  UseBins(bins);
  matrix_.feature_stride = 1;
  for (const rowpart_test_order order : {ROWPART_TEST_BY_SLOT, ROWPART_TEST_BY_ROW}) {
    test_order_ = order;
    Create(matrix_.rows);
    for (int64_t bin = -1; bin <= 256; ++bin) {
      rowpart_split split = SplitAt(0, 1, 2, bin);
      split.flags = random_() % 2 ? ROWPART_SPLIT_MISSING_LEFT : 0;
      matrix_.missing_bin = int64_t(random_() % 260) - 1;
      const GoesLeft goes_left = [&](auto &, uint32_t row) {
        return bins[row] == matrix_.missing_bin ? split.flags != 0 : bins[row] <= bin;
      };
      const Rows rising = Range(bins.size());
      for (const Rows &bag : {rising, Rows(rising.rbegin(), rising.rend())}) {
        ResetToBag(bag);
        SplitBy(
            [&](auto *batch) { return rowpart_partitioner_split(partitioner(), batch, &matrix_); },
            goes_left, {split});
        ASSERT_TRUE(Matches()) << order << ", " << bin << ", " << matrix_.missing_bin;
      }
    }
  }
}

TEST_P(Fetching, TakesColumnsOfNibblesThatStartInEitherHalfOfAByte) {
  constexpr int64_t kRows = 600001, kFeatures = 4;
  UseRandomBins(kRows * kFeatures / 2, 1);
  rowpart_matrix_init(&matrix_, device_bins_->data(), ROWPART_BINS_PACKED, kRows, kFeatures);
  matrix_.packed_bits = 4;
  matrix_.row_stride = 1;
  matrix_.feature_stride = kRows;
  const GoesLeft goes_left = [&](const rowpart_split &split, uint32_t row) {
    const int64_t nibble = split.feature * kRows + row;
    return (bins_[nibble / 2] >> nibble % 2 * 4 & 15) <= split.bin;
  };
  Create(kRows);
  Reset(kRows);
  for (int level = 0; level < 6; ++level) {
    Splits splits = RandomBatch(1);
    for (rowpart_split &split : splits) split.bin = int64_t(random_() % 15);
    SplitBy([&](auto *batch) { return rowpart_partitioner_split(partitioner(), batch, &matrix_); },
            goes_left, splits);
  }
  EXPECT_TRUE(Matches());
}

}  // namespace
}  // namespace rowpart_test
