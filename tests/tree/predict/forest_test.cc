#include <cfloat>

#include "support/serial_partitioner.h"
#include "tree/predict/forest_fixture.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;

class ForestTest : public ForestFixture {
 protected:
  // Feature 0 has the cuts 2, 5 and 10, and feature 1 has 40 categories.
  std::shared_ptr<rowpart_cuts> TwoFeatures(double missing_value = NAN) {
    const int32_t bin_counts[] = {3, 40};
    const float values[43] = {2, 5, 10};
    const bool categorical[] = {false, true};
    rowpart_cuts_table table;
    rowpart_cuts_table_init(&table);
    table.features = 2, table.bin_counts = bin_counts;
    table.values = values, table.categorical = categorical;
    table.missing_value = missing_value;
    rowpart_cuts *cuts;
    Must(context(), rowpart_cuts_create(context(), &table, &cuts));
    return {cuts, rowpart_cuts_destroy};
  }

  // Id i has the value 100 + i.
  rowpart_status TrySplits(const Splits &splits, int id_count, rowpart_memory memory,
                           const Rows &words = {}, const rowpart_cuts *cuts = nullptr) {
    std::vector<float> values(std::max(id_count, 0));
    for (int id = 0; id < id_count; ++id) values[id] = 100 + float(id);
    const Buffer<rowpart_split> device_splits(context(), splits);
    const Buffer<uint32_t> device_words(context(), words);
    const Buffer<float> device_values(context(), values);
    const bool on_host = memory == ROWPART_MEMORY_HOST;
    const rowpart_batch batch{sizeof batch,
                              memory,
                              on_host ? splits.data() : device_splits.data(),
                              int64_t(splits.size()),
                              on_host ? words.data() : device_words.data(),
                              int64_t(words.size())};
    const rowpart_append_options options{sizeof options, 0, cuts};
    return Finished(rowpart_forest_append_splits(
        forest(), &batch, on_host ? values.data() : device_values.data(), id_count, 1, &options));
  }
};
RUN_ON_EVERY_BACKEND(ForestTest);

TEST_P(ForestTest, KeepsEveryByteThroughGrowthAndTheHost) {
  Create(6, 3);
  ExpectTrees();
  for (int i = 0; i < 40; ++i) {
    trees_.push_back(RandomTree(Below(i % 10 ? 20 : 900), Below(3)));
    ASSERT_OK(TryAppend(trees_.back()));
  }
  ExpectTrees();
  RandomRows(100);
  ExpectWalk();
  Add(DownloadTrees());
  ExpectTrees();
  ExpectWalk();
}

TEST_P(ForestTest, TakesMemoryByRealNodesAndSeldomGrows) {
  Create(3);
  const HostTree tree = RandomTree(10);
  DeviceTree device(context(), tree, true);
  device.view.max_nodes = device.view.set_word_count = 20000;
  const int before = context().allocations();
  for (int i = 0; i < 2000; ++i) ASSERT_OK(rowpart_forest_append(forest(), &device.view, nullptr));
  EXPECT_LT(context().allocations() - before, 60);
  EXPECT_LT(context().device_bytes(), 16u << 20);  // not 2,000 x 20,000 nodes
  trees_.assign(2000, tree);
  ExpectTrees();
}

TEST_P(ForestTest, FillsReservedRoomWithoutAllocating) {
  Create(3);
  HostTree stump, set;
  stump.Split(0);
  set.Split(0, 0, 0, ROWPART_SPLIT_CATEGORICAL).set = {0, 2};
  set.words = {1, 2};
  DeviceTree device(context(), stump, true);
  device.view.max_nodes = ROWPART_MAX_NODES;
  ASSERT_OK(rowpart_forest_reserve(forest(), 5, 9, 1, 0));
  const int before = context().allocations();
  for (int i = 0; i < 2; ++i) ASSERT_OK(rowpart_forest_append(forest(), &device.view, nullptr));
  EXPECT_EQ(context().allocations(), before);
  EXPECT_TRUE(Refused(TryAppend(RandomTree(2)), ROWPART_ERROR_RANGE,
                      "tree 2: node count 5 is more than the forest's reserved room has left, 3"));
  EXPECT_TRUE(Refused(TryAppend(set), ROWPART_ERROR_RANGE, "tree 2: set word count 2"));
  ASSERT_OK(TryAppend(stump));
  ASSERT_OK(TryAppend(set));  // the five are used up, so it grows
  trees_ = {stump, stump, stump, set};
  ExpectTrees();
}

