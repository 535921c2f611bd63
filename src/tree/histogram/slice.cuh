// Which features a block sums, and where their sums lie in its shared memory.
//
// Terms
//   plane    one output's part of a histogram, or the part that counts rows
//   code     what the matrix stores for a row and feature: a bin, or the mark of a missing value
//   octet    eight features, whose sums of one bin fill the 32 banks of shared memory
//   slice    up to four octets of one plane: what a block sums at once
//   place    a feature's number within its slice
//   window   the slice's sums, by octet, then bin, then place. It holds a feature's first bins,
//            usually all of them, and one more that takes every later code.
//
// A slice is a run of neighbouring features, masked or not, which lets lanes load whole words. If
// the matrix is not stored by row, or most features are masked, it is *gathered* instead: it takes
// the next unmasked features, and deals them to its octets in turn, so that the lanes of a row read
// close to each other.
#pragma once

#include <limits>

#include "common/cuda/warp.cuh"
#include "tree/histogram/histogram.h"

namespace rp {

constexpr int octet_features = 8, most_octets = 4, most_places = octet_features * most_octets;
constexpr int no_feature = -1;

// Shared memory has no native 64-bit add. So a 32-bit value goes in as its low 16 bits and the
// rest, and neither word can overflow within 65,536 rows.
struct alignas(8) two_word_sum {
  uint32_t low;
  int32_t high;

  __device__ int64_t value() const { return int64_t{high} * 65536 + low; }
};

struct alignas(16) window_cell {
  two_word_sum sums[2];  // the gradient, then the hessian

  __device__ rowpart_sums value() const { return {sums[0].value(), sums[1].value()}; }
};

constexpr int window_bin_bytes = octet_features * sizeof(window_cell);

struct window_shape {
  static constexpr int byte_codes = 256, static_shared_bytes = 4096;
  int bins, octets;

  // No more than `wanted_octets`. Every byte gets a bin, which spares the inner loop a test.
  static window_shape fit(const rp_histogram_job &job, const rp_gpu &gpu, int wanted_octets) {
    const int room = int(gpu.shared_bytes - static_shared_bytes) / window_bin_bytes;
    const int bins = job.matrix.encoding == ROWPART_BINS_8
                         ? byte_codes
                         : std::clamp(job.batch.layout.most_bins, int{byte_codes}, room - 1);
    return {bins, std::min({wanted_octets, room / (bins + 1),
                            ceil_div(job.batch.layout.features, octet_features)})};
  }

  __host__ __device__ int octet_cells() const { return (bins + 1) * octet_features; }
  size_t bytes() const { return octets * octet_cells() * sizeof(window_cell); }
};

__device__ inline window_cell *window() {
  extern __shared__ __align__(window_bin_bytes) window_cell dynamic_shared[];
  return dynamic_shared;
}

__device__ inline void clear_window(window_shape shape) {
  for (int i = threadIdx.x; i < shape.octets * shape.octet_cells(); i += blockDim.x)
    window()[i] = {};
}

__host__ __device__ inline int count_slices(int features, int octets) {
  return ceil_div(features, octets * octet_features);
}

// What the slices are cut from. Only the device knows that, if there is a mask.
struct sliced_features {
  bool is_gathered, is_by_column;
  int count;

  __device__ explicit sliced_features(const rp_histogram_job &job) {
    const int all = job.batch.layout.features, unmasked = rp_unmasked_count(job.unmasked, all);
    is_gathered = (job.matrix.feature_stride != 1 && all > 1) || job.matrix.row_stride >> 31 ||
                  unmasked * 100 <= all * RP_HISTOGRAM_MOST_GATHERED_PERCENT;
    is_by_column = job.column_major && unmasked * 100 <= all * RP_HISTOGRAM_MOST_BY_COLUMN_PERCENT;
    count = is_gathered ? unmasked : all;
  }
};

// It lies in shared memory. The arrays are by place.
template <class Bin>
struct slice {
  static constexpr int highest_code = std::numeric_limits<Bin>::max();

  int octets, first_feature, window_bins;
  const Bin *elements;  // these three are for a gathered slice
  int64_t row_stride, feature_stride;
  bool is_gathered, is_all_masked;
  bool checks_codes;  // whether one may be bad, or past the window
  int features[most_places], first_entry[most_places], bin_count[most_places];
  int missing[most_places];
  // A code needs a second look if it is above the first, and is not the second.
  alignas(16) Bin last_in_window[most_places], ignored[most_places];

  // The first warp does the work, so a barrier must follow.
  __device__ void describe(const rp_histogram_job &job, sliced_features from, window_shape shape,
                           int nth) {
    if (const int place = threadIdx.x; place < most_places) {
      const int first = nth * shape.octets * octet_features;
      const int used = std::clamp(ceil_div(from.count - first, octet_features), 1, shape.octets);
      const int octet = place / octet_features;
      const int at = first + (from.is_gathered ? place % octet_features * used + octet : place);
      const int feature = octet >= used || at >= from.count ? no_feature
                          : from.is_gathered                ? rp_unmasked_feature(job.unmasked, at)
                          : rp_leaves_out(&job, at)         ? no_feature
                                                            : at;
      const bool needs_check = describe_place(job, place, feature, shape.bins);
      const bool has_feature = __any_sync(all_lanes, feature != no_feature);
      const bool any_needs_check = __any_sync(all_lanes, needs_check);
      if (place == 0) {
        octets = used;
        is_all_masked = !has_feature;
        first_feature = first;
        window_bins = shape.bins;
        is_gathered = from.is_gathered;
        elements =
            static_cast<const Bin *>(from.is_by_column ? job.column_major : job.matrix.elements);
        row_stride = from.is_by_column ? 1 : job.matrix.row_stride;
        feature_stride = from.is_by_column ? job.column_stride : job.matrix.feature_stride;
        checks_codes = any_needs_check;
      }
    }
  }

 private:
  // Returns whether its codes need checking.
  __device__ bool describe_place(const rp_histogram_job &job, int place, int feature, int bins) {
    features[place] = feature;
    missing[place] = bin_count[place] = ignored[place] = 0;
    last_in_window[place] = highest_code;
    if (feature == no_feature) return false;
    const int count = rp_bin_count(&job.batch.layout, feature);
    const int code = rp_missing_code(&job.matrix, feature), last = min(count, bins) - 1;
    first_entry[place] = job.batch.layout.first_entry[feature];
    bin_count[place] = count;
    missing[place] = code;
    last_in_window[place] = Bin(last);
    if (0 <= code && code <= highest_code) ignored[place] = Bin(code);
    if (job.rows_are_checked && count <= bins) return false;
    return last + (code == highest_code) < highest_code;
  }
};

}  // namespace rp
