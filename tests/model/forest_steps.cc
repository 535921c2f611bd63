// A download reports a latched error, so a forest cannot be watched. Predictions and downloads
// compare it with the model instead.
#include "model/world.h"
#include "tree/predict/host_tree.h"

namespace rowpart_test {

struct Forest : RandomForestData {
  std::shared_ptr<rowpart_forest> handle;
  int64_t reserved_appends = 0;
};

namespace {

constexpr int kMostSplits = 12, kMostNodes = 2 * kMostSplits + 1, kMostWords = 2 * kMostSplits;

Forest &ForestOf(World &w) {
  while (!w.forest) NewForest(w);
  return *w.forest;
}

// With a fault now and then.
HostTree TreeToAdd(Referee &r, Forest &f) {
  HostTree tree = f.AnyTree(kMostSplits);
  if (tree.nodes.size() > 1 && r.Corrupts(ROWPART_ERROR_DATA, "node 0: feature"))
    tree.nodes[0].split.feature = r.AnyOf({-1, f.features_});
  return tree;
}

void ReserveTrees(Referee &r, Forest &f) {
  const int64_t trees = r.Below(4), nodes = trees * kMostNodes;
  const int64_t values = r.Ranged("values", nodes * f.outputs_, 0, int64_t{1} << 48);
  r.Call(
      "forest_reserve", Latch::kIgnores,
      [&] {
        return rowpart_forest_reserve(f.handle.get(), trees, nodes, trees * kMostWords, values);
      },
      [&] { f.reserved_appends = trees; });
}

void Append(Referee &r, Forest &f) {
  const HostTree tree = TreeToAdd(r, f);
  const DeviceTree device(r.observer(), tree, f.tests_floats_);
  rowpart_append_options options{sizeof options, tree.output, nullptr};
  if (r.Spoils(ROWPART_ERROR_RANGE, "output")) options.output = f.outputs_ - tree.outputs + 1;
  const int before = r.allocations();
  const Outcome outcome = r.Call(
      "forest_append", Latch::kHeeds,
      [&] { return rowpart_forest_append(f.handle.get(), &device.view, &options); },
      [&] { f.trees_.push_back(tree); });
  if (outcome != kRefused && f.reserved_appends-- > 0)
    r.Require(r.allocations() == before, "an append to reserved room");
}

// A random tree's ids are its positions, so its splits by rising child are the records that make
// it.
void AppendSplits(Referee &r, Forest &f) {
  HostTree tree = f.AnyTree(kMostSplits);
  const auto ids = int64_t(tree.nodes.size());
  Splits records(ids / 2);
  for (rowpart_node &node : tree.nodes) {
    if (node.split.left != ROWPART_NO_NODE) records[node.split.left / 2] = node.split;
    node.depth = node.parent == ROWPART_NO_NODE ? 0 : tree.nodes[node.parent].depth + 1;
    node.gain = node.hessian = node.weight = node.value = 0;
  }
  const std::vector<float> values = f.RandomValues(ids * tree.outputs);
  std::fill(tree.values.begin(), tree.values.end(), 0.0f);
  tree.SetLeafValues(values.data());
  if (ids > 1 && r.Corrupts(ROWPART_ERROR_BATCH, "is already in use"))
    records.back().left = records.back().right;

  const Buffer<rowpart_split> device_records(r.observer(), records);
  const Buffer<uint32_t> device_words(r.observer(), tree.words);
  const Buffer<float> device_values(r.observer(), values);
  rowpart_batch batch{sizeof batch, ROWPART_MEMORY_HOST, records.data(),
                      ids / 2,      tree.words.data(),   int64_t(tree.words.size())};
  const float *passed = values.data();
  if (r.OneIn(2)) {
    batch.memory = ROWPART_MEMORY_DEVICE, passed = device_values.data();
    batch.splits = device_records.data(), batch.set_words = device_words.data();
  }
  passed = r.Needed(passed);
  const rowpart_append_options options{sizeof options, tree.output, nullptr};
  const Outcome outcome = r.Call(
      "forest_append_splits", Latch::kHeeds,
      [&] {
        return rowpart_forest_append_splits(f.handle.get(), &batch, passed, ids, tree.outputs,
                                            &options);
      },
      [&] { f.trees_.push_back(tree); });
  if (outcome != kRefused) --f.reserved_appends;
}

void SetLeafValues(Referee &r, Forest &f) {
  const auto trees = int64_t(f.trees_.size());
  const int64_t number = r.Between(0, trees);
  if (number == trees) r.Finds(ROWPART_ERROR_DATA, "outside its tree count");
  int32_t outputs = number < trees ? f.trees_[number].outputs : 1;
  if (r.Corrupts(ROWPART_ERROR_DATA, "output count")) ++outputs;
  const std::vector<float> values = f.RandomValues(int64_t{kMostNodes} * outputs);
  const Buffer<float> device(r.observer(), values);
  const int64_t ids = r.Ranged("id_count", kMostNodes, 1, ROWPART_MAX_NODES);
  const int64_t passed = number < trees && r.OneIn(2) ? number - trees : number;
  r.Call(
      "forest_set_leaf_values", Latch::kHeeds,
      [&] {
        return rowpart_forest_set_leaf_values(f.handle.get(), passed, device.data(), ids, outputs);
      },
      [&] { f.trees_[number].SetLeafValues(values.data()); });
}

void UploadTrees(Referee &r, Forest &f) {
  std::vector<HostTree> trees(r.Between(1, 6));
  for (HostTree &tree : trees) tree = TreeToAdd(r, f);
  HostTable arrays(trees);
  rowpart_forest_table table = arrays.View(f.tests_floats_);
  table.value_count = r.Ranged("value_count", table.value_count, 0, INT64_MAX);
  r.Call(
      "forest_upload", Latch::kReports,
      [&] { return rowpart_forest_upload(f.handle.get(), &table, nullptr); },
      [&] {
        f.trees_.insert(f.trees_.end(), trees.begin(), trees.end());
        f.reserved_appends = 0;
      });
}

void DownloadTrees(Referee &r, Forest &f) {
  HostTable arrays(HostTable(f.trees_).View());
  rowpart_forest_table table = arrays.View();
  if (table.node_count > 0 && r.Spoils(ROWPART_ERROR_RANGE, "node_count")) --table.node_count;
  r.Call(
      "forest_download", Latch::kReports,
      [&] { return rowpart_forest_download(f.handle.get(), &table); },
      [&] {
        r.Require(table.tree_count == int64_t(f.trees_.size()) && arrays.Trees() == f.trees_,
                  "the trees");
      },
      kDone | kReported);
}

// The forest's rows as floats or 32-bit bins, dense or with the missing ones left out.
struct StoredRows {
  StoredRows(Referee &r, const Forest &f, bool is_sparse) {
    Rows codes;
    Ids entry_columns, row_offsets{0};
    for (size_t i = 0; i < f.cells_.size(); ++i) {
      const auto value = float(f.cells_[i]);
      if (!is_sparse || !std::isnan(value)) {
        codes.push_back(std::isnan(value) ? Forest::kCodes : uint32_t(value));
        if (f.tests_floats_) std::memcpy(&codes.back(), &value, sizeof value);
        entry_columns.push_back(int32_t(i % f.features_));
      }
      if ((i + 1) % f.features_ == 0) row_offsets.push_back(int32_t(codes.size()));
    }
    rowpart_matrix_init(&matrix, elements.emplace(r.observer(), codes).data(),
                        f.tests_floats_ ? ROWPART_FLOAT_32 : ROWPART_BINS_32, f.rows(),
                        f.features_);
    matrix.missing_bin = Forest::kCodes, matrix.offset_type = ROWPART_I32;
    if (is_sparse) matrix.row_offsets = offsets.emplace(r.observer(), row_offsets).data();
    if (is_sparse) matrix.columns = columns.emplace(r.observer(), entry_columns).data();
  }