TEST_P(ForestTest, NamesABadTreeAndStaysAsItWas) {
  Create(2);
  AddRandomTrees(2);
  HostTree good;
  good.Split(0), good.Split(1), good.Split(2);
  const auto expect = [&](const char *words, const std::function<void(HostTree &)> &spoil) {
    HostTree bad = good;
    spoil(bad);
    EXPECT_TRUE(Refused(TryAppend(bad), ROWPART_ERROR_DATA, words));
    EXPECT_TRUE(Refused(TryUpload({good, bad, good}), ROWPART_ERROR_DATA,
                        std::string("the table's tree 1: ") + words));
    ExpectTrees();
  };
  expect("tree node 2: left 0 is not between", [](auto &t) { t.nodes[2].split.left = 0; });
  expect("tree node 2: left 5 is not between", [](auto &t) { t.nodes.pop_back(); });
  expect("tree node 1: right 5", [](auto &t) { t.nodes[1].split.right = 5; });
  expect("tree node 2: child 3 has another parent, 1",
         [](auto &t) { t.nodes[2].split = t.nodes[1].split; });
  expect("tree node 1: feature 2 is outside the forest's feature count, 2",
         [](auto &t) { t.nodes[1].split.feature = t.nodes[2].split.feature = 2; });
  expect("tree node 0: set end 1", [](auto &t) {
    t.nodes[0].split.flags = ROWPART_SPLIT_CATEGORICAL, t.nodes[0].split.set = {0, 1};
  });

  // A GPU checks a large tree with many blocks.
  while (good.nodes.size() < 5000) good.Split(int32_t(good.nodes.size() / 2));
  expect("tree node 1700: feature 2",
         [](auto &t) { t.nodes[1700].split.feature = t.nodes[2400].split.feature = 2; });

  // A latched error also stops the appends after it, even through growth.
  DeviceTree empty(context(), good, true), next(context(), RandomTree(500), true);
  empty.count.Write({0});
  ASSERT_OK(rowpart_forest_append(forest(), &empty.view, nullptr));
  ASSERT_OK(rowpart_forest_append(forest(), &next.view, nullptr));
  EXPECT_TRUE(Refused(rowpart_wait(context()), ROWPART_ERROR_DATA, "node count 0"));
  AddRandomTrees(1);
  ExpectTrees();
}

TEST_P(ForestTest, TakesTheMissingValueOfItsCuts) {
  Create(2);
  HostTree tree;
  tree.Split(0, 0, 1);
  ASSERT_OK(TryAppend(tree, TwoFeatures(-999).get()));
  const Buffer<float> values(context(), std::vector<float>{-999, 0, -998, 0});
  const Buffer<int32_t> leaves(context(), 2);
  const rowpart_array rows = rowpart_array_2d(values.data(), ROWPART_F32, 2, 2);
  const rowpart_array ids = rowpart_array_1d(leaves.data(), ROWPART_I32, 2);
  ASSERT_OK(rowpart_forest_predict_array(forest(), &rows, nullptr, nullptr, &ids));
  EXPECT_THAT(leaves.Read(), testing::ElementsAre(2, 1));
  EXPECT_TRUE(Refused(TryAppend(tree, TwoFeatures(-1).get()), ROWPART_ERROR_ARGUMENT,
                      "missing value of the cuts is -1, but the forest's is -999"));

  HostTable arrays({tree});
  rowpart_forest_table table = arrays.View();
  ASSERT_OK(rowpart_forest_download(forest(), &table));
  Create(2);
  ASSERT_OK(rowpart_forest_upload(forest(), &table, nullptr));
  ASSERT_OK(rowpart_forest_predict_array(forest(), &rows, nullptr, nullptr, &ids));
  EXPECT_THAT(leaves.Read(), testing::ElementsAre(2, 1));
  table.missing_value = 0;
  EXPECT_TRUE(Refused(rowpart_forest_upload(forest(), &table, nullptr), ROWPART_ERROR_ARGUMENT,
                      "missing value of the table is 0"));
}

