#include <numeric>
#include <thread>

#include "tree/grow_fixture.h"
#include "tree/meeting.h"

namespace rowpart_test {
namespace {

using testing::HasSubstr;

// A worker's options, and the rows of each tree that it grows in turn.
struct Shift {
  rowpart_grower_options options;
  std::vector<TrainingSet> sets;
};

struct Outcome {
  rowpart_status status;
  std::string message;
  Nodes tree;
};

TrainingSet Rows(const TrainingSet &set, size_t begin, size_t end) {
  const size_t width = set.features.size();
  return {set.features, Bins(&set.bins[0] + begin * width, &set.bins[0] + end * width),
          Pairs(&set.pairs[0] + begin, &set.pairs[0] + end)};
}

std::vector<Outcome> Work(const Backend &backend, Shift shift, Meeting &meeting) {
  const Context context(backend);
  const auto layout = NewLayout(context, shift.sets[0].features);
  shift.options.reduce = Meeting::Hook;
  shift.options.reduce_state = &meeting;
  rowpart_grower *grower;
  if (const auto status = rowpart_grower_create(layout.get(), 1000, &shift.options, &grower)) {
    return {{status, context.error(), {}}};
  }
  std::vector<Outcome> outcomes;
  for (const TrainingSet &set : shift.sets) {
    const DeviceSet device(context, set);
    rowpart_tree tree;
    rowpart_tree_init(&tree);
    rowpart_status status = rowpart_grow_tree(grower, &device.view, &tree);
    if (status == ROWPART_OK) status = rowpart_wait(context);
    outcomes.push_back({status, status ? context.error() : "", NodesOf(context, tree)});
  }
  rowpart_grower_destroy(grower);
  return outcomes;
}

class WorkersTest : public GrowingTest {
 protected:
  // By worker, then by tree.
  std::vector<std::vector<Outcome>> Together(const std::vector<Shift> &shifts) {
    Meeting meeting(shifts.size(), on_gpu());
    std::vector<std::vector<Outcome>> outcomes(shifts.size());
    std::vector<std::thread> threads;
    threads.reserve(shifts.size());
    for (size_t i = 0; i < shifts.size(); ++i) {
      threads.emplace_back([&, i] { outcomes[i] = Work(GetParam(), shifts[i], meeting); });
    }
    for (std::thread &thread : threads) thread.join();
    reductions_ = meeting.rounds();
    return outcomes;
  }

