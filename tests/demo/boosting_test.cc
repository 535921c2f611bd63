#include <cfloat>
#include <numeric>
#include <random>

#include "demo_fixture.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Binned : binned_table {
  Binned(std::vector<float> values, int max_bin) {
    const table column{int64_t(values.size()), 1, values.data(), nullptr, nullptr, 0};
    static_cast<binned_table &>(*this) = bin_table(&column, max_bin, 2);
  }
  ~Binned() { free_binned_table(this); }
  std::vector<float> Cuts() const { return {cuts[0], cuts[0] + bin_counts[0]}; }
  std::vector<int> Codes() const { return {(uint8_t *)codes, (uint8_t *)codes + rows}; }
};

TEST(Cuts, AreTheDistinctValuesButTheSmallestAndAClosingOne) {
  const Binned binned({2, -0.0f, NAN, 4, 0, 2, -1}, 4);
  EXPECT_THAT(binned.Cuts(), ElementsAre(0, 2, 4, 4 + (4 + 1e-5f)));
  EXPECT_THAT(binned.Codes(), ElementsAre(2, 1, 4, 3, 1, 2, 0));
}

TEST(Cuts, AreOrderStatisticsWhereValuesOutnumberBins) {
  const Binned binned({9, 1, 1, 1, 2, 3, 4, 5, 6, 7}, 4);
  EXPECT_THAT(binned.Cuts(), ElementsAre(4, 6, 9 + (9 + 1e-5f)));
  EXPECT_THAT(binned.Codes(), ElementsAre(2, 0, 0, 0, 0, 0, 1, 1, 2, 2));
}

TEST(Cuts, StayFinite) {
  EXPECT_THAT(Binned({3e38f, NAN}, 4).Cuts(), ElementsAre(FLT_MAX));
  EXPECT_THAT(Binned({NAN, NAN}, 4).Cuts(), ElementsAre(1e-5f));
}

TEST(Cuts, WidenTheCodesRatherThanDropABin) {
  std::vector<float> values(256);
  std::iota(values.begin(), values.end(), 0.0f);
  EXPECT_EQ(Binned(values, 256).encoding, ROWPART_BINS_8);
  values.push_back(NAN);
  const Binned wide(values, 256);
  ASSERT_EQ(wide.encoding, ROWPART_BINS_16);
  EXPECT_EQ(wide.bin_counts[0], 256);
  EXPECT_EQ(static_cast<uint16_t *>(wide.codes)[256], 256);
}

TEST(PortableMath, AgreesWithLibm) {
  for (int step = -2000; step <= 2000; ++step) {
    const double x = step * 0.3491, power = std::exp(x);
    EXPECT_NEAR(portable_exp(x), power, 1e-15 * power);
    EXPECT_NEAR(portable_log(power), std::log(power), 1e-15 * std::abs(x));
  }
  EXPECT_EQ(portable_exp(-1e30), 0);
  EXPECT_EQ(portable_exp(1e30), INFINITY);
}

TEST(Mean, DoesNotDependOnTheOrder) {
  const float one_way[] = {1e10f, 1, -1e10f, 2}, another[] = {1, 2, 1e10f, -1e10f};
  EXPECT_EQ(mean_of(one_way, 4, 1), 0.75);
  EXPECT_EQ(mean_of(another, 4, 3), 0.75);
}

struct Trained : model {
  Trained(rowpart_context *context, const std::string &text, const boost_options &options)
      : model{}, data(text) {
    if (!data.error.empty()) throw std::runtime_error(data.error);
    failure why;
    if (!boost(context, &data, &options, this, &why)) error = why.message;
  }
  ~Trained() { free_model(this); }

  std::string Json() const {
    return std::unique_ptr<char, void (*)(void *)>(model_to_json(this), free).get();
  }

  // Of the first tree: the thresholds of its splits and the outputs of its leaves.
  std::vector<float> Values() const {
    std::vector<float> values(trees[0].count);
    for (int id = 0; id < trees[0].count; ++id) values[id] = trees[0].nodes[id].value;
    return values;
  }

  // What the first tree gives a value of the only feature, and at what depth.
  std::pair<float, int> Leaf(float x) const {
    const node *at = trees[0].nodes;
    int depth = 0;
    for (; at->left >= 0; ++depth) at = trees[0].nodes + at->left + !(x < at->value);
    return {at->value, depth};
  }

  Loaded data;
  std::string error;
};

boost_options OneTree(int depth) {
  boost_options options = default_boost_options();
  options.base_score = 0;
  options.rounds = 1;
  options.tree.eta = 1;
  options.tree.max_depth = depth;
  return options;
}

const char *const kStep = "0,1\n0,2\n3,3\n3,4\n";

class BoostingTest : public BackendTest {};
RUN_ON_EVERY_BACKEND(BoostingTest);

