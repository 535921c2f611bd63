// Block select's filter for 8 and 16-bit elements. It loads 16 bytes at a time, and compares two
// elements in each instruction, without making their keys.
//
// With the sign bit of a float flipped, and all bits of a negative one, the codes run
//
//   -NaN  -inf ... -0  +0 ... +inf  +NaN
//
// Read as a ring, the NaNs are neighbours and so are the zeros. So the elements whose key is at
// most some bound are one arc of that ring, which a subtraction and a comparison test.
#pragma once

#include "common/select/row_io.cuh"

namespace rp {

template <class Bits>
class packed_filter {
  static_assert(sizeof(Bits) <= 2);
  static constexpr int chunk = sizeof(uint4) / sizeof(Bits);
  static constexpr uint32_t sign = 1u << (key_bits<Bits> - 1), highest = 2 * sign - 1;

 public:
  static constexpr int items = 32, chunks = items / chunk;

  // Where in its warp's stripe the element is that a bit of a lane's mask stands for.
  __device__ static int offset(uint32_t item) { return offset_of_nth(item % 16 * 2 + item / 16); }

  // How far before a position a stripe must start, for its loads to be aligned.
  __device__ static int misalignment(const row_reader<Bits> &row, int64_t position) {
    return int(reinterpret_cast<uintptr_t>(row.elements + position) / sizeof(Bits) % chunk);
  }

  // The mask of a lane's items whose key is at most `bound`, from `begin` to the row's length.
  __device__ static uint32_t passing(const row_reader<Bits> &row, int64_t begin, int64_t first,
                                     uint32_t bound) {
    const bool descends = row.order.flip & 1;
    if (row.order.infinity && !descends && bound < sign - row.order.infinity) return 0;  // no arc
    constexpr int64_t length = warp_threads * items;
    const int from = int(max(begin - first, int64_t{0})), to = int(min(row.length - first, length));
    uint4 loaded[chunks];
    uint32_t whole = ~0u;
    const auto load = [&](int c) {
      return *reinterpret_cast<const uint4 *>(row.elements + first + offset_of_nth(c * chunk));
    };
    if (row.stride == 1 && from == 0 && to == length) {
#pragma unroll
      for (int c = 0; c < chunks; ++c) loaded[c] = load(c);
    } else {
#pragma unroll
      for (int c = 0; c < chunks; ++c) {
        const int at = offset_of_nth(c * chunk);
        const bool is_whole = row.stride == 1 && at >= from && at + chunk <= to;
        loaded[c] = is_whole ? load(c) : uint4{};
        if (!is_whole) whole &= ~(twice((1u << chunk / 2) - 1) << c * chunk / 2);
      }
    }

    const arc passes = arc_for(row.order, descends, min(bound, highest));
    uint32_t magnitudes = row.order.infinity ? twice(0x7fff) : 0, fails = 0;
    asm volatile("" : "+r"(magnitudes));  // or each use is a choice again
#pragma unroll
    for (int nth = 0; nth < items; nth += 2) {
      const uint4 &words = loaded[nth / chunk];
      const int byte = nth % chunk * sizeof(Bits);
      uint32_t two = byte < 4 ? words.x : byte < 8 ? words.y : byte < 12 ? words.z : words.w;
      if constexpr (sizeof(Bits) == 1) {
        two = __byte_perm(two, 0, byte % 4 ? 0x3424 : 0x1404);  // each into the top of a half
      } else {
        two ^= signs_of_halves(two) & magnitudes;
      }
      const uint32_t beyond = __viaddmax_u16x2(two, passes.to_zero, passes.width);
      fails += __viaddmin_u16x2(beyond, passes.minus_width, twice(1)) << nth / 2;
    }
    uint32_t mask = ~fails & whole;

    // The ends of a row, and strided rows.
    if (whole == ~0u) return mask;
#pragma unroll 1
    for (int start = 0; start < items; start += chunk) {
      const int at = offset_of_nth(start);
      if (whole >> start / 2 & 1 || at >= to) continue;
#pragma unroll 4
      for (int i = 0; i < chunk; ++i) {
        if (at + i >= from && at + i < to &&
            key_of(row.order, row.element(first + at + i)) <= bound)
          mask |= 1u << ((start + i) / 2 + i % 2 * 16);
      }
    }
    return mask;
  }

 private:
  // In both halves of a word: what takes the arc's first code to 0, and where its last then is.
  struct arc {
    uint32_t to_zero, width, minus_width;
  };

  __device__ static uint32_t twice(uint32_t half) { return (half & 0xffff) * 0x10001; }

  // A lane has 16 bytes of each 512.
  __device__ static int offset_of_nth(uint32_t nth) {
    return (nth / chunk * warp_threads + lane_id()) * chunk + nth % chunk;
  }

  __device__ static uint32_t signs_of_halves(uint32_t word) {
    uint32_t signs;
    asm("prmt.b32 %0, %1, 0, 0xbb99;" : "=r"(signs) : "r"(word));
    return signs;
  }

  __device__ static arc arc_for(const rp_order &order, bool descends, uint32_t bound) {
    // The ends, as keys of the rising order. Flipping a signed integer's top bit is adding to it.
    int low = descends ? highest - bound : 0, high = descends ? highest : bound;
    uint32_t top_bit = (uint32_t(order.flip) ^ (descends ? highest : 0)) & sign;
    if (order.infinity) {
      // A negative float's code is one below its key, which leaves room for -0.
      const int least = sign - uint32_t(order.infinity), greatest = sign + uint32_t(order.infinity);
      const int last_nan = highest + least - 1;  // past the end of the ring
      low = min(max(low, least), greatest + 1);
      low -= low <= int(sign);
      high = high == int(highest) ? last_nan : min(high, greatest);
      high -= high < int(sign);
      top_bit = sign;
    }
    constexpr int to_top = 16 - key_bits<Bits>;
    const uint32_t width = uint32_t(high - low) << to_top;
    return {twice((top_bit - low) << to_top), twice(width), twice(-width)};
  }
};

}  // namespace rp
