// A fixture that holds a forest to the serial walk.
#pragma once

#include "support/backend.h"
#include "tree/predict/host_tree.h"

namespace rowpart_test {

inline rowpart_predict_options TreeRange(int64_t first, int64_t count = ROWPART_ALL_TREES) {
  return {sizeof(rowpart_predict_options), first, count, NAN};
}

// `trees_` is what the forest should hold.
class ForestFixture : public BackendTest, protected RandomForestData {
 protected:
  using Predict = std::function<rowpart_status(const rowpart_predict_options *,
                                               const rowpart_array *, const rowpart_array *)>;

  void TearDown() override { forest_.reset(); }
  rowpart_forest *forest() const { return forest_.get(); }

  void Create(int features, int outputs = 1, bool tests_floats = true) {
    const rowpart_forest_options options{sizeof options, outputs, tests_floats};
    rowpart_forest *made;
    Must(context(), rowpart_forest_create(context(), features, &options, &made));
    forest_.reset(made, rowpart_forest_destroy);
    features_ = features, outputs_ = outputs, tests_floats_ = tests_floats;
    trees_.clear();
  }

  // Waits, for the latched error.
  rowpart_status TryAppend(const HostTree &tree, const rowpart_cuts *cuts = nullptr) {
    const DeviceTree device(context(), tree, tests_floats_ && !cuts);
    const rowpart_append_options options{sizeof options, tree.output, cuts};
    return Finished(rowpart_forest_append(forest(), &device.view, &options));
  }

  rowpart_status TryUpload(const std::vector<HostTree> &trees, const rowpart_cuts *cuts = nullptr) {
    HostTable arrays(trees);
    const rowpart_forest_table table = arrays.View(tests_floats_ && !cuts);
    const rowpart_append_options options{sizeof options, 0, cuts};
    return rowpart_forest_upload(forest(), &table, &options);
  }

  void Add(const std::vector<HostTree> &trees) {
    Must(context(), TryUpload(trees));
    trees_.insert(trees_.end(), trees.begin(), trees.end());
  }

  // They take the outputs in turn, or else at random.
  void AddRandomTrees(int count, int most_splits = 30, bool in_turn = true) {
    std::vector<HostTree> trees(count);
    for (int i = 0; i < count; ++i) {
      trees[i] = RandomTree(Below(most_splits + 1), in_turn ? i % outputs_ : Below(outputs_));
    }
    Add(trees);
  }

  std::vector<HostTree> DownloadTrees() {
    rowpart_forest_table table;
    rowpart_forest_table_init(&table);
    Must(context(), rowpart_forest_download(forest(), &table));
    HostTable arrays(table);
    table = arrays.View();
    Must(context(), rowpart_forest_download(forest(), &table));
    return arrays.Trees();
  }

  void ExpectTrees() {
    const std::vector<HostTree> stored = DownloadTrees();
    ASSERT_EQ(stored.size(), trees_.size());
    for (size_t i = 0; i < stored.size(); ++i) ASSERT_TRUE(stored[i] == trees_[i]) << "tree " << i;
  }

  // Compares predictions, stored by row, and leaves, stored by column, with the serial walk's.
  void ExpectWalk(const Predict &predict, const rowpart_predict_options &range = TreeRange(0)) {
    const auto all = int64_t(trees_.size());
    const int64_t first = range.first_tree + (range.first_tree < 0 ? all : 0);
    const int64_t count = range.tree_count < 0 ? all - first : range.tree_count;
    std::vector<float> sums(rows() * outputs_, 0.3f);
    Ids ids(rows() * count);
    const Buffer<float> predictions(context(), sums);
    const Buffer<int32_t> leaves(context(), ids.size());
    WalkSerially(first, count, sums.data(), ids.data());
    const rowpart_array by_row =
        rowpart_array_2d(predictions.data(), ROWPART_F32, rows(), outputs_);
    rowpart_array by_column = rowpart_array_2d(leaves.data(), ROWPART_I32, rows(), count);
    by_column.strides[0] = 1, by_column.strides[1] = rows();
    ASSERT_OK(Finished(predict(&range, &by_row, &by_column)));
    ASSERT_EQ(leaves.Read(), ids);
    ASSERT_EQ(predictions.Read(), sums);
  }

  Predict From(const rowpart_matrix &matrix) {
    return [=](auto... rest) { return rowpart_forest_predict(forest(), &matrix, rest...); };
  }

  // From row-major floats, or 32-bit bins with 1,000 for missing.
  void ExpectWalk(const rowpart_predict_options &range = TreeRange(0)) {
    std::vector<uint32_t> codes;
    for (const double cell : cells_) {
      const auto value = float(cell);
      codes.push_back(tests_floats_ || std::isnan(cell) ? 1000 : uint32_t(cell));
      if (tests_floats_) std::memcpy(&codes.back(), &value, sizeof value);
    }
    const Buffer<uint32_t> device(context(), codes);
    rowpart_matrix matrix;
    rowpart_matrix_init(&matrix, device.data(), tests_floats_ ? ROWPART_FLOAT_32 : ROWPART_BINS_32,
                        rows(), features_);
    matrix.missing_bin = 1000;
    ExpectWalk(From(matrix), range);
  }

  rowpart_status Finished(rowpart_status status) {
    return status ? status : rowpart_wait(context());
  }

 private:
  std::shared_ptr<rowpart_forest> forest_;
};

}  // namespace rowpart_test
