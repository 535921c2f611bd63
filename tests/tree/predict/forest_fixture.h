// Random trees, a plain serial walk, and a fixture that holds a forest to it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "support/backend.h"
#include "support/buffer.h"

namespace rowpart_test {

using Ids = std::vector<int32_t>;

struct HostTree {
  std::vector<rowpart_node> nodes{Leaf(0, ROWPART_NO_NODE)};
  std::vector<uint32_t> words;
  int32_t output = 0, outputs = 1;
  std::vector<float> values{};  // by position, if it has several outputs

  static rowpart_node Leaf(int32_t id, int32_t parent) {
    return {{id, ROWPART_NO_NODE, ROWPART_NO_NODE, 0, {}, 0, 0}, parent, 0, 0, 0, 0, float(id)};
  }

  // Gives the leaf two children, whose values are their ids.
  rowpart_split &Split(int32_t at, int32_t feature = 0, int64_t bin = 0, uint32_t flags = 0) {
    const auto left = int32_t(nodes.size());
    nodes.insert(nodes.end(), {Leaf(left, at), Leaf(left + 1, at)});
    return nodes[at].split = {at, left, left + 1, feature, {bin}, flags, 0};
  }

  bool GoesLeft(const rowpart_split &split, double x, bool is_float) const {
    if (std::isnan(x)) return split.flags & ROWPART_SPLIT_MISSING_LEFT;
    if (split.flags & ROWPART_SPLIT_CATEGORICAL) {
      const bool is_member = x >= 0 && x < 32.0 * split.set.words &&
                             words[split.set.offset + int(x) / 32] >> int(x) % 32 & 1;
      return is_member == bool(split.flags & ROWPART_SPLIT_SET_LEFT);
    }
    if (!is_float) return int64_t(x) <= split.bin;
    return split.flags & ROWPART_SPLIT_OR_EQUAL ? x <= split.threshold : x < split.threshold;
  }

  const rowpart_node &LeafOf(const double *row, bool is_float) const {
    const rowpart_node *node = &nodes[0];
    while (node->split.left != ROWPART_NO_NODE) {
      const rowpart_split &split = node->split;
      node = &nodes[GoesLeft(split, row[split.feature], is_float) ? split.left : split.right];
    }
    return *node;
  }

  void AddLeaf(const rowpart_node &leaf, float *predictions) const {
    const float *added = outputs > 1 ? &values[(&leaf - nodes.data()) * outputs] : &leaf.value;
    for (int k = 0; k < outputs; ++k) predictions[output + k] += added[k];
  }
};

struct DeviceTree {
  DeviceTree(rowpart_context *context, const HostTree &tree, bool tests_floats)
      : nodes(context, tree.nodes),
        count(context, Ids{int32_t(tree.nodes.size())}),
        words(context, tree.words),
        values(context, tree.values) {
    rowpart_tree_init(&view);
    view.tests_floats = tests_floats;
    view.nodes = nodes.data(), view.node_count = count.data(),
    view.max_nodes = int64_t(nodes.size());
    view.set_words = words.data(), view.set_word_count = int64_t(words.size());
    view.outputs = tree.outputs, view.values = values.data();
  }

  Buffer<rowpart_node> nodes;
  Buffer<int32_t> count;
  Buffer<uint32_t> words;
  Buffer<float> values;
  rowpart_tree view;
};

template <class T>
std::vector<uint8_t> BytesOf(const std::vector<T> &elements) {
  const auto *first = reinterpret_cast<const uint8_t *>(elements.data());
  return {first, first + elements.size() * sizeof(T)};
}

inline rowpart_predict_options TreeRange(int64_t first, int64_t count = ROWPART_ALL_TREES) {
  return {sizeof(rowpart_predict_options), first, count, NAN};
}

// `trees_` is what the forest should hold, and `cells_` the rows, row-major with NaN for missing.
class ForestFixture : public BackendTest {
 protected:
  using Predict = std::function<rowpart_status(const rowpart_predict_options *,
                                               const rowpart_array *, const rowpart_array *)>;
  static constexpr int kCodes = 70;

  void TearDown() override { forest_.reset(); }
  rowpart_forest *forest() const { return forest_.get(); }
  int64_t rows() const { return int64_t(cells_.size()) / features_; }
  int Below(int64_t count) { return int(random_() % count); }

  void Create(int features, int outputs = 1, bool tests_floats = true) {
    const rowpart_forest_options options{sizeof options, outputs, tests_floats};
    rowpart_forest *made;
    Must(context(), rowpart_forest_create(context(), features, &options, &made));
    forest_.reset(made, rowpart_forest_destroy);
    features_ = features, outputs_ = outputs, tests_floats_ = tests_floats;
    trees_.clear();
  }

  // Of many sizes, so that a sum in another order differs.
  float RandomValue() { return std::ldexp(float(Below(1 << 24) - (1 << 23)), -Below(12)); }

