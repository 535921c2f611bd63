#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/backend.h"
#include "support/select_call.h"

namespace rowpart_test {
namespace {

class SortTest : public BackendTest {};
RUN_ON_EVERY_BACKEND(SortTest);

TEST_P(SortTest, MatchesTheReferenceOnAnyRequest) {
  ASSERT_TRUE(AnswersAnyRequest(context(), Operation::kSort));
}

TEST_P(SortTest, IsStableInBothDirections) {
  const Input input(context(),
                    Rows(ROWPART_F32, {Floats({0.0f, NAN, -1, -0.0f, -NAN, INFINITY, -1})}));
  ASSERT_TRUE(input.Answers(Sort(), {2, 6, 0, 3, 5, 1, 4}));
  ASSERT_TRUE(input.Answers(Sort(true), {1, 4, 5, 0, 3, 2, 6}));
}

TEST_P(SortTest, NegativeNansComeLast) {
  for (const int64_t length : {32, 33, 129, 5000}) {
    std::vector<float> row(length);
    std::iota(row.begin(), row.end(), 0.0f);
    std::fill_n(row.begin(), 6, -NAN);
    Positions expected(length);
    for (int64_t i = 0; i < length; ++i) expected[i] = (i + 6) % length;
    ASSERT_TRUE(Input(context(), Rows(ROWPART_F32, {Floats(row)})).Answers(Sort(), expected));
  }
}

TEST_P(SortTest, MovesAPayloadOfAnyWidth) {
  for (const int64_t length : {50, 3000, 70000}) {
    const Input input(context(), Rows(ROWPART_BF16, Kind::kRandom, 2, length));
    for (const rowpart_type payload : kTypeOfEachWidth) {
      Request request = Sort();
      request.carried = true;
      request.indices = payload;
      ASSERT_TRUE(input.Answers(request));
    }
  }
}

TEST_P(SortTest, SortsLongRowsWithoutTheirIndices) {
  for (const rowpart_type type : {ROWPART_I8, ROWPART_U16, ROWPART_I32, ROWPART_I64, ROWPART_F32}) {
    for (const int64_t length : {5000, type == ROWPART_I32 ? 600000 : 70000}) {
      Request request = Sort(length == 5000);
      request.indices.reset();
      ASSERT_TRUE(Input(context(), Rows(type, Kind::kRandom, 2, length)).Answers(request));
    }
  }
}

TEST_P(SortTest, SortsLongRowsOfEveryKind) {
  for (int kind = 0; kind < kKindCount; ++kind) {
    const Input input(context(),
                      Rows(kind % 2 ? ROWPART_I32 : ROWPART_F64, NthKind(kind), 1, 140000));
    ASSERT_TRUE(input.Answers(Sort(kind % 3 == 0)));
  }
}

}  // namespace
}  // namespace rowpart_test
