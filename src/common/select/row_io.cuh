// Reading a job's rows as keys, and writing its outputs. Kernels are instantiated by `Bits`, the
// unsigned integer as wide as an element.
#pragma once

#include <type_traits>

#include "common/cuda/warp.cuh"
#include "common/select/job.h"

namespace rp {

template <class Bits>
using key_type = std::conditional_t<sizeof(Bits) == 8, uint64_t, uint32_t>;

template <class Bits>
constexpr int key_bits = 8 * sizeof(Bits);

// Calls visit(Bits{}).
template <class Visit>
void with_bits(int64_t bytes, Visit visit) {
  switch (bytes) {
    case 1: return visit(uint8_t{});
    case 2: return visit(uint16_t{});
    case 4: return visit(uint32_t{});
    default: return visit(uint64_t{});
  }
}

template <class Visit>
void with_bits(const rp_job &job, Visit visit) {
  with_bits(job.order.bytes, visit);
}

template <class Bits>
__device__ __forceinline__ key_type<Bits> key_of(const rp_order &order, Bits element) {
  if constexpr (sizeof(Bits) == 1) return rp_key8(order, element);
  if constexpr (sizeof(Bits) == 2) return rp_key16(order, element);
  if constexpr (sizeof(Bits) == 8) return rp_key64(order, element);
  if constexpr (sizeof(Bits) == 4) {
    // rp_key32() in half the instructions: adding zero makes -0 into +0, and any NaN 0x7fffffff.
    if (!order.infinity) return element ^ uint32_t(order.flip);
    const uint32_t tidy = __float_as_uint(__fadd_rn(__uint_as_float(element), 0.f));
    const uint32_t negative = uint32_t(int32_t(tidy) >> 31);
    return ((tidy ^ (negative | 0x80000000u)) - negative) ^ uint32_t(order.flip);
  }
}

// Ragged offsets are checked by an earlier kernel, and must not be used if that latched an error.
__device__ __forceinline__ bool has_bad_offsets(const rp_job &job, rp_latch latch) {
  return job.rows.offsets.data && rp_is_latched(latch);
}

// What a warp loads at once: 32 * Items consecutive elements, item i of a lane being element
// first + lane + 32 * i. Plain coalesced loads reach full bandwidth, and need no alignment.
template <class Key, int Items>
struct stripe {
  static constexpr int length = warp_threads * Items;

  Key keys[Items];
  uint32_t real;  // bit i: item i is inside the row
  int64_t first;

  __device__ int64_t position(int item) const { return first + lane_id() + warp_threads * item; }

  // The mask of the real items whose key passes.
  template <class Test>
  __device__ uint32_t where(Test test) const {
    uint32_t mask = 0;
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (test(keys[i])) mask |= 1u << i;
    }
    return mask & real;
  }

  // The first of the lowest keys among some items.
  struct best_item {
    Key key;
    int item;
  };

  __device__ best_item best_of(uint32_t items) const {
    best_item best{~Key{0}, 0};
#pragma unroll
    for (int i = Items - 1; i >= 0; --i) {
      if ((items & 1u << i) && keys[i] <= best.key) best = {keys[i], i};
    }
    return best;
  }

  template <class Element>
  __device__ void load(const Element *row, int64_t stride, int64_t row_length, int64_t from) {
    first = from;
    if (stride == 1 && first + length <= row_length) {
      real = (1u << Items) - 1;
#pragma unroll
      for (int i = 0; i < Items; ++i) keys[i] = row[position(i)];
    } else {
      const int left = int(max(min(row_length - first, int64_t{length}), int64_t{0}));
      real = (1u << (left + warp_threads - 1 - lane_id()) / warp_threads) - 1;
      const Element *element = row + position(0) * stride;
      int64_t step = warp_threads * stride;
      asm volatile("" : "+l"(step));  // or its multiples are hoisted, into two registers each
#pragma unroll
      for (int i = 0; i < Items; ++i, element += step) keys[i] = real & 1u << i ? *element : 0;
    }
  }
};

template <class Bits>
struct row_reader {
  using key = key_type<Bits>;

