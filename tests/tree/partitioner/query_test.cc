#include <set>

#include "support/serial_partitioner.h"

namespace rowpart_test {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr int64_t kRows = 70000;  // a CPU thread writes these in more than one band
constexpr uint32_t kBase = 500;

class Queries : public PartitionerTest {
 protected:
  // Leaves end up in both buffers. No levels leave the root as the reset made it.
  void Grow(int levels, bool bagged) {
    UseRandomBins(kRows, 4);
    Create(kRows, 3000);
    Reset(kRows, kBase);
    if (bagged) {
      Rows bag(kRows);
      for (uint32_t &row : bag) row = kBase + uint32_t(random_() % kRows);
      ResetToBag(bag, kBase);
    }
    for (int level = 0; level < levels; ++level) Split(RandomBatch(level < 2 ? 1 : 0.7));
  }

  std::vector<int32_t> SerialRowLeaves() const {
    std::vector<int32_t> leaves(kRows, ROWPART_NO_NODE), positions = serial_.Positions();
    for (size_t slot = 0; slot < positions.size(); ++slot) {
      leaves[serial_.rows[slot] - kBase] = positions[slot];
    }
    return leaves;
  }

  static constexpr std::pair<int, bool> kTrees[] = {{0, false}, {0, true}, {7, false}, {7, true}};
};
RUN_ON(Queries, kCpuOneThread, kCpuThreeThreads, kCuda);

TEST_P(Queries, EveryNodeShowsItsRows) {
  for (const auto &[levels, bagged] : kTrees) {
    Grow(levels, bagged);
    for (const int32_t leaf : serial_.Leaves()) ASSERT_EQ(NodeRows(leaf), serial_.RowsOf(leaf));
    for (const auto &[id, node] : serial_.nodes) ASSERT_EQ(NodeRows(id), serial_.RowsOf(id));
    Split(RandomBatch(1));
    EXPECT_TRUE(Matches());
  }
}

TEST_P(Queries, RowsAndPositionsAreInStep) {
  for (const auto &[levels, bagged] : kTrees) {
    Grow(levels, bagged);
    const uint32_t *rows = nullptr;
    const int32_t *positions = nullptr;
    int64_t count = 0;
    ASSERT_OK(rowpart_partitioner_positions(partitioner(), &positions, &count));
    EXPECT_EQ(Download(context(), positions, count), serial_.Positions());
    Split(RandomBatch(0.5));
    ASSERT_OK(rowpart_partitioner_all_rows(partitioner(), &rows, &count));
    EXPECT_EQ(Download(context(), rows, count), serial_.rows);
  }
}

TEST_P(Queries, LeavesAreListedByRisingId) {
  Grow(7, false);
  int64_t count = 0;
  std::vector<int32_t> leaves(serial_.Leaves().size(), -9);
  EXPECT_TRUE(Refused(rowpart_partitioner_copy_leaves(partitioner(), leaves.data(), 2, &count),
                      ROWPART_ERROR_RANGE, "capacity is 2"));
  EXPECT_THAT(leaves, Each(-9));
  ASSERT_EQ(count, int64_t(leaves.size()));
  ASSERT_OK(rowpart_partitioner_copy_leaves(partitioner(), leaves.data(), count, &count));
  EXPECT_EQ(leaves, serial_.Leaves());
}

TEST_P(Queries, TheSegmentTableComesToTheHost) {
  UseBins({5, 0, 5});
  Create(3);
  Split({SplitAt(0, 2, 1, 0)});
  uint32_t table[4][4];
  ASSERT_OK(rowpart_partitioner_copy_segments(partitioner(), 0, 4,
                                              reinterpret_cast<rowpart_segment *>(table)));
  EXPECT_THAT(table[0], ElementsAre(0, 3, testing::_, ROWPART_NODE_SPLIT));
  EXPECT_THAT(table[1], ElementsAre(1, 2, 0, ROWPART_NODE_LEAF));
  EXPECT_THAT(table[2], ElementsAre(0, 1, 0, ROWPART_NODE_LEAF));
  EXPECT_THAT(table[3], Each(0));
}

TEST_P(Queries, EachRowKnowsItsLeafOrThatItIsOutOfTheBag) {
  for (const auto &[levels, bagged] : kTrees) {
    Grow(levels, bagged);
    const Buffer<int32_t> leaves(context(), kRows);
    Capture(
        [&] { EXPECT_OK(rowpart_partitioner_row_leaves(partitioner(), leaves.data(), kRows)); })();
    EXPECT_EQ(leaves.Read(), SerialRowLeaves());
    EXPECT_TRUE(Matches());
  }
}

TEST_P(Queries, ARowGetsItsLeafsValueOnce) {
  constexpr int64_t stride = 3;
  std::vector<float> values(3000), start(kRows * stride);
  for (float &value : values) value = float(random_() % 1000) / 7;
  for (float &value : start) value = float(random_() % 1000) / 3;
  const Buffer<float> device_values(context(), values);

  for (const auto &[levels, bagged] : kTrees) {
    Grow(levels, bagged);
    const Buffer<float> predictions(context(), start);
    Capture([&] {
      EXPECT_OK(rowpart_partitioner_add_leaf_values(partitioner(), device_values.data(), 3000,
                                                    predictions.data() + 1, kRows, stride));
    })();
    std::vector<float> expected = start;
    const std::vector<int32_t> leaves = SerialRowLeaves();
    for (int64_t row = 0; row < kRows; ++row) {
      if (leaves[row] != ROWPART_NO_NODE) expected[row * stride + 1] += values[leaves[row]];
    }
    EXPECT_EQ(predictions.Read(), expected);
    EXPECT_TRUE(Matches());
  }
}

TEST_P(Queries, ANanSumHasTheSameBitsEverywhere) {
  Create(2);
  const Buffer<float> values(context(), std::vector<float>{INFINITY});
  const Buffer<uint32_t> predictions(context(), {0xff800000, 0xffc00123});
  ASSERT_OK(rowpart_partitioner_add_leaf_values(
      partitioner(), values.data(), 1, reinterpret_cast<float *>(predictions.data()), 2, 1));
  EXPECT_THAT(predictions.Read(), Each(0x7fffffff));
}

TEST_P(Queries, OutputsThatAreTooShortAreLeftAlone) {
  UseBins({0, 1, 2});
  Create(3);
  Split({SplitAt(0, 7, 4, 0)});
  const Buffer<int32_t> leaves(context(), {5, 5});
  ASSERT_OK(rowpart_partitioner_row_leaves(partitioner(), leaves.data(), 2));
  EXPECT_TRUE(Refused(rowpart_wait(context()), ROWPART_ERROR_DATA, "row 2 is out of range"));
  EXPECT_THAT(leaves.Read(), Each(5));

  const Buffer<float> values(context(), {1, 1, 1}), predictions(context(), {0, 0, 0});
  ASSERT_OK(rowpart_partitioner_add_leaf_values(partitioner(), values.data(), 3, predictions.data(),
                                                3, 1));
  EXPECT_TRUE(Refused(rowpart_wait(context()), ROWPART_ERROR_DATA, "leaf 4 has no value"));
  EXPECT_THAT(predictions.Read(), Each(0));
}

TEST_P(Queries, WhatIsNotThereIsNamed) {
  Create(10, 8, false);
  const uint32_t *rows = nullptr;
  const int32_t *positions = nullptr;
  int64_t count = 0;
  EXPECT_TRUE(Refused(rowpart_partitioner_node_rows(partitioner(), 3, &rows, &count),
                      ROWPART_ERROR_ARGUMENT, "node 3 is not in the tree"));
  EXPECT_TRUE(Refused(rowpart_partitioner_node_rows(partitioner(), 8, &rows, &count),
                      ROWPART_ERROR_RANGE, "node is 8"));
  EXPECT_TRUE(Refused(rowpart_partitioner_positions(partitioner(), &positions, &count),
                      ROWPART_ERROR_UNSUPPORTED, "positions off"));
  EXPECT_TRUE(Refused(rowpart_partitioner_copy_node_rows(partitioner(), 0, nullptr, 0, &count),
                      ROWPART_ERROR_RANGE, "there are 10"));
  EXPECT_EQ(count, 10);
}

TEST_P(Queries, AddsEachOutputOnceWhateverTheBagAndTheLayout) {
  constexpr int64_t rows = 3000, nodes = 64;
  UseRandomBins(rows, 3);
  for (const int64_t outputs : {1, 2, 7, 70}) {
    for (int variant = 0; variant < 4; ++variant) {
      const bool repeats = variant % 2, by_output = variant / 2;
      shares_buffer_ = outputs == 7;
      Create(2 * rows, nodes);
      Rows bag = Range(rows - 9);
      while (repeats && bag.size() < 2 * rows) bag.push_back(uint32_t(random_() % 999));
      ResetToBag(bag);
      for (int level = 0; level < 4; ++level) Split(RandomBatch(0.9));

      std::vector<float> values(nodes * outputs), expected((rows + 1) * (outputs + 1));
      for (auto *floats : {&values, &expected}) {
        for (float &value : *floats) value = float(random_() % 999) / 7;
      }
      const int64_t stride = by_output ? 1 : outputs + 1, output_stride = by_output ? rows + 1 : 1;
      const Buffer<float> device_values(context(), values), predictions(context(), expected);
      ASSERT_OK(rowpart_partitioner_add_leaf_vectors(partitioner(), device_values.data(), nodes,
                                                     outputs, predictions.data(), rows, stride,
                                                     output_stride));
      for (const int32_t leaf : serial_.Leaves()) {
        const Rows in_leaf = serial_.RowsOf(leaf);
        for (const uint32_t row : std::set(in_leaf.begin(), in_leaf.end())) {
          for (int64_t k = 0; k < outputs; ++k)
            expected[row * stride + k * output_stride] += values[leaf * outputs + k];
        }
      }
      ASSERT_EQ(predictions.Read(), expected) << outputs << " outputs, variant " << variant;
      ASSERT_TRUE(Matches());
    }
  }
  EXPECT_TRUE(Refused(
      rowpart_partitioner_add_leaf_vectors(partitioner(), nullptr, 1, 3, nullptr, rows, 2, 1),
      ROWPART_ERROR_ARGUMENT, "neither row after row"));
}

}  // namespace
}  // namespace rowpart_test
