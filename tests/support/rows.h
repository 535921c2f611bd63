// Rows of test data of any element type, and their order, worked out from the elements' values.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "rowpart/array.h"

namespace rowpart_test {

using Random = std::mt19937_64;
using Line = std::vector<uint64_t>;  // each element's bits
using Positions = std::vector<int64_t>;

inline int64_t Between(Random &random, int64_t lowest, int64_t highest) {
  return lowest + int64_t(random() % uint64_t(highest - lowest + 1));
}

// From 1 to `highest`, every order of magnitude as often as the next.
int64_t AnySize(Random &random, int64_t highest);

constexpr int kTypeCount = 12;
inline rowpart_type NthType(int64_t n) { return rowpart_type(ROWPART_I8 + n % kTypeCount); }
constexpr rowpart_type kTypeOfEachWidth[] = {ROWPART_I8, ROWPART_F16, ROWPART_F32, ROWPART_F64};
const char *Name(rowpart_type type);

enum class Kind {
  kRandom,
  kAscending,
  kDescending,
  kConstant,
  kFourValued,
  kNarrowRange,
  kSpecial,   // NaNs, zeros and infinities of both signs; the ends of an integer's range
  kPeriodic,  // the extremes recur with a power-of-two period
  kClustered  // the greatest elements sit together, and so do the least
};
constexpr int kKindCount = 9;
inline Kind NthKind(int64_t n) { return Kind(n % kKindCount); }
const char *Name(Kind kind);

Line MakeLine(rowpart_type type, Kind kind, int64_t length, Random &random);
Line Floats(const std::vector<float> &values);

struct Row {
  Row(rowpart_type type, Line elements);
  int64_t length() const { return int64_t(bits.size()); }

  Line bits;
  std::vector<int32_t> ascending;  // the positions, stably sorted
  std::vector<int32_t> levels;     // by position: they compare as the elements do
};

// `count` rows, which repeat `distinct` cyclically, so that many rows cost few sorts.
struct Rows {
  Rows(rowpart_type type, const std::vector<Line> &lines, std::string kind = "given");
  Rows(rowpart_type type, Kind kind, int64_t count, int64_t length, uint64_t seed = 1);

  // The first `length` elements of every row, with no need to sort again.
  Rows Shortened(int64_t length) const;
  const Row &operator[](int64_t row) const { return distinct[row % distinct.size()]; }
  int64_t longest() const;

  rowpart_type type;
  std::string kind;
  int64_t count;
  std::vector<Row> distinct;
};

}  // namespace rowpart_test
