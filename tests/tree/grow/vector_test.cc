// Vector leaves, class labels and row counts.
#include <thread>

#include "tree/meeting.h"
#include "tree/vector_fixture.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;

class VectorGrowTest : public VectorGrowingTest {};
RUN_ON_EVERY_BACKEND(VectorGrowTest);

rowpart_grower_options WithLeafRows(rowpart_grower_options options, int64_t fewest) {
  options.min_samples_leaf = fewest;
  return options;
}

TEST_P(VectorGrowTest, ClassLabelsGiveTheFallInGiniImpurityAndTheClassShares) {
  VectorSet set{{{3}, {0, 0, 1, 1, 2, 2}, Pairs(6)}, 3};
  set.classes = {0, 0, 1, 2, 2, 2};
  rowpart_grower_options options = Limits(1);
  options.rules.lambda = 0;
  const VectorTree tree = Grow(set, options);
  EXPECT_EQ(tree.nodes[0].record.split.bin, 0);
  EXPECT_FLOAT_EQ(tree.nodes[0].record.gain, 6 * (22.f / 36) - 4 * (6.f / 16));
  EXPECT_THAT(tree.values, ElementsAre(1.f / 3, 1.f / 6, 0.5f, 1, 0, 0, 0, 0.25f, 0.75f));
}

TEST_P(VectorGrowTest, EqualsASerialGrowerUnderEveryLimit) {
  for (const int outputs : {1, 2, 3}) {
    const VectorSet set = RandomVectorSet(kUnconstrained, 300, outputs, random_);
    for (const auto policy : {ROWPART_GROW_DEPTHWISE, ROWPART_GROW_LEAFWISE}) {
      for (const auto &[depth, leaves] : {std::pair(4, 0), {0, 13}, {0, 0}}) {
        SCOPED_TRACE(testing::Message() << outputs << " outputs, policy " << policy << ", depth "
                                        << depth << ", leaves " << leaves);
        const int fewest = outputs == 3 ? 0 : 7;
        EXPECT_GT(ExpectSerial(set, WithLeafRows(Limits(depth, leaves, policy), fewest)), 12u);
      }
    }
  }
}

TEST_P(VectorGrowTest, KeepsEveryRuleOnABagWithAMask) {
  Features features(70, 3);
  features[1] = Categorical(70);
  features[66] = 300;
  VectorSet set = RandomVectorSet(features, 1200, 3, random_);
  for (int slot = 0; slot < 1500; ++slot) set.bag.push_back(Below(1100));
  for (size_t i = 0; i < features.size(); ++i) set.mask.push_back(i % 4 != 3);
  rowpart_grower_options options = WithLeafRows(Limits(3), 100);
  options.eta = 0.3f;
  options.rules.alpha = 0.5f;
  options.rules.gamma = 40;
  options.rules.max_delta_step = 2;
  options.rules.min_child_weight = 60;
  EXPECT_GT(ExpectSerial(set, options), 5u);
}

// Code 0 has the highest mean but one light row, so the penalty makes its weight the lowest but
// one.
TEST_P(VectorGrowTest, CategoriesCanBeSortedWithoutThePenalties) {
  for (const int outputs : {1, 2}) {
    VectorSet set{{{Categorical(4)}, {0, 1, 2, 3}, Pairs(4)}, outputs};
    for (const rowpart_pair pair : Pairs{{-9, 1}, {-400, 50}, {-100, 50}, {0, 50}})
      set.gradients.insert(set.gradients.end(), outputs, pair);
    rowpart_grower_options options = Limits(1);
    options.rules.lambda = 9;
    EXPECT_THAT(Grow(set, options).nodes[0].set, ElementsAre(0, 2, 3));
    options.rules.plain_category_order = 1;
    EXPECT_THAT(Grow(set, options).nodes[0].set, ElementsAre(2, 3));
  }
}

