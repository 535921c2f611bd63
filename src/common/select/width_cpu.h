/* Code that is written once and compiled for each element width. A function marked RP_PER_WIDTH
 * takes the width in bytes first, and RP_WITH_WIDTH calls it with that as a constant. Inlined into
 * a function marked RP_FOR_AVX2, it is also compiled for the wider vectors. */
#ifndef RP_COMMON_WIDTH_CPU_H
#define RP_COMMON_WIDTH_CPU_H

#include "common/array/key.h"
#include "common/cpu/vectors_cpu.h"

#define RP_PER_WIDTH RP_ALWAYS_INLINE

#define RP_WITH_WIDTH(bytes, function, ...)  \
  ((bytes) == 4   ? function(4, __VA_ARGS__) \
   : (bytes) == 8 ? function(8, __VA_ARGS__) \
   : (bytes) == 2 ? function(2, __VA_ARGS__) \
                  : function(1, __VA_ARGS__))

static inline int rp_bit_width(uint64_t value) { return value ? 64 - __builtin_clzll(value) : 0; }

/* The caller's elements may be floats, which C would not otherwise let us read as integers. */
typedef uint16_t __attribute__((may_alias)) rp_bits16;
typedef uint32_t __attribute__((may_alias)) rp_bits32;
typedef uint64_t __attribute__((may_alias)) rp_bits64;

RP_PER_WIDTH uint64_t rp_load_bits(int bytes, const void *data, int64_t at) {
  switch (bytes) {
    case 1: return ((const uint8_t *)data)[at];
    case 2: return ((const rp_bits16 *)data)[at];
    case 4: return ((const rp_bits32 *)data)[at];
    default: return ((const rp_bits64 *)data)[at];
  }
}

RP_PER_WIDTH void rp_store_bits(int bytes, void *data, int64_t at, uint64_t bits) {
  switch (bytes) {
    case 1: ((uint8_t *)data)[at] = (uint8_t)bits; break;
    case 2: ((rp_bits16 *)data)[at] = (uint16_t)bits; break;
    case 4: ((rp_bits32 *)data)[at] = (uint32_t)bits; break;
    default: ((rp_bits64 *)data)[at] = bits;
  }
}

RP_PER_WIDTH uint64_t rp_key_of_bits(int bytes, rp_order order, uint64_t bits) {
  switch (bytes) {
    case 1: return rp_key8(order, (uint8_t)bits);
    case 2: return rp_key16(order, (uint16_t)bits);
    case 4: return rp_key32(order, (uint32_t)bits);
    default: return rp_key64(order, bits);
  }
}

#endif
