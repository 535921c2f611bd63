#include "support/serial_partitioner.h"

#include <algorithm>
#include <numeric>

namespace rowpart_test {

void SerialPartitioner::Reset(Rows bag, uint32_t base) {
  rows = std::move(bag);
  base_row = base;
  nodes = {{0, {0, uint32_t(rows.size()), true}}};
}

void SerialPartitioner::ResetToLeaves(const std::vector<int32_t> &leaves, int32_t leaf_count,
                                      uint32_t base) {
  std::vector<Rows> by_leaf(leaf_count);
  for (uint32_t r = 0; r < leaves.size(); ++r) {
    if (leaves[r] != ROWPART_NO_NODE) by_leaf.at(leaves[r]).push_back(base + r);
  }
  Reset({}, base);
  for (int32_t leaf = 0; leaf < leaf_count; ++leaf) {
    nodes[leaf] = {uint32_t(rows.size()), uint32_t(by_leaf[leaf].size()), true};
    rows.insert(rows.end(), by_leaf[leaf].begin(), by_leaf[leaf].end());
  }
}

void SerialPartitioner::Split(const Splits &splits, const GoesLeft &goes_left) {
  for (const rowpart_split &split : splits) {
    if (split.node == ROWPART_NO_NODE) continue;
    const Node parent = nodes.at(split.node);
    const auto first = rows.begin() + parent.begin;
    const auto middle = std::stable_partition(first, first + parent.count,
                                              [&](uint32_t row) { return goes_left(split, row); });
    const auto lefts = uint32_t(middle - first);
    nodes[split.node].is_leaf = false;
    nodes[split.left] = {parent.begin, lefts, true};
    nodes[split.right] = {parent.begin + lefts, parent.count - lefts, true};
  }
}

Rows SerialPartitioner::RowsOf(int32_t node) const {
  const auto first = rows.begin() + nodes.at(node).begin;
  return {first, first + nodes.at(node).count};
}

std::vector<int32_t> SerialPartitioner::Leaves() const {
  std::vector<int32_t> leaves;
  for (const auto &[id, node] : nodes) {
    if (node.is_leaf) leaves.push_back(id);
  }
  return leaves;
}

std::vector<int32_t> SerialPartitioner::Positions() const {
  std::vector<int32_t> positions(rows.size());
  for (const auto &[id, node] : nodes) {
    if (node.is_leaf) std::fill_n(positions.begin() + node.begin, node.count, id);
  }
  return positions;
}

Splits SerialPartitioner::RandomBatch(int64_t max_nodes, int64_t features, double share,
                                      std::mt19937_64 &random) const {
  std::vector<int32_t> unused;
  for (int32_t id = 0; id < max_nodes; ++id) {
    if (!nodes.count(id)) unused.push_back(id);
  }
  std::shuffle(unused.begin(), unused.end(), random);

  Splits splits;
  for (const int32_t leaf : Leaves()) {
    if (unused.size() < 2 || !std::bernoulli_distribution(share)(random)) continue;
    int32_t children[2] = {leaf, leaf};
    const uint64_t keeper = random() % 8;
    for (uint64_t side = 0; side < 2; ++side) {
      if (side == keeper) continue;
      children[side] = unused.back();
      unused.pop_back();
    }
    splits.push_back(SplitAt(leaf, children[0], children[1], int64_t(random() % 257) - 1,
                             int32_t(random() % std::max<int64_t>(features, 1))));
    if (random() % 8 == 0) splits.push_back(SplitAt(ROWPART_NO_NODE, leaf, 1 << 30, 0, -5));
  }
  std::shuffle(splits.begin(), splits.end(), random);
  return splits;
}

testing::AssertionResult SerialPartitioner::Matches(const rowpart_partitioner *partitioner,
                                                    rowpart_context *context) const {
  rowpart_device_view device;
  Must(context, rowpart_partitioner_device_view(partitioner, &device));
  const rowpart_root root = Download(context, device.root, 1)[0];
  if (root.count != rows.size() || root.base_row != base_row) {
    return testing::AssertionFailure() << root.count << " rows from " << root.base_row;
  }
  const auto segments = Download(context, device.segments, device.max_nodes);
  Rows buffers[2];
  std::vector<int32_t> positions[2];
  for (int b = 0; b < 2; ++b) {
    buffers[b] = Download(context, device.rows[b], root.count);
    if (device.positions[b]) positions[b] = Download(context, device.positions[b], root.count);
  }
  const rowpart_device_view host{&root, nullptr, 0, {buffers[0].data(), buffers[1].data()},
                                 {},    nullptr, {}};

  for (int32_t id = 0; id < device.max_nodes; ++id) {
    const rowpart_segment got = segments[id];
    const auto found = nodes.find(id);
    const auto node = found == nodes.end() ? Node{} : found->second;
    const uint32_t state = found == nodes.end() ? ROWPART_NODE_UNUSED
                           : node.is_leaf       ? ROWPART_NODE_LEAF
                                                : ROWPART_NODE_SPLIT;
    if (got.state != state || got.begin != node.begin || got.count != node.count) {
      return testing::AssertionFailure()
             << "node " << id << " is (" << got.begin << ", " << got.count << ", " << got.state
             << "), not (" << node.begin << ", " << node.count << ", " << state << ")";
    }
    for (uint32_t i = 0; node.is_leaf && i < node.count; ++i) {
      const bool has_position = device.positions[0] && got.buffer != ROWPART_BUFFER_NONE;
      if (rowpart_leaf_row(&host, got, i) != rows[node.begin + i] ||
          (has_position && positions[got.buffer][node.begin + i] != id)) {
        return testing::AssertionFailure() << "leaf " << id << " differs at place " << i;
      }
    }
  }
  return testing::AssertionSuccess();
}

Rows Range(size_t count, uint32_t first) {
  Rows rows(count);
  std::iota(rows.begin(), rows.end(), first);
  return rows;
}

rowpart_split SplitAt(int32_t node, int32_t left, int32_t right, int64_t bin, int32_t feature) {
  return {node, left, right, feature, {bin}, 0, 0};
}

void PartitionerTest::Create(int64_t max_rows, int64_t max_nodes, bool positions) {
  rowpart_partitioner_options options;
  rowpart_partitioner_options_init(&options);
  options.max_nodes = max_nodes;
  options.positions = positions;
  options.test_order = test_order_;
  options.shares_buffer = shares_buffer_;
  partitioner_.reset();
  rowpart_partitioner *made = nullptr;
  Must(context(), rowpart_partitioner_create(context(), max_rows, &options, &made));
  partitioner_.reset(made);
  serial_.Reset(Range(max_rows), 0);
}

void PartitionerTest::Reset(size_t rows, uint32_t base_row) {
  Must(context(), rowpart_partitioner_reset(partitioner(), int64_t(rows), base_row));
  serial_.Reset(Range(rows, base_row), base_row);
}

void PartitionerTest::ResetToBag(const Rows &bag, uint32_t base_row, rowpart_memory memory) {
  const Buffer<uint32_t> device_bag(context(), bag);
  const uint32_t *rows = memory == ROWPART_MEMORY_HOST ? bag.data() : device_bag.data();
  Must(context(), rowpart_partitioner_reset_to_bag(partitioner(), rows, int64_t(bag.size()), memory,
                                                   base_row));
  serial_.Reset(bag, base_row);
}

void PartitionerTest::SplitBy(const std::function<rowpart_status(const rowpart_batch *)> &call,
                              const GoesLeft &goes_left, const Splits &splits,
                              rowpart_memory memory, const Rows &set_words) {
  const Buffer<rowpart_split> device_splits(context(), splits);
  const Buffer<uint32_t> device_words(context(), set_words);
  Splits host_splits = splits;
  Rows host_words = set_words;
  const bool on_host = memory == ROWPART_MEMORY_HOST;
  rowpart_batch batch;
  rowpart_batch_init(&batch, on_host ? host_splits.data() : device_splits.data(),
                     int64_t(splits.size()), memory);
  batch.set_words = on_host ? host_words.data() : device_words.data();
  batch.set_word_count = int64_t(set_words.size());
  Must(context(), call(&batch));

  // A host batch is the caller's again as soon as the call returns.
  std::fill(host_splits.begin(), host_splits.end(), SplitAt(-7, -7, -7));
  std::fill(host_words.begin(), host_words.end(), 0);
  Must(context(), rowpart_wait(context()));
  serial_.Split(splits, goes_left);
}

void PartitionerTest::UseBins(const std::vector<uint8_t> &bins, int64_t features) {
  bins_ = bins;
  device_bins_ = std::make_unique<Buffer<uint8_t>>(context(), bins);
  const int64_t rows = int64_t(bins.size()) / features;
  rowpart_matrix_init(&matrix_, device_bins_->data(), ROWPART_BINS_8, rows, features);
  matrix_.row_stride = 1;
  matrix_.feature_stride = rows;
}

void PartitionerTest::UseRandomBins(size_t rows, int64_t features) {
  std::vector<uint8_t> bins(rows * features);
  for (uint8_t &bin : bins) bin = uint8_t(random_());
  UseBins(bins, features);
}

GoesLeft PartitionerTest::BinsGoLeft() const {
  return [this](const rowpart_split &split, uint32_t row) {
    return bins_[split.feature * matrix_.rows + (row - serial_.base_row)] <= split.bin;
  };
}

void PartitionerTest::Split(const Splits &splits, rowpart_memory memory) {
  SplitBy([&](auto *batch) { return rowpart_partitioner_split(partitioner(), batch, &matrix_); },
          BinsGoLeft(), splits, memory);
}

rowpart_status PartitionerTest::TrySplit(const Splits &splits, rowpart_memory memory) {
  const Buffer<rowpart_split> device_splits(context(), splits);
  rowpart_batch batch;
  rowpart_batch_init(&batch, memory == ROWPART_MEMORY_HOST ? splits.data() : device_splits.data(),
                     int64_t(splits.size()), memory);
  Must(context(), rowpart_partitioner_split(partitioner(), &batch, &matrix_));
  return rowpart_wait(context());
}

Splits PartitionerTest::RandomBatch(double share) {
  return serial_.RandomBatch(rowpart_partitioner_max_nodes(partitioner()), matrix_.features, share,
                             random_);
}

testing::AssertionResult PartitionerTest::Matches() {
  return serial_.Matches(partitioner(), context());
}

Rows PartitionerTest::NodeRows(int32_t node) {
  Rows rows(serial_.rows.size());
  int64_t count = 0;
  Must(context(), rowpart_partitioner_copy_node_rows(partitioner(), node, rows.data(),
                                                     int64_t(rows.size()), &count));
  rows.resize(count);
  return rows;
}

}  // namespace rowpart_test
