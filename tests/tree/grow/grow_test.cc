#include "tree/grow_fixture.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;

// Squared error from a margin of 0.
TrainingSet Regression(const Features &features, const Bins &bins, const Floats &labels) {
  TrainingSet set{features, bins, {}};
  for (const float label : labels) set.pairs.push_back({-label, 1});
  return set;
}

class GrowTest : public GrowingTest {};
RUN_ON_EVERY_BACKEND(GrowTest);

const Floats kStep = {0, 0, 3, 3};

TEST_P(GrowTest, SplitsOnlyWhereTheRulesAllow) {
  const TrainingSet step = Regression({4}, {0, 1, 2, 3}, kStep);
  EXPECT_THAT(Fit(step), ElementsAre(0, 0, 2, 2));
  EXPECT_EQ(tree_[0].record.gain, 4.7999997f);

  const Floats one_leaf(4, 1.2f);
  rowpart_grower_options options = Limits(1);
  options.rules.gamma = 4.7999997f;
  EXPECT_THAT(Fit(step, options), ElementsAre(0, 0, 2, 2));
  options.rules.gamma = 4.8f;
  EXPECT_EQ(Fit(step, options), one_leaf);
  EXPECT_EQ(Fit(step, Limits(6, 1)), one_leaf);
  EXPECT_EQ(Fit(Regression({{4, -1}}, step.bins, kStep)), one_leaf);
  EXPECT_EQ(Fit(Regression({4}, Bins(4, kMissing), kStep)), one_leaf);
}

TEST_P(GrowTest, AConstraintCanSendOnlyTheMissingRowsLeft) {
  EXPECT_THAT(Fit(Regression({{2, 1}}, {0, 1, kMissing, kMissing}, {3, 3, 0, 0})),
              ElementsAre(2, 2, 0, 0));
  EXPECT_EQ(RootTest(), std::tuple(-1, Codes{}, true));
}

TEST_P(GrowTest, GivesXGBoostsCategorySets) {
  EXPECT_THAT(Fit(Regression({Categorical(3)}, {0, 1, 2, 2}, kStep)), ElementsAre(0, 0, 2, 2));
  EXPECT_EQ(RootTest(), std::tuple(0, Codes{2}, true));
  EXPECT_THAT(Fit(Regression({Categorical(4)}, {0, 1, 2, 3}, {3, 0, 3, 0})),
              ElementsAre(2, 0, 2, 0));
  EXPECT_EQ(RootTest(), std::tuple(0, Codes{1, 3}, true));
}

TEST_P(GrowTest, IsolatesTheLastOfManyCategories) {
  for (const int count : {33, 257, 20000}) {
    TrainingSet set{{Categorical(count)}, {}, {}};
    Floats expected;
    for (int row = 0; row < 2 * count; ++row) {
      set.bins.push_back(row / 2);
      set.pairs.push_back({row / 2 == count - 1 ? -9.0f : 0, 1});
      expected.push_back(row / 2 == count - 1 ? 6 : 0);
    }
    EXPECT_EQ(Fit(set), expected) << count;
  }
}

TEST_P(GrowTest, FitsAlternatingLabelsWithAChainFortyDeep) {
  Bins bins;
  Floats labels;
  for (int x = 0; x <= 40; ++x) {
    bins.push_back(x);
    labels.push_back(float(x % 2));
  }
  rowpart_grower_options options = Limits(64);
  options.rules.lambda = 0;
  EXPECT_EQ(Fit(Regression({41}, bins, labels), options), labels);
  EXPECT_EQ(tree_.back().record.depth, 40);
}

TEST_P(GrowTest, OneHugeLabelDoesNotFlattenTheOthers) {
  TrainingSet set = RandomSet({8, 9}, 500);
  set.features[0].bins = 9;
  set.bins[0] = 8;
  set.pairs[0] = {1 << 20, 1};
  ExpectSerialTree(set, Limits(4));
  EXPECT_GT(tree_.size(), 10u);
}

TEST_P(GrowTest, EqualsASerialGrowerUnderEveryLimit) {
  const TrainingSet set = RandomSet(kMixed, 700);
  for (const auto policy : {ROWPART_GROW_DEPTHWISE, ROWPART_GROW_LEAFWISE}) {
    for (const auto &[depth, leaves] :
         {std::pair(2, 0), {5, 0}, {0, 2}, {0, 21}, {4, 11}, {9, 4}}) {
      SCOPED_TRACE(testing::Message()
                   << "policy " << policy << " depth " << depth << " leaves " << leaves);
      ExpectSerialTree(set, Limits(depth, leaves, policy));
      EXPECT_FALSE(rowpart_grower_waits(grower_.get()));
    }
  }
}

