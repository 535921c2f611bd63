// Training sets in device memory, and a fixture that grows trees on them.
#pragma once

#include <algorithm>

#include "support/serial_grower.h"
#include "tree/histogram_fixture.h"

namespace rowpart_test {

using Bins = std::vector<uint16_t>;
using Floats = std::vector<float>;

inline rowpart_grower_options Limits(int32_t depth, int32_t leaves = 0,
                                     rowpart_grow_policy policy = ROWPART_GROW_DEPTHWISE) {
  rowpart_grower_options options;
  rowpart_grower_options_init(&options);
  options.eta = 1;
  options.max_depth = depth;
  options.max_leaves = leaves;
  options.policy = policy;
  options.histogram_bytes = 8 << 20;
  return options;
}

// The bytes of a bin: one, if that leaves room for the missing code.
inline int WidthOf(const TrainingSet &set) {
  return 1 + std::any_of(set.features.begin(), set.features.end(),
                         [](auto &f) { return f.bins > 255; });
}

inline std::vector<uint8_t> CellsOf(const TrainingSet &set, bool by_column) {
  const size_t rows = set.pairs.size(), features = set.features.size();
  const bool is_wide = WidthOf(set) == 2;
  std::vector<uint8_t> cells;
  for (size_t i = 0; i < set.bins.size(); ++i) {
    const uint16_t bin = set.bins[by_column ? i % rows * features + i / rows : i];
    cells.push_back(uint8_t(bin));
    if (is_wide) cells.push_back(bin >> 8);
  }
  return cells;
}

// A set in device memory. One with an even number of features comes in both layouts.
struct DeviceSet {
  DeviceSet(rowpart_context *context, const TrainingSet &set)
      : pairs(context, set.pairs),
        by_row(context, CellsOf(set, false)),
        by_column(context, CellsOf(set, true)),
        mask(context, set.mask),
        bag(context, set.bag) {
    const bool is_wide = WidthOf(set) == 2;
    rowpart_matrix_init(&matrix, by_row.data(), is_wide ? ROWPART_BINS_16 : ROWPART_BINS_8,
                        int64_t(set.pairs.size()), int64_t(set.features.size()));
    matrix.missing_bin = is_wide ? kMissing : uint8_t(kMissing);
    columns = matrix;
    columns.elements = by_column.data();
    columns.row_stride = 1;
    columns.feature_stride = matrix.rows;
    rowpart_training_set_init(&view, &matrix, pairs.data());
    if (set.features.size() % 2 == 0) view.column_major = &columns;
    if (!set.mask.empty()) view.feature_mask = mask.data();
    if (set.bag.empty()) return;
    view.bag = bag.data();
    view.bag_count = int64_t(set.bag.size());
  }

  Buffer<rowpart_pair> pairs;
  Buffer<uint8_t> by_row, by_column, mask;
  Buffer<uint32_t> bag;
  rowpart_matrix matrix, columns;
  rowpart_training_set view;
};

inline Nodes NodesOf(rowpart_context *context, const rowpart_tree &view) {
  const auto words = Download(context, view.set_words, view.set_word_count);
  Nodes tree;
  for (const rowpart_node &node :
       Download(context, view.nodes, Download(context, view.node_count, 1)[0])) {
    tree.push_back(Node::From(node, words));
  }
  return tree;
}

class GrowingTest : public GradientTest {
 protected:
  void TearDown() override {
    grower_.reset();
    layout_.reset();
  }

  rowpart_status Create(const TrainingSet &set, const rowpart_grower_options &options) {
    grower_.reset();
    layout_ = NewLayout(context(), set.features, row_entries_);
    rowpart_tree_init(&view_);
    rowpart_grower *grower;
    const int64_t rows = int64_t(std::max(set.pairs.size(), set.bag.size()));
    const rowpart_status status = rowpart_grower_create(layout_.get(), rows, &options, &grower);
    grower_.reset(grower, rowpart_grower_destroy);
    return status;
  }

  rowpart_status GrowOn(const DeviceSet &set) {
    return rowpart_grow_tree(grower_.get(), &set.view, &view_);
  }

  Nodes ReadTree() const { return NodesOf(context(), view_); }

  // Returns the predictions for every row.
  Floats Fit(const TrainingSet &set, const rowpart_grower_options &options = Limits(1)) {
    const DeviceSet device(context(), set);
    const Buffer<float> predictions(context(), Floats(set.pairs.size()));
    Must(context(), Create(set, options));
    Must(context(), GrowOn(device));
    Must(context(),
         rowpart_apply_tree(context(), &view_, &device.matrix, predictions.data(), 1, nullptr));
    tree_ = ReadTree();
    return predictions.Read();
  }

  void ExpectSerialTree(const TrainingSet &set, const rowpart_grower_options &options) {
    const Floats predictions = Fit(set, options);
    ASSERT_EQ(tree_, GrowSerially(set, options));
    for (size_t row = 0; row < predictions.size(); ++row) {
      ASSERT_EQ(predictions[row], tree_[LeafOf(tree_, set, row)].record.value) << "row " << row;
    }
  }

  TrainingSet RandomSet(const Features &features, int rows) {
    return RandomTrainingSet(features, rows, random_);
  }

  auto RootTest() const {
    const rowpart_split &split = tree_[0].record.split;
    return std::tuple(split.bin, tree_[0].set, bool(split.flags & ROWPART_SPLIT_MISSING_LEFT));
  }

  int64_t row_entries_ = 0;  // of the next layout
  std::shared_ptr<rowpart_layout> layout_;
  std::shared_ptr<rowpart_grower> grower_;
  rowpart_tree view_;
  Nodes tree_;
};

inline const Features kMixed = {{20, 1}, {9, -1}, Categorical(3), 40, Categorical(40), 2, 1, 17};

}  // namespace rowpart_test
