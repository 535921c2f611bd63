// Building, subtracting and ranking histograms of several planes.
#include "tree/vector_fixture.h"

namespace rowpart_test {
namespace {

class PlanesTest : public GradientTest {
 protected:
  // A set whose root is split by row id, with the histograms of both children and a skipped one.
  struct Built {
    Built(PlanesTest &test, const VectorSet &rows, bool counts_rows)
        : set(rows),
          planes(set.outputs + counts_rows),
          layout(test.LayoutOf(set.features)),
          entries(rowpart_layout_entries(layout.get())),
          partitioner(test.MakePartitioner(int64_t(set.Root().size()))),
          device(test.context(), set),
          scales(test.context(), set.outputs),
          sums(test.context(), 3 * planes * entries),
          nodes(test.context(), {1, ROWPART_NO_NODE, 2}) {
      rowpart_context *context = test.context();
      const Buffer<rowpart_exponent_counts> counts(context, set.outputs);
      test.UseBag(partitioner.get(), set.Root(), 0);
      Must(context,
           rowpart_count_vector_exponents(partitioner.get(), &device.gradients, counts.data()));
      Must(context,
           rowpart_choose_vector_scale(context, counts.data(), set.outputs, scales.data()));
      std::vector<uint8_t> goes_left(set.pairs.size());
      for (const uint32_t row : set.Root()) {
        goes_left[row] = row % 5 == 0;
        children[goes_left[row] ? 0 : 2].push_back(row);
      }
      test.Split(partitioner.get(), 0, 1, 2, goes_left);
      rowpart_histograms_init(&batch, layout.get(), scales.data(), sums.data(), 3);
      batch.nodes = nodes.data();
      batch.outputs = set.outputs;
      batch.counts_rows = counts_rows;
      Must(context, test.Finished(Build()));
    }

    rowpart_status Build() const {
      return rowpart_build_vector_histograms(&batch, partitioner.get(), &device.matrix,
                                             &device.gradients);
    }

    Sums Expected(const RowIds &rows) const {
      Sums all;
      TrainingSet one = set;
      const auto by_output = scales.Read();
      for (int plane = 0; plane < planes; ++plane) {
        const bool counts = plane == set.outputs;
        for (size_t row = 0; row < one.pairs.size(); ++row)
          one.pairs[row] = counts ? rowpart_pair{0, 1} : set.gradients[row * set.outputs + plane];
        const Sums own = HistogramOf(one, rows, counts ? rowpart_scale{} : by_output[plane]);
        all.insert(all.end(), own.begin(), own.end());
      }
      return all;
    }

    Sums Histogram(int64_t index) const {
      const Sums all = sums.Read();
      return {all.begin() + index * planes * entries, all.begin() + (index + 1) * planes * entries};
    }

    void ExpectSerial() const {
      for (const int i : {0, 2}) EXPECT_EQ(Histogram(i), Expected(children[i]));
      EXPECT_EQ(uint8_t(Histogram(1).back().hessian), Buffer<int>::kPoison);
    }

