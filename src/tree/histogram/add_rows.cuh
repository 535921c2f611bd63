// The inner loop of a dense histogram: one block adds rows to its window. slice.cuh has the terms.
//
// Shared memory adds only 32 bits at a time, so a gradient and a hessian take two *words* each.
// A lane takes one or two octets of one row, and makes 32 adds for each: four words of eight
// features. Word w of place p lives in bank 4p + w, whatever the bin. In step s, lane l adds to
// bank s ^ l, so no two lanes ever meet in a bank, and they need to know nothing of each other:
//
//                  lane 0    1     2     3     4     5   ...   31
//     step 0         0.0   0.1   0.2   0.3   1.0   1.1        7.3        as place.word
//     step 1         0.1   0.0   0.3   0.2   1.1   1.0        7.2
//     step 4         1.0   1.1   1.2   1.3   0.0   0.1        6.3
//
// No add needs its result. The missing code is added like any other, and so is whatever
// stands in the place of a masked feature. Those cells are never flushed.
#pragma once

#include "tree/histogram/banded_slots.cuh"
#include "tree/histogram/loaders.cuh"
#include "tree/scale/sums.cuh"

namespace rp {

// Such a value is rare, and is left out of the window.
__device__ inline bool is_wide(rowpart_sums value) {
  return value.gradient != int32_t(value.gradient) || value.hessian != int32_t(value.hessian);
}

// A value's four words, in the order that this lane adds them.
struct lane_words {
  uint32_t by_step[4];

  __device__ explicit lane_words(rowpart_sums value) {
    const bool swaps_sums = lane_id() & 2, swaps_words = lane_id() & 1;
    const int32_t gradient = int32_t(value.gradient), hessian = int32_t(value.hessian);
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int32_t sum = swaps_sums == i ? gradient : hessian;
      by_step[2 * i] = swaps_words ? sum >> 16 : sum & 0xffff;
      by_step[2 * i + 1] = swaps_words ? sum & 0xffff : sum >> 16;
    }
  }
};

// An octet's codes in the order that this lane adds them: code i is that of place i ^ (lane / 4).
template <class Bin>
__device__ void order_codes(uint4 words, int octet, uint32_t (&codes)[octet_features]) {
  const uint32_t turn = lane_id() / 4;
  if constexpr (sizeof(Bin) == 1) {
    const uint32_t low = octet ? words.z : words.x, high = octet ? words.w : words.y;
    const uint32_t selector = 0x3210 ^ turn * 0x1111;
    const uint32_t turned[] = {__byte_perm(low, high, selector),
                               __byte_perm(low, high, selector ^ 0x4444)};
#pragma unroll
    for (int i = 0; i < octet_features; ++i)
      codes[i] = __byte_perm(turned[i / 4], 0, 0x4440 + i % 4);
  } else {
    if (turn & 4) words = {words.z, words.w, words.x, words.y};
    const uint32_t selector = 0x3210 ^ turn % 4 * 0x2222;
    const uint32_t turned[] = {
        __byte_perm(words.x, words.y, selector), __byte_perm(words.x, words.y, selector ^ 0x4444),
        __byte_perm(words.z, words.w, selector), __byte_perm(words.z, words.w, selector ^ 0x4444)};
#pragma unroll
    for (int i = 0; i < octet_features; ++i)
      codes[i] = i % 2 ? turned[i / 2] >> 16 : turned[i / 2] & 0xffff;
  }
}

// `lane_address` is that of the lane's own bank in the octet's bin 0, within shared memory.
template <class Bin>
__device__ void add_octet(uint4 words, int octet, const lane_words &value, uint32_t lane_address,
                          uint32_t window_bins) {
  uint32_t codes[octet_features];
  order_codes<Bin>(words, octet, codes);
#pragma unroll
  for (int i = 0; i < octet_features; ++i) {
    const uint32_t bin = sizeof(Bin) == 1 ? codes[i] : min(codes[i], window_bins);
    const uint32_t address = bin * window_bin_bytes + lane_address;
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      // atomicAdd() would take one more instruction, to make a pointer.
      asm volatile("red.shared.add.u32 [%0], %1;" ::"r"(address ^ (4 * i + word) * 4),
                   "r"(value.by_step[word])
                   : "memory");
    }
  }
}

