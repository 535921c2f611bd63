// Predicting from CSR rows, which must give what their dense twins do.
#include "tree/predict/forest_fixture.h"

namespace rowpart_test {
namespace {

class SparsePredictTest : public ForestFixture {
 protected:
  // Moves the trees to a forest whose feature i * spread is their feature i.
  void Spread(int spread) {
    const std::vector<HostTree> narrow = trees_;
    const int features = features_;
    std::vector<HostTree> wide = trees_;
    for (HostTree &tree : wide) {
      for (rowpart_node &node : tree.nodes) node.split.feature *= spread;
    }
    Create(features * spread, outputs_, tests_floats_);
    Add(wide);
    trees_ = narrow, features_ = features, spread_ = spread;
  }

  // Leaves most of the cells out, and adds a column that the forest lacks. A feature's zero is in
  // a bin of its own, which for feature 1 is the missing one.
  template <class T>
  void ExpectFromSparse(rowpart_encoding encoding, bool absent_is_zero, int64_t count) {
    RandomRows(count);
    const int width = features_ * spread_;
    std::vector<uint32_t> zero_bins(tests_floats_ ? 0 : width);
    for (uint32_t &bin : zero_bins) bin = Below(kCodes);
    if (!tests_floats_) zero_bins[spread_] = kMissingBin;
    std::vector<T> entries;
    Ids columns, offsets{0};
    for (size_t i = 0; i < cells_.size(); ++i) {
      const int feature = int(i % features_), column = feature * spread_;
      if (Below(3)) {
        const double zero = tests_floats_ ? 0 : feature == 1 ? NAN : double(zero_bins[column]);
        cells_[i] = absent_is_zero ? zero : NAN;
      } else {
        entries.push_back(T(std::isnan(cells_[i]) && !tests_floats_ ? kMissingBin : cells_[i]));
        columns.push_back(column);
      }
      if (feature < features_ - 1) continue;
      if (Below(2)) entries.push_back(1), columns.push_back(width);
      offsets.push_back(int32_t(entries.size()));
    }
    zero_bins.push_back(0);
    const Buffer<T> device_entries(context(), entries);
    const Buffer<uint32_t> device_zero_bins(context(), zero_bins);
    const Buffer<int32_t> device_columns(context(), columns), device_offsets(context(), offsets);
    rowpart_matrix matrix;
    rowpart_matrix_init(&matrix, device_entries.data(), encoding, rows(), width + 1);
    matrix.row_offsets = device_offsets.data(), matrix.offset_type = ROWPART_I32;
    matrix.columns = device_columns.data(), matrix.absent_is_zero = absent_is_zero;
    matrix.zero_bins = device_zero_bins.data(), matrix.missing_bin = kMissingBin;
    for (const auto &range : {TreeRange(0), TreeRange(-5), TreeRange(1, 1)})
      ExpectWalk(From(matrix), range);
  }

  static constexpr int kMissingBin = 200;
  int spread_ = 1;
};
RUN_ON_EVERY_BACKEND(SparsePredictTest);

TEST_P(SparsePredictTest, ReadsFloatsAndBinsWithAbsentEntriesMissingOrZero) {
  for (const bool tests_floats : {true, false}) {
    for (const int last_outputs : {1, 2}) {
      Create(9, 2, tests_floats);
      AddRandomTrees(9, 90);
      Add({RandomTree(20, 0, last_outputs)});
      for (const bool absent_is_zero : {false, true}) {
        for (const int64_t count : {1, 17, 1500}) {
          if (tests_floats) {
            ExpectFromSparse<float>(ROWPART_FLOAT_32, absent_is_zero, count);
          } else {
            ExpectFromSparse<uint8_t>(ROWPART_BINS_8, absent_is_zero, count);
          }
        }
      }
    }
  }
}

TEST_P(SparsePredictTest, TakesNoMoreMemoryForMoreColumns) {
  Create(128);
  AddRandomTrees(20);
  for (const int spread : {400, 1 << 17, (1 << 24) - 1}) {
    Spread(spread);
    ExpectFromSparse<float>(ROWPART_FLOAT_32, spread == 400, 700);
    EXPECT_LT(context().device_bytes(), 1u << 20);
  }
}

TEST_P(SparsePredictTest, WalksTreesThatTestMoreFeaturesThanATileHolds) {
  Create(40000);
  AddRandomTrees(300, 200);
  ExpectFromSparse<float>(ROWPART_FLOAT_32, false, 35);
}

}  // namespace
}  // namespace rowpart_test
