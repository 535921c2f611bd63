// How a lane reads its codes of a row. fetch() only starts the loads, and unpack() waits for them,
// so that other work can go between the two.
#pragma once

#include "tree/histogram/slice.cuh"

namespace rp {

// See `streams_rows` of the job.
template <class T>
__device__ T load(const T *address, bool streams) {
  return streams ? __ldcs(address) : __ldg(address);
}

// 16 bytes of a row, wherever they start: from one aligned load, or two.
template <class Bin>
class word_loader {
 public:
  static constexpr int bytes = sizeof(uint4), octets = bytes / (octet_features * sizeof(Bin));

  struct fetched {
    uint4 low, high;
    uint32_t offset;
  };

  __device__ word_loader(const rp_histogram_job &job, const slice<Bin> &features, int octet)
      : stride_(uint32_t(job.matrix.row_stride * sizeof(Bin))), streams_(job.streams_rows) {
    const rowpart_matrix &matrix = job.matrix;
    const int first = features.first_feature + octet * octet_features;
    const int codes = min(int(matrix.features) - first, (features.octets - octet) * octet_features);
    first_byte_ = static_cast<const uint8_t *>(matrix.elements) + first * sizeof(Bin);
    needed_bytes_ = min(codes * int(sizeof(Bin)), bytes);
    inner_rows_ = stride_ ? uint32_t(std::clamp<int64_t>(matrix.rows - 2 * edge_rows(), 0,
                                                         UINT32_MAX - edge_rows()))
                          : 0;
    first_inner_row_ = edge_rows();
  }

  __device__ void fetch(uint32_t row, fetched &into) const {
    const uint8_t *start = first_byte_ + uint64_t{row} * stride_;
    if (row - first_inner_row_ >= inner_rows_) {
      into.low = load_bytes(start);
      into.offset = 0;
      return;
    }
    into.offset = uintptr_t(start) % bytes;
    const auto *whole = reinterpret_cast<const uint4 *>(uintptr_t(start) / bytes * bytes);
    into.low = load(whole, streams_);
    if (into.offset + needed_bytes_ > bytes) into.high = __ldg(whole + 1);
  }

  __device__ static uint4 unpack(const fetched &from) {
    if (from.offset == 0) return from.low;
    uint32_t words[] = {from.low.x,  from.low.y,  from.low.z,  from.low.w,
                        from.high.x, from.high.y, from.high.z, from.high.w};
#pragma unroll
    for (int i = 0; i < 6; ++i) words[i] = from.offset & 8 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i < 5; ++i) words[i] = from.offset & 4 ? words[i + 1] : words[i];
    const auto word = [&](int i) {
      return __funnelshift_r(words[i], words[i + 1], 8 * from.offset);
    };
    return {word(0), word(1), word(2), word(3)};
  }

 private:
  // In this many rows at each end, an aligned load might reach outside the matrix.
  __device__ uint32_t edge_rows() const { return ceil_div(2u * bytes, max(stride_, 1u)); }

  __device__ uint4 load_bytes(const uint8_t *start) const {
    unsigned __int128 all = 0;
#pragma unroll 1
    for (int i = needed_bytes_; i-- > 0;) all = all << 8 | start[i];
    return {uint32_t(all), uint32_t(all >> 32), uint32_t(all >> 64), uint32_t(all >> 96)};
  }

  const uint8_t *first_byte_;
  uint32_t stride_, first_inner_row_, inner_rows_;
  int needed_bytes_;
  bool streams_;
};

// One octet of a gathered slice, a code at a time. There are too few registers to fetch ahead.
template <class Bin>
class code_loader {
 public:
  static constexpr int octets = 1;

  using fetched = uint32_t;  // the row

  __device__ code_loader(const rp_histogram_job &, const slice<Bin> &features, int octet)
      : slice_(features), features_(features.features + octet * octet_features) {}

  __device__ void fetch(uint32_t row, fetched &into) const { into = row; }

  __device__ uint4 unpack(fetched row) const {
    constexpr int per_word = sizeof(uint32_t) / sizeof(Bin);
    const Bin *cells = slice_.elements + row * slice_.row_stride;
    uint32_t words[4] = {};
#pragma unroll
    for (int i = 0; i < octet_features; ++i) {
      const int feature = features_[i];
      const uint32_t code =
          feature == no_feature ? 0 : __ldg(cells + uint32_t(feature) * slice_.feature_stride);
      words[i / per_word] += code << (i % per_word * 8 * sizeof(Bin));
    }
    return {words[0], words[1], words[2], words[3]};
  }

 private:
  const slice<Bin> &slice_;
  const int *features_;
};

// A plane's pair of a row: in one load, if it is stored and aligned.
class pair_loader {
 public:
  __device__ pair_loader(const rp_histogram_job &job, int plane)
      : gradients_(job.source.gradients), plane_(plane), streams_(job.streams_rows) {
    const rowpart_gradients &gradients = gradients_;
    const bool is_stored = !gradients.classes && plane < gradients.outputs;
    const bool suits =
        uintptr_t(gradients.pairs) % sizeof(float2) == 0 && gradients.row_stride >> 31 == 0;
    if (is_stored && suits)
      stored_ = reinterpret_cast<const float2 *>(gradients.pairs) + plane * gradients.output_stride;
  }

  __device__ rowpart_pair fetch(uint32_t row) const {
    if (!stored_) return rp_pair_of(&gradients_, row, plane_);
    const float2 pair = load(stored_ + uint64_t{row} * uint32_t(gradients_.row_stride), streams_);
    return {pair.x, pair.y};
  }

 private:
  const rowpart_gradients &gradients_;
  int plane_;
  bool streams_;
  const float2 *stored_ = nullptr;
};

}  // namespace rp