// 33 planes is where the CPU's slices become narrow, and a GPU's warp runs out of lanes.
TEST_P(VectorGrowTest, TakesUpToAThousandOutputs) {
  for (const int outputs : {32, 33}) {
    const VectorSet set = RandomVectorSet(Features(18, 4), 60, outputs, random_);
    EXPECT_GT(ExpectSerial(set, Limits(3)), 7u);
  }
  const Features few = {90, Categorical(5)};
  rowpart_grower_options options = Limits(2);
  options.histogram_bytes = 16 << 20;
  EXPECT_GT(ExpectSerial(RandomVectorSet(few, 30, 1000, random_), options), 3u);
  EXPECT_GT(ExpectSerial(RandomClassSet(few, 30, 1000, true, random_), options), 1u);
}

TEST_P(VectorGrowTest, ClassLabelsGrowTheTreeOfTheirOneHotPairs) {
  for (const bool is_weighted : {false, true}) {
    const VectorSet set = RandomClassSet(kUnconstrained, 1300, 5, is_weighted, random_);
    rowpart_grower_options options = WithLeafRows(Limits(5), is_weighted ? 4 : 0);
    options.rules.lambda = 0;
    EXPECT_GT(ExpectSerial(set, options), 30u);
  }
}

// With 256 bins, the CPU sums only the occupied ones of a node of up to 64 rows.
TEST_P(VectorGrowTest, NodesOfFewRowsSplitLikeAnyOther) {
  const Features features = {250, 256, Categorical(3), 500, Categorical(20)};
  EXPECT_GT(ExpectSerial(RandomVectorSet(features, 130, 2, random_), Limits(5)), 30u);
  EXPECT_GT(ExpectSerial(RandomVectorSet(features, 130, 1, random_), WithLeafRows(Limits(5), 3)),
            20u);
}

TEST_P(VectorGrowTest, LeavesHoldTheFewestRowsWhateverTheirWeights) {
  VectorSet set{{{6}, {0, 1, 2, 3, 4, 5}, Pairs(6)}};
  set.gradients = {{-90, 9}, {0, 0}, {0, 0}, {0, 1}, {0, 1}, {0, 1}};
  EXPECT_THAT(Grow(set, WithLeafRows(Limits(1), 2)).row_counts, ElementsAre(6, 2, 4));
  EXPECT_THAT(Grow(set, WithLeafRows(Limits(1), 3)).row_counts, ElementsAre(6, 3, 3));
  EXPECT_THAT(Grow(set, WithLeafRows(Limits(1), 4)).row_counts, ElementsAre(6));
  set.bag = {0, 0, 0, 0, 3, 4, 5, 5};
  EXPECT_THAT(Grow(set, WithLeafRows(Limits(1), 4)).row_counts, ElementsAre(8, 4, 4));
}

TEST_P(VectorGrowTest, CountingRowsKeepsMonotoneConstraintsAndChangesNoSplit) {
  VectorSet set{RandomSet(kMixed, 400)};
  set.gradients = set.pairs;
  for (rowpart_pair &pair : set.gradients) pair.hessian += 1;
  rowpart_grower_options options = Limits(5);
  const VectorTree plain = Grow(set, options);
  options.counts_rows = true;
  EXPECT_EQ(Grow(set, options).nodes, plain.nodes);
  EXPECT_GT(ExpectSerial(set, WithLeafRows(options, 9)), 20u);
}

// The first has more nodes than a host-synced grower starts with room for.
TEST_P(VectorGrowTest, AnyBudgetGivesTheSameDeepTree) {
  VectorSet set = RandomVectorSet({30, 30}, 1100, 2, random_);
  set.seed = 3;
  rowpart_grower_options options = Limits(0);
  options.counts_rows = true;
  options.rules.lambda = options.rules.min_child_weight = 0;
  EXPECT_GT(ExpectSerial(set, options), 1023u);
  options.max_depth = 5;
  options.histogram_bytes = 5 * 3 * 61 * sizeof(rowpart_sums);
  ExpectSerial(set, options);
  options.outputs = 2;
  --options.histogram_bytes;
  EXPECT_TRUE(Refused(Create(set, options), ROWPART_ERROR_RANGE, "5 histograms take 14640"));
}

