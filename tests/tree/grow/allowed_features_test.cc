// Features sampled by level and by node, and interaction constraints.
#include <map>
#include <set>

#include "tree/grow/allowed_features.h"
#include "tree/vector_fixture.h"

namespace rowpart_test {
namespace {

class AllowedFeaturesTest : public VectorGrowingTest {
 protected:
  rowpart_grower_options Constrained(rowpart_grower_options options,
                                     const std::vector<Codes> &groups) {
    offsets_ = {0};
    members_.clear();
    for (const Codes &group : groups) {
      members_.insert(members_.end(), group.begin(), group.end());
      offsets_.push_back(int64_t(members_.size()));
    }
    options.interaction_group_count = int32_t(groups.size());
    options.interaction_offsets = offsets_.data();
    options.interaction_features = members_.data();
    return options;
  }

  std::vector<int64_t> offsets_;
  Codes members_;
};
RUN_ON_EVERY_BACKEND(AllowedFeaturesTest);

rowpart_grower_options Sampled(rowpart_grower_options options, float by_level, float by_node) {
  options.colsample_bylevel = by_level;
  options.colsample_bynode = by_node;
  return options;
}

// Each split's feature, by its turns from the root.
std::map<std::string, int32_t> FeaturesByPath(const Nodes &nodes) {
  std::vector<std::string> paths(nodes.size());
  std::map<std::string, int32_t> features;
  for (const Node &node : nodes) {
    const rowpart_split &split = node.record.split;
    if (split.left == ROWPART_NO_NODE) continue;
    features[paths[split.node]] = split.feature;
    paths[split.left] = paths[split.node] + 'L';
    paths[split.right] = paths[split.node] + 'R';
  }
  return features;
}

// The CPU stores few histograms if a node has at most 30% of the features.
TEST_P(AllowedFeaturesTest, SamplesGiveTheSerialTree) {
  Features features(70, 4);
  features[5] = Categorical(9);
  features[68] = 90;
  for (const int outputs : {1, 2}) {
    VectorSet set = RandomVectorSet(features, 400, outputs, random_);
    set.seed = outputs == 1 ? 0 : ~uint64_t{0};
    for (size_t i = 0; outputs == 2 && i < features.size(); ++i) set.mask.push_back(i % 7 ? 9 : 0);
    for (const auto &[level, node] : {std::pair(0.5f, 1.f), {1, 0.1f}, {0.6f, 0.6f}, {1e-9f, 1}}) {
      SCOPED_TRACE(testing::Message() << outputs << " outputs, shares " << level << ' ' << node);
      EXPECT_GT(ExpectSerial(set, Sampled(Limits(4), level, node)), 5u);
    }
    ExpectSerial(set, Sampled(Limits(0, 10, ROWPART_GROW_LEAFWISE), 0.8f, 0.3f));
  }
}

// Most features are near-constant, which the CPU sums another way.
TEST_P(AllowedFeaturesTest, AForestsTreeOnOneHotFeaturesIsTheSerialTree) {
  Features features(24, 2);
  features[0] = features[23] = 30;
  VectorSet set = RandomClassSet(features, 1500, 4, false, random_);
  for (size_t i = 0; i < set.bins.size(); ++i) {
    if (features[i % 24].bins == 2 && Below(6)) set.bins[i] = 0;
  }
  for (int slot = 0; slot < 1500; ++slot) set.bag.push_back(Below(1500));
  rowpart_grower_options options = Sampled(Limits(6), 1, 5.f / 24);
  options.rules.lambda = 0;
  EXPECT_GT(ExpectSerial(set, options), 50u);
}

TEST_P(AllowedFeaturesTest, ANodesSampleDoesNotDependOnTheOrderOfGrowth) {
  VectorSet set = RandomVectorSet(Features(12, 6), 300, 1, random_);
  const auto grow = [&](rowpart_grow_policy policy) {
    return FeaturesByPath(Grow(set, Sampled(Limits(4, 0, policy), 0.7f, 0.3f)).nodes);
  };
  const auto depthwise = grow(ROWPART_GROW_DEPTHWISE);
  EXPECT_EQ(grow(ROWPART_GROW_LEAFWISE), depthwise);
  set.seed = 1;
  EXPECT_NE(grow(ROWPART_GROW_DEPTHWISE), depthwise);
}

// The shuffle is one piece of code for both back ends.
TEST(SampleTest, EveryFeatureAndEveryPairIsAsLikelyAsAnother) {
  constexpr int kSeeds = 40000;
  for (const auto &[count, kept] : {std::pair(3u, 1u), {5, 2}, {28, 5}, {70, 8}}) {
    std::vector<int> together(size_t{count} * count);
    for (int seed = 0; seed < kSeeds; ++seed) {
      const rp_sample sample = rp_sample_of(count, float(kept) / float(count), rp_mix(seed));
      std::vector<uint32_t> chosen;
      for (uint32_t i = 0; i < count; ++i) {
        if (rp_place_in_sample(&sample, i) < sample.kept) chosen.push_back(i);
      }
      ASSERT_EQ(chosen.size(), kept);
      for (const uint32_t a : chosen) {
        for (const uint32_t b : chosen) ++together[a * count + b];
      }
    }
    const double alone = double(kSeeds) * kept / count, paired = alone * (kept - 1) / (count - 1);
    for (uint32_t i = 0; i < together.size(); ++i) {
      const double expected = i / count == i % count ? alone : paired;
      EXPECT_NEAR(together[i], expected, 4.5 * std::sqrt(expected)) << count << " features, " << i;
    }
  }
}

TEST_P(AllowedFeaturesTest, ACapturedGraphReadsEachNewSeed) {
  VectorSet set = RandomVectorSet(Features(9, 4), 60, 1, random_);
  set.seed = 1;
  DeviceVectorSet device(context(), set);
  const rowpart_grower_options options = Sampled(Limits(3), 0.7f, 0.4f);
  ASSERT_OK(Create(set, options));
  ASSERT_OK(GrowOn(device));
  const auto grow = Capture([&] { EXPECT_EQ(GrowOn(device), ROWPART_OK); });
  for (set.seed = 2; set.seed < 6; ++set.seed) {
    device.seed.Write({set.seed});
    grow();
    EXPECT_EQ(ReadTree(), GrowVectorsSerially(set, options).nodes);
  }
}

TEST_P(AllowedFeaturesTest, APathStaysWithinOneGroup) {
  const VectorSet set = RandomVectorSet(kUnconstrained, 400, 2, random_);
  const std::vector<Codes> groups = {{0, 3}, {4, 1, 0}, {}, {7, 4, 4}};
  const auto by_path = FeaturesByPath(Grow(set, Constrained(Limits(5), groups)).nodes);
  size_t most_used = 0;
  for (const auto &[path, last] : by_path) {
    std::set<int32_t> used;
    for (size_t turns = 0; turns <= path.size(); ++turns)
      used.insert(by_path.at(path.substr(0, turns)));
    EXPECT_THAT(used, testing::AnyOf(testing::IsSubsetOf(groups[0]), testing::IsSubsetOf(groups[1]),
                                     testing::IsSubsetOf(groups[3])));
    most_used = std::max(most_used, used.size());
  }
  EXPECT_GT(most_used, 1u);
}

TEST_P(AllowedFeaturesTest, ConstraintsGiveTheSerialTree) {
  const VectorSet set = RandomVectorSet(kUnconstrained, 300, 1, random_);
  std::vector<Codes> many(40, {6});
  many[3] = {4, 0};
  many[37] = {4, 3, 7};
  // In the last, the root's feature is in no group.
  for (const auto &groups : {many, {{0, 1, 2}, {2, 3, 4}, {0, 4, 5, 7}}, {{5, 6}}}) {
    EXPECT_GT(ExpectSerial(set, Constrained(Limits(0), groups)), 7u);
    ExpectSerial(set, Constrained(Sampled(Limits(0, 12, ROWPART_GROW_LEAFWISE), 1, 0.7f), groups));
  }
}

TEST_P(AllowedFeaturesTest, ATreeWithNoFeatureIsOneLeaf) {
  VectorSet set = RandomVectorSet({4, 5}, 30, 2, random_);
  set.mask = {0, 0};
  EXPECT_EQ(ExpectSerial(set, Sampled(Limits(3), 0.5f, 0.5f)), 1u);
}

TEST_P(AllowedFeaturesTest, RefusesBadSharesAndGroups) {
  const TrainingSet set = RandomSet({4, 5}, 9);
  for (const float share : {0.f, -1.f, 1.5f, NAN}) {
    EXPECT_TRUE(Refused(Create(set, Sampled(Limits(2), share, 1)), ROWPART_ERROR_RANGE, "bylevel"));
    EXPECT_TRUE(Refused(Create(set, Sampled(Limits(2), 1, share)), ROWPART_ERROR_RANGE, "bynode"));
  }
  EXPECT_TRUE(Refused(Create(set, Constrained(Limits(2), {{0}, {1, 2}})), ROWPART_ERROR_RANGE,
                      "group 1 has feature 2, but the layout has 2"));
  rowpart_grower_options options = Constrained(Limits(2), {{0}, {1}});
  offsets_[2] = 0;
  EXPECT_TRUE(Refused(Create(set, options), ROWPART_ERROR_ARGUMENT, "offsets 1 and 0"));
  options.interaction_offsets = nullptr;
  EXPECT_TRUE(Refused(Create(set, options), ROWPART_ERROR_ARGUMENT, "interaction_offsets is NULL"));
}

}  // namespace
}  // namespace rowpart_test
