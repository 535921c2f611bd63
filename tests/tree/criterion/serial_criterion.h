// The caller's own criterion by brute force: each split adds up the bins that it sends left.
#pragma once

#include <algorithm>

#include "support/split_reference.h"

namespace rowpart_test {

inline int64_t EntriesOf(const Features &features) {
  int64_t entries = 1;
  for (const Feature &feature : features) entries += feature.bins;
  return entries;
}

struct TableSplit {
  bool SendsLeft(int32_t code) const {
    return described.categorical ? code != bin : code <= bin - missing_left;
  }

  Feature described;
  int32_t feature, first_entry, bin;
  bool missing_left;
  int32_t table_index;
};

// In the order of ties.
inline std::vector<TableSplit> EverySplit(const Features &features) {
  std::vector<TableSplit> splits;
  const auto entries = int32_t(EntriesOf(features));
  int32_t first = 1;
  for (int32_t index = 0; index < int32_t(features.size()); first += features[index++].bins) {
    const Feature &feature = features[index];
    const auto add = [&](int32_t bin, bool left) {
      splits.push_back({feature, index, first, bin, left, left * entries + first + bin});
    };
    for (int32_t bin = 0; bin < feature.bins; ++bin) {
      if (feature.categorical) add(bin, true);
      add(bin, false);
    }
    for (int32_t bin = feature.bins - 1; bin >= 0 && !feature.categorical; --bin) add(bin, true);
  }
  return splits;
}

struct SerialSums {
  // `scales` has one for each plane.
  void Add(const Features &features, const rowpart_sums *histogram,
           const std::vector<rowpart_scale> &scales) {
    const size_t entries = EntriesOf(features), planes = scales.size(), first = is_candidate.size();
    is_candidate.resize(first + 2 * entries);
    left.resize(is_candidate.size() * planes), right.resize(left.size());
    const auto store = [&](size_t split, size_t plane, rowpart_sums sums) {
      const BruteForce real{{}, scales[plane]};
      const rowpart_sums rest = histogram[plane * entries] - sums;
      left[(first + split) * planes + plane] = {real.G(sums), real.H(sums)};
      right[(first + split) * planes + plane] = {real.G(rest), real.H(rest)};
    };
    for (size_t plane = 0; plane < planes; ++plane) {
      for (const size_t unsplit : {size_t{0}, entries})
        store(unsplit, plane, histogram[plane * entries]);
    }
    for (const TableSplit &split : EverySplit(features)) {
      bool has_left = false, has_right = false, has_bin = false, has_missing = false;
      for (size_t plane = 0; plane < planes; ++plane) {
        const rowpart_sums *total = histogram + plane * entries, *bins = total + split.first_entry;
        rowpart_sums sums{}, missing = *total;
        for (int32_t bin = 0; bin < split.described.bins; ++bin) {
          missing = missing - bins[bin];
          if (split.SendsLeft(bin)) sums = sums + bins[bin];
        }
        if (split.missing_left) sums = sums + missing;
        store(split.table_index, plane, sums);
        has_left |= !(sums == rowpart_sums{}), has_right |= !(sums == *total);
        has_bin |= !(bins[split.bin] == rowpart_sums{}),
            has_missing |= !(missing == rowpart_sums{});
      }
      const bool is_code = split.described.categorical;
      is_candidate[first + split.table_index] = has_left && has_right && (has_bin || is_code) &&
                                                (has_missing || split.missing_left == is_code);
    }
  }

  std::vector<rowpart_real_sums> left, right;
  std::vector<uint8_t> is_candidate;
};

// What rowpart_rank_gains() writes, node after node.
struct SerialRanking {
  void Add(const Features &features, const float *gains, int32_t node, int64_t k) {
    std::vector<TableSplit> ranked;
    for (const TableSplit &split : EverySplit(features)) {
      if (node != ROWPART_NO_NODE && std::isfinite(gains[split.table_index]))
        ranked.push_back(split);
    }
    std::stable_sort(ranked.begin(), ranked.end(), [&](const auto &a, const auto &b) {
      return gains[a.table_index] > gains[b.table_index];
    });
    int32_t words = 0;
    for (const Feature &feature : features)
      words = std::max(words, feature.categorical ? (feature.bins + 31) / 32 : 0);

    counts.push_back(int32_t(std::min(int64_t(ranked.size()), k)));
    for (int64_t place = 0; place < k; ++place) {
      const size_t first_word = set_words.size();
      set_words.resize(first_word + words);
      rowpart_candidate &candidate = candidates.emplace_back();
      rowpart_split &record = candidate.split;
      record.node = record.left = record.right = ROWPART_NO_NODE;
      table_indices.push_back(place < counts.back() ? ranked[place].table_index : 0);
      if (place >= counts.back()) continue;
      const TableSplit &split = ranked[place];
      candidate.gain = gains[split.table_index];
      record.node = node, record.feature = split.feature,
      record.bin = split.bin - split.missing_left;
      record.flags = split.missing_left ? ROWPART_SPLIT_MISSING_LEFT : 0;
      if (!split.described.categorical) continue;
      record.flags |= ROWPART_SPLIT_CATEGORICAL;
      record.set = {uint32_t(first_word), uint32_t(split.described.bins + 31) / 32};
      set_words[first_word + split.bin / 32] = 1u << split.bin % 32;
    }
  }

  std::vector<rowpart_candidate> candidates;
  std::vector<int32_t> counts, table_indices;
  std::vector<uint32_t> set_words;
};

}  // namespace rowpart_test
