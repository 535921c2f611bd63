#include <algorithm>

#include "tree/binning/binning_fixture.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;
using Bins = std::unique_ptr<rowpart_bins, void (*)(rowpart_bins *)>;
using Codes = std::vector<std::vector<int>>;  // by feature
constexpr int kMissing = -1;

class BinsTest : public BinningTest {
 protected:
  Bins Create(const Cuts &cuts, int64_t rows, bool all_may_be_missing = false,
              bool column_major = true) {
    rowpart_bins_options options;
    rowpart_bins_options_init(&options);
    options.all_may_be_missing = all_may_be_missing;
    options.column_major = column_major;
    rowpart_bins *bins;
    Must(context(), rowpart_bins_create(cuts.get(), rows, &options, &bins));
    return {bins, rowpart_bins_destroy};
  }

  rowpart_status Encode(const Bins &bins, const Columns &columns, int64_t first_row = 0) {
    const DeviceColumns values(context(), columns);
    const rowpart_status status = rowpart_bins_encode(bins.get(), &values.array, first_row);
    return status ? status : rowpart_wait(context());
  }

  Codes CodesIn(const rowpart_matrix *matrix) {
    const size_t count =
        std::max(matrix->rows * matrix->row_stride, matrix->rows * matrix->features);
    const int width = matrix->encoding == ROWPART_BINS_8 ? 1 : 2;
    const auto bytes =
        Download(context(), static_cast<const uint8_t *>(matrix->elements), count * width);
    const auto missing = Download(context(), matrix->missing_bins, matrix->features);
    Codes codes(matrix->features);
    for (int64_t f = 0; f < matrix->features; ++f) {
      for (int64_t row = 0; row < matrix->rows; ++row) {
        int code = 0;
        memcpy(&code, &bytes[(row * matrix->row_stride + f * matrix->feature_stride) * width],
               width);
        codes[f].push_back(code == missing[f] ? kMissing : code);
      }
    }
    return codes;
  }

  Codes CodesIn(const Bins &bins) {
    Codes codes = CodesIn(rowpart_bins_matrix(bins.get()));
    if (const rowpart_matrix *by_column = rowpart_bins_column_major(bins.get())) {
      EXPECT_EQ(by_column->row_stride, 1);
      EXPECT_EQ(CodesIn(by_column), codes);
    }
    return codes;
  }

  static Codes Expected(const Cuts &cuts, const Columns &columns) {
    const Columns all_cuts = ValuesOf(cuts);
    Codes codes(columns.size());
    for (size_t f = 0; f < columns.size(); ++f) {
      const Floats &own = all_cuts[f];
      for (const float value : columns[f]) {
        const auto bin = std::upper_bound(own.begin(), own.end() - 1, value) - own.begin();
        codes[f].push_back(std::isnan(value) ? kMissing : int(bin));
      }
    }
    return codes;
  }
};
RUN_ON(BinsTest, kCpuOneThread, kCpuThreeThreads, kCuda);

TEST_P(BinsTest, BothLayoutsHoldEachValuesBin) {
  for (const auto &[rows, features] :
       {std::pair{1, 1}, {255, 3}, {257, 28}, {3000, 33}, {70, 130}}) {
    const Columns columns = RandomColumns(rows, features);
    for (const int max_bin : {1, 7, 255, 1000}) {
      const Cuts cuts = Find(columns, CutOptions(max_bin));
      const Codes expected = Expected(cuts, columns);
      for (const Order order : {Order::kByRow, Order::kByColumn, Order::kBackwards}) {
        const Bins bins = Create(cuts, rows, false, order != Order::kBackwards);
        const DeviceColumns<double> values(context(), columns, order);
        ASSERT_OK(rowpart_bins_encode(bins.get(), &values.array, 0));
        ASSERT_EQ(CodesIn(bins), expected) << rows << " x " << features << ", max_bin " << max_bin;
      }
    }
  }
}

