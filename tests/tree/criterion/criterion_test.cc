#include <cfloat>

#include "tree/criterion/serial_criterion.h"
#include "tree/histogram_fixture.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;
using Gains = std::vector<float>;
using Ids = std::vector<int32_t>;
using Scales = std::vector<rowpart_scale>;

constexpr float kOut = NAN;

template <class T>
bool SameElements(const std::vector<T> &a, const std::vector<T> &b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), SameBytes<T>);
}

std::vector<double> Hessians(const std::vector<rowpart_real_sums> &sums) {
  std::vector<double> hessians(sums.size());
  for (size_t i = 0; i < sums.size(); ++i) hessians[i] = sums[i].hessian;
  return hessians;
}

class CriterionTest : public GradientTest {
 protected:
  SerialSums Sum(const Features &features, const Sums &histograms, const Ids &nodes,
                 const Scales &scales = {{0, 0}}, bool counts_rows = false) {
    const auto layout = LayoutOf(features);
    const Buffer<rowpart_scale> scale(context(), scales);
    const Buffer<rowpart_sums> sums(context(), histograms);
    const Buffer<int32_t> ids(context(), nodes);
    const Buffer<rowpart_real_sums> left(context(), 2 * sums.size()), right(context(), left.size());
    const Buffer<uint8_t> flags(context(), 2 * nodes.size() * EntriesOf(features));
    rowpart_histograms batch;
    rowpart_histograms_init(&batch, layout.get(), scale.data(), sums.data(), int64_t(nodes.size()));
    batch.nodes = ids.data(), batch.outputs = int32_t(scales.size()),
    batch.counts_rows = counts_rows;
    Must(context(), rowpart_sum_splits(&batch, left.data(), nullptr, nullptr));
    Must(context(), rowpart_sum_splits(&batch, nullptr, right.data(), (bool *)flags.data()));
    return {left.Read(), right.Read(), flags.Read()};
  }

  SerialRanking Rank(const Features &features, const Gains &gains, const Ids &nodes, int64_t k,
                     bool shares_gains = false) {
    const auto layout = LayoutOf(features);
    const Buffer<float> tables(context(), gains);
    const Buffer<rowpart_candidate> candidates(context(), nodes.size() * k);
    const Buffer<int32_t> ids(context(), nodes), counts(context(), nodes.size()),
        indices(context(), candidates.size());
    const Buffer<uint32_t> words(context(),
                                 candidates.size() * rowpart_layout_set_words(layout.get()));
    const rowpart_gain_options options{sizeof options, ids.data(),     shares_gains,
                                       words.data(),   indices.data(), nullptr};
    Must(context(), rowpart_rank_gains(layout.get(), tables.data(), int64_t(nodes.size()), k,
                                       &options, candidates.data(), counts.data()));
    return {candidates.Read(), counts.Read(), indices.Read(), words.Read()};
  }

  // Of a few rows, so that many bins are empty. Odd features have missing values.
  void AddHistogram(const Features &features, int planes, Sums &histograms) {
    const size_t first = histograms.size(), entries = EntriesOf(features);
    histograms.resize(first + planes * entries);
    for (int rows = Below(30); rows > 0; --rows) {
      rowpart_sums *total = &histograms[first + Below(planes) * entries], *bins = total + 1;
      const rowpart_sums pair = {Below(5) - 2, 1 + Below(3)};
      *total = *total + pair;
      for (size_t i = 0; i < features.size(); bins += features[i++].bins) {
        rowpart_sums &bin = bins[Below(features[i].bins)];
        if (i % 2 == 0 || Below(4)) bin = bin + pair;
      }
    }
  }

  const Features mixed_ = {5, 6, Categorical(3), Categorical(40), 1, 1, 600, 257, Categorical(1)};
};
RUN_ON_EVERY_BACKEND(CriterionTest);

TEST_P(CriterionTest, SumsBothSidesOfEachSplit) {
  // The hessians name the bins, and 8 is missing from the first feature.
  const SerialSums got =
      Sum({3, Categorical(2)}, {{-6, 15}, {1, 1}, {0, 0}, {1, 6}, {0, 5}, {-6, 10}}, {0}, {{1, 0}});
  EXPECT_THAT(Hessians(got.left), ElementsAre(15, 1, 1, 7, 10, 5, 15, 8, 9, 9, 10, 5));
  EXPECT_THAT(Hessians(got.right), ElementsAre(0, 14, 14, 8, 5, 10, 0, 7, 6, 6, 5, 10));
  EXPECT_THAT(got.is_candidate, ElementsAre(0, 1, 0, 1, 0, 0, 0, 1, 0, 1, 1, 1));
  EXPECT_EQ(got.left[1].gradient, 0.5);
  EXPECT_EQ(got.right[1].gradient, -3.5);
}

TEST_P(CriterionTest, TakesEachSideFromExactSums) {
  const int64_t large = int64_t{1} << 61;
  const SerialSums got = Sum({2}, {{0, large + 1}, {0, large}, {0, 1}}, {0});
  EXPECT_EQ(got.right[1].hessian, 1);
}