// A GPU keeps no numeric histogram of the last level, and sweeps up to 256 bins in shared memory.
TEST_P(GrowTest, TheLastLevelSplitsEveryKindAndWidthOfFeature) {
  for (const Features &features :
       {Features{255, 256, 257}, Features{Categorical(256)}, Features{Categorical(257)}}) {
    const TrainingSet set = RandomSet(features, 1500);
    for (const int depth : {1, 2, 3}) ExpectSerialTree(set, Limits(depth));
    EXPECT_EQ(tree_.back().record.depth, 3);
  }
}

TEST_P(GrowTest, EqualsASerialGrowerOnABagWithAMaskAndPredictsEveryRow) {
  Features features(35, 6);
  features[1] = Categorical(300);
  features[4] = 500;
  TrainingSet set = RandomSet(features, 9000);
  for (int slot = 0; slot < 10000; ++slot) set.bag.push_back(Below(8000));
  for (size_t i = 0; i < features.size(); ++i) set.mask.push_back(i % 4 != 2);
  rowpart_grower_options options = Limits(4);
  options.eta = 0.3f;
  options.rules.alpha = 0.5f;
  options.rules.max_delta_step = 2;
  ExpectSerialTree(set, options);
}

TEST_P(GrowTest, AnyBudgetGivesTheSameDeepTree) {
  const TrainingSet set = RandomSet({7, 9, Categorical(6), 8}, 640);
  const size_t histogram_bytes = 31 * sizeof(rowpart_sums);
  for (const auto &[policy, histograms] : {std::pair(ROWPART_GROW_DEPTHWISE, 5),
                                           {ROWPART_GROW_DEPTHWISE, 70},
                                           {ROWPART_GROW_DEPTHWISE, 9000},
                                           {ROWPART_GROW_LEAFWISE, 20}}) {
    rowpart_grower_options options = Limits(0, 0, policy);
    options.rules.lambda = options.rules.min_child_weight = 0;
    options.histogram_bytes = histograms * histogram_bytes;
    ExpectSerialTree(set, options);
    EXPECT_GT(tree_.size(), 1024u);
    EXPECT_TRUE(rowpart_grower_waits(grower_.get()));
  }
}

// A CPU treats a node by its rows against the mean number of bins: it stores the histogram from
// three rows a bin, and sweeps only the occupied bins up to a quarter of a row a bin.
TEST_P(GrowTest, EqualsASerialGrowerThroughEverySizeOfNode) {
  for (const Features &features :
       {Features{{64, 1}, 65, Categorical(3), {130, -1}, Categorical(70), 1, 63},
        Features{700, 255, Categorical(300), 2}}) {
    TrainingSet set = RandomSet(features, 2500);
    for (auto options : {Limits(9), Limits(0), Limits(0, 150, ROWPART_GROW_LEAFWISE)}) {
      options.histogram_bytes = options.max_depth    ? 16 << 20
                                : options.max_leaves ? 8 << 20
                                                     : 1 << 20;
      ExpectSerialTree(set, options);
      EXPECT_EQ(rowpart_grower_waits(grower_.get()), !options.max_depth && !options.max_leaves);
      EXPECT_GT(tree_.size(), 150u);
      set.bag.push_back(0);
      while (set.bag.size() < 2500) set.bag.push_back(Below(2500));
    }
  }
}

// A CPU lists the occupied bins of 512 rows at most.
TEST_P(GrowTest, SplitsChildrenWithFarMoreBinsThanRows) {
  for (const int rows : {512, 513}) {
    TrainingSet set = RandomSet({2, 9000}, 2 * rows);
    for (int row = 0; row < 2 * rows; ++row) {
      set.bins[2 * row] = row % 2;
      set.bins[2 * row + 1] = 8999 - 7 * row;
      set.pairs[row].gradient += row % 2 ? 8 : -8;
    }
    rowpart_grower_options options = Limits(2);
    options.rules.lambda = 0;
    ExpectSerialTree(set, options);
    EXPECT_EQ(tree_[0].record.split.feature, 0);
    EXPECT_EQ(tree_.size(), 7u);
  }
}

// A CPU stores the histogram of 4,096 rows, however many bins it has.
TEST_P(GrowTest, SubtractsFromALargeChildWithMoreBinsThanRows) {
  for (const int rows : {4095, 4096}) {
    TrainingSet set = RandomSet({2, 3000}, 2 * rows);
    for (int row = 0; row < 2 * rows; ++row) {
      set.bins[2 * row] = row % 2;
      set.pairs[row].gradient += row % 2 ? 8 : -8;
    }
    rowpart_grower_options options = Limits(3);
    options.rules.lambda = 0;
    ExpectSerialTree(set, options);
    EXPECT_EQ(tree_[0].record.split.feature, 0);
    EXPECT_EQ(tree_.back().record.depth, 3);
  }
}

