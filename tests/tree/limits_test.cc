#include "support/limits.h"

#include "tree/histogram_fixture.h"

namespace rowpart_test {
namespace {

constexpr int64_t kRows = 10, kNodes = 1024;

class TreeLimits : public LimitsTest {
 protected:
  void SetUp() override {
    LimitsTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    ASSERT_OK(rowpart_partitioner_create(context(), kRows, nullptr, &partitioner_));
    layout_ = NewLayout(context(), {4, Categorical(70)});
    rowpart_matrix_init(&matrix_, Unused<void>(), ROWPART_BINS_8, kRows, 2);
    rowpart_batch_init(&batch_, &split_, 1, ROWPART_MEMORY_HOST);
    rowpart_histograms_init(&histograms_, layout_.get(), Unused<rowpart_scale>(),
                            Unused<rowpart_sums>(), 1);
    rowpart_tree_init(&tree_);
    tree_.nodes = Unused<rowpart_node>();
    tree_.node_count = Unused<int32_t>();
    tree_.set_words = Unused<uint32_t>();
    tree_.max_nodes = 1;
  }
  void TearDown() override { rowpart_partitioner_destroy(partitioner_); }

  // The limits of a field of one of the structs below, which `call` passes on.
  template <class Type>
  void ExpectField(const char *words, Type &field, int64_t lowest, int64_t highest,
                   const std::function<rowpart_status()> &call) {
    const Type before = field;
    ExpectLimits<Type>(words, lowest, highest, [&](int64_t value) {
      field = Type(value);
      return call();
    });
    field = before;
  }

