// A grower with several outputs, row counts and features by node, from its creation to its tree.
#include "model/world.h"
#include "tree/vector_fixture.h"

namespace rowpart_test {
namespace {

VectorSet AnySet(World &w, int outputs) {
  Referee &r = w.r;
  std::mt19937 random(r.random());
  const auto rows = int(r.Between(1, 60));
  VectorSet set = r.OneIn(3) ? RandomClassSet(w.set.features, rows, outputs, r.OneIn(2), random)
                             : RandomVectorSet(w.set.features, rows, outputs, random);
  set.seed = r.OneIn(4) ? 0 : r.random();
  set.bag.resize(r.OneIn(2) ? r.Between(1, rows) : 0);
  for (uint32_t &row : set.bag) row = uint32_t(r.Below(rows));
  set.mask.resize(r.OneIn(3) ? set.features.size() : 0);
  for (uint8_t &is_in : set.mask) is_in = !r.OneIn(3);
  return set;
}

rowpart_grower_options AnyOptions(World &w) {
  Referee &r = w.r;
  const Features &features = w.set.features;
  const bool is_monotone =
      std::any_of(features.begin(), features.end(), [](auto &f) { return f.monotone; });
  const int64_t entries = rowpart_layout_entries(w.layout.get());
  rowpart_grower_options options = Limits(int32_t(entries < 100 ? r.Between(0, 4) : 1));
  options.max_leaves = int32_t(r.OneIn(2) ? 0 : r.Between(1, 12));
  // Only a tree without limits makes a lone GPU wait.
  if (entries < 100 && r.OneIn(3)) options.max_depth = options.max_leaves = 0;
  options.policy = r.AnyOf({ROWPART_GROW_DEPTHWISE, ROWPART_GROW_LEAFWISE});
  options.eta = r.AnyOf({1.0f, 0.3f});
  options.rules = AnyRules(r);
  options.outputs = int32_t(is_monotone ? 1 : r.Between(1, 4));
  options.min_samples_leaf = r.AnyOf({0, 0, 1, 2, 5});
  options.negligible_gain = r.AnyOf({ROWPART_NEGLIGIBLE_GAIN, 0.0f, 0.5f});
  options.counts_rows = r.OneIn(4);
  options.colsample_bylevel = r.AnyOf({1.0f, 1.0f, 0.7f});
  options.colsample_bynode = r.AnyOf({1.0f, 1.0f, 0.5f, 0.25f});
  options.histogram_bytes =
      r.AnyOf({5, 9, 500}) * entries * (options.outputs + 1) * sizeof(rowpart_sums);
  if (is_monotone && r.Spoils(ROWPART_ERROR_UNSUPPORTED, "monotone")) options.outputs = 2;
  if (r.Spoils(ROWPART_ERROR_RANGE, "colsample_bynode")) options.colsample_bynode = 0;
  options.min_samples_leaf = r.Ranged("min_samples_leaf", options.min_samples_leaf, 0, INT64_MAX);
  return options;
}

void CorruptGradients(Referee &r, VectorSet &set) {
  const size_t row = set.Root().back();
  const std::string named = "row " + std::to_string(row);
  if (set.classes.empty() && r.Corrupts(ROWPART_ERROR_DATA, named + " is NaN"))
    set.gradients[row * set.outputs + r.Below(set.outputs)].hessian = NAN;
  if (!set.classes.empty() && r.Corrupts(ROWPART_ERROR_DATA, named + " has a class"))
    set.classes[row] = r.AnyOf({-1, set.outputs, INT32_MIN});
}

}  // namespace

void GrowVectorTree(World &w) {
  Referee &r = w.r;
  rowpart_grower_options options = AnyOptions(w);
  const int64_t offsets[] = {0, r.Between(0, 3), 5};
  int32_t members[5];
  for (int32_t &feature : members) feature = int32_t(r.Below(w.set.features.size()));
  options.interaction_group_count = r.AnyOf({0, 0, 1, 2});
  options.interaction_offsets = offsets;
  options.interaction_features = members;
  rowpart_grower *made = nullptr;
  if (r.Call("grower_create, vector",
             options.interaction_group_count ? Latch::kReports : Latch::kIgnores,
             [&] { return rowpart_grower_create(w.layout.get(), 60, &options, &made); }) != kDone) {
    return r.Require(!made, "the handle");
  }
  const std::shared_ptr<rowpart_grower> grower(made, rowpart_grower_destroy);

  VectorSet set = AnySet(w, options.outputs);
  CorruptGradients(r, set);
  DeviceVectorSet device(r.observer(), set);
  if (r.Spoils(ROWPART_ERROR_ARGUMENT, "outputs, but")) ++device.gradients.outputs;
  rowpart_tree view;
  rowpart_tree_init(&view);
  const bool waits = rowpart_grower_waits(made);
  const Outcome outcome = r.Call(waits ? "grow_tree, vector, waiting" : "grow_tree, vector",
                                 waits ? Latch::kReports : Latch::kHeeds,
                                 [&] { return rowpart_grow_tree(made, &device.view, &view); });
  if (!view.nodes) return;
  const VectorTree tree = VectorTreeOf(r.observer(), view);
  const VectorTree expected = outcome == kDone ? GrowVectorsSerially(set, options) : VectorTree{};
  r.Require(tree.nodes == expected.nodes, "the nodes");
  r.Require(tree.values == expected.values && tree.weights == expected.weights, "the vectors");
  r.Require(tree.row_counts == expected.row_counts, "the row counts");
}

}  // namespace rowpart_test
