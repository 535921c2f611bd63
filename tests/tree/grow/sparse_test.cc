// A sparse matrix must give the tree of its dense twin.
#include <future>

#include "tree/binning/binning_fixture.h"
#include "tree/meeting.h"
#include "tree/sparse_twin.h"

namespace rowpart_test {
namespace {

// A lone worker on the CPU builds a pair's histograms only if it has more entries than bins. These
// have that at every node, down to the middle of the tree, and at none.
const Features kFewBins = {2, 1, Categorical(2)};
const Features kMiddling = {9, 20, Categorical(3), 6, Categorical(12), 2, 1, 5};
const Features kManyBins = {900, 2000, Categorical(3), 300, Categorical(70), 1, 5, 3000, 2};
// A lone GPU sums only the occupied bins if no feature is categorical.
const Features kNumeric = {900, 32, 1, 300, 5, 33, 2};

class SparseGrowTest : public VectorGrowingTest {
 protected:
  // One grower takes both. Returns the number of nodes.
  size_t ExpectTheTwinsTree(const SparseSet &set, rowpart_grower_options options) {
    options.outputs = set.outputs;
    Must(context(), Create(set, options));
    const DeviceTwins twins(context(), set);
    const auto grow = [&](const rowpart_training_set &on) {
      Must(context(), Finished(rowpart_grow_tree(grower_.get(), &on, &view_)));
      return std::tuple(VectorTreeOf(context(), view_), LeavesOf(*on.matrix), LentRows(set));
    };
    const auto [tree, leaves, rows] = grow(twins.sparse_view);
    const auto [expected_tree, expected_leaves, expected_rows] = grow(twins.view);
    ExpectSameTree(tree, expected_tree);
    EXPECT_EQ(leaves, expected_leaves);
    EXPECT_EQ(rows, expected_rows);
    return tree.nodes.size();
  }

  // Calls test(set) for each kind of features and of absent entry.
  void ForEachKindOfSet(int rows, int outputs, const std::function<void(SparseSet)> &test) {
    for (const Features *features : {&kFewBins, &kMiddling, &kManyBins, &kNumeric}) {
      for (const bool absent_is_zero : {false, true}) {
        SCOPED_TRACE(testing::Message()
                     << features->size() << " features, zero " << absent_is_zero);
        row_entries_ = absent_is_zero ? 2 : 0;
        test(Thinned(RandomVectorSet(*features, rows, outputs, random_), absent_is_zero, random_));
      }
    }
  }

 private:
  std::vector<int32_t> LeavesOf(const rowpart_matrix &matrix) {
    const Buffer<int32_t> leaves(context(), matrix.rows);
    Must(context(), rowpart_apply_tree(context(), &view_, &matrix, nullptr, 1, leaves.data()));
    return leaves.Read();
  }

