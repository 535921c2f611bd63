#include <algorithm>
#include <numeric>
#include <set>

#include "tree/histogram_fixture.h"

namespace rowpart_test {
namespace {

rowpart_rank_options Options(float lambda = 1, float alpha = 0, float min_child_weight = 1,
                             float max_delta_step = 0) {
  rowpart_rank_options options;
  rowpart_rank_options_init(&options);
  options.rules.lambda = lambda;
  options.rules.alpha = alpha;
  options.rules.min_child_weight = min_child_weight;
  options.rules.max_delta_step = max_delta_step;
  return options;
}

void KeepBestOfEachFeature(Candidates &ranked) {
  std::set<int32_t> seen;
  const auto is_later = [&](const Candidate &c) {
    return !seen.insert(c.record.split.feature).second;
  };
  ranked.erase(std::remove_if(ranked.begin(), ranked.end(), is_later), ranked.end());
}

class RankTest : public GradientTest {
 protected:
  rowpart_status Rank(const Features &features, const Sums &histograms,
                      const std::vector<int32_t> &nodes, int64_t k, rowpart_rank_options options,
                      rowpart_scale shifts = {0, 0}) {
    const auto layout = LayoutOf(features);
    const Buffer<rowpart_scale> scale(context(), std::vector{shifts});
    const Buffer<rowpart_sums> sums(context(), histograms);
    const Buffer<int32_t> ids(context(), nodes), counts(context(), nodes.size());
    const Buffer<rowpart_candidate> candidates(context(), nodes.size() * k);
    const Buffer<uint32_t> sets(context(),
                                candidates.size() * rowpart_layout_set_words(layout.get()));
    const Buffer<uint8_t> mask(context(), mask_);
    const Buffer<rowpart_interval> intervals(context(), intervals_);
    options.set_words = sets.data();
    if (!mask_.empty()) options.feature_mask = mask.data();
    if (!intervals_.empty()) options.intervals = intervals.data();
    rowpart_histograms batch;
    rowpart_histograms_init(&batch, layout.get(), scale.data(), sums.data(), int64_t(nodes.size()));
    batch.nodes = ids.data();
    const rowpart_status status =
        Finished(rowpart_rank_splits(&batch, k, &options, candidates.data(), counts.data()));
    ranked_ = candidates.Read();
    sets_ = sets.Read();
    counts_ = counts.Read();
    return status;
  }

  // Squared error from a margin of 0, with row i in bin i of each column; later rows are missing.
  rowpart_candidate Best(const std::vector<int> &labels, int bins,
                         const rowpart_rank_options &options = Options(), int columns = 1) {
    Sums histogram = {{-std::accumulate(labels.begin(), labels.end(), 0), int(labels.size())}};
    for (int i = 0; i < columns * bins; ++i) histogram.push_back({-labels[i % bins], 1});
    EXPECT_OK(Rank(Features(columns, bins), histogram, {0}, 1, options));
    return ranked_[0];
  }

  // Few values, so that tied gains are common; with few rows, so are empty bins.
  Sums RandomHistogram(const Features &features, int64_t unit) {
    Sums histogram(1);
    for (const Feature &feature : features) histogram.resize(histogram.size() + feature.bins);
    for (int rows = Below(most_rows_); rows > 0; --rows) {
      const rowpart_sums row{(Below(7) - 3) * unit, Below(3) * unit};
      histogram[0] = histogram[0] + row;
      for (size_t feature = 0, first = 1; feature < features.size();
           first += features[feature++].bins) {
        rowpart_sums &bin = histogram[first + Below(features[feature].bins)];
        if (feature % 2 == 0 || Below(4)) bin = bin + row;
      }
    }
    return histogram;
  }

