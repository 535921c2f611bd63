#include "common/cpu/lookup_cpu.h"

#include "common/cpu/compact_cpu.h"

static uint32_t bit_at(const uint32_t *set, uint32_t place) {
  return set[place / 32] >> place % 32 & 1;
}

static void append(uint32_t *bits, size_t at, uint32_t bit) {
  bits[at / 32] = (at % 32 ? bits[at / 32] : 0) | bit << at % 32;
}

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

/* These two do whole words, and return the number of elements in them. */

/* A shuffle picks from 16 bytes, so a byte's top bit chooses between the halves of the set. */
AVX2 static size_t look_up_bytes_avx2(uint32_t *bits, const uint8_t *bytes, size_t count,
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

/* One vector holds 256 bits of the set, in which 8 ids in a row are likely to lie. */
AVX2 static size_t look_up_rising_avx2(uint32_t *bits, const uint32_t *ids, size_t count,
                                       const uint32_t *set, uint32_t first) {
  const uint32_t last_word = (ids[count - 1] - first) / 32;
  const __m256i firsts = _mm256_set1_epi32((int)first), shift_mask = _mm256_set1_epi32(31);
  const size_t whole = count / 32 * 32;
  for (size_t at = 0; at < whole; at += 8) {
    rp_prefetch_ahead(ids + at);
    const uint32_t word = (ids[at] - first) / 32;
    uint32_t found = 0;
    if (__builtin_expect((ids[at + 7] - first) / 32 < word + 8 && word + 7 <= last_word, 1)) {
      const __m256i places =
          _mm256_sub_epi32(_mm256_loadu_si256((const __m256i *)(ids + at)), firsts);
      const __m256i words = _mm256_permutevar8x32_epi32(
          _mm256_loadu_si256((const __m256i *)(set + word)),
          _mm256_sub_epi32(_mm256_srli_epi32(places, 5), _mm256_set1_epi32((int)word)));
      const __m256i at_top = _mm256_sllv_epi32(words, _mm256_andnot_si256(places, shift_mask));
      found = (uint32_t)_mm256_movemask_ps(_mm256_castsi256_ps(at_top));
    } else {
      for (size_t i = 0; i < 8; ++i) found |= bit_at(set, ids[at + i] - first) << i;
    }
    ((uint8_t *)bits)[at / 8] = (uint8_t)found;
  }
  return whole;
}
#endif

void rp_look_up_bytes(uint32_t *bits, const uint8_t *bytes, size_t count,
                      const uint32_t set[RP_BYTE_SET_WORDS]) {
  size_t at = 0;
#if defined(__x86_64__)
  if (rp_has_vector_lookups()) at = look_up_bytes_avx2(bits, bytes, count, set);
#endif
  for (; at < count; ++at) append(bits, at, bit_at(set, bytes[at]));
}

void rp_look_up_rising(uint32_t *bits, const uint32_t *ids, size_t count, const uint32_t *set,
                       uint32_t first) {
  size_t at = 0;
#if defined(__x86_64__)
  if (count && rp_has_vector_lookups()) at = look_up_rising_avx2(bits, ids, count, set, first);
#endif
  for (; at < count; ++at) append(bits, at, bit_at(set, ids[at] - first));
}