TEST_P(ForestTest, ATableOfBinsNeedsCutsAndCanMoveToOtherOutputs) {
  Create(2, 1, false);
  HostTree tree;
  tree.Split(0, 0, 1);
  Add({tree});
  HostTable arrays({tree});
  rowpart_forest_table table = arrays.View();
  ASSERT_OK(rowpart_forest_download(forest(), &table));

  Create(2, 3);
  EXPECT_TRUE(Refused(rowpart_forest_upload(forest(), &table, nullptr), ROWPART_ERROR_ARGUMENT,
                      "the table's tests_floats is false"));
  const auto cuts = TwoFeatures();
  rowpart_append_options options{sizeof options, 2, cuts.get()};
  ASSERT_OK(rowpart_forest_upload(forest(), &table, &options));
  arrays.entries[0].output = 1;
  EXPECT_TRUE(Refused(rowpart_forest_upload(forest(), &table, &options), ROWPART_ERROR_DATA,
                      "tree 0: output is 1"));
  const std::vector<HostTree> stored = DownloadTrees();
  ASSERT_EQ(stored.size(), 1u);
  EXPECT_EQ(stored[0].output, 2);
}

TEST_P(ForestTest, RefusesAnUnknownFlag) {
  Create(2);
  HostTree tree;
  tree.Split(0, 0, 1, 256);
  EXPECT_TRUE(Refused(TryAppend(tree, TwoFeatures().get()), ROWPART_ERROR_DATA,
                      "node 0: flags 256 has a bit"));
}

TEST_P(ForestTest, TurnsBinsIntoThresholdsByCuts) {
  Create(2);
  const auto cuts = TwoFeatures();
  HostTree tree;
  tree.Split(0, 0, 1, ROWPART_SPLIT_OR_EQUAL);
  tree.Split(1, 0, -1, ROWPART_SPLIT_MISSING_LEFT);
  tree.Split(2, 1, 6);
  tree.Split(6, 1, 0, ROWPART_SPLIT_CATEGORICAL).set = {0, 1};
  tree.words = {0x5500};
  ASSERT_OK(TryAppend(tree, cuts.get()));
  ASSERT_OK(TryUpload({tree}, cuts.get()));
  HostTree on_floats = tree;
  for (const auto &[at, threshold] : {std::pair{0, 5.0f}, {1, -FLT_MAX}, {2, 7.0f}}) {
    on_floats.nodes[at].split.bin = 0;
    on_floats.nodes[at].split.threshold = threshold;
  }
  on_floats.nodes[0].split.flags = 0;
  trees_ = {on_floats, on_floats};
  RandomRows(500);
  ExpectWalk();

  tree.nodes[6].split.feature = 0;
  EXPECT_TRUE(Refused(TryAppend(tree, cuts.get()), ROWPART_ERROR_DATA,
                      "node 6: feature 0 is tested by a category set"));
  tree.nodes[0].split.bin = 3;
  EXPECT_TRUE(Refused(TryAppend(tree, cuts.get()), ROWPART_ERROR_DATA, "node 0: bin 3 is outside"));
  ExpectTrees();
}