  void ExpectBruteForce(const Features &features, int count, int k,
                        const rowpart_rank_options &options, rowpart_scale scale = {3, 3},
                        int64_t unit = 8) {
    Sums histograms;
    std::vector<int32_t> nodes, counts;
    Candidates expected, found;
    for (int i = 0; i < count; ++i) {
      const Sums histogram = RandomHistogram(features, unit);
      histograms.insert(histograms.end(), histogram.begin(), histogram.end());
      const bool is_skipped = i % 5 == 3;
      nodes.push_back(is_skipped ? ROWPART_NO_NODE : 100 - i);
      BruteForce reference{options.rules, scale};
      if (!intervals_.empty() && !is_skipped) reference.interval = intervals_[i];
      Candidates best;
      if (!is_skipped) best = reference.Rank(nodes[i], histogram.data(), features, mask_);
      if (options.best_of_each_feature) KeepBestOfEachFeature(best);
      counts.push_back(std::min(int(best.size()), k));
      best.resize(k, reference.Unsplit(is_skipped ? rowpart_sums{} : histogram[0]));
      expected.insert(expected.end(), best.begin(), best.end());
    }
    ASSERT_OK(Rank(features, histograms, nodes, k, options, scale));
    for (const rowpart_candidate &stored : ranked_) found.push_back(Candidate::From(stored, sets_));
    EXPECT_EQ(counts_, counts);
    EXPECT_EQ(found, expected);
  }

