#include <algorithm>
#include <numeric>

#include "support/backend.h"
#include "support/device_array.h"

namespace rowpart_test {
namespace {

constexpr rowpart_type kTypes[] = {ROWPART_I32, ROWPART_I64, ROWPART_U32, ROWPART_U64};

Line RandomLine(int64_t length, Random &random) {
  return MakeLine(ROWPART_U64, Kind::kRandom, length,
                  random);  // a narrower array keeps the low half
}

class ScanTest : public BackendTest {
 protected:
  // Into another array, and then in place.
  testing::AssertionResult Scans(rowpart_type type, const Shape &shape, int axis,
                                 const Layout &layout = RowMajor()) {
    std::vector<Line> lines(shape[axis] > 100000 ? 2 : 7), expected;
    for (Line &line : lines) {
      expected.push_back(line = RandomLine(shape[axis], random_));
      std::partial_sum(line.begin(), line.end(), expected.back().begin());
    }
    DeviceArray input(context(), type, shape, axis, layout),
        sums(context(), type, shape, axis, layout);
    input.Write(Cycle(lines));
    rowpart_scan_options options;
    rowpart_scan_options_init(&options);
    options.axis = axis;
    for (const DeviceArray *output : {&sums, &input}) {
      EXPECT_OK(rowpart_scan(context(), input.get(), &options, output->get()));
      auto result = output->Holds(Cycle(expected));
      if (!result) return result << "\nfrom " << input.Describe();
    }
    return testing::AssertionSuccess();
  }

  testing::AssertionResult ScansRagged(rowpart_type type, const Positions &lengths,
                                       const Layout &layout = RowMajor()) {
    Line bounds = {random_() % 3000};
    for (const int64_t length : lengths) bounds.push_back(bounds.back() + length);
    const Line line = RandomLine(int64_t(bounds.back()) + 5, random_);
    Line expected = line;
    for (size_t row = 0; row < lengths.size(); ++row) {
      std::partial_sum(&line[bounds[row]], &line[bounds[row + 1]], &expected[bounds[row]]);
    }
    const DeviceArray elements(context(), type, line, layout), sums(context(), type, line, layout);
    const DeviceArray offsets(context(), kTypes[random_() % 2], bounds, layout);
    const rowpart_ragged input = {*elements.get(), *offsets.get(),
                                  *std::max_element(lengths.begin(), lengths.end())};
    for (const DeviceArray *output : {&sums, &elements}) {
      EXPECT_OK(rowpart_scan_ragged(context(), &input, nullptr, output->get()));
      auto result = output->Holds(expected);
      if (!result) return result << "\noffsets " << testing::PrintToString(bounds);
    }
    return testing::AssertionSuccess();
  }

  Random random_{1};
};
RUN_ON(ScanTest, kCpuOneThread, kCpuThreeThreads, kCuda);

TEST_P(ScanTest, SumsAndWrapsAround) {
  const DeviceArray line(context(), ROWPART_U32, Line{3, 1, 4, UINT32_MAX});
  ASSERT_OK(rowpart_scan(context(), line.get(), nullptr, line.get()));
  ASSERT_TRUE(line.Holds(Line{3, 4, 8, 7}));
}

TEST_P(ScanTest, MatchesTheReferenceInAnyShapeAndLayout) {
  for (int turn = 0; turn < 200; ++turn) {
    const int64_t length = AnySize(random_, 150000), count = AnySize(random_, 150000 / length);
    const auto [shape, axis] = AnyShape(count, length, random_);
    ASSERT_TRUE(Scans(kTypes[turn % 4], shape, axis, turn % 3 ? Scrambled(turn) : RowMajor()));
  }
}

TEST_P(ScanTest, MatchesTheReferenceOnRaggedRows) {
  for (int turn = 0; turn < 100; ++turn) {
    const int64_t longest = AnySize(random_, 300000);
    Positions lengths(AnySize(random_, std::min<int64_t>(5000, 1000000 / longest)));
    for (int64_t &length : lengths) length = AnySize(random_, longest + 1) - 1;
    ASSERT_TRUE(ScansRagged(kTypes[turn % 4], lengths, turn % 3 ? RowMajor() : Scrambled(turn)));
  }
}

TEST_P(ScanTest, TakesLengthsAroundEveryPowerOfTwo) {
  for (int64_t power = 1; power <= 1 << 17; power *= 2) {
    for (const int64_t length : {power - 1, power, power + 1}) {
      ASSERT_TRUE(Scans(ROWPART_I32, {length}, 0));
      ASSERT_TRUE(Scans(ROWPART_I64, {3, length}, 1));
      ASSERT_TRUE(ScansRagged(ROWPART_I32, {length, 0, power, length}));
    }
  }
}

TEST_P(ScanTest, TakesManyLongRows) {
  ASSERT_TRUE(Scans(ROWPART_I32, {530, 16400}, 1));
  ASSERT_TRUE(Scans(ROWPART_I32, {40000, 50}, 0));
  ASSERT_TRUE(Scans(ROWPART_I32, {0, 90}, 1));
}

TEST_P(ScanTest, QuickShapesOfEveryClass) {
  for (const rowpart_type type : {ROWPART_I32, ROWPART_I64}) {
    for (const Shape &shape : {Shape{40, 256, 2},
                               {3, 3000, 2},
                               {1, 700, 40},
                               {900, 5, 1},
                               {2, 40000, 1},
                               {1, 1 << 18, 1}}) {
      ASSERT_TRUE(Scans(type, shape, 1));
    }
    ASSERT_TRUE(ScansRagged(type, {3, 0, 50000, 1, 2000}));
  }
}

TEST_P(ScanTest, RunsInAGraphOnMeasuredScratch) {
  for (const Shape &shape : {Shape{1, 200000}, {2, 200000}, {2, 3000}}) {
    DeviceArray array(context(), ROWPART_I64, shape, 1, RowMajor());
    size_t bytes = SIZE_MAX;
    rowpart_scan_options options;
    rowpart_scan_options_init(&options);
    options.measure_scratch = &bytes;
    ASSERT_OK(rowpart_scan(context(), array.get(), &options, array.get()));
    ASSERT_TRUE(array.IsUntouched());
    ASSERT_OK(rowpart_reserve_scratch(context(), bytes));
    const int allocations = context().allocations();
    const auto replay =
        Capture([&] { EXPECT_OK(rowpart_scan(context(), array.get(), nullptr, array.get())); });
    for (int turn = 0; turn < 2; ++turn) {
      std::vector<Line> lines = {RandomLine(shape[1], random_)};
      array.Write(Cycle(lines));
      replay();
      std::partial_sum(lines[0].begin(), lines[0].end(), lines[0].begin());
      ASSERT_TRUE(array.Holds(lines[0]));
    }
    ASSERT_EQ(context().allocations(), allocations);
  }
}

}  // namespace
}  // namespace rowpart_test
