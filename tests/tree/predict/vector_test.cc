// Trees with vector leaves.
#include "support/serial_partitioner.h"
#include "tree/predict/forest_fixture.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;
using Values = std::vector<float>;

class VectorLeafTest : public ForestFixture {
 protected:
  static HostTree Stump(const Values &left, const Values &right) {
    HostTree stump;
    stump.Split(0).threshold = 5;
    stump.outputs = int32_t(left.size());
    stump.values.resize(left.size());
    for (const Values &leaf : {left, right})
      stump.values.insert(stump.values.end(), leaf.begin(), leaf.end());
    return stump;
  }
};
RUN_ON_EVERY_BACKEND(VectorLeafTest);

TEST_P(VectorLeafTest, AddsAnyNumberOfOutputs) {
  for (const int outputs : {2, 3, 10, 33, 1000, ROWPART_MAX_OUTPUTS}) {
    Create(4, outputs);
    for (int i = 0; i < 5; ++i) {
      trees_.push_back(RandomTree(outputs > 1000 ? 1 : 20, 0, outputs));
      ASSERT_OK(TryAppend(trees_.back()));
    }
    ExpectTrees();
    RandomRows(outputs > 1000 ? 3 : 130);
    ExpectWalk();
    ExpectWalk(TreeRange(-1));
  }
}

TEST_P(VectorLeafTest, SharesAForestWithScalarTreesInOrder) {
  Create(5, 6);
  AddRandomTrees(14, 6);
  for (int i = 0; i < 70; ++i) {
    trees_.push_back(AnyTree(12));
    ASSERT_OK(TryAppend(trees_.back()));
  }
  ExpectTrees();
  Add(DownloadTrees());
  ExpectTrees();
  for (const int64_t count : {0, 1, 63, 64, 65, 600}) {
    RandomRows(count);
    ExpectWalk();
  }
  RandomRows(70);
  for (const int64_t count : {0, 1, 3, 12, 31, 32, 33, 65}) ExpectWalk(TreeRange(2, count));

  // Their first outputs come in turn, but each also adds to the next one.
  Create(5, 3);
  Add({RandomTree(4, 0, 2), RandomTree(4, 1, 2), RandomTree(4, 2), RandomTree(4, 0, 3),
       RandomTree(4, 1)});
  ExpectWalk();
}

TEST_P(VectorLeafTest, AddsToPredictionsStoredByColumnAndGivesOneNaN) {
  Create(1, 3);
  HostTree stump = Stump({1, 2}, {10, -NAN});
  stump.output = 1;
  Add({stump, stump, stump, stump});
  const Buffer<float> cells(context(), {4, 6});
  const rowpart_array rows = rowpart_array_2d(cells.data(), ROWPART_F32, 2, 1);
  for (const float count : {1.0f, 4.0f}) {
    const Buffer<float> sums(context(), Values(6, 0.5f));
    rowpart_array by_column = rowpart_array_2d(sums.data(), ROWPART_F32, 2, 3);
    by_column.strides[0] = 1, by_column.strides[1] = 2;
    const rowpart_predict_options range = TreeRange(0, int64_t(count));
    ASSERT_OK(rowpart_forest_predict_array(forest(), &rows, &range, &by_column, nullptr));
    EXPECT_EQ(BytesOf(sums.Read()), BytesOf(Values{0.5f, 0.5f, 0.5f + count, 0.5f + 10 * count,
                                                   0.5f + 2 * count, std::nanf("0x3fffff")}));
  }
}

TEST_P(VectorLeafTest, AppliesOneTreeWithAStride) {
  const DeviceTree stump(context(), Stump({1, 2, 3}, {10, 20, 30}), true);
  const Buffer<float> cells(context(), {6, 4}), sums(context(), Values(7, 100));
  const Buffer<int32_t> leaves(context(), 2);
  rowpart_matrix matrix;
  rowpart_matrix_init(&matrix, cells.data(), ROWPART_FLOAT_32, 2, 1);
  ASSERT_OK(rowpart_apply_tree(context(), &stump.view, &matrix, sums.data(), 4, nullptr));
  ASSERT_OK(rowpart_apply_tree(context(), &stump.view, &matrix, nullptr, 1, leaves.data()));
  EXPECT_TRUE(Refused(rowpart_apply_tree(context(), &stump.view, &matrix, sums.data(), 2, nullptr),
                      ROWPART_ERROR_RANGE, "stride is 2"));
  EXPECT_THAT(sums.Read(), ElementsAre(110, 120, 130, 100, 101, 102, 103));
  EXPECT_THAT(leaves.Read(), ElementsAre(2, 1));
}

