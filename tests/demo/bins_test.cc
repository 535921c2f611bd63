#include <cfloat>
#include <numeric>

#include "demo_fixture.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;

table TableOf(std::vector<float> &values, int64_t columns = 1) {
  table data{};
  data.rows = int64_t(values.size()) / columns;
  data.columns = columns;
  data.values = values.data();
  return data;
}

class BinsTest : public BackendTest {
 protected:
  const Binned &Bin(std::vector<float> values, int max_bin, int64_t columns = 1) {
    binned_ = std::make_unique<Binned>(context(), TableOf(values, columns), max_bin);
    return *binned_;
  }

  std::vector<float> Cuts(int feature = 0) const {
    const float *first = binned_->cuts + feature * binned_->most_cuts;
    return {first, first + binned_->bins[feature].count};
  }

  std::vector<int> Codes(const rowpart_matrix &matrix, int feature = 0) {
    const int bytes = matrix.encoding == ROWPART_BINS_8 ? 1 : 2;
    std::vector<int> codes(matrix.rows);
    for (int row = 0; row < matrix.rows; ++row) {
      const int64_t at = row * matrix.row_stride + feature * matrix.feature_stride;
      const char *code = static_cast<const char *>(matrix.elements) + at * bytes;
      EXPECT_OK(rowpart_download(context(), &codes[row], code, bytes));
    }
    return codes;
  }

  std::unique_ptr<Binned> binned_;
};
RUN_ON_EVERY_BACKEND(BinsTest);

TEST_P(BinsTest, CutsAreTheDistinctValuesButTheSmallestAndAClosingOne) {
  const Binned &binned = Bin({2, -0.0f, NAN, 4, 0, 2, -1}, 4);
  EXPECT_THAT(Cuts(), ElementsAre(0, 2, 4, 4 + (4 + 1e-5f)));
  EXPECT_FALSE(std::signbit(Cuts()[0]));
  EXPECT_THAT(Codes(binned.by_row), ElementsAre(2, 1, 255, 3, 1, 2, 0));
}

TEST_P(BinsTest, CutsAreOrderStatisticsWhereValuesOutnumberBins) {
  const Binned &binned = Bin({9, 1, 1, 1, 2, 3, 4, 5, 6, 7}, 4);
  EXPECT_THAT(Cuts(), ElementsAre(4, 6, 9 + (9 + 1e-5f)));
  EXPECT_THAT(Codes(binned.by_row), ElementsAre(2, 0, 0, 0, 0, 0, 1, 1, 2, 2));
}

TEST_P(BinsTest, CutsStayFinite) {
  Bin({3e38f, NAN, NAN, NAN}, 4, 2);
  EXPECT_THAT(Cuts(0), ElementsAre(FLT_MAX));
  EXPECT_THAT(Cuts(1), ElementsAre(1e-5f));
}

TEST_P(BinsTest, WidensTheCodesRatherThanDropABin) {
  std::vector<float> values(256);
  std::iota(values.begin(), values.end(), 0.0f);
  EXPECT_EQ(Bin(values, 256).by_row.encoding, ROWPART_BINS_8);
  values.push_back(NAN);
  const Binned &wide = Bin(values, 256);
  ASSERT_EQ(wide.by_row.encoding, ROWPART_BINS_16);
  EXPECT_EQ(wide.bins[0].count, 256);
  EXPECT_EQ(Codes(wide.by_feature)[255], 255);
  EXPECT_EQ(Codes(wide.by_feature)[256], 65535);
}

TEST_P(BinsTest, BothLayoutsHoldTheSameBins) {
  constexpr int kFeatures = 19;
  std::vector<float> values(3 * kFeatures);
  for (int at = 0; at < 3 * kFeatures; ++at) values[at] = float(at % 3);
  const Binned &binned = Bin(values, 256, kFeatures);
  EXPECT_EQ(binned.by_row.row_stride, 32);
  for (int feature = 0; feature < kFeatures; ++feature) {
    const auto expected = ElementsAre(feature % 3, (feature + 1) % 3, (feature + 2) % 3);
    EXPECT_THAT(Codes(binned.by_row, feature), expected);
    EXPECT_THAT(Codes(binned.by_feature, feature), expected);
  }
}

TEST_P(BinsTest, OtherRowsMayBeMissingOrPassTheClosingCut) {
  Bin({1, 2}, 256);
  std::vector<float> others{0, 2, 100, NAN};
  const table data = TableOf(others);
  rowpart_matrix matrix;
  ASSERT_OK(bin_with_same_cuts(binned_.get(), &data, &matrix));
  EXPECT_THAT(Codes(matrix), ElementsAre(0, 1, 2, matrix.missing_bin));
}

}  // namespace
}  // namespace rowpart_test