TEST_P(BoostingTest, WritesXGBoostsFormat) {
  const Trained trained(context(), "y,\"a/\"\"\xc3\xa9\\\"\n0,1\n3,2\n3,3\n0,\n", OneTree(1));
  EXPECT_EQ(
      trained.Json(),
      R"({"version":[3,4,0],"learner":{"attributes":{},"feature_names":["a/\"é\\"],)"
      R"("feature_types":["float"],)"
      R"("learner_model_param":{"base_score":"0.0","num_feature":"1","num_class":"0"},)"
      R"("objective":{"name":"reg:squarederror","reg_loss_param":{"scale_pos_weight":"1"}},)"
      R"("gradient_booster":{"name":"gbtree","model":{"gbtree_model_param":{"num_trees":"1"},)"
      R"("tree_info":[0],"trees":[{"id":0,)"
      R"("tree_param":{"num_nodes":"3","num_feature":"1","size_leaf_vector":"1"},)"
      R"("left_children":[1,-1,-1],"right_children":[2,-1,-1],"parents":[2147483647,0,0],)"
      R"("split_indices":[0,0,0],"default_left":[1,0,0],"split_type":[0,0,0],)"
      R"("split_conditions":[2.0,0.0,2.0],"base_weights":[1.2,0.0,2.0],)"
      R"("loss_changes":[4.7999997,0.0,0.0],"sum_hessian":[4.0,2.0,2.0],"categories_nodes":[],)"
      R"("categories_segments":[],"categories_sizes":[],"categories":[]}]}}}})");
}

TEST_P(BoostingTest, SplitsOnlyIfTheGainReachesGamma) {
  boost_options options = OneTree(1);
  options.tree.gamma = 4.7999997f;
  EXPECT_THAT(Trained(context(), kStep, options).Values(), ElementsAre(3, 0, 2));
  options.tree.gamma = 4.8f;
  EXPECT_THAT(Trained(context(), kStep, options).Values(), ElementsAre(1.2f));
}

TEST_P(BoostingTest, FitsParityExactlyWithAChainFortyDeep) {
  std::string text;
  for (int x = 0; x <= 40; ++x) text += std::to_string(x % 2) + "," + std::to_string(x) + "\n";
  boost_options options = OneTree(64);
  options.tree.ranking.lambda = 0;
  const Trained trained(context(), text, options);
  int deepest = 0;
  for (int x = 0; x <= 40; ++x) {
    EXPECT_EQ(trained.Leaf(float(x)).first, x % 2);
    deepest = std::max(deepest, trained.Leaf(float(x)).second);
  }
  EXPECT_EQ(deepest, 40);
}

TEST_P(BoostingTest, AHugeLabelDoesNotFlattenTheOthers) {
  std::string text = "1e6,2\n";
  for (int i = 0; i < 100; ++i) text += "0.123,0\n0.789,1\n";
  boost_options options = OneTree(2);
  options.tree.ranking.lambda = 0;
  const Trained trained(context(), text, options);
  EXPECT_NEAR(trained.Leaf(0).first, 0.123, 1e-7);
  EXPECT_NEAR(trained.Leaf(1).first, 0.789, 1e-7);
  EXPECT_EQ(trained.Leaf(2).first, 1e6);
}

TEST_P(BoostingTest, StopsWhenTheLossOverflows) {
  boost_options options = OneTree(1);
  options.tree.eta = 1e30f;
  EXPECT_THAT(Trained(context(), kStep, options).error, HasSubstr("overflowed in round 1"));
}

std::string NoisyRows(int rows) {
  std::mt19937 random(3);
  std::ostringstream text;
  for (int row = 0; row < rows; ++row) {
    const int a = int(random() % 1000), b = int(random() % 7), noise = int(random() % 2000);
    text << (a + 100 * b > noise) << ',' << b << ',' << random() % 50 << ',';
    text << (row % 9 ? std::to_string(a) : "") << '\n';
  }
  return text.str();
}

TEST_P(BoostingTest, GivesTheBytesOfOneThread) {
  const Context serial(kCpuOneThread);
  const std::string text = NoisyRows(12'000);
  boost_options options = default_boost_options();
  options.rounds = 2;
  options.tree.max_depth = 4;
  for (const auto &[goal, max_bin] : {std::pair{LOGISTIC, 256}, {SQUARED_ERROR, 64}}) {
    options.goal = goal;
    options.max_bin = max_bin;
    const Trained trained(context(), text, options);
    ASSERT_EQ(trained.error, "");
    EXPECT_GT(trained.trees[1].count, 15);
    EXPECT_EQ(trained.Json(), Trained(serial, text, options).Json());
  }
}

// The budget is the grower's own logic, the same on every device.
TEST(Boosting, AnUnlimitedTreeIsTheSameInAnyHistogramMemory) {
  const Context cpu(kCpuOneThread);
  const std::string text = NoisyRows(3000);
  boost_options options = OneTree(0);
  options.tree.ranking.lambda = 0;
  const Trained roomy(cpu, text, options);
  EXPECT_GT(roomy.trees[0].count, 1024);
  for (const size_t bytes : {0, 100'000}) {
    options.tree.histogram_bytes = bytes;
    EXPECT_EQ(Trained(cpu, text, options).Json(), roomy.Json());
  }
}

}  // namespace
}  // namespace rowpart_test
