#include "support/split_reference.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace rowpart_test {
namespace {

// A way to split one feature: its test, and the bins that go right.
struct Way {
  int64_t threshold;
  Codes right;
  bool missing_left;
};

Codes Range(int begin, int end) {
  Codes codes(end - begin);
  std::iota(codes.begin(), codes.end(), begin);
  return codes;
}

rowpart_sums SumOf(const rowpart_sums *bins, const Codes &codes) {
  rowpart_sums sums{};
  for (const int32_t code : codes) sums = sums + bins[code];
  return sums;
}

std::vector<Way> Thresholds(int count, bool has_missing) {
  std::vector<Way> ways;
  ways.reserve(2 * count + 1);
  for (int bin = 0; bin < count; ++bin) ways.push_back({bin, Range(bin + 1, count), false});
  for (int bin = count - 1; has_missing && bin >= -1; --bin)
    ways.push_back({bin, Range(bin + 1, count), true});
  return ways;
}

std::vector<Way> SingleCodes(int count, bool has_missing) {
  std::vector<Way> ways;
  for (int code = 0; code < count; ++code) {
    ways.push_back({0, {code}, true});
    if (has_missing) ways.push_back({0, {code}, false});
  }
  return ways;
}

std::vector<Way> SortedSets(const BruteForce &judge, const rowpart_sums *bins, int count) {
  Codes order = Range(0, count);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
    return judge.SortingWeight(bins[a]) < judge.SortingWeight(bins[b]);
  });
  std::vector<Way> ways;
  for (const bool missing_left : {true, false}) {
    for (int taken = 1; taken < std::min(count, judge.rules.max_cat_threshold); ++taken) {
      Codes right(order.begin(), order.begin() + (missing_left ? taken : count - taken));
      std::sort(right.begin(), right.end());
      ways.push_back({0, right, missing_left});
    }
  }
  return ways;
}

std::vector<Way> WithoutRepeats(const std::vector<Way> &ways, const rowpart_sums *bins) {
  std::vector<Way> kept;
  std::set<std::pair<bool, ptrdiff_t>> seen;  // the side, and how many filled bins go right
  for (const Way &way : ways) {
    const auto is_filled = [&](int bin) { return !(bins[bin] == rowpart_sums{}); };
    const ptrdiff_t filled = std::count_if(way.right.begin(), way.right.end(), is_filled);
    if (seen.insert({way.missing_left, filled}).second) kept.push_back(way);
  }
  return kept;
}

std::vector<Way> WaysOf(const BruteForce &judge, const Feature &feature, const rowpart_sums *bins,
                        bool has_missing) {
  if (!feature.categorical) return WithoutRepeats(Thresholds(feature.bins, has_missing), bins);
  if (feature.bins < judge.rules.max_cat_to_onehot) return SingleCodes(feature.bins, has_missing);
  return WithoutRepeats(SortedSets(judge, bins, feature.bins), bins);
}

rowpart_candidate Describe(const BruteForce &judge, rowpart_split split, rowpart_sums total,
                           rowpart_sums right) {
  const rowpart_sums left = total - right;
  const float gain =
      split.node < 0 ? 0 : judge.Score(left) + judge.Score(right) - judge.Score(total);
  return {split, left, right, gain, judge.Weight(total), judge.Weight(left), judge.Weight(right)};
}

bool IsLegal(const BruteForce &judge, const rowpart_candidate &c, int monotone) {
  const double lighter = std::min(judge.H(c.left_sums), judge.H(c.right_sums));
  if (monotone > 0 && c.left_weight > c.right_weight) return false;
  if (monotone < 0 && c.left_weight < c.right_weight) return false;
  if (judge.rules.gamma > 0 && c.gain < judge.rules.gamma) return false;
  return lighter > 0 && lighter >= judge.rules.min_child_weight && std::isfinite(c.gain);
}

}  // namespace

float BruteForce::FreeWeight(rowpart_sums sums) const {
  const double shrunk = std::copysign(std::max(std::abs(G(sums)) - rules.alpha, 0.0), G(sums));
  if (H(sums) <= 0 || shrunk == 0) return 0;
  const double limit = rules.max_delta_step > 0 ? rules.max_delta_step : INFINITY;
  return float(std::clamp(-shrunk / (H(sums) + rules.lambda), -limit, limit));
}

float BruteForce::Weight(rowpart_sums sums) const {
  return std::clamp(FreeWeight(sums), interval.lowest, interval.highest);
}

float BruteForce::SortingWeight(rowpart_sums sums) const {
  if (!rules.plain_category_order) return FreeWeight(sums);
  return H(sums) > 0 ? float(-G(sums) / H(sums)) : 0;
}

float BruteForce::Score(rowpart_sums sums) const {
  const float w = Weight(sums);
  if (H(sums) <= 0) return 0;
  return float(
      -(2 * G(sums) * w + (H(sums) + rules.lambda) * (w * w) + 2.0 * rules.alpha * std::abs(w)));
}

Candidate BruteForce::Unsplit(rowpart_sums total) const {
  return {Describe(*this, {-1, -1, -1, 0, {}, 0, 0}, total, {}), {}};
}

Candidates BruteForce::Rank(int32_t node, const rowpart_sums *histogram, const Features &features,
                            const std::vector<uint8_t> &mask) const {
  Candidates all;
  const rowpart_sums total = histogram[0], *bins = histogram + 1;
  for (int index = 0; index < int(features.size()); bins += features[index++].bins) {
    if (!mask.empty() && !mask[index]) continue;
    const Feature &feature = features[index];
    const rowpart_sums missing = total - SumOf(bins, Range(0, feature.bins));
    for (const Way &way : WaysOf(*this, feature, bins, !(missing == rowpart_sums{}))) {
      const uint32_t flags = (way.missing_left ? ROWPART_SPLIT_MISSING_LEFT : 0) |
                             (feature.categorical ? ROWPART_SPLIT_CATEGORICAL : 0);
      const rowpart_sums right =
          SumOf(bins, way.right) + (way.missing_left ? rowpart_sums{} : missing);
      const auto c =
          Describe(*this, {node, -1, -1, index, {way.threshold}, flags, 0}, total, right);
      if (IsLegal(*this, c, feature.monotone))
        all.push_back({c, feature.categorical ? way.right : Codes{}});
    }
  }
  std::stable_sort(all.begin(), all.end(),
                   [](auto &a, auto &b) { return a.record.gain > b.record.gain; });
  return all;
}

}  // namespace rowpart_test
