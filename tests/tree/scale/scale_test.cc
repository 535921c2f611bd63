#include <cfloat>
#include <cmath>
#include <numeric>

#include "tree/histogram_fixture.h"

namespace rowpart_test {
namespace {

using Counts = rowpart_exponent_counts;
constexpr int kBias = ROWPART_EXPONENT_BIAS;

class ScaleTest : public GradientTest {
 protected:
  // Counts the rows 0 to n - 1, unless a partitioner is given.
  rowpart_status Count(const Pairs &pairs, Buffer<Counts> &counts,
                       std::shared_ptr<rowpart_partitioner> partitioner = nullptr) {
    if (!partitioner) partitioner = MakePartitioner(int64_t(pairs.size()));
    const Buffer<rowpart_pair> device(context(), pairs);
    return Finished(rowpart_count_exponents(partitioner.get(), device.data(), int64_t(pairs.size()),
                                            counts.data()));
  }

  rowpart_scale Choose(const Buffer<Counts> &counts) {
    const Buffer<rowpart_scale> scale(context(), 1);
    EXPECT_OK(rowpart_choose_scale(context(), counts.data(), scale.data()));
    return scale.Read()[0];
  }

  rowpart_scale ScaleOf(const Pairs &pairs) {
    Buffer<Counts> counts(context(), 1);
    EXPECT_OK(Count(pairs, counts));
    return Choose(counts);
  }
};
RUN_ON_EVERY_BACKEND(ScaleTest);

TEST_P(ScaleTest, CountsEveryExponentFromSubnormalToLargest) {
  Pairs pairs = {{0, -0.0f}, {FLT_TRUE_MIN, -FLT_MAX}};
  const auto any_float = [&] { return std::ldexp(float(Below(255) - 127), Below(270) - 149); };
  while (pairs.size() < 20011) pairs.push_back({any_float(), any_float()});
  Counts expected{};
  for (const auto [gradient, hessian] : pairs) {
    ++expected.gradients[gradient == 0 ? 0 : std::ilogb(gradient) + kBias];
    ++expected.hessians[hessian == 0 ? 0 : std::ilogb(hessian) + kBias];
  }
  Buffer<Counts> counts(context(), 1);
  ASSERT_OK(Count(pairs, counts));
  EXPECT_EQ(memcmp(counts.Read().data(), &expected, sizeof expected), 0);
}

TEST_P(ScaleTest, CountsRepeatsAndIgnoresRowsOutsideTheBag) {
  const auto partitioner = MakePartitioner(4);
  UseBag(partitioner.get(), {102, 100, 102, 102}, 100);
  Buffer<Counts> counts(context(), 1);
  ASSERT_OK(Count({{1, 1}, {NAN, NAN}, {4, 1}}, counts, partitioner));
  const Counts found = counts.Read()[0];
  EXPECT_EQ(found.gradients[kBias], 1);
  EXPECT_EQ(found.gradients[kBias + 2], 3);
  EXPECT_EQ(found.hessians[kBias], 4);
}

TEST_P(ScaleTest, GivesTheMean22BitsWhateverTheOutliers) {
  Pairs pairs(640, {-1, 0.25f});
  std::fill_n(pairs.begin(), 10, rowpart_pair{1e6f, 1e6f});
  const rowpart_scale scale = ScaleOf(pairs);
  EXPECT_EQ(scale.gradient_shift, 22);
  EXPECT_EQ(scale.hessian_shift, 24);
  pairs[10].gradient = 1e6f;  // one more than 1/64 of the rows
  EXPECT_EQ(ScaleOf(pairs).gradient_shift, 13);
}

TEST_P(ScaleTest, FallsOnlyAsFarAsTheSumRequires) {
  Pairs pairs(640, {1, 0});
  pairs[0] = {0x1p60f, 8};
  const rowpart_scale scale = ScaleOf(pairs);
  EXPECT_EQ(scale.gradient_shift, 0);  // 2^61 and a little more
  EXPECT_EQ(scale.hessian_shift, 58);  // no mean to go by; one value below 2^4
}

TEST_P(ScaleTest, NothingToSumGivesAPlainScale) {
  for (const size_t rows : {0, 3}) {
    const rowpart_scale scale = ScaleOf(Pairs(rows, {0, 0}));
    EXPECT_EQ(scale.gradient_shift, 0);
    EXPECT_EQ(scale.hessian_shift, 0);
  }
}

TEST_P(ScaleTest, TakesCountsAddedUpOverManyWorkers) {
  Counts total{};
  total.gradients[kBias] = int64_t{1} << 45;
  total.hessians[kBias] = int64_t{1} << 35;
  const rowpart_scale scale = Choose({context(), std::vector<Counts>{total}});
  EXPECT_EQ(scale.gradient_shift, 16);
  EXPECT_EQ(scale.hessian_shift, 22);
}

TEST_P(ScaleTest, TheCallersScaleMustNotOverflow) {
  Buffer<Counts> counts(context(), 1);
  ASSERT_OK(Count(Pairs(4, {1, 2}), counts));
  const Buffer<rowpart_scale> scale(context(), 1);
  const auto set = [&](rowpart_scale wanted) {
    return Finished(rowpart_set_scale(context(), counts.data(), wanted, scale.data()));
  };
  EXPECT_OK(set({59, 58}));
  EXPECT_TRUE(Refused(set({60, 0}), ROWPART_ERROR_DATA, "gradient_shift 60 could overflow"));
  EXPECT_TRUE(Refused(set({0, 59}), ROWPART_ERROR_DATA, "safe one is 58"));
  EXPECT_TRUE(Refused(set({0, -999}), ROWPART_ERROR_RANGE, "hessian_shift is -999"));
  EXPECT_EQ(scale.Read()[0].gradient_shift, 59);
}

TEST_P(ScaleTest, NamesTheLowestRowThatIsNotFiniteAndChangesNothing) {
  std::vector<uint32_t> falling(20000);
  std::iota(falling.rbegin(), falling.rend(), 1000);
  const auto partitioner = MakePartitioner(int64_t(falling.size()));
  UseBag(partitioner.get(), falling, 1000);
  Buffer<Counts> counts(context(), std::vector<Counts>(1));
  for (const rowpart_pair bad : Pairs{{NAN, 1}, {-INFINITY, 1}, {1, INFINITY}}) {
    Pairs pairs(falling.size(), {1, 1});
    pairs[7] = pairs[9000] = pairs[19999] = bad;
    EXPECT_TRUE(Refused(Count(pairs, counts, partitioner), ROWPART_ERROR_DATA, "row 1007 is NaN"));
  }
  EXPECT_EQ(counts.Read()[0].gradients[kBias], 0);
}

TEST_P(ScaleTest, RefusesTooFewPairsAndASplitRoot) {
  const auto partitioner = MakePartitioner(3);
  Buffer<Counts> counts(context(), 1);
  EXPECT_TRUE(Refused(Count(Pairs(2), counts, partitioner), ROWPART_ERROR_DATA, "row 2"));
  Split(partitioner.get(), 0, 0, 1, {1, 0, 1});
  EXPECT_TRUE(Refused(Count(Pairs(3), counts, partitioner), ROWPART_ERROR_DATA, "already split"));
}

}  // namespace
}  // namespace rowpart_test