  const Bits *elements;
  int64_t stride, length;
  const rp_order &order;

  __device__ row_reader(const rp_job &job, int64_t row)
      : elements(static_cast<const Bits *>(job.input.data) +
                 rp_input_start(&job.rows, &job.input, row)),
        stride(job.input.stride),
        length(rp_row_length(&job.rows, row)),
        order(job.order) {}

  __device__ Bits element(int64_t position) const { return elements[position * stride]; }

  template <int Items>
  __device__ stripe<key, Items> load(int64_t first) const {
    stripe<key, Items> loaded;
    loaded.load(elements, stride, length, first);
    const auto convert = [&] {
#pragma unroll
      for (key &item : loaded.keys) item = key_of(order, Bits(item));
    };
    order.infinity ? convert() : convert();  // each side keeps only its own kind of key
    return loaded;
  }

  // Starts a stripe on its way to L2, which costs no registers.
  template <int Items>
  __device__ void prefetch(int64_t first) const {
    const int64_t position = first + lane_id() * Items;
    if (stride == 1 && position < length)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(elements + position));
  }
};

__device__ __forceinline__ void store_integer(const rp_operand &to, int64_t at, uint64_t value) {
  if (to.bytes == 8) {
    static_cast<uint64_t *>(to.data)[at] = value;
  } else if (to.bytes == 4) {
    static_cast<uint32_t *>(to.data)[at] = uint32_t(value);
  } else if (to.bytes == 2) {
    static_cast<uint16_t *>(to.data)[at] = uint16_t(value);
  } else {
    static_cast<uint8_t *>(to.data)[at] = uint8_t(value);
  }
}

__device__ __forceinline__ uint64_t load_integer(const rp_operand &from, int64_t at) {
  return from.bytes == 8   ? static_cast<const uint64_t *>(from.data)[at]
         : from.bytes == 4 ? static_cast<const uint32_t *>(from.data)[at]
         : from.bytes == 2 ? static_cast<const uint16_t *>(from.data)[at]
                           : static_cast<const uint8_t *>(from.data)[at];
}

template <class Bits>
class row_writer {
 public:
  __device__ row_writer(const rp_job &job, int64_t row)
      : job_(job),
        input_(job, row),
        values_(rp_output_start(&job.rows, &job.values, row)),
        indices_(rp_output_start(&job.rows, &job.indices, row)),
        carried_(job.carried.data ? rp_input_start(&job.rows, &job.carried, row) : 0) {}

  // Output `place` is the input's element at `position`.
  __device__ void copy(int64_t place, int64_t position) const {
    if (job_.values.data) value(place) = input_.element(position);
    write_index(place, position);
  }

  // The same, given that element.
  __device__ void put(int64_t place, int64_t position, Bits element) const {
    if (job_.values.data) value(place) = element;
    write_index(place, position);
  }

  // The same, sparing the read wherever the element's key gives it back.
  __device__ void write(int64_t place, int64_t position, key_type<Bits> key) const {
    if (job_.values.data) {
      constexpr Bits sign = Bits{1} << (key_bits<Bits> - 1);
      Bits element = Bits(key ^ job_.order.flip);
      if (job_.order.infinity) {
        const bool zero_or_nan = element == sign || element == Bits(~Bits{0});
        element = zero_or_nan ? input_.element(position)
                              : Bits(element > sign ? element - sign : -element);
      }
      value(place) = element;
    }
    write_index(place, position);
  }

 private:
  __device__ Bits &value(int64_t place) const {
    return static_cast<Bits *>(job_.values.data)[values_ + place * job_.values.stride];
  }

  __device__ void write_index(int64_t place, int64_t position) const {
    if (!job_.indices.data) return;
    store_integer(job_.indices, indices_ + place * job_.indices.stride,
                  job_.carried.data
                      ? load_integer(job_.carried, carried_ + position * job_.carried.stride)
                      : position);
  }

  const rp_job &job_;
  row_reader<Bits> input_;
  int64_t values_, indices_, carried_;
};

}  // namespace rp