TEST_P(VectorGrowTest, TinyTargetsSplitOnlyIfNoGainIsNegligible) {
  VectorSet set{{{2}, {0, 1}, Pairs(2)}};
  set.gradients = {{-1e-5f, 1}, {1e-5f, 1}};
  rowpart_grower_options options = Limits(1);
  EXPECT_EQ(Grow(set, options).nodes.size(), 1u);
  options.negligible_gain = 0;
  EXPECT_EQ(Grow(set, options).nodes.size(), 3u);
  options.negligible_gain = -1;
  EXPECT_TRUE(Refused(Create(set, options), ROWPART_ERROR_RANGE, "negligible_gain"));
}

TEST_P(VectorGrowTest, EachOutputHasAScaleOfItsOwn) {
  VectorSet set = RandomVectorSet({8, 9}, 200, 3, random_);
  for (size_t row = 0; row < 200; ++row) set.gradients[3 * row + 1].gradient *= 0x1p40f;
  EXPECT_GT(ExpectSerial(set, Limits(3)), 7u);
}

TEST_P(VectorGrowTest, NamesTheRowOfABadPairClassOrWeight) {
  const auto fails = [&](const VectorSet &set, const std::string &words) {
    rowpart_grower_options options = Limits(2);
    options.outputs = set.outputs;
    Must(context(), Create(set, options));
    const DeviceVectorSet device(context(), set);
    EXPECT_TRUE(Refused(Finished(GrowOn(device)), ROWPART_ERROR_DATA, words));
    EXPECT_EQ(ReadTree(), Nodes{});
  };
  VectorSet set = RandomVectorSet({4, 5}, 50, 3, random_);
  set.gradients[3 * 30].hessian = set.gradients[3 * 17 + 2].gradient = NAN;
  fails(set, "gradient pairs: row 17 is NaN");
  const VectorSet labelled = RandomClassSet({4, 5}, 50, 3, true, random_);
  for (const int32_t label : {-1, 3}) {
    (set = labelled).classes[11] = label;
    fails(set, "class labels: row 11 has a class that is not one of the outputs");
  }
  for (const float weight : {-1.f, NAN, INFINITY}) {
    (set = labelled).weights[12] = weight;
    fails(set, "row 12 has a class that is not one of the outputs, or a weight that is negative");
  }
}

TEST_P(VectorGrowTest, RefusesWhatDoesNotFit) {
  const VectorSet set = RandomVectorSet({4, 5}, 9, 3, random_);
  rowpart_grower_options options = Limits(2);
  for (const int32_t outputs : {0, ROWPART_MAX_OUTPUTS + 1}) {
    options.outputs = outputs;
    EXPECT_TRUE(Refused(Create(set, options), ROWPART_ERROR_RANGE, "outputs"));
  }
  options.outputs = 3;
  EXPECT_TRUE(Refused(Create(set, WithLeafRows(options, -1)), ROWPART_ERROR_RANGE, "min_samples"));
  EXPECT_TRUE(
      Refused(Create(RandomSet(kMixed, 9), options), ROWPART_ERROR_UNSUPPORTED, "monotone"));

  ASSERT_OK(Create(set, options));
  const auto refused = [&](const std::string &words, auto change) {
    DeviceVectorSet device(context(), set);
    change(device);
    return Refused(GrowOn(device), ROWPART_ERROR_ARGUMENT, words);
  };
  EXPECT_TRUE(refused("2 outputs, but 3", [](auto &d) { d.gradients.outputs = 2; }));
  EXPECT_TRUE(refused("8 rows, but the matrix has 9", [](auto &d) { d.gradients.rows = 8; }));
  EXPECT_TRUE(refused("both pairs and gradients", [](auto &d) { d.view.pairs = d.pairs.data(); }));
  EXPECT_TRUE(
      refused("both pairs and classes", [](auto &d) { d.gradients.classes = d.classes.data(); }));
  EXPECT_TRUE(
      refused("weights but no classes", [](auto &d) { d.gradients.weights = d.weights.data(); }));
  EXPECT_TRUE(refused("row_stride is 0", [](auto &d) { d.gradients.row_stride = 0; }));
  EXPECT_TRUE(refused("pairs is NULL", [](auto &d) { d.gradients.pairs = nullptr; }));
}

