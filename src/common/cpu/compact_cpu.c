#include "common/cpu/compact_cpu.h"

#include <string.h>

#include "common/cpu/vectors_cpu.h"

enum { LANES = 8 };

/* How far a compaction has got. `read` stays a multiple of LANES. */
typedef struct progress {
  size_t read, written;
} progress;

static unsigned eight_bits(const uint32_t *bits, size_t at, uint32_t flip) {
  return ((bits[at / 32] ^ flip) >> at % 32) & 0xff;
}

static inline size_t count_ones(const uint32_t *bits, size_t words) {
  size_t ones = 0;
  for (size_t word = 0; word < words; ++word) ones += (size_t)__builtin_popcount(bits[word]);
  return ones;
}

#if defined(__x86_64__)
/* For each 8-bit mask, the numbers of its set bits, a nibble each, lowest first. */
#define PUSH(mask, bit, later) ((later) << 4 * ((mask) >> (bit)&1) | (bit) * ((mask) >> (bit)&1))
#define SET_BITS(m) \
  PUSH(m, 0, PUSH(m, 1, PUSH(m, 2, PUSH(m, 3, PUSH(m, 4, PUSH(m, 5, PUSH(m, 6, PUSH(m, 7, 0u))))))))
#define MASKS_4(m) SET_BITS(m), SET_BITS((m) + 1), SET_BITS((m) + 2), SET_BITS((m) + 3)
#define MASKS_16(m) MASKS_4(m), MASKS_4((m) + 4), MASKS_4((m) + 8), MASKS_4((m) + 12)
#define MASKS_64(m) MASKS_16(m), MASKS_16((m) + 16), MASKS_16((m) + 32), MASKS_16((m) + 48)
static const uint32_t set_bits[256] = {MASKS_64(0), MASKS_64(64), MASKS_64(128), MASKS_64(192)};

RP_FOR_AVX2 static size_t count_ones_avx2(const uint32_t *bits, size_t words) {
  return count_ones(bits, words); /* with an instruction, where the baseline calls a function */
}

/* A shuffle picks from 16 bytes, so a byte's top bit chooses between the halves of the set. */
RP_FOR_AVX2 static size_t pack_members_avx2(uint32_t *bits, const uint8_t *bytes, size_t count,
                                            const uint32_t *set) {
  const __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set));
  const __m256i high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set + 1));
  const __m256i powers = _mm256_set1_epi64x((int64_t)0x8040201008040201);
  const __m256i nibble = _mm256_set1_epi8(15);
  size_t at = 0;
  for (; at + 32 <= count; at += 32) {
    rp_prefetch_ahead(bytes + at);
    const __m256i codes = _mm256_loadu_si256((const __m256i *)(bytes + at));
    const __m256i place = _mm256_and_si256(_mm256_srli_epi16(codes, 3), nibble);
    const __m256i members = _mm256_blendv_epi8(_mm256_shuffle_epi8(low, place),
                                               _mm256_shuffle_epi8(high, place), codes);
    const __m256i bit = _mm256_shuffle_epi8(powers, _mm256_and_si256(codes, nibble));
    bits[at / 32] =
        (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_and_si256(members, bit), bit));
  }
  return at;
}

/* The lanes of the mask's set bits come first. A permutation ignores the higher nibbles. */
RP_FOR_AVX2 static __m256i lanes_of(uint8_t mask) {
  const __m256i nibbles = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
  return _mm256_srlv_epi32(_mm256_set1_epi32((int)set_bits[mask]), nibbles);
}

RP_FOR_AVX2 static void store_kept(uint32_t *to, const uint32_t *from, uint8_t mask) {
  const __m256i elements = _mm256_loadu_si256((const __m256i *)from);
  _mm256_storeu_si256((__m256i *)to, _mm256_permutevar8x32_epi32(elements, lanes_of(mask)));
}

/* Each store is a whole vector, so these stop while fewer than LANES elements are still to come. */
RP_FOR_AVX2 static progress compact_avx2(progress at, uint32_t *to, size_t count,
                                         const uint32_t *from, const uint32_t *bits,
                                         uint32_t flip) {
  for (; at.written + LANES <= count; at.read += LANES) {
    const uint8_t mask = (uint8_t)(((const uint8_t *)bits)[at.read / LANES] ^ flip);
    if (from) {
      store_kept(to + at.written, from + at.read, mask);
    } else {
      const __m256i lanes = _mm256_and_si256(lanes_of(mask), _mm256_set1_epi32(LANES - 1));
      _mm256_storeu_si256((__m256i *)(to + at.written),
                          _mm256_or_si256(_mm256_set1_epi32((int)at.read), lanes));
    }
    at.written += (size_t)__builtin_popcount(mask);
  }
  return at;
}

