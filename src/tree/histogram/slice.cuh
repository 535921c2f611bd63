// One block sums rows into one slice of a histogram, in shared memory. histogram_cuda.cu has the
// terms.
//
// A warp takes 32 rows, and each lane converts one row's pair. Then eight lanes share a row, and
// each adds four of its features in four steps, so the warp adds four rows at once. Feature f lives
// in bank f. Each of the four rows starts at a different one of a lane's features, so no two adds
// of a step meet in a bank:
//
//                 lanes 0 1 ... 7     8 9 ... 15    16 17 ... 23    24 25 ... 31
//     row               a a     a     b b      b     c  c      c     d  d      d
//     feature, step 0   0 4    28     1 5     29     2  6     30     3  7     31
//     feature, step 1   1 5    29     2 6     30     3  7     31     0  4     28
//
// A narrower slice has fewer lanes to a row, and repeats its features across the banks.
//
// Shared memory has no native 64-bit add. A 32-bit value goes in as its low 16 bits and the rest,
// and neither word can overflow within 65,536 rows, so no add needs its result. The rare wider
// value, and any bin past the last window, goes straight to the histogram.
//
// The inner loop has no branch. Bins outside the window go to one more bin at its end, and the
// missing code to a bin like any other; the flush passes over both.
#pragma once

#include <cub/block/block_reduce.cuh>

#include "common/cuda/warp.cuh"
#include "tree/histogram/banded_slots.cuh"
#include "tree/histogram/histogram.h"
#include "tree/histogram/loaders.cuh"
#include "tree/scale/sums.cuh"

namespace rp {

constexpr int slice_threads = 1024;
constexpr int banks = 32;
constexpr int quads = banks / lane_features;
constexpr uint32_t most_slots_between_flushes = 65536;

// One bin's gradient sums, or its hessian sums, for every bank.
struct alignas(16) two_word_sums {
  uint32_t low[banks];
  int32_t high[banks];

  __device__ void add(int bank, int32_t value) {
    atomicAdd(&low[bank], uint32_t(value & 0xffff));
    atomicAdd(&high[bank], value >> 16);
  }

  // Adds four neighbouring banks to `sums`, and clears them.
  __device__ void drain(int quad, int64_t (&sums)[lane_features]) {
    uint4 &lows = reinterpret_cast<uint4 *>(low)[quad];
    int4 &highs = reinterpret_cast<int4 *>(high)[quad];
    const uint4 l = lows;
    const int4 h = highs;
    sums[0] += int64_t{h.x} * 65536 + l.x;
    sums[1] += int64_t{h.y} * 65536 + l.y;
    sums[2] += int64_t{h.z} * 65536 + l.z;
    sums[3] += int64_t{h.w} * 65536 + l.w;
    lows = {};
    highs = {};
  }
};

struct shared_bin {
  two_word_sums gradient, hessian;
};

inline size_t window_bytes(int bins) { return (bins + 1) * sizeof(shared_bin); }

struct slice_bounds {
  int plane, first_feature;
  int first_bin, bins;
  bool is_last_window;
};

__device__ inline shared_bin *window() {
  extern __shared__ shared_bin dynamic_shared[];
  return dynamic_shared;
}

__device__ inline void clear_window(int bins) {
  uint4 *words = reinterpret_cast<uint4 *>(window());
  const int count = bins * int(sizeof(shared_bin) / sizeof(uint4));
  for (int i = threadIdx.x; i < count; i += slice_threads) words[i] = {};
}

// `IsScalar` is rp_is_scalar() of the job.
template <class Loader, bool IsScalar, int Features>
class slice {
 public:
  __device__ slice(const rp_histogram_job &job, slice_bounds bounds,
                   unsigned long long *first_error)
      : job_(job), bounds_(bounds), first_error_(first_error) {}

