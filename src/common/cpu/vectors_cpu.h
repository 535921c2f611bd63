/* What the CPU's vectorised loops share. */
#ifndef RP_COMMON_VECTORS_CPU_H
#define RP_COMMON_VECTORS_CPU_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* For a function that is to be compiled anew for each caller's constants or instruction set. */
#define RP_ALWAYS_INLINE static inline __attribute__((always_inline))

/* A function marked RP_FOR_AVX2 may be called only if rp_has_avx2(). */
#if defined(__x86_64__)
#include <immintrin.h>
#define RP_FOR_AVX2 __attribute__((target("avx2,bmi,popcnt")))

static inline bool rp_has_avx2(void) {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("popcnt");
}
#else
#define RP_FOR_AVX2

static inline bool rp_has_avx2(void) { return false; }
#endif

typedef int8_t rp_byte_flags __attribute__((vector_size(16))); /* each is 0 or -1 */

/* A bit for each lane. */
static inline uint32_t rp_bits_of_flags(rp_byte_flags flags) {
#if defined(__x86_64__)
  return (uint32_t)_mm_movemask_epi8((__m128i)flags);
#else
  typedef uint64_t words __attribute__((vector_size(16)));
  const words bits = (words)flags & 0x8040201008040201;
  return (uint32_t)(bits[0] * 0x0101010101010101 >> 56 | bits[1] * 0x0101010101010101 >> 56 << 8);
#endif
}

static inline uint64_t rp_bits_of_64_flags(const uint8_t *flags) {
  uint64_t bits = 0;
  for (int at = 0; at < 64; at += 16) {
    rp_byte_flags some;
    memcpy(&some, flags + at, sizeof some);
    bits |= (uint64_t)rp_bits_of_flags(some) << at;
  }
  return bits;
}

#endif