TEST_P(VectorLeafTest, TakesValuesByIdWithRecords) {
  const Splits splits = {SplitAt(0, 0, 3), SplitAt(3, 2, 1)};
  const Values values = {1, 2, 11, 12, 21, 22, 31, 32};
  const Buffer<rowpart_split> device_splits(context(), splits);
  const Buffer<float> device_values(context(), values);
  Create(1, 3, false);
  const rowpart_append_options options{sizeof options, 1, nullptr};
  rowpart_batch batch;
  rowpart_batch_init(&batch, splits.data(), 2, ROWPART_MEMORY_HOST);
  ASSERT_OK(rowpart_forest_append_splits(forest(), &batch, values.data(), 4, 2, &options));
  rowpart_batch_init(&batch, device_splits.data(), 2, ROWPART_MEMORY_DEVICE);
  ASSERT_OK(rowpart_forest_append_splits(forest(), &batch, device_values.data(), 4, 2, &options));
  EXPECT_TRUE(
      Refused(rowpart_forest_append_splits(forest(), &batch, device_values.data(), 2, 3, &options),
              ROWPART_ERROR_RANGE, "3 outputs from output 1 on, but the forest has 3"));
  trees_ = DownloadTrees();
  ASSERT_EQ(trees_.size(), 2u);
  for (const HostTree &tree : trees_) {
    EXPECT_THAT(tree.values, ElementsAre(0, 0, 1, 2, 0, 0, 21, 22, 11, 12));
    EXPECT_EQ(tree.nodes[3].value, 21);
    EXPECT_EQ(tree.output, 1);
  }
  RandomRows(200);
  ExpectWalk();
}

TEST_P(VectorLeafTest, ChangesLeafValuesById) {
  Create(3, 8);
  HostTree renamed = RandomTree(300, 1, 7);
  for (rowpart_node &node : renamed.nodes) node.split.node = 700 - node.split.node;
  Add({RandomTree(5, 0, 7), renamed, RandomTree(5)});
  const Values values = RandomValues(size_t{701} * 7);
  const Buffer<float> device(context(), values);
  const auto set = [&](int64_t tree, int64_t ids, int32_t outputs) {
    return Finished(rowpart_forest_set_leaf_values(forest(), tree, device.data(), ids, outputs));
  };
  EXPECT_TRUE(Refused(set(1, 701, 1), ROWPART_ERROR_DATA,
                      "tree 1: output count 7 is not that of the values, 1"));
  EXPECT_TRUE(Refused(set(-1, 701, 7), ROWPART_ERROR_DATA, "tree 2: output count 1"));
  EXPECT_TRUE(Refused(set(0, 10, 7), ROWPART_ERROR_DATA, "leaf id 10"));
  EXPECT_TRUE(Refused(set(0, 701, 0), ROWPART_ERROR_RANGE, "outputs is 0"));
  ASSERT_OK(set(1, 701, 7));
  trees_[1].SetLeafValues(values.data());
  ExpectTrees();
  RandomRows(200);
  ExpectWalk();
}

TEST_P(VectorLeafTest, FillsReservedRoomFromAGraph) {
  Create(1, 2);
  DeviceTree stump(context(), Stump({1, 2}, {3, 4}), true);
  const Buffer<float> cells(context(), {4, 6}), sums(context(), Values(4));
  const rowpart_array rows = rowpart_array_2d(cells.data(), ROWPART_F32, 2, 1);
  const rowpart_array predictions = rowpart_array_2d(sums.data(), ROWPART_F32, 2, 2);
  ASSERT_OK(rowpart_forest_reserve(forest(), 3, 9, 0, 17));
  const auto append =
      Capture([&] { EXPECT_OK(rowpart_forest_append(forest(), &stump.view, nullptr)); });
  const auto predict = Capture([&] {
    EXPECT_OK(rowpart_forest_predict_array(forest(), &rows, nullptr, &predictions, nullptr));
  });
  append();
  stump.values.Write({0, 0, 10, 20, 30, 40});
  append();
  append();
  EXPECT_TRUE(Refused(rowpart_wait(context()), ROWPART_ERROR_RANGE,
                      "tree 2: value count 6 is more than the forest's reserved room has left, 5"));
  predict();
  EXPECT_THAT(sums.Read(), ElementsAre(11, 22, 33, 44));
}

TEST_P(VectorLeafTest, RefusesBadTreesAndStaysAsItWas) {
  Create(1, 3);
  HostTree tree = Stump({1, 2}, {3, 4});
  Add({tree});
  DeviceTree device(context(), Stump({5, 6}, {7, 8}), true);
  const auto append = [&] { return Finished(rowpart_forest_append(forest(), &device.view, {})); };
  device.count.Write({2});
  EXPECT_TRUE(Refused(append(), ROWPART_ERROR_DATA, "node 0: left 1"));
  device.view.values = nullptr;
  EXPECT_TRUE(Refused(append(), ROWPART_ERROR_ARGUMENT, "values is NULL"));
  device.view.outputs = 0;
  EXPECT_TRUE(Refused(append(), ROWPART_ERROR_RANGE, "outputs is 0"));
  tree.output = 2;
  EXPECT_TRUE(Refused(TryAppend(tree), ROWPART_ERROR_RANGE, "2 outputs from output 2 on"));
  EXPECT_TRUE(Refused(TryUpload({tree}), ROWPART_ERROR_DATA, "tree 0: the tree has 2 outputs"));
  tree.output = 0;
  HostTree cut_short = tree;
  cut_short.values.pop_back();
  EXPECT_TRUE(Refused(TryUpload({cut_short}), ROWPART_ERROR_DATA, "node_count * outputs is 6"));
  EXPECT_TRUE(
      Refused(TryUpload({tree, cut_short}), ROWPART_ERROR_DATA, "tree 1: first_value is 6"));

  rowpart_forest_table table;
  rowpart_forest_table_init(&table);
  table.values = cut_short.values.data(), table.value_count = 5;
  EXPECT_TRUE(Refused(rowpart_forest_download(forest(), &table), ROWPART_ERROR_RANGE,
                      "value_count is 5, but the forest's is 6"));
  ExpectTrees();
}

}  // namespace
}  // namespace rowpart_test