  int reductions_ = 0;
};
RUN_ON(WorkersTest, kCpuOneThread, kCuda);

TEST_P(WorkersTest, UnevenShardsGrowTheTreeOfAllTheRows) {
  const TrainingSet set = RandomSet(kMixed, 500);
  rowpart_grower_options cramped = Limits(7);
  cramped.histogram_bytes = 20 * 133 * sizeof(rowpart_sums);
  // The last has far more steps than splits, so it sums idle histograms again and again.
  rowpart_grower_options mostly_idle = Limits(0, 90, ROWPART_GROW_LEAFWISE);
  mostly_idle.rules.min_child_weight = 30;
  for (const auto &options :
       {Limits(5), Limits(0, 14, ROWPART_GROW_LEAFWISE), cramped, mostly_idle}) {
    const Nodes expected = GrowSerially(set, options);
    for (const auto &worker : Together({{options, {Rows(set, 0, 1)}},
                                        {options, {Rows(set, 1, 1)}},
                                        {options, {Rows(set, 1, 380)}},
                                        {options, {Rows(set, 380, 500)}}})) {
      EXPECT_EQ(worker[0].message, "");
      EXPECT_EQ(worker[0].tree, expected);
    }
  }
}

TEST_P(WorkersTest, LeafwiseOneReductionServesManyLeavesUnlessAWorkerCannotLookAhead) {
  const TrainingSet set = RandomSet(kMixed, 1000);
  rowpart_grower_options options = Limits(0, 127, ROWPART_GROW_LEAFWISE);
  options.may_wait = on_gpu();
  const Nodes expected = GrowSerially(set, options);
  ASSERT_EQ(expected.size(), 253u);
  const auto reductions_beside = [&](const rowpart_grower_options &other) {
    for (const auto &worker :
         Together({{options, {Rows(set, 0, 300)}}, {other, {Rows(set, 300, 1000)}}})) {
      EXPECT_EQ(worker[0].tree, expected);
    }
    return reductions_;
  };
  EXPECT_LT(reductions_beside(options), 40);
  rowpart_grower_options other = options;
  (on_gpu() ? other.may_wait : other.lends_partition) ^= true;
  EXPECT_EQ(reductions_beside(other), 5 + 125);
}

TEST_P(WorkersTest, OneWorkersHugeGradientsSetTheScaleOfAll) {
  TrainingSet set = RandomSet(kMixed, 200);
  for (size_t row = 100; row < 200; ++row) set.pairs[row].gradient *= 1e12f;
  Fit(set, Limits(4));
  for (const auto &worker :
       Together({{Limits(4), {Rows(set, 0, 100)}}, {Limits(4), {Rows(set, 100, 200)}}})) {
    EXPECT_EQ(worker[0].tree, tree_);
  }
}

TEST_P(WorkersTest, BadDataOnOneFailsTheTreeOnAllAndTheyStayInStep) {
  const TrainingSet set = RandomSet(kMixed, 200), first = Rows(set, 0, 90),
                    rest = Rows(set, 90, 200);
  TrainingSet bad_pair = rest, bad_bin = rest;
  bad_pair.pairs[7].hessian = INFINITY;
  bad_bin.bins[9 * kMixed.size()] = 20;
  rowpart_grower_options looking_ahead = Limits(0, 12, ROWPART_GROW_LEAFWISE);
  looking_ahead.may_wait = true;
  for (const auto &options : {Limits(3), Limits(0), looking_ahead}) {
    const auto outcomes =
        Together({{options, {first, first, first}}, {options, {bad_pair, bad_bin, rest}}});
    for (int tree = 0; tree < 2; ++tree) {
      EXPECT_EQ(outcomes[0][tree].status, ROWPART_ERROR_WORKERS);
      EXPECT_EQ(outcomes[0][tree].message, "growing a tree: another worker has latched an error");
      EXPECT_EQ(outcomes[0][tree].tree, Nodes{});
      EXPECT_EQ(outcomes[1][tree].status, ROWPART_ERROR_DATA);
      EXPECT_THAT(outcomes[1][tree].message, HasSubstr(tree ? "row 9" : "row 7"));
    }
    for (const auto &worker : outcomes) EXPECT_EQ(worker[2].tree, GrowSerially(set, options));
  }
}

TEST_P(WorkersTest, AllRefuseOptionsOrLayoutsThatDiffer) {
  const TrainingSet set = RandomSet({4, 5}, 9);
  rowpart_grower_options other = Limits(3);
  other.rules.gamma = 0.5f;
  for (const auto &[odd_one, words] :
       {std::pair(Shift{other, {set}}, "gamma"),
        {{Limits(2), {set}}, "max_depth"},
        {{Limits(3), {RandomSet({4, 6}, 9)}}, "total of bins"},
        {{Limits(3), {RandomSet({5, 4}, 9)}}, "bins or traits"},
        {{Limits(3), {RandomSet({4, {5, -1}}, 9)}}, "bins or traits"},
        {{Limits(3), {RandomSet({4, Categorical(5)}, 9)}}, "bins or traits"}}) {
    for (const auto &worker : Together({{Limits(3), {set}}, odd_one, {Limits(3), {set}}})) {
      EXPECT_EQ(worker[0].status, ROWPART_ERROR_WORKERS);
      EXPECT_THAT(worker[0].message, HasSubstr(words));
    }
  }
}

TEST_P(WorkersTest, AHookThatFailsAtAnyCallLeavesNoTreeAndAGrowerThatWorks) {
  const TrainingSet set = RandomSet(kMixed, 300);
  const DeviceSet device(context(), set);
  int calls_left = -1;
  rowpart_grower_options options = Limits(3);
  options.reduce = [](void *left, int64_t *, int64_t, rowpart_reduction, void *) {
    return (*static_cast<int *>(left))-- == 0 ? 42 : 0;
  };
  options.reduce_state = &calls_left;
  ASSERT_OK(Create(set, options));
  // The scale, the root, the error state, and two more levels.
  for (int call = 0; call < 5; ++call) {
    calls_left = call;
    EXPECT_TRUE(Refused(GrowOn(device), ROWPART_ERROR_WORKERS, "returned 42"));
    EXPECT_EQ(ReadTree(), Nodes{});
    calls_left = 5;
    ASSERT_OK(GrowOn(device));
    EXPECT_EQ(ReadTree(), GrowSerially(set, options));
  }
}

}  // namespace
}  // namespace rowpart_test
