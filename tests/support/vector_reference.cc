#include "support/vector_reference.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace rowpart_test {
namespace {

bool CountsRows(const rowpart_grower_options &options) {
  return options.counts_rows || options.min_samples_leaf > 1;
}

double Sum(const std::vector<double> &values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

rowpart_sums Sixteenths(const Side &side, size_t output) {
  return {int64_t(side.gradients[output] * 16), int64_t(side.hessians[output] * 16)};
}

struct Judge {
  const VectorSet &set;
  const rowpart_grower_options &options;
  BruteForce scalar;

  Side SideOf(const RowIds &rows) const {
    Side side{rows, std::vector<double>(set.outputs), std::vector<double>(set.outputs), {}};
    for (int output = 0; output < set.outputs; ++output) {
      for (const size_t row : rows) {
        side.gradients[output] += set.gradients[row * set.outputs + output].gradient;
        side.hessians[output] += set.gradients[row * set.outputs + output].hessian;
      }
      side.weights.push_back(scalar.Weight(Sixteenths(side, output)));
    }
    return side;
  }

  bool IsEmpty(const Side &side) const {
    if (CountsRows(options)) return side.rows.empty();
    const std::vector<double> zeros(set.outputs);
    return side.gradients == zeros && side.hessians == zeros;
  }

  double Score(const Side &side) const {
    const rowpart_split_rules &rules = options.rules;
    double score = 0;
    for (int output = 0; output < set.outputs; ++output) {
      const double pull = std::max(std::abs(side.gradients[output]) - rules.alpha, 0.0);
      const double mass = side.hessians[output] + rules.lambda, limit = rules.max_delta_step;
      if (side.hessians[output] <= 0) continue;
      score +=
          limit > 0 && pull > limit * mass ? limit * (2 * pull - limit * mass) : pull * pull / mass;
    }
    return score;
  }

  float Gain(const Side &all, const Side &left, const Side &right) const {
    if (set.outputs > 1) return float(Score(left) + Score(right) - Score(all));
    return scalar.Score(Sixteenths(left, 0)) + scalar.Score(Sixteenths(right, 0)) -
           scalar.Score(Sixteenths(all, 0));
  }

  bool IsLegal(const VectorSplit &split) const {
    for (const Side *side : {&split.left, &split.right}) {
      const double hessian = Sum(side->hessians) / set.outputs;
      if (hessian <= 0 || hessian < options.rules.min_child_weight) return false;
      if (int64_t(side->rows.size()) < options.min_samples_leaf) return false;
    }
    const float rise = split.right.weights[0] - split.left.weights[0];
    if (rise * float(set.features[split.test.feature].monotone) < 0) return false;
    return options.rules.gamma == 0 || split.gain >= options.rules.gamma;
  }

  float SortKey(const Side &all, const Side &code) const {
    if (set.outputs == 1) return scalar.SortingWeight(Sixteenths(code, 0));
    double product = 0;
    for (int k = 0; k < set.outputs; ++k)
      product +=
          scalar.SortingWeight(Sixteenths(all, k)) * scalar.SortingWeight(Sixteenths(code, k));
    return float(product);
  }

  // In the order of ties.
  void ListSplits(const Side &all, int32_t feature, std::vector<VectorSplit> &splits) const {
    const int count = set.features[feature].bins;
    const bool is_categorical = set.features[feature].categorical;
    const auto bin_of = [&](size_t row) { return set.bins[row * set.features.size() + feature]; };
    const auto rows_where = [&](auto test) {
      RowIds rows;
      for (const uint32_t row : all.rows) {
        if (test(bin_of(row))) rows.push_back(row);
      }
      return SideOf(rows);
    };
    const auto add = [&](int64_t bin, Codes codes, bool missing_left) {
      std::sort(codes.begin(), codes.end());
      const auto goes_left = [&](int code) {
        if (code == kMissing) return missing_left;
        return is_categorical ? !std::binary_search(codes.begin(), codes.end(), code) : code <= bin;
      };
      const uint32_t flags = (missing_left ? ROWPART_SPLIT_MISSING_LEFT : 0) |
                             (is_categorical ? ROWPART_SPLIT_CATEGORICAL : 0);
      VectorSplit split{{-1, -1, -1, feature, {bin}, flags, 0},
                        codes,
                        0,
                        rows_where(goes_left),
                        rows_where([&](int code) { return !goes_left(code); })};
      split.gain = Gain(all, split.left, split.right);
      if (IsLegal(split)) splits.push_back(split);
    };
    std::vector<Side> bins(count);
    for (int bin = 0; bin < count; ++bin) bins[bin] = rows_where([&](int b) { return b == bin; });
    const bool has_missing = !IsEmpty(rows_where([](int code) { return code == kMissing; }));

    if (!is_categorical) {
      for (int bin = 0; bin < count; ++bin) {
        if (!IsEmpty(bins[bin])) add(bin, {}, false);
      }
      for (int bin = count - 1; has_missing && bin >= 0; --bin) {
        if (!IsEmpty(bins[bin])) add(bin - 1, {}, true);
      }
    } else if (count < options.rules.max_cat_to_onehot) {
      for (int code = 0; code < count; ++code) {
        add(0, {code}, true);
        if (has_missing) add(0, {code}, false);
      }
    } else {
      Codes order(count);
      std::iota(order.begin(), order.end(), 0);
      std::stable_sort(order.begin(), order.end(),
                       [&](int a, int b) { return SortKey(all, bins[a]) < SortKey(all, bins[b]); });
      const int most = std::min(count, options.rules.max_cat_threshold) - 1;
      for (int n = 1; n <= most; ++n) {
        if (!IsEmpty(bins[order[n - 1]])) add(0, {order.begin(), order.begin() + n}, true);
      }
      for (int n = 1; n <= most; ++n) {
        if (!IsEmpty(bins[order[count - n]])) add(0, {order.begin(), order.end() - n}, false);
      }
    }
  }
};

// ---- Features by node. Models depend on the exact samples, so this pins them. ----

uint64_t Mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

uint64_t Hash(uint64_t seed, uint64_t value) {
  return Mix(Mix(seed) + (value + 1) * 0x9e3779b97f4a7c15);
}

Codes Sample(const Codes &features, float share, uint64_t key) {
  const size_t kept = std::max(1, int(share * double(features.size()) + 1e-4));
  if (kept >= features.size()) return features;
  int bits = 3;
  while (size_t{1} << 2 * bits < features.size()) ++bits;
  Codes sample(kept);
  for (uint32_t i = 0; i < features.size(); ++i) {
    uint32_t place = i;
    do {
      for (int round = 0; round < 8; ++round) {
        const uint32_t low = place % (1u << bits);
        place = low << bits | (place >> bits ^ uint32_t(Hash(key, 8 * low + round) >> (64 - bits)));
      }
    } while (place >= features.size());
    if (place < kept) sample[place] = features[i];
  }
  return sample;
}

bool MayInteract(const rowpart_grower_options &options, std::set<int32_t> path, int32_t feature) {
  if (!options.interaction_group_count || path.empty() || !path.insert(feature).second) return true;
  for (int i = 0; i < options.interaction_group_count; ++i) {
    const std::set<int32_t> group(
        options.interaction_features + options.interaction_offsets[i],
        options.interaction_features + options.interaction_offsets[i + 1]);
    if (std::includes(group.begin(), group.end(), path.begin(), path.end())) return true;
  }
  return false;
}

class VectorGrower {
 public:
  VectorGrower(const VectorSet &set, const rowpart_grower_options &options)
      : set_(set), options_(options) {}

  VectorTree Grow() {
    AddLeaf(ROWPART_NO_NODE, set_.Root(), {Mix(set_.seed), {}, {-INFINITY, INFINITY}});
    for (int leaves = 1; !open_.empty() && leaves != options_.max_leaves; ++leaves) {
      auto next = open_.begin();
      if (options_.policy == ROWPART_GROW_LEAFWISE) {
        next = std::max_element(open_.begin(), open_.end(),
                                [](auto &a, auto &b) { return a.best.gain < b.best.gain; });
      }
      const OpenLeaf leaf = *next;
      open_.erase(next);
      Split(leaf);
    }
    return tree_;
  }

 private:
  struct Path {
    uint64_t hash;
    std::set<int32_t> features;
    rowpart_interval interval;
  };
  struct OpenLeaf {
    int32_t id;
    VectorSplit best;
    Path path;
  };

  std::vector<uint8_t> Allowed(int depth, const Path &path) const {
    Codes features;
    for (int32_t i = 0; i < int32_t(set_.features.size()); ++i) {
      if (set_.mask.empty() || set_.mask[i]) features.push_back(i);
    }
    features = Sample(features, options_.colsample_bylevel, Hash(Mix(set_.seed) + 1, depth));
    std::vector<uint8_t> mask(set_.features.size());
    for (const int32_t feature : Sample(features, options_.colsample_bynode, path.hash))
      mask[feature] = MayInteract(options_, path.features, feature);
    return mask;
  }

  void AddLeaf(int32_t parent, const RowIds &rows, const Path &path) {
    const auto id = int32_t(tree_.nodes.size());
    const int32_t depth = id ? tree_.nodes[parent].record.depth + 1 : 0;
    const Side side = Judge{set_, options_, {options_.rules, {4, 4}, path.interval}}.SideOf(rows);
    tree_.nodes.push_back({{{id, -1, -1, 0, {}, 0, 0},
                            parent,
                            depth,
                            0,
                            float(Sum(side.hessians)),
                            side.weights[0],
                            side.weights[0] * options_.eta},
                           {}});
    for (int output = 0; set_.outputs > 1 && output < set_.outputs; ++output) {
      tree_.weights.push_back(side.weights[output]);
      tree_.values.push_back(side.weights[output] * options_.eta);
    }
    if (CountsRows(options_)) tree_.row_counts.push_back(int64_t(rows.size()));
    if (id && depth == options_.max_depth) return;
    const auto ranked = RankSerially(set_, rows, options_, Allowed(depth, path), path.interval);
    if (!ranked.empty() && ranked[0].gain > options_.negligible_gain)
      open_.push_back({id, ranked[0], path});
  }

  void Split(const OpenLeaf &leaf) {
    const VectorSplit &best = leaf.best;
    const auto first_child = int32_t(tree_.nodes.size());
    Node &node = tree_.nodes[leaf.id];
    node.record.split = best.test;
    node.record.split.node = leaf.id;
    node.record.split.left = first_child;
    node.record.split.right = first_child + 1;
    node.record.gain = best.gain;
    node.set = best.set;
    const int8_t monotone = set_.features[best.test.feature].monotone;
    for (const bool is_right : {false, true}) {
      Path path = leaf.path;
      path.hash = Hash(~path.hash, is_right);
      path.features.insert(best.test.feature);
      float &bound = (monotone > 0) == is_right ? path.interval.lowest : path.interval.highest;
      if (monotone) bound = (best.left.weights[0] + best.right.weights[0]) / 2;
      AddLeaf(leaf.id, (is_right ? best.right : best.left).rows, path);
    }
  }

  const VectorSet &set_;
  const rowpart_grower_options &options_;
  VectorTree tree_;
  std::vector<OpenLeaf> open_;  // by rising id
};

}  // namespace

RowIds VectorSet::Root() const {
  RowIds all(pairs.size());
  std::iota(all.begin(), all.end(), 0);
  return bag.empty() ? all : bag;
}

VectorSet RandomVectorSet(const Features &features, int rows, int outputs, std::mt19937 &random) {
  VectorSet set{RandomTrainingSet(features, rows, random), outputs};
  for (size_t row = 0; row < size_t(rows); ++row) {
    const bool is_zero = random() % 10 == 0;
    for (int output = 0; output < outputs; ++output) {
      const int bin = set.bins[row * features.size() + output % features.size()];
      const float signal = set.pairs[row].gradient + float((bin + output) % 5) / 4;
      const rowpart_pair pair{signal * float(1 + output % 3), float(random() % 20) / 16};
      set.gradients.push_back(is_zero ? rowpart_pair{} : pair);
    }
  }
  return set;
}

VectorSet RandomClassSet(const Features &features, int rows, int classes, bool is_weighted,
                         std::mt19937 &random) {
  VectorSet set{RandomTrainingSet(features, rows, random), classes};
  for (const rowpart_pair pair : set.pairs) {
    set.classes.push_back(int32_t(std::abs(pair.gradient * 2)) % classes);
    const float weight = is_weighted ? pair.hessian : 1;
    if (is_weighted) set.weights.push_back(weight);
    for (int output = 0; output < classes; ++output)
      set.gradients.push_back({output == set.classes.back() ? -weight : 0, weight});
  }
  return set;
}

std::vector<VectorSplit> RankSerially(const VectorSet &set, const RowIds &rows,
                                      const rowpart_grower_options &options,
                                      const std::vector<uint8_t> &mask, rowpart_interval interval) {
  const Judge judge{set, options, {options.rules, {4, 4}, interval}};
  const Side all = judge.SideOf(rows);
  std::vector<VectorSplit> splits;
  for (int32_t feature = 0; feature < int32_t(set.features.size()); ++feature) {
    if (mask.empty() || mask[feature]) judge.ListSplits(all, feature, splits);
  }
  std::stable_sort(splits.begin(), splits.end(), [](auto &a, auto &b) { return a.gain > b.gain; });
  return splits;
}

VectorTree GrowVectorsSerially(const VectorSet &set, const rowpart_grower_options &options) {
  return VectorGrower(set, options).Grow();
}

}  // namespace rowpart_test