class VectorWorkersTest : public VectorGrowingTest {
 protected:
  struct Outcome {
    std::string message;
    VectorTree tree;
  };

  // Each worker has all the rows in memory, and grows on a bag of its own.
  std::vector<Outcome> Together(const VectorSet &set, const std::vector<RowIds> &bags,
                                const std::vector<rowpart_grower_options> &all_options) {
    Meeting meeting(bags.size(), on_gpu());
    std::vector<Outcome> outcomes(bags.size());
    const auto work = [&](size_t i) {
      const Context context(GetParam());
      const auto layout = NewLayout(context, set.features);
      rowpart_grower_options options = all_options[i];
      options.reduce = Meeting::Hook;
      options.reduce_state = &meeting;
      VectorSet shard = set;
      shard.bag = bags[i];
      const DeviceVectorSet device(context, shard);
      rowpart_grower *grower;
      rowpart_tree tree;
      rowpart_tree_init(&tree);
      if (rowpart_grower_create(layout.get(), 1000, &options, &grower) ||
          rowpart_grow_tree(grower, &device.view, &tree)) {
        outcomes[i].message = context.error();
      } else {
        outcomes[i].tree = VectorTreeOf(context, tree);
      }
      rowpart_grower_destroy(grower);
    };
    std::vector<std::thread> threads;
    threads.reserve(bags.size());
    for (size_t i = 0; i < bags.size(); ++i) threads.emplace_back(work, i);
    for (std::thread &thread : threads) thread.join();
    return outcomes;
  }
};
RUN_ON(VectorWorkersTest, kCpuOneThread, kCuda);

TEST_P(VectorWorkersTest, UnevenShardsGrowTheTreeOfAllTheRows) {
  std::vector<RowIds> bags(3);
  for (uint32_t row = 0; row < 300; ++row) bags[row < 1 ? 0 : row < 200 ? 1 : 2].push_back(row);
  for (VectorSet set : {RandomVectorSet(kUnconstrained, 300, 3, random_),
                        RandomClassSet(kUnconstrained, 300, 3, true, random_)}) {
    set.seed = 99;
    for (auto options : {Limits(4), Limits(0, 9, ROWPART_GROW_LEAFWISE), Limits(0)}) {
      options.outputs = 3;
      options.min_samples_leaf = 12;
      options.colsample_bynode = 0.5f;
      const VectorTree expected = GrowVectorsSerially(set, options);
      for (const Outcome &worker : Together(set, bags, {options, options, options}))
        ExpectSameTree(worker.tree, expected);
    }
  }
}

TEST_P(VectorWorkersTest, AllRefuseOptionsThatDiffer) {
  const VectorSet set = RandomVectorSet({4, 5}, 9, 1, random_);
  const auto message_if = [&](auto change) {
    rowpart_grower_options other = Limits(2);
    change(other);
    return Together(set, {{0}, {1}}, {Limits(2), other})[0].message;
  };
  static const int64_t offsets[] = {0, 0};
  using testing::EndsWith;
  EXPECT_THAT(message_if([](auto &o) { o.negligible_gain = 0; }), EndsWith("negligible_gain"));
  EXPECT_THAT(message_if([](auto &o) { o.rules.plain_category_order = 1; }), EndsWith("order"));
  EXPECT_THAT(message_if([](auto &o) { o.outputs = 2; }), EndsWith("outputs"));
  EXPECT_THAT(message_if([](auto &o) { o.min_samples_leaf = 2; }), EndsWith("min_samples_leaf"));
  EXPECT_THAT(message_if([](auto &o) { o.counts_rows = true; }), EndsWith("counts_rows"));
  EXPECT_THAT(message_if([](auto &o) { o.colsample_bylevel = 0.5f; }), EndsWith("bylevel"));
  EXPECT_THAT(message_if([](auto &o) { o.colsample_bynode = 0.5f; }), EndsWith("bynode"));
  EXPECT_THAT(message_if([](auto &o) {
                o.interaction_group_count = 1;
                o.interaction_offsets = offsets;
              }),
              EndsWith("interaction constraints"));
}

}  // namespace
}  // namespace rowpart_test
