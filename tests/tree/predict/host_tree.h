// Trees on the host: random ones, a plain serial walk, and copies for the library.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "support/buffer.h"

namespace rowpart_test {

using Ids = std::vector<int32_t>;

template <class T>
std::vector<uint8_t> BytesOf(const std::vector<T> &elements) {
  const auto *first = reinterpret_cast<const uint8_t *>(elements.data());
  return {first, first + elements.size() * sizeof(T)};
}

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

  // `by_id` is (ids, outputs).
  void SetLeafValues(const float *by_id) {
    for (size_t at = 0; at < nodes.size(); ++at) {
      if (nodes[at].split.left != ROWPART_NO_NODE) continue;
      const float *given = by_id + int64_t{nodes[at].split.node} * outputs;
      if (outputs > 1) std::copy_n(given, outputs, &values[at * outputs]);
      nodes[at].value = given[0];
    }
  }

  bool operator==(const HostTree &other) const {
    return BytesOf(nodes) == BytesOf(other.nodes) && words == other.words &&
           output == other.output && outputs == other.outputs && values == other.values;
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

// The arrays of a rowpart_forest_table.
struct HostTable {
  explicit HostTable(const std::vector<HostTree> &trees) {
    for (const HostTree &tree : trees) {
      entries.push_back({int64_t(nodes.size()), int64_t(words.size()), int64_t(values.size()),
                         int32_t(tree.nodes.size()), uint32_t(tree.words.size()), tree.output,
                         tree.outputs});
      nodes.insert(nodes.end(), tree.nodes.begin(), tree.nodes.end());
      words.insert(words.end(), tree.words.begin(), tree.words.end());
      values.insert(values.end(), tree.values.begin(), tree.values.end());
    }
  }

  // Zeros, with room for a download.
  explicit HostTable(const rowpart_forest_table &counts)
      : entries(counts.tree_count),
        nodes(counts.node_count),
        words(counts.set_word_count),
        values(counts.value_count) {}

  rowpart_forest_table View(bool tests_floats = true) {
    return {sizeof(rowpart_forest_table),
            entries.data(),
            int64_t(entries.size()),
            nodes.data(),
            int64_t(nodes.size()),
            words.data(),
            int64_t(words.size()),
            values.data(),
            int64_t(values.size()),
            tests_floats,
            NAN};
  }

  std::vector<HostTree> Trees() const {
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

  std::vector<rowpart_tree_entry> entries;
  std::vector<rowpart_node> nodes;
  std::vector<uint32_t> words;
  std::vector<float> values;
};

// Random trees and rows. `cells_` holds the rows, row-major with NaN for missing.
struct RandomForestData {
  static constexpr int kCodes = 70;

  int64_t rows() const { return int64_t(cells_.size()) / features_; }
  int Below(int64_t count) { return int(random_() % count); }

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

  // Scalar or not, on any run of the outputs.
  HostTree AnyTree(int most_splits) {
    const int outputs = Below(2) ? 1 : 1 + Below(outputs_), output = Below(outputs_ - outputs + 1);
    return RandomTree(Below(most_splits + 1), output, outputs);
  }

  std::vector<float> RandomValues(size_t count) {
    std::vector<float> values(count);
    for (float &value : values) value = RandomValue();
    return values;
  }

  void RandomRows(int64_t count) {
    cells_.resize(count * features_);
    for (double &cell : cells_) cell = Below(8) ? double(Below(kCodes)) : std::nan("");
  }

  // Adds a range of `trees_` to sums that are stored by row, and stores the leaves by column.
  void WalkSerially(int64_t first, int64_t count, float *sums, int32_t *ids) const {
    for (int64_t row = 0; row < rows(); ++row) {
      for (int64_t i = 0; i < count; ++i) {
        const HostTree &tree = trees_[first + i];
        const rowpart_node &leaf = tree.LeafOf(&cells_[row * features_], tests_floats_);
        tree.AddLeaf(leaf, &sums[row * outputs_]);
        ids[i * rows() + row] = leaf.split.node;
      }
    }
  }

  std::mt19937_64 random_{2026};
  int features_ = 1, outputs_ = 1;
  bool tests_floats_ = true;
  std::vector<HostTree> trees_;
  std::vector<double> cells_;
};

}  // namespace rowpart_test