TEST_P(CriterionTest, SumsEveryPlaneAsBruteForceDoes) {
  for (const int outputs : {1, 3, 1000}) {
    for (const bool counts_rows : {false, true}) {
      const Features features = outputs > 3 ? Features{3, Categorical(2)} : mixed_;
      const Ids nodes = {4, ROWPART_NO_NODE, 0};
      Scales scales(outputs);
      for (rowpart_scale &scale : scales) scale = {Below(80) - 40, Below(80) - 40};
      Scales by_plane = scales;
      by_plane.resize(outputs + counts_rows);
      Sums histograms;
      SerialSums wanted;
      for (const int32_t node : nodes) {
        const size_t first = histograms.size();
        AddHistogram(features, outputs + counts_rows, histograms);
        const Sums zeros(histograms.size() - first);
        wanted.Add(features, node == ROWPART_NO_NODE ? zeros.data() : &histograms[first], by_plane);
      }
      const SerialSums got = Sum(features, histograms, nodes, scales, counts_rows);
      EXPECT_TRUE(SameElements(got.left, wanted.left));
      EXPECT_TRUE(SameElements(got.right, wanted.right));
      EXPECT_EQ(got.is_candidate, wanted.is_candidate);
    }
  }
}

TEST_P(CriterionTest, BreaksTiesAsRankingDoes) {
  const SerialRanking got = Rank({3, Categorical(2)}, Gains(12, 1), {7}, 11);
  EXPECT_THAT(got.table_indices, ElementsAre(1, 2, 3, 9, 8, 7, 10, 4, 11, 5, 0));
  EXPECT_THAT(got.counts, ElementsAre(10));
  EXPECT_THAT(got.set_words, ElementsAre(0, 0, 0, 0, 0, 0, 1, 1, 2, 2, 0));
  const rowpart_split &only_missing_left = got.candidates[5].split;
  EXPECT_EQ(only_missing_left.node, 7);
  EXPECT_EQ(only_missing_left.bin, -1);
  EXPECT_EQ(only_missing_left.flags, ROWPART_SPLIT_MISSING_LEFT);
}

TEST_P(CriterionTest, RulesOutGainsThatAreNotFinite) {
  const SerialRanking got = Rank({3},
                                 {9, NAN, INFINITY, -FLT_MAX, 9, -0.0f, -INFINITY, 0, 9, -NAN, kOut,
                                  kOut, 9, kOut, kOut, kOut},
                                 {0, 1}, 4);
  EXPECT_THAT(got.table_indices, ElementsAre(7, 5, 3, 0, 0, 0, 0, 0));
  EXPECT_THAT(got.counts, ElementsAre(3, 0));
  EXPECT_EQ(got.candidates[4].split.node, ROWPART_NO_NODE);
}

TEST_P(CriterionTest, RanksAsAStableSortDoes) {
  const int64_t table = 2 * EntriesOf(mixed_);
  for (const int64_t k : {1, 2, 300, 5000}) {
    for (const bool shares_gains : {false, true}) {
      const Ids nodes = {ROWPART_NO_NODE, 9, 3, 4};
      Gains gains(shares_gains ? table : 4 * table);
      for (float &gain : gains) gain = Below(5) ? float(Below(50) - 25) : kOut;
      SerialRanking wanted;
      for (int i = 0; i < 4; ++i)
        wanted.Add(mixed_, &gains[shares_gains ? 0 : i * table], nodes[i], k);
      const SerialRanking got = Rank(mixed_, gains, nodes, k, shares_gains);
      EXPECT_EQ(got.table_indices, wanted.table_indices);
      EXPECT_EQ(got.counts, wanted.counts);
      EXPECT_EQ(got.set_words, wanted.set_words);
      EXPECT_TRUE(SameElements(got.candidates, wanted.candidates));
    }
  }
}

TEST_P(CriterionTest, GivesTheBuiltInRankingFromTheBuiltInGain) {
  BruteForce judge{};
  rowpart_split_rules_init(&judge.rules);
  judge.rules.max_cat_to_onehot = INT32_MAX;
  const auto score = [&](rowpart_real_sums sums) {
    return judge.Score({int64_t(sums.gradient), int64_t(sums.hessian)});
  };
  for (int run = 0; run < 10; ++run) {
    Sums histogram;
    AddHistogram(mixed_, 1, histogram);
    const SerialSums sums = Sum(mixed_, histogram, {0});
    Gains gains(sums.left.size(), kOut);
    for (size_t i = 0; i < gains.size(); ++i) {
      if (sums.is_candidate[i])
        gains[i] = score(sums.left[i]) + score(sums.right[i]) - score(sums.left[0]);
    }
    const SerialRanking got = Rank(mixed_, gains, {0}, int64_t(gains.size()));
    const Candidates wanted = judge.Rank(0, histogram.data(), mixed_);
    ASSERT_THAT(got.counts, ElementsAre(wanted.size()));
    for (size_t place = 0; place < wanted.size(); ++place) {
      const rowpart_candidate &full = wanted[place].record;
      ASSERT_EQ(Candidate::From(got.candidates[place], got.set_words),
                (Candidate{{full.split, {}, {}, full.gain, 0, 0, 0}, wanted[place].set}));
    }
  }
}

