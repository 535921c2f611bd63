// Random sequences of valid and invalid calls on one context, against a serial model.
// ROWPART_MODEL_SEED and ROWPART_MODEL_CALLS choose another sequence, or a longer one.
#include <cstdlib>

#include "model/array_steps.h"
#include "model/world.h"

namespace rowpart_test {
namespace {

constexpr int64_t kDefaultSeed = 1, kCpuCalls = 30000, kGpuCalls = 15000;

template <void (*step)(Referee &)>
void OnContext(World &world) {
  step(world.r);
}

const struct {
  void (*run)(World &);
  int weight;
} kSteps[] = {{OnContext<Wait>, 4},
              {OnContext<Allocate>, 3},
              {OnContext<MoveBytes>, 2},
              {OnContext<DownloadBytes>, 2},
              {OnContext<Scan>, 5},
              {OnContext<Select>, 11},
              {NewData, 2},
              {NewPartitioner, 1},
              {Reserve, 3},
              {ReserveRows, 2},
              {SetThreads, 1},
              {Reset, 5},
              {Split, 16},
              {WriteByRow, 7},
              {View, 14},
              {GrowALevel, 9},
              {NewGrower, 2},
              {GrowTree, 5},
              {ApplyTree, 2},
              {GrowVectorTree, 4},
              {DrawBag, 2},
              {SumSplits, 1},
              {RankGains, 2},
              {NewForest, 1},
              {ChangeForest, 10},
              {Predict, 5}};

constexpr int kPlain = kDone | kRefused, kLatching = kPlain | kLatched | kSkipped,
              kWaiting = kPlain | kReported;

// On a GPU, small calls of some kinds need little scratch memory, or none.
constexpr int kStarvedOnCpu = 2 * kStarved, kAnyStarved = kStarved | kStarvedOnCpu;

// What the runs must reach.
const std::map<std::string, int> kOutcomes = {{"wait", kDone | kReported},
                                              {"allocate", kPlain | kStarved},
                                              {"reserve_scratch", kPlain | kStarved},
                                              {"measure_scratch", kDone},
                                              {"upload", kWaiting},
                                              {"download", kWaiting},
                                              {"copy", kPlain},
                                              {"fill", kPlain},
                                              {"scan", kPlain},
                                              {"scan_ragged", kLatching},
                                              {"topk", kPlain | kStarvedOnCpu},
                                              {"topk_ragged", kLatching | kStarvedOnCpu},
                                              {"kth_value", kPlain | kStarvedOnCpu},
                                              {"partition", kPlain | kStarvedOnCpu},
                                              {"sort", kPlain | kStarvedOnCpu},
                                              {"partitioner_create", kPlain | kStarved},
                                              {"reserve", kWaiting | kStarved},
                                              {"reserve_rows", kWaiting | kStarved},
                                              {"set_threads", kPlain},
                                              {"reset", kPlain},
                                              {"reset_stored", kPlain},
                                              {"reset_to_leaves", kLatching},
                                              {"reset_to_bag", kPlain},
                                              {"reset_to_bag on the host", kWaiting},
                                              {"split", kLatching},
                                              {"split_by_flags", kLatching},
                                              {"split_by_callback", kLatching},
                                              {"split_by_blocks", kLatching},
                                              {"row_leaves", kLatching},
                                              {"add_leaf_vectors", kLatching},
                                              {"add_leaf_values", kLatching},
                                              {"gather", kDone},
                                              {"node_rows", kWaiting},
                                              {"copy_node_rows", kWaiting},
                                              {"all_rows", kWaiting},
                                              {"positions", kWaiting},
                                              {"copy_leaves", kWaiting},
                                              {"copy_segments", kWaiting},
                                              {"layout_create", kWaiting | kStarved},
                                              {"count_exponents", kLatching | kStarved},
                                              {"choose_scale", kPlain | kSkipped},
                                              {"set_scale", kLatching},
                                              {"build_histograms", kLatching | kStarvedOnCpu},
                                              {"subtract_histograms", kLatching},
                                              {"rank_splits", kLatching | kStarvedOnCpu},
                                              {"rank_across_nodes", kPlain},
                                              {"make_splits", kLatching},
                                              {"grower_create", kWaiting | kStarved},
                                              {"grow_tree", kLatching | kStarved},
                                              {"grow_tree, waiting", kWaiting | kStarved},
                                              {"grower_create, vector", kWaiting | kStarved},
                                              {"grow_tree, vector", kLatching},
                                              {"grow_tree, vector, waiting", kWaiting},
                                              {"apply_tree", kLatching},
                                              {"draw_bag", kLatching | kStarved},
                                              {"sum_splits", kPlain | kSkipped},
                                              {"rank_gains", kPlain | kSkipped | kStarved},
                                              {"forest_create", kPlain | kStarved},
                                              {"forest_reserve", kPlain | kStarved},
                                              {"forest_append", kLatching | kStarved},
                                              {"forest_append_splits", kLatching | kStarved},
                                              {"forest_set_leaf_values", kLatching},
                                              {"forest_upload", kWaiting | kStarved},
                                              {"forest_download", kWaiting},
                                              {"forest_predict", kLatching}};

int64_t FromEnvironment(const char *name, int64_t otherwise) {
  const char *text = std::getenv(name);
  return text ? std::stoll(text) : otherwise;
}

void TakeAnyStep(World &world) {
  int total = 0;
  for (const auto &step : kSteps) total += step.weight;
  int64_t draw = world.r.Below(total);
  for (const auto &step : kSteps) {
    draw -= step.weight;
    if (draw < 0) return step.run(world);
  }
}

class ModelTest : public BackendTest {
 protected:
  void Play(Context &tested, int64_t seed, int starve_one_in, int64_t calls,
            void (*step)(World &)) {
    Referee referee(tested, GetParam(), seed, starve_one_in);
    try {
      {
        World world(referee);
        for (calls += referee.calls(); referee.calls() < calls && !HasFailure();) step(world);
      }
      referee.RequireNoLeak();
    } catch (const std::runtime_error &mismatch) {
      ADD_FAILURE() << mismatch.what();
    }
    ASSERT_FALSE(HasFailure()) << "seed " << seed << ", whose last calls were:\n"
                               << referee.LastCalls();
    for (const auto &[name, outcomes] : referee.outcomes()) reached_[name] |= outcomes;
  }

