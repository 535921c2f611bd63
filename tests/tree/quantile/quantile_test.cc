#include <cmath>
#include <thread>

#include "support/serial_partitioner.h"
#include "tree/meeting.h"

namespace rowpart_test {
namespace {

using Floats = std::vector<float>;
using Leaves = std::vector<int32_t>;
using testing::HasSubstr;

// By a sort. The weights must be multiples of 1/16 below 2^20, so that they sum exactly.
float SerialQuantile(const Rows &rows, const Floats &values, const Floats &weights, double alpha) {
  std::vector<std::pair<double, double>> sorted;
  double total = 0;
  for (const uint32_t row : rows) {
    const double weight = weights.empty() ? 1 : weights[row];
    if (weight > 0) sorted.emplace_back(values[row] + 0.0, weight);
    total += weight;
  }
  if (sorted.empty()) return NAN;
  std::sort(sorted.begin(), sorted.end());
  if (weights.empty()) {
    const double place = std::clamp(alpha * (total + 1), 1.0, total);
    const double low = sorted[size_t(place) - 1].first;
    const double high = sorted[size_t(std::ceil(place)) - 1].first;
    return float(low + (place - std::floor(place)) * (high - low));
  }
  size_t at = 0;
  for (double sum = sorted[0].second; sum / total < alpha;) sum += sorted[++at].second;
  return float(sorted[at].first);
}

// So that NaNs compare equal and the two zeros do not. The library's NaN is 0x7fffffff.
Rows BitsOf(const Floats &floats, bool any_nan = false) {
  Rows bits(floats.size());
  for (size_t i = 0; i < floats.size(); ++i) {
    memcpy(&bits[i], &floats[i], sizeof(float));
    if (any_nan && std::isnan(floats[i])) bits[i] = 0x7fffffff;
  }
  return bits;
}

rowpart_quantile_options Options(double alpha, const float *weights = nullptr) {
  rowpart_quantile_options options;
  rowpart_quantile_options_init(&options);
  options.alpha = alpha;
  options.weights = weights;
  return options;
}

struct Outcome {
  rowpart_status status;
  std::string message;
  Floats quantiles;
};

constexpr float kUnwritten = 12345;

Outcome Find(const rowpart_partitioner *partitioner, const Floats &values, const Floats &weights,
             double alpha, size_t nodes, Meeting *meeting = nullptr) {
  rowpart_context *context = rowpart_partitioner_context(partitioner);
  const Buffer<float> device_values(context, values), device_weights(context, weights),
      quantiles(context, Floats(nodes, kUnwritten));
  rowpart_quantile_options options =
      Options(alpha, weights.empty() ? nullptr : device_weights.data());
  options.reduce = meeting ? Meeting::Hook : nullptr;
  options.reduce_state = meeting;
  rowpart_status status =
      rowpart_leaf_quantiles(partitioner, device_values.data(), int64_t(values.size()), &options,
                             quantiles.data(), int64_t(nodes));
  if (status == ROWPART_OK) status = rowpart_wait(context);
  return {status, status ? rowpart_context_error(context) : "", quantiles.Read()};
}

void ResetToLeaves(rowpart_partitioner *partitioner, const Leaves &leaves, size_t count) {
  rowpart_context *context = rowpart_partitioner_context(partitioner);
  const Buffer<int32_t> device(context, leaves);
  Must(context, rowpart_partitioner_reset_to_leaves(partitioner, device.data(),
                                                    int64_t(leaves.size()), int64_t(count), 0));
}

// One worker's rows.
struct Shard {
  Leaves leaves;
  Floats values, weights;
  double alpha;
};

class QuantileTest : public PartitionerTest {
 protected:
  float OfOneLeaf(const Floats &values, const Floats &weights, double alpha) {
    Create(int64_t(values.size()), 1);
    return Find(partitioner(), values, weights, alpha, 1).quantiles[0];
  }

  // Returns each row's leaf.
  Leaves MakeLeaves(const std::vector<size_t> &sizes) {
    Leaves leaves;
    for (size_t leaf = 0; leaf < sizes.size(); ++leaf)
      leaves.insert(leaves.end(), sizes[leaf], int32_t(leaf));
    std::shuffle(leaves.begin(), leaves.end(), random_);
    Create(int64_t(leaves.size()), int64_t(sizes.size()));
    ResetToLeaves(partitioner(), leaves, sizes.size());
    serial_.ResetToLeaves(leaves, int32_t(sizes.size()), 0);
    return leaves;
  }