TEST_P(ForestTest, BuildsThePartitionersTreeFromItsRecords) {
  for (const rowpart_memory memory : {ROWPART_MEMORY_HOST, ROWPART_MEMORY_DEVICE}) {
    Create(3, 1, false);
    std::vector<uint8_t> bins(3000);
    for (uint8_t &bin : bins) bin = uint8_t(random_());
    SerialPartitioner serial;
    serial.Reset(Range(1000), 0);
    Splits records;
    for (int level = 0; level < 12; ++level) {
      const Splits batch = serial.RandomBatch(900, 3, 0.9, random_);
      serial.Split(batch, [&](const rowpart_split &split, uint32_t row) {
        return bins[row * 3 + split.feature] <= split.bin;
      });
      records.insert(records.end(), batch.begin(), batch.end());
    }
    ASSERT_OK(TrySplits(records, 900, memory));
    ASSERT_OK(TrySplits({}, 1, memory));

    trees_ = DownloadTrees();
    cells_.assign(bins.begin(), bins.end());
    const Ids leaves = serial.Positions();
    for (size_t slot = 0; slot < leaves.size(); ++slot) {
      const rowpart_node &leaf = trees_[0].LeafOf(&cells_[3 * serial.rows[slot]], false);
      ASSERT_EQ(leaf.split.node, leaves[slot]);
      ASSERT_EQ(leaf.value, 100 + float(leaves[slot]));
      ASSERT_EQ(leaf.depth, trees_[0].nodes[leaf.parent].depth + 1);
    }
    EXPECT_EQ(trees_[1].nodes[0].value, 100);
    Add(DownloadTrees());
    ExpectWalk();
  }
}

TEST_P(ForestTest, NamesABadRecord) {
  Create(2);
  const auto cuts = TwoFeatures();
  rowpart_split set = SplitAt(4, 1, 2, 0, 1);
  set.flags = ROWPART_SPLIT_CATEGORICAL, set.set = {1, 1};
  for (const rowpart_memory memory : {ROWPART_MEMORY_HOST, ROWPART_MEMORY_DEVICE}) {
    const auto expect = [&](const rowpart_split &second, const std::string &words) {
      EXPECT_TRUE(Refused(TrySplits({SplitAt(0, 4, 3), second}, 5, memory, {7}, cuts.get()),
                          ROWPART_ERROR_BATCH, "split record 1: " + words));
    };
    expect(SplitAt(0, 1, 2), "node 0 is not a leaf");
    expect(SplitAt(1, 1, 2), "node 1 is not a leaf");
    expect(SplitAt(3, 1, 0), "child 0 is already in use");
    expect(SplitAt(3, 3, 3), "child 3 is already in use");
    expect(SplitAt(3, 1, 5), "id 5 is outside id_count, 5");
    expect(SplitAt(-2, 1, 2), "id -2");
    expect(SplitAt(3, 1, 2, 0, 2), "feature 2");
    expect(SplitAt(3, 1, 2, 3), "bin 3");
    expect(set, "set end 2");
    ExpectTrees();
    ASSERT_OK(TrySplits({SplitAt(0, 4, 3), set}, 5, memory, {7, 9}, cuts.get()));
    trees_ = DownloadTrees();
    EXPECT_EQ(trees_.back().nodes[0].split.threshold, 2);
    EXPECT_THAT(trees_.back().words, ElementsAre(7, 9));
  }
}

TEST_P(ForestTest, ChangesLeafValuesById) {
  Create(3);
  HostTree renamed = RandomTree(600);
  for (rowpart_node &node : renamed.nodes) node.split.node = 1300 - node.split.node;
  Add({RandomTree(5), renamed, RandomTree(5)});
  std::vector<float> values(1301);
  for (float &value : values) value = float(Below(1000));
  const Buffer<float> device(context(), values);
  const auto set = [&](int64_t tree, int64_t ids) {
    return Finished(rowpart_forest_set_leaf_values(forest(), tree, device.data(), ids, 1));
  };
  EXPECT_TRUE(Refused(set(3, 1301), ROWPART_ERROR_DATA, "tree 3 is outside its tree count, 3"));
  EXPECT_TRUE(Refused(set(-4, 1301), ROWPART_ERROR_DATA, "tree -4"));
  EXPECT_TRUE(
      Refused(set(0, 10), ROWPART_ERROR_DATA, "tree 0: leaf id 10 is outside id_count, 10"));
  ASSERT_OK(set(-2, 1301));
  trees_[1].SetLeafValues(values.data());
  ExpectTrees();
  RandomRows(200);
  ExpectWalk();
}

