#include "support/serial_partitioner.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Resetting : public PartitionerTest {
 protected:
  rowpart_status ToLeaves(const std::vector<int32_t> &leaves, int32_t leaf_count, uint32_t base) {
    const Buffer<int32_t> device(context(), leaves);
    rowpart_status status = rowpart_partitioner_reset_to_leaves(
        partitioner(), device.data(), int64_t(leaves.size()), leaf_count, base);
    if (status == ROWPART_OK) status = rowpart_wait(context());
    if (status == ROWPART_OK) serial_.ResetToLeaves(leaves, leaf_count, base);
    return status;
  }
};
RUN_ON_EVERY_BACKEND(Resetting);

TEST_P(Resetting, AStoredRootCanBeReadAsAnArray) {
  UseRandomBins(70000, 1);
  Create(70000);
  Split({SplitAt(0, 1, 2, 99)});
  ASSERT_OK(rowpart_partitioner_reset_stored(partitioner(), 69999, 5));
  serial_.Reset(Range(69999, 5), 5);
  rowpart_device_view view;
  ASSERT_OK(rowpart_partitioner_device_view(partitioner(), &view));
  EXPECT_EQ(Download(context(), view.segments, 1)[0].buffer, 0u);
  EXPECT_EQ(Download(context(), view.rows[0], 69999), serial_.rows);
  EXPECT_TRUE(Matches());
  Split({SplitAt(0, 1, 2, 99)});
  EXPECT_TRUE(Matches());
}

TEST_P(Resetting, ToLeavesGroupsTheRowsAndLeavesOutTheRest) {
  Create(6);
  ASSERT_OK(ToLeaves({-1, 2, 0, 2, 0, -1}, 4, 10));
  EXPECT_THAT(NodeRows(0), ElementsAre(12, 14));
  EXPECT_THAT(NodeRows(1), IsEmpty());
  EXPECT_THAT(NodeRows(2), ElementsAre(11, 13));
  rowpart_device_view view;
  ASSERT_OK(rowpart_partitioner_device_view(partitioner(), &view));
  const rowpart_root root = Download(context(), view.root, 1)[0];
  EXPECT_EQ(std::tuple(root.count, root.lowest_row, root.highest_row), std::tuple(4, 11, 14));
  EXPECT_TRUE(Matches());
}

TEST_P(Resetting, ToLeavesOfAnySizeCanBeSplitFurther) {
  UseRandomBins(40000, 3);
  Create(40000, 2000);
  for (const size_t rows : {0, 1, 64, 4096, 4097, 40000}) {
    for (const int32_t leaf_count : {1, 700}) {
      std::vector<int32_t> leaves(rows);
      for (int32_t &leaf : leaves) leaf = int32_t(random_() % (leaf_count + 1)) - 1;
      ASSERT_OK(ToLeaves(leaves, leaf_count, 1000));
      ASSERT_TRUE(Matches()) << rows << " rows in " << leaf_count;
      Split(RandomBatch(0.1));
      ASSERT_TRUE(Matches()) << rows << " rows in " << leaf_count << ", and a batch";
    }
  }
}

TEST_P(Resetting, ABadLeafIsNamedAndChangesNothing) {
  UseBins({0, 1, 0, 1, 1});
  Create(5);
  Split({SplitAt(0, 1, 2)});
  EXPECT_TRUE(Refused(ToLeaves({0, -2, 3, -1, 3}, 3, 100), ROWPART_ERROR_DATA,
                      "row 102: leaf 3 is out of range: leaf_count is 3"));
  EXPECT_TRUE(Refused(ToLeaves({0, -2, 1}, 3, 0), ROWPART_ERROR_DATA, "row 1: leaf -2"));
  EXPECT_TRUE(Refused(ToLeaves({0}, 1025, 0), ROWPART_ERROR_RANGE, "leaf_count is 1025"));
  const int32_t *positions;
  int64_t count;
  ASSERT_OK(rowpart_partitioner_positions(partitioner(), &positions, &count));
  EXPECT_TRUE(Refused(rowpart_partitioner_reset_to_leaves(partitioner(), positions, count, 3, 0),
                      ROWPART_ERROR_ARGUMENT, "a view of this partitioner"));
  EXPECT_TRUE(Matches());
}

}  // namespace
}  // namespace rowpart_test
