#include "tree/histogram_fixture.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;
using Tree = std::vector<rowpart_node>;

// Node 0 tests feature 0 and sends missing left; node 2 sends the codes {1, 33} of feature 1 right.
// A node's value is ten times its id.
Tree TwoSplits() {
  Tree tree(5);
  for (int32_t id = 0; id < 5; ++id) {
    tree[id].split = {id, ROWPART_NO_NODE, ROWPART_NO_NODE, 0, {}, 0, 0};
    tree[id].value = 10 * float(id);
  }
  tree[0].split = {0, 1, 2, 0, {2}, ROWPART_SPLIT_MISSING_LEFT, 0};
  tree[2].split = {2, 3, 4, 1, {}, ROWPART_SPLIT_CATEGORICAL, 0};
  tree[2].split.set = {0, 2};
  return tree;
}

class ApplyTest : public GradientTest {
 protected:
  // Four rows, into every second prediction.
  rowpart_status Apply(const Tree &nodes, const rowpart_matrix &matrix, int32_t count = 5) {
    const Buffer<rowpart_node> stored(context(), nodes);
    const Buffer<int32_t> node_count(context(), std::vector{count}), leaves(context(), 4);
    const Buffer<uint32_t> words(context(), {2, 2});
    const Buffer<float> predictions(context(), std::vector(7, 1.0f));
    const rowpart_tree tree{
        sizeof tree, tests_floats_, stored.data(), node_count.data(), 5, words.data(), 2, 1,
        nullptr,     nullptr,       nullptr};
    const rowpart_status status = Finished(
        rowpart_apply_tree(context(), &tree, &matrix, predictions.data(), 2, leaves.data()));
    leaves_ = leaves.Read();
    predictions_ = predictions.Read();
    return status;
  }

  bool tests_floats_ = false;
  std::vector<int32_t> leaves_;
  std::vector<float> predictions_;
};
RUN_ON_EVERY_BACKEND(ApplyTest);

TEST_P(ApplyTest, WalksBinsFloatsAndSparseRowsAlike) {
  const Buffer<uint8_t> bins(context(), {2, 1, 9, 1, 3, 33, 3, 200});
  rowpart_matrix matrix;
  rowpart_matrix_init(&matrix, bins.data(), ROWPART_BINS_8, 4, 2);
  matrix.missing_bin = 9;
  Tree tree = TwoSplits();
  ASSERT_OK(Apply(tree, matrix));
  EXPECT_THAT(leaves_, ElementsAre(1, 1, 4, 3));
  EXPECT_THAT(predictions_, ElementsAre(11, 1, 11, 1, 41, 1, 31));

  tree[0].split.threshold = 2.5f;
  const Buffer<float> dense(context(), {2, 1, NAN, 1, 3, 33, 2.5f, 200});
  rowpart_matrix_init(&matrix, dense.data(), ROWPART_FLOAT_32, 4, 2);
  EXPECT_TRUE(Refused(Apply(tree, matrix), ROWPART_ERROR_ARGUMENT, "the matrix holds floats"));
  tests_floats_ = true;
  ASSERT_OK(Apply(tree, matrix));
  EXPECT_THAT(leaves_, ElementsAre(1, 1, 4, 3));

  const Buffer<float> entries(context(), {2, 1, 3, 3, 200});
  const Buffer<int32_t> columns(context(), {0, 1, 0, 0, 1});
  const Buffer<int64_t> offsets(context(), {0, 1, 2, 3, 5});
  matrix.elements = entries.data();
  matrix.columns = columns.data();
  matrix.row_offsets = offsets.data();
  ASSERT_OK(Apply(tree, matrix));
  EXPECT_THAT(leaves_, ElementsAre(1, 1, 4, 3));
}

TEST_P(ApplyTest, NamesTheFirstBadNodeAndWritesNothing) {
  const Buffer<uint8_t> bins(context(), std::vector<uint8_t>(8, 3));
  rowpart_matrix matrix;
  rowpart_matrix_init(&matrix, bins.data(), ROWPART_BINS_8, 4, 2);
  const auto expect_fault = [&](const Tree &tree, int32_t count, const char *words) {
    EXPECT_TRUE(Refused(Apply(tree, matrix, count), ROWPART_ERROR_DATA, words));
    EXPECT_THAT(predictions_, testing::Each(1));
  };
  Tree tree = TwoSplits();
  expect_fault(tree, 0, "node count 0");
  expect_fault(tree, 6, "node count 6");
  expect_fault(tree, 4, "node 2: left 3");
  tree[2].split.set.offset = 1;
  expect_fault(tree, 5, "node 2: set end 3");
  tree[2].split.left = 2;
  expect_fault(tree, 5, "node 2: left 2");
  tree[0].split.feature = 2;
  expect_fault(tree, 5, "node 0: feature 2");
  tree[0].split.right = 4;
  expect_fault(tree, 5, "node 0: right 4");
}

}  // namespace
}  // namespace rowpart_test