  enum Spread { kNormal, kFewValues, kNeighbours, kAnyBits, kSpreads };

  Floats RandomValues(size_t rows, int spread = kNormal) {
    Floats values(rows);
    for (float &value : values) {
      uint32_t bits = uint32_t(random_());
      if (spread == kNeighbours) bits = 0x3f7fff00 + bits % 600;
      memcpy(&value, &bits, sizeof value);
      if (spread == kFewValues) value = Floats{-1, -0.f, 0, 2.5}[bits % 4];
      if (spread == kNormal || !std::isfinite(value))
        value = std::normal_distribution<float>()(random_);
    }
    return values;
  }

  Floats RandomWeights(size_t rows) {
    Floats weights(rows);
    for (float &weight : weights) weight = random_() % 4 ? float(random_() % 5000) / 16 : 0;
    return weights;
  }

  Rows Expected(const Floats &values, const Floats &weights, double alpha, size_t nodes) const {
    Floats expected(nodes, NAN);
    for (const int32_t leaf : serial_.Leaves()) {
      Rows rows = serial_.RowsOf(leaf);
      for (uint32_t &row : rows) row -= serial_.base_row;
      expected[leaf] = SerialQuantile(rows, values, weights, alpha);
    }
    return BitsOf(expected, true);
  }

  void ExpectSerialQuantiles(size_t rows, size_t nodes, const std::vector<double> &alphas) {
    for (int spread = 0; spread < kSpreads; ++spread) {
      const Floats values = RandomValues(rows, spread);
      for (const Floats &weights : {Floats{}, RandomWeights(rows)}) {
        for (const double alpha : alphas) {
          const Outcome found = Find(partitioner(), values, weights, alpha, nodes);
          ASSERT_EQ(found.message, "");
          ASSERT_EQ(BitsOf(found.quantiles), Expected(values, weights, alpha, nodes))
              << "spread " << spread << ", " << weights.size() << " weights, alpha " << alpha;
        }
      }
    }
  }