  rowpart_partitioner *partitioner_ = nullptr;
  std::shared_ptr<rowpart_layout> layout_;
  const rowpart_split split_{0, 1, 2, 0, {}, 0, 0};
  rowpart_matrix matrix_;
  rowpart_batch batch_;
  rowpart_histograms histograms_;
  rowpart_tree tree_;
};
RUN_ON(TreeLimits, kCpuThreeThreads, kCuda);

TEST_P(TreeLimits, OfAPartitioner) {
  rowpart_partitioner *made = nullptr;
  ExpectLimits("max_rows is", 0, ROWPART_MAX_ROWS, [&](int64_t rows) {
    return rowpart_partitioner_create(context(), rows, nullptr, &made);
  });
  ExpectLimits("max_nodes is", 1, ROWPART_MAX_NODES, [&](int64_t nodes) {
    const rowpart_partitioner_options options = {sizeof options, true, nodes, ROWPART_TEST_AUTO,
                                                 false};
    return rowpart_partitioner_create(context(), 1, &options, &made);
  });
  ExpectLimits("max_nodes is", 1, ROWPART_MAX_NODES,
               [&](int64_t nodes) { return rowpart_partitioner_reserve(partitioner_, nodes); });
  ExpectLimits("rows is", 0, kRows,
               [&](int64_t rows) { return rowpart_partitioner_reset(partitioner_, rows, 0); });
  const auto reset_from = [&](int64_t base) {
    return rowpart_partitioner_reset(partitioner_, 2, base);
  };
  ExpectLimits("base_row is", 0, UINT32_MAX, reset_from);
  ExpectRefused("from base row", {UINT32_MAX}, reset_from, ROWPART_ERROR_RANGE);
  ExpectLimits("count is", 0, kRows, [&](int64_t count) {
    return rowpart_partitioner_reset_to_bag(partitioner_, Unused<uint32_t>(), count,
                                            ROWPART_MEMORY_HOST, 0);
  });
}

TEST_P(TreeLimits, OfABatchAndAMatrix) {
  const auto split = [&] { return rowpart_partitioner_split(partitioner_, &batch_, &matrix_); };
  ExpectField("count is", batch_.count, 0, kNodes, split);
  ExpectField("set_word_count is", batch_.set_word_count, 0, UINT32_MAX, split);
  ExpectField("row count is", matrix_.rows, 0, INT64_MAX, split);
  ExpectField("feature count is", matrix_.features, 0, INT32_MAX, split);
  ExpectField("missing_bin is", matrix_.missing_bin, -1, UINT32_MAX, split);
  constexpr int64_t kWidestSpan = INT64_MAX / 2 / 8;
  ExpectField("strides", matrix_.row_stride, -kWidestSpan / (kRows - 1), kWidestSpan / (kRows - 1),
              split);
  ExpectField("and", matrix_.feature_stride, -kWidestSpan, kWidestSpan, split);
  matrix_.encoding = ROWPART_BINS_PACKED;
  ExpectField("packed_bits is", matrix_.packed_bits, 1, 32, split);
}

TEST_P(TreeLimits, ArraysMayClaimToBeAsLongAsTheyLike) {
  const Buffer<uint8_t> flags(context(), {1, 0, 0, 1, 0, 0, 0, 0, 1, 0});
  ASSERT_OK(rowpart_partitioner_split_by_flags(partitioner_, &batch_, flags.data(), INT64_MAX));
  const Buffer<float> values(context(), {0, 1, 2}),
      predictions(context(), std::vector<float>(kRows));
  ASSERT_OK(rowpart_partitioner_add_leaf_values(partitioner_, values.data(), INT64_MAX,
                                                predictions.data(), ROWPART_MAX_ROWS + 1, 1));
  EXPECT_EQ(predictions.Read(), (std::vector<float>{1, 2, 2, 1, 2, 2, 2, 2, 1, 2}));
}

TEST_P(TreeLimits, OfResultsByRowAndViews) {
  ExpectLimits("rows is", 0, ROWPART_MAX_ROWS + 1, [&](int64_t rows) {
    return rowpart_partitioner_row_leaves(partitioner_, Unused<int32_t>(), rows);
  });
  int64_t value_count = 1, rows = kRows, stride = 1;
  const auto add = [&] {
    return rowpart_partitioner_add_leaf_values(partitioner_, Unused<float>(), value_count,
                                               Unused<float>(), rows, stride);
  };
  ExpectField("value_count is", value_count, 1, INT64_MAX, add);
  ExpectField("rows is", rows, 0, ROWPART_MAX_ROWS + 1, add);
  ExpectField("stride is", stride, 1, INT64_MAX / 4 / kRows, add);

  int32_t first = 1;
  int64_t count = 1;
  const auto copy = [&] {
    return rowpart_partitioner_copy_segments(partitioner_, first, count, Unused<rowpart_segment>());
  };
  ExpectField("node is", first, 0, kNodes - 1, copy);
  ExpectField("count is", count, 0, kNodes - 1, copy);
  ExpectLimits("capacity is", kRows, INT64_MAX, [&](int64_t capacity) {
    return rowpart_partitioner_copy_node_rows(partitioner_, 0, Unused<uint32_t>(), capacity,
                                              &count);
  });
  ExpectLimits("capacity is", 1, INT64_MAX, [&](int64_t capacity) {
    return rowpart_partitioner_copy_leaves(partitioner_, Unused<int32_t>(), capacity, &count);
  });
}

TEST_P(TreeLimits, OfALayout) {
  std::vector<int32_t> bins(ROWPART_MAX_TOTAL_BINS / ROWPART_MAX_BINS, ROWPART_MAX_BINS);
  bins.push_back(1);
  rowpart_features features;
  rowpart_features_init(&features, bins.data(), int64_t(bins.size()));
  rowpart_layout *made = nullptr;
  const auto create = [&] { return rowpart_layout_create(context(), &features, &made); };
  ExpectField("feature count is", features.count, 1, ROWPART_MAX_FEATURES, create);
  ExpectField("feature 1 has", bins[1], 1, ROWPART_MAX_BINS, create);
  ExpectRefused(
      "bin counts is", {ROWPART_MAX_TOTAL_BINS + 1}, [&](int64_t) { return create(); },
      ROWPART_ERROR_RANGE);
  int8_t monotone = 0;
  features.count = 1;
  features.monotone = &monotone;
  ExpectField("constraint", monotone, -1, 1, create);
  for (const int64_t feature : {INT64_MIN, int64_t{-1}, int64_t{2}, INT64_MAX})
    EXPECT_EQ(rowpart_layout_first_entry(layout_.get(), feature), -1);
}

TEST_P(TreeLimits, OfScalesAndHistograms) {
  auto *counts = Unused<rowpart_exponent_counts>();
  ExpectLimits("rows is", 0, INT64_MAX, [&](int64_t rows) {
    return rowpart_count_exponents(partitioner_, Unused<rowpart_pair>(), rows, counts);
  });
  rowpart_scale wanted{};
  const auto set = [&] {
    return rowpart_set_scale(context(), counts, wanted, Unused<rowpart_scale>());
  };
  ExpectField("gradient_shift is", wanted.gradient_shift, -ROWPART_MAX_SHIFT, ROWPART_MAX_SHIFT,
              set);
  ExpectField("hessian_shift is", wanted.hessian_shift, -ROWPART_MAX_SHIFT, ROWPART_MAX_SHIFT, set);
  ExpectField("histogram count is", histograms_.count, 0, ROWPART_MAX_NODES, [&] {
    return rowpart_build_histograms(&histograms_, partitioner_, &matrix_, Unused<rowpart_pair>());
  });
  ExpectLimits("parent_count is", 0, ROWPART_MAX_NODES, [&](int64_t count) {
    return rowpart_subtract_histograms(&histograms_, histograms_.sums, count, nullptr,
                                       histograms_.sums);
  });
}

TEST_P(TreeLimits, OfRanking) {
  auto *candidates = Unused<rowpart_candidate>();
  rowpart_rank_options options;
  rowpart_rank_options_init(&options);
  options.set_words = Unused<uint32_t>();
  int64_t k = 1, count = 1, max_nodes = 1;
  const auto rank = [&] {
    return rowpart_rank_splits(&histograms_, k, &options, candidates, nullptr);
  };
  ExpectField("k is", k, 1, ROWPART_MAX_CANDIDATES, rank);
  ExpectField("feature_mask_stride is", options.feature_mask_stride, 0, UINT32_MAX, rank);
  ExpectField("max_cat_to_onehot is", options.rules.max_cat_to_onehot, 0, INT32_MAX, rank);
  ExpectField("max_cat_threshold is", options.rules.max_cat_threshold, 0, INT32_MAX, rank);

  const auto across = [&] {
    return rowpart_rank_across_nodes(context(), candidates, count, k, candidates);
  };
  ExpectField("count is", count, 0, ROWPART_MAX_CANDIDATES, across);
  ExpectField("k is", k, 0, 1, across);
  const auto make = [&] {
    return rowpart_make_splits(context(), candidates, count, Unused<int32_t>(), max_nodes,
                               Unused<rowpart_split>());
  };
  ExpectField("count is", count, 0, ROWPART_MAX_NODES, make);
  ExpectField("max_nodes is", max_nodes, 1, ROWPART_MAX_NODES, make);

  histograms_.count = ROWPART_MAX_NODES;
  k = ROWPART_MAX_CANDIDATES;
  ExpectRefused(
      "with sets is", {histograms_.count * k}, [&](int64_t) { return rank(); },
      ROWPART_ERROR_RANGE);
}

TEST_P(TreeLimits, OfAGrower) {
  rowpart_grower_options options;
  rowpart_grower_options_init(&options);
  int64_t max_rows = kRows;
  rowpart_grower *grower = nullptr;
  const auto create = [&] {
    return rowpart_grower_create(layout_.get(), max_rows, &options, &grower);
  };
  ExpectField("max_rows is", max_rows, 0, ROWPART_MAX_ROWS, create);
  ExpectField("max_depth is", options.max_depth, 0, INT32_MAX, create);
  ExpectField("max_leaves is", options.max_leaves, 0, INT32_MAX, create);

  // The loosest limits cost no more than a tree of so few rows can use.
  options.max_depth = options.max_leaves = INT32_MAX;
  options.histogram_bytes = SIZE_MAX;
  ASSERT_OK(create());
  EXPECT_LT(context().device_bytes(), 1u << 20);

  rowpart_training_set set;
  rowpart_training_set_init(&set, &matrix_, Unused<rowpart_pair>());
  const auto grow = [&] { return rowpart_grow_tree(grower, &set, &tree_); };
  matrix_.row_stride = 0;
  ExpectField("row count is", matrix_.rows, 0, kRows, grow);
  set.bag = Unused<uint32_t>();
  ExpectField("bag_count is", set.bag_count, 0, kRows, grow);
  rowpart_grower_destroy(grower);
}

TEST_P(TreeLimits, OfApplyingATree) {
  int64_t stride = 1;
  const auto apply = [&] {
    return rowpart_apply_tree(context(), &tree_, &matrix_, Unused<float>(), stride, nullptr);
  };
  ExpectField("max_nodes is", tree_.max_nodes, 1, ROWPART_MAX_NODES, apply);
  ExpectField("set_word_count is", tree_.set_word_count, 0, UINT32_MAX, apply);
  ExpectField("stride is", stride, 1, INT64_MAX / 4 / kRows, apply);
  matrix_.row_stride = 0;
  ExpectField("row count is", matrix_.rows, 0, INT64_MAX / 4, apply);
}

}  // namespace
}  // namespace rowpart_test
