#include <algorithm>

#include "tree/histogram_fixture.h"

namespace rowpart_test {
namespace {

using Winners = std::vector<rowpart_candidate>;

rowpart_candidate Winner(int32_t node, float gain, int32_t feature = 0) {
  return {{node, ROWPART_NO_NODE, ROWPART_NO_NODE, feature, {}, 0, 0}, {}, {}, gain, 0, 0, 0};
}

using WinnersTest = GradientTest;
RUN_ON_EVERY_BACKEND(WinnersTest);

TEST_P(WinnersTest, RankByGainThenNodeThenPlace) {
  Winners all;
  all.reserve(3000);
  for (int place = 0; place < 3000; ++place)
    all.push_back(Winner(Below(40) - 1, float(Below(9) - 2), place));
  const Buffer<rowpart_candidate> candidates(context(), all);
  const auto key = [](const rowpart_candidate &c) {
    return c.split.node < 0 ? std::pair(INFINITY, 0) : std::pair(-c.gain, c.split.node);
  };
  std::stable_sort(all.begin(), all.end(), [&](auto &a, auto &b) { return key(a) < key(b); });
  for (const int k : {0, 1, 100, 3000}) {
    const Buffer<rowpart_candidate> best(context(), k);
    ASSERT_OK(rowpart_rank_across_nodes(context(), candidates.data(), 3000, k, best.data()));
    const Winners found = best.Read();
    EXPECT_TRUE(std::equal(found.begin(), found.end(), all.begin(), SameBytes<rowpart_candidate>))
        << k;
  }
  EXPECT_TRUE(Refused(rowpart_rank_across_nodes(context(), candidates.data(), 2, 3, nullptr),
                      ROWPART_ERROR_RANGE, "k is 3"));
  EXPECT_TRUE(
      Refused(rowpart_rank_across_nodes(context(), candidates.data(), 2, 1, candidates.data() + 1),
              ROWPART_ERROR_ARGUMENT, "overlaps"));
}

TEST_P(WinnersTest, ChildrenAreNumberedInOrderWhileIdsLast) {
  Winners all = {Winner(3, 1e-6f), Winner(ROWPART_NO_NODE, 5)};
  for (int node = 4; node < 600; ++node) all.push_back(Winner(node, float(node % 2), node));
  const Buffer<rowpart_candidate> winners(context(), all);
  const Buffer<rowpart_split> splits(context(), all.size());
  const Buffer<int32_t> node_count(context(), std::vector{601});
  ASSERT_OK(rowpart_make_splits(context(), winners.data(), int64_t(all.size()), node_count.data(),
                                1002, splits.data()));

  int32_t next = 601;
  const std::vector<rowpart_split> made = splits.Read();
  for (size_t i = 0; i < all.size(); ++i) {
    const int32_t node = all[i].split.node;
    if (all[i].gain != 1 || next == 1001) {
      EXPECT_EQ(made[i].node, ROWPART_NO_NODE) << i;
      continue;
    }
    EXPECT_TRUE(SameBytes(made[i], {node, next, next + 1, node, {}, 0, 0})) << i;
    next += 2;
  }
  EXPECT_EQ(node_count.Read()[0], 1001);
  EXPECT_TRUE(Refused(Finished(rowpart_make_splits(context(), winners.data(), 1, node_count.data(),
                                                   9, splits.data())),
                      ROWPART_ERROR_DATA, "node count 1001 is not from 1 to 9"));
}

TEST_P(WinnersTest, ACategoricalWinnerReachesThePartitionerWithoutTheHost) {
  const auto layout = LayoutOf({Categorical(4)});
  const auto partitioner = MakePartitioner(4);
  const Buffer<uint8_t> codes(context(), {0, 1, 2, 3});
  const Buffer<rowpart_scale> scale(context(), std::vector<rowpart_scale>{{0, 0}});
  const Buffer<rowpart_sums> sums(context(), Sums{{-6, 4}, {-3, 1}, {0, 1}, {-3, 1}, {0, 1}});
  const Buffer<rowpart_candidate> winner(context(), 1);
  const Buffer<rowpart_split> split(context(), 1);
  const Buffer<uint32_t> set(context(), 1);
  const Buffer<int32_t> node_count(context(), std::vector{1}), leaves(context(), 4);

  rowpart_histograms root;
  rowpart_histograms_init(&root, layout.get(), scale.data(), sums.data(), 1);
  rowpart_rank_options options;
  rowpart_rank_options_init(&options);
  EXPECT_TRUE(Refused(rowpart_rank_splits(&root, 1, &options, winner.data(), nullptr),
                      ROWPART_ERROR_ARGUMENT, "set_words is NULL"));
  options.set_words = set.data();
  ASSERT_OK(rowpart_rank_splits(&root, 1, &options, winner.data(), nullptr));
  ASSERT_OK(rowpart_make_splits(context(), winner.data(), 1, node_count.data(), 3, split.data()));
  const rowpart_batch batch{sizeof batch, ROWPART_MEMORY_DEVICE, split.data(), 1, set.data(), 1};
  rowpart_matrix matrix;
  rowpart_matrix_init(&matrix, codes.data(), ROWPART_BINS_8, 4, 1);
  ASSERT_OK(rowpart_partitioner_split(partitioner.get(), &batch, &matrix));
  ASSERT_OK(rowpart_partitioner_row_leaves(partitioner.get(), leaves.data(), 4));
  EXPECT_THAT(leaves.Read(), testing::ElementsAre(1, 2, 1, 2));
}

}  // namespace
}  // namespace rowpart_test
