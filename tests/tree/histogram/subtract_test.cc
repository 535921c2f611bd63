#include "tree/histogram_fixture.h"

namespace rowpart_test {
namespace {

// Three histograms of one feature with one bin.
const Sums kParents = {{10, 20}, {9, 19}, {30, 40}, {29, 39}, {50, 60}, {49, 59}};
const Sums kChildren = {{1, 2}, {1, 1}, {-3, 4}, {-3, 3}, {5, 6}, {5, 5}};

class SubtractTest : public GradientTest {
 protected:
  enum Place { kOverParents = 0, kAcrossBoth = 4, kOverChildren = 6, kApart = 12 };

  // One buffer holds the parents, the children, and zeros. An empty vector stands for NULL.
  rowpart_status Subtract(Place place, const std::vector<int32_t> &parent_indices,
                          const std::vector<int32_t> &nodes = {}) {
    Sums all = kParents;
    all.insert(all.end(), kChildren.begin(), kChildren.end());
    all.resize(18);
    const Buffer<rowpart_sums> sums(context(), all);
    const Buffer<int32_t> indices(context(), parent_indices), ids(context(), nodes);
    const Buffer<rowpart_scale> scale(context(), 1);
    const auto layout = MakeLayout({1});
    rowpart_histograms batch;
    rowpart_histograms_init(&batch, layout.get(), scale.data(), sums.data() + place, 3);
    if (ids.size()) batch.nodes = ids.data();
    const rowpart_status status = Finished(rowpart_subtract_histograms(
        &batch, sums.data(), 3, indices.size() ? indices.data() : nullptr, sums.data() + 6));
    siblings_ = Download(context(), batch.sums, 6);
    return status;
  }

  Sums siblings_;
};
RUN_ON_EVERY_BACKEND(SubtractTest);

TEST_P(SubtractTest, WritesApartOrOverEitherInput) {
  for (const Place place : {kApart, kOverParents, kOverChildren}) {
    ASSERT_OK(Subtract(place, {}));
    EXPECT_EQ(siblings_, (Sums{{9, 18}, {8, 18}, {33, 36}, {32, 36}, {45, 54}, {44, 54}}));
  }
}

TEST_P(SubtractTest, FindsParentsByIndexAndSkipsInactiveHistograms) {
  ASSERT_OK(Subtract(kApart, {2, 999, 0}, {7, ROWPART_NO_NODE, 8}));
  EXPECT_EQ(siblings_, (Sums{{49, 58}, {48, 58}, {0, 0}, {0, 0}, {5, 14}, {4, 14}}));
}

TEST_P(SubtractTest, AMaskedFeatureGetsZerosInEveryPlane) {
  const auto layout = MakeLayout({2, 1});
  const Buffer<rowpart_sums> parents(context(), Sums(8, {5, 7})),
      children(context(), Sums(8, {1, 2}));
  const Buffer<rowpart_scale> scale(context(), 2);
  const Buffer<uint8_t> mask(context(), std::vector<uint8_t>{0, 1});
  rowpart_histograms batch;
  rowpart_histograms_init(&batch, layout.get(), scale.data(), parents.data(), 1);
  batch.outputs = 2;
  batch.feature_mask = mask.data();
  ASSERT_OK(rowpart_subtract_histograms(&batch, parents.data(), 1, nullptr, children.data()));
  EXPECT_EQ(parents.Read(), (Sums{{4, 5}, {0, 0}, {0, 0}, {4, 5}, {4, 5}, {0, 0}, {0, 0}, {4, 5}}));
}

TEST_P(SubtractTest, NamesTheFirstBadIndexAndWritesNothing) {
  for (const int32_t bad : {3, -1}) {
    EXPECT_TRUE(Refused(Subtract(kApart, {0, bad, 99}), ROWPART_ERROR_BATCH,
                        "histogram 1: parent index " + std::to_string(bad)));
    EXPECT_EQ(siblings_, Sums(6));
  }
}

TEST_P(SubtractTest, RefusesAnOverlapWhoseResultWouldDependOnTiming) {
  EXPECT_TRUE(Refused(Subtract(kOverParents, {1, 0, 2}), ROWPART_ERROR_ARGUMENT, "overlap"));
  EXPECT_TRUE(Refused(Subtract(kAcrossBoth, {}), ROWPART_ERROR_ARGUMENT, "overlap"));
}

}  // namespace
}  // namespace rowpart_test
