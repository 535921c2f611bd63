// Ranking splits by brute force: list every candidate in the order of ties, and sort them stably.
#pragma once

#include <cmath>
#include <ostream>
#include <string_view>
#include <vector>

#include "rowpart/rowpart.h"

inline bool operator==(const rowpart_sums &a, const rowpart_sums &b) {
  return a.gradient == b.gradient && a.hessian == b.hessian;
}

inline rowpart_sums operator+(rowpart_sums a, rowpart_sums b) {
  return {a.gradient + b.gradient, a.hessian + b.hessian};
}

inline rowpart_sums operator-(rowpart_sums a, rowpart_sums b) {
  return {a.gradient - b.gradient, a.hessian - b.hessian};
}

inline void PrintTo(const rowpart_sums &sums, std::ostream *out) {
  *out << '(' << sums.gradient << ", " << sums.hessian << ')';
}

namespace rowpart_test {

// Byte for byte, as the back ends promise.
template <class T>
bool SameBytes(const T &a, const T &b) {
  return std::string_view((const char *)&a, sizeof a) ==
         std::string_view((const char *)&b, sizeof b);
}

struct Feature {
  Feature(int32_t bin_count, int8_t direction = 0) : bins(bin_count), monotone(direction) {}

  int32_t bins;
  int8_t monotone;
  bool categorical = false;
};

inline Feature Categorical(int32_t codes) {
  Feature feature(codes);
  feature.categorical = true;
  return feature;
}

using Features = std::vector<Feature>;
using Codes = std::vector<int32_t>;

// A record with its set spelled out, in place of where the set is stored.
template <class Record>
struct WithSet {
  Record record;
  Codes set;

  static WithSet From(Record stored, const std::vector<uint32_t> &words) {
    Codes members;
    if (stored.split.flags & ROWPART_SPLIT_CATEGORICAL) {
      for (uint32_t code = 0; code < 32 * stored.split.set.words; ++code) {
        if (words.at(stored.split.set.offset + code / 32) >> code % 32 & 1)
          members.push_back(int32_t(code));
      }
      stored.split.set = {};
    }
    return {stored, members};
  }

  bool operator==(const WithSet &other) const {
    return SameBytes(record, other.record) && set == other.set;
  }

  friend void PrintTo(const WithSet &shown, std::ostream *out) {
    const rowpart_split &split = shown.record.split;
    *out << "\nnode " << split.node << " left " << split.left << " feature " << split.feature
         << " bin " << split.bin << " set of " << shown.set.size() << " flags " << split.flags
         << " gain " << shown.record.gain << " weight " << shown.record.weight;
  }
};

using Candidate = WithSet<rowpart_candidate>;
using Candidates = std::vector<Candidate>;

struct BruteForce {
  rowpart_split_rules rules;
  rowpart_scale scale;
  rowpart_interval interval{-INFINITY, INFINITY};

  double G(rowpart_sums sums) const {
    return std::ldexp(double(sums.gradient), -scale.gradient_shift);
  }
  double H(rowpart_sums sums) const {
    return std::ldexp(double(sums.hessian), -scale.hessian_shift);
  }
  float FreeWeight(rowpart_sums sums) const;
  float Weight(rowpart_sums sums) const;
  float SortingWeight(rowpart_sums sums) const;
  float Score(rowpart_sums sums) const;

  Candidate Unsplit(rowpart_sums total) const;
  // All the legal candidates, best first. An empty mask leaves every feature in.
  Candidates Rank(int32_t node, const rowpart_sums *histogram, const Features &features,
                  const std::vector<uint8_t> &mask = {}) const;
};

}  // namespace rowpart_test