  // Every eighth test is of a set, and every flag is random.
  HostTree RandomTree(int splits, int32_t output = 0, int32_t outputs = 1) {
    HostTree tree;
    tree.output = output, tree.outputs = outputs;
    for (Ids leaves{0}; splits > 0; --splits) {
      int32_t &leaf = leaves[Below(int64_t(leaves.size()))];
      const uint32_t flags = Below(16) & (Below(4) ? ~ROWPART_SPLIT_CATEGORICAL : ~0u);
      rowpart_split &split = tree.Split(leaf, Below(features_), Below(kCodes) - 1, flags);
      if (flags & ROWPART_SPLIT_CATEGORICAL) {
        split.set = {uint32_t(tree.words.size()), uint32_t(Below(3))};
        for (uint32_t i = 0; i < split.set.words; ++i) tree.words.push_back(uint32_t(random_()));
      } else if (tests_floats_) {
        split.threshold = float(split.bin);
      }
      leaf = split.left;
      leaves.push_back(split.right);
    }
    for (rowpart_node &node : tree.nodes) {
      node.value = RandomValue();
      for (int k = 0; outputs > 1 && k < outputs; ++k)
        tree.values.push_back(k ? RandomValue() : node.value);
      node.gain = float(Below(99)), node.hessian = float(Below(99)), node.weight = float(Below(99));
    }
    return tree;
  }

  // Waits, for the latched error.
  rowpart_status TryAppend(const HostTree &tree, const rowpart_cuts *cuts = nullptr) {
    const DeviceTree device(context(), tree, tests_floats_ && !cuts);
    const rowpart_append_options options{sizeof options, tree.output, cuts};
    return Finished(rowpart_forest_append(forest(), &device.view, &options));
  }

  rowpart_status TryUpload(const std::vector<HostTree> &trees, const rowpart_cuts *cuts = nullptr) {
    std::vector<rowpart_tree_entry> entries;
    std::vector<rowpart_node> nodes;
    std::vector<uint32_t> words;
    std::vector<float> values;
    for (const HostTree &tree : trees) {
      entries.push_back({int64_t(nodes.size()), int64_t(words.size()), int64_t(values.size()),
                         int32_t(tree.nodes.size()), uint32_t(tree.words.size()), tree.output,
                         tree.outputs});
      values.insert(values.end(), tree.values.begin(), tree.values.end());
      nodes.insert(nodes.end(), tree.nodes.begin(), tree.nodes.end());
      words.insert(words.end(), tree.words.begin(), tree.words.end());
    }
    const rowpart_forest_table table{
        sizeof table,          entries.data(),        int64_t(entries.size()),
        nodes.data(),          int64_t(nodes.size()), words.data(),
        int64_t(words.size()), values.data(),         int64_t(values.size())};
    return rowpart_forest_upload(forest(), &table, cuts);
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
    std::vector<rowpart_tree_entry> entries(table.tree_count);
    std::vector<rowpart_node> nodes(table.node_count);
    std::vector<uint32_t> words(table.set_word_count);
    std::vector<float> values(table.value_count);
    table.values = values.data();
    table.trees = entries.data(), table.nodes = nodes.data(), table.set_words = words.data();
    Must(context(), rowpart_forest_download(forest(), &table));
    std::vector<HostTree> trees;
    for (const rowpart_tree_entry &entry : entries) {
      const auto node = nodes.begin() + entry.first_node;
      const auto word = words.begin() + entry.first_set_word;
      const auto value = values.begin() + entry.first_value;
      trees.push_back(
          {{node, node + entry.node_count},
           {word, word + entry.set_word_count},
           entry.output,
           entry.outputs,
           {value, value + (entry.outputs > 1 ? entry.node_count * entry.outputs : 0)}});
    }
    return trees;
  }

  void ExpectTrees() {
    const std::vector<HostTree> stored = DownloadTrees();
    ASSERT_EQ(stored.size(), trees_.size());
    for (size_t i = 0; i < stored.size(); ++i) {
      ASSERT_EQ(BytesOf(stored[i].nodes), BytesOf(trees_[i].nodes)) << "tree " << i;
      ASSERT_EQ(stored[i].words, trees_[i].words) << "tree " << i;
      ASSERT_EQ(stored[i].output, trees_[i].output) << "tree " << i;
      ASSERT_EQ(stored[i].outputs, trees_[i].outputs) << "tree " << i;
      ASSERT_EQ(stored[i].values, trees_[i].values) << "tree " << i;
    }
  }

  void RandomRows(int64_t count) {
    cells_.resize(count * features_);
    for (double &cell : cells_) cell = Below(8) ? double(Below(kCodes)) : std::nan("");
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
    for (int64_t row = 0; row < rows(); ++row) {
      for (int64_t i = 0; i < count; ++i) {
        const HostTree &tree = trees_[first + i];
        const rowpart_node &leaf = tree.LeafOf(&cells_[row * features_], tests_floats_);
        tree.AddLeaf(leaf, &sums[row * outputs_]);
        ids[i * rows() + row] = leaf.split.node;
      }
    }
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

  std::mt19937_64 random_{2026};
  int features_ = 1, outputs_ = 1;
  bool tests_floats_ = true;
  std::vector<HostTree> trees_;
  std::vector<double> cells_;

 private:
  std::shared_ptr<rowpart_forest> forest_;
};

}  // namespace rowpart_test
