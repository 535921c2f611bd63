// A bag by its definition: make each draw, and sort them.
#pragma once

#include <algorithm>
#include <vector>

#include "rowpart/rowpart.h"

namespace rowpart_test {

inline std::vector<uint32_t> SerialBag(const rowpart_bootstrap &bootstrap, uint64_t seed) {
  const auto split_mix = [](uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  };
  std::vector<uint32_t> bag;
  uint64_t state = split_mix(~seed);
  for (int64_t draw = 0; draw < bootstrap.draws; ++draw) {
    const __uint128_t bits = split_mix(state += 0x9e3779b97f4a7c15);
    const int64_t row = int64_t(bits * bootstrap.rows >> 64) - bootstrap.first_row;
    if (0 <= row && row < bootstrap.row_count) bag.push_back(uint32_t(row));
  }
  std::sort(bag.begin(), bag.end());
  return bag;
}

}  // namespace rowpart_test
