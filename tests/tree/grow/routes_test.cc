// Trees whose pairs take each of a lone GPU's routes, and cross the limits between them.
#include "tree/small_gpu.h"
#include "tree/sparse_twin.h"

namespace rowpart_test {
namespace {

class RoutesTest : public VectorGrowingTest {
 protected:
  static size_t HistogramBytes(const TrainingSet &set) {
    size_t entries = 1;
    for (const Feature &feature : set.features) entries += feature.bins;
    return entries * sizeof(rowpart_sums);
  }

  // Binary features. The first `peels` splits each take 40 rows off, and the next makes two halves.
  TrainingSet Halves(int features, int peels, int half) {
    TrainingSet set = RandomSet(Features(features, 2), 40 * peels + 2 * half);
    for (size_t row = 0; row < set.pairs.size(); ++row) {
      uint16_t *bins = &set.bins[row * features];
      for (int peel = 0; peel < peels; ++peel) {
        bins[peel] = int(row / 40) == peel;
        set.pairs[row].gradient += float(bins[peel] * (4096 >> peel));
      }
      bins[peels] = row % 2;
      set.pairs[row].gradient += row % 2 ? 8 : -8;
    }
    return set;
  }

  void ExpectHalvesToSplit(const TrainingSet &set, int peels) {
    rowpart_grower_options options = Limits(peels + 2);
    options.rules.lambda = 0;
    ExpectSerialTree(set, options);
    int32_t node = 0;
    for (int peel = 0; peel < peels; ++peel) node = tree_[node].record.split.left;
    const rowpart_split &split = tree_[node].record.split;
    ASSERT_EQ(split.feature, peels);
    EXPECT_NE(tree_[split.left].record.split.left, ROWPART_NO_NODE);
  }
};
RUN_ON_EVERY_BACKEND(RoutesTest);

// The first levels are built, in waves if the budget is small. Later ones have small pairs, and
// then too few rows to keep a histogram.
TEST_P(RoutesTest, WideDataGivesTheSerialTreeUnderAnyBudget) {
  Features features(230, 6);
  features[3] = {255, 1};
  features[40] = Categorical(3);
  features[229] = Categorical(70);
  const TrainingSet set = RandomSet(features, 40000);
  LimitMultiprocessors(context(), 32);
  rowpart_grower_options options = Limits(9);
  options.rules.min_child_weight = 20;
  const Nodes expected = GrowSerially(set, options);
  EXPECT_GT(expected.size(), 500u);
  for (const size_t histograms : {5, 40, 2000}) {
    options.histogram_bytes = histograms * HistogramBytes(set);
    Fit(set, options);
    EXPECT_EQ(tree_, expected) << histograms << " histograms";
    EXPECT_EQ(rowpart_grower_waits(grower_.get()), !on_gpu() && histograms < 2000);
  }
}

TEST_P(RoutesTest, SlicesTakeSixteenBitCodesHugeGradientsAndAnyMask) {
  LimitMultiprocessors(context(), 8);
  Features features(400, 3);
  features[1] = 256;
  TrainingSet set = RandomSet(features, 900);
  for (const int row : {7, 300, 301}) set.pairs[row] = {row == 300 ? -65536.f : 65536.f, 262144};
  for (const int percent : {100, 60, 20, 8}) {
    set.mask.resize(features.size());
    for (uint8_t &is_in : set.mask) is_in = Below(100) < percent;
    set.mask[1] = true;
    ExpectSerialTree(set, Limits(6));
    ExpectSerialTree(set, Limits(0, 30, ROWPART_GROW_LEAFWISE));
  }
}

TEST_P(RoutesTest, APairIsSweptByRowOrBySliceOrIsBuiltOnEitherSideOfEachLimit) {
  LimitMultiprocessors(context(), 8);
  for (const int half : {32, 33}) ExpectHalvesToSplit(Halves(5, 0, half), 0);
  for (const int half : {4096, 4097}) ExpectHalvesToSplit(Halves(64, 3, half), 3);
  LimitMultiprocessors(context(), 1);
  for (const int half : {65536, 65537}) ExpectHalvesToSplit(Halves(33, 0, half), 0);
}

// Its widest levels have more pairs than one block chooses, and mostly a few rows each.
TEST_P(RoutesTest, ADeepTreeIsTheSerialTreeWhetherQueuedOrHostSynced) {
  for (const Features &features : {Features{{40, 1}, 30, 12, 2, 25}, Features{300, 9, 12, 2}}) {
    const TrainingSet set = RandomSet(features, 12000);
    for (const int depth : {13, 0}) {
      rowpart_grower_options options = Limits(depth);
      options.rules.lambda = 0;
      options.rules.min_child_weight = 0.25f;
      ExpectSerialTree(set, options);
      EXPECT_GT(tree_.size(), 3000u);
    }
  }
}

TEST_P(RoutesTest, DeepTreesOfSeveralPlanesAreTheSerialTrees) {
  for (const Features &features : {Features{270, 9, 2, 40, 17}, kUnconstrained}) {
    rowpart_grower_options options = Limits(9);
    options.rules.lambda = options.rules.min_child_weight = 0;
    EXPECT_GT(ExpectSerial(RandomVectorSet(features, 2000, 3, random_), options), 200u);
    options.min_samples_leaf = 2;
    options.colsample_bynode = 0.5f;
    EXPECT_GT(ExpectSerial(RandomClassSet(features, 9000, 4, true, random_), options), 200u);
  }
}

// The top of the tree has too many entries for its bins to be small.
TEST_P(RoutesTest, SparseNumericDataIsTheSerialTree) {
  for (const Features &features : {Features{{33, 1}, 200, 2, 1, 20}, Features(300, 40)}) {
    for (const auto &[absent_is_zero, outputs] :
         {std::pair(false, 1), {true, 1}, {false, 3}, {true, 3}}) {
      SparseSet set =
          Thinned(RandomVectorSet(features, features.size() < 10 ? 6000 : 150, outputs, random_),
                  absent_is_zero, random_);
      rowpart_grower_options options = Limits(6);
      options.outputs = outputs;
      if (outputs > 1) set.features[0].monotone = 0;
      ASSERT_OK(Create(set, options));
      const DeviceTwins twins(context(), set);
      ASSERT_OK(Finished(rowpart_grow_tree(grower_.get(), &twins.sparse_view, &view_)));
      const VectorTree tree = VectorTreeOf(context(), view_);
      ExpectSameTree(tree, GrowVectorsSerially(set, options));
      EXPECT_GT(tree.nodes.size(), 10u);
    }
  }
}

TEST_P(RoutesTest, AGpuQueuesATreeBeyondItsBudgetUnlessThatTakesTooManyWaves) {
  const TrainingSet set = RandomSet({40, 40}, 40000);
  const auto waits = [&](rowpart_grower_options options, size_t histograms) {
    options.histogram_bytes = histograms * HistogramBytes(set);
    Must(context(), Create(set, options));
    return rowpart_grower_waits(grower_.get());
  };
  EXPECT_EQ(waits(Limits(10), 5), !on_gpu());
  EXPECT_EQ(waits(Limits(16), 512), !on_gpu());
  EXPECT_EQ(waits(Limits(0, 4096, ROWPART_GROW_LEAFWISE), 5), !on_gpu());
  EXPECT_TRUE(waits(Limits(11), 5));
  EXPECT_TRUE(waits(Limits(0, 4096), 131));
}

TEST_P(RoutesTest, ASparseMatrixOfVeryManyBinsTakesLittleScratchMemory) {
  const SparseSet set = Thinned(RandomVectorSet({60000, 60000}, 20000, 1, random_), false, random_);
  rowpart_grower_options options = Limits(0);
  options.histogram_bytes = 16 << 20;
  ASSERT_OK(Create(set, options));
  const DeviceTwins twins(context(), set);
  size_t bytes = 0;
  ASSERT_OK(rowpart_measure_scratch(context(), &bytes));
  ASSERT_OK(rowpart_grow_tree(grower_.get(), &twins.sparse_view, &view_));
  ASSERT_OK(rowpart_measure_scratch(context(), nullptr));
  EXPECT_LT(bytes, 4 * options.histogram_bytes);
}

TEST_P(RoutesTest, LeafwiseGrowthThatMayWaitStopsWithTheSameTree) {
  const TrainingSet set = RandomSet(kMixed, 3000);
  for (const float gamma : {0.0f, 3.0f}) {
    rowpart_grower_options options = Limits(0, 100, ROWPART_GROW_LEAFWISE);
    options.rules.gamma = gamma;
    options.may_wait = true;
    ExpectSerialTree(set, options);
    EXPECT_EQ(tree_.size() == 199, gamma == 0);
    EXPECT_EQ(rowpart_grower_waits(grower_.get()), on_gpu());
  }
}

}  // namespace
}  // namespace rowpart_test