TEST_P(GrowTest, SplitsANodeOfJustTwiceTheLeastHessian) {
  const TrainingSet set = Regression({4}, {0, 1, 2, 3}, {0, 2, 8, 16});
  rowpart_grower_options options = Limits(2);
  options.rules.lambda = 0;
  EXPECT_THAT(Fit(set, options), ElementsAre(0, 2, 8, 16));
}

// A CPU sums wide data 64 features at a time, and skips masked features and common codes.
TEST_P(GrowTest, EqualsASerialGrowerOnWideNearConstantDataWithAnyMask) {
  for (const int last_bins : {12, 300}) {
    Features features(139, 12);
    features[70] = Categorical(12);
    features.back() = last_bins;
    TrainingSet set = RandomSet(features, 1200);
    for (size_t cell = 0; cell < set.bins.size(); ++cell) {
      const size_t feature = cell % features.size();
      if (feature >= 40 && feature != 70 && Below(6)) set.bins[cell] = feature % 2 ? 3 : kMissing;
    }
    for (const int percent : {100, 50, 5, 0}) {
      SCOPED_TRACE(testing::Message()
                   << percent << "% of the features, the last with " << last_bins << " bins");
      set.mask.resize(features.size());
      for (uint8_t &is_in : set.mask) is_in = Below(100) < percent;
      ExpectSerialTree(set, Limits(7));
    }
  }
}

TEST_P(GrowTest, AMaskedFeatureMayHoldAnyCode) {
  TrainingSet set = RandomSet(Features(21, 5), 100);
  set.mask.assign(21, 1);
  set.mask[19] = 0;
  const Nodes expected = GrowSerially(set, Limits(3));
  set.bins[40 * 21 + 19] = 200;
  Fit(set, Limits(3));
  EXPECT_EQ(tree_, expected);
}

TEST_P(GrowTest, FindsTheBestLeafAmongSeveralThousandNodes) {
  rowpart_grower_options options = Limits(0, 1700, ROWPART_GROW_LEAFWISE);
  options.rules.lambda = options.rules.min_child_weight = 0;
  ExpectSerialTree(RandomSet({9, 9, 9, 9}, 3000), options);
  EXPECT_EQ(tree_.size(), 3399u);
}

// A GPU splits leaves ahead of their turn. Few rows make for tied gains, and trees that end early.
TEST_P(GrowTest, LeafwiseOrderIsExactAtEveryLeafLimit) {
  for (const int leaves : {7, 8, 9, 16, 31, 64, 65, 150}) {
    for (const auto &[rows, depth] : {std::pair(40, 0), {400, 0}, {400, 6}}) {
      SCOPED_TRACE(testing::Message() << leaves << " leaves, " << rows << " rows, depth " << depth);
      TrainingSet set = RandomSet(kMixed, rows);
      for (rowpart_pair &pair : set.pairs) pair = {std::round(pair.gradient), 1};
      ExpectSerialTree(set, Limits(depth, leaves, ROWPART_GROW_LEAFWISE));
    }
  }
}

TEST_P(GrowTest, ALeafwiseChainGainsOneSplitAStep) {
  Bins bins;
  Floats labels;
  for (uint16_t x = 0; x < 100; ++x) {
    bins.push_back(x);
    labels.push_back(float(x % 2));
  }
  rowpart_grower_options options = Limits(0, 80, ROWPART_GROW_LEAFWISE);
  options.rules.lambda = 0;
  ExpectSerialTree(Regression({100}, bins, labels), options);
  EXPECT_EQ(tree_.back().record.depth, 79);
}

TEST_P(GrowTest, HistogramsStayWithinTheBudget) {
  const TrainingSet set = RandomSet({20000, 20000}, 60);
  rowpart_grower_options options = Limits(12);
  options.histogram_bytes = 5 << 20;
  const size_t before = context().device_bytes();
  ASSERT_OK(Create(set, options));
  EXPECT_LT(context().device_bytes() - before, options.histogram_bytes + (1 << 20));
  options.histogram_bytes = 1 << 20;
  EXPECT_TRUE(Refused(Create(set, options), ROWPART_ERROR_RANGE, "histogram_bytes is 1048576"));
}

TEST_P(GrowTest, ReplaysAsAGraphOnNewGradients) {
  for (const auto &options : {Limits(5), Limits(0, 12, ROWPART_GROW_LEAFWISE)}) {
    TrainingSet set = RandomSet(kMixed, 600);
    DeviceSet device(context(), set);
    const Buffer<int32_t> leaves(context(), 600);
    ASSERT_OK(Create(set, options));
    const auto round = [&] {
      EXPECT_OK(GrowOn(device));
      EXPECT_OK(rowpart_apply_tree(context(), &view_, &device.matrix, nullptr, 1, leaves.data()));
    };
    round();
    const int allocations = context().allocations();
    const auto replay = Capture(round);
    for (const Pairs &pairs : {RandomSet(kMixed, 600).pairs, Pairs(600, {0, 1}), set.pairs}) {
      device.pairs.Write(set.pairs = pairs);
      replay();
      const Nodes expected = GrowSerially(set, options);
      EXPECT_EQ(ReadTree(), expected);
      EXPECT_EQ(leaves.Read()[17], LeafOf(expected, set, 17));
    }
    EXPECT_EQ(context().allocations(), allocations);
  }
}