  std::optional<Buffer<uint32_t>> elements;
  std::optional<Buffer<int32_t>> offsets, columns;
  rowpart_matrix matrix;
};

}  // namespace

void NewForest(World &w) {
  Referee &r = w.r;
  const auto f = std::make_shared<Forest>();
  f->random_.seed(r.random());
  f->features_ = int(r.Between(1, 6)), f->outputs_ = r.AnyOf({1, 2, 5, 40});
  f->tests_floats_ = r.OneIn(2);
  const rowpart_forest_options options{sizeof options, f->outputs_, f->tests_floats_};
  const int64_t features = r.Ranged("features", f->features_, 0, INT32_MAX);
  rowpart_forest *made = nullptr;
  if (r.Call("forest_create", Latch::kIgnores, [&] {
        return rowpart_forest_create(r.context(), features, &options, &made);
      }) != kDone) {
    return r.Require(!made, "the handle");
  }
  f->handle.reset(made, rowpart_forest_destroy);
  w.forest = f;
}

void ChangeForest(World &w) {
  Forest &f = ForestOf(w);
  w.r.AnyOf({ReserveTrees, Append, Append, AppendSplits, SetLeafValues, UploadTrees,
             DownloadTrees})(w.r, f);
}

void Predict(World &w) {
  Referee &r = w.r;
  Forest &f = ForestOf(w);
  f.RandomRows(std::min<int64_t>(r.Size(), 600));
  const StoredRows stored(r, f, r.OneIn(2));
  const auto trees = int64_t(f.trees_.size());
  const int64_t first = r.OneIn(2) ? 0 : r.Between(0, trees);
  int64_t count = r.OneIn(2) ? trees - first : r.Between(0, trees - first);
  if (r.Corrupts(ROWPART_ERROR_DATA, "tree_count")) count = trees - first + 1;
  const rowpart_predict_options options{
      sizeof options, r.Ranged("first_tree", first, -INT32_MAX, INT32_MAX), count, NAN};
  Mirror<float> sums(r, "the predictions", std::vector<float>(f.rows() * f.outputs_, 0.3f));
  Mirror<int32_t> ids(r, "the leaves", Ids(f.rows() * count, -7));
  const rowpart_array predictions =
      rowpart_array_2d(sums.data(), ROWPART_F32, f.rows(), f.outputs_);
  rowpart_array leaves = rowpart_array_2d(ids.data(), ROWPART_I32, f.rows(), count);
  leaves.strides[0] = 1, leaves.strides[1] = f.rows();
  const bool wants_leaves = r.OneIn(2);
  Ids unwanted = ids.model;
  r.Call(
      "forest_predict", Latch::kHeeds,
      [&] {
        return rowpart_forest_predict(f.handle.get(), &stored.matrix, &options, &predictions,
                                      wants_leaves ? &leaves : nullptr);
      },
      [&] {
        f.WalkSerially(first, count, sums.model.data(),
                       (wants_leaves ? ids.model : unwanted).data());
      });
}

}  // namespace rowpart_test