  // The window must hold zeros, and does so again afterwards. The whole block must call this.
  __device__ void sum(const banded_slots &slots, rowpart_sums *histogram) const {
    const rowpart_segment leaf = slots.leaf;
    const lane_limits limits = limits_of_lane();
    const rp_factors to_fixed = IsScalar ? rp_factors_to_fixed(*job_.batch.scale)
                                         : rp_plane_to_fixed(&job_.batch, bounds_.plane);
    rowpart_sums total{};
    for (uint32_t i = threadIdx.x; i - lane_id() < bands * slots.width; i += slice_threads) {
      const uint32_t slot = slots.slot(i);
      // Past the end a lane adds nothing to the last row's bins, which spares the loop a test.
      lane_row mine{rp_source_row(&job_.source, leaf, min(slot, leaf.count - 1)), {}};
      const rowpart_pair pair = slot < leaf.count ? pair_of(mine.row) : rowpart_pair{};
      const bool met_later_bin = add_to_window(mine, pair, to_fixed, limits);
      if (bounds_.is_last_window) add_the_rest(mine, met_later_bin, histogram);
      total = rp_plus(total, mine.value);
    }
    if (!job_.skips_totals && bounds_.first_feature == 0 && bounds_.first_bin == 0) {
      add_total(total, histogram[0]);
    }
    __syncthreads();
    flush(histogram);
  }

 private:
  static constexpr int row_lanes = Features / lane_features;
  static constexpr int rows_at_once = warp_threads / row_lanes;
  static constexpr int copies = banks / Features;

  // The row whose pair this lane converts.
  struct lane_row {
    uint32_t row;
    rowpart_sums value;

    __device__ bool is_wide() const {
      return value.gradient != int32_t(value.gradient) || value.hessian != int32_t(value.hessian);
    }
  };

  // By step. `end` stops at the feature's bin count, even if that is before the window.
  struct lane_limits {
    int end[lane_features], missing[lane_features];
  };

  __device__ rowpart_pair pair_of(uint32_t row) const {
    const rowpart_gradients &gradients = job_.source.gradients;
    return IsScalar ? gradients.pairs[row] : rp_pair_of(&gradients, row, bounds_.plane);
  }

  __device__ static int rotation() { return lane_id() / quads; }
  __device__ static int bank_in_step(int step) {
    return lane_id() % quads * lane_features + (step + rotation()) % lane_features;
  }
  __device__ int first_feature_of_lane() const {
    return bounds_.first_feature + lane_id() % row_lanes * lane_features;
  }

  __device__ bool sums_feature(int feature) const {
    return feature < job_.batch.layout.features && !rp_leaves_out(&job_, feature);
  }

  __device__ lane_limits limits_of_lane() const {
    lane_limits limits{};
#pragma unroll
    for (int step = 0; step < lane_features; ++step) {
      const int feature = bounds_.first_feature + bank_in_step(step) % Features;
      limits.end[step] = ROWPART_MAX_BINS;
      if (!sums_feature(feature)) continue;
      limits.end[step] =
          min(bounds_.first_bin + bounds_.bins, rp_bin_count(&job_.batch.layout, feature));
      limits.missing[step] = rp_missing_code(&job_.matrix, feature);
    }
    return limits;
  }

