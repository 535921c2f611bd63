// Both sides of each threshold at which a GPU changes its method. The CPU must agree on all of
// them.
#include <algorithm>
#include <numeric>

#include "common/select/kth/tuning.h"
#include "common/select/sort/tuning.h"
#include "common/select/topk/tuning.h"
#include "common/select/tuning.h"
#include "support/backend.h"
#include "support/select_call.h"

namespace rowpart_test {
namespace {

Input AlongAxis0(rowpart_context *context, const Rows &rows) {
  return {context, rows, {{rows.longest(), rows.count}, 0}, RowMajor()};
}

Positions EvenRanks(int64_t count, int64_t length) {
  Positions ranks(count);
  for (int64_t i = 0; i < count; ++i) ranks[i] = length - 1 - i * length / count;
  return ranks;
}

Request Carrying(Request request) {
  request.carried = true;
  return request;
}

testing::AssertionResult AnswersAll(const Input &input, const std::vector<Request> &requests) {
  for (const Request &request : requests) {
    if (auto result = input.Answers(request); !result) return result;
  }
  return testing::AssertionSuccess();
}

std::vector<Request> EachOperation(int64_t length, int64_t k) {
  return {Largest(k),
          Carrying(Smallest(k, false)),
          KthValue({length / 2}),
          KthValue(EvenRanks(5, length)),
          Partition({length / 3}),
          Partition(EvenRanks(4, length)),
          Sort(),
          Carrying(Sort(true))};
}

constexpr int64_t kMisledLength = 1 << 15;

// Block select samples runs of elements, at a spacing that depends on its block's size. This row's
// largest elements are just where one such spacing looks.
Line BestWhereSampled(int64_t spacing) {
  Line line(kMisledLength);
  for (int64_t i = 0; i < kMisledLength; ++i) {
    const int64_t offset = i % spacing - (spacing / 2 - RP_BLOCK_SELECT_SAMPLE_RUN);
    const bool is_sampled = 0 <= offset && offset < RP_BLOCK_SELECT_SAMPLE_RUN;
    line[i] = (is_sampled ? kMisledLength : 0) + i * 7919 % kMisledLength;
  }
  return line;
}

class SelectMethodsTest : public BackendTest {};
RUN_ON_EVERY_BACKEND(SelectMethodsTest);

TEST_P(SelectMethodsTest, ShortRowsInTheNetwork) {
  int64_t turn = 0;
  for (const int64_t length : {1, 2, 3, 8, 9, 16, 17, 33, 100, int{RP_KTH_LONGEST_ROW_IN_NETWORK},
                               RP_KTH_LONGEST_ROW_IN_NETWORK + 1, int{RP_SORT_LONGEST_SHORT_ROW},
                               RP_SORT_LONGEST_SHORT_ROW + 1}) {
    for (const rowpart_type type : kTypeOfEachWidth) {
      const Rows rows(type, NthKind(++turn), 4500 / length, length);
      int64_t slots = 1;
      while (slots < length) slots *= 2;
      const int64_t k =
          std::min(std::max<int64_t>(slots / RP_TOPK_NETWORK_SLOTS_PER_K, 32) + 1, length);
      ASSERT_TRUE(AnswersAll(Input(context(), rows), EachOperation(length, k)));
      ASSERT_TRUE(AnswersAll(AlongAxis0(context(), rows), EachOperation(length, k)));
      ASSERT_TRUE(Input(context(), rows).Answers(Largest(k - 1)));
    }
  }
  constexpr int64_t tiny = RP_TOPK_NETWORK_LONGEST_TINY_ROW,
                    many = RP_TOPK_NETWORK_FEWEST_TINY_ROWS;
  for (const auto &[count, length] : {std::pair(many - 1, tiny), {many, tiny}, {many, tiny + 1}}) {
    const Input input(context(), Rows(ROWPART_F16, Kind::kSpecial, count, length));
    ASSERT_TRUE(AnswersAll(input, {Largest(20), Smallest(1, false)}));
  }
  const Input input(context(), Rows(ROWPART_F32, Kind::kSpecial, 70, 50));
  for (const int64_t count : {int{RP_SORT_LONGEST_SHORT_ROW}, RP_SORT_LONGEST_SHORT_ROW + 1})
    ASSERT_TRUE(input.Answers(KthValue(EvenRanks(count, 50))));
}

TEST_P(SelectMethodsTest, ShortRowsWithAQueueToAThread) {
  int64_t turn = 0;
  for (const int64_t length : {1, 7, 16, 17, 40}) {
    for (const rowpart_type type : kTypeOfEachWidth) {
      const Rows rows(type, NthKind(++turn), length * RP_THREAD_SORT_ROWS_PER_ELEMENT + 5, length);
      for (const Input &input : {Input(context(), rows, RowMajor(turn % 3 ? 1 : -2, turn % 2)),
                                 AlongAxis0(context(), rows)}) {
        for (const int64_t k : {1, 2, 3, 8, 9, 16, 17}) {
          if (k > length) break;
          ASSERT_TRUE(input.Answers(k % 2 == turn % 2 ? Largest(k) : Smallest(k, false)));
        }
      }
    }
  }
  constexpr int64_t longest = RP_THREAD_SORT_LONGEST_ROW;
  constexpr int64_t fewest = longest * RP_THREAD_SORT_ROWS_PER_ELEMENT;
  for (const auto &[count, length] :
       {std::pair(fewest - 1, longest), {fewest, longest}, {fewest + 200, longest + 1}}) {
    ASSERT_TRUE(
        Input(context(), Rows(ROWPART_I8, Kind::kRandom, count, length)).Answers(Largest(2)));
  }
}

TEST_P(SelectMethodsTest, ManyShortRaggedRows) {
  Random random(1);
  for (const rowpart_type type : kTypeOfEachWidth) {
    std::vector<Line> lines(37);
    for (size_t i = 0; i < lines.size(); ++i)
      lines[i] = MakeLine(type, Kind::kSpecial, int64_t(i % 20), random);
    Rows rows(type, lines);
    rows.count = 20 * RP_THREAD_SORT_ROWS_PER_ELEMENT;
    ASSERT_TRUE(AnswersAll(Input(context(), rows, Ragged{}),
                           {Largest(2), Smallest(5, false), Largest(16)}));
  }
}

// In a narrow row, every code stands on each side of the threshold for some k.
TEST_P(SelectMethodsTest, NarrowElementsAreFilteredExactly) {
  Random random(1);
  for (const rowpart_type type :
       {ROWPART_I8, ROWPART_U8, ROWPART_I16, ROWPART_U16, ROWPART_F16, ROWPART_BF16}) {
    for (const Kind kind : {Kind::kRandom, Kind::kSpecial}) {
      const Input input(context(), Rows(type, kind, 9, 9001), RowMajor(1, 0, 1));
      for (const int64_t k : {1, 300, 1100, 2048})
        ASSERT_TRUE(AnswersAll(input, {Largest(k), Smallest(k)}));
    }
  }
  // Ties at the threshold, among the codes at which the order of floats has its seams.
  for (const auto &[type, infinity] : {std::pair(ROWPART_F16, 0x7c00u), {ROWPART_BF16, 0x7f80u}}) {
    Line seams;
    for (const uint64_t magnitude : {0u, 1u, infinity - 1, infinity, infinity + 1, 0x7fffu})
      seams.insert(seams.end(), {magnitude, magnitude | 0x8000});
    std::vector<Line> lines;
    for (const uint64_t common : seams) {
      Line &line = lines.emplace_back(5000, common);
      for (int i = 0; i < 60; ++i) line[random() % line.size()] = seams[i % seams.size()];
    }
    ASSERT_TRUE(AnswersAll(Input(context(), Rows(type, lines)), {Largest(100), Smallest(100)}));
  }
}

TEST_P(SelectMethodsTest, AGuessThatIsTooHighOrTooLowLosesNothing) {
  std::vector<Line> lines;
  for (const int64_t spacing : {32, 64, 128, 256}) lines.push_back(BestWhereSampled(spacing));
  for (const rowpart_type type : {ROWPART_U16, ROWPART_U32}) {
    Rows rows(type, lines);
    rows.count = 140;
    ASSERT_TRUE(AnswersAll(Input(context(), rows), {Largest(900), Smallest(900), Largest(200)}));
  }
}

TEST_P(SelectMethodsTest, SurvivorsThatCrowdABinAreMerged) {
  for (const rowpart_type type : {ROWPART_U32, ROWPART_U64}) {
    std::vector<Line> lines;
    for (const int64_t crowd :
         {int{RP_BLOCK_SELECT_FULLEST_BIN}, RP_BLOCK_SELECT_FULLEST_BIN + 1, 2500}) {
      Line &line = lines.emplace_back(12000);
      for (int64_t i = 0; i < 12000; ++i) line[i] = i < crowd ? crowd - i : i << 18;
    }
    ASSERT_TRUE(AnswersAll(Input(context(), Rows(type, lines)),
                           {Smallest(100), Smallest(700), Smallest(2048), Smallest(2900)}));
  }
}

TEST_P(SelectMethodsTest, AKPastTheLimitOfBlockSelect) {
  int64_t turn = 0;
  for (const rowpart_type type : kTypeOfEachWidth) {
    const Input input(context(), Rows(type, NthKind(4 * turn++), 2, 70000));
    // An H100's shared memory ends at 8,192 for 64-bit elements, and at 15,314 for others.
    for (const int64_t k : {2049, 8192, 8193, 15314, 15315})
      ASSERT_TRUE(input.Answers(k % 2 ? Smallest(k, turn % 2) : Largest(k)));
  }
  constexpr int64_t k = 2100, shortest = RP_BLOCK_SELECT_ELEMENTS_PER_LARGE_K * k;
  for (const int64_t length : {shortest - 1, shortest, 100 * shortest})
    ASSERT_TRUE(Input(context(), Rows(ROWPART_F32, Kind::kRandom, 1, length)).Answers(Largest(k)));
  constexpr int64_t fewest = RP_BLOCK_SELECT_FEWEST_ROWS_OF_BYTES;
  for (const int64_t count : {fewest - 1, fewest})
    ASSERT_TRUE(
        Input(context(), Rows(ROWPART_I8, Kind::kRandom, count, 70000)).Answers(Largest(k)));
}

TEST_P(SelectMethodsTest, MostOfARowIsSortedWhole) {
  for (const int64_t length : {300, 3000, 30000}) {
    const Input input(context(), Rows(ROWPART_F32, Kind::kSpecial, 3, length));
    const int64_t most = length / RP_RADIX_SELECT_ELEMENTS_PER_K;
    ASSERT_TRUE(
        AnswersAll(input, {Largest(most), Largest(most + 1), Carrying(Smallest(most + 9))}));
  }
}

TEST_P(SelectMethodsTest, SeveralRanksShareTheirPassesOrASort) {
  int64_t turn = 0;
  for (const int64_t length :
       {int{RP_KTH_LONGEST_SHORT_ROW}, RP_KTH_LONGEST_SHORT_ROW + 1, 90011}) {
    for (const int64_t ranks :
         {int{RP_KTH_MOST_RANKS_APART}, RP_KTH_MOST_RANKS_APART + 1, 7, 100}) {
      ++turn;
      Rows rows(kTypeOfEachWidth[(turn + turn / 4) % 4], NthKind(turn), 7, length);
      const Positions spread = EvenRanks(ranks, length);
      const int64_t most_apart = RP_KTH_MOST_ELEMENTS_READ_APART / ranks / length;
      rows.count = most_apart;
      ASSERT_TRUE(Input(context(), rows).Answers(KthValue(spread)));
      ++rows.count;
      ASSERT_TRUE(AnswersAll(Input(context(), rows), {KthValue(spread), Partition(spread)}));
    }
  }
  for (const rowpart_type type : kTypeOfEachWidth) {
    const Input input(context(), Rows(type, Kind::kRandom, 15, 40001));
    ASSERT_TRUE(input.Answers(KthValue({7, 7, 8, -1, 0, 6, -2})));
  }
}

TEST_P(SelectMethodsTest, LongRowsAreSortedOnChipIfThereAreEnough) {
  constexpr int64_t fewest = RP_SORT_FEWEST_LONG_ROWS_ON_CHIP;
  for (const rowpart_type type : kTypeOfEachWidth) {
    for (const int64_t length : {6144, 6145, 10240, 10241})
      ASSERT_TRUE(Input(context(), Rows(type, Kind::kRandom, fewest, length)).Answers(Sort()));
  }
  for (const auto &[count, length] :
       {std::pair(fewest - 1, 7000), {fewest, 7000}, {fewest, 6000}}) {
    const Input input(context(), Rows(ROWPART_F32, Kind::kSpecial, count, length));
    ASSERT_TRUE(
        AnswersAll(input, {Sort(true), Partition({5, 900}), Partition(EvenRanks(200, length))}));
  }
}

// Each of those methods once or twice, for a race checker.
class QuickMethodsTest : public BackendTest {};
RUN_ON(QuickMethodsTest, kCpuThreeThreads, kCuda);

TEST_P(QuickMethodsTest, Network) {
  const Input input(context(), Rows(ROWPART_F32, Kind::kSpecial, 40, 50));
  ASSERT_TRUE(AnswersAll(input, {Sort(), Partition({3, 20}), Smallest(40, false)}));
}

TEST_P(QuickMethodsTest, QueueToAThread) {
  const Input input(context(),
                    Rows(ROWPART_F32, Kind::kRandom, 17 * RP_THREAD_SORT_ROWS_PER_ELEMENT + 1, 17));
  Call call(input, Smallest(5, false));
  ASSERT_OK(call.Run(ROWPART_TOPK_WARP_SORT));
  ASSERT_TRUE(call.IsRight());
}

TEST_P(QuickMethodsTest, EachWayThroughBlockSelect) {
  Random random(1);
  Line crowded(kMisledLength);
  for (int64_t i = 0; i < kMisledLength; ++i) crowded[i] = i < 200 ? i : i << 16;
  const Rows rows(ROWPART_U32, {MakeLine(ROWPART_U32, Kind::kRandom, kMisledLength, random),
                                BestWhereSampled(64), BestWhereSampled(128), crowded});
  const Input input(context(), rows);
  // The small k cuts these rows into pieces.
  for (const Request &request : {Largest(20, false), Largest(900), Smallest(900)}) {
    Call call(input, request);
    ASSERT_OK(call.Run(ROWPART_TOPK_BLOCK_SELECT));
    ASSERT_TRUE(call.IsRight());
  }
}

TEST_P(QuickMethodsTest, SharedPasses) {
  constexpr int64_t ranks = 8, length = RP_KTH_MOST_ELEMENTS_READ_APART / ranks + 1;
  const Input input(context(), Rows(ROWPART_F16, Kind::kRandom, 1, length));
  ASSERT_TRUE(input.Answers(KthValue(EvenRanks(ranks, length))));
}

TEST_P(QuickMethodsTest, Copies) {
  const Rows rows(ROWPART_F32, Kind::kRandom, 8, RP_FEWEST_COPIED_ELEMENTS / 8);
  const Input input = AlongAxis0(context(), rows);
  Call call(input, Largest(40));
  ASSERT_OK(call.Run(ROWPART_TOPK_BLOCK_SELECT));
  ASSERT_TRUE(call.IsRight());
}

class LargeMethodsTest : public BackendTest {};
RUN_ON(LargeMethodsTest, kCpuThreeThreads, kCuda);

TEST_P(LargeMethodsTest, ManyRanksShareTheirPassesOrASort) {
  constexpr int64_t each = RP_KTH_ELEMENTS_PER_SHARED_RANK, most = RP_KTH_MOST_SHARED_RANKS;
  constexpr int64_t most_a_piece = RP_KTH_MOST_SHARED_RANKS_PER_PIECE;
  int64_t turn = 0;
  for (const auto &[count, length, fewer] :
       {std::tuple<int64_t, int64_t, int64_t>(1000, 5000, most_a_piece),
        {20, each, 20},
        {9, 4 * each, 32},
        {most / 3 + 1, 3 * each, most}}) {
    const Input input(context(),
                      Rows(kTypeOfEachWidth[(3 + turn++) % 4], Kind::kRandom, count, length));
    for (const int64_t ranks : {fewer, fewer + 1})
      ASSERT_TRUE(input.Answers(KthValue(EvenRanks(ranks, length))));
    ASSERT_TRUE(input.Answers(Partition(EvenRanks(fewer, length))));
  }
}

// Around the lengths at which the sort's tiles on an H100 no longer run all at once.
TEST_P(LargeMethodsTest, BlocksAddUpTheCountsOfTilesThatRunAtOnce) {
  const Rows longest(ROWPART_U16, Kind::kRandom, 1, 2200000);
  for (const int64_t length : {49152, 49153, 405504, 405505, 1081344, 1081345, 2162688, 2162689})
    ASSERT_TRUE(Input(context(), longest.Shortened(length)).Answers(Sort()));
}

TEST_P(LargeMethodsTest, InterleavedRowsInSlices) {
  constexpr int64_t most = RP_WARP_SORT_MOST_STRIDED_ELEMENTS;
  constexpr int64_t near = RP_LONGEST_UNCOPIED_STRIDE / 4;
  for (const auto &[type, kind, count, length] :
       {std::tuple<rowpart_type, Kind, int64_t, int64_t>(ROWPART_I8, Kind::kRandom, 1000,
                                                         most / 1000),
        {ROWPART_I8, Kind::kRandom, 1001, most / 1000},
        {ROWPART_U32, Kind::kSpecial, near, most / near + 1},
        {ROWPART_I32, Kind::kRandom, near + 1, most / near},
        {ROWPART_F16, Kind::kSpecial, near, most / near + 1},
        {ROWPART_F32, Kind::kSpecial, most / 20011 + 1, 20011},
        {ROWPART_F32, Kind::kRandom, most / 300 + 1, 300},
        {ROWPART_F64, Kind::kAscending, most / 3001 + 1, 3001}}) {
    const Input input = AlongAxis0(context(), Rows(type, kind, count, length));
    ASSERT_TRUE(AnswersAll(input, {Largest(2), Smallest(3, false), Largest(16), Largest(17)}));
  }
}

TEST_P(LargeMethodsTest, InterleavedRowsAreCopied) {
  constexpr int64_t count = 128, length = RP_FEWEST_COPIED_ELEMENTS / count;
  ASSERT_TRUE(AnswersAll(AlongAxis0(context(), Rows(ROWPART_F32, Kind::kRandom, count - 1, length)),
                         {Largest(40), Sort()}));
  for (const rowpart_type type : kTypeOfEachWidth) {
    const Input input = AlongAxis0(context(), Rows(type, Kind::kRandom, count, length));
    ASSERT_TRUE(AnswersAll(input, type == ROWPART_F32
                                      ? EachOperation(length, 40)
                                      : std::vector{Largest(40), Carrying(Sort())}));
  }
  const Rows rows(ROWPART_I16, Kind::kRandom, 2 * 17, RP_FEWEST_COPIED_ELEMENTS / 33);
  ASSERT_TRUE(AnswersAll(Input(context(), rows, {{2, rows.longest(), 17}, 1}, RowMajor(-1, 1)),
                         {Largest(40), Sort(), KthValue({9})}));
  for (const uint64_t seed : {1, 2, 3})
    ASSERT_TRUE(Input(context(), rows, Scrambled(seed)).Answers(Carrying(Sort())));
}

TEST_P(LargeMethodsTest, InterleavedRowsAreCopiedInBatches) {
  constexpr int64_t length = 30000, count = RP_MOST_COPIED_ELEMENTS / length + 1;
  for (const int64_t rows : {count - 20, count}) {
    const Input input = AlongAxis0(context(), Rows(ROWPART_U8, Kind::kRandom, rows, length));
    ASSERT_TRUE(AnswersAll(input, {Largest(500), KthValue({5, 700, 9000})}));
  }
}

}  // namespace
}  // namespace rowpart_test
