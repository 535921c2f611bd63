#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "tree/histogram_fixture.h"
#include "tree/small_gpu.h"

namespace rowpart_test {
namespace {

constexpr rowpart_sums kUntouched{-77, -77};

struct Problem {
  std::vector<int32_t> bin_counts;
  Pairs pairs;
  std::vector<int> bins;  // row-major
  std::vector<int64_t> missing_bins = std::vector<int64_t>(bin_counts.size(), -1);
  rowpart_scale scale = {0, 0};
  uint32_t base_row = 0;
  std::vector<uint8_t> mask = {};  // empty for all features

  int64_t rows() const { return int64_t(pairs.size()); }
  int64_t features() const { return int64_t(bin_counts.size()); }
  int entries() const { return std::accumulate(bin_counts.begin(), bin_counts.end(), 1); }
};

enum class Storage { kRowMajor, kColumnMajor, kBackwardsWithHoles };

void AddRow(const Problem &problem, uint32_t row, rowpart_sums *histogram) {
  const auto [gradient, hessian] = problem.pairs[row];
  rowpart_sums value{std::llrint(std::ldexp(double{gradient}, problem.scale.gradient_shift)),
                     std::llrint(std::ldexp(double{hessian}, problem.scale.hessian_shift))};
  if (hessian > 0) value.hessian = std::max<int64_t>(value.hessian, 1);
  const auto add = [&](int entry) {
    histogram[entry].gradient += value.gradient;
    histogram[entry].hessian += value.hessian;
  };
  add(0);
  for (int feature = 0, first = 1; feature < problem.features(); ++feature) {
    const int bin = problem.bins[row * problem.features() + feature];
    const bool is_in = problem.mask.empty() || problem.mask[feature];
    if (is_in && bin != problem.missing_bins[feature]) add(first + bin);
    first += problem.bin_counts[feature];
  }
}

class HistogramTest : public GradientTest {
 protected:
  // Every second feature has missing values, and one gradient in 50 needs more than 32 bits.
  Problem RandomProblem(int rows, const std::vector<int32_t> &bin_counts, int missing_code) {
    Problem problem{bin_counts, {}, {}};
    problem.scale = {20, 24};
    for (int feature = 1; feature < problem.features(); feature += 2) {
      problem.missing_bins[feature] = missing_code;
    }
    for (int row = 0; row < rows; ++row) {
      const float size = Below(50) ? 1e-3f : 1e4f;
      problem.pairs.push_back({float(Below(2001) - 1000) * size, float(Below(300)) / 7});
      for (int feature = 0; feature < problem.features(); ++feature) {
        const bool is_missing = feature % 2 && Below(5) == 0;
        problem.bins.push_back(is_missing ? missing_code : Below(bin_counts[feature]));
      }
    }
    return problem;
  }

  // Gives `count` features from `first` on one code in nine rows of ten: a bin or, for every fourth
  // feature, the missing code.
  void MakeNearConstant(Problem &problem, int first, int count) {
    for (int feature = first; feature < first + count; ++feature) {
      const int common = feature % 4 == 1 ? int(problem.missing_bins[feature])
                                          : Below(problem.bin_counts[feature]);
      for (int64_t row = 0; row < problem.rows(); ++row) {
        if (Below(10)) problem.bins[row * problem.features() + feature] = common;
      }
    }
  }

  template <class Bin = uint8_t>
  rowpart_status Build(const Problem &problem, rowpart_partitioner *partitioner,
                       const std::vector<int32_t> &nodes, Storage storage = Storage::kRowMajor) {
    const int64_t rows = problem.rows(), features = problem.features();
    rowpart_matrix matrix;
    rowpart_matrix_init(&matrix, nullptr, sizeof(Bin) == 1 ? ROWPART_BINS_8 : ROWPART_BINS_16, rows,
                        features);
    std::vector<Bin> cells(rows * features);
    int64_t origin = 0;
    if (storage == Storage::kColumnMajor) {
      matrix.row_stride = 1;
      matrix.feature_stride = rows;
    } else if (storage == Storage::kBackwardsWithHoles) {
      cells.resize(rows * (2 * features + 1), Bin(-2));
      matrix.row_stride = -(2 * features + 1);
      matrix.feature_stride = -2;
      origin = int64_t(cells.size()) - 1;
    }
    for (int64_t i = 0; i < rows * features; ++i) {
      cells[origin + i / features * matrix.row_stride + i % features * matrix.feature_stride] =
          Bin(problem.bins[i]);
    }
    const Buffer<Bin> elements(context(), cells);
    const Buffer<int64_t> missing_bins(context(), problem.missing_bins);
    matrix.elements = elements.data() + origin;
    matrix.missing_bins = missing_bins.data();

    const auto layout = MakeLayout(problem.bin_counts);
    const Buffer<rowpart_pair> pairs(context(), problem.pairs);
    const Buffer<rowpart_scale> scale(context(), std::vector{problem.scale});
    const Buffer<int32_t> ids(context(), nodes);
    const Buffer<rowpart_sums> sums(context(), Sums(nodes.size() * problem.entries(), kUntouched));
    rowpart_histograms batch;
    rowpart_histograms_init(&batch, layout.get(), scale.data(), sums.data(), int64_t(ids.size()));
    batch.nodes = ids.data();
    const Buffer<uint8_t> mask(context(), problem.mask);
    if (!problem.mask.empty()) batch.feature_mask = mask.data();
    const rowpart_status status =
        Finished(rowpart_build_histograms(&batch, partitioner, &matrix, pairs.data()));
    built_ = sums.Read();
    return status;
  }

