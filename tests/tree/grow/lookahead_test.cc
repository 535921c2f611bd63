// The look-ahead is one piece of code for both back ends. A lone worker on the CPU does not use
// it, so these tests reach inside the library to turn it on.
#include "tree/grow/grower.h"
#include "tree/grow_fixture.h"

namespace rowpart_test {
namespace {

class LookaheadTest : public GrowingTest {
 protected:
  // Returns the nodes that the draft made in vain.
  int ExpectSerialTree(const TrainingSet &set, const rowpart_grower_options &options) {
    grower_.reset();
    layout_ = LayoutOf(set.features);
    rowpart_grower *grower;
    Must(context(),
         rp_create_grower(layout_.get(), int64_t(set.pairs.size()), &options, true, &grower));
    grower_.reset(grower, rowpart_grower_destroy);
    EXPECT_EQ(grower->growth.final_tree.max_nodes, 2 * options.max_leaves - 1);

    rowpart_tree_init(&view_);
    const DeviceSet device(context(), set);
    Must(context(), GrowOn(device));
    tree_ = ReadTree();
    EXPECT_EQ(tree_, GrowSerially(set, options));
    const int draft_nodes = Download(context(), grower->growth.progress, 1)[0].node_count;
    EXPECT_LE(draft_nodes, grower->growth.max_nodes);
    return draft_nodes - int(tree_.size());
  }
};
RUN_ON(LookaheadTest, kCpuOneThread, kCuda);

// Few rows and rounded gradients make for tied gains, and for trees that end early.
TEST_P(LookaheadTest, AdmitsSplitsInLeafwiseOrderAndLeavesOutWrongGuesses) {
  int in_vain = 0;
  for (const int leaves : {8, 9, 16, 31, 64, 65, 150}) {
    for (const auto &[rows, depth] : {std::pair(40, 0), {400, 0}, {400, 8}}) {
      SCOPED_TRACE(testing::Message() << leaves << " leaves, " << rows << " rows, depth " << depth);
      TrainingSet set = RandomSet(kMixed, rows);
      for (rowpart_pair &pair : set.pairs) pair = {std::round(pair.gradient), 1};
      in_vain += std::max(0, ExpectSerialTree(set, Limits(depth, leaves, ROWPART_GROW_LEAFWISE)));
    }
  }
  EXPECT_GT(in_vain, 0);
}

TEST_P(LookaheadTest, HasStepsEnoughForAChainThatLeavesNothingToGuess) {
  TrainingSet set{{100}, {}, {}};
  for (uint16_t x = 0; x < 100; ++x) {
    set.bins.push_back(x);
    set.pairs.push_back({-float(x % 2), 1});
  }
  rowpart_grower_options options = Limits(0, 80, ROWPART_GROW_LEAFWISE);
  options.rules.lambda = 0;
  ExpectSerialTree(set, options);
  EXPECT_EQ(tree_.back().record.depth, 79);
}

}  // namespace
}  // namespace rowpart_test
