#include "common/select/short_rows_cpu.h"

#include "common/select/width_cpu.h"

RP_PER_WIDTH int key_bytes_for(int bytes) { return bytes == 8 ? 8 : 4; }

/* The lanes beyond `count` repeat the last row. */
RP_PER_WIDTH void load_lanes(int bytes, const rp_row *rows, int count, rp_lanes *lanes) {
  static const uint64_t nothing = 0;
  const char *firsts[RP_LANES];
  int32_t shortest = INT32_MAX;
  for (int lane = 0; lane < RP_LANES; ++lane) {
    const rp_row *row = rows + rp_min(lane, count - 1);
    firsts[lane] =
        row->length ? (char *)row->input.data + row->input.start * bytes : (const char *)&nothing;
    lanes->lengths[lane] = (int32_t)row->length;
    lanes->length = (int32_t)rp_max(lanes->length, row->length);
    shortest = (int32_t)rp_min(shortest, row->length);
  }

  const int key_bytes = lanes->key_bytes = key_bytes_for(bytes);
  const int64_t stride = rows->input.stride, length = lanes->length;
  void *keys = lanes->keys;
  const int64_t in_vectors = stride == 1 ? shortest / RP_LANES * RP_LANES : 0;
#pragma omp simd simdlen(RP_LANES)
  for (int64_t i = 0; i < in_vectors; ++i) {
#pragma GCC unroll 8
    for (int lane = 0; lane < RP_LANES; ++lane)
      rp_store_bits(key_bytes, keys, i * RP_LANES + lane, rp_load_bits(bytes, firsts[lane], i));
  }
  for (int64_t i = in_vectors; i < length; ++i) {
    for (int lane = 0; lane < RP_LANES; ++lane) {
      const int64_t at = i < lanes->lengths[lane] ? i * stride : 0;
      rp_store_bits(key_bytes, keys, i * RP_LANES + lane, rp_load_bits(bytes, firsts[lane], at));
    }
  }
  const rp_order order = rows->order;
#pragma omp simd
  for (int64_t i = 0; i < length * RP_LANES; ++i) {
    const uint64_t element = rp_load_bits(key_bytes, keys, i);
    rp_store_bits(key_bytes, keys, i, rp_key_of_bits(bytes, order, element));
  }
}

/* In the keys' own width, which the compiler would not narrow to by itself. */
RP_PER_WIDTH bool is_less(int bytes, uint64_t a, uint64_t b) {
  return bytes == 4 ? (uint32_t)a < (uint32_t)b : a < b;
}

/* Sorts again, by a label that counts the pivots below a key and then those not above it. */
RP_PER_WIDTH void partition_lanes(int bytes, const rp_answer *answer, const rp_lanes lanes) {
  enum { LABEL = 1 << 16 };
  const int64_t length = lanes.length;
  uint32_t *words = lanes.positions + (length + 1) * RP_LANES;
  for (int64_t i = 0; i < length; ++i) {
#pragma omp simd
    for (int lane = 0; lane < RP_LANES; ++lane) words[i * RP_LANES + lane] = (uint32_t)i;
  }
  for (int64_t rank = 0; rank < answer->rank_count; ++rank) {
    uint64_t pivots[RP_LANES];
    for (int lane = 0; lane < RP_LANES; ++lane) {
      const int64_t position = lanes.positions[answer->ranks[rank] * RP_LANES + lane];
      rp_store_bits(bytes, pivots, lane,
                    rp_load_bits(bytes, lanes.keys, position * RP_LANES + lane));
    }
    for (int64_t first = 0; first < length * RP_LANES; first += RP_LANES) {
#pragma omp simd
      for (int lane = 0; lane < RP_LANES; ++lane) {
        const uint64_t key = rp_load_bits(bytes, lanes.keys, first + lane);
        const uint64_t pivot = rp_load_bits(bytes, pivots, lane);
        words[first + lane] += LABEL * (is_less(bytes, pivot, key) + !is_less(bytes, key, pivot));
      }
    }
  }
  rp_sort_words(words, lanes.length);
#pragma omp simd
  for (int64_t i = 0; i < length * RP_LANES; ++i) lanes.positions[i] = words[i] % LABEL;
}

/* Leaves in `lanes` the positions to write or, for RP_AT_RANKS, those to pick from. */
RP_PER_WIDTH unsigned arrange_lanes(int bytes, const rp_answer *answer, const rp_row *rows,
                                    int count, rp_lanes *lanes) {
  load_lanes(bytes, rows, count, lanes);
  const unsigned given_up = rp_sort_lanes(lanes);
  if (answer->kind == RP_PARTITIONED) partition_lanes(key_bytes_for(bytes), answer, *lanes);
  if (answer->kind == RP_FIRST_BY_POSITION)
    rp_sort_words(lanes->positions, (int32_t)rp_min(answer->length, lanes->length));
  return given_up;
}

RP_FOR_AVX2 static unsigned arrange_with_avx2(const rp_answer *answer, const rp_row *rows,
                                              int count, rp_lanes *lanes) {
  return RP_WITH_WIDTH(rows->input.bytes, arrange_lanes, answer, rows, count, lanes);
}

static unsigned arrange_portably(const rp_answer *answer, const rp_row *rows, int count,
                                 rp_lanes *lanes) {
  return RP_WITH_WIDTH(rows->input.bytes, arrange_lanes, answer, rows, count, lanes);
}

/* One array has the keys and later the picked positions, the other two lists of positions. */
int64_t rp_short_rows_capacity(const rp_answer *answer, int64_t length) {
  const int64_t words = rp_max(2 * (length + 1), answer->rank_count) * RP_LANES;
  return words / (int64_t)(sizeof(rp_entry) / sizeof(uint32_t));
}

unsigned rp_answer_short_rows(const rp_answer *answer, const rp_row *rows, int count,
                              const rp_workspace *space) {
  rp_lanes lanes = {.length = 1, .keys = space->spare, .positions = (uint32_t *)space->entries};
  const unsigned given_up =
      (rp_has_avx2() ? arrange_with_avx2 : arrange_portably)(answer, rows, count, &lanes);
  if (answer->kind == RP_AT_RANKS) {
    uint32_t *picked = lanes.keys;
    for (int64_t i = 0; i < answer->length; ++i) {
      memcpy(picked + i * RP_LANES, lanes.positions + answer->ranks[i] * RP_LANES,
             RP_LANES * sizeof *picked);
    }
    lanes.positions = picked;
  }
  for (int lane = 0; lane < count; ++lane) {
    const int64_t real =
        answer->kind == RP_AT_RANKS ? answer->length : rp_min(answer->length, rows[lane].length);
    rp_write_lane(rows + lane, lanes.positions + lane, real);
    if (real < answer->length) rp_write_padding(rows + lane, (rp_span){real, answer->length});
  }
  return given_up;
}
