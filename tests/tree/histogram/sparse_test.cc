// Histograms of a sparse matrix must be those of its dense twin.
#include "tree/sparse_twin.h"

namespace rowpart_test {
namespace {

using testing::HasSubstr;

class SparseHistogramTest : public GradientTest {
 protected:
  struct Outcome {
    std::string error;
    Sums sums;
  };

  Outcome Build(const SparseSet &set, const DeviceTwins &twins, const rowpart_matrix &matrix,
                rowpart_partitioner *partitioner, const std::vector<int32_t> &nodes) {
    const auto layout = LayoutOf(set.features);
    std::vector<rowpart_scale> scales(set.outputs);
    for (int output = 0; output < set.outputs; ++output)
      scales[output] = {20 + output, 24 + output * hessian_step_};
    const Buffer<rowpart_scale> scale(context(), scales);
    const Buffer<int32_t> ids(context(), nodes);
    const Buffer<rowpart_sums> sums(context(), nodes.size() * (set.outputs + counts_rows_) *
                                                   rowpart_layout_entries(layout.get()));
    rowpart_histograms batch;
    rowpart_histograms_init(&batch, layout.get(), scale.data(), sums.data(), int64_t(nodes.size()));
    batch.nodes = ids.data();
    batch.outputs = set.outputs;
    batch.counts_rows = counts_rows_;
    batch.feature_mask = twins.view.feature_mask;
    const rowpart_status status =
        Finished(rowpart_build_vector_histograms(&batch, partitioner, &matrix, &twins.gradients));
    return {status ? context().error() : "", sums.Read()};
  }

  // Returns the error of both. Node 3 is empty.
  std::string ExpectTheTwinsSums(const SparseSet &set, const std::vector<int32_t> &nodes) {
    const size_t rows = set.pairs.size();
    const auto partitioner = MakePartitioner(int64_t(std::max(rows, set.bag.size())));
    UseBag(partitioner.get(), set.Root(), 0);
    std::vector<uint8_t> goes_left(rows);
    for (uint8_t &flag : goes_left) flag = Below(3) == 0;
    Split(partitioner.get(), 0, 1, 2, goes_left);
    Split(partitioner.get(), 2, 3, 4, std::vector<uint8_t>(rows));
    const DeviceTwins twins(context(), set);
    const Outcome dense = Build(set, twins, twins.matrix, partitioner.get(), nodes);
    const Outcome sparse = Build(set, twins, twins.sparse, partitioner.get(), nodes);
    EXPECT_EQ(sparse.error, dense.error);
    EXPECT_TRUE(sparse.sums == dense.sums);
    return sparse.error;
  }

  SparseSet RandomSet(const Features &features, int rows, bool absent_is_zero, int outputs = 1) {
    return Thinned(RandomVectorSet(features, rows, outputs, random_), absent_is_zero, random_);
  }

  bool counts_rows_ = false;
  int hessian_step_ = 0;
};
RUN_ON(SparseHistogramTest, kCpuOneThread, kCpuThreeThreads, kCuda);

TEST_P(SparseHistogramTest, EqualsTheDenseTwinsWhetherAbsentIsMissingOrZero) {
  for (const bool absent_is_zero : {false, true}) {
    for (const Features &features : {kUnconstrained, Features(90, 300)}) {
      SparseSet set = RandomSet(features, 1500, absent_is_zero);
      EXPECT_EQ(ExpectTheTwinsSums(set, {4, ROWPART_NO_NODE, 3, 1}), "");
      for (int slot = 0; slot < 2500; ++slot) set.bag.push_back(Below(700));
      EXPECT_EQ(ExpectTheTwinsSums(set, {1, 4, 1}), "");
    }
  }
}

TEST_P(SparseHistogramTest, TakesAMillionBins) {
  for (const bool absent_is_zero : {false, true}) {
    SparseSet set = RandomSet(WithAMillionBins(kUnconstrained), 3000, absent_is_zero);
    for (int slot = 0; slot < 9000; ++slot) set.bag.push_back(Below(3000));
    EXPECT_EQ(ExpectTheTwinsSums(set, {4, ROWPART_NO_NODE, 3, 4}), "");
  }
}

TEST_P(SparseHistogramTest, TakesSeveralOutputsClassLabelsAndRowCounts) {
  counts_rows_ = true;
  for (const Features &features : {kUnconstrained, WithAMillionBins({})}) {
    EXPECT_EQ(ExpectTheTwinsSums(RandomSet(features, 400, true, 2), {4}), "");
    for (const int step : {0, 1}) {
      hessian_step_ = step;
      const SparseSet set = Thinned(RandomClassSet(features, 400, 3, true, random_), true, random_);
      EXPECT_EQ(ExpectTheTwinsSums(set, {1}), "");
    }
  }
}

TEST_P(SparseHistogramTest, BadDataIsLeftOutAndNamedAsInTheDenseTwin) {
  for (const Features &features : {kUnconstrained, WithAMillionBins(kUnconstrained)}) {
    SparseSet set = RandomSet(features, 300, true);
    set.bins[200 * features.size()] = set.bins[90 * features.size() + 3] = 40;
    EXPECT_THAT(ExpectTheTwinsSums(set, {1, 4}), HasSubstr("row 90: feature 3 has a bin that"));
    set.gradients[90].hessian = NAN;
    EXPECT_THAT(ExpectTheTwinsSums(set, {1, 4}), HasSubstr("row 90 is NaN"));
    EXPECT_THAT(ExpectTheTwinsSums(set, {1, 2}), HasSubstr("node 2 is not a leaf"));
  }
}

TEST_P(SparseHistogramTest, MaskedFeaturesAreLeftOutAsInTheDenseTwin) {
  for (const Features &features : {kUnconstrained, WithAMillionBins(kUnconstrained)}) {
    for (const bool absent_is_zero : {false, true}) {
      SparseSet set = RandomSet(features, 300, absent_is_zero);
      for (size_t feature = 0; feature < features.size(); ++feature)
        set.mask.push_back(feature % 3);
      set.bins[90 * features.size() + 3] = 40;
      EXPECT_EQ(ExpectTheTwinsSums(set, {1, 4}), "");
    }
  }
}

TEST_P(SparseHistogramTest, AZeroBinPastTheBinCountIsNamed) {
  for (const Features &features : {kUnconstrained, WithAMillionBins(kUnconstrained)}) {
    SparseSet set = RandomSet(features, 20, true);
    set.zero_bins[5] = 2;
    const DeviceTwins twins(context(), set);
    EXPECT_THAT(Build(set, twins, twins.sparse, MakePartitioner(20).get(), {0}).error,
                HasSubstr("zero_bins: feature 5 has a bin that is neither missing nor below"));
  }
}

}  // namespace
}  // namespace rowpart_test