/* Both sides from one read. `at` is the progress of the ones. */
RP_FOR_AVX2 static progress split_avx2(progress at, uint32_t *ones, uint32_t *zeros, size_t count,
                                       size_t one_count, const uint32_t *from,
                                       const uint32_t *bits) {
  for (; at.written + LANES <= one_count && at.read - at.written + LANES <= count - one_count;
       at.read += LANES) {
    const uint8_t mask = ((const uint8_t *)bits)[at.read / LANES];
    uint32_t *one = ones + at.written, *zero = zeros + (at.read - at.written);
    rp_prefetch_ahead(from + at.read);
    rp_prefetch_ahead(one);
    rp_prefetch_ahead(zero);
    store_kept(one, from + at.read, mask);
    store_kept(zero, from + at.read, (uint8_t)~mask);
    at.written += (size_t)__builtin_popcount(mask);
  }
  return at;
}

/* The same, 16 at a time. It compresses in a register: straight to memory is very slow on AMD. */
__attribute__((target("avx512f,popcnt"))) static progress split_avx512(
    uint32_t *ones, uint32_t *zeros, size_t count, size_t one_count, const uint32_t *from,
    const uint32_t *bits) {
  progress at = {0, 0};
  for (; at.written + 16 <= one_count && at.read - at.written + 16 <= count - one_count;
       at.read += 16) {
    uint16_t mask;
    memcpy(&mask, (const uint8_t *)bits + at.read / 8, sizeof mask);
    uint32_t *one = ones + at.written, *zero = zeros + (at.read - at.written);
    rp_prefetch_ahead(from + at.read);
    rp_prefetch_ahead(one);
    rp_prefetch_ahead(zero);
    const __m512i elements = _mm512_loadu_si512(from + at.read);
    _mm512_storeu_si512(one, _mm512_mask_compress_epi32(elements, mask, elements));
    _mm512_storeu_si512(zero, _mm512_mask_compress_epi32(elements, (uint16_t)~mask, elements));
    at.written += (size_t)__builtin_popcount(mask);
  }
  return at;
}
#endif

size_t rp_count_ones(const uint32_t *bits, size_t words) {
#if defined(__x86_64__)
  if (rp_has_avx2()) return count_ones_avx2(bits, words);
#endif
  return count_ones(bits, words);
}

void rp_pack_flags(uint32_t *bits, const uint8_t *flags, size_t count) {
  size_t at = 0;
#if defined(__x86_64__)
  for (; at + 32 <= count; at += 32) {
    const __m128i *halves = (const __m128i *)(flags + at), zero = _mm_setzero_si128();
    const uint32_t low = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(halves), zero));
    const uint32_t high =
        (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(halves + 1), zero));
    bits[at / 32] = ~(high << 16 | low);
  }
#endif
  for (; at < count; ++at) {
    if (at % 32 == 0) bits[at / 32] = 0;
    bits[at / 32] |= (uint32_t)(flags[at] != 0) << at % 32;
  }
}

size_t rp_pack_members(uint32_t *bits, const uint8_t *bytes, size_t count, const uint32_t *set) {
#if defined(__x86_64__)
  if (rp_has_avx2()) return pack_members_avx2(bits, bytes, count, set);
#endif
  (void)bits, (void)bytes, (void)count, (void)set;
  return 0;
}

/* Keeps the elements whose bit is `wanted`. With no `from`, each element is its own index. */
static void compact_rest(progress at, uint32_t *to, size_t count, const uint32_t *from,
                         const uint32_t *bits, bool wanted) {
  const uint32_t flip = wanted ? 0 : ~0u;
#if defined(__x86_64__)
  if (rp_has_avx2()) at = compact_avx2(at, to, count, from, bits, flip);
#endif
  for (; at.written < count; at.read += LANES) {
    for (unsigned mask = eight_bits(bits, at.read, flip); mask && at.written < count;
         mask &= mask - 1) {
      const size_t index = at.read + (size_t)__builtin_ctz(mask);
      to[at.written++] = from ? from[index] : (uint32_t)index;
    }
  }
}

void rp_list_ones(uint32_t *indices, size_t count, const uint32_t *bits) {
  compact_rest((progress){0, 0}, indices, count, NULL, bits, true);
}

void rp_split_by_bits(uint32_t *ones, uint32_t *zeros, size_t count, size_t one_count,
                      const uint32_t *from, const uint32_t *bits) {
  progress at = {0, 0};
#if defined(__x86_64__)
  /* VBMI2 marks the processors that do not slow their clock much for 512-bit vectors. */
  if (__builtin_cpu_supports("avx512vbmi2"))
    at = split_avx512(ones, zeros, count, one_count, from, bits);
  if (rp_has_avx2()) at = split_avx2(at, ones, zeros, count, one_count, from, bits);
#endif
  compact_rest(at, ones, one_count, from, bits, true);
  compact_rest((progress){at.read, at.read - at.written}, zeros, count - one_count, from, bits,
               false);
}
