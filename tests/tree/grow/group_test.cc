// Each tree of a group must be the one that is grown alone.
#include <deque>
#include <future>

#include "tree/meeting.h"
#include "tree/sparse_twin.h"

namespace rowpart_test {
namespace {

struct Group {
  Group(rowpart_context *context, const std::vector<SparseSet> &given, bool is_sparse = false)
      : trees(given.size()) {
    for (const SparseSet &set : given) {
      const DeviceTwins &made = twins.emplace_back(context, set);
      sets.push_back(is_sparse ? made.sparse_view : made.view);
    }
    for (rowpart_tree &tree : trees) rowpart_tree_init(&tree);
  }

  rowpart_status GrowWith(rowpart_grower *grower) {
    return rowpart_grow_trees(grower, sets.data(), int32_t(sets.size()), trees.data());
  }

  std::deque<DeviceTwins> twins;
  std::vector<rowpart_training_set> sets;
  std::vector<rowpart_tree> trees;
};

class GroupTest : public VectorGrowingTest {
 protected:
  // One matrix. Each set has its own gradients and seed, and most a bag or a mask.
  std::vector<SparseSet> RandomSets(int count, int rows = 200, int outputs = 1,
                                    const Features &features = kUnconstrained) {
    const SparseSet first =
        Thinned(RandomVectorSet(features, rows, outputs, random_), false, random_);
    std::vector<SparseSet> sets(count, first);
    for (int i = 0; i < count; ++i) {
      SparseSet &set = sets[i];
      std::shuffle(set.gradients.begin() + rows / 2, set.gradients.end(), random_);
      set.seed = 1 + i;
      for (int slot = 0; i % 2 && slot < rows - i; ++slot) set.bag.push_back(Below(rows));
      for (size_t f = 0; i % 3 && f < features.size(); ++f) set.mask.push_back(Below(4) > 0);
    }
    return sets;
  }

  void CreateFor(const std::vector<SparseSet> &sets, const rowpart_grower_options &options) {
    options_ = options;
    options_.outputs = sets[0].outputs;
    options_.max_trees = int32_t(sets.size());
    Must(context(), Create(sets[0], options_));
  }

  void ExpectSerialTrees(const Group &group, const std::vector<SparseSet> &sets) {
    for (size_t i = 0; i < sets.size(); ++i) {
      SCOPED_TRACE(testing::Message() << "tree " << i);
      ExpectSameTree(VectorTreeOf(context(), group.trees[i]),
                     GrowVectorsSerially(sets[i], options_));
    }
  }

  void ExpectNoNodes(const Group &group) {
    for (const rowpart_tree &tree : group.trees) EXPECT_EQ(NodesOf(context(), tree), Nodes{});
  }

  void GrowAndCheck(const std::vector<SparseSet> &sets, bool is_sparse = false) {
    Group group(context(), sets, is_sparse);
    ASSERT_OK(Finished(group.GrowWith(grower_.get())));
    ExpectSerialTrees(group, sets);
  }

