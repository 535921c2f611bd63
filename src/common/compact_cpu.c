#include "common/compact_cpu.h"

enum { LANES = 8 };

/* How far a compaction has got. `read` stays a multiple of LANES. */
typedef struct progress {
  size_t read, written;
} progress;

static unsigned eight_bits(const uint32_t *bits, size_t at, uint32_t flip) {
  return ((bits[at / 32] ^ flip) >> at % 32) & 0xff;
}

#if defined(__x86_64__)
#include <immintrin.h>

/* For each 8-bit mask, the numbers of its set bits, a nibble each, lowest first. */
#define PUSH(mask, bit, later) ((later) << 4 * ((mask) >> (bit)&1) | (bit) * ((mask) >> (bit)&1))
#define SET_BITS(m) \
  PUSH(m, 0, PUSH(m, 1, PUSH(m, 2, PUSH(m, 3, PUSH(m, 4, PUSH(m, 5, PUSH(m, 6, PUSH(m, 7, 0u))))))))
#define MASKS_4(m) SET_BITS(m), SET_BITS((m) + 1), SET_BITS((m) + 2), SET_BITS((m) + 3)
#define MASKS_16(m) MASKS_4(m), MASKS_4((m) + 4), MASKS_4((m) + 8), MASKS_4((m) + 12)
#define MASKS_64(m) MASKS_16(m), MASKS_16((m) + 16), MASKS_16((m) + 32), MASKS_16((m) + 48)
static const uint32_t set_bits[256] = {MASKS_64(0), MASKS_64(64), MASKS_64(128), MASKS_64(192)};

/* Each store is a whole vector, so this stops while fewer than LANES elements are still to come. */
__attribute__((target("avx2,popcnt"))) static progress compact_avx2(uint32_t *to, size_t count,
                                                                    const uint32_t *from,
                                                                    const uint32_t *bits,
                                                                    uint32_t flip) {
  const __m256i nibbles = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
  progress at = {0, 0};
  for (; at.written + LANES <= count; at.read += LANES) {
    const uint8_t mask = (uint8_t)(((const uint8_t *)bits)[at.read / LANES] ^ flip);
    const __m256i lanes = _mm256_srlv_epi32(_mm256_set1_epi32((int)set_bits[mask]), nibbles);
    const __m256i kept =
        from ? _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i *)(from + at.read)),
                                           lanes)
             : _mm256_or_si256(_mm256_set1_epi32((int)at.read),
                               _mm256_and_si256(lanes, _mm256_set1_epi32(LANES - 1)));
    _mm256_storeu_si256((__m256i *)(to + at.written), kept);
    at.written += (size_t)__builtin_popcount(mask);
  }
  return at;
}
#endif

void rp_compact(uint32_t *to, size_t count, const uint32_t *from, const uint32_t *bits,
                bool wanted) {
  const uint32_t flip = wanted ? 0 : ~0u;
  progress at = {0, 0};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) at = compact_avx2(to, count, from, bits, flip);
#endif
  for (; at.written < count; at.read += LANES) {
    for (unsigned mask = eight_bits(bits, at.read, flip); mask && at.written < count;
         mask &= mask - 1) {
      const size_t index = at.read + (size_t)__builtin_ctz(mask);
      to[at.written++] = from ? from[index] : (uint32_t)index;
    }
  }
}
