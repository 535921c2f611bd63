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
          column_flags flags = {})
      : model{}, data(text, kDetect, flags) {
    failure why;
    if (!data.error.empty()) throw std::runtime_error(data.error);
    if (!code_labels(options.goal, &data, &why)) throw std::runtime_error(why.message);
    if (data.features.format == LIBSVM) drop_empty_features(&data, nullptr);
    binned_table binned;
    EXPECT_EQ(bin_table(context, &data, &options, &binned), ROWPART_OK)
        << rowpart_context_error(context);
    const auto note = [](void *state, const round_report *report) {
      static_cast<Trained *>(state)->losses.push_back(report->training);
    };
    if (!boost(&binned, &data, nullptr, &options, {note, this}, &result, &why)) error = why.message;
    free_binned_table(&binned);
    static_cast<model &>(*this) = result.trained;
  }
  ~Trained() { free_boost_result(&result); }

  std::string Json() const { return JsonOf(*this); }
  tree Tree(int64_t id = 0) const { return tree_of(this, id); }

  // For values of the only feature.
  std::vector<float> Margins(rowpart_context *context, std::vector<float> values) const {
    table rows{};
    rows.rows = int64_t(values.size());
    rows.columns = 1;
    rows.values = values.data();
    std::vector<float> margins(values.size());
    EXPECT_EQ(predict_margins(context, this, &rows, margins.data()), ROWPART_OK);
    return margins;
  }

  // Of the first tree: the thresholds of its splits and the outputs of its leaves.
  std::vector<float> Values() const {
    std::vector<float> values(Tree().count);
    for (int id = 0; id < Tree().count; ++id) {
      const rowpart_node &node = Tree().nodes[id];
      values[id] = is_leaf(&node) ? node.value : node.split.threshold;
    }
    return values;
  }

  // What the first tree gives a value of the only feature, and at what depth.
  std::pair<float, int> Leaf(float x) const {
    const rowpart_node *at = Tree().nodes;
    int depth = 0;
    for (; !is_leaf(at); ++depth) at = Tree().nodes + at->split.left + !(x < at->split.threshold);
    return {at->value, depth};
  }

  Loaded data;
  boost_result result{};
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

constexpr column_flags kWeightLast = {nullptr, "2", nullptr, nullptr};

const char *const kStep = "0,1\n0,2\n3,3\n3,4\n";

class BoostingTest : public BackendTest {};
RUN_ON_EVERY_BACKEND(BoostingTest);

TEST_P(BoostingTest, WritesXGBoostsFormat) {
  const Trained trained(context(), "y,\"a/\"\"\xc3\xa9\\\"\n0,1\n3,2\n3,3\n0,\n", OneTree(1));
  EXPECT_EQ(
      trained.Json(),
      R"({"version":[3,4,0],"learner":{"attributes":{"rowpart_other_columns":"[0]"},)"
      R"("feature_names":["a/\"é\\"],)"
      R"("feature_types":["float"],)"
      R"("learner_model_param":{"base_score":"0","num_feature":"1","num_class":"0"},)"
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

