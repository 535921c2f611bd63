// Back ends change their method at powers of two, so these tests stand on both sides of each.
#include <algorithm>
#include <set>

#include "support/backend.h"
#include "support/select_call.h"

namespace rowpart_test {
namespace {

std::set<int64_t> AroundPowersOfTwo(int64_t least, int64_t greatest) {
  std::set<int64_t> sizes;
  for (int64_t power = least; power <= greatest; power *= 2)
    sizes.insert({power - 1, power, power + 1});
  sizes.erase(0);
  return sizes;
}

// Top-k for each k, cut to the length, and every other operation.
testing::AssertionResult AnswersEachOperation(const Input &input, int64_t length,
                                              const std::vector<int64_t> &ks) {
  std::vector<Request> requests = {KthValue({length / 3}), Partition({length / 10}), Sort()};
  for (const int64_t k : ks) requests.push_back(Largest(std::min(k, length)));
  for (const Request &request : requests) {
    if (auto result = input.Answers(request); !result) return result;
  }
  return testing::AssertionSuccess();
}

class SelectSizesTest : public BackendTest {};
RUN_ON_EVERY_BACKEND(SelectSizesTest);

TEST_P(SelectSizesTest, EveryLength) {
  // Shared memory's size matters only to rows that might fit in it.
  const int64_t greatest = GetParam().max_shared_bytes ? 1 << 17 : 1 << 21;
  for (int64_t power = 32; power <= greatest; power *= 2) {
    for (const rowpart_type type : kTypeOfEachWidth) {
      if (type != ROWPART_F32 && power > 1 << 15) continue;
      const Rows longest(type, Kind::kRandom, power <= 1 << 14 ? 3 : 1, power + 1);
      for (const int64_t length : AroundPowersOfTwo(power, power)) {
        const Input input(context(), longest.Shortened(length));
        ASSERT_TRUE(AnswersEachOperation(input, length, {10, 200, 1500}));
      }
    }
  }
}

TEST_P(SelectSizesTest, SeveralRowsOfManyTiles) {
  for (const rowpart_type type : kTypeOfEachWidth) {
    const Input input(context(),
                      Rows(type, Kind::kRandom, 3, type == ROWPART_F32 ? 850001 : 400007));
    ASSERT_TRUE(input.Answers(Sort()));
    ASSERT_TRUE(input.Answers(Partition({5, 200000})));
  }
}

// A GPU cuts these into pieces, with light tiles and with full ones. The end ranks have pivots
// whose last digit is the lowest and the highest.
TEST_P(SelectSizesTest, PiecesOfARowFindTheirPlaces) {
  for (const int64_t length : {9001, 600011}) {
    for (const auto &[type, kind] : {std::pair(ROWPART_U8, Kind::kRandom),
                                     {ROWPART_I16, Kind::kSpecial},
                                     {ROWPART_U32, Kind::kSpecial},
                                     {ROWPART_F64, Kind::kFourValued}}) {
      const Input input(context(), Rows(type, kind, 1, length));
      for (const int64_t rank : {int64_t{0}, length / 3, length - 1}) {
        ASSERT_TRUE(input.Answers(Partition({rank})));
        ASSERT_TRUE(input.Answers(KthValue({rank})));
      }
      ASSERT_TRUE(input.Answers(Smallest(length / 2, false)));
    }
  }
}

TEST_P(SelectSizesTest, EveryK) {
  for (const Rows &rows :
       {Rows(ROWPART_F32, Kind::kRandom, 70, 4100), Rows(ROWPART_F32, Kind::kRandom, 1, 270000),
        Rows(ROWPART_I64, Kind::kNarrowRange, 3, 20000)}) {
    const Input input(context(), rows);
    for (const int64_t k : AroundPowersOfTwo(1, 4096)) {
      ASSERT_TRUE(input.Answers(Largest(k)));
      ASSERT_TRUE(input.Answers(Smallest(k, false)));
    }
  }
}

class SampledRowsTest : public BackendTest {};
RUN_ON(SampledRowsTest, kCuda);

// Each of many pieces guesses its own threshold, and so does each later level.
TEST_P(SampledRowsTest, TheFirstThresholdLosesNothing) {
  constexpr int64_t k = 257, shortest = 10240 * k;
  for (const auto &[type, kind, count, length] :
       {std::tuple{ROWPART_F32, Kind::kRandom, 1, 3 * shortest + 5},
        {ROWPART_F32, Kind::kSpecial, 1, shortest - 1},
        {ROWPART_F64, Kind::kAscending, 1, shortest},
        {ROWPART_I8, Kind::kRandom, 2, shortest + 1},
        {ROWPART_F16, Kind::kConstant, 1, shortest}}) {
    const Input input(context(), Rows(type, kind, count, length));
    ASSERT_TRUE(input.Answers(Largest(k)));
    ASSERT_TRUE(input.Answers(Smallest(k, false)));
  }
}

class ManyRowsTest : public BackendTest {};
RUN_ON(ManyRowsTest, kCpuOneThread, kCpuThreeThreads, kCuda);

TEST_P(ManyRowsTest, EveryRowCount) {
  Rows short_rows(ROWPART_F32, Kind::kRandom, 101, 130),
      long_rows(ROWPART_F16, Kind::kRandom, 3, 4100);
  for (const int64_t count : AroundPowersOfTwo(1, 4096)) {
    short_rows.count = long_rows.count = count;
    ASSERT_TRUE(AnswersEachOperation(Input(context(), short_rows), 130, {8}));
    const Input input(context(), long_rows);
    ASSERT_TRUE(input.Answers(Largest(20)));
    ASSERT_TRUE(input.Answers(KthValue({1000})));
  }
}

TEST_P(ManyRowsTest, LongOnes) {
  const Input input(context(), Rows(ROWPART_F32, Kind::kRandom, 300, 70000));
  for (const int64_t k : {10, 256, 1024}) ASSERT_TRUE(input.Answers(Largest(k)));
  ASSERT_TRUE(input.Answers(KthValue({7000, -1})));
  ASSERT_TRUE(AnswersEachOperation(Input(context(), Rows(ROWPART_I16, Kind::kRandom, 150, 20000)),
                                   20000, {5000}));
}

// A threshold from a sample misses a few rows in a thousand.
TEST_P(ManyRowsTest, RowsThatMisleadASample) {
  Random random(1);
  std::vector<Line> lines(1000);
  for (Line &line : lines) line = MakeLine(ROWPART_U16, Kind::kRandom, 2048, random);
  const Input input(context(), Rows(ROWPART_U16, lines, "random"));
  ASSERT_TRUE(input.Answers(Largest(600, false)));
  ASSERT_TRUE(input.Answers(KthValue({400, 800, 1200, 1600})));
}

// Every operation, algorithm, key width and class of size, in few enough calls for a race checker.
class QuickSelectTest : public BackendTest {};
RUN_ON(QuickSelectTest, kCpuThreeThreads, kCuda);

TEST_P(QuickSelectTest, EachWidthAndClassOfSize) {
  const std::pair<int64_t, int64_t> sizes[] = {
      {1100, 20}, {9, 300}, {3, 5000}, {2, 40000}, {1, 1 << 18}};
  int64_t turn = 0;
  for (const auto &[count, length] : sizes) {
    for (const rowpart_type type : kTypeOfEachWidth) {
      const Kind kind = type == ROWPART_F32 ? Kind::kRandom : NthKind(++turn);
      const Input input(context(), Rows(type, kind, count, length));
      ASSERT_TRUE(AnswersEachOperation(input, length, {type == ROWPART_F32 ? 100 : 7}));
      if (length > 256) {
        ASSERT_TRUE(input.Answers(Smallest(length / 20 + 257, type != ROWPART_F16)));
      }
    }
  }
}

TEST_P(QuickSelectTest, ManyRowsSeveralRanksAndStrides) {
  const Input input(context(), Rows(ROWPART_F32, Kind::kRandom, 140, 2100), RowMajor(-2, 1));
  ASSERT_TRUE(AnswersEachOperation(input, 2100, {40}));
  ASSERT_TRUE(input.Answers(Partition({0, 5, 700, 701, 1500, -1})));
}

}  // namespace
}  // namespace rowpart_test