    VectorSet set;
    int planes;
    std::shared_ptr<rowpart_layout> layout;
    int64_t entries;
    std::shared_ptr<rowpart_partitioner> partitioner;
    DeviceVectorSet device;
    Buffer<rowpart_scale> scales;
    Buffer<rowpart_sums> sums;
    Buffer<int32_t> nodes;
    RowIds children[3];
    rowpart_histograms batch;
  };
};
RUN_ON_EVERY_BACKEND(PlanesTest);

// The CPU sums the planes of the last layout in several passes.
TEST_P(PlanesTest, EachPlaneIsTheHistogramOfItsOutput) {
  for (const Features &features : {kUnconstrained, Features(36, 7), Features{30000, 5}}) {
    const int rows = features.size() == 36 ? 4000 : 300;
    Built(*this, RandomVectorSet(features, rows, 1, random_), true).ExpectSerial();
    Built(*this, RandomVectorSet(features, rows, 4, random_), false).ExpectSerial();
    Built(*this, RandomClassSet(features, rows, 5, true, random_), true).ExpectSerial();
  }
}

TEST_P(PlanesTest, OneOutputMayBeAColumnOfAWiderArray) {
  VectorSet set = RandomVectorSet({8, 9, 3, 3}, 200, 1, random_);
  Built built(*this, set, false);
  Pairs wider(3 * set.gradients.size(), {NAN, NAN});
  for (size_t row = 0; row < set.gradients.size(); ++row) wider[3 * row] = set.gradients[row];
  const Buffer<rowpart_pair> strided(context(), wider);
  built.device.gradients.pairs = strided.data();
  built.device.gradients.row_stride = 3;
  ASSERT_OK(Finished(built.Build()));
  built.ExpectSerial();
}

TEST_P(PlanesTest, ClassLabelsTakeTheCallersOwnScales) {
  Built built(*this, RandomClassSet({8, 9}, 200, 3, true, random_), false);
  built.scales.Write({{4, 9}, {20, 2}, {0, 40}});
  ASSERT_OK(Finished(built.Build()));
  built.ExpectSerial();
}

TEST_P(PlanesTest, ABadClassIsNamedAndLeftOut) {
  Built built(*this, RandomClassSet({8, 9}, 200, 3, false, random_), false);
  built.set.classes[31] = built.set.classes[77] = 3;
  built.device.classes.Write(built.set.classes);
  EXPECT_TRUE(Refused(Finished(built.Build()), ROWPART_ERROR_DATA, "class labels: row 31"));
  for (const ptrdiff_t row : {31, 77})
    std::fill_n(built.set.gradients.begin() + 3 * row, 3, rowpart_pair{});
  built.ExpectSerial();
}

TEST_P(PlanesTest, SubtractionCoversEveryPlane) {
  Built built(*this, RandomVectorSet(kUnconstrained, 200, 3, random_), true);
  const Buffer<rowpart_sums> parent(context(), built.Expected(built.set.Root()));
  built.batch.count = 1;
  ASSERT_OK(
      rowpart_subtract_histograms(&built.batch, parent.data(), 1, nullptr, built.sums.data()));
  EXPECT_EQ(built.Histogram(0), built.Expected(built.children[2]));
}

TEST_P(PlanesTest, RankingEqualsBruteForceAndDescribesEveryPlane) {
  Features features = kUnconstrained;
  features.push_back(Categorical(90));
  for (const auto &[outputs, fewest, k] :
       {std::tuple(1, 0, 5), {1, 9, 1}, {3, 0, 500}, {34, 4, 9}}) {
    SCOPED_TRACE(testing::Message() << outputs << " outputs, " << fewest << " rows, k = " << k);
    const Built built(*this, RandomVectorSet(features, 150, outputs, random_), fewest > 0);
    const size_t places = 3 * size_t(k), planes = built.planes;
    const Buffer<rowpart_candidate> candidates(context(), places);
    const Buffer<int32_t> counts(context(), 3);
    const Buffer<uint32_t> words(context(), 3 * places);
    const Buffer<rowpart_sums> child_sums(context(), 2 * places * planes);
    const Buffer<float> child_weights(context(), 2 * places * outputs);
    rowpart_rank_options options;
    rowpart_rank_options_init(&options);
    options.min_samples_leaf = fewest;
    options.set_words = words.data();
    options.child_sums = k == 1 ? nullptr : child_sums.data();
    options.child_weights = child_weights.data();
    ASSERT_OK(rowpart_rank_splits(&built.batch, k, &options, candidates.data(), counts.data()));

    rowpart_grower_options rules = Limits(1);
    rules.min_samples_leaf = fewest;
    const auto found = candidates.Read();
    const auto sums = child_sums.Read();
    const auto weights = child_weights.Read();
    const auto sets = words.Read();
    for (size_t index = 0; index < 3; ++index) {
      const auto expected = RankSerially(built.set, built.children[index], rules, {});
      ASSERT_EQ(counts.Read()[index], std::min(k, int(expected.size())));
      for (size_t place = 0; place < std::min(size_t(k), expected.size()); ++place) {
        const size_t at = index * k + place;
        const Candidate got = Candidate::From(found[at], sets);
        const VectorSplit &want = expected[place];
        const rowpart_split &test = got.record.split;
        ASSERT_EQ(
            std::tuple(got.record.gain, test.feature, test.bin, test.flags, got.set),
            std::tuple(want.gain, want.test.feature, want.test.bin, want.test.flags, want.set));
        for (size_t child = 2 * at; child < 2 * at + 2; ++child) {
          const Side &side = child % 2 ? want.right : want.left;
          EXPECT_EQ(Floats(&weights[child * outputs], &weights[child * outputs] + outputs),
                    side.weights);
          if (!options.child_sums || place > 20) continue;
          const Sums whole = built.Expected(side.rows);
          for (size_t plane = 0; plane < planes; ++plane)
            EXPECT_EQ(sums[child * planes + plane], whole[plane * built.entries]);
        }
      }
    }
    if (k < 500) continue;
    // A place that is left over has the whole node on the left.
    EXPECT_EQ(sums[(2 * k - 2) * planes + 2], built.Histogram(0)[2 * built.entries]);
    EXPECT_EQ(sums[(2 * k - 1) * planes + 2], rowpart_sums{});
  }
}

TEST_P(PlanesTest, RankingRefusesWhatThePlanesCannotAnswer) {
  Built built(*this, RandomVectorSet({8, 9}, 50, 2, random_), false);
  const Buffer<rowpart_candidate> candidates(context(), 3);
  const Buffer<rowpart_interval> intervals(context(), 3);
  rowpart_rank_options options;
  const auto rank = [&] {
    const auto status = rowpart_rank_splits(&built.batch, 1, &options, candidates.data(), nullptr);
    rowpart_rank_options_init(&options);
    return Finished(status);
  };
  rowpart_rank_options_init(&options);
  options.min_samples_leaf = 2;
  EXPECT_TRUE(Refused(rank(), ROWPART_ERROR_ARGUMENT, "do not count rows"));
  options.intervals = intervals.data();
  EXPECT_TRUE(Refused(rank(), ROWPART_ERROR_UNSUPPORTED, "intervals need one output"));

  Sums spoiled = built.sums.Read();
  spoiled[built.entries + 1].hessian += spoiled[built.entries].hessian + 1;
  built.sums.Write(spoiled);
  EXPECT_TRUE(
      Refused(rank(), ROWPART_ERROR_DATA, "histogram 0: feature 0 has bins whose hessians"));
  EXPECT_TRUE(Refused(rowpart_build_histograms(&built.batch, built.partitioner.get(),
                                               &built.device.matrix, built.device.pairs.data()),
                      ROWPART_ERROR_ARGUMENT, "1 outputs, but 2"));
}

}  // namespace
}  // namespace rowpart_test
