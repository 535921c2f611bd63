#include <cfloat>
#include <random>
#include <set>

#include "demo_fixture.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(PortableMath, AgreesWithLibm) {
  for (int step = 0; step <= 4000; ++step) {
    const float x = float(step) * -0.0217f, power = std::exp(x);
    EXPECT_NEAR(portable_exp(x), std::exp(double(x)), 2e-7 * power);
    for (const float y : {power, 1 / power}) {
      EXPECT_NEAR(portable_log(y), std::log(double(y)), 3e-7 * std::abs(x));
    }
  }
  EXPECT_EQ(portable_exp(0), 1);
  EXPECT_LT(portable_exp(-1e30f), 1e-37);
}

double ExactSum(std::initializer_list<float> terms) {
  exact_sum sum{};
  for (const float term : terms) add_exactly(&sum, term);
  return total_of(&sum);
}

TEST(ExactSum, LosesNothing) {
  EXPECT_EQ(ExactSum({1e30f, 1, -1e30f, 0.25f}), 1.25);
  EXPECT_EQ(ExactSum({FLT_TRUE_MIN, FLT_MIN}), double(FLT_TRUE_MIN) + FLT_MIN);
  EXPECT_EQ(ExactSum({1, NAN}), INFINITY);
}

struct Trained : model {
  Trained(rowpart_context *context, const std::string &text, const boost_options &options,
          int max_bin = DEFAULT_MAX_BIN)
      : model{}, data(text) {
    failure why;
    if (!data.error.empty()) throw std::runtime_error(data.error);
    if (!code_labels(options.goal, &data, &why)) throw std::runtime_error(why.message);
    const Binned binned(context, data.features, max_bin);
    const auto note = [](void *state, const round_report *report) {
      static_cast<Trained *>(state)->losses.push_back(report->training);
    };
    if (!boost(&binned, &data, &options, {note, this}, this, &why)) error = why.message;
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
  std::vector<double> losses;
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
  options.tree.rules.gamma = 4.7999997f;
  EXPECT_THAT(Trained(context(), kStep, options).Values(), ElementsAre(3, 0, 2));
  options.tree.rules.gamma = 4.8f;
  EXPECT_THAT(Trained(context(), kStep, options).Values(), ElementsAre(1.2f));
}

TEST_P(BoostingTest, FitsParityExactlyWithAChainFortyDeep) {
  std::string text;
  for (int x = 0; x <= 40; ++x) text += std::to_string(x % 2) + "," + std::to_string(x) + "\n";
  boost_options options = OneTree(64);
  options.tree.rules.lambda = 0;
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
  options.tree.rules.lambda = 0;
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

// Labels from 0 to classes - 1, and three features, one with missing values.
std::string NoisyRows(int rows, int classes) {
  std::mt19937 random(3);
  std::ostringstream text;
  for (int row = 0; row < rows; ++row) {
    const int a = int(random() % 1000), b = int(random() % 7), noise = int(random() % 1400);
    text << (a + 100 * b + noise) * classes / 3000 << ',' << b << ',' << random() % 50 << ',';
    text << (row % 9 ? std::to_string(a) : "") << '\n';
  }
  return text.str();
}

TEST_P(BoostingTest, GivesTheBytesOfOneThreadForEveryObjectiveWithSampling) {
  const Context serial(kCpuOneThread);
  boost_options options = default_boost_options();
  options.rounds = 7;  // enough for a graph to be replayed, in more than one batch
  options.tree.max_depth = 4;
  options.subsample = options.colsample = 0.7f;
  for (const auto &[goal, classes, max_bin, leaves] :
       {std::tuple{LOGISTIC, 2, 256, 0}, {SQUARED_ERROR, 50, 64, 11}, {SOFTMAX, 3, 255, 0}}) {
    options.goal = goal;
    options.tree.max_leaves = leaves;
    options.tree.policy = leaves ? ROWPART_GROW_LEAFWISE : ROWPART_GROW_DEPTHWISE;
    const std::string text = NoisyRows(12'000, classes);
    const Trained trained(context(), text, options, max_bin);
    const Trained reference(serial, text, options, max_bin);
    ASSERT_EQ(trained.error, "");
    EXPECT_GT(trained.trees[1].count, 15);
    EXPECT_LT(trained.losses.back(), trained.losses.front());
    EXPECT_EQ(trained.losses, reference.losses);
    EXPECT_EQ(trained.Json(), reference.Json());
  }
}

TEST_P(BoostingTest, EachTreeSeesItsOwnShareOfRowsAndFeatures) {
  boost_options options = OneTree(3);
  options.rounds = 12;
  options.subsample = 0.25f;
  options.colsample = 0.5f;
  const Trained trained(context(), NoisyRows(4000, 50), options);
  ASSERT_EQ(trained.tree_count, 12);
  std::set<float> sample_sizes;
  std::set<int> all_features;
  for (const tree *at = trained.trees; at < trained.trees + trained.tree_count; ++at) {
    EXPECT_NEAR(at->nodes[0].hessian, 1000, 120);
    sample_sizes.insert(at->nodes[0].hessian);
    all_features.insert(at->nodes[0].feature);
    for (const node *split = at->nodes; split < at->nodes + at->count; ++split) {
      EXPECT_TRUE(split->left < 0 || split->feature == at->nodes[0].feature);
    }
  }
  EXPECT_GT(sample_sizes.size(), 6);
  EXPECT_EQ(all_features.size(), 3);
}

TEST_P(BoostingTest, SoftmaxStartsFromTheClassSharesAndGrowsATreeForEach) {
  boost_options options = OneTree(1);
  options.goal = SOFTMAX;
  options.base_score = NAN;
  options.tree.rules.min_child_weight = 0;
  const Trained trained(context(), "-5,1\n-5,1\n7,2\n30,3\n", options);
  ASSERT_EQ(trained.tree_count, 3);
  EXPECT_NEAR(trained.base_scores[0], std::log(2) * 2 / 3, 1e-5);
  EXPECT_NEAR(trained.base_scores[2], -std::log(2) / 3, 1e-5);
  EXPECT_NEAR(trained.losses[0], 1.5 * std::log(2), 1e-5);
  // Class -5 has p = 1/2, so each side has G = -1 or 1, and H = 1.
  EXPECT_THAT(trained.Values(), testing::Pointwise(testing::FloatNear(1e-5f), {2.0f, 0.5f, -0.5f}));
  EXPECT_THAT(trained.Json(), HasSubstr(R"("tree_info":[0,1,2])"));
}

}  // namespace
}  // namespace rowpart_test