  // Sets `mine.value`, once the first bins are on their way. Returns whether this lane met a bin
  // past its window.
  __device__ bool add_to_window(lane_row &mine, rowpart_pair pair, rp_factors to_fixed,
                                const lane_limits &limits) const {
    constexpr int in_flight = std::min(int{Loader::rows_in_flight}, int{row_lanes});
    bool met_later_bin = false;
#pragma unroll 1
    for (int first = 0; first < warp_threads; first += in_flight * rows_at_once) {
      const auto owner = [&](int i) { return first + i * rows_at_once + lane_id() / row_lanes; };
      int bins[in_flight][lane_features];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const uint32_t row = __shfl_sync(all_lanes, mine.row, owner(i));
        Loader::load(job_.matrix, row, first_feature_of_lane(), rotation(), bins[i]);
      }
      if (first == 0 && !rp_to_fixed(pair, to_fixed, &mine.value))
        record_error(rp_pair_error(mine.row));
      const rowpart_sums narrow = mine.is_wide() ? rowpart_sums{} : mine.value;
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const int32_t gradient = __shfl_sync(all_lanes, int32_t(narrow.gradient), owner(i));
        const int32_t hessian = __shfl_sync(all_lanes, int32_t(narrow.hessian), owner(i));
#pragma unroll
        for (int step = 0; step < lane_features; ++step) {
          const int bin = bins[i][step];
          met_later_bin |= (bin >= limits.end[step]) & (bin != limits.missing[step]);
          shared_bin &sums = window()[min(unsigned(bin - bounds_.first_bin), bounds_.bins)];
          sums.gradient.add(bank_in_step(step), gradient);
          sums.hessian.add(bank_in_step(step), hessian);
        }
      }
    }
    return met_later_bin;
  }

  // Adds what no window took, and records bad bins: row by row, with a lane for each feature.
  __device__ void add_the_rest(const lane_row &mine, bool met_later_bin,
                               rowpart_sums *histogram) const {
    const rp_layout &layout = job_.batch.layout;
    const rowpart_matrix &matrix = job_.matrix;
    const int feature = bounds_.first_feature + lane_id();
    const unsigned wide = __ballot_sync(all_lanes, mine.is_wide());
    for (unsigned left = __any_sync(all_lanes, met_later_bin) ? all_lanes : wide; left;
         left &= left - 1) {
      const int owner = __ffs(left) - 1;
      const uint32_t row = __shfl_sync(all_lanes, mine.row, owner);
      const rowpart_sums value{__shfl_sync(all_lanes, mine.value.gradient, owner),
                               __shfl_sync(all_lanes, mine.value.hessian, owner)};
      if (lane_id() >= Features || !sums_feature(feature)) continue;
      const int bin = static_cast<const typename Loader::bin_type *>(
          matrix.elements)[row * matrix.row_stride + feature * matrix.feature_stride];
      if (bin == rp_missing_code(&matrix, feature)) continue;
      if (bin >= rp_bin_count(&layout, feature)) {
        record_error(rp_bin_error(row, feature));
      } else if (bin >= bounds_.first_bin + bounds_.bins || (wide >> owner & 1)) {
        atomic_add(histogram[layout.first_entry[feature] + bin], value);
      }
    }
  }

  __device__ void record_error(uint64_t error) const { atomicMin(first_error_, error); }

  __device__ static void add_total(rowpart_sums sums, rowpart_sums &total) {
    using reduce = cub::BlockReduce<rowpart_sums, slice_threads>;
    __shared__ typename reduce::TempStorage storage;
    sums = reduce(storage).Sum(sums);
    if (threadIdx.x == 0) atomic_add(total, sums);
  }

  // Adds the window to the histogram. A thread takes one sum of its four features, and its
  // neighbours the next sums, so a warp's adds reach global memory in whole sectors.
  __device__ void flush(rowpart_sums *histogram) const {
    const rp_layout &layout = job_.batch.layout;
    int entries[lane_features] = {}, bins[lane_features] = {}, missing[lane_features] = {};
#pragma unroll
    for (int i = 0; i < lane_features; ++i) {
      const int feature = first_feature_of_lane() + i;
      if (!sums_feature(feature)) continue;
      entries[i] = layout.first_entry[feature];
      bins[i] = rp_bin_count(&layout, feature);
      missing[i] = rp_missing_code(&job_.matrix, feature);
    }
    for (int sum = threadIdx.x / row_lanes; sum < 2 * bounds_.bins;
         sum += slice_threads / row_lanes) {
      int64_t sums[lane_features] = {};
#pragma unroll
      for (int copy = 0; copy < copies; ++copy) {
        (&window()->gradient)[sum].drain((lane_id() + copy * row_lanes) % quads, sums);
      }
      const int bin = bounds_.first_bin + sum / 2;
#pragma unroll
      for (int i = 0; i < lane_features; ++i) {
        if (bin == missing[i] || bin >= bins[i]) continue;
        rowpart_sums &entry = histogram[entries[i] + bin];
        atomic_add(sum % 2 ? entry.hessian : entry.gradient, sums[i]);
      }
    }
  }

  const rp_histogram_job &job_;
  slice_bounds bounds_;
  unsigned long long *first_error_;
};

}  // namespace rp
