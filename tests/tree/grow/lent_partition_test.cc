#include "support/serial_partitioner.h"
#include "tree/grow_fixture.h"

namespace rowpart_test {
namespace {

class LentPartitionTest : public GrowingTest {
 protected:
  // Holds the grower's partitioner to a serial one that makes the tree's splits.
  void ExpectPartitionOfTree(const TrainingSet &set, const Nodes &tree) {
    SerialPartitioner serial;
    serial.Reset(set.bag.empty() ? Range(set.pairs.size()) : set.bag, 0);
    const auto goes_left = [&](const rowpart_split &split, uint32_t row) {
      int32_t node = LeafOf(tree, set, row);
      while (tree[node].record.parent != split.node) node = tree[node].record.parent;
      return node == split.left;
    };
    for (const Node &node : tree) {
      if (node.record.split.left != ROWPART_NO_NODE) serial.Split({node.record.split}, goes_left);
    }
    EXPECT_TRUE(serial.Matches(rowpart_grower_partitioner(grower_.get()), context()));
  }

  static rowpart_grower_options Lending(rowpart_grower_options options) {
    options.lends_partition = true;
    return options;
  }
};
RUN_ON(LentPartitionTest, kCpuThreeThreads, kCuda);

TEST_P(LentPartitionTest, HasTheTreesNodesUnderEveryLimit) {
  TrainingSet all = RandomSet(kMixed, 700), bagged = all;
  for (int slot = 0; slot < 900; ++slot) bagged.bag.push_back(Below(600));
  for (const auto policy : {ROWPART_GROW_DEPTHWISE, ROWPART_GROW_LEAFWISE}) {
    for (const auto &[depth, leaves] :
         {std::pair(1, 0), {5, 0}, {0, 1}, {0, 2}, {0, 21}, {4, 11}, {9, 4}, {0, 0}}) {
      for (const bool has_small_budget : {false, true}) {
        SCOPED_TRACE(testing::Message() << "policy " << policy << " depth " << depth << " leaves "
                                        << leaves << " small budget " << has_small_budget);
        rowpart_grower_options options = Lending(Limits(depth, leaves, policy));
        if (has_small_budget) options.histogram_bytes = 20000;
        for (const TrainingSet *set : {&all, &bagged}) {
          ExpectSerialTree(*set, options);
          ExpectPartitionOfTree(*set, tree_);
        }
      }
    }
  }
}

TEST_P(LentPartitionTest, ReplaysAsAGraphWhateverTheBorrowerDid) {
  for (const auto &options : {Limits(4), Limits(0, 12, ROWPART_GROW_LEAFWISE)}) {
    TrainingSet set = RandomSet(kMixed, 600);
    DeviceSet device(context(), set);
    ASSERT_OK(Create(set, Lending(options)));
    const auto grow = [&] { EXPECT_OK(GrowOn(device)); };
    grow();
    const auto replay = Capture(grow);
    for (const Pairs &pairs : {RandomSet(kMixed, 600).pairs, Pairs(600, {0, 1}), set.pairs}) {
      ASSERT_OK(rowpart_partitioner_gather(rowpart_grower_partitioner(grower_.get())));
      device.pairs.Write(set.pairs = pairs);
      replay();
      ExpectPartitionOfTree(set, GrowSerially(set, options));
    }
  }
}

TEST_P(LentPartitionTest, IsNotLentUnlessAskedFor) {
  ASSERT_OK(Create(RandomSet(kMixed, 10), Limits(2)));
  EXPECT_EQ(rowpart_grower_partitioner(grower_.get()), nullptr);
  EXPECT_EQ(rowpart_grower_partitioner(nullptr), nullptr);
}

}  // namespace
}  // namespace rowpart_test
