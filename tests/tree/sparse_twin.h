// Training sets that are mostly absent, as a dense matrix and as its sparse twin.
#pragma once

#include "tree/sparse_fixture.h"
#include "tree/vector_fixture.h"

namespace rowpart_test {

struct SparseSet : VectorSet {
  std::vector<uint32_t> zero_bins = {};    // empty if an absent entry is missing
  std::vector<int64_t> missing_bins = {};  // empty if every feature's is kMissing

  uint16_t Absent(size_t feature) const {
    if (!zero_bins.empty()) return uint16_t(zero_bins[feature]);
    return missing_bins.empty() ? kMissing : uint16_t(missing_bins[feature]);
  }
};

// The features run from full to empty. One zero bin in five is the missing code.
inline SparseSet Thinned(const VectorSet &full, bool absent_is_zero, std::mt19937 &random) {
  SparseSet set{full};
  const size_t features = set.features.size();
  for (size_t f = 0; absent_is_zero && f < features; ++f) {
    set.zero_bins.push_back(f % 5 == 4 ? kMissing : random() % set.features[f].bins);
  }
  const unsigned percents[] = {60, 100, 30, 10, 45, 2, 0};
  for (size_t i = 0; i < set.bins.size(); ++i) {
    if (random() % 100 >= percents[i % features % 7]) set.bins[i] = set.Absent(i % features);
  }
  return set;
}

// Stores a few of the cells that it could leave out, and one entry before the first row's.
template <class Bin>
Csr<Bin> CsrOf(const SparseSet &set) {
  Csr<Bin> csr;
  csr.features = int64_t(set.features.size());
  csr.Add(0, 0);
  csr.offsets[0] = 1;
  for (size_t i = 0; i < set.bins.size(); ++i) {
    const size_t feature = i % csr.features;
    if (set.bins[i] != set.Absent(feature) || i % 97 == 0) csr.Add(feature, Bin(set.bins[i]));
    if (int64_t(feature) + 1 == csr.features) csr.EndRow();
  }
  return csr;
}

struct DeviceTwins : DeviceVectorSet {
  DeviceTwins(rowpart_context *context, const SparseSet &set)
      : DeviceVectorSet(context, set),
        narrow(context, CsrOf<uint8_t>(set), !set.zero_bins.empty(), ROWPART_I32),
        wide(context, CsrOf<uint16_t>(set), !set.zero_bins.empty()),
        zero_bins(context, set.zero_bins.size()),
        missing_bins(context, set.missing_bins),
        sparse(WidthOf(set) == 1 ? narrow.matrix : wide.matrix),
        sparse_view(view) {
    std::vector<uint32_t> codes = set.zero_bins;
    for (uint32_t &code : codes) code &= matrix.missing_bin;
    zero_bins.Write(codes);
    if (!codes.empty()) sparse.zero_bins = zero_bins.data();
    sparse.missing_bin = matrix.missing_bin;
    if (!set.missing_bins.empty())
      sparse.missing_bins = matrix.missing_bins = columns.missing_bins = missing_bins.data();
    // Growth does not need the count, but a GPU has a use for it if all features are numeric.
    if (std::any_of(set.features.begin(), set.features.end(),
                    [](auto &f) { return f.categorical; }))
      sparse.entries = -1;
    sparse_view.matrix = &sparse;
    sparse_view.column_major = nullptr;
  }

  DeviceCsr<uint8_t> narrow;
  DeviceCsr<uint16_t> wide;
  Buffer<uint32_t> zero_bins;
  Buffer<int64_t> missing_bins;
  rowpart_matrix sparse;
  rowpart_training_set sparse_view;
};

// More bins than the CPU sums without buckets, in features of every size.
inline Features WithAMillionBins(Features features) {
  for (int i = 0; i < 17; ++i) features.insert(features.end(), {65000, 1, 700});
  return features;
}

}  // namespace rowpart_test
