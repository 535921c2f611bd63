#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "histogram_fixture.h"

// Byte for byte, as the back ends promise.
static bool operator==(const rowpart_candidate &a, const rowpart_candidate &b) {
  const auto bytes = [](const auto &c) { return std::string_view((const char *)&c, sizeof c); };
  return bytes(a) == bytes(b);
}

static void PrintTo(const rowpart_candidate &c, std::ostream *out) {
  *out << "node " << c.split.node << " feature " << c.split.feature << " bin " << c.split.bin
       << " flags " << c.split.flags << " gain " << c.gain;
}

namespace rowpart_test {
namespace {

using Candidates = std::vector<rowpart_candidate>;

rowpart_rank_options Options(float lambda = 1, float alpha = 0, float min_child_weight = 1,
                             float max_delta_step = 0) {
  return {sizeof(rowpart_rank_options), lambda, alpha, min_child_weight, max_delta_step, nullptr};
}

rowpart_sums operator+(rowpart_sums a, rowpart_sums b) {
  return {a.gradient + b.gradient, a.hessian + b.hessian};
}
rowpart_sums operator-(rowpart_sums a, rowpart_sums b) {
  return {a.gradient - b.gradient, a.hessian - b.hessian};
}

// Lists every candidate in the order of ties, and sorts them stably.
struct BruteForce {
  rowpart_rank_options options;
  rowpart_scale scale;

  double G(rowpart_sums s) const { return std::ldexp(double(s.gradient), -scale.gradient_shift); }
  double H(rowpart_sums s) const { return std::ldexp(double(s.hessian), -scale.hessian_shift); }

  float Weight(rowpart_sums s) const {
    const double shrunk = std::copysign(std::max(std::abs(G(s)) - options.alpha, 0.0), G(s));
    if (H(s) <= 0 || shrunk == 0) return 0;
    const double limit = options.max_delta_step > 0 ? options.max_delta_step : INFINITY;
    return float(std::clamp(-shrunk / (H(s) + options.lambda), -limit, limit));
  }

  float Score(rowpart_sums s) const {
    const float w = Weight(s);
    if (H(s) <= 0) return 0;
    return float(
        -(2 * G(s) * w + (H(s) + options.lambda) * (w * w) + 2.0 * options.alpha * std::abs(w)));
  }

  rowpart_candidate Describe(rowpart_split split, rowpart_sums total, rowpart_sums left) const {
    const rowpart_sums right = total - left;
    const float gain = split.node < 0 ? 0 : Score(left) + Score(right) - Score(total);
    return {split, left, right, gain, Weight(total), Weight(left), Weight(right)};
  }

  bool IsLegal(const rowpart_candidate &c) const {
    const double lighter = std::min(H(c.left), H(c.right));
    return lighter > 0 && lighter >= options.min_child_weight && std::isfinite(c.gain);
  }

