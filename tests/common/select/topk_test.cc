#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/backend.h"
#include "support/select_call.h"

namespace rowpart_test {
namespace {

class TopkTest : public BackendTest {};
RUN_ON_EVERY_BACKEND(TopkTest);

Positions CountDown(int64_t first, int64_t count) {
  Positions positions(count);
  std::iota(positions.rbegin(), positions.rend(), first - count + 1);
  return positions;
}

TEST_P(TopkTest, MatchesTheReferenceOnAnyRequest) {
  ASSERT_TRUE(AnswersAnyRequest(context(), Operation::kTopk));
}

TEST_P(TopkTest, TiesGoToTheLowerPosition) {
  const Input input(context(), Rows(ROWPART_I32, {{3, 2, 3, 2, 1, 1}}));
  ASSERT_TRUE(input.Answers(Largest(3), {0, 2, 1}));
  ASSERT_TRUE(input.Answers(Largest(3, false), {0, 1, 2}));
  ASSERT_TRUE(input.Answers(Smallest(3), {4, 5, 1}));
}

TEST_P(TopkTest, NoValueIsTakenForPadding) {
  for (const Rows &rows : {Rows(ROWPART_F32, {Floats({1, INFINITY, INFINITY, INFINITY})}),
                           Rows(ROWPART_F32, {Floats({1, NAN, NAN, NAN})}),
                           Rows(ROWPART_I32, {{1, INT32_MAX, INT32_MAX, INT32_MAX}})}) {
    ASSERT_TRUE(Input(context(), rows).Answers(Smallest(3), {0, 1, 2}));
  }
}

TEST_P(TopkTest, ZerosAreEqualAndKeepTheirSigns) {
  std::vector<float> row(256);
  for (size_t i = 1; i < row.size(); i += 2) row[i] = -0.0f;
  row[7] = 1;
  ASSERT_TRUE(Input(context(), Rows(ROWPART_F32, {Floats(row)})).Answers(Largest(4), {7, 0, 1, 2}));
}

TEST_P(TopkTest, TellsNeighbouringFloatsApart) {
  Random random(1);
  for (const int64_t length : {4097, 16385, 1 << 20}) {
    Line line(length);
    std::iota(line.begin(), line.end(), 0x3f800000);
    ASSERT_TRUE(Input(context(), Rows(ROWPART_F32, {line}))
                    .Answers(Largest(2048), CountDown(length - 1, 2048)));
    std::shuffle(line.begin(), line.end(), random);
    ASSERT_TRUE(Input(context(), Rows(ROWPART_F32, {line}, "shuffled")).Answers(Largest(2048)));
  }
}

TEST_P(TopkTest, AnEarlyWinnerOutlastsARisingRow) {
  std::vector<float> row(32768);
  std::iota(row.begin(), row.end(), 0.0f);
  row[5] = INFINITY;
  Positions expected = CountDown(32768, 1024);
  expected[0] = 5;
  ASSERT_TRUE(Input(context(), Rows(ROWPART_F32, {Floats(row)})).Answers(Largest(1024), expected));
}

TEST_P(TopkTest, TakesAnyKFromNoneToAll) {
  for (const int64_t length : {1, 2, 256, 2048, 70000}) {
    const Input input(context(), Rows(ROWPART_F32, Kind::kRandom, 2, length));
    for (const int64_t k : {int64_t{0}, length - 1, length}) {
      ASSERT_TRUE(input.Answers(Largest(k)));
      ASSERT_TRUE(input.Answers(Smallest(k, false)));
    }
  }
}

TEST_P(TopkTest, UsesEveryBitOfADouble) {
  Random random(1);
  for (const int shift : {0, 44}) {
    Line line(20000);
    for (uint64_t &bits : line) bits = 0x3ff0000000000000 ^ (random() % (1 << 18)) << shift;
    ASSERT_TRUE(Input(context(), Rows(ROWPART_F64, {line})).Answers(Largest(300)));
  }
}

TEST_P(TopkTest, TakesMoreRowsThanAGridHasLines) {
  const Input input(context(), Rows(ROWPART_F32, Kind::kRandom, 65536, 2));
  ASSERT_TRUE(input.Answers(Largest(1)));
  ASSERT_TRUE(input.Answers(Largest(2)));
}

TEST_P(TopkTest, FindsTheWinnersOfALongRowWhereverTheyAre) {
  for (int kind = 0; kind < kKindCount; ++kind) {
    const Input input(context(),
                      Rows(kind % 2 ? ROWPART_F64 : ROWPART_F32, NthKind(kind), 1, 300000));
    for (const int64_t k : {10, 256, 2048}) ASSERT_TRUE(input.Answers(Largest(k)));
    ASSERT_TRUE(input.Answers(Smallest(100)));
    ASSERT_TRUE(input.Answers(Smallest(30000, false)));
  }
}

}  // namespace
}  // namespace rowpart_test
