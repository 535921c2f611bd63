#include <algorithm>
#include <cfloat>
#include <map>
#include <numeric>
#include <thread>

#include "tree/binning/binning_fixture.h"
#include "tree/meeting.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Floats Rising(size_t count, float first = 0) {
  Floats values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Floats Joined(Floats first, const Floats &second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Each bin's distinct values, with their weights.
using BinContents = std::vector<std::map<float, double>>;

BinContents ContentsOf(const Floats &cuts, const Floats &values, const Floats &weights = {}) {
  BinContents bins(cuts.size());
  for (size_t row = 0; row < values.size(); ++row) {
    const double weight = weights.empty() ? 1 : weights[row];
    if (std::isnan(values[row]) || weight == 0) continue;
    bins.at(std::upper_bound(cuts.begin(), cuts.end(), values[row]) - cuts.begin())[values[row]] +=
        weight;
  }
  return bins;
}

class CutsTest : public BinningTest {
 protected:
  Floats CutsOf(const Floats &values, int32_t max_bin = 256, const Floats &weights = {}) {
    return ValuesOf(Find({values}, CutOptions(max_bin), weights))[0];
  }

  testing::AssertionResult IsRefused(const Columns &columns, const rowpart_cuts_options &options,
                                     const Floats &weights, rowpart_status status,
                                     const std::string &words) {
    Cuts cuts = NoCuts();
    return Refused(
        TryFind(context(), DeviceColumns(context(), columns).array, options, weights, cuts), status,
        words);
  }

  struct Outcome {
    rowpart_status status;
    std::string message;
    Columns cuts;
    std::vector<bool> has_missing;
  };

  // Worker w has the rows from ends[w - 1] to ends[w], and the options given[w].
  std::vector<Outcome> Together(const Columns &columns, const Floats &weights,
                                const std::vector<int> &ends,
                                const std::vector<rowpart_cuts_options> &given) {
    Meeting meeting(ends.size(), on_gpu());
    std::vector<Outcome> outcomes(ends.size());
    std::vector<std::thread> threads;
    for (size_t w = 0; w < ends.size(); ++w) {
      threads.emplace_back([&, w] {
        const auto shard = [&](const Floats &all) {
          return all.empty() ? all
                             : Floats(all.begin() + (w ? ends[w - 1] : 0), all.begin() + ends[w]);
        };
        Columns own;
        for (const Floats &column : columns) own.push_back(shard(column));
        const Context own_context(GetParam());
        rowpart_cuts_options options = given[w];
        options.reduce = Meeting::Hook;
        options.reduce_state = &meeting;
        Cuts cuts = NoCuts();
        Outcome &outcome = outcomes[w];
        outcome.status = TryFind(own_context, DeviceColumns(own_context, own).array, options,
                                 shard(weights), cuts);
        outcome.message = own_context.error();
        if (!cuts) return;
        outcome.cuts = ValuesOf(cuts);
        outcome.has_missing.assign(TableOf(cuts).has_missing,
                                   TableOf(cuts).has_missing + own.size());
      });
    }
    for (std::thread &thread : threads) thread.join();
    return outcomes;
  }
};
RUN_ON(CutsTest, kCpuOneThread, kCpuThreeThreads, kCuda);

TEST_P(CutsTest, KnownAnswers) {
  EXPECT_THAT(CutsOf({5, 1, NAN, 2, 1}), ElementsAre(2, 5, 10.00001f));
  EXPECT_THAT(CutsOf({0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6}, 4), ElementsAre(1, 3, 5, 12.00001f));
  EXPECT_THAT(CutsOf({3, 1, 2}, 1), ElementsAre(6.00001f));
  EXPECT_THAT(CutsOf({NAN, NAN}), ElementsAre(1e-5f));
  EXPECT_THAT(CutsOf({}), ElementsAre(1e-5f));
  EXPECT_THAT(CutsOf({1, 2}, 256, {0, 0}), ElementsAre(1e-5f));
  EXPECT_THAT(CutsOf({-FLT_MAX, FLT_MAX}), ElementsAre(FLT_MAX, INFINITY));
  EXPECT_THAT(CutsOf({-3, -2, 3e38f}), ElementsAre(-2, 3e38f, FLT_MAX));
  const Floats zeros = CutsOf({-1, -0.0f, 0, -0.0f});
  ASSERT_THAT(zeros, ElementsAre(0, 1e-5f));
  EXPECT_FALSE(std::signbit(zeros[0]));
}

TEST_P(CutsTest, ValuesWithNoTiesAreCutAtEvenlySpacedRanks) {
  for (const size_t rows : {257, 511, 1000, 70001}) {
    const Floats rising = Rising(rows);
    Floats values = rising, expected;
    std::shuffle(values.begin(), values.end(), random_);
    for (size_t i = 1; i < 256; ++i) expected.push_back(rising[i * rows / 256]);
    expected.push_back(float(rows - 1) + (float(rows - 1) + 1e-5f));
    EXPECT_EQ(CutsOf(values), expected) << rows;
  }
}

TEST_P(CutsTest, AColumnOfNearlyAllZerosUsesItsBinsOnTheRest) {
  const Floats values = Joined(Floats(80000, 0), Rising(300, 1));
  const BinContents bins = ContentsOf(CutsOf(values), values);
  ASSERT_EQ(bins.size(), 256);
  EXPECT_EQ(bins[0].size(), 1);
  for (const auto &bin : bins) EXPECT_LE(bin.size(), 2);
}

TEST_P(CutsTest, FewEnoughValuesHaveABinEachWhateverTheirWeights) {
  Floats weights;
  for (int i = 0; i < 64; ++i) weights.push_back(std::ldexp(1.0f, int(random_() % 200) - 100));
  EXPECT_EQ(CutsOf(Rising(64), 64, weights), Joined(Rising(63, 1), {63 + (63 + 1e-5f)}));
  EXPECT_EQ(CutsOf(Rising(64), ROWPART_MAX_CUTS), Joined(Rising(63, 1), {63 + (63 + 1e-5f)}));
}

TEST_P(CutsTest, HeavyValuesAreAloneAndTheOthersShareTheBinsEvenly) {
  const Columns columns = RandomColumns(20000, 6);
  Floats some_weights;
  for (int row = 0; row < 20000; ++row) some_weights.push_back(float(random_() % 1000) / 7);
  for (const Floats &weights : {Floats{}, some_weights}) {
    for (const size_t max_bin : {8, 31, 64, 256}) {
      const Columns cuts = ValuesOf(Find(columns, CutOptions(int(max_bin)), weights));
      for (size_t f = 0; f < columns.size(); ++f) {
        SCOPED_TRACE(testing::Message() << "feature " << f << ", max_bin " << max_bin);
        const BinContents bins = ContentsOf(cuts[f], columns[f], weights);
        double total = 0;
        size_t distinct = 0;
        for (const auto &bin : bins) {
          for (const auto &[value, weight] : bin) total += weight, ++distinct;
        }
        EXPECT_LE(bins.size(), max_bin);
        EXPECT_GE(bins.size(), distinct <= max_bin ? distinct : max_bin * 95 / 100);
        for (const auto &bin : bins) {
          EXPECT_FALSE(bin.empty());
          if (bin.size() == 1) continue;
          double sum = 0;
          for (const auto &[value, weight] : bin) {
            EXPECT_LT(weight, total / double(max_bin)) << value << " is not alone";
            sum += weight;
          }
          EXPECT_LT(sum, 2.5 * total / double(max_bin));
        }
      }
    }
  }
}

TEST_P(CutsTest, MaxBinHoldsWhenEveryOtherValueIsHeavy) {
  Floats weights(61, 1);
  for (int value = 1; value < 61; value += 2) weights[value] = 1000;
  const BinContents bins = ContentsOf(CutsOf(Rising(61), 32, weights), Rising(61), weights);
  ASSERT_EQ(bins.size(), 32);
  for (const auto &bin : bins) EXPECT_LE(bin.size(), 3);
}

// A bin for each stray between two common values would leave none for the tail.
TEST_P(CutsTest, StraysBetweenHeavyValuesLeaveTheTailItsBins) {
  Floats common_and_tail, mostly_rounded;
  for (int row = 0; row < 100000; ++row) {
    const float uniform = std::uniform_real_distribution<float>()(random_);
    const float exponential = std::exponential_distribution<float>(0.01f)(random_);
    const bool is_stray = row % 100 == 1;
    common_and_tail.push_back(row % 5 > 2 ? 130 + 1000 * uniform
                              : is_stray  ? 130 * uniform
                                          : std::floor(130 * uniform));
    mostly_rounded.push_back(is_stray ? exponential : std::round(exponential));
  }
  for (const Floats &values : {common_and_tail, mostly_rounded}) {
    const BinContents bins = ContentsOf(CutsOf(values), values);
    EXPECT_THAT(bins.size(), testing::AllOf(testing::Ge(250), testing::Le(256)));
    for (const auto &bin : bins) {
      double sum = 0, heaviest = 0;
      for (const auto &[value, weight] : bin) sum += weight, heaviest = std::max(heaviest, weight);
      EXPECT_LT(sum - heaviest, 2.5 * 100000 / 256) << "from " << bin.begin()->first;
    }
  }
}

TEST_P(CutsTest, MiddlingValuesMergeBeforeAHeavyOneDoes) {
  EXPECT_THAT(CutsOf(Rising(6), 5, {100, 1, 100, 1, 100, 10}), testing::SizeIs(5));
  EXPECT_THAT(CutsOf(Rising(7), 6, {100, 1, 100, 1, 100, 10, 11}),
              ElementsAre(1, 2, 3, 4, 5, 12.00001f));
}

TEST_P(CutsTest, AWholeWeightIsAsManyCopiesInAnyOrder) {
  const Columns columns = RandomColumns(3000, 6);
  Floats weights;
  std::vector<size_t> rows;
  for (size_t row = 0; row < 3000; ++row) {
    weights.push_back(float(random_() % 4));
    rows.insert(rows.end(), size_t(weights.back()), row);
  }
  std::shuffle(rows.begin(), rows.end(), random_);
  Columns copies(6);
  for (size_t f = 0; f < 6; ++f) {
    for (const size_t row : rows) copies[f].push_back(columns[f][row]);
  }
  for (const int max_bin : {3, 20, 256}) {
    EXPECT_EQ(ValuesOf(Find(columns, CutOptions(max_bin), weights)),
              ValuesOf(Find(copies, CutOptions(max_bin))));
  }
}

TEST_P(CutsTest, RowsOfWeightZeroAreAbsentButMayBeMissing) {
  const Cuts cuts = Find({Joined(Rising(10), Joined(Rising(2999, 100), {NAN}))}, CutOptions(),
                         Joined(Floats(10, 100), Floats(3000, 0)));
  EXPECT_EQ(ValuesOf(cuts)[0], Joined(Rising(9, 1), {18.00001f}));
  EXPECT_TRUE(TableOf(cuts).has_missing[0]);
}

// 300 features of 1,000 bins take two batches.
TEST_P(CutsTest, AnyStridesAndTypesGiveTheBytesOfOneCpuThreadOnEachColumnAlone) {
  const Columns columns = RandomColumns(1300, 300);
  const Context cpu(kCpuOneThread);
  Columns expected;
  Cuts cuts = NoCuts();
  for (const Floats &column : columns) {
    ASSERT_OK(TryFind(cpu, DeviceColumns(cpu, {column}).array, CutOptions(1000), {}, cuts));
    expected.push_back(ValuesOf(cuts)[0]);
  }
  for (const Order order : {Order::kByRow, Order::kByColumn, Order::kBackwards}) {
    ASSERT_OK(TryFind(context(), DeviceColumns(context(), columns, order).array, CutOptions(1000),
                      {}, cuts));
    EXPECT_EQ(ValuesOf(cuts), expected);
    ASSERT_OK(TryFind(context(), DeviceColumns<double>(context(), columns, order).array,
                      CutOptions(1000), Floats(1300, 0.3f), cuts));
    EXPECT_EQ(ValuesOf(cuts), expected);
  }
  for (size_t f = 0; f < 300; ++f) EXPECT_EQ(TableOf(cuts).has_missing[f], f % 6 == 4);
}

TEST_P(CutsTest, EachFeatureHasItsOwnLimitAndKind) {
  const int32_t max_bins[] = {2, 3, 2};
  const bool categorical[] = {false, false, true};
  const int8_t monotone[] = {-1, 0, 0};
  rowpart_cuts_options options = CutOptions();
  options.max_bins = max_bins;
  options.categorical = categorical;
  options.monotone = monotone;
  options.missing_value = -999;
  const Cuts cuts = Find({Rising(6), {0, 1, 2, 3, 4, -999}, {0, 40, -999, 2, 2, 7}}, options);
  const rowpart_cuts_table table = TableOf(cuts);
  EXPECT_THAT(ValuesOf(cuts), ElementsAre(ElementsAre(3, 10.00001f), ElementsAre(1, 3, 8.00001f),
                                          testing::SizeIs(41)));
  EXPECT_THAT(std::vector(table.has_missing, table.has_missing + 3),
              ElementsAre(false, true, true));
  EXPECT_EQ(table.monotone[0], -1);
  EXPECT_EQ(table.missing_value, -999);
  EXPECT_EQ(rowpart_layout_entries(rowpart_cuts_layout(cuts.get())), 1 + 2 + 3 + 41);
  EXPECT_EQ(rowpart_layout_set_words(rowpart_cuts_layout(cuts.get())), 2);
}

TEST_P(CutsTest, WorkersGetTheCutsOfAllTheirRows) {
  Columns columns = RandomColumns(2000, 6);
  columns[0][1999] = NAN;
  Floats some_weights;
  for (int row = 0; row < 2000; ++row)
    some_weights.push_back(float(random_() % 100) / (row < 30 ? 0.7f : 70));
  for (const Floats &weights : {Floats{}, some_weights}) {
    const Columns expected = ValuesOf(Find(columns, CutOptions(24), weights));
    for (const Outcome &outcome :
         Together(columns, weights, {30, 30, 2000}, std::vector(3, CutOptions(24)))) {
      EXPECT_EQ(outcome.status, ROWPART_OK) << outcome.message;
      EXPECT_EQ(outcome.cuts, expected);
      EXPECT_THAT(outcome.has_missing, ElementsAre(true, false, false, false, true, false));
    }
  }
}

TEST_P(CutsTest, WorkersFailTogether) {
  auto outcomes = Together({{1, 2, 3, INFINITY}}, {}, {2, 4}, {CutOptions(8), CutOptions(8)});
  EXPECT_EQ(outcomes[0].status, ROWPART_ERROR_WORKERS);
  EXPECT_THAT(outcomes[1].message, HasSubstr("row 1: feature 0 is infinite"));
  rowpart_cuts_options marked = CutOptions(8), constrained = CutOptions(8);
  const int8_t rising = 1;
  marked.missing_value = 3;
  constrained.monotone = &rising;
  for (const auto &[other, words] : {std::pair(CutOptions(9), "differ in their max_bin"),
                                     {marked, "differ in their missing_value"},
                                     {constrained, "differ in their monotone"}}) {
    for (const Outcome &outcome : Together({{1, 2, 3, 4}}, {}, {2, 4}, {CutOptions(8), other}))
      EXPECT_THAT(outcome.message, HasSubstr(words));
  }
}

TEST_P(CutsTest, TheFirstBadValueIsNamed) {
  Columns columns = RandomColumns(3000, 40);
  columns[0][2900] = columns[39][700] = columns[2][701] = -INFINITY;
  EXPECT_TRUE(
      IsRefused(columns, CutOptions(), {}, ROWPART_ERROR_DATA, "row 700: feature 39 is infinite"));
  for (const float weight : {-1.0f, NAN, INFINITY}) {
    EXPECT_TRUE(IsRefused({{1, 2, 3}}, CutOptions(), {1, weight, weight}, ROWPART_ERROR_DATA,
                          "row 1: its weight is negative, infinite or NaN"));
  }
  rowpart_cuts_options options = CutOptions();
  const bool categorical = true;
  options.categorical = &categorical;
  for (const float code : {-1.0f, 1.5f}) {
    EXPECT_TRUE(IsRefused({{1, code}}, options, {}, ROWPART_ERROR_DATA,
                          "row 1: feature 0 is categorical, but its value is not a whole"));
  }
  EXPECT_TRUE(IsRefused({{65535}}, options, {}, ROWPART_ERROR_DATA, "its value is above 65534"));
  EXPECT_EQ(TableOf(Find({{65534}}, options)).bin_counts[0], ROWPART_MAX_CUTS);

  const Buffer<double> huge(context(), std::vector{1e39});
  Cuts cuts = NoCuts();
  EXPECT_TRUE(Refused(
      TryFind(context(), rowpart_array_2d(huge.data(), ROWPART_F64, 1, 1), CutOptions(), {}, cuts),
      ROWPART_ERROR_DATA, "too large for float32"));
}

TEST_P(CutsTest, BadArgumentsAreRefused) {
  EXPECT_TRUE(
      IsRefused({{1}}, CutOptions(0), {}, ROWPART_ERROR_RANGE, "max_bin of feature 0 is 0"));
  EXPECT_TRUE(IsRefused({{1}}, CutOptions(65536), {}, ROWPART_ERROR_RANGE, "is 65536"));
  const Buffer<float> one(context(), Floats{1});
  Cuts cuts = NoCuts();
  const auto find = [&](const rowpart_array &array) {
    return TryFind(context(), array, CutOptions(), {}, cuts);
  };
  EXPECT_TRUE(Refused(find(rowpart_array_2d(one.data(), ROWPART_I32, 1, 1)), ROWPART_ERROR_ARGUMENT,
                      "must be f32 or f64"));
  EXPECT_TRUE(Refused(find(rowpart_array_1d(one.data(), ROWPART_F32, 1)), ROWPART_ERROR_ARGUMENT,
                      "values"));
  EXPECT_TRUE(Refused(find(rowpart_array_2d(one.data(), ROWPART_F32, 1, 0)), ROWPART_ERROR_RANGE,
                      "the feature count is 0"));
}

TEST_P(CutsTest, TheCallersOwnCutsMustRise) {
  const int32_t bin_counts[] = {2, 3};
  float values[] = {5, 6, 1, 2, 2};
  rowpart_cuts_table table;
  rowpart_cuts_table_init(&table);
  table.features = 2;
  table.bin_counts = bin_counts;
  table.values = values;
  rowpart_cuts *made;
  EXPECT_TRUE(Refused(rowpart_cuts_create(context(), &table, &made), ROWPART_ERROR_DATA,
                      "feature 1: cuts must rise, but cut 2 is 2 after 2"));
  values[4] = NAN;
  EXPECT_TRUE(Refused(rowpart_cuts_create(context(), &table, &made), ROWPART_ERROR_DATA,
                      "feature 1: cut 2 is NaN"));
  values[4] = INFINITY;
  ASSERT_OK(rowpart_cuts_create(context(), &table, &made));
  EXPECT_EQ(ValuesOf({made, rowpart_cuts_destroy}), (Columns{{5, 6}, {1, 2, INFINITY}}));
}

TEST_P(CutsTest, RunsWhileScratchMemoryIsBeingMeasured) {
  size_t bytes = 0;
  ASSERT_OK(rowpart_measure_scratch(context(), &bytes));
  EXPECT_THAT(CutsOf({5, 1, 2}), ElementsAre(2, 5, 10.00001f));
  ASSERT_OK(rowpart_measure_scratch(context(), nullptr));
}

// The context's end checks that nothing leaked.
TEST_P(CutsTest, EachAllocationMayFail) {
  const DeviceColumns values(context(), RandomColumns(5000, 6));
  const Buffer<float> weights(context(), Floats(5000, 2));
  rowpart_cuts_options options = CutOptions();
  options.weights = weights.data();
  rowpart_cuts *cuts = nullptr;
  rowpart_bins *bins = nullptr;
  for (int nth = 0; !bins; ++nth) {
    context().FailAllocation(nth);
    rowpart_status status = rowpart_cuts_find(context(), &values.array, &options, &cuts);
    if (status == ROWPART_OK) status = rowpart_bins_create(cuts, 10, nullptr, &bins);
    context().FailAllocation(-1);
    ASSERT_EQ(status, bins ? ROWPART_OK : ROWPART_ERROR_MEMORY) << context().error();
    rowpart_bins_destroy(bins);
    rowpart_cuts_destroy(cuts);
  }
}

}  // namespace
}  // namespace rowpart_test
