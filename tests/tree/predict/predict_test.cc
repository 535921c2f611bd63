#include <cfloat>

#include "tree/predict/forest_fixture.h"

namespace rowpart_test {
namespace {

using testing::Each;
using testing::ElementsAre;

class PredictTest : public ForestFixture {
 protected:
  // Many trees are walked from staged rows, and one from the matrix.
  void ExpectBothWalks(const Predict &predict) {
    ExpectWalk(predict);
    for (int64_t tree = 0; tree < 3; ++tree) ExpectWalk(predict, TreeRange(tree, 1));
  }

  // Column-major with the rows reversed, or row-major with a spare column.
  template <class T>
  std::vector<T> Stored(bool by_column, const std::function<T(int)> &missing, int64_t *strides) {
    strides[0] = by_column ? -1 : features_ + 1, strides[1] = by_column ? rows() : 1;
    std::vector<T> stored(rows() * (features_ + 1));
    for (size_t i = 0; i < cells_.size(); ++i) {
      const int64_t row = int64_t(i) / features_, feature = int64_t(i) % features_;
      stored[by_column * (rows() - 1) + row * strides[0] + feature * strides[1]] =
          std::isnan(cells_[i]) ? missing(int(feature)) : T(cells_[i]);
    }
    return stored;
  }

  template <class T>
  void ExpectFromBins(rowpart_encoding encoding) {
    std::vector<int64_t> codes(features_);
    for (int feature = 0; feature < features_; ++feature) codes[feature] = 200 + feature;
    const Buffer<int64_t> missing_bins(context(), codes);
    for (const bool by_column : {false, true}) {
      int64_t strides[2];
      const auto missing = [&](int feature) { return T(by_column ? codes[feature] : 99); };
      const Buffer<T> bins(context(), Stored<T>(by_column, missing, strides));
      rowpart_matrix matrix;
      rowpart_matrix_init(&matrix, bins.data() + by_column * (rows() - 1), encoding, rows(),
                          features_);
      matrix.packed_bits = 8 * sizeof(T);
      matrix.row_stride = strides[0], matrix.feature_stride = strides[1];
      if (encoding == ROWPART_BINS_PACKED && by_column) continue;
      matrix.missing_bin = 99;
      if (by_column) matrix.missing_bins = missing_bins.data();
      ExpectBothWalks(From(matrix));
    }
  }

