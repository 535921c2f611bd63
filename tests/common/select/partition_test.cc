#include <numeric>

#include "support/backend.h"
#include "support/select_call.h"

namespace rowpart_test {
namespace {

class PartitionTest : public BackendTest {};
RUN_ON_EVERY_BACKEND(PartitionTest);

TEST_P(PartitionTest, MatchesTheReferenceOnAnyRequest) {
  ASSERT_TRUE(AnswersAnyRequest(context(), Operation::kPartition));
}

TEST_P(PartitionTest, KthValueMatchesTheReferenceOnAnyRequest) {
  ASSERT_TRUE(AnswersAnyRequest(context(), Operation::kKthValue));
}

TEST_P(PartitionTest, KeepsEachGroupInInputOrder) {
  const Input input(context(), Rows(ROWPART_I32, {{5, 1, 4, 1, 3, 0}}));
  ASSERT_TRUE(input.Answers(Partition({3}), {1, 3, 5, 4, 0, 2}));
  ASSERT_TRUE(input.Answers(Partition({-1}), {1, 2, 3, 4, 5, 0}));
  ASSERT_TRUE(input.Answers(Partition({4, 1, -2, 2}), {5, 1, 3, 4, 2, 0}));
}

TEST_P(PartitionTest, KthValueFollowsTheCallersOrderOfRanks) {
  const Input input(context(), Rows(ROWPART_I32, {{5, 1, 4, 1, 3, 0}}));
  ASSERT_TRUE(input.Answers(KthValue({-1, 2, 1, 2, 0}), {0, 3, 1, 3, 5}));
  ASSERT_TRUE(input.Answers(KthValue({}), {}));
}

TEST_P(PartitionTest, TakesEveryRankAtOnce) {
  std::vector<int64_t> ranks(2500);
  std::iota(ranks.rbegin(), ranks.rend(), 0);
  const Input input(context(), Rows(ROWPART_I16, Kind::kNarrowRange, 2, 2500));
  ASSERT_TRUE(input.Answers(KthValue(ranks)));
  ASSERT_TRUE(input.Answers(Partition(ranks)));
}

TEST_P(PartitionTest, FindsTheEndsAndTheMiddleOfLongRows) {
  for (int kind = 0; kind < kKindCount; ++kind) {
    const Input input(context(),
                      Rows(kind % 2 ? ROWPART_F32 : ROWPART_U64, NthKind(kind), 1, 140000));
    for (const Positions &ranks : {Positions{14000}, {0, 70000, -1}, {9, 1, 5, 7, 99999, -3, 64}}) {
      ASSERT_TRUE(input.Answers(KthValue(ranks)));
      ASSERT_TRUE(input.Answers(Partition(ranks)));
    }
  }
}

}  // namespace
}  // namespace rowpart_test