TEST_P(ForestTest, ReplaysAWholeRoundFromAGraph) {
  Create(1);
  HostTree stump;
  stump.Split(0).threshold = 5;
  DeviceTree device(context(), stump, true);
  Buffer<float> values(context(), 3), cells(context(), {4, 6}), sums(context(), {0, 0, 0, 0});
  const rowpart_array rows = rowpart_array_2d(cells.data(), ROWPART_F32, 2, 1);
  const rowpart_array of_last = rowpart_array_1d(sums.data(), ROWPART_F32, 2);
  const rowpart_array of_all = rowpart_array_1d(sums.data() + 2, ROWPART_F32, 2);
  const rowpart_predict_options last = TreeRange(-1);
  ASSERT_OK(rowpart_forest_reserve(forest(), 3, 100, 0, 0));
  const auto replay = Capture([&] {
    EXPECT_OK(rowpart_forest_append(forest(), &device.view, nullptr));
    EXPECT_OK(rowpart_forest_set_leaf_values(forest(), -1, values.data(), 3, 1));
    EXPECT_OK(rowpart_forest_predict_array(forest(), &rows, &last, &of_last, nullptr));
    EXPECT_OK(rowpart_fill(context(), of_all.data, 0, 2 * sizeof(float)));
    EXPECT_OK(rowpart_forest_predict_array(forest(), &rows, nullptr, &of_all, nullptr));
  });
  for (const float scale : {1.0f, 10.0f, 100.0f}) {
    values.Write({0, scale, 2 * scale});
    replay();
  }
  EXPECT_THAT(sums.Read(), ElementsAre(111, 222, 111, 222));
  if (on_gpu()) {
    replay();
    EXPECT_TRUE(Refused(rowpart_wait(context()), ROWPART_ERROR_RANGE,
                        "tree count 4 is past the room reserved, 3"));
  }
  ASSERT_OK(TryAppend(stump));  // the host has not seen the replays
  EXPECT_EQ(DownloadTrees().size(), 4u);
}

TEST_P(ForestTest, FreezesHostRecordsIntoAGraph) {
  Create(1, 1, false);
  rowpart_split split = SplitAt(0, 1, 2, 7);
  float values[] = {0, 1, 2};
  rowpart_batch batch;
  rowpart_batch_init(&batch, &split, 1, ROWPART_MEMORY_HOST);
  const auto append = [&] {
    EXPECT_OK(rowpart_forest_append_splits(forest(), &batch, values, 3, 1, nullptr));
  };
  append();
  ASSERT_OK(rowpart_forest_reserve(forest(), 1, 3, 0, 0));
  const auto replay = Capture(append);
  if (on_gpu()) split.bin = 8, values[1] = 9;
  replay();
  trees_.assign(2, DownloadTrees()[0]);
  ExpectTrees();
}

TEST_P(ForestTest, LosesNothingWhenAnAllocationFails) {
  const HostTree tree = RandomTree(40);
  const DeviceTree device(context(), tree, true);
  const rowpart_split split = SplitAt(0, 1, 2);
  const float values[] = {0, 1, 2};
  rowpart_batch batch;
  rowpart_batch_init(&batch, &split, 1, ROWPART_MEMORY_HOST);
  const std::function<rowpart_status()> calls[] = {
      [&] { return rowpart_forest_append_splits(forest(), &batch, values, 3, 1, nullptr); },
      [&] { return rowpart_forest_append(forest(), &device.view, nullptr); },
      [&] { return rowpart_forest_reserve(forest(), 9, 999, 9, 0); },
      [&] {
        return TryUpload({tree, tree});
      },
      [&] {
        rowpart_forest *made;
        const rowpart_status status = rowpart_forest_create(context(), 1, nullptr, &made);
        rowpart_forest_destroy(made);
        return status;
      }};
  for (const auto &call : calls) {
    int nth = 0;
    for (;; ++nth) {
      Create(1);
      AddRandomTrees(2);
      context().FailAllocation(nth);
      const rowpart_status status = call();
      context().FailAllocation(-1);
      if (status == ROWPART_OK) break;
      ASSERT_TRUE(Refused(status, ROWPART_ERROR_MEMORY, "cannot allocate"));
      ExpectTrees();
      ASSERT_OK(Finished(call()));
    }
    EXPECT_GE(nth, 2);
  }
}