  template <class T>
  void ExpectFromArray(rowpart_type type) {
    for (const bool by_column : {false, true}) {
      rowpart_array values = rowpart_array_2d(nullptr, type, rows(), features_);
      const auto missing = [](int feature) { return feature % 2 ? T(NAN) : T(-0.1); };
      const Buffer<T> stored(context(), Stored<T>(by_column, missing, values.strides));
      values.data = stored.data() + by_column * (rows() - 1);
      ExpectBothWalks([&](const rowpart_predict_options *range, auto... results) {
        rowpart_predict_options options = *range;
        options.missing_value = -0.1;
        return rowpart_forest_predict_array(forest(), &values, &options, results...);
      });
    }
  }
};
RUN_ON_EVERY_BACKEND(PredictTest);

TEST_P(PredictTest, ReadsEveryEncodingWithAnyStrides) {
  for (const int first_outputs : {1, 2}) {
    Create(7, 2, false);
    Add({RandomTree(20, 0, first_outputs)});
    AddRandomTrees(8);
    RandomRows(301);
    ExpectFromBins<uint8_t>(ROWPART_BINS_8);
    ExpectFromBins<uint16_t>(ROWPART_BINS_16);
    ExpectFromBins<uint32_t>(ROWPART_BINS_32);
    ExpectFromBins<uint8_t>(ROWPART_BINS_PACKED);
    Create(7, 2);
    Add({RandomTree(20, 0, first_outputs)});
    AddRandomTrees(8);
    ExpectFromArray<float>(ROWPART_F32);
    ExpectFromArray<double>(ROWPART_F64);
  }
}

TEST_P(PredictTest, ComparesExtremeFloatsAndBinsExactly) {
  const auto expect_stumps = [&](const auto &thresholds, const auto &set_test) {
    std::vector<HostTree> stumps;
    for (const auto threshold : thresholds) {
      for (uint32_t flags = 0; flags < 4; ++flags) {
        set_test(stumps.emplace_back().Split(0, 0, 0, flags), threshold);
      }
    }
    Add(stumps);
    ExpectWalk();
    for (size_t tree = 0; tree < stumps.size(); ++tree) ExpectWalk(TreeRange(int64_t(tree), 1));
  };
  Create(1);
  cells_ = {-HUGE_VAL,    -FLT_MAX, -1,       -FLT_TRUE_MIN, -0.0, 0,
            FLT_TRUE_MIN, FLT_MAX,  INFINITY, NAN,           -NAN};
  expect_stumps(cells_, [](rowpart_split &split, double x) { split.threshold = float(x); });
  Create(1, 1, false);
  const int64_t top = UINT32_MAX;
  cells_ = {0, 1, top - 3.0, top - 2.0, top - 1.0, top + 0.0, NAN};
  expect_stumps(std::vector{INT64_MIN, -2L, -1L, 0L, top - 2, top - 1, top, top + 1, INT64_MAX},
                [](rowpart_split &split, int64_t bin) { split.bin = bin; });
}

TEST_P(PredictTest, RoundsDoublesToFloatAndGivesOneNaN) {
  Create(1);
  HostTree stump;
  stump.Split(0).threshold = 1;
  stump.nodes[2].value = -NAN;
  Add({stump, stump});
  const Buffer<double> doubles(context(), {1 - 1e-6, 1 - 1e-12});
  const rowpart_array values = rowpart_array_2d(doubles.data(), ROWPART_F64, 2, 1);
  for (const int64_t count : {1, 2}) {
    const Buffer<uint32_t> sums(context(), {0, 0});
    const rowpart_array predictions = rowpart_array_1d(sums.data(), ROWPART_F32, 2);
    const rowpart_predict_options range = TreeRange(0, count);
    ASSERT_OK(rowpart_forest_predict_array(forest(), &values, &range, &predictions, nullptr));
    EXPECT_THAT(sums.Read(), ElementsAre(count == 1 ? 0x3f800000 : 0x40000000, 0x7fffffff));
  }
}

TEST_P(PredictTest, AddsEachOutputsTreesInOrderOverAnyRange) {
  for (const bool in_turn : {true, false}) {
    Create(5, 7);
    AddRandomTrees(600, 6, in_turn);
    RandomRows(70);
    for (const int64_t count : {0, 1, 2, 6, 7, 8, 33, 255, 256, 257, 590})
      ExpectWalk(TreeRange(10, count));
    for (const int64_t first : {0, 599, 600, -1, -7, -600}) ExpectWalk(TreeRange(first));
  }
}

TEST_P(PredictTest, TakesAnyNumberOfRows) {
  Create(3, 2);
  AddRandomTrees(11, 8);
  for (const int64_t count : {0, 1, 7, 8, 9, 33, 257, 4097, 9000, 20000, 300000}) {
    RandomRows(count);
    ExpectWalk();
    ExpectWalk(TreeRange(3, 1));
  }
}

// The tiles shrink as rows grow, until none fits. The last two lie about the 16 bits of a column.
TEST_P(PredictTest, TakesRowsOfAnyLength) {
  for (const int features : {30, 60, 130, 400, 1200, 1400, 2047, 2048, 7000, 7200, 32767, 32769}) {
    Create(features, 3);
    AddRandomTrees(features / 8 + 2, 4);
    std::vector<HostTree> last(2);
    for (int i = 0; i < 2; ++i) last[i].Split(0, features - 1 - i).threshold = 30;
    Add(last);
    RandomRows(features < 200 ? 40000 : 41);
    ExpectWalk();
    ExpectWalk(TreeRange(-2));
  }
}

TEST_P(PredictTest, WalksDeepLopsidedAndHugeTrees) {
  Create(2);
  HostTree chain;
  for (int32_t at = 0, depth = 0; depth < 20000; ++depth) {
    rowpart_split &split =
        chain.Split(at, depth % 2, 0, depth % 3 ? 0 : ROWPART_SPLIT_MISSING_LEFT);
    split.threshold = float(depth) / 300;
    at = split.right;
  }
  HostTree complete;  // its last levels are more than 65,535 nodes from their children
  for (int32_t at = 0; at < 131071; ++at)
    complete.Split(at, Below(2)).threshold = float(Below(kCodes));
  Add({chain, HostTree(), complete, RandomTree(3000)});
  RandomRows(300);
  ExpectWalk();
  for (int64_t tree = 0; tree < 4; ++tree) ExpectWalk(TreeRange(tree, 1));
}

TEST_P(PredictTest, WalksAHundredThousandTrees) {
  Create(4, 3);
  AddRandomTrees(100000, 2);
  RandomRows(9);
  ExpectWalk();
  EXPECT_LT(context().device_bytes(), 30u << 20);
}

TEST_P(PredictTest, RefusesWhatDoesNotFitAndWritesNothing) {
  Create(3, 2);
  AddRandomTrees(4);
  const Buffer<float> cells(context(), std::vector(15, 1.0f)),
      sums(context(), std::vector(10, 7.0f));
  const Buffer<int32_t> ids(context(), Ids(20, 7));
  rowpart_matrix matrix;
  rowpart_array values, predictions, leaves;
  rowpart_predict_options range;
  const auto reset = [&] {
    rowpart_matrix_init(&matrix, cells.data(), ROWPART_FLOAT_32, 5, 3);
    values = rowpart_array_2d(cells.data(), ROWPART_F32, 5, 3);
    predictions = rowpart_array_2d(sums.data(), ROWPART_F32, 5, 2);
    leaves = rowpart_array_2d(ids.data(), ROWPART_I32, 5, 4);
    range = TreeRange(0);
  };
  const auto expect = [&](rowpart_status status, const char *words, bool from_array = false) {
    EXPECT_TRUE(Refused(Finished(from_array ? rowpart_forest_predict_array(
                                                  forest(), &values, &range, &predictions, &leaves)
                                            : rowpart_forest_predict(forest(), &matrix, &range,
                                                                     &predictions, &leaves)),
                        status, words));
    EXPECT_THAT(sums.Read(), Each(7));
    EXPECT_THAT(ids.Read(), Each(7));
    reset();
  };
  reset();
  matrix.features = 2;
  expect(ROWPART_ERROR_ARGUMENT, "too few columns: the rows have 2 features, but the forest has 3");
  values.shape[1] = 2;
  expect(ROWPART_ERROR_ARGUMENT, "too few columns", true);
  matrix.encoding = ROWPART_BINS_8;
  expect(ROWPART_ERROR_ARGUMENT, "the matrix holds bins");
  values.type = ROWPART_I32;
  expect(ROWPART_ERROR_ARGUMENT, "values.type is i32", true);
  values.dims = 1;
  expect(ROWPART_ERROR_ARGUMENT, "values.dims is 1", true);
  values.data = sums.data();
  expect(ROWPART_ERROR_ARGUMENT, "predictions overlaps values", true);
  predictions.dims = 1;
  expect(ROWPART_ERROR_ARGUMENT, "predictions is 5 x 1, but must be 5 x 2");
  predictions.strides[0] = 1;
  expect(ROWPART_ERROR_ARGUMENT, "predictions overlaps itself");
  leaves.type = ROWPART_I64;
  expect(ROWPART_ERROR_ARGUMENT, "leaves.type is i64, but must be i32");
  range.tree_count = 3;
  expect(ROWPART_ERROR_ARGUMENT, "leaves is 5 x 4, but must be 5 x 3");
  range.tree_count = -2;
  expect(ROWPART_ERROR_RANGE, "tree_count is -2");
  range.first_tree = INT64_MIN;
  expect(ROWPART_ERROR_RANGE, "first_tree is");
  range.first_tree = 5;
  expect(ROWPART_ERROR_DATA, "first_tree 5 is outside its tree count, 4");
  range.first_tree = -5;
  expect(ROWPART_ERROR_DATA, "first_tree -5 is outside");
  range = TreeRange(1, 4);
  expect(ROWPART_ERROR_DATA, "tree_count 4 is more than the trees from first_tree on, 3");
  range.first_tree = 3;
  expect(ROWPART_ERROR_DATA, "leaves: column count 4 is not the count of trees in the range, 1");
}

}  // namespace
}  // namespace rowpart_test