  Sums BuildRoot(const Problem &problem) {
    EXPECT_OK(Build(problem, MakePartitioner(problem.rows()).get(), {0}));
    return built_;
  }

  Sums Reference(const Problem &problem, rowpart_partitioner *partitioner,
                 const std::vector<int32_t> &nodes) {
    Sums expected;
    for (const int32_t node : nodes) {
      const size_t first = expected.size();
      expected.resize(first + problem.entries(), node < 0 ? kUntouched : rowpart_sums{});
      if (node < 0) continue;
      const uint32_t *rows;
      int64_t count;
      Must(context(), rowpart_partitioner_node_rows(partitioner, node, &rows, &count));
      for (const uint32_t row : Download(context(), rows, count)) {
        AddRow(problem, row - problem.base_row, &expected[first]);
      }
    }
    return expected;
  }

  // Leaves 1 (most rows), 3 (a few), 5 (the rest) and 6 (none), in both buffers.
  void GrowUnevenTree(rowpart_partitioner *partitioner, int64_t rows) {
    std::vector<uint8_t> goes_left(rows);
    for (const auto [node, left, percent] : {std::array{0, 1, 60}, {2, 3, 2}, {4, 5, 100}}) {
      for (uint8_t &flag : goes_left) flag = Below(100) < percent;
      Split(partitioner, node, left, left + 1, goes_left);
    }
  }

  template <class Bin>
  void ExpectExactOnATree(const Problem &problem, Storage storage) {
    const auto partitioner = MakePartitioner(problem.rows());
    GrowUnevenTree(partitioner.get(), problem.rows());
    const std::vector<int32_t> nodes = {6, 5, ROWPART_NO_NODE, 1, 3, 5};
    ASSERT_OK(Build<Bin>(problem, partitioner.get(), nodes, storage));
    EXPECT_EQ(built_, Reference(problem, partitioner.get(), nodes));
  }

