#include "support/rows.h"

#include <algorithm>
#include <cmath>

namespace rowpart_test {
namespace {

struct Format {
  explicit Format(rowpart_type type)
      : sign(uint64_t{1} << (8 * rowpart_type_bytes(type) - 1)),
        all(sign | (sign - 1)),
        is_signed(type <= ROWPART_I64),
        fraction_bits(type == ROWPART_F16    ? 10
                      : type == ROWPART_BF16 ? 7
                      : type == ROWPART_F32  ? 23
                      : type == ROWPART_F64  ? 52
                                             : 0),
        infinity((sign - 1) >> fraction_bits << fraction_bits) {}

  // The element that lies a share of the way through all of the type's numbers.
  uint64_t At(long double share) const {
    if (!fraction_bits) return uint64_t(share * all) ^ (is_signed ? sign : 0);
    const auto magnitude = uint64_t(std::fabs(2 * share - 1) * infinity);
    return share < 0.5 ? sign | magnitude : magnitude;
  }

  // A long double holds every value of every type exactly.
  long double Value(uint64_t bits) const {
    const uint64_t magnitude = bits & ~sign;
    if (!fraction_bits) return is_signed && bits & sign ? (long double)magnitude - sign : bits;
    if (magnitude > infinity) return NAN;
    const uint64_t one = uint64_t{1} << fraction_bits, fraction = magnitude % one;
    const int exponent = int(magnitude >> fraction_bits), bias = int(infinity >> fraction_bits) / 2;
    const double size = magnitude == infinity
                            ? INFINITY
                            : std::ldexp(double(exponent ? one + fraction : fraction),
                                         std::max(exponent, 1) - bias - fraction_bits);
    return bits & sign ? -size : size;
  }

  uint64_t sign, all;
  bool is_signed;
  int fraction_bits;
  uint64_t infinity;
};

}  // namespace

int64_t AnySize(Random &random, int64_t highest) {
  const double exponent = double(random() >> 11) * 0x1p-53;
  return std::min(highest, int64_t(std::pow(double(highest + 1), exponent)));
}

const char *Name(rowpart_type type) {
  const char *const names[] = {"i8",  "i16", "i32", "i64",  "u8",  "u16",
                               "u32", "u64", "f16", "bf16", "f32", "f64"};
  return names[type - ROWPART_I8];
}

const char *Name(Kind kind) {
  const char *const names[] = {"random",       "ascending", "descending", "constant", "four-valued",
                               "narrow-range", "special",   "periodic",   "clustered"};
  return names[int(kind)];
}

Line MakeLine(rowpart_type type, Kind kind, int64_t length, Random &random) {
  const Format format(type);
  const uint64_t sign = format.sign, infinity = format.infinity;
  const uint64_t four[] = {random(), random(), random(), random()};
  const uint64_t special[] = {0,
                              sign,
                              1,
                              sign | 1,
                              infinity,
                              sign | infinity,
                              infinity + 1,
                              sign | (infinity + 1),
                              sign - 1,
                              format.all};
  const int64_t period = int64_t{1} << Between(random, 1, 12), phase = Between(random, 0, period);
  const int64_t cluster = std::min<int64_t>(2500, length / 4),
                first = Between(random, 0, length - 2 * cluster);
  const auto in_third = [&](int third) { return format.At((third + random() * 0x1p-64L) / 3); };

  const auto element = [&](int64_t i) -> uint64_t {
    switch (kind) {
      case Kind::kRandom: return random();
      case Kind::kAscending: return format.At((long double)i / length);
      case Kind::kDescending: return format.At(1 - (long double)i / length);
      case Kind::kConstant: return four[0];
      case Kind::kFourValued: return four[random() % 4];
      case Kind::kNarrowRange: return four[0] + random() % std::min<uint64_t>(sign / 8, 3000);
      case Kind::kSpecial: return special[random() % std::size(special)];
      case Kind::kPeriodic: {
        const int64_t beat = (i + phase) % period;
        return in_third(beat == 0 ? 2 : beat == period / 2 ? 0 : 1);
      }
      case Kind::kClustered:
        return in_third(i < first || i >= first + 2 * cluster ? 1 : i < first + cluster ? 2 : 0);
    }
    return 0;
  };
  Line line(length);
  for (int64_t i = 0; i < length; ++i) line[i] = element(i) & format.all;
  return line;
}

Line Floats(const std::vector<float> &values) {
  Line line;
  for (const float value : values) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    line.push_back(bits);
  }
  return line;
}

Row::Row(rowpart_type type, Line elements) : bits(std::move(elements)), levels(bits.size()) {
  // A value as a double and what that left over, which sorts faster than a long double. NaN is a
  // little more than infinity.
  struct Item {
    double rounded;
    int32_t rest, position;
    bool operator<(const Item &other) const {
      return rounded < other.rounded || (rounded == other.rounded && rest < other.rest);
    }
  };
  const Format format(type);
  std::vector<Item> items;
  for (int32_t i = 0; i < length(); ++i) {
    const long double value = format.Value(bits[i]);
    const auto rounded = double(value);
    items.push_back(std::isnan(rounded)
                        ? Item{INFINITY, 1, i}
                        : Item{rounded, format.fraction_bits ? 0 : int32_t(value - rounded), i});
  }
  std::stable_sort(items.begin(), items.end());
  for (int32_t i = 0, level = 0; i < length(); ++i) {
    level += i > 0 && items[i - 1] < items[i];
    ascending.push_back(items[i].position);
    levels[items[i].position] = level;
  }
}

Rows::Rows(rowpart_type element_type, const std::vector<Line> &lines, std::string kind_name)
    : type(element_type), kind(std::move(kind_name)), count(int64_t(lines.size())) {
  for (const Line &line : lines) distinct.emplace_back(type, line);
}

Rows::Rows(rowpart_type element_type, Kind data_kind, int64_t row_count, int64_t length,
           uint64_t seed)
    : type(element_type), kind(Name(data_kind)), count(row_count) {
  Random random(seed);
  const int64_t period = std::max<int64_t>((1 << 16) / (length + 1), 2) | 1;  // odd, unlike a tile
  for (int64_t row = 0; row < std::clamp<int64_t>(count, 1, period); ++row) {
    distinct.emplace_back(type, MakeLine(type, data_kind, length, random));
  }
}

Rows Rows::Shortened(int64_t length) const {
  Rows shorter = *this;
  for (Row &row : shorter.distinct) {
    row.bits.resize(length);
    row.levels.resize(length);
    const auto is_cut = [&](int32_t position) { return position >= length; };
    row.ascending.erase(std::remove_if(row.ascending.begin(), row.ascending.end(), is_cut),
                        row.ascending.end());
  }
  return shorter;
}

int64_t Rows::longest() const {
  int64_t most = 0;
  for (const Row &row : distinct) most = std::max(most, row.length());
  return most;
}

}  // namespace rowpart_test