TEST_P(CriterionTest, SplitsALevelObliviouslyFromAGraph) {
  const auto layout = MakeLayout({2, 3});
  const auto partitioner = MakePartitioner(4);
  const Buffer<uint8_t> bins(context(), {0, 0, 0, 2, 1, 1, 1, 2});
  rowpart_matrix matrix;
  rowpart_matrix_init(&matrix, bins.data(), ROWPART_BINS_8, 4, 2);
  Split(partitioner.get(), 0, 1, 2, {1, 1, 0, 0});
  Buffer<float> gains(context(), Gains(12, kOut));
  const Buffer<int32_t> nodes(context(), {1, 2}), node_count(context(), Ids{3}),
      leaves(context(), 4);
  const Buffer<rowpart_candidate> winners(context(), 2);
  const Buffer<rowpart_split> splits(context(), 2);
  rowpart_gain_options options;
  rowpart_gain_options_init(&options);
  options.nodes = nodes.data(), options.shares_gains = true;
  rowpart_batch batch;
  rowpart_batch_init(&batch, splits.data(), 2, ROWPART_MEMORY_DEVICE);
  const auto level = [&] {
    EXPECT_OK(
        rowpart_rank_gains(layout.get(), gains.data(), 2, 1, &options, winners.data(), nullptr));
    EXPECT_OK(
        rowpart_make_splits(context(), winners.data(), 2, node_count.data(), 99, splits.data()));
    EXPECT_OK(rowpart_partitioner_split(partitioner.get(), &batch, &matrix));
    EXPECT_OK(rowpart_partitioner_row_leaves(partitioner.get(), leaves.data(), 4));
  };
  level();
  EXPECT_THAT(leaves.Read(), ElementsAre(1, 1, 2, 2));
  const auto replay = Capture(level);
  gains.Write({0, 0, 0, 1, 2});  // the second feature's bins up to 1 go left
  replay();
  EXPECT_THAT(leaves.Read(), ElementsAre(3, 4, 5, 6));
}

TEST_P(CriterionTest, RefusesBadArguments) {
  const auto layout = LayoutOf({Categorical(40)});
  const Buffer<float> gains(context(), 82);
  const Buffer<rowpart_candidate> best(context(), 1);
  rowpart_gain_options options;
  rowpart_gain_options_init(&options);
  const auto rank = [&](const float *tables, int64_t count, int64_t k) {
    return rowpart_rank_gains(layout.get(), tables, count, k, &options, best.data(), nullptr);
  };
  EXPECT_OK(rank(nullptr, 0, 1));
  EXPECT_TRUE(Refused(rank(nullptr, 1, 1), ROWPART_ERROR_ARGUMENT, "gains is NULL"));
  EXPECT_TRUE(Refused(rank(gains.data(), -1, 1), ROWPART_ERROR_RANGE, "count is -1"));
  EXPECT_TRUE(Refused(rank(gains.data(), 1, 0), ROWPART_ERROR_RANGE, "k is 0"));
  EXPECT_TRUE(Refused(rank(gains.data(), 1, 1), ROWPART_ERROR_ARGUMENT, "set_words is NULL"));
  options.set_words = reinterpret_cast<uint32_t *>(gains.data());
  EXPECT_TRUE(Refused(rank(gains.data(), 4, 1 << 29), ROWPART_ERROR_RANGE, "count * k is"));
  size_t bytes = 0;
  options.measure_scratch = &bytes;
  EXPECT_OK(rank(nullptr, 1000, 1));
  EXPECT_GE(bytes, sizeof(float) * 1000 * 80);

  const Buffer<rowpart_scale> scale(context(), 1);
  const Buffer<rowpart_real_sums> room(context(), 5 * size_t{41});
  rowpart_histograms batch;
  rowpart_histograms_init(&batch, layout.get(), scale.data(), (rowpart_sums *)room.data(), 1);
  for (const auto &[left, right] : {std::pair{40, 123}, {123, 40}, {41, 122}}) {
    EXPECT_TRUE(
        Refused(rowpart_sum_splits(&batch, room.data() + left, room.data() + right, nullptr),
                ROWPART_ERROR_ARGUMENT, "must not overlap"));
  }
  EXPECT_TRUE(Refused(rowpart_sum_splits(&batch, nullptr, nullptr, (bool *)room.data()),
                      ROWPART_ERROR_ARGUMENT, "must not overlap"));
  batch.count = 0;
  EXPECT_OK(Finished(rowpart_sum_splits(&batch, nullptr, nullptr, nullptr)));

  // These would hold 2^32 entries, which is 0 in 32 bits.
  const auto wide = MakeLayout({65535});
  rowpart_histograms_init(&batch, wide.get(), scale.data(), (rowpart_sums *)room.data(), 65536);
  EXPECT_TRUE(Refused(rowpart_sum_splits(&batch, room.data() + 123, nullptr, nullptr),
                      ROWPART_ERROR_ARGUMENT, "must not overlap"));
}

}  // namespace
}  // namespace rowpart_test