// Whether any of the codes from `place` on is neither in the window nor missing.
template <class Bin, int Octets>
__device__ bool has_stray_code(const slice<Bin> &features, int place, uint4 words) {
  const uint32_t codes[] = {words.x, words.y, words.z, words.w};
  const auto *last = reinterpret_cast<const uint32_t *>(features.last_in_window + place);
  const auto *ignored = reinterpret_cast<const uint32_t *>(features.ignored + place);
  uint32_t strays = 0;
#pragma unroll
  for (int i = 0; i < Octets * octet_features * int(sizeof(Bin)) / 4; ++i) {
    strays |= sizeof(Bin) == 1 ? __vcmpgtu4(codes[i], last[i]) & __vcmpne4(codes[i], ignored[i])
                               : __vcmpgtu2(codes[i], last[i]) & __vcmpne2(codes[i], ignored[i]);
  }
  return strays;
}

template <class Loader, class Bin, class Leftover>
__device__ void add_rows_with(const rp_histogram_job &job, const slice<Bin> &features, int plane,
                              const banded_slots &slots, Leftover leftover) {
  if (threadIdx.x >= most_octets * uint64_t{slots.leaf.count}) return;  // at once, for a small leaf
  const int row_lanes = ceil_div(features.octets, Loader::octets);
  const uint32_t rows_at_once = blockDim.x / row_lanes;
  const int octet = threadIdx.x % row_lanes * Loader::octets;
  const bool has_second_octet = Loader::octets > 1 && octet + 1 < features.octets;
  const bool checks_codes = features.checks_codes;
  const uint32_t window_bins = sizeof(Bin) == 1 ? window_shape::byte_codes : features.window_bins;
  const uint32_t octet_bytes = (window_bins + 1) * window_bin_bytes;
  const uint32_t lane_address =
      uint32_t(__cvta_generic_to_shared(window())) + octet * octet_bytes + 4 * lane_id();
  const uint32_t count = slots.count();
  uint32_t nth = threadIdx.x / row_lanes;
  if (nth >= min(count, rows_at_once)) return;

  const Loader code_source(job, features, octet);
  const pair_loader pair_source(job, plane);
  const rp_factors to_fixed = rp_plane_to_fixed(&job.batch, plane);
  const uint32_t *ids = rowpart_leaf_rows(&job.source.tree, slots.leaf);
  const uint32_t id_to_row = ids ? -job.source.tree.root->base_row : slots.leaf.begin;
  const auto id_of = [&, slot_of = slots.numbering()](uint32_t i) {
    const uint32_t slot = slot_of(min(i, count - 1));
    return ids ? ids[slot] : slot;
  };

  // Three rows are under way: one is added, the next one's codes are fetched, and the third's id.
  uint32_t next_row = id_of(nth) + id_to_row, third_id = id_of(nth + rows_at_once);
  typename Loader::fetched next_codes{};
  code_source.fetch(next_row, next_codes);
  rowpart_pair next_pair = pair_source.fetch(next_row);
  while (nth < count) {
    const uint32_t row = next_row;
    const uint4 codes = code_source.unpack(next_codes);
    rowpart_sums value;
    const bool fits = rp_to_fixed(next_pair, to_fixed, &value);
    nth += rows_at_once;
    next_row = third_id + id_to_row;
    third_id = id_of(nth + rows_at_once);
    if (nth < count) {
      code_source.fetch(next_row, next_codes);
      next_pair = pair_source.fetch(next_row);
    }
    const lane_words words(is_wide(value) ? rowpart_sums{} : value);
    const int place = octet * octet_features;
    if (!fits || is_wide(value) ||
        (checks_codes && has_stray_code<Bin, Loader::octets>(features, place, codes))) {
      leftover(row, place, place + Loader::octets * octet_features);
    }
    add_octet<Bin>(codes, 0, words, lane_address, window_bins);
    if (has_second_octet) add_octet<Bin>(codes, 1, words, lane_address + octet_bytes, window_bins);
  }
}

// Calls leftover(row, first place, end place) if the row's pair is bad or wide, or one of those
// places has a code that is bad or past the window.
template <class Bin, class Leftover>
__device__ void add_rows(const rp_histogram_job &job, const slice<Bin> &features, int plane,
                         const banded_slots &slots, Leftover leftover) {
  return features.is_gathered
             ? add_rows_with<code_loader<Bin>>(job, features, plane, slots, leftover)
             : add_rows_with<word_loader<Bin>>(job, features, plane, slots, leftover);
}

}  // namespace rp