TEST_P(GrowTest, BadDataIsAnErrorAndTheNextTreeIsRight) {
  const TrainingSet set = RandomSet(kMixed, 300);
  TrainingSet bad_pair = set, bad_bin = set, bad_bag = set;
  bad_pair.pairs[7].gradient = NAN;
  bad_bin.bins[9 * kMixed.size()] = 20;
  bad_bag.bag = {1, 300};
  for (const auto &options : {Limits(3), Limits(0), Limits(0, 20, ROWPART_GROW_LEAFWISE)}) {
    ASSERT_OK(Create(set, options));
    for (const auto &[bad, words] :
         {std::pair(bad_pair, "row 7"), {bad_bin, "row 9: feature 0"}, {bad_bag, "row 300"}}) {
      const DeviceSet broken(context(), bad), sound(context(), set);
      EXPECT_TRUE(Refused(Finished(GrowOn(broken)), ROWPART_ERROR_DATA, words));
      EXPECT_EQ(ReadTree(), Nodes{});
      ASSERT_OK(GrowOn(sound));
      EXPECT_EQ(ReadTree(), GrowSerially(set, options));
    }
  }
}

TEST_P(GrowTest, NoRowsGiveOneLeaf) {
  EXPECT_EQ(Fit(Regression({3}, {}, {}), Limits(3)), Floats{});
  ASSERT_EQ(tree_.size(), 1u);
  EXPECT_EQ(tree_[0].record.value, 0);
}

TEST_P(GrowTest, AnEmptyBagIsNotAllRows) {
  const TrainingSet set = RandomSet(kMixed, 50);
  DeviceSet device(context(), set);
  ASSERT_OK(Create(set, Limits(3)));
  device.view.bag_count = 0;
  ASSERT_OK(GrowOn(device));
  ASSERT_EQ(ReadTree().size(), 1u);
  EXPECT_EQ(ReadTree()[0].record.hessian, 0);
}

TEST_P(GrowTest, NamesABadArgument) {
  const TrainingSet set = RandomSet({4, 4}, 10);
  EXPECT_TRUE(Refused(Create(set, Limits(-1)), ROWPART_ERROR_RANGE, "max_depth is -1"));
  rowpart_grower_options from_the_future = Limits(2);
  from_the_future.rules.reserved[7] = 1;
  EXPECT_TRUE(Refused(Create(set, from_the_future), ROWPART_ERROR_ARGUMENT, "reserved word 7"));
  ASSERT_OK(Create(set, Limits(2)));
  EXPECT_TRUE(
      Refused(GrowOn({context(), RandomSet({4, 4}, 11)}), ROWPART_ERROR_RANGE, "row count is 11"));
  DeviceSet device(context(), set);
  device.columns.rows = 9;
  EXPECT_TRUE(Refused(GrowOn(device), ROWPART_ERROR_ARGUMENT, "column_major is 9 x 2"));
}

// A grower that waits makes room for nodes as they come, and each try needs a new one for that.
TEST_P(GrowTest, SurvivesEachFailedAllocationInMidTree) {
  const TrainingSet set = RandomSet({12, Categorical(6), 12, 12}, 2000);
  const DeviceSet device(context(), set);
  rowpart_grower_options options = Limits(0);
  options.rules.lambda = options.rules.min_child_weight = 0;
  options.histogram_bytes = 1 << 20;
  const Nodes expected = GrowSerially(set, options);
  ASSERT_GT(expected.size(), 2048u);
  ASSERT_OK(Create(set, options));
  ASSERT_OK(GrowOn(device));  // so that the scratch memory has its size
  const size_t blocks = context().live_blocks();

  int nth = 0;
  for (;; ++nth) {
    ASSERT_OK(Create(set, options));
    context().FailAllocation(nth);
    const rowpart_status status = GrowOn(device);
    context().FailAllocation(-1);
    if (status == ROWPART_OK) break;
    ASSERT_TRUE(Refused(status, ROWPART_ERROR_MEMORY, "cannot allocate"));
    EXPECT_EQ(ReadTree(), Nodes{});
    ASSERT_OK(GrowOn(device));
    ASSERT_EQ(ReadTree(), expected) << "after allocation " << nth << " failed";
    EXPECT_EQ(context().live_blocks(), blocks);
  }
  EXPECT_GE(nth, 8) << "the nodes were to move twice";
}

}  // namespace
}  // namespace rowpart_test