  Candidates Rank(int32_t node, const rowpart_sums *histogram,
                  const std::vector<int32_t> &bin_counts) const {
    Candidates all;
    const rowpart_sums total = histogram[0], *bins = histogram + 1;
    for (int feature = 0; feature < int(bin_counts.size()); bins += bin_counts[feature++]) {
      const int count = bin_counts[feature];
      const auto through = [&](int bin) {
        return std::accumulate(bins, bins + bin + 1, rowpart_sums{},
                               [](auto a, auto b) { return a + b; });
      };
      const rowpart_sums missing = total - through(count - 1);
      std::set<std::pair<bool, int>> seen;  // the side, and how many filled bins go left
      const auto offer = [&](int bin, bool missing_left) {
        const int filled = bin + 1 - int(std::count(bins, bins + bin + 1, rowpart_sums{}));
        const rowpart_split split{node, -1, -1, feature, {bin}, missing_left, 0};
        const auto c =
            Describe(split, total, through(bin) + (missing_left ? missing : rowpart_sums{}));
        if (seen.insert({missing_left, filled}).second && IsLegal(c)) all.push_back(c);
      };
      for (int bin = 0; bin < count; ++bin) offer(bin, false);
      if (missing == rowpart_sums{}) continue;
      for (int bin = count - 1; bin >= -1; --bin) offer(bin, true);
    }
    std::stable_sort(all.begin(), all.end(), [](auto &a, auto &b) { return a.gain > b.gain; });
    return all;
  }
};

class RankTest : public GradientTest {
 protected:
  rowpart_status Rank(const std::vector<int32_t> &bin_counts, const Sums &histograms,
                      const std::vector<int32_t> &nodes, int64_t k,
                      const rowpart_rank_options &options, rowpart_scale shifts = {0, 0}) {
    const auto layout = MakeLayout(bin_counts);
    const Buffer<rowpart_scale> scale(context(), std::vector{shifts});
    const Buffer<rowpart_sums> sums(context(), histograms);
    const Buffer<int32_t> ids(context(), nodes), counts(context(), nodes.size());
    const Buffer<rowpart_candidate> candidates(context(), nodes.size() * k);
    rowpart_histograms batch;
    rowpart_histograms_init(&batch, layout.get(), scale.data(), sums.data(), int64_t(nodes.size()));
    batch.nodes = ids.data();
    const rowpart_status status =
        Finished(rowpart_rank_splits(&batch, k, &options, candidates.data(), counts.data()));
    ranked_ = candidates.Read();
    counts_ = counts.Read();
    return status;
  }

  // Squared error from a margin of 0, with row i in bin i of each column; later rows are missing.
  rowpart_candidate Best(const std::vector<int> &labels, int bins,
                         const rowpart_rank_options &options = Options(), int columns = 1) {
    Sums histogram = {{-std::accumulate(labels.begin(), labels.end(), 0), int(labels.size())}};
    for (int i = 0; i < columns * bins; ++i) histogram.push_back({-labels[i % bins], 1});
    EXPECT_OK(Rank(std::vector(columns, bins), histogram, {0}, 1, options));
    return ranked_[0];
  }

  // Few rows and few values, so that empty bins and tied gains are common.
  Sums RandomHistogram(const std::vector<int32_t> &bin_counts, int64_t unit) {
    Sums histogram(std::accumulate(bin_counts.begin(), bin_counts.end(), 1));
    for (int rows = Below(60); rows > 0; --rows) {
      const rowpart_sums row{(Below(7) - 3) * unit, Below(3) * unit};
      histogram[0] = histogram[0] + row;
      for (size_t feature = 0, first = 1; feature < bin_counts.size();
           first += bin_counts[feature++]) {
        rowpart_sums &bin = histogram[first + Below(bin_counts[feature])];
        if (feature % 2 == 0 || Below(4)) bin = bin + row;
      }
    }
    return histogram;
  }

  void ExpectBruteForce(const std::vector<int32_t> &bin_counts, int count, int k,
                        const BruteForce &reference, int64_t unit) {
    Sums histograms;
    std::vector<int32_t> nodes, counts;
    Candidates expected;
    for (int i = 0; i < count; ++i) {
      const Sums histogram = RandomHistogram(bin_counts, unit);
      histograms.insert(histograms.end(), histogram.begin(), histogram.end());
      const bool is_skipped = i % 5 == 3;
      nodes.push_back(is_skipped ? ROWPART_NO_NODE : 100 - i);
      Candidates best;
      if (!is_skipped) best = reference.Rank(nodes[i], histogram.data(), bin_counts);
      counts.push_back(std::min(int(best.size()), k));
      const rowpart_sums total = is_skipped ? rowpart_sums{} : histogram[0];
      best.resize(k, reference.Describe({-1, -1, -1, 0, {}, 0, 0}, total, total));
      expected.insert(expected.end(), best.begin(), best.end());
    }
    ASSERT_OK(Rank(bin_counts, histograms, nodes, k, reference.options, reference.scale));
    EXPECT_EQ(counts_, counts);
    EXPECT_EQ(ranked_, expected);
  }