  // The outcomes, of those `among`, that each call never had.
  std::map<std::string, int> Unreached(int among) {
    std::map<std::string, int> unreached;
    for (auto [name, wanted] : kOutcomes) {
      if (wanted & kStarvedOnCpu && !on_gpu()) wanted |= kStarved;
      if (const int lacking = wanted & among & ~reached_[name]) unreached[name] = lacking;
    }
    return unreached;
  }

  std::map<std::string, int> reached_;
};
RUN_ON(ModelTest, kCpuOneThread, kCpuThreeThreads, kCuda);

TEST_P(ModelTest, RandomCallsAgreeWithASerialModel) {
  const int64_t seed = FromEnvironment("ROWPART_MODEL_SEED", kDefaultSeed);
  const int64_t calls = FromEnvironment("ROWPART_MODEL_CALLS", on_gpu() ? kGpuCalls : kCpuCalls);
  ASSERT_NO_FATAL_FAILURE(Play(context(), seed, 4, calls, TakeAnyStep));
  if (calls < kGpuCalls) return;
  // One run can miss a rare outcome by chance.
  for (int extra = 1; extra <= 4 && !Unreached(~kAnyStarved).empty(); ++extra) {
    Context fresh(GetParam());  // the model starts with no error message
    ASSERT_NO_FATAL_FAILURE(Play(fresh, seed + extra, 4, kGpuCalls / 2, TakeAnyStep));
  }
  EXPECT_THAT(Unreached(~kAnyStarved), testing::IsEmpty());
}

// Scratch memory only grows, so each step starts on contexts that have none.
TEST_P(ModelTest, EachAllocationOfEachCallCanFail) {
  int64_t seed = 0;
  for (const auto &step : kSteps) {
    for (int run = 0; run < 2 * step.weight; ++run) {
      Context fresh(GetParam());
      ASSERT_NO_FATAL_FAILURE(Play(fresh, ++seed, 1, 3, step.run));
    }
  }
  EXPECT_THAT(Unreached(kStarved), testing::IsEmpty());
}

}  // namespace
}  // namespace rowpart_test
