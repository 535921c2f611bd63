#include "tree/grow_fixture.h"

namespace rowpart_test {
namespace {

class MeasuredScratch : public GrowingTest {
 protected:
  // The call must write nothing to `output` while it is measured, and then need exactly the memory
  // that was reported.
  template <class T>
  void ExpectMeasured(const Buffer<T> &output, const std::function<rowpart_status()> &call) {
    const auto bytes_of_output = [&] {
      return Download(context(), reinterpret_cast<uint8_t *>(output.data()),
                      output.size() * sizeof(T));
    };
    const auto untouched = bytes_of_output();
    const size_t before = context().device_bytes();
    size_t bytes = 0;
    ASSERT_OK(rowpart_measure_scratch(context(), &bytes));
    ASSERT_OK(call());
    ASSERT_OK(rowpart_measure_scratch(context(), nullptr));
    EXPECT_EQ(bytes_of_output(), untouched);
    EXPECT_EQ(context().device_bytes(), before);

    ASSERT_OK(call());
    EXPECT_NE(bytes_of_output(), untouched);
    EXPECT_EQ(context().device_bytes() - before, bytes);
  }

  TrainingSet set_ = RandomSet(kMixed, 300);
};
RUN_ON(MeasuredScratch, kCpuThreeThreads, kCuda);

TEST_P(MeasuredScratch, OfCountingExponents) {
  const DeviceSet device(context(), set_);
  const auto partitioner = MakePartitioner(300);
  const Buffer<rowpart_exponent_counts> counts(context(), 1);
  ExpectMeasured(counts, [&] {
    return rowpart_count_exponents(partitioner.get(), device.pairs.data(), 300, counts.data());
  });
}

TEST_P(MeasuredScratch, OfBuildingHistograms) {
  const DeviceSet device(context(), set_);
  const auto partitioner = MakePartitioner(300);
  const auto layout = LayoutOf(set_.features);
  const Buffer<rowpart_scale> scale(context(), std::vector{rowpart_scale{8, 8}});
  const Buffer<rowpart_sums> sums(context(), rowpart_layout_entries(layout.get()));
  rowpart_histograms root;
  rowpart_histograms_init(&root, layout.get(), scale.data(), sums.data(), 1);
  ExpectMeasured(sums, [&] {
    return rowpart_build_histograms(&root, partitioner.get(), &device.matrix, device.pairs.data());
  });
}

TEST_P(MeasuredScratch, OfRankingAcrossNodes) {
  const Buffer<rowpart_candidate> candidates(context(), std::vector<rowpart_candidate>(9)),
      best(context(), 2);
  ExpectMeasured(best, [&] {
    return rowpart_rank_across_nodes(context(), candidates.data(), 9, 2, best.data());
  });
}

TEST_P(MeasuredScratch, OfASplitWithCategorySets) {
  const DeviceSet device(context(), set_);
  const auto partitioner = MakePartitioner(300);
  const Buffer<int32_t> leaves(context(), std::vector<int32_t>(300));
  const std::vector<uint32_t> words(100, 0b101);
  rowpart_split split{0, 1, 2, 2, {0}, ROWPART_SPLIT_CATEGORICAL, 0};
  split.set = {99, 1};
  rowpart_batch batch;
  rowpart_batch_init(&batch, &split, 1, ROWPART_MEMORY_HOST);
  batch.set_words = words.data();
  batch.set_word_count = 100;
  ExpectMeasured(leaves, [&] {
    EXPECT_OK(rowpart_partitioner_split(partitioner.get(), &batch, &device.matrix));
    return rowpart_partitioner_row_leaves(partitioner.get(), leaves.data(), 300);
  });
}

TEST_P(MeasuredScratch, OfSeveralCallsIsTheMostThatOneNeeds) {
  const DeviceSet device(context(), set_);
  const Buffer<int32_t> leaves(context(), 300);
  ASSERT_OK(Create(set_, Limits(5)));
  ExpectMeasured(leaves, [&] {
    EXPECT_OK(GrowOn(device));
    return rowpart_apply_tree(context(), &view_, &device.matrix, nullptr, 1, leaves.data());
  });
}

}  // namespace
}  // namespace rowpart_test
