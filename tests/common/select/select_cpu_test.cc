// The CPU's methods for short rows, strided rows and many ranks, on both sides of their limits.
#include <cstdlib>

#include "common/select/kth/tuning.h"
#include "common/select/topk/tuning.h"
#include "common/select/tuning.h"
#include "support/backend.h"
#include "support/select_call.h"

namespace rowpart_test {
namespace {

// Neighbouring rows of a matrix are `gap` elements apart.
Layout ColumnMajor(int64_t gap = 1) {
  return [gap](const Shape &shape) { return Placement{{gap, shape[0] * std::abs(gap)}}; };
}

Positions EvenRanks(int64_t count, int64_t length) {
  Positions ranks;
  for (int64_t i = count; i > 0; --i) ranks.push_back(i * length / (count + 1));
  return ranks;
}

Request Carrying(Request request) {
  request.carried = true;
  return request;
}

// Each row is of the next kind, so that no two lanes of the network are alike.
Rows MixedRows(rowpart_type type, int64_t count, int64_t length) {
  Random random(length);
  std::vector<Line> lines;
  for (int64_t row = 0; row < count; ++row)
    lines.push_back(MakeLine(type, NthKind(row + int(Kind::kSpecial)), length, random));
  return Rows(type, lines, "mixed");
}

testing::AssertionResult AnswersEachKindOfRequest(const Input &input, int64_t length) {
  Request values_alone = Sort();
  values_alone.indices.reset();
  for (const Request &request :
       {values_alone, Carrying(Sort(true)), Partition({length / 2}), Partition({0, length / 3, -1}),
        KthValue({-1, length / 2, 0, -1}), Carrying(Largest(1 + length / 4)),
        Smallest(1 + length / 2, false)}) {
    if (auto result = input.Answers(request); !result) return result;
  }
  return testing::AssertionSuccess();
}

class SelectOnCpuTest : public BackendTest {};
RUN_ON(SelectOnCpuTest, kCpuOneThread, kCpuThreeThreads);

TEST_P(SelectOnCpuTest, ShortRowsOfEveryLength) {
  for (int64_t length = 1; length <= 140; ++length) {
    // Eight rows fill the network, and the ninth is left to the radix sort.
    for (const auto &[type, count] : {std::pair(ROWPART_F32, 9), {NthType(length), 11}})
      ASSERT_TRUE(
          AnswersEachKindOfRequest(Input(context(), MixedRows(type, count, length)), length));
  }
}

TEST_P(SelectOnCpuTest, TheLongestAndTheFewestShortRows) {
  for (const rowpart_type type : kTypeOfEachWidth) {
    for (const int64_t length : {700, int{RP_LONGEST_SHORT_ROW}, RP_LONGEST_SHORT_ROW + 1}) {
      for (const int64_t count : {RP_FEWEST_SHORT_ROWS - 1, int{RP_FEWEST_SHORT_ROWS}, 10}) {
        ASSERT_TRUE(
            AnswersEachKindOfRequest(Input(context(), MixedRows(type, count, length)), length));
      }
    }
  }
}

TEST_P(SelectOnCpuTest, TopkLeavesTheNetworkForASearch) {
  for (const int64_t k : {1, 20}) {
    const int64_t longest = RP_TOPK_SHORT_ROW + RP_TOPK_SHORT_ROW_PER_K * k;
    for (const int64_t length : {longest, longest + 1}) {
      const Input input(context(), MixedRows(ROWPART_F32, 9, length));
      ASSERT_TRUE(input.Answers(Largest(k)));
      ASSERT_TRUE(input.Answers(Smallest(k, false)));
    }
  }
}

TEST_P(SelectOnCpuTest, TopkSamplesShorterRowsIfTheyImprove) {
  constexpr int64_t shortest = RP_TOPK_SHORTEST_SAMPLED_IMPROVING_ROW;
  for (const int64_t length : {shortest - 1, shortest}) {
    const Input input(context(), Rows(ROWPART_F32, Kind::kAscending, 1, length));
    for (const int64_t k : {int64_t{1}, int64_t{40}, length}) {
      ASSERT_TRUE(input.Answers(Largest(k)));
      ASSERT_TRUE(input.Answers(Smallest(k)));
    }
  }
}

// One far element leaves the network too few bits to tell the others apart. The closer they are,
// the more it has to repair, until it gives a row up.
TEST_P(SelectOnCpuTest, KeysThatDifferOnlyInTheirLastBits) {
  Random random(1);
  for (const auto &[type, bits] : {std::pair(ROWPART_F32, 32), {ROWPART_I64, 64}}) {
    const uint64_t far = (uint64_t{1} << (bits - 1)) - 1;  // as a float, a NaN
    for (const int64_t length : {12, 33, 256, 3000, 20000}) {
      std::vector<Line> lines;
      for (int spread = 2; spread < bits - 2; spread += bits / 16) {
        Line line(length);
        for (uint64_t &element : line)
          element = random() >> (64 - spread + random() % 2 * spread / 2);
        line[random() % length] = far;
        lines.push_back(line);
      }
      ASSERT_TRUE(AnswersEachKindOfRequest(Input(context(), Rows(type, lines)), length));
    }
  }
}

TEST_P(SelectOnCpuTest, RaggedRowsAreShortByTheGroup) {
  Random random(2);
  for (const rowpart_type type : kTypeOfEachWidth) {
    std::vector<Line> lines(8);
    for (int64_t row = 0; row < 100; ++row) {
      const int64_t length = row == 50 ? RP_LONGEST_SHORT_ROW + 1 : Between(random, 0, row);
      lines.push_back(length ? MakeLine(type, NthKind(row), length, random) : Line());
    }
    const Input input(context(), Rows(type, lines), Ragged(),
                      RowMajor(type == ROWPART_F16 ? -2 : 1));
    for (const int64_t k : {1, 16, 300}) {
      ASSERT_TRUE(input.Answers(Carrying(Largest(k))));
      ASSERT_TRUE(input.Answers(Smallest(k, false)));
    }
  }
}

TEST_P(SelectOnCpuTest, ManyRanksOfShortRows) {
  for (const int64_t length : {3, 200}) {
    const Input input(context(), MixedRows(ROWPART_F64, 9, length));
    for (const int64_t count :
         {int{RP_KTH_MOST_PIVOTS_IN_NETWORK}, RP_KTH_MOST_PIVOTS_IN_NETWORK + 1, 1000}) {
      ASSERT_TRUE(input.Answers(Partition(EvenRanks(count, length))));
      ASSERT_TRUE(input.Answers(KthValue(EvenRanks(count, length))));
    }
  }
}

TEST_P(SelectOnCpuTest, LongerRowsAreSearchedForMoreRanks) {
  for (const int count : {1, 2, 5, int{RP_KTH_FEW_RANKS}}) {
    const int64_t shortest = RP_KTH_LONG_ROW << (count - 1);
    const Rows rows(ROWPART_F32, Kind::kRandom, count <= 2 ? 3 : 1, shortest);
    for (const auto &[length, ranks] :
         {std::pair(shortest - 1, count), {shortest, count}, {shortest, count + 1}}) {
      const Input input(context(), rows.Shortened(length));
      ASSERT_TRUE(input.Answers(Partition(EvenRanks(ranks, length))));
      ASSERT_TRUE(input.Answers(KthValue(EvenRanks(ranks, length))));
    }
  }
}

TEST_P(SelectOnCpuTest, StridedRowsInGroups) {
  for (const rowpart_type type : kTypeOfEachWidth) {
    const auto line = int64_t(RP_CACHE_LINE / rowpart_type_bytes(type));
    for (const auto &[count, length] :
         {std::pair(2, 5), {RP_MOST_GROUP_ROWS + 1, 2}, {2 * RP_MOST_GROUP_ROWS + 3, 77}}) {
      const Rows rows = MixedRows(type, count, length);
      for (const int64_t gap : {int64_t{1}, int64_t{-1}, line - 1, line})
        ASSERT_TRUE(AnswersEachKindOfRequest(Input(context(), rows, ColumnMajor(gap)), length));
    }
  }
}

// Three threads share the copying of two rows, and take groups of their own from more.
TEST_P(SelectOnCpuTest, LongStridedRows) {
  for (const auto &[count, length] : {std::pair(2, 100000), {35, 5000}}) {
    const Input input(context(), MixedRows(ROWPART_F32, count, length), ColumnMajor());
    ASSERT_TRUE(AnswersEachKindOfRequest(input, length));
  }
}

TEST_P(SelectOnCpuTest, StridedRowsTooLongToCopy) {
  constexpr int64_t kBytesOfAllOperands = 32,
                    limit = RP_MOST_STAGED_BYTES / 2 / kBytesOfAllOperands;
  const Rows rows(ROWPART_F64, Kind::kSpecial, 2, limit);
  for (const int64_t length : {limit - 100, limit})
    ASSERT_TRUE(Input(context(), rows.Shortened(length), ColumnMajor()).Answers(Carrying(Sort())));
}

TEST_P(SelectOnCpuTest, TopkReadsLongStridedRowsInTurns) {
  constexpr int64_t limit = RP_TOPK_MOST_STAGED_ROW_BYTES / sizeof(double);
  Rows rows = MixedRows(ROWPART_F64, 7, limit + 1);
  for (const auto &[count, length] : {std::pair(2, limit), {2, limit + 1}, {9, limit + 1}}) {
    rows.count = count;
    const Input input(context(), rows.Shortened(length), ColumnMajor());
    ASSERT_TRUE(input.Answers(Carrying(Largest(3000))));
    ASSERT_TRUE(input.Answers(Smallest(300, false)));
  }
}

TEST_P(SelectOnCpuTest, TopkOfLongStridedRowsNeedsUnderATwentiethOfTheInput) {
  constexpr int64_t count = 4, length = 1 << 20, k = 2048;
  const Buffer<float> elements(context(), count * length);
  const rowpart_array input = rowpart_array_2d(elements.data(), ROWPART_F32, length, count);
  const DeviceArray indices(context(), ROWPART_I64, {k, count}, 0, RowMajor());
  size_t bytes = SIZE_MAX;
  rowpart_topk_options options;
  rowpart_topk_options_init(&options);
  options.axis = 0;
  options.measure_scratch = &bytes;
  ASSERT_OK(rowpart_topk(context(), &input, k, &options, nullptr, indices.get()));
  EXPECT_LT(bytes, elements.size() * sizeof(float) / 20);
}

}  // namespace
}  // namespace rowpart_test
