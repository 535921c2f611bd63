/* Finding the elements of a tile whose keys lie in a range: the loop in which top-k and partition
 * spend their time. It is plain C that compilers vectorize, built twice: for contiguous rows on a
 * processor with AVX2, and for any stride on any processor. */
#include "common/row_cpu.h"
#include "common/width_cpu.h"

enum { WORD_BITS = 64, TILE_WORDS = RP_TILE / WORD_BITS };

/* In the key's own width, so that a vector holds as many keys as it can. */
RP_PER_WIDTH bool is_within(int bytes, uint64_t key, uint64_t low, uint64_t extent) {
  switch (bytes) {
    case 1: return (uint8_t)(key - low) <= (uint8_t)extent;
    case 2: return (uint16_t)(key - low) <= (uint16_t)extent;
    case 4: return (uint32_t)(key - low) <= (uint32_t)extent;
    default: return key - low <= extent;
  }
}

/* A byte of 0 or 1 for each element, and zeros to fill the last word. */
RP_PER_WIDTH void flag_tile(int bytes, const rp_row *row, int64_t stride, rp_span tile,
                            rp_key_range range, uint8_t *restrict flags) {
  const uint64_t top_key = UINT64_MAX >> (64 - 8 * bytes);
  const uint64_t extent = (range.high < top_key ? range.high : top_key) - range.low;
  const char *first =
      (const char *)row->input.data + (row->input.start + tile.begin * stride) * bytes;
  const rp_order order = row->order;
  const int64_t count = range.low <= top_key ? tile.end - tile.begin : 0;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t key = rp_key_of_bits(bytes, order, rp_load_bits(bytes, first, i * stride));
    flags[i] = is_within(bytes, key, range.low, extent);
  }
  memset(flags + count, 0, ((tile.end - tile.begin + WORD_BITS - 1) & -WORD_BITS) - count);
}

static int words_in(rp_span tile) {
  return (int)(tile.end - tile.begin + WORD_BITS - 1) / WORD_BITS;
}

static void mark_portably(const rp_row *row, rp_span tile, rp_key_range range, uint64_t *marks) {
  uint8_t flags[RP_TILE];
  RP_WITH_WIDTH(row->input.bytes, flag_tile, row, row->input.stride, tile, range, flags);
  for (int word = 0; word < words_in(tile); ++word) {
    uint64_t bits = 0;
    for (int bit = 0; bit < WORD_BITS; ++bit)
      bits |= (uint64_t)flags[word * WORD_BITS + bit] << bit;
    marks[word] = bits;
  }
}

#if defined(__x86_64__)
#include <immintrin.h>

__attribute__((target("avx2"))) static uint64_t pack_32_flags(const uint8_t *flags) {
  const __m256i bytes = _mm256_loadu_si256((const __m256i *)flags);
  return (uint32_t)_mm256_movemask_epi8(_mm256_slli_epi16(bytes, 7));
}

__attribute__((target("avx2"))) static void mark_with_avx2(const rp_row *row, rp_span tile,
                                                           rp_key_range range, uint64_t *marks) {
  uint8_t flags[RP_TILE];
  RP_WITH_WIDTH(row->input.bytes, flag_tile, row, 1, tile, range, flags);
  for (int word = 0; word < words_in(tile); ++word) {
    const uint8_t *first = flags + word * WORD_BITS;
    marks[word] = pack_32_flags(first) | pack_32_flags(first + 32) << 32;
  }
}
#endif

/* A bit for each element of the tile. */
static void mark(const rp_row *row, rp_span tile, rp_key_range range, uint64_t *marks) {
#if defined(__x86_64__)
  if (row->input.stride == 1 && __builtin_cpu_supports("avx2")) {
    mark_with_avx2(row, tile, range, marks);
    return;
  }
#endif
  mark_portably(row, tile, range, marks);
}

int64_t rp_count_in_tile(const rp_row *row, rp_span tile, rp_key_range range) {
  uint64_t marks[TILE_WORDS];
  mark(row, tile, range, marks);
  int64_t count = 0;
  for (int word = 0; word < words_in(tile); ++word) count += __builtin_popcountll(marks[word]);
  return count;
}

int64_t rp_find_in_tile(const rp_row *row, rp_span tile, rp_key_range range, rp_entry *found) {
  uint64_t marks[TILE_WORDS];
  mark(row, tile, range, marks);
  int64_t count = 0;
  for (int word = 0; word < words_in(tile); ++word) {
    for (uint64_t bits = marks[word]; bits; bits &= bits - 1) {
      found[count++].position = tile.begin + word * WORD_BITS + __builtin_ctzll(bits);
    }
  }
  return count;
}
