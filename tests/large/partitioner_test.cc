// Cases past 32-bit offsets. They need about 40 GB of memory on either device.
#include "support/serial_partitioner.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;

constexpr int64_t kTwoTo31 = int64_t{1} << 31;

class LargePartitioner : public PartitionerTest {
 protected:
  // Nearly all bins are 0; those of `marked` are 1 and 2 by turns. Checks a split that sends the
  // marked rows right, and one below it that reads stored row ids.
  void CheckMarkedRows(int64_t rows, const Rows &marked) {
    const Buffer<uint8_t> bins(context(), rows);
    ASSERT_OK(rowpart_fill(context(), bins.data(), 0, rows));
    Rows sides[2];
    for (size_t i = 0; i < marked.size(); ++i) {
      ASSERT_OK(rowpart_fill(context(), bins.data() + marked[i], 1 + i % 2, 1));
      sides[i % 2].push_back(marked[i]);
    }
    rowpart_matrix_init(&matrix_, bins.data(), ROWPART_BINS_8, rows, 1);

    rowpart_partitioner_options options;
    rowpart_partitioner_options_init(&options);
    options.positions = false;
    rowpart_partitioner *large = nullptr;
    ASSERT_OK(rowpart_partitioner_create(context(), rows, &options, &large));
    const std::shared_ptr<rowpart_partitioner> owner(large, rowpart_partitioner_destroy);
    Splits second = {SplitAt(1, 3, 4, -1), SplitAt(2, 5, 6, 1)};
    second.resize(200, SplitAt(ROWPART_NO_NODE, 0, 0));
    for (const Splits &level : {Splits{SplitAt(0, 1, 2, 0)}, second}) {
      rowpart_batch batch;
      rowpart_batch_init(&batch, level.data(), int64_t(level.size()), ROWPART_MEMORY_HOST);
      ASSERT_OK(rowpart_partitioner_split(large, &batch, &matrix_));
    }

    const uint32_t *view = nullptr;
    int64_t count = 0;
    for (const int32_t side : {0, 1}) {
      ASSERT_OK(rowpart_partitioner_node_rows(large, 5 + side, &view, &count));
      EXPECT_EQ(Download(context(), view, count), sides[side]);
    }
    ASSERT_OK(rowpart_partitioner_node_rows(large, 4, &view, &count));
    ASSERT_EQ(count, rows - int64_t(marked.size()));
    Rows piece(1 << 24);
    uint32_t expected = 0;
    auto next_marked = marked.begin();
    for (int64_t at = 0; at < count; at += int64_t(piece.size())) {
      piece.resize(std::min<int64_t>(int64_t(piece.size()), count - at));
      ASSERT_OK(rowpart_download(context(), piece.data(), view + at, piece.size() * 4));
      for (const uint32_t row : piece) {
        for (; next_marked != marked.end() && *next_marked == expected; ++next_marked) ++expected;
        if (row != expected++) FAIL() << "row " << row << " where " << expected - 1 << " belongs";
      }
    }
  }
};
constexpr Backend kCpuAllThreads{"cpu", ROWPART_DEVICE_CPU, 0, 0};
RUN_ON(LargePartitioner, kCpuAllThreads, kCuda);

TEST_P(LargePartitioner, SplitsMoreThanTwoToThe31Rows) {
  CheckMarkedRows(kTwoTo31 + 1, {0, 4095, 1u << 30, (1u << 31) - 1, 1u << 31});
}

TEST_P(LargePartitioner, SplitsTheMostRows) {
  CheckMarkedRows(ROWPART_MAX_ROWS, {7, 1u << 31, UINT32_MAX - 4096, UINT32_MAX - 1});
}

TEST_P(LargePartitioner, ReadsRowsThatAreTwoToThe31Apart) {
  const Buffer<uint8_t> bins(context(), 2 * kTwoTo31 + 1);
  for (const int64_t row : {0, 1, 2}) {
    ASSERT_OK(rowpart_fill(context(), bins.data() + row * kTwoTo31, row == 2 ? 0 : 9, 1));
  }
  rowpart_matrix_init(&matrix_, bins.data(), ROWPART_BINS_8, 3, 1);
  matrix_.row_stride = kTwoTo31;
  Create(3);
  ASSERT_OK(TrySplit({SplitAt(0, 1, 2, 5)}));
  EXPECT_THAT(NodeRows(0), ElementsAre(2, 0, 1));
}

}  // namespace
}  // namespace rowpart_test