TEST_P(ForestTest, RefusesBadArguments) {
  const auto cuts = TwoFeatures();
  const auto refused = [&](rowpart_status status, const char *words) {
    return Refused(status, ROWPART_ERROR_ARGUMENT, words);
  };
  const auto out_of_range = [&](rowpart_status status, const char *words) {
    return Refused(status, ROWPART_ERROR_RANGE, words);
  };
  rowpart_forest *made;
  const rowpart_forest_options no_outputs{sizeof no_outputs, 0, true};
  EXPECT_TRUE(out_of_range(rowpart_forest_create(context(), -1, nullptr, &made), "features is -1"));
  EXPECT_TRUE(
      out_of_range(rowpart_forest_create(context(), 1, &no_outputs, &made), "outputs is 0"));

  HostTree tree;
  const DeviceTree on_bins(context(), tree, false), on_floats(context(), tree, true);
  const rowpart_append_options by_cuts{sizeof by_cuts, 0, cuts.get()};
  Create(2, 1, false);
  EXPECT_TRUE(refused(TryAppend(tree, cuts.get()), "cuts are given, but the forest tests bins"));
  EXPECT_TRUE(
      refused(rowpart_forest_append(forest(), &on_floats.view, nullptr), "the forest tests bins"));
  Create(3);
  EXPECT_TRUE(
      refused(TryAppend(tree, cuts.get()), "the cuts have 2 features, but the forest has 3"));
  Create(2, 2);
  EXPECT_TRUE(
      refused(rowpart_forest_append(forest(), &on_bins.view, nullptr), "no cuts are given"));
  EXPECT_TRUE(
      refused(rowpart_forest_append(forest(), &on_floats.view, &by_cuts), "cuts are given"));
  EXPECT_TRUE(refused(rowpart_forest_append(forest(), nullptr, nullptr), "tree is NULL"));
  EXPECT_TRUE(
      refused(rowpart_forest_set_leaf_values(forest(), 0, nullptr, 1, 1), "values is NULL"));
  EXPECT_TRUE(out_of_range(TrySplits({}, 0, ROWPART_MEMORY_DEVICE), "id_count is 0"));
  EXPECT_TRUE(out_of_range(rowpart_forest_reserve(forest(), 3, 2, 0, 0), "nodes is 2"));
  tree.output = 2;
  EXPECT_TRUE(out_of_range(TryAppend(tree), "output is 2"));
  EXPECT_TRUE(Refused(TryUpload({tree}), ROWPART_ERROR_DATA, "tree 0: output is 2"));

  Add({HostTree(), HostTree()});
  rowpart_tree_entry entry{1, 0, 0, 1, 0, 0, 1};
  rowpart_forest_table table{sizeof table, &entry, 1, tree.nodes.data(), 1, nullptr, 0, nullptr, 0,
                             true,         NAN};
  EXPECT_TRUE(out_of_range(rowpart_forest_download(forest(), &table),
                           "tree_count is 1, but the forest's is 2"));
  EXPECT_TRUE(Refused(rowpart_forest_upload(forest(), &table, nullptr), ROWPART_ERROR_DATA,
                      "tree 0: first_node is 1"));
  entry = {0, 0, 0, 1, 1, 0, 1};
  EXPECT_TRUE(Refused(rowpart_forest_upload(forest(), &table, nullptr), ROWPART_ERROR_DATA,
                      "tree 0: set_word_count is 1"));
  ExpectTrees();
}

}  // namespace
}  // namespace rowpart_test