  std::vector<Outcome> Together(const std::vector<Shard> &shards, size_t nodes) {
    Meeting meeting(shards.size(), on_gpu());
    std::vector<Outcome> outcomes(shards.size());
    const auto work = [&](size_t worker) {
      const Shard &shard = shards[worker];
      const Context own(GetParam());
      rowpart_partitioner *made;
      Must(own, rowpart_partitioner_create(own, int64_t(shard.leaves.size()), nullptr, &made));
      Must(own, rowpart_partitioner_reserve(made, int64_t(nodes)));
      ResetToLeaves(made, shard.leaves, nodes);
      outcomes[worker] = Find(made, shard.values, shard.weights, shard.alpha, nodes, &meeting);
      rowpart_partitioner_destroy(made);
    };
    std::vector<std::thread> threads;
    threads.reserve(shards.size());
    for (size_t worker = 0; worker < shards.size(); ++worker) threads.emplace_back(work, worker);
    for (std::thread &thread : threads) thread.join();
    return outcomes;
  }
};
RUN_ON(QuantileTest, kCpuOneThread, kCpuThreeThreads, kCuda);

// The leaves of XGBoost 3.3 for these residuals.
TEST_P(QuantileTest, GivesXGBoostsLeaves) {
  const Floats odd = {-49, -48, -46, -42, -34}, even = {50, 150, 350, 750};
  EXPECT_EQ(OfOneLeaf(odd, {}, 0.5), -46);
  EXPECT_EQ(OfOneLeaf(odd, {}, 0.3), -48.2f);
  EXPECT_EQ(OfOneLeaf(even, {}, 0.5), 250);
  EXPECT_EQ(OfOneLeaf(even, {}, 0.3), 100);
  EXPECT_EQ(OfOneLeaf(odd, Floats(5, 1), 0.3), -48);
  EXPECT_EQ(OfOneLeaf(even, Floats(4, 1), 0.5), 150);
  EXPECT_EQ(OfOneLeaf({1, 2, 4, 8}, {1, 1, 1, 5}, 0.5), 8);
}

TEST_P(QuantileTest, AWeightedPercentileIsNotRoundedUp) {
  Floats values;
  for (int value = 1; value <= 100; ++value) values.push_back(float(value));
  for (int percent = 1; percent <= 100; ++percent)
    EXPECT_EQ(OfOneLeaf(values, Floats(100, 1), percent / 100.0), percent);
}

TEST_P(QuantileTest, TakesExtremeValuesAndWeights) {
  EXPECT_EQ(OfOneLeaf({-3e38f, 3e38f}, {}, 0.5), 0);
  for (const float unit : {1e-45f, 1e-20f, 1e37f}) {
    EXPECT_EQ(OfOneLeaf({1, 2, 3}, {3 * unit, unit, unit}, 0.5), 1) << unit;
    EXPECT_EQ(OfOneLeaf({1, 2, 3}, {unit, unit, 3 * unit}, 0.5), 3) << unit;
  }
  const Floats weights = {-0.f, 1e-30f, 1e30f, 1e-30f, 0};
  EXPECT_EQ(OfOneLeaf({1, 2, 3, 4, 5}, weights, 0), 2);
  EXPECT_EQ(OfOneLeaf({1, 2, 3, 4, 5}, weights, 0.001), 3);
  EXPECT_EQ(OfOneLeaf({1, 2, 3, 4, 5}, weights, 1), 4);
  EXPECT_TRUE(std::isnan(OfOneLeaf({1, 2}, {0, 0}, 0.5)));
  EXPECT_TRUE(std::isnan(OfOneLeaf({}, {}, 0.5)));
}

TEST_P(QuantileTest, ALeafsWeightsAreScaledApartFromOtherLeaves) {
  const Leaves leaves = MakeLeaves({100, 100, 5000, 5000});
  const Floats values = RandomValues(leaves.size()), weights = RandomWeights(leaves.size());
  Floats scaled = weights;
  for (size_t row = 0; row < leaves.size(); ++row)
    scaled[row] *= leaves[row] % 2 ? 0x1p90f : 0x1p-90f;
  EXPECT_EQ(BitsOf(Find(partitioner(), values, scaled, 0.4, 4).quantiles),
            Expected(values, weights, 0.4, 4));
}

TEST_P(QuantileTest, EqualsASortOnLeavesOfEverySize) {
  const std::vector<size_t> sizes = {0,   1,   2,    3,    31,   33,   127,
                                     128, 129, 1024, 1025, 4096, 4097, 9000};
  ExpectSerialQuantiles(MakeLeaves(sizes).size(), sizes.size() + 2, {0, 0.07, 0.5, 0.999, 1});
}

TEST_P(QuantileTest, EqualsASortOnOneHugeLeafAndOnManySmallOnes) {
  Create(150000, 1);
  ExpectSerialQuantiles(150000, 1, {0.5});
  std::vector<size_t> sizes(20000);
  for (size_t &size : sizes) size = random_() % 8;
  ExpectSerialQuantiles(MakeLeaves(sizes).size(), sizes.size(), {0.6});
}

TEST_P(QuantileTest, FollowsTheSplitsOfABagWithRepeatsAndABaseRow) {
  for (const bool shares_buffer : {false, true}) {
    shares_buffer_ = shares_buffer;
    Create(12000, 64);
    UseRandomBins(5000, 3);
    Rows bag(11000);
    for (uint32_t &row : bag) row = 700 + random_() % 5000;
    ResetToBag(bag, 700);
    for (int level = 0; level < 5; ++level) Split(RandomBatch(0.8));
    ExpectSerialQuantiles(5000, 64, {0.3});
    EXPECT_TRUE(Matches());
  }
}

TEST_P(QuantileTest, ReplaysAsAGraphOnNewValuesAndLeaves) {
  Create(9000, 3);
  UseRandomBins(9000, 1);
  Buffer<float> values(context(), RandomValues(9000));
  const Buffer<float> quantiles(context(), 3);
  const auto find = [&] {
    EXPECT_OK(
        rowpart_leaf_quantiles(partitioner(), values.data(), 9000, nullptr, quantiles.data(), 3));
  };
  find();
  const int allocations = context().allocations();
  const auto replay = Capture(find);
  replay();
  EXPECT_EQ(context().allocations(), allocations);
  for (const int bin : {10, 128}) {
    Reset(9000);
    Split({SplitAt(0, 1, 2, bin)});
    values.Write(RandomValues(9000));
    replay();
    EXPECT_EQ(BitsOf(quantiles.Read()), Expected(values.Read(), {}, 0.5, 3));
  }
}

TEST_P(QuantileTest, NamesBadInputAndWritesNothing) {
  for (const size_t leaf_rows : {20, 2000}) {
    const size_t rows = MakeLeaves({leaf_rows, leaf_rows, leaf_rows}).size();
    const Floats ones(rows, 1);
    const auto with = [&](float bad) {
      Floats floats = ones;
      floats[17] = floats[rows - 1] = bad;
      return floats;
    };
    const auto refuses = [&](const Outcome &outcome, rowpart_status status, const char *words) {
      EXPECT_EQ(outcome.status, status) << words;
      EXPECT_THAT(outcome.message, HasSubstr(words));
      EXPECT_THAT(outcome.quantiles, testing::Each(kUnwritten)) << words;
    };
    for (const float bad : {NAN, INFINITY, -INFINITY}) {
      refuses(Find(partitioner(), with(bad), {}, 0.5, 3), ROWPART_ERROR_DATA,
              "the value of row 17 is NaN or infinite");
    }
    for (const float bad : {NAN, INFINITY, -1e-40f}) {
      refuses(Find(partitioner(), ones, with(bad), 0.5, 3), ROWPART_ERROR_DATA,
              "the weight of row 17 is negative");
    }
    refuses(Find(partitioner(), ones, {}, 0.5, 1), ROWPART_ERROR_DATA, "leaf 1 is out of range");
    refuses(Find(partitioner(), Floats(rows - 1), {}, 0.5, 3), ROWPART_ERROR_DATA,
            "outside the count of values");
    refuses(Find(partitioner(), ones, {}, 1.5, 3), ROWPART_ERROR_RANGE, "alpha is 1.5");
    refuses(Find(partitioner(), ones, {}, -0.1, 3), ROWPART_ERROR_RANGE, "alpha is -0.1");
    refuses(Find(partitioner(), ones, {}, NAN, 3), ROWPART_ERROR_RANGE, "alpha is nan");
    refuses(Find(partitioner(), ones, {}, 0.5, 0), ROWPART_ERROR_RANGE, "node_count is 0");
    EXPECT_EQ(Find(partitioner(), ones, ones, 0.5, 3).quantiles, Floats(3, 1));
  }
}

TEST_P(QuantileTest, RowsOutsideTheBagAreNotRead) {
  Create(4, 1);
  ResetToBag({1, 3});
  EXPECT_EQ(Find(partitioner(), {NAN, 5, NAN, 7}, {-1, 1, -1, 2}, 0.5, 1).quantiles, Floats{7});
}

// The second worker has no rows, and so no weights either. Many nodes take narrow digits.
TEST_P(QuantileTest, WorkersGetTheQuantilesOfAllTheirRows) {
  for (const size_t nodes : {7, 9000}) {
    std::vector<size_t> sizes = {0, 1, 2, 10, 2000, 10000, 50};
    sizes.resize(nodes, 2);
    const Leaves leaves = MakeLeaves(sizes);
    const Floats values = RandomValues(leaves.size());
    for (const Floats &weights : {Floats{}, RandomWeights(leaves.size())}) {
      const auto shard = [&](size_t begin, size_t end) {
        const auto part = [&](const auto &all) {
          return all.empty() ? all : std::vector(all.begin() + begin, all.begin() + end);
        };
        return Shard{part(leaves), part(values), part(weights), 0.45};
      };
      for (const Outcome &outcome :
           Together({shard(0, 900), shard(0, 0), shard(900, leaves.size())}, nodes)) {
        ASSERT_EQ(outcome.message, "");
        EXPECT_EQ(BitsOf(outcome.quantiles), Expected(values, weights, 0.45, nodes));
      }
    }
  }
}

TEST_P(QuantileTest, WorkersFailTogether) {
  const Shard sound = {{0, 1}, {1, 2}, {}, 0.5};
  const struct {
    Shard other;
    const char *first_words, *other_words;
  } cases[] = {{{{0, 1}, {1, NAN}, {}, 0.5}, "another worker", "the value of row 1"},
               {{{0, 1}, {1, 2}, {}, 0.6}, "differ in their alpha", "differ in their alpha"},
               {{{0, 1}, {1, 2}, {1, 1}, 0.5}, "only some workers", "only some workers"}};
  for (const auto &[other, first_words, other_words] : cases) {
    const auto outcomes = Together({sound, other}, 2);
    EXPECT_EQ(outcomes[0].status, ROWPART_ERROR_WORKERS);
    EXPECT_THAT(outcomes[0].message, HasSubstr(first_words));
    EXPECT_THAT(outcomes[1].message, HasSubstr(other_words));
    for (const Outcome &outcome : outcomes) EXPECT_EQ(outcome.quantiles, Floats(2, kUnwritten));
  }
}

}  // namespace
}  // namespace rowpart_test