  int most_rows_ = 60;
  std::vector<uint8_t> mask_;
  std::vector<rowpart_interval> intervals_;
  std::vector<rowpart_candidate> ranked_;
  std::vector<uint32_t> sets_;
  std::vector<int32_t> counts_;
};
RUN_ON_EVERY_BACKEND(RankTest);

auto Outcome(const rowpart_candidate &c) {
  return std::tuple(c.split.bin, c.split.flags, c.left_weight, c.right_weight);
}

constexpr uint32_t kMissingRight = 0, kMissingLeft = ROWPART_SPLIT_MISSING_LEFT;
const std::vector<int> kStep = {0, 0, 3, 3};

TEST_P(RankTest, EachHistogramCanHaveItsOwnMask) {
  const Sums one = {{0, 2}, {-4, 1}, {4, 1}, {-4, 1}, {4, 1}};
  Sums both = one;
  both.insert(both.end(), one.begin(), one.end());
  mask_ = {0, 1, 9, 1, 0};
  rowpart_rank_options options = Options();
  options.feature_mask_stride = 3;
  ASSERT_OK(Rank({2, 2}, both, {0, 1}, 1, options));
  EXPECT_EQ(ranked_[0].split.feature, 1);
  EXPECT_EQ(ranked_[1].split.feature, 0);
}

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

// A CPU rules out four thresholds at once, while their sums are below 2^51 and the total's below
// 2^52.
TEST_P(RankTest, EqualsBruteForceAtAnySizeOfSums) {
  for (const int bits : {3, 44, 46, 47, 48, 49, 50, 54}) {
    for (const int k : {1, 30}) {
      SCOPED_TRACE(testing::Message() << bits << " bits, k " << k);
      ExpectBruteForce({3, 4, 5, 7, 8, 33, 64}, 12, k, Options(1, 0, 3), {bits, bits},
                       int64_t{1} << bits);
    }
  }
}

TEST_P(RankTest, DropsAGainThatOverflows) {
  ASSERT_OK(Rank({2}, {{0, 2}, {1, 1}, {-1, 1}}, {0}, 1, Options(), {-100, 0}));
  EXPECT_EQ(counts_[0], 0);
}

TEST_P(RankTest, EqualsBruteForce) {
  for (const auto &options : {Options(), Options(0, 0, 0), Options(2.5f, 0.7f, 6, 0.4f)}) {
    for (const int k : {1, 7, 200}) {
      ExpectBruteForce({5, 12, 1, 1, 40, 2}, 12, k, options);
    }
  }
}

TEST_P(RankTest, EqualsBruteForceForThousandsOfPlaces) {
  most_rows_ = 3000;
  ExpectBruteForce(Features(20, 100), 3, ROWPART_BLOCK_SELECT_MAX_K + 1, Options());
}

TEST_P(RankTest, EqualsBruteForceOnSumsPastTheBitsOfADouble) {
  ExpectBruteForce(Features(70, 33), 4, 300, Options(), {52, 54}, (int64_t{1} << 54) + 12345);
}

TEST_P(RankTest, EqualsBruteForceOnCategoriesAndLongFeatures) {
  const Features features = {Categorical(3),
                             Categorical(3),
                             Categorical(1),
                             Categorical(4),
                             Categorical(33),
                             Categorical(700),
                             257,
                             600};
  rowpart_rank_options options = Options();
  for (const auto &[to_onehot, threshold, rows] :
       {std::tuple(4, 64, 60), {0, 150, 2000}, {1000, 64, 900}, {4, 1, 60}}) {
    options.rules.max_cat_to_onehot = to_onehot;
    options.rules.max_cat_threshold = threshold;
    most_rows_ = rows;
    for (const int k : {1, 400}) ExpectBruteForce(features, 2, k, options);
  }
}

TEST_P(RankTest, EqualsBruteForceUnderConstraintsGammaAndAMask) {
  const Features features = {{9, 1}, {12, -1}, 20, Categorical(9), {40, 1}, {7, -1}};
  intervals_ = {
      {-INFINITY, INFINITY}, {0.1f, INFINITY}, {-INFINITY, -0.2f}, {1, 2}, {-0.3f, 0.25f}};
  mask_ = {1, 1, 0, 7, 1, 1};
  rowpart_rank_options options = Options();
  for (const float gamma : {0.0f, 2.0f}) {
    options.rules.gamma = gamma;
    for (const int k : {1, 4, 90}) {
      for (const bool each : {false, true}) {
        options.best_of_each_feature = each;
        ExpectBruteForce(features, 5, k, options);
      }
    }
  }
}

TEST_P(RankTest, ALayoutRefusesAConstraintWithoutMeaning) {
  const int32_t bins = 5;
  const bool categorical = true;
  int8_t monotone = 2;
  const rowpart_features features{sizeof features, 1, &bins, &categorical, &monotone, 0};
  rowpart_layout *layout;
  const auto create = [&] { return rowpart_layout_create(context(), &features, &layout); };
  EXPECT_TRUE(Refused(create(), ROWPART_ERROR_RANGE, "feature 0 has the monotone constraint 2"));
  monotone = 1;
  EXPECT_TRUE(Refused(create(), ROWPART_ERROR_ARGUMENT, "feature 0 is categorical"));
}

TEST_P(RankTest, RefusesBinsWhoseHessiansExceedTheTotal) {
  const Sums good = {{0, 4}, {-2, 2}, {2, 2}, {-2, 1}, {2, 3}},
             bad = {{0, 4}, {-2, 2}, {2, 2}, {-2, 2}, {2, 3}};
  Sums three = good;
  for (int copy = 0; copy < 2; ++copy) three.insert(three.end(), bad.begin(), bad.end());
  rowpart_rank_options options = Options();
  for (const Feature &second : {Feature(2), Categorical(2)}) {
    for (const int k : {1, 5}) {
      EXPECT_TRUE(Refused(
          Rank({2, second}, three, {0, 1, 2}, k, options), ROWPART_ERROR_DATA,
          "histogram 1: feature 1 has bins whose hessians add up to more than the total, 4"));
      EXPECT_THAT(counts_, testing::Each(int32_t(0xA5A5A5A5)));
    }
  }
  EXPECT_OK(Rank({2, 2}, three, {0, ROWPART_NO_NODE, ROWPART_NO_NODE}, 1, options));
  options.negative_hessians = true;
  EXPECT_OK(Rank({2, 2}, three, {0, 1, 2}, 1, options));
  EXPECT_THAT(counts_, testing::Each(1));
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
    const auto found = best.Read();
    EXPECT_EQ(found[0].gain, 4.7999997f * size * size);
    EXPECT_EQ(found[1].split.node, ROWPART_NO_NODE);
    EXPECT_EQ(Outcome(found[2]), std::tuple(1, kMissingRight, 0, 2 * size));
  }
  EXPECT_EQ(context().allocations(), allocations);
}

}  // namespace
}  // namespace rowpart_test