  RowIds LentRows(const SparseSet &set) {
    rowpart_partitioner *lent = rowpart_grower_partitioner(grower_.get());
    if (!lent) return {};
    rowpart_device_view view;
    Must(context(), rowpart_partitioner_gather(lent));
    Must(context(), rowpart_partitioner_device_view(lent, &view));
    return Download(context(), view.rows[0], set.Root().size());
  }
};
RUN_ON(SparseGrowTest, kCpuOneThread, kCpuThreeThreads, kCuda);

TEST_P(SparseGrowTest, GivesTheTwinsTreeUnderEveryLimit) {
  ForEachKindOfSet(300, 1, [&](const SparseSet &set) {
    EXPECT_GT(ExpectTheTwinsTree(set, Limits(4)), 6u);
    EXPECT_GT(ExpectTheTwinsTree(set, Limits(0, 9, ROWPART_GROW_LEAFWISE)), 6u);
  });
}

TEST_P(SparseGrowTest, GivesTheTwinsTreeAtAnyDepthInFiveHistograms) {
  ForEachKindOfSet(150, 1, [&](const SparseSet &set) {
    rowpart_grower_options options = Limits(0);
    options.histogram_bytes =
        5 * sizeof(rowpart_sums) * rowpart_layout_entries(LayoutOf(set.features).get());
    EXPECT_GT(ExpectTheTwinsTree(set, options), 4u);
  });
}

TEST_P(SparseGrowTest, AWrongGuessOfRowEntriesChangesNoTree) {
  const SparseSet set = Thinned(RandomVectorSet(kNumeric, 2000, 1, random_), false, random_);
  for (const int64_t guess : {1, ROWPART_MAX_FEATURES}) {
    row_entries_ = guess;
    EXPECT_GT(ExpectTheTwinsTree(set, Limits(4)), 6u);
  }
  const int32_t bins = 5;
  const rowpart_features features{sizeof features, 1, &bins, nullptr, nullptr, -1};
  rowpart_layout *layout;
  EXPECT_TRUE(Refused(rowpart_layout_create(context(), &features, &layout), ROWPART_ERROR_RANGE,
                      "row_entries is -1"));
}

// The rows have too few entries to fill a histogram, so no step needs a second wave.
TEST_P(SparseGrowTest, AGpuQueuesADeepTreeOfFewEntriesInASmallBudget) {
  const SparseSet set = Thinned(RandomVectorSet(kNumeric, 300, 1, random_), false, random_);
  row_entries_ = 2;
  rowpart_grower_options options = Limits(12);
  options.histogram_bytes = 8 << 20;
  Must(context(), Create(set, options));
  EXPECT_EQ(rowpart_grower_waits(grower_.get()), !on_gpu());
  const DeviceTwins twins(context(), set);
  Must(context(), Finished(rowpart_grow_tree(grower_.get(), &twins.sparse_view, &view_)));
  ExpectSameTree(VectorTreeOf(context(), view_), GrowVectorsSerially(set, options));
}

TEST_P(SparseGrowTest, KeepsEveryRuleOnABagWithAMaskAndLendsItsPartition) {
  ForEachKindOfSet(300, 1, [&](SparseSet set) {
    set.features[0].monotone = 1;
    set.features[1].monotone = -1;
    for (int slot = 0; slot < 700; ++slot) set.bag.push_back(Below(250));
    for (size_t i = 0; i < set.features.size(); ++i) set.mask.push_back(i % 4 != 3);
    rowpart_grower_options options = Limits(4);
    options.lends_partition = true;
    options.rules.alpha = 0.5f;
    options.rules.max_delta_step = 2;
    options.rules.min_child_weight = 6;
    options.rules.max_cat_threshold = 9;
    EXPECT_GT(ExpectTheTwinsTree(set, options), 2u);
  });
}

TEST_P(SparseGrowTest, TakesVectorLeavesClassLabelsAndRowCounts) {
  rowpart_grower_options options = Limits(4);
  options.min_samples_leaf = 5;
  for (const int outputs : {1, 3}) {
    ForEachKindOfSet(200, outputs, [&](SparseSet set) {
      EXPECT_GT(ExpectTheTwinsTree(set, options), 4u);
      if (outputs == 1) return;
      for (size_t row = 0; row < 200; ++row) {
        set.classes.push_back((set.bins[row * set.features.size()] + Below(2)) % outputs);
        set.weights.push_back(float(Below(40)) / 16);
      }
      EXPECT_GT(ExpectTheTwinsTree(set, options), 2u);
    });
  }
}

TEST_P(SparseGrowTest, SamplesFeaturesAndKeepsInteractionConstraints) {
  const int64_t offsets[] = {0, 2, 4};
  const int32_t members[] = {0, 1, 0, 2};
  ForEachKindOfSet(300, 1, [&](SparseSet set) {
    set.seed = 1 + Below(1000);
    rowpart_grower_options options = Limits(4);
    options.colsample_bylevel = options.colsample_bynode = 0.8f;
    ExpectTheTwinsTree(set, options);
    options = Limits(4);
    options.interaction_group_count = 2;
    options.interaction_offsets = offsets;
    options.interaction_features = members;
    EXPECT_GT(ExpectTheTwinsTree(set, options), 2u);
  });
}

// The copies lie in different buckets, which the threads take in any order.
TEST_P(SparseGrowTest, TheLowestOfEqualFeaturesWins) {
  SparseSet set{RandomVectorSet(Features(40, 3000), 3000, 2, random_)};
  for (size_t i = 0; i < set.bins.size(); ++i) set.bins[i] = set.bins[i - i % 40];
  for (size_t row = 0; row < 3000; ++row) set.bins[row * 40] = kMissing;
  rowpart_grower_options options = Limits(3);
  options.histogram_bytes = 40 << 20;
  EXPECT_GT(ExpectTheTwinsTree(set, options), 8u);
  EXPECT_EQ(ReadTree()[0].record.split.feature, 1);
}

// On the CPU, the bag has enough entries for the root's histogram to be built, by buckets.
TEST_P(SparseGrowTest, TakesAMillionBins) {
  SparseSet set =
      Thinned(RandomVectorSet(WithAMillionBins(kMiddling), 4000, 1, random_), true, random_);
  rowpart_grower_options options = Limits(3);
  options.histogram_bytes = 128 << 20;
  EXPECT_GT(ExpectTheTwinsTree(set, options), 8u);
  if (on_gpu()) return;
  for (int slot = 0; slot < 500'000; ++slot) set.bag.push_back(Below(4000));
  EXPECT_GT(ExpectTheTwinsTree(set, options), 8u);
}

// Such short rows fill a tile's 32,768 slots, and the features have the most bins that codes allow.
TEST_P(SparseGrowTest, TakesManyRowsOfHardlyAnyEntries) {
  SparseSet set{RandomVectorSet({65535, 65535}, 70'000, 1, random_)};
  for (uint16_t &bin : set.bins) bin = Below(3) ? kMissing : bin;
  EXPECT_GT(ExpectTheTwinsTree(set, Limits(2)), 4u);
}

TEST_P(SparseGrowTest, TakesNegativeHessiansAndRowsOfZeros) {
  ForEachKindOfSet(300, 1, [&](SparseSet set) {
    for (rowpart_pair &pair : set.gradients) {
      const rowpart_pair kinds[] = {pair, pair, pair, {0, 0}, {1, 0}, {-1, 0}, {1, -0.25f}};
      pair = kinds[Below(std::size(kinds))];
    }
    rowpart_grower_options options = Limits(5);
    options.rules.min_child_weight = options.rules.lambda = 0;
    EXPECT_GT(ExpectTheTwinsTree(set, options), 4u);
  });
}

TEST_P(SparseGrowTest, AMissingCodeMayLieAmongAFeaturesBins) {
  ForEachKindOfSet(300, 1, [&](SparseSet set) {
    for (size_t f = 0; f < set.features.size(); ++f)
      set.missing_bins.push_back(Below(std::min(set.features[f].bins, 3)));
    const auto recode = [&](auto &code, size_t f) {
      if (code == kMissing) code = uint16_t(set.missing_bins[f]);
    };
    for (size_t i = 0; i < set.bins.size(); ++i) recode(set.bins[i], i % set.features.size());
    for (size_t f = 0; f < set.zero_bins.size(); ++f) recode(set.zero_bins[f], f);
    EXPECT_GT(ExpectTheTwinsTree(set, Limits(4)), 2u);
  });
}

TEST_P(SparseGrowTest, TakesNoRowsAndNoEntries) {
  SparseSet set{RandomVectorSet({5, 300}, 0, 1, random_)};
  EXPECT_EQ(ExpectTheTwinsTree(set, Limits(3)), 1u);
  set = {RandomVectorSet({5, 300}, 9, 1, random_)};
  set.bins.assign(set.bins.size(), kMissing);
  EXPECT_EQ(ExpectTheTwinsTree(set, Limits(3)), 1u);
}

TEST_P(SparseGrowTest, BadDataLeavesNoTreeAndAGrowerThatWorks) {
  ForEachKindOfSet(100, 1, [&](SparseSet set) {
    set.bag = set.Root();
    SparseSet bad_bin = set, bad_pair = set, bad_row = set;
    bad_bin.bins[31 * set.features.size()] = uint16_t(set.features[0].bins);
    bad_pair.gradients[8].gradient = INFINITY;
    bad_row.bag[5] = 100;
    for (const int32_t depth : {2, 0}) {
      ASSERT_OK(Create(set, Limits(depth, depth ? 0 : 70'000)));
      const auto grow = [&](const SparseSet &on) {
        const DeviceTwins twins(context(), on);
        return Finished(rowpart_grow_tree(grower_.get(), &twins.sparse_view, &view_));
      };
      for (const auto &[bad, words] :
           {std::pair(&bad_bin, "row 31: feature 0"), {&bad_pair, "row 8"}, {&bad_row, "100"}}) {
        EXPECT_TRUE(Refused(grow(*bad), ROWPART_ERROR_DATA, words));
        EXPECT_EQ(ReadTree(), Nodes{});
      }
      if (depth == 0) continue;
      ASSERT_OK(grow(set));
      EXPECT_EQ(ReadTree(), GrowVectorsSerially(set, Limits(depth)).nodes);
    }
  });
}

TEST_P(SparseGrowTest, AllocatesNothingOnceItsScratchIsReservedAndCanBeCaptured) {
  ForEachKindOfSet(300, 1, [&](const SparseSet &set) {
    const DeviceTwins twins(context(), set);
    ASSERT_OK(Create(set, Limits(3)));
    const auto grow = [&] {
      EXPECT_OK(rowpart_grow_tree(grower_.get(), &twins.sparse_view, &view_));
    };
    size_t bytes = 0;
    ASSERT_OK(rowpart_measure_scratch(context(), &bytes));
    grow();
    ASSERT_OK(rowpart_measure_scratch(context(), nullptr));
    ASSERT_OK(rowpart_reserve_scratch(context(), bytes));
    const int allocations = context().allocations();
    Capture(grow)();
    EXPECT_EQ(context().allocations(), allocations);
    EXPECT_EQ(ReadTree(), GrowVectorsSerially(set, Limits(3)).nodes);
  });
}

TEST_P(SparseGrowTest, WorkersGrowTheTreeOfAllTheirRows) {
  ForEachKindOfSet(200, 2, [&](const SparseSet &set) {
    Meeting meeting(3, on_gpu());
    rowpart_grower_options options = Limits(3);
    options.outputs = 2;
    const VectorTree expected = Grow(set, options);
    options.reduce = Meeting::Hook;
    options.reduce_state = &meeting;
    const auto work = [&](uint32_t begin, uint32_t end) {
      const Context own(GetParam());
      SparseSet shard = set;
      for (uint32_t row = begin; row < end; ++row) shard.bag.push_back(row);
      const DeviceTwins twins(own, shard);
      const auto layout = NewLayout(own, set.features);
      rowpart_grower *made;
      Must(own, rowpart_grower_create(layout.get(), 200, &options, &made));
      const std::shared_ptr<rowpart_grower> grower(made, rowpart_grower_destroy);
      rowpart_tree tree;
      rowpart_tree_init(&tree);
      Must(own, rowpart_grow_tree(made, begin == 1 ? &twins.view : &twins.sparse_view, &tree));
      return VectorTreeOf(own, tree);
    };
    std::future<VectorTree> trees[] = {std::async(std::launch::async, work, 0, 1),
                                       std::async(std::launch::async, work, 1, 60),
                                       std::async(std::launch::async, work, 60, 200)};
    for (auto &tree : trees) ExpectSameTree(tree.get(), expected);
  });
}

// With the cuts of a sparse matrix, a lone worker on the CPU needs no room for histograms.
TEST_P(SparseGrowTest, GrowsFromFloatsWithinAnyBudgetOnTheCpu) {
  Csr<float> csr;
  csr.features = 50;
  Pairs pairs;
  Columns twin(50, Floats(400));
  for (size_t row = 0; row < 400; ++row, csr.EndRow()) {
    for (int f = 0; f < 50; ++f) {
      if (Below(1 + f) < 2) csr.Add(f, twin[f][row] = float(Below(19) - 9));
    }
    pairs.push_back({twin[2][row] * twin[3][row] + twin[7][row], 1});
  }
  const DeviceCsr values(context(), csr, true);
  const DeviceColumns dense_values(context(), twin);
  const Buffer<rowpart_pair> device_pairs(context(), pairs);
  rowpart_cuts *found;
  ASSERT_OK(rowpart_cuts_find_sparse(context(), &values.matrix, nullptr, &found));
  // The stored table must be all that a grower needs.
  const Cuts first(found, rowpart_cuts_destroy);
  const rowpart_cuts_table table = TableOf(first);
  EXPECT_EQ(table.row_entries, values.matrix.entries / 400);
  ASSERT_OK(rowpart_cuts_create(context(), &table, &found));
  const Cuts cuts(found, rowpart_cuts_destroy);
  rowpart_bins *sparse, *dense;
  ASSERT_OK(rowpart_bins_create_sparse(found, &values.matrix, nullptr, &sparse));
  ASSERT_OK(rowpart_bins_create(found, 400, nullptr, &dense));
  const std::shared_ptr<rowpart_bins> owners[] = {{sparse, rowpart_bins_destroy},
                                                  {dense, rowpart_bins_destroy}};
  ASSERT_OK(rowpart_bins_encode(dense, &dense_values.array, 0));

  Nodes tree;
  const auto grow = [&](const rowpart_bins *bins, size_t histogram_bytes) {
    rowpart_grower_options options = Limits(5);
    options.histogram_bytes = histogram_bytes;
    rowpart_training_set set;
    rowpart_training_set_init(&set, rowpart_bins_matrix(bins), device_pairs.data());
    rowpart_tree_init(&view_);
    rowpart_grower *grower;
    rowpart_status status =
        rowpart_grower_create(rowpart_cuts_layout(found), 400, &options, &grower);
    if (!status) status = rowpart_grow_tree(grower, &set, &view_);
    tree = status ? Nodes{} : ReadTree();
    rowpart_grower_destroy(grower);
    return status;
  };
  ASSERT_OK(grow(dense, 1 << 20));
  const Nodes expected = tree;
  EXPECT_GT(expected.size(), 30u);
  ASSERT_OK(grow(sparse, 1 << 20));
  EXPECT_EQ(tree, expected);
  EXPECT_TRUE(Refused(grow(dense, 0), ROWPART_ERROR_RANGE, "histogram_bytes is 0"));
  EXPECT_EQ(grow(sparse, 0), on_gpu() ? ROWPART_ERROR_RANGE : ROWPART_OK);
  EXPECT_EQ(tree, on_gpu() ? Nodes{} : expected);
}

}  // namespace
}  // namespace rowpart_test