  Sums built_;
};
RUN_ON_EVERY_BACKEND(HistogramTest);

TEST_P(HistogramTest, PutsTheTotalFirstAndGivesMissingNoBin) {
  const Problem problem{{3, 2}, {{1, 1}, {2, 1}, {-4, 1}}, {0, 1, 2, 9, 0, 1}, {-1, 9}};
  EXPECT_EQ(BuildRoot(problem), (Sums{{-1, 3}, {-3, 2}, {0, 0}, {2, 1}, {0, 0}, {-3, 2}}));
  const auto layout = MakeLayout(problem.bin_counts);
  EXPECT_EQ(rowpart_layout_entries(layout.get()), 6);
  EXPECT_EQ(rowpart_layout_first_entry(layout.get(), 1), 4);
  EXPECT_EQ(rowpart_layout_first_entry(layout.get(), 2), -1);
}

TEST_P(HistogramTest, MaskedFeaturesGetZerosWhateverTheirCodes) {
  for (const int percent_in : {0, 15, 85}) {
    Problem problem = RandomProblem(3000, std::vector<int32_t>(72, 120), 255);
    MakeNearConstant(problem, 20, 30);
    for (int feature = 0; feature < problem.features(); ++feature) {
      problem.mask.push_back(Below(100) < percent_in);
      if (!problem.mask.back()) problem.bins[Below(3000) * problem.features() + feature] = 200;
    }
    ExpectExactOnATree<uint8_t>(problem, Storage::kRowMajor);
    ExpectExactOnATree<uint16_t>(problem, Storage::kColumnMajor);
  }
}

TEST_P(HistogramTest, IsExactForEightBitBinsInAnyStorage) {
  std::vector<int32_t> bin_counts = {256, 255, 1, 96, 97};
  while (bin_counts.size() < 35) bin_counts.push_back(1 + Below(40));
  const Problem problem = RandomProblem(4000, bin_counts, 255);
  for (const Storage storage :
       {Storage::kRowMajor, Storage::kColumnMajor, Storage::kBackwardsWithHoles}) {
    ExpectExactOnATree<uint8_t>(problem, storage);
  }
  bin_counts.push_back(200);  // rows of whole words are loaded a word at a time
  ExpectExactOnATree<uint8_t>(RandomProblem(4000, bin_counts, 255), Storage::kRowMajor);
}

// A CPU loads eight neighbouring features at once, and takes features in slices of 64.
TEST_P(HistogramTest, IsExactForEveryRowLength) {
  for (const int features : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 15, 16, 17, 63, 64, 65}) {
    SCOPED_TRACE(features);
    const Problem problem = RandomProblem(300, std::vector<int32_t>(features, 7), 255);
    ExpectExactOnATree<uint8_t>(problem, Storage::kRowMajor);
    ExpectExactOnATree<uint16_t>(problem, Storage::kRowMajor);
  }
}

// A CPU skips a common code if a row has 16 features, and a slice has eight with such a code.
TEST_P(HistogramTest, IsExactWhereFeaturesHaveACommonCode) {
  for (const auto [features, first, count] : {std::array{15, 0, 15},
                                              {16, 0, 16},
                                              {17, 0, 7},
                                              {17, 0, 8},
                                              {54, 10, 44},
                                              {73, 3, 70},
                                              {150, 20, 100}}) {
    for (const int missing_code : {0, 5, 255}) {
      SCOPED_TRACE(testing::Message() << features << " features, " << count
                                      << " near-constant, missing " << missing_code);
      Problem problem = RandomProblem(2500, std::vector<int32_t>(features, 5), missing_code);
      MakeNearConstant(problem, first, count);
      ExpectExactOnATree<uint8_t>(problem, Storage::kRowMajor);
      ExpectExactOnATree<uint16_t>(problem, Storage::kRowMajor);
    }
  }
}

TEST_P(HistogramTest, TellsACommonCodeFromOneWithTheSameLowByte) {
  Problem problem = RandomProblem(500, std::vector<int32_t>(16, 600), 65535);
  for (int &bin : problem.bins) bin = Below(10) ? 3 : 3 + 256;
  ExpectExactOnATree<uint16_t>(problem, Storage::kRowMajor);
}

// A CPU samples 32 evenly spaced rows, if there are that many.
TEST_P(HistogramTest, IsExactWhereOnlyTheSampledRowsAreAlike) {
  for (const int rows : {31, 32, 1600}) {
    Problem problem = RandomProblem(rows, std::vector<int32_t>(64, 9), 255);
    for (int row = 0; row < rows; row += (rows + 31) / 32)
      std::fill_n(&problem.bins[row * 64], 64, 2);
    ExpectExactOnATree<uint8_t>(problem, Storage::kRowMajor);
  }
}

TEST_P(HistogramTest, LeavesOutABadBinOfANearConstantFeature) {
  Problem problem = RandomProblem(900, std::vector<int32_t>(20, 5), 255);
  MakeNearConstant(problem, 0, 20);
  const auto partitioner = MakePartitioner(problem.rows());
  const auto expect_left_out = [&](const char *words) {
    Problem reference = problem;
    reference.missing_bins[18] = 77;
    EXPECT_TRUE(Refused(Build(problem, partitioner.get(), {0}), ROWPART_ERROR_DATA, words));
    EXPECT_EQ(built_, Reference(reference, partitioner.get(), {0}));
  };
  problem.bins[801 * 20 + 18] = problem.bins[333 * 20 + 18] = 77;
  expect_left_out("row 333: feature 18");
  for (int row = 2; row < 900; ++row) problem.bins[row * 20 + 18] = 77;
  expect_left_out("row 2: feature 18");
}

// A GPU sums few rows in narrow slices, and many in broad ones.
TEST_P(HistogramTest, IsExactOnManyRows) {
  std::vector<int32_t> bin_counts(260, 5);
  bin_counts[33] = 200;
  const Problem problem = RandomProblem(on_gpu() ? 9000 : 400, bin_counts, 255);
  for (const int multiprocessors : {64, 16, 2}) {
    LimitMultiprocessors(context(), multiprocessors);
    ExpectExactOnATree<uint8_t>(problem, Storage::kRowMajor);
    ExpectExactOnATree<uint16_t>(problem, Storage::kRowMajor);
  }
}

// A GPU's block flushes after 65,536 slots: within a pass over the bands, and then within a band.
TEST_P(HistogramTest, IsExactWhereOneBlockHasVeryManyRows) {
  if (!on_gpu()) GTEST_SKIP() << "the CPU has no such limit";
  LimitMultiprocessors(context(), 1);
  for (const int rows : {65536, 65537, 64 * 65536 + 700}) {
    Problem problem = RandomProblem(rows, {2}, 255);
    for (rowpart_pair &pair : problem.pairs)
      pair = {-0x1p-20f, 0x1.fffep-9f};  // 65,535 in the low words
    EXPECT_EQ(BuildRoot(problem), Reference(problem, MakePartitioner(rows).get(), {0})) << rows;
  }
}

TEST_P(HistogramTest, IsExactWithMoreBinsThanSharedMemoryHolds) {
  ExpectExactOnATree<uint16_t>(RandomProblem(3000, {ROWPART_MAX_BINS, 2000, 3, 500}, 65535),
                               Storage::kRowMajor);
}

TEST_P(HistogramTest, TakesZeroAsTheMissingCode) {
  ExpectExactOnATree<uint16_t>(RandomProblem(500, {4, 4}, 0), Storage::kBackwardsWithHoles);
}

TEST_P(HistogramTest, IsExactAroundAWarpAndAShare) {
  for (const int rows : {0, 1, 31, 32, 33, 255, 256, 257, 1023, 1024, 1025, 2049}) {
    const Problem problem = RandomProblem(rows, {5, 3}, 3);
    EXPECT_EQ(BuildRoot(problem), Reference(problem, MakePartitioner(rows).get(), {0})) << rows;
  }
}

TEST_P(HistogramTest, CountsEachRepeatOfARowInABag) {
  Problem problem = RandomProblem(300, {5, 3}, 3);
  problem.base_row = 4'000'000'000;
  std::vector<uint32_t> bag(1000);
  for (uint32_t &row : bag) row = problem.base_row + Below(300);
  const auto partitioner = MakePartitioner(int64_t(bag.size()));
  UseBag(partitioner.get(), bag, problem.base_row);
  ASSERT_OK(Build(problem, partitioner.get(), {0}));
  EXPECT_EQ(built_, Reference(problem, partitioner.get(), {0}));
}

TEST_P(HistogramTest, TakesALongBatchThatIsMostlySkipped) {
  const Problem problem = RandomProblem(400, {3}, 3);
  const auto partitioner = MakePartitioner(problem.rows());
  GrowUnevenTree(partitioner.get(), problem.rows());
  std::vector<int32_t> nodes(2500, ROWPART_NO_NODE);
  for (const int index : {3, 1023, 1024, 2499}) nodes[index] = index % 2 ? 1 : 5;
  ASSERT_OK(Build(problem, partitioner.get(), nodes));
  EXPECT_EQ(built_, Reference(problem, partitioner.get(), nodes));
}

TEST_P(HistogramTest, LosesNothingToCancellation) {
  Problem problem{{1}, {}, std::vector<int>(300'000)};
  for (int i = 0; i < 100'000; ++i) {
    problem.pairs.insert(problem.pairs.end(), {{0x1p24f, 1}, {1, 1}, {-0x1p24f, 1}});
  }
  std::shuffle(problem.pairs.begin(), problem.pairs.end(), random_);
  EXPECT_EQ(BuildRoot(problem), Sums(2, {100'000, 300'000}));
}

TEST_P(HistogramTest, SumsManyOfTheLargestValuesInOneBin) {
  // The ends of the 32-bit range, and the first value past it.
  for (const float value : {0x1p31f - 128, -0x1p31f, 0x1p31f}) {
    const Problem problem{{1}, Pairs(70'000, {value, 65535}), std::vector<int>(70'000)};
    EXPECT_EQ(BuildRoot(problem), Sums(2, {70'000 * int64_t(value), 70'000 * int64_t{65535}}));
  }
}

TEST_P(HistogramTest, RoundsToEvenAndKeepsAPositiveHessianPositive) {
  const Problem problem{{3}, {{0.5f, 1e6f}, {1.5f, 1e-16f}, {-2.5f, 0}}, {0, 1, 2}};
  EXPECT_EQ(BuildRoot(problem), (Sums{{0, 1'000'001}, {0, 1'000'000}, {2, 1}, {-2, 0}}));
}

// A CPU converts a block of pairs in another way if one of them reaches 2^51.
TEST_P(HistogramTest, RoundsAlikeBesideAHugeValue) {
  for (const float huge : {0x1p51f - 0x1p27f, 0x1p51f, -0x1p51f, -0x1p51f - 0x1p28f, 0x1p61f}) {
    const Problem problem{
        {5},
        {{huge, 0.5f}, {2.5f, 0.75f}, {0.25f, -0.25f}, {-1.5f, 1.5f}, {1, 1e-30f}},
        {0, 1, 2, 3, 4}};
    const auto exact = int64_t(huge);
    EXPECT_EQ(BuildRoot(problem),
              (Sums{{exact + 1, 5}, {exact, 1}, {2, 1}, {0, 0}, {-2, 2}, {1, 1}}));
  }
}

TEST_P(HistogramTest, NamesTheFirstNodeThatIsNotALeafAndWritesNothing) {
  const Problem problem = RandomProblem(50, {3}, 3);
  const auto partitioner = MakePartitioner(problem.rows());
  GrowUnevenTree(partitioner.get(), problem.rows());
  for (const int32_t node : {0, 7, -2, 4096, INT32_MAX}) {
    EXPECT_TRUE(Refused(Build(problem, partitioner.get(), {1, node, 2}), ROWPART_ERROR_BATCH,
                        "histogram 1: node " + std::to_string(node) + " is not a leaf"));
    EXPECT_EQ(built_, Sums(12, kUntouched));
  }
}

TEST_P(HistogramTest, RefusesRowsOutsideTheMatrix) {
  const auto partitioner = MakePartitioner(2);
  UseBag(partitioner.get(), {11, 4'000'000'000}, 10);
  EXPECT_TRUE(Refused(Build(RandomProblem(5, {3}, 3), partitioner.get(), {0}), ROWPART_ERROR_DATA,
                      "row 4000000000"));
  EXPECT_EQ(built_, Sums(4, kUntouched));
}

TEST_P(HistogramTest, NamesTheLowestRowWithABadBinOrPair) {
  Problem problem = RandomProblem(3000, {250, 3, 7}, 255);
  const auto partitioner = MakePartitioner(problem.rows());
  problem.bins[2900 * 3] = 250;
  problem.bins[40 * 3 + 2] = 254;
  problem.bins[40 * 3 + 1] = 3;
  EXPECT_TRUE(Refused(Build(problem, partitioner.get(), {0}), ROWPART_ERROR_DATA,
                      "row 40: feature 1 has a bin that is neither missing nor below"));
  for (const float bad : {NAN, INFINITY, 1e30f}) {
    problem.pairs[39].hessian = bad;
    EXPECT_TRUE(
        Refused(Build(problem, partitioner.get(), {0}), ROWPART_ERROR_DATA, "row 39 is NaN"));
  }
}

// A CPU checks no bin if the bins and the missing code leave no value of a byte free.
TEST_P(HistogramTest, RefusesTheOneByteThatIsNeitherABinNorMissing) {
  const auto partitioner = MakePartitioner(1);
  for (const auto [bins, missing, spare] :
       {std::array{255, -1, 255}, {255, 0, 255}, {254, 254, 255}, {254, 255, 254}}) {
    const Problem problem{{256, bins}, {{1, 1}}, {255, spare}, {-1, missing}};
    EXPECT_TRUE(Refused(Build(problem, partitioner.get(), {0}), ROWPART_ERROR_DATA,
                        "row 0: feature 1 has a bin that is neither"));
  }
  ExpectExactOnATree<uint8_t>(RandomProblem(4000, {256, 255, 256, 255, 256}, 255),
                              Storage::kRowMajor);
}

TEST_P(HistogramTest, RefusesAMatrixThatDoesNotFitTheLayout) {
  const auto layout = MakeLayout({3, 3});
  const auto partitioner = MakePartitioner(0);
  const Buffer<rowpart_scale> scale(context(), 1);
  rowpart_histograms batch;
  rowpart_histograms_init(&batch, layout.get(), scale.data(), nullptr, 0);
  const auto build = [&](rowpart_encoding encoding, int features) {
    rowpart_matrix matrix;
    rowpart_matrix_init(&matrix, nullptr, encoding, 0, features);
    return rowpart_build_histograms(&batch, partitioner.get(), &matrix, nullptr);
  };
  EXPECT_OK(build(ROWPART_BINS_8, 2));
  EXPECT_TRUE(Refused(build(ROWPART_BINS_8, 3), ROWPART_ERROR_ARGUMENT, "has 3 features"));
  EXPECT_TRUE(Refused(build(ROWPART_FLOAT_32, 2), ROWPART_ERROR_UNSUPPORTED, "16-bit bins"));
}

}  // namespace
}  // namespace rowpart_test
