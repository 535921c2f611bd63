#include "tree/histogram_fixture.h"

namespace rowpart_test {
namespace {

class LargeHistogramTest : public GradientTest {};
RUN_ON_EVERY_BACKEND(LargeHistogramTest);

// Enough rows that a GPU's tiles are of the largest size, so its 32-bit words fill to the brim.
TEST_P(LargeHistogramTest, SumsTwentyMillionOfTheLargestValuesInOneBin) {
  constexpr int64_t kRows = 20'000'000;
  const auto layout = MakeLayout({1});
  const auto partitioner = MakePartitioner(kRows);
  const Buffer<uint8_t> bin(context(), std::vector<uint8_t>{0});
  rowpart_matrix matrix;
  rowpart_matrix_init(&matrix, bin.data(), ROWPART_BINS_8, kRows, 1);
  matrix.row_stride = 0;
  const Buffer<rowpart_scale> scale(context(), std::vector<rowpart_scale>(1));
  const Buffer<rowpart_sums> sums(context(), 2);
  rowpart_histograms root;
  rowpart_histograms_init(&root, layout.get(), scale.data(), sums.data(), 1);

  for (const float value : {0x1p31f - 128, -0x1p31f, 0x1p31f}) {
    const Buffer<rowpart_pair> pairs(context(), Pairs(kRows, {value, 65535}));
    ASSERT_OK(rowpart_build_histograms(&root, partitioner.get(), &matrix, pairs.data()));
    EXPECT_EQ(sums.Read(), Sums(2, {kRows * int64_t(value), kRows * 65535}));
  }
}

}  // namespace
}  // namespace rowpart_test
