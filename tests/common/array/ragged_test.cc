#include <cmath>
#include <numeric>

#include "support/backend.h"
#include "support/select_call.h"

namespace rowpart_test {
namespace {

class RaggedTest : public BackendTest {
 protected:
  // Top-k and scan both accept the call, write nothing, and have the next wait say `message`.
  void ExpectLatched(const Line &offset_values, int64_t total, int64_t longest,
                     const std::string &message) {
    const auto count = int64_t(offset_values.size()) - 1;
    const DeviceArray elements(context(), ROWPART_I32, Line(total, 1));
    const DeviceArray offsets(context(), ROWPART_I64, offset_values);
    const DeviceArray values(context(), ROWPART_I32, {count, 2}, 1, RowMajor());
    const DeviceArray counts(context(), ROWPART_I32, {count}, 0, RowMajor());
    const DeviceArray sums(context(), ROWPART_I32, {total}, 0, RowMajor());
    const rowpart_ragged input = {*elements.get(), *offsets.get(), longest};

    rowpart_topk_options options;
    rowpart_topk_options_init(&options);
    for (const rowpart_topk_algorithm algorithm : AlgorithmsFor(Largest(2))) {
      options.algorithm = algorithm;
      EXPECT_OK(
          rowpart_topk_ragged(context(), &input, 2, &options, values.get(), nullptr, counts.get()));
      EXPECT_TRUE(Refused(rowpart_wait(context()), ROWPART_ERROR_DATA, message));
    }
    EXPECT_OK(rowpart_scan_ragged(context(), &input, nullptr, sums.get()));
    EXPECT_TRUE(Refused(rowpart_wait(context()), ROWPART_ERROR_DATA, message));
    for (const DeviceArray *output : {&values, &counts, &sums}) EXPECT_TRUE(output->IsUntouched());
  }
};
RUN_ON_EVERY_BACKEND(RaggedTest);

Rows RaggedRows(rowpart_type type, Kind kind, const std::vector<int64_t> &lengths, Random &random) {
  std::vector<Line> lines;
  lines.reserve(lengths.size());
  for (const int64_t length : lengths) lines.push_back(MakeLine(type, kind, length, random));
  return {type, lines, Name(kind)};
}

TEST_P(RaggedTest, TopkMatchesTheReferenceOnAnyRequest) {
  for (int seed = 0; seed < kTypeCount * kKindCount; ++seed) {
    Random random(seed);
    const int64_t longest = AnySize(random, 100000);
    std::vector<int64_t> lengths(AnySize(random, std::min<int64_t>(2000, 200000 / longest)));
    for (int64_t &length : lengths) length = AnySize(random, longest + 1) - 1;
    const Ragged ragged = {seed % 2 ? ROWPART_I32 : ROWPART_I64, Line(seed % 3, 0x7f),
                           seed % 5 ? 0 : longest};
    const Input input(context(),
                      RaggedRows(NthType(seed), NthKind(seed / kTypeCount), lengths, random),
                      ragged, seed % 7 < 3 ? Scrambled(seed) : RowMajor());
    ASSERT_TRUE(input.Answers(AnyRequest(Operation::kTopk, longest + 3, random)))
        << "seed " << seed;
  }
}

TEST_P(RaggedTest, ShortRowsArePaddedAndSeeNoNeighbour) {
  const Rows rows(ROWPART_F32, {Floats({1, 2}), {}, Floats({9, 5, 7, 6, 8})});
  const Input input(context(), rows, Ragged{ROWPART_I32, Floats({INFINITY, NAN})});
  ASSERT_TRUE(input.Answers(Largest(4), {1, 0, -1, -1}));
  ASSERT_TRUE(input.Answers(Largest(3000)));
}

TEST_P(RaggedTest, QuickRowsOfVeryDifferentLengths) {
  Random random(1);
  for (const Positions &lengths : {Positions{0, 2, 5}, {262144, 3, 0}, Positions(1500, 3)}) {
    const Input input(context(), RaggedRows(ROWPART_F32, Kind::kAscending, lengths, random),
                      Ragged{ROWPART_I64, Floats({NAN, NAN})});
    ASSERT_TRUE(input.Answers(Largest(4)));
  }
}

TEST_P(RaggedTest, TakesNoRowsNoElementsAndAKOfZero) {
  for (const std::vector<Line> &lines : {std::vector<Line>{}, {{}, {}}, {{4}, {}}}) {
    const Input input(context(), Rows(ROWPART_U8, lines), Ragged{});
    ASSERT_TRUE(input.Answers(Largest(0)));
    ASSERT_TRUE(input.Answers(Largest(3)));
  }
}

TEST_P(RaggedTest, AGraphReplaysOnNewData) {
  Random random(1);
  const Positions lengths = {40000, 0, 7};
  Input input(context(), RaggedRows(ROWPART_F32, Kind::kRandom, lengths, random), Ragged{});
  Call call(input, Largest(10));
  ASSERT_OK(call.Run());
  const auto replay = Capture([&] { EXPECT_OK(call.Run()); });
  input.Replace(RaggedRows(ROWPART_F32, Kind::kRandom, lengths, random));
  call.Expect();
  replay();
  ASSERT_TRUE(call.IsRight());
}

TEST_P(RaggedTest, BadOffsetsAreNamed) {
  ExpectLatched({uint64_t(-2), 1, 3}, 9, 5, "ragged row 0: start -2 is negative");
  ExpectLatched({0, 4, 3, 99}, 9, 5, "ragged row 1: end 3 is before its start, 4");
  ExpectLatched({0, 4, 8, 10}, 9, 5, "ragged row 2: end 10 is past the number of elements, 9");
  ExpectLatched({0, 1, 7}, 9, 5, "ragged row 1: length 6 is more than `longest`, 5");
  ExpectLatched({0, INT64_MAX, uint64_t(INT64_MIN)}, 90000, 90000,
                "ragged row 0: end 9223372036854775807");
}

TEST_P(RaggedTest, TheLowestBadRowOfManyIsNamed) {
  Line offsets(300000);
  std::iota(offsets.begin(), offsets.end(), 0);
  for (const int row : {290000, 131072, 70001, 70900}) offsets[row + 1] = 0;
  ExpectLatched(offsets, 300000, 1, "ragged row 70001: end 0");
}

TEST_P(RaggedTest, LaterCallsDoNothingUntilTheErrorIsReported) {
  const Input sound(context(), Rows(ROWPART_I32, {{1, 2}, {3}}), Ragged{});
  const Call call(sound, Largest(2));
  const DeviceArray elements(context(), ROWPART_I32, Line{1, 2}),
      offsets(context(), ROWPART_I32, Line{0, 3});
  const rowpart_ragged bad = {*elements.get(), *offsets.get(), 3};
  ASSERT_OK(rowpart_scan_ragged(context(), &bad, nullptr, elements.get()));
  ASSERT_OK(call.Run());
  ASSERT_TRUE(Refused(rowpart_wait(context()), ROWPART_ERROR_DATA, "end 3"));
  ASSERT_TRUE(call.WroteNothing());
  ASSERT_OK(call.Run());
  ASSERT_TRUE(call.IsRight());
}

}  // namespace
}  // namespace rowpart_test