TEST_P(BinsTest, ChunksComeInAnyOrder) {
  const Columns columns = RandomColumns(1000, 20);
  const Cuts cuts = Find(columns);
  const Bins bins = Create(cuts, 1000);
  for (const auto &[begin, end] : {std::pair{701, 1000}, {0, 1}, {1000, 1000}, {1, 701}}) {
    Columns chunk;
    for (const Floats &column : columns)
      chunk.emplace_back(column.begin() + begin, column.begin() + end);
    ASSERT_OK(Encode(bins, chunk, begin));
  }
  EXPECT_EQ(CodesIn(bins), Expected(cuts, columns));
}

TEST_P(BinsTest, CodesAreAsNarrowAsTheyFitAndLongRowsArePadded) {
  const auto shape = [&](size_t features, int max_bin, bool all_may_be_missing) {
    const Cuts cuts = Find(Columns(features, RandomColumns(300, 1)[0]), CutOptions(max_bin));
    const Bins bins = Create(cuts, 5, all_may_be_missing);
    const rowpart_matrix *matrix = rowpart_bins_matrix(bins.get());
    return std::pair(matrix->encoding, int(matrix->row_stride));
  };
  EXPECT_EQ(shape(16, 256, false), std::pair(ROWPART_BINS_8, 16));
  EXPECT_EQ(shape(17, 255, true), std::pair(ROWPART_BINS_8, 32));
  EXPECT_EQ(shape(8, 256, true), std::pair(ROWPART_BINS_16, 8));
  EXPECT_EQ(shape(9, 257, false), std::pair(ROWPART_BINS_16, 16));
}

TEST_P(BinsTest, NewDataTakesTheEndBinsAndUnknownCategoriesAreMissing) {
  const bool categorical[] = {false, true};
  rowpart_cuts_options options = CutOptions();
  options.categorical = categorical;
  options.missing_value = -1;
  const Cuts cuts = Find({{1, 2, 5}, {0, 2, 2}}, options);
  const Bins bins = Create(cuts, 5, true);
  ASSERT_OK(Encode(bins, {{-50, 2, 4.9f, 1e30f, -1}, {1, 2, 3, 1e30f, NAN}}));
  EXPECT_THAT(CodesIn(bins), ElementsAre(ElementsAre(0, 1, 1, 2, kMissing),
                                         ElementsAre(1, 2, kMissing, kMissing, kMissing)));
}

TEST_P(BinsTest, BadInputChangesNothing) {
  const Cuts cuts = Find({{1, 2, 5}});
  const Bins bins = Create(cuts, 3);
  ASSERT_OK(Encode(bins, {{5, 2, 1}}));
  EXPECT_TRUE(Refused(Encode(bins, {{1, INFINITY}}, 1), ROWPART_ERROR_DATA,
                      "row 2: feature 0 is infinite"));
  EXPECT_TRUE(
      Refused(Encode(bins, {{1, NAN}}), ROWPART_ERROR_DATA,
              "row 1: feature 0 is missing, but has no missing code: set all_may_be_missing"));
  EXPECT_TRUE(
      Refused(Encode(bins, {{1}, {1}}), ROWPART_ERROR_ARGUMENT, "2 columns, but the cuts have 1"));
  EXPECT_TRUE(
      Refused(Encode(bins, {{1, 1}}, 2), ROWPART_ERROR_RANGE, "2 rows from row 2 on do not fit"));
  EXPECT_TRUE(Refused(Encode(bins, {{1}}, -1), ROWPART_ERROR_RANGE, "from row -1"));
  EXPECT_THAT(CodesIn(bins), ElementsAre(ElementsAre(2, 1, 0)));
}

TEST_P(BinsTest, EncodingReplaysAsAGraph) {
  const Cuts cuts = Find({{1, 2, 5}});
  const Bins bins = Create(cuts, 2);
  Buffer<float> values(context(), Floats{1, 1});
  const rowpart_array array = rowpart_array_2d(values.data(), ROWPART_F32, 2, 1);
  const auto replay = Capture([&] { EXPECT_OK(rowpart_bins_encode(bins.get(), &array, 0)); });
  values.Write({7, 3});
  replay();
  EXPECT_THAT(CodesIn(bins), ElementsAre(ElementsAre(2, 1)));
}

}  // namespace
}  // namespace rowpart_test