  rowpart_grower_options options_;
};
RUN_ON(GroupTest, kCpuOneThread, kCpuThreeThreads, kCuda);

// With 3 threads the groups leave over 2, 0 and 1 trees, and the first needs more than 8 streams.
TEST_P(GroupTest, AnyCountUpToTheLimitGivesTheSerialTrees) {
  for (const auto &options : {Limits(4), Limits(0, 9, ROWPART_GROW_LEAFWISE), Limits(0)}) {
    std::vector<SparseSet> sets = RandomSets(11, 120);
    CreateFor(sets, options);
    for (const size_t count : {11, 3, 4, 1}) {
      std::rotate(sets.begin(), sets.begin() + 1, sets.end());
      GrowAndCheck({sets.begin(), sets.begin() + ptrdiff_t(count)});
    }
  }
}

TEST_P(GroupTest, LargeTreesThatAreLeftOverTakeEveryThread) {
  const std::vector<SparseSet> sets = RandomSets(2, 70000, 1, {3, 2});
  CreateFor(sets, Limits(2));
  GrowAndCheck(sets);
}

TEST_P(GroupTest, TakesVectorLeavesRowCountsAndSampledFeatures) {
  rowpart_grower_options options = Limits(5);
  options.min_samples_leaf = 4;
  options.colsample_bynode = 0.5f;
  const std::vector<SparseSet> sets = RandomSets(4, 200, 3);
  CreateFor(sets, options);
  GrowAndCheck(sets);
}

// A bag of the longest row has more entries than the scratch memory was measured for.
TEST_P(GroupTest, TakesSparseMatricesAndLeaksNoScratchMemory) {
  std::vector<SparseSet> sets = RandomSets(3, 200, 1, Features(21, 300));
  for (SparseSet &set : sets) std::fill_n(set.bins.begin(), 21, 7);
  sets[1].bag.assign(200, 0);
  for (uint32_t row = 0; row < 20; ++row) sets[1].bag[row] = row;
  CreateFor(sets, Limits(4));
  GrowAndCheck(sets, true);
  const size_t blocks = context().live_blocks();
  GrowAndCheck(sets, true);
  EXPECT_EQ(context().live_blocks(), blocks);
}

TEST_P(GroupTest, LendsEachTreesPartition) {
  rowpart_grower_options options = Limits(3);
  options.lends_partition = true;
  const std::vector<SparseSet> sets = RandomSets(3);
  CreateFor(sets, options);
  GrowAndCheck(sets);
  for (int32_t i = 0; i < 3; ++i) {
    rowpart_partitioner *lent = rowpart_grower_partitioner_at(grower_.get(), i);
    ASSERT_EQ(rowpart_partitioner_context(lent), context());
    const Nodes tree = GrowVectorsSerially(sets[i], options_).nodes;
    const int32_t leaf = int32_t(tree.size()) - 1;
    RowIds expected;
    for (const uint32_t row : sets[i].Root()) {
      if (LeafOf(tree, sets[i], row) == leaf) expected.push_back(row);
    }
    const uint32_t *rows;
    int64_t count;
    ASSERT_OK(rowpart_partitioner_node_rows(lent, leaf, &rows, &count));
    EXPECT_EQ(Download(context(), rows, count), expected);
  }
  for (const int32_t i : {-1, 3})
    EXPECT_EQ(rowpart_grower_partitioner_at(grower_.get(), i), nullptr);
}

TEST_P(GroupTest, ReplaysAsAGraphWithinTheMeasuredScratchMemory) {
  std::vector<SparseSet> sets = RandomSets(5);
  CreateFor(sets, Limits(4));
  Group group(context(), sets);
  size_t bytes = 0;
  ASSERT_OK(rowpart_measure_scratch(context(), &bytes));
  ASSERT_OK(group.GrowWith(grower_.get()));
  ASSERT_OK(rowpart_measure_scratch(context(), nullptr));
  ASSERT_OK(rowpart_reserve_scratch(context(), bytes));
  const int allocations = context().allocations();
  const auto replay = Capture([&] { EXPECT_OK(group.GrowWith(grower_.get())); });
  for (int round = 0; round < 2; ++round) {
    for (size_t i = 0; i < sets.size(); ++i) {
      std::shuffle(sets[i].gradients.begin(), sets[i].gradients.end(), random_);
      group.twins[i].vectors.Write(sets[i].gradients);
    }
    replay();
    ExpectSerialTrees(group, sets);
  }
  EXPECT_EQ(context().allocations(), allocations);
}

TEST_P(GroupTest, TheFirstBadSetIsNamedAndNoTreeHasNodes) {
  const std::vector<SparseSet> sets = RandomSets(5);
  std::vector<SparseSet> bad = sets;
  bad[2].gradients[70].gradient = bad[4].gradients[7].gradient = NAN;
  for (const auto &options : {Limits(3), Limits(0), Limits(0, 20, ROWPART_GROW_LEAFWISE)}) {
    CreateFor(sets, options);
    Group group(context(), bad);
    EXPECT_TRUE(Refused(Finished(group.GrowWith(grower_.get())), ROWPART_ERROR_DATA, "row 70 is"));
    ExpectNoNodes(group);
    GrowAndCheck(sets);
  }
}

TEST_P(GroupTest, ARefusedCallKeepsTheTrees) {
  const std::vector<SparseSet> sets = RandomSets(2);
  rowpart_grower_options options = Limits(2);
  for (const int32_t max_trees : {0, ROWPART_MAX_GROUP_TREES + 1}) {
    options.max_trees = max_trees;
    EXPECT_TRUE(Refused(Create(sets[0], options), ROWPART_ERROR_RANGE, "max_trees is"));
  }
  CreateFor(sets, options);
  Group group(context(), sets);
  ASSERT_OK(group.GrowWith(grower_.get()));
  Group other(context(), RandomSets(2));
  for (const int32_t count : {0, 3}) {
    EXPECT_TRUE(
        Refused(rowpart_grow_trees(grower_.get(), other.sets.data(), count, other.trees.data()),
                ROWPART_ERROR_RANGE, "but must be from 1 to 2"));
  }
  other.sets[1].bag_count = 201;
  EXPECT_TRUE(
      Refused(other.GrowWith(grower_.get()), ROWPART_ERROR_RANGE, "set 1: bag_count is 201"));
  other.trees[1].size = 0;
  EXPECT_TRUE(Refused(other.GrowWith(grower_.get()), ROWPART_ERROR_ARGUMENT, "tree 1 has another"));
  ExpectSerialTrees(group, sets);
}

TEST_P(GroupTest, SurvivesEachFailedAllocation) {
  const std::vector<SparseSet> sets = RandomSets(3, 1500, 1, {40, 40, 40, 40});
  rowpart_grower_options options = Limits(0);
  options.rules.lambda = options.rules.min_child_weight = 0;
  CreateFor(sets, options);
  Group group(context(), sets);
  ASSERT_OK(group.GrowWith(grower_.get()));
  const Nodes expected = NodesOf(context(), group.trees[2]);
  const size_t blocks = context().live_blocks();
  int in_mid_tree = 0;
  for (int nth = 0;; ++nth) {
    context().FailAllocation(nth);
    rowpart_grower *grower;
    rowpart_status status = rowpart_grower_create(layout_.get(), 1500, &options_, &grower);
    if (status == ROWPART_OK) status = group.GrowWith(grower);
    context().FailAllocation(-1);
    EXPECT_TRUE(!status || Refused(status, ROWPART_ERROR_MEMORY, "cannot allocate"));
    if (status && grower) {
      ++in_mid_tree;
      ExpectNoNodes(group);
      EXPECT_OK(group.GrowWith(grower));
      EXPECT_EQ(NodesOf(context(), group.trees[2]), expected);
    }
    rowpart_grower_destroy(grower);
    ASSERT_EQ(context().live_blocks(), blocks);
    if (status == ROWPART_OK) break;
  }
  EXPECT_GT(in_mid_tree, 0);
}

TEST_P(GroupTest, WorkersGrowTheTreesOfAllTheirRows) {
  std::vector<SparseSet> sets = RandomSets(4);
  for (SparseSet &set : sets) set.bag = set.Root();
  CreateFor(sets, Limits(0, 12, ROWPART_GROW_LEAFWISE));
  Meeting meeting(2, on_gpu());
  const auto work = [&](bool has_first_rows) {
    const Context context(GetParam());
    std::vector<SparseSet> own = sets;
    for (SparseSet &set : own) {
      const auto middle = set.bag.begin() + 60;
      set.bag = has_first_rows ? RowIds(set.bag.begin(), middle) : RowIds(middle, set.bag.end());
    }
    rowpart_grower_options options = options_;
    options.reduce = Meeting::Hook;
    options.reduce_state = &meeting;
    options.may_wait = true;
    const auto layout = NewLayout(context, kUnconstrained);
    rowpart_grower *grower;
    Must(context, rowpart_grower_create(layout.get(), 200, &options, &grower));
    Group group(context, own);
    Must(context, group.GrowWith(grower));
    for (size_t i = 0; i < sets.size(); ++i)
      EXPECT_EQ(NodesOf(context, group.trees[i]), GrowVectorsSerially(sets[i], options_).nodes);
    rowpart_grower_destroy(grower);
  };
  auto other = std::async(std::launch::async, work, true);
  work(false);
  other.get();
}

}  // namespace
}  // namespace rowpart_test