// Labels from 0 to classes - 1, and three features: one of words, and one with missing values.
std::string NoisyRows(int rows, int classes) {
  std::mt19937 random(3);
  std::ostringstream text;
  for (int row = 0; row < rows; ++row) {
    const int a = int(random() % 1000), b = int(random() % 7), noise = int(random() % 1400);
    text << (a + 100 * b + noise) * classes / 3000 << ',' << b << ",k" << random() % 50 << ',';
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
  for (const auto &[goal, classes, max_bin, leaves] : {std::tuple{LOGISTIC, 2, 256, 0},
                                                       {SQUARED_ERROR, 50, 64, 11},
                                                       {SOFTMAX, 3, 255, 0},
                                                       {ABSOLUTE_ERROR, 50, 256, 0},
                                                       {QUANTILE_ERROR, 50, 256, 11}}) {
    options.goal = goal;
    options.max_bin = max_bin;
    options.tree.max_leaves = leaves;
    options.tree.policy = leaves ? ROWPART_GROW_LEAFWISE : ROWPART_GROW_DEPTHWISE;
    const std::string text = NoisyRows(12'000, classes);
    const Trained trained(context(), text, options);
    const Trained reference(serial, text, options);
    ASSERT_EQ(trained.error, "");
    EXPECT_GT(trained.Tree(1).count, 15);
    EXPECT_LT(trained.losses.back(), trained.losses.front());
    EXPECT_EQ(trained.losses, reference.losses);
    EXPECT_EQ(trained.Json(), reference.Json());

    // The raw values lead down the trees just as their bins did.
    std::vector<float> margins(trained.outputs * trained.data.features.rows);
    ASSERT_OK(predict_margins(context(), &trained, &trained.data.features, margins.data()));
    EXPECT_TRUE(std::equal(margins.begin(), margins.end(), reference.result.margins));
  }
}

TEST_P(BoostingTest, GivesTheBytesOfOneThreadWithVectorLeavesAndFeaturesByNode) {
  boost_options options = default_boost_options();
  options.goal = SOFTMAX;
  options.rounds = 7;  // enough for a graph to be replayed
  options.tree.max_depth = 3;
  options.tree.min_samples_leaf = 5;
  options.subsample = options.tree.colsample_bylevel = options.tree.colsample_bynode = 0.8f;
  for (const std::string &text : {NoisyRows(2000, 3), SparseTwins(1000, 200, 1).libsvm}) {
    for (const bool has_vector_leaves : {false, true}) {
      options.has_vector_leaves = has_vector_leaves;
      const Trained trained(context(), text, options);
      ASSERT_EQ(trained.error, "");
      EXPECT_EQ(trained.forest.tree_count, has_vector_leaves ? 7 : 21);
      EXPECT_LT(trained.losses.back(), trained.losses.front());
      EXPECT_EQ(trained.Json(), Trained(Context(kCpuOneThread), text, options).Json());

      Loaded whole(text);
      std::vector<float> margins(3 * whole.features.rows);
      ASSERT_OK(predict_margins(context(), &trained, &whole.features, margins.data()));
      EXPECT_TRUE(std::equal(margins.begin(), margins.end(), trained.result.margins));
    }
  }
}

// One thread grows its trees one by one, and the others in a full group and a short one.
TEST_P(BoostingTest, GivesTheBytesOfOneThreadWithMoreClassesThanAGroupHolds) {
  boost_options options = default_boost_options();
  options.goal = SOFTMAX;
  options.rounds = 3;
  options.tree.max_depth = 3;
  options.tree.rules.min_child_weight = 0;
  options.colsample = options.tree.colsample_bynode = 0.8f;
  const std::string text = NoisyRows(1000, 21);
  const Trained trained(context(), text, options);
  ASSERT_EQ(trained.error, "");
  ASSERT_GT(trained.outputs, 17);
  EXPECT_GT(trained.Tree(17).count, 1);
  EXPECT_EQ(trained.Json(), Trained(Context(kCpuOneThread), text, options).Json());
}

TEST_P(BoostingTest, EachRoundDrawsItsOwnFeaturesByLevelAndNode) {
  for (float rowpart_grower_options::*share :
       {&rowpart_grower_options::colsample_bylevel, &rowpart_grower_options::colsample_bynode}) {
    boost_options options = OneTree(1);
    options.rounds = 24;
    options.tree.eta = 0;  // so only the samples differ
    options.base_score = 25;
    options.tree.*share = 0.4f;
    const Trained trained(context(), NoisyRows(500, 50), options);
    std::set<int> features;
    for (int id = 4; id < 24; ++id) features.insert(trained.Tree(id).nodes[0].split.feature);
    EXPECT_THAT(features, ElementsAre(0, 1, 2));
  }
}

TEST_P(BoostingTest, ALeafHasItsFewestRowsWhateverTheyWeigh) {
  boost_options options = OneTree(1);
  options.tree.rules.lambda = 0;
  options.explained = 9;
  const char *text = "8,1,3\n0,2,1\n0,3,1\n0,4,1\n";
  EXPECT_THAT(Trained(context(), text, options, kWeightLast).Values(), ElementsAre(2, 8, 0));
  options.tree.min_samples_leaf = 2;
  const Trained trained(context(), text, options, kWeightLast);
  EXPECT_THAT(trained.Values(), ElementsAre(3, 6, 0));
  EXPECT_EQ(trained.result.explained.count, 1);
}

TEST_P(BoostingTest, WritesVectorLeavesInXGBoostsFormat) {
  boost_options options = OneTree(1);
  options.has_vector_leaves = true;
  options.tree.rules.lambda = 0;
  options.explained = 1;
  const Trained trained(context(), "1,10,1\n3,30,2\n", options, Label("0,1"));
  EXPECT_EQ(trained.result.explained.best[0].gain, 202);
  for (const char *part : {R"("num_class":"0","num_target":"2")", R"("size_leaf_vector":"2")",
                           R"("right_children":[2,0,1],"parents":[-1,0,0])",
                           R"("base_weights":[2.0,20.0,1.0,10.0,3.0,30.0])",
                           R"("loss_changes":[202.0,0.0,0.0],"sum_hessian":[4.0,2.0,2.0])",
                           R"("leaf_weights":[1.0,10.0,3.0,30.0])"}) {
    EXPECT_THAT(trained.Json(), HasSubstr(part));
  }
}

TEST_P(BoostingTest, EachOfSeveralLabelsIsFittedAsIfAlone) {
  const char *text = "0,1,1,2\n0,0.5,2,1\n1,0,3,1\n1,0.25,4,3\n0,1,5,1\n";
  boost_options options = default_boost_options();
  options.rounds = 3;
  options.tree.rules.min_child_weight = 0;
  for (const objective goal : {SQUARED_ERROR, LOGISTIC, ABSOLUTE_ERROR}) {
    options.goal = goal;
    const Trained both(context(), text, options, {"0,1", "3", nullptr, nullptr});
    const Trained first(context(), text, options, {"0", "3", "1", nullptr});
    const Trained second(context(), text, options, {"1", "3", "0", nullptr});
    std::vector<float> margins(10);
    ASSERT_OK(predict_margins(context(), &both, &both.data.features, margins.data()));
    EXPECT_TRUE(std::equal(margins.begin(), margins.begin() + 5, first.result.margins)) << goal;
    EXPECT_TRUE(std::equal(margins.begin() + 5, margins.end(), second.result.margins)) << goal;
    const double a = first.losses.back(), b = second.losses.back();
    EXPECT_DOUBLE_EQ(both.losses.back(),
                     goal == SQUARED_ERROR ? std::sqrt((a * a + b * b) / 2) : (a + b) / 2);
  }
}

TEST_P(BoostingTest, StartsFromTheMeanOfRowsEnoughForThreads) {
  std::string text;
  for (int row = 0; row < 100000; ++row) text += "-1,0\n0,1\n7,2\n";
  boost_options options = OneTree(1);
  options.base_score = NAN;
  EXPECT_EQ(Trained(context(), text, options).base_scores[0], 2);
}

TEST_P(BoostingTest, AWeightOfTwoIsARowTwice) {
  boost_options options = OneTree(2);
  options.base_score = NAN;
  options.rounds = 3;
  const Trained weighted(context(), "0,1,2\n5,2,1\n3,3,1\n9,3,0\n", options, kWeightLast);
  const Trained repeated(context(), "0,1\n0,1\n5,2\n3,3\n", options);
  EXPECT_EQ(weighted.base_scores[0], 2);
  EXPECT_EQ(weighted.Values(), repeated.Values());
  EXPECT_EQ(weighted.losses, repeated.losses);
}

TEST_P(BoostingTest, SplitsAColumnThatIsNearlyAllZeros) {
  std::string text = Repeated("0,0\n", 80000);
  for (int x = 1; x <= 300; ++x) text += std::to_string(x) + "," + std::to_string(x) + "\n";
  EXPECT_THAT(Trained(context(), text, default_boost_options()).Margins(context(), {0, 50, 200}),
              testing::Pointwise(testing::FloatNear(1.5), {0, 50, 200}));
}

TEST_P(BoostingTest, SeparatesTheFewRowsThatAreNotZero) {
  std::string text;
  for (int row = 0; row < 200000; ++row)
    text += row % 1000 < 3 ? "1," + std::to_string(1 + row) + "e-5\n" : "0,0\n";
  const Trained trained(context(), text, default_boost_options());
  double auc = 0;
  ASSERT_OK(find_auc(context(), &trained.data, trained.result.margins, &auc));
  EXPECT_EQ(auc, 1);
}

TEST_P(BoostingTest, RowsOfWeightZeroTakeNoBins) {
  std::ostringstream text;
  for (int x = 0; x < 10; ++x) text << x + 0.5 << ',' << x << ",100\n";
  for (int x = 100; x < 3100; ++x) text << "0," << x << ",0\n";
  text << "0,,0\n";
  const Trained trained(context(), text.str(), default_boost_options(), kWeightLast);
  EXPECT_THAT(trained.Margins(context(), {0, 9}),
              testing::Pointwise(testing::FloatNear(1e-3f), {0.5f, 9.5f}));
}

// The known answers are XGBoost 3.3's.
TEST_P(BoostingTest, LeavesAreQuantilesOfTheResiduals) {
  const std::string text =
      "1,0,1\n2,0,1\n4,0,1\n8,0,1\n16,0,1\n100,1,1\n200,1,1\n400,1,1\n800,1,1\n";
  boost_options options = OneTree(1);
  options.goal = ABSOLUTE_ERROR;
  options.base_score = NAN;
  const Trained median(context(), text, options);
  EXPECT_EQ(median.base_scores[0], 16);
  EXPECT_THAT(median.Values(), ElementsAre(1, -12, 284));
  EXPECT_THAT(median.losses, ElementsAre(1485.0 / 9, 921.0 / 9));
  EXPECT_THAT(median.Json(), HasSubstr(R"("objective":{"name":"reg:absoluteerror"})"));
  EXPECT_THAT(Trained(context(), text, options, kWeightLast).Values(), ElementsAre(1, -12, 184));

  options.goal = QUANTILE_ERROR;
  options.quantile_alpha = 0.3f;
  options.tree.eta = 0.5f;
  const Trained low(context(), text, options, kWeightLast);
  EXPECT_EQ(low.base_scores[0], 4);
  EXPECT_THAT(low.Values(), ElementsAre(1, -1, 98));
  EXPECT_NEAR(low.losses[0], (0.7 * 5 + 0.3 * 1500) / 9, 1e-5);
  EXPECT_THAT(low.Json(), HasSubstr(R"("quantile_loss_param":{"quantile_alpha":"0.3"})"));
}

TEST_P(BoostingTest, AQuantileThatStartsAtTheHighestLabelStillLearns) {
  boost_options options = OneTree(1);
  options.goal = QUANTILE_ERROR;
  options.quantile_alpha = 0.9f;
  options.base_score = NAN;
  const Trained trained(context(), Repeated("0,0\n", 7) + Repeated("100,1\n", 3), options);
  EXPECT_EQ(trained.base_scores[0], 100);
  EXPECT_EQ(trained.losses.back(), 0);
}

TEST_P(BoostingTest, QuantileAlphaIsTheDecimalThatWasTyped) {
  std::string text;
  for (int y = 1; y <= 10; ++y) text += std::to_string(y) + ",0,1\n";
  boost_options options = OneTree(1);
  options.goal = QUANTILE_ERROR;
  options.quantile_alpha = 0.3f;
  EXPECT_THAT(Trained(context(), text, options, kWeightLast).Values(), ElementsAre(3));
}

TEST_P(BoostingTest, AQuantileLeafSeesOnlyTheDrawnRows) {
  boost_options options = OneTree(1);
  options.goal = ABSOLUTE_ERROR;
  options.subsample = 0.3f;
  std::set<float> leaves;
  for (options.seed = 0; options.seed < 30; ++options.seed)
    leaves.insert(Trained(context(), "1,0\n2,0\n7,0\n", options).Values()[0]);
  EXPECT_THAT(leaves, ElementsAre(0, 1, 2, 7));
}

// Each round may need 8 MB of the forest, so a GPU reserves room and captures its graph twice.
TEST_P(BoostingTest, TheForestGrowsWhileRoundsAreReplayed) {
  boost_options options = OneTree(16);
  options.rounds = 24;
  options.tree.eta = 0.1f;
  options.goal = ABSOLUTE_ERROR;
  const std::string text = Repeated("0,1\n1,2\n5,3\n", 2);
  const Trained trained(context(), text, options);
  ASSERT_EQ(trained.forest.tree_count, 24);
  EXPECT_EQ(trained.Json(), Trained(Context(kCpuOneThread), text, options).Json());
}

TEST_P(BoostingTest, ExplainsTheRootByItsBestCandidates) {
  boost_options options = OneTree(1);
  options.explained = 5;
  const Trained trained(context(), kStep, options);
  const root_candidates &found = trained.result.explained;
  ASSERT_EQ(found.count, 3);
  EXPECT_EQ(found.best[0].gain, trained.Tree().nodes[0].gain);
  EXPECT_EQ(found.best[0].split.bin, 1);
  EXPECT_EQ(found.best[1].split.bin, 0);
}

TEST_P(BoostingTest, ATableThatIsUploadedInPartsGivesTheSameModel) {
  std::string text = "y,a,word,b,c,d\n";
  for (int i = 0; i < 301; ++i) {
    const std::string sometimes = i % 5 ? std::to_string(i * 7 % 290) : "";
    text += std::to_string(i % 3 + i * 7 % 290 / 100 + i % 11 / 4 + i % 17 / 9 + i % 2) + "," +
            std::to_string(i % 11) + "," + "xyz"[i % 3] + "," + sometimes + "," +
            std::to_string(i % 17) + "," + std::to_string(i % 2) + "\n";
  }
  boost_options options = OneTree(6);
  const int8_t monotone[] = {0, 0, 0, -1};
  options.monotone = monotone;
  options.monotone_count = 4;
  const std::string whole = Trained(context(), text, options).Json();
  for (const int64_t values : {1, 400, 1505}) {
    options.most_uploaded_values = values;
    EXPECT_EQ(Trained(context(), text, options).Json(), whole) << values;
  }
}

TEST_P(BoostingTest, WritesTheCategoriesThatGoRight) {
  const Trained trained(context(), "y,c\n3,a\n0,b\n3,c\n0,d\n", OneTree(1));
  EXPECT_THAT(trained.Json(), HasSubstr(R"("categories_sizes":[2],"categories":[1,3])"));
  EXPECT_THAT(trained.Json(), HasSubstr(R"("rowpart_categories":"[[\"a\",\"b\",\"c\",\"d\"]]")"));
}

TEST_P(BoostingTest, WritesXGBoostsRecoderOfCategories) {
  const Trained trained(context(), "y,word,x,number\n3,b,1,10\n0,é,2,9\n", OneTree(1),
                        {nullptr, nullptr, nullptr, "number"});
  EXPECT_THAT(trained.Json(),
              HasSubstr(R"("cats":{"enc":[{"offsets":[0,1,3],"values":[98,-61,-87]},)"
                        R"({"offsets":[],"values":[],"utf8_bytes":[]},)"
                        R"({"type":15,"values":[9,10]}],)"
                        R"("feature_segments":[0,2,2,4],"sorted_idx":[1,0,0,1]})"));
}

TEST_P(BoostingTest, AucCountsTiesAsHalfAndRowsByWeight) {
  const Loaded data("1,1,0\n0,3,0\n1,2,0\n0,1,0\n", kDetect, {nullptr, "1", nullptr, nullptr});
  const float probabilities[] = {0.9f, 0.1f, 0.6f, 0.6f};
  double auc = 0;
  ASSERT_OK(find_auc(context(), &data, probabilities, &auc));
  EXPECT_DOUBLE_EQ(auc, (1 * 4 + 2 * 3.5) / (3 * 4));
  EXPECT_DOUBLE_EQ(accuracy_of(&data, 1, probabilities), 6.0 / 7);
}

TEST(Objective, IsChosenFromTheLabels) {
  for (const auto &[text, goal] : {std::pair{"+1 0:1\n-1 0:2\n", LOGISTIC},
                                   {"y,x\nno,1\nyes,2\n", LOGISTIC},
                                   {"0,1\n2,1\n1,1\n", SOFTMAX},
                                   {"y,x\na,1\nb,2\nc,3\n", SOFTMAX},
                                   {"0,1\n2,1\n7,1\n", SQUARED_ERROR},
                                   {"0.5,1\n1,1\n", SQUARED_ERROR}}) {
    const Loaded data(text);
    EXPECT_EQ(objective_for(&data), goal) << text;
  }
}

TEST_P(BoostingTest, EachTreeSeesItsOwnShareOfRowsAndFeatures) {
  boost_options options = OneTree(3);
  options.rounds = 12;
  options.subsample = 0.25f;
  options.colsample = 0.5f;
  const Trained trained(context(), NoisyRows(4000, 50), options);
  ASSERT_EQ(trained.forest.tree_count, 12);
  std::set<float> sample_sizes;
  std::set<int> all_features;
  for (int id = 0; id < 12; ++id) {
    const tree grown = trained.Tree(id);
    EXPECT_NEAR(grown.nodes[0].hessian, 1000, 120);
    sample_sizes.insert(grown.nodes[0].hessian);
    all_features.insert(grown.nodes[0].split.feature);
    for (const rowpart_node *node = grown.nodes; node < grown.nodes + grown.count; ++node) {
      EXPECT_TRUE(is_leaf(node) || node->split.feature == grown.nodes[0].split.feature);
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
  ASSERT_EQ(trained.forest.tree_count, 3);
  EXPECT_NEAR(trained.losses[0], 1.5 * std::log(2), 1e-5);
  // Class -5 has p = 1/2, so each side has G = -1 or 1, and H = 1. The leaves include the start.
  const float start = std::log(2.0f) * 2 / 3;
  EXPECT_THAT(trained.Values(),
              testing::Pointwise(testing::FloatNear(1e-5f), {2.0f, start + 0.5f, start - 0.5f}));
  EXPECT_THAT(trained.Json(), HasSubstr(R"("base_score":"0")"));
  EXPECT_THAT(trained.Json(), HasSubstr(R"("tree_info":[0,1,2])"));
}

}  // namespace
}  // namespace rowpart_test
