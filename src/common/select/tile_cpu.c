/* Each loop is built twice: for contiguous rows on a processor with AVX2, and for any stride on any
 * processor. A search first marks its matches, a bit for each element, and then visits the bits. */
#include "common/select/tile_cpu.h"

#include "common/cpu/compact_cpu.h"
#include "common/select/width_cpu.h"

enum { WORD_BITS = 64 };

/* A key is in range if key - low, wrapping around, is at most `extent`. */
typedef struct window {
  uint64_t low, extent;
} window;

typedef uint64_t (*mark_word)(int bytes, const void *keys, window wanted);

/* The compiler vectorizes this, so the order need not be restated in intrinsics. */
RP_PER_WIDTH void make_keys(int bytes, const rp_row *row, int64_t stride, rp_tile *tile) {
  const int64_t count = tile->span.end - tile->span.begin;
  const char *first =
      (const char *)row->input.data + (row->input.start + tile->span.begin * stride) * bytes;
  const rp_order order = row->order;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t element = rp_load_bits(bytes, first, i * stride);
    rp_store_bits(bytes, tile->keys, i, rp_key_of_bits(bytes, order, element));
  }
  memset(tile->keys + count * bytes, 0, (-count & (WORD_BITS - 1)) * bytes);
}

RP_PER_WIDTH int64_t search(int bytes, mark_word mark, const rp_tile *tile, rp_key_range range,
                            uint64_t *marks) {
  const uint64_t top_key = UINT64_MAX >> (64 - 8 * bytes);
  if (range.low > range.high || range.low > top_key) return 0;
  const window wanted = {range.low, (range.high < top_key ? range.high : top_key) - range.low};
  const int64_t length = tile->span.end - tile->span.begin;

  int64_t count = 0;
  for (int64_t first = 0; first < length; first += WORD_BITS) {
    uint64_t word = mark(bytes, tile->keys + first * bytes, wanted);
    if (length - first < WORD_BITS) word &= (UINT64_C(1) << (length - first)) - 1;
    marks[first / WORD_BITS] = word;
    count += __builtin_popcountll(word);
  }
  return count;
}

/* ---- Any processor ---- */

RP_PER_WIDTH uint64_t mark_portably(int bytes, const void *keys, window wanted) {
  uint64_t marks = 0;
  for (int i = WORD_BITS - 1; i >= 0; --i) {
    marks = 2 * marks + (rp_load_bits(bytes, keys, i) - wanted.low <= wanted.extent);
  }
  return marks;
}

static void make_keys_portably(const rp_row *row, rp_tile *tile) {
  RP_WITH_WIDTH(tile->bytes, make_keys, row, row->input.stride, tile);
}

static int64_t search_portably(const rp_tile *tile, rp_key_range range, uint64_t *marks) {
  return RP_WITH_WIDTH(tile->bytes, search, mark_portably, tile, range, marks);
}

/* ---- AVX2 ---- */

#if defined(__x86_64__)
/* All ones in each lane whose key is out of range. AVX2 compares only signed lanes, so both sides
 * have their top bit flipped. */
RP_FOR_AVX2 RP_PER_WIDTH __m256i find_misses(int bytes, const __m256i *keys, window wanted) {
  const uint64_t top_bit = UINT64_C(1) << (8 * bytes - 1);
  const uint64_t one_in_each_lane = UINT64_MAX / (top_bit | (top_bit - 1));
  const __m256i low = _mm256_set1_epi64x((int64_t)((wanted.low ^ top_bit) * one_in_each_lane));
  const __m256i most = _mm256_set1_epi64x((int64_t)((wanted.extent ^ top_bit) * one_in_each_lane));
  switch (bytes) {
    case 1: return _mm256_cmpgt_epi8(_mm256_sub_epi8(*keys, low), most);
    case 2: return _mm256_cmpgt_epi16(_mm256_sub_epi16(*keys, low), most);
    case 4: return _mm256_cmpgt_epi32(_mm256_sub_epi32(*keys, low), most);
    default: return _mm256_cmpgt_epi64(_mm256_sub_epi64(*keys, low), most);
  }
}

RP_FOR_AVX2 RP_PER_WIDTH uint32_t bit_per_lane(int bytes, __m256i lanes) {
  switch (bytes) {
    case 1: return _mm256_movemask_epi8(lanes);
    case 2:
      return _mm_movemask_epi8(
          _mm_packs_epi16(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1)));
    case 4: return _mm256_movemask_ps(_mm256_castsi256_ps(lanes));
    default: return _mm256_movemask_pd(_mm256_castsi256_pd(lanes));
  }
}

RP_FOR_AVX2 RP_PER_WIDTH uint64_t mark_with_avx2(int bytes, const void *keys, window wanted) {
  const int lanes = (int)sizeof(__m256i) / bytes;
  uint64_t misses = 0;
  for (int i = 0; i < WORD_BITS / lanes; ++i) {
    const __m256i missed = find_misses(bytes, (const __m256i *)keys + i, wanted);
    misses |= (uint64_t)bit_per_lane(bytes, missed) << i * lanes;
  }
  return ~misses;
}

RP_FOR_AVX2 static void make_keys_with_avx2(const rp_row *row, rp_tile *tile) {
  RP_WITH_WIDTH(tile->bytes, make_keys, row, 1, tile);
}

RP_FOR_AVX2 static int64_t search_with_avx2(const rp_tile *tile, rp_key_range range,
                                            uint64_t *marks) {
  return RP_WITH_WIDTH(tile->bytes, search, mark_with_avx2, tile, range, marks);
}

#else
#define make_keys_with_avx2 make_keys_portably
#define search_with_avx2 search_portably
#endif

void rp_read_tile(const rp_row *row, int64_t begin, int64_t end, rp_tile *tile) {
  tile->span = (rp_span){begin, rp_min(begin + RP_TILE, end)};
  tile->bytes = row->input.bytes;
  tile->uses_avx2 = row->input.stride == 1 && rp_has_avx2();
  (tile->uses_avx2 ? make_keys_with_avx2 : make_keys_portably)(row, tile);
}

/* A bit for each element, which the scatter reads as little-endian halves. */
typedef union tile_marks {
  uint64_t words[RP_TILE / WORD_BITS];
  uint32_t halves[RP_TILE / 32];
} tile_marks;

static int64_t mark_tile(const rp_tile *tile, rp_key_range range, tile_marks *marks) {
  return (tile->uses_avx2 ? search_with_avx2 : search_portably)(tile, range, marks->words);
}

int64_t rp_count_in_tile(const rp_tile *tile, rp_key_range range) {
  tile_marks marks;
  return mark_tile(tile, range, &marks);
}

int64_t rp_find_in_tile(const rp_tile *tile, rp_key_range range, rp_entry *found) {
  tile_marks marks;
  const int64_t count = mark_tile(tile, range, &marks);
  for (int64_t i = 0, first = 0; i < count; first += WORD_BITS) {
    for (uint64_t word = marks.words[first / WORD_BITS]; word; word &= word - 1) {
      found[i++].position = tile->span.begin + first + __builtin_ctzll(word);
    }
  }
  return count;
}

int64_t rp_write_from_tile(const rp_row *row, const rp_tile *tile, rp_key_range range,
                           int64_t first) {
  tile_marks marks;
  uint32_t offsets[RP_TILE];
  const int64_t count = mark_tile(tile, range, &marks);
  rp_list_ones(offsets, (size_t)count, marks.halves);
  rp_write_offsets(row, tile->span.begin, offsets, count, first);
  return count;
}