  Candidates ranked_;
  std::vector<int32_t> counts_;
};
RUN_ON_EVERY_BACKEND(RankTest);

auto Outcome(const rowpart_candidate &c) {
  return std::tuple(c.split.bin, c.split.flags, c.left_weight, c.right_weight);
}

constexpr uint32_t kMissingRight = 0, kMissingLeft = ROWPART_SPLIT_MISSING_LEFT;
const std::vector<int> kStep = {0, 0, 3, 3};

TEST_P(RankTest, GivesXGBoostsGainsToTheLastBit) {
  EXPECT_EQ(Outcome(Best(kStep, 4)), std::tuple(1, kMissingRight, 0, 2));
  EXPECT_EQ(ranked_[0].gain, 4.7999997f);
  EXPECT_EQ(Outcome(Best(kStep, 4, Options(1, 1))), std::tuple(1, kMissingRight, 0, 1.6666666f));
  EXPECT_EQ(ranked_[0].gain, 3.333333f);
  EXPECT_EQ(Outcome(Best(kStep, 4, Options(1, 0, 1, 1.5f))), std::tuple(1, kMissingRight, 0, 1.5f));
  EXPECT_EQ(ranked_[0].gain, 4.0499997f);
}

TEST_P(RankTest, WithNoLegalCandidateDescribesTheNodeItself) {
  EXPECT_EQ(Best(kStep, 4, Options(1, 0, 5)).weight, 1.2f);
  EXPECT_EQ(ranked_[0].split.node, ROWPART_NO_NODE);
  EXPECT_EQ(counts_[0], 0);
  ASSERT_OK(Rank({1}, {{-6, 4}, {0, 0}}, {0}, 1, Options()));  // every value is missing
  EXPECT_EQ(ranked_[0].weight, 1.2f);
  EXPECT_EQ(counts_[0], 0);
}

TEST_P(RankTest, ATieGoesToTheLowerFeatureAndThenToMissingRight) {
  EXPECT_EQ(Best(kStep, 4, Options(), 2).split.feature, 0);
  EXPECT_EQ(Outcome(Best({-1, 1, 0}, 2)), std::tuple(0, kMissingRight, -0.5f, 0.33333334f));
}

TEST_P(RankTest, SendsMissingValuesLeftWhereThatIsBetter) {
  EXPECT_EQ(Outcome(Best({0, 3, 3, 0}, 3)), std::tuple(0, kMissingLeft, 0, 2));
}

TEST_P(RankTest, DropsALightChildBeforeRanking) {
  EXPECT_EQ(Best({10, 0, 0, 0}, 4, Options(1, 0, 2)).split.bin, 1);
  EXPECT_EQ(ranked_[0].gain, 13.333332f);
}

TEST_P(RankTest, OffersNoSideWithoutWeight) {
  ASSERT_OK(Rank({4}, {{4, 2}, {5, 0}, {-3, 0}, {1, 1}, {1, 1}}, {0}, 20, Options(1, 0, 0)));
  EXPECT_EQ(counts_[0], 1);
  EXPECT_EQ(ranked_[0].split.bin, 2);
}

TEST_P(RankTest, DropsAGainThatOverflows) {
  ASSERT_OK(Rank({2}, {{0, 2}, {1, 1}, {-1, 1}}, {0}, 1, Options(), {-100, 0}));
  EXPECT_EQ(counts_[0], 0);
}

TEST_P(RankTest, EqualsBruteForce) {
  for (const auto &options : {Options(), Options(0, 0, 0), Options(2.5f, 0.7f, 6, 0.4f)}) {
    for (const int k : {1, 7, 200}) {
      ExpectBruteForce({5, 12, 1, 1, 40, 2}, 12, k, {options, {3, 3}}, 8);
    }
  }
}

TEST_P(RankTest, EqualsBruteForceWhereTheSumOverAllFeaturesWraps) {
  ExpectBruteForce(std::vector(70, 33), 4, 300, {Options(), {52, 54}}, (int64_t{1} << 54) + 12345);
}

TEST_P(RankTest, NamesABadArgument) {
  const auto rank = [&](int k, const auto &options) { return Rank({1}, Sums(2), {0}, k, options); };
  EXPECT_TRUE(Refused(rank(0, Options()), ROWPART_ERROR_RANGE, "k is 0"));
  EXPECT_TRUE(Refused(rank(1, Options(-1)), ROWPART_ERROR_RANGE, "lambda is -1"));
  EXPECT_TRUE(Refused(rank(1, Options(1, NAN)), ROWPART_ERROR_RANGE, "alpha is nan"));
}

TEST_P(RankTest, MeasuredScratchIsEnough) {
  size_t bytes = 0;
  rowpart_rank_options measuring = Options();
  measuring.measure_scratch = &bytes;
  ASSERT_OK(Rank({50}, Sums(51), {0}, 3, measuring));
  ASSERT_OK(rowpart_reserve_scratch(context(), bytes));
  const size_t reserved = context().device_bytes();
  ASSERT_OK(Rank({50}, Sums(51), {0}, 3, Options()));
  EXPECT_EQ(context().device_bytes(), reserved);
}

// From the gradients to the ranked candidates of the root's children, with no wait in between.
TEST_P(RankTest, ALevelReplaysAsAGraphOnNewGradients) {
  const auto layout = MakeLayout({4});
  const auto partitioner = MakePartitioner(4);
  const Buffer<uint8_t> bins(context(), {0, 1, 2, 3});
  Buffer<rowpart_pair> pairs(context(), Pairs(4, {1, 1}));
  const Buffer<rowpart_exponent_counts> exponents(context(), 1);
  const Buffer<rowpart_scale> scale(context(), 1);
  const Buffer<rowpart_sums> sums(context(), 3 * 5);
  const Buffer<rowpart_candidate> best(context(), 3);
  rowpart_matrix matrix;
  rowpart_matrix_init(&matrix, bins.data(), ROWPART_BINS_8, 4, 1);
  const Buffer<int32_t> nodes(context(), {0, 1, 2});
  const auto batch = [&](int first, int count) {
    rowpart_histograms some;
    rowpart_histograms_init(&some, layout.get(), scale.data(), sums.data() + 5 * first, count);
    some.nodes = nodes.data() + first;
    return some;
  };
  const rowpart_histograms root = batch(0, 1), left = batch(1, 1), right = batch(2, 1),
                           all = batch(0, 3);
  const rowpart_split first_row_left{0, 1, 2, 0, {0}, 0, 0};
  rowpart_batch split;
  rowpart_batch_init(&split, &first_row_left, 1, ROWPART_MEMORY_HOST);

  const auto level = [&] {
    EXPECT_OK(rowpart_partitioner_reset(partitioner.get(), 4, 0));
    EXPECT_OK(rowpart_count_exponents(partitioner.get(), pairs.data(), 4, exponents.data()));
    EXPECT_OK(rowpart_choose_scale(context(), exponents.data(), scale.data()));
    EXPECT_OK(rowpart_build_histograms(&root, partitioner.get(), &matrix, pairs.data()));
    EXPECT_OK(rowpart_partitioner_split(partitioner.get(), &split, &matrix));
    EXPECT_OK(rowpart_build_histograms(&left, partitioner.get(), &matrix, pairs.data()));
    EXPECT_OK(rowpart_subtract_histograms(&right, root.sums, 1, nullptr, left.sums));
    EXPECT_OK(rowpart_rank_splits(&all, 1, nullptr, best.data(), nullptr));
  };
  level();
  const int allocations = context().allocations();
  const auto replay = Capture(level);
  for (const float size : {1.0f, 0x1p-40f}) {
    pairs.Write({{0, 1}, {0, 1}, {-3 * size, 1}, {-3 * size, 1}});
    replay();
    const Candidates found = best.Read();
    EXPECT_EQ(found[0].gain, 4.7999997f * size * size);
    EXPECT_EQ(found[1].split.node, ROWPART_NO_NODE);
    EXPECT_EQ(Outcome(found[2]), std::tuple(1, kMissingRight, 0, 2 * size));
  }
  EXPECT_EQ(context().allocations(), allocations);
}

}  // namespace
}  // namespace rowpart_test
