#include "model/world.h"
#include "tree/grow_fixture.h"

namespace rowpart_test {
namespace {

constexpr int kMostFeatures = 5;

Feature AnyFeature(Referee &r) {
  const auto bins = int32_t(r.OneIn(40) ? r.AnyOf({40, 260}) : r.Between(1, 12));
  return r.OneIn(3) ? Categorical(bins) : Feature(bins, r.AnyOf<int8_t>({0, 0, 0, 1, -1}));
}

bool TryNewData(World &w) {
  Referee &r = w.r;
  Features features;
  int32_t bin_counts[kMostFeatures];
  bool categorical[kMostFeatures];
  int8_t monotone[kMostFeatures];
  const int64_t count = r.Between(1, kMostFeatures);
  for (int64_t i = 0; i < count; ++i) {
    const Feature &feature = features.emplace_back(AnyFeature(r));
    bin_counts[i] = feature.bins;
    categorical[i] = feature.categorical;
    monotone[i] = feature.monotone;
  }
  if (r.Spoils(ROWPART_ERROR_RANGE, "feature 0 has")) bin_counts[0] = ROWPART_MAX_BINS + 1;
  const rowpart_features described = {
      sizeof described, r.Ranged("count", count, 1, ROWPART_MAX_FEATURES),
      bin_counts,       categorical,
      monotone,         0};
  rowpart_layout *made = nullptr;
  if (r.Call("layout_create", Latch::kReports,
             [&] { return rowpart_layout_create(r.context(), &described, &made); }) != kDone) {
    r.Require(!made, "the handle");
    return false;
  }
  w.grower.reset();
  w.layout.reset(made, rowpart_layout_destroy);
  std::mt19937 random(r.random());
  w.set = RandomTrainingSet(features, int(r.Size()), random);
  w.device_set = std::make_shared<DeviceSet>(r.observer(), w.set);
  return true;
}

// With one worker there is nothing to add.
int ReduceAlone(void *, int64_t *, int64_t, rowpart_reduction, void *) { return 0; }

rowpart_grower_options AnyGrowerOptions(World &w) {
  Referee &r = w.r;
  // The reference is slow on a large tree of many rows or bins.
  const int64_t entries = rowpart_layout_entries(w.layout.get());
  const bool is_small = w.rows() <= 300 && entries < 100;
  rowpart_grower_options options = Limits(int32_t(is_small ? r.Between(0, 4) : r.Between(1, 2)));
  options.max_leaves = int32_t(r.OneIn(2) ? 0 : r.Between(1, 12));
  options.policy = r.AnyOf({ROWPART_GROW_DEPTHWISE, ROWPART_GROW_LEAFWISE});
  options.eta = r.AnyOf({1.0f, 0.3f});
  options.rules = AnyRules(r);
  options.histogram_bytes = r.AnyOf({5, 9, 40, 5000}) * entries * sizeof(rowpart_sums);
  if (r.OneIn(4)) options.reduce = ReduceAlone;
  return options;
}

// The faults that only the device can find, each in a row that the tree is grown on.
void CorruptSet(Referee &r, TrainingSet &set) {
  const uint32_t row = set.bag.empty() ? uint32_t(r.Below(set.pairs.size())) : set.bag[0];
  const std::string named = "row " + std::to_string(row);
  if (r.Corrupts(ROWPART_ERROR_DATA, named + " is NaN")) set.pairs[row].gradient = NAN;
  const bool reads_first = set.mask.empty() || set.mask[0];
  if (reads_first && r.Corrupts(ROWPART_ERROR_DATA, named + ": feature 0 has a bin"))
    set.bins[row * set.features.size()] = uint16_t(set.features[0].bins);
  if (!set.bag.empty() && r.Corrupts(ROWPART_ERROR_DATA, "outside their count"))
    set.bag.back() = r.AnyOf({uint32_t(set.pairs.size()), UINT32_MAX});
}

void RequireTree(World &w) {
  if (w.view.nodes) w.r.Require(NodesOf(w.r.observer(), w.view) == w.tree, "the tree");
}

void RequirePartitioner(World &w) {
  if (!w.partitioner) return;
  w.r.Require(w.serial.Matches(w.partitioner.get(), w.r.observer()));
  rowpart_device_view view;
  Must(w.r.context(), rowpart_partitioner_device_view(w.partitioner.get(), &view));
  w.r.Require(view.max_nodes == w.max_nodes, "max_nodes");
  w.r.RequireLatch(Download(w.r.observer(), view.latched, 1)[0]);
}

}  // namespace

World::World(Referee &referee) : r(referee), watch(referee, [this] { RequirePartitioner(*this); }) {
  while (!layout) TryNewData(*this);
  while (!partitioner) NewPartitioner(*this);
}

rowpart_split_rules AnyRules(Referee &r) {
  rowpart_split_rules rules;
  rowpart_split_rules_init(&rules);
  for (float *rule : {&rules.lambda, &rules.alpha, &rules.gamma, &rules.min_child_weight,
                      &rules.max_delta_step}) {
    if (r.OneIn(4)) *rule = r.AnyOf({0.0f, 0.25f, 2.0f});
  }
  rules.max_cat_to_onehot = r.AnyOf({0, 4, 4, INT32_MAX});
  rules.max_cat_threshold = r.AnyOf({0, 3, 64, INT32_MAX});
  rules.plain_category_order = r.OneIn(3);
  return rules;
}

void SpoilRules(Referee &r, rowpart_split_rules &rules) {
  if (r.Spoils(ROWPART_ERROR_RANGE, "lambda")) rules.lambda = r.AnyOf({-1.0f, NAN, INFINITY});
}

void NewData(World &w) {
  if (TryNewData(w)) NewPartitioner(w);
}

void NewGrower(World &w) {
  Referee &r = w.r;
  rowpart_grower_options options = AnyGrowerOptions(w);
  SpoilRules(r, options.rules);
  const int64_t max_rows = r.Ranged("max_rows", w.rows() + r.Below(3), 0, ROWPART_MAX_ROWS);
  rowpart_grower *made = nullptr;
  if (r.Call("grower_create", options.reduce ? Latch::kReports : Latch::kIgnores, [&] {
        return rowpart_grower_create(w.layout.get(), max_rows, &options, &made);
      }) != kDone) {
    return r.Require(!made, "the handle");
  }
  w.grower.reset(made, rowpart_grower_destroy);
  w.grower_options = options;
  w.grower_rows = max_rows;
  rowpart_tree_init(&w.view);
}

void GrowTree(World &w) {
  Referee &r = w.r;
  while (!w.grower) NewGrower(w);
  TrainingSet set = w.set;
  set.bag.resize(r.OneIn(2) ? r.Between(1, w.grower_rows) : 0);
  for (uint32_t &row : set.bag) row = uint32_t(r.Below(w.rows()));
  set.mask.resize(r.OneIn(3) ? set.features.size() : 0);
  for (uint8_t &is_in : set.mask) is_in = !r.OneIn(3);
  CorruptSet(r, set);

  DeviceSet device(r.observer(), set);
  device.view.pairs = r.Needed(device.view.pairs);
  if (!set.bag.empty())
    device.view.bag_count = r.Ranged("bag_count", device.view.bag_count, 0, w.grower_rows);
  const bool waits = rowpart_grower_waits(w.grower.get());
  const Outcome outcome =
      r.Call(waits ? "grow_tree, waiting" : "grow_tree", waits ? Latch::kReports : Latch::kHeeds,
             [&] { return rowpart_grow_tree(w.grower.get(), &device.view, &w.view); });
  if (outcome != kRefused)
    w.tree = outcome == kDone ? GrowSerially(set, w.grower_options) : Nodes{};
  RequireTree(w);
}

void ApplyTree(World &w) {
  Referee &r = w.r;
  while (!w.grower || !w.view.nodes) GrowTree(w);
  RequireTree(w);
  rowpart_tree view = w.view;
  if (w.tree.empty()) r.Finds(ROWPART_ERROR_DATA, "node count 0");
  if (w.tree.size() > 1 && r.Corrupts(ROWPART_ERROR_DATA, "node count"))
    view.max_nodes = int64_t(w.tree.size()) - 1;
  view.tests_floats = r.Spoils(ROWPART_ERROR_ARGUMENT, "tests_floats");
  const int64_t step = r.Between(1, 3), stride = r.Ranged("stride", step, 1, INT64_MAX / 4);
  Mirror<float> predictions(r, "the predictions", Floats(w.rows() * step, 0.3f));
  Mirror<int32_t> leaves(r, "the leaves", std::vector<int32_t>(w.rows(), -7));
  const rowpart_matrix *matrix = r.OneIn(2) ? &w.device_set->matrix : &w.device_set->columns;
  r.Call(
      "apply_tree", Latch::kHeeds,
      [&] {
        return rowpart_apply_tree(r.context(), &view, matrix, predictions.data(), stride,
                                  leaves.data());
      },
      [&] {
        for (int64_t row = 0; row < w.rows(); ++row) {
          leaves.model[row] = LeafOf(w.tree, w.set, row);
          predictions.model[row * step] += w.tree[leaves.model[row]].record.value;
        }
      });
}

}  // namespace rowpart_test
