/* The network sorts 32-bit *words*, since one instruction orders eight pairs of those. A word is
 * the leading bits of a key above the key's position, which makes the sort stable. Where neighbours
 * then agree in their leading bits, an insertion sort by their whole keys repairs the order.
 *
 * The compiler vectorizes the loops over lanes, once for AVX2 and once for any processor. */
#include "common/select/network_cpu.h"

#include "common/cpu/threads_cpu.h"
#include "common/select/tuning.h"
#include "common/select/width_cpu.h"

/* ---- A bitonic sort, three of whose stages are done on eight vectors while in registers ---- */

enum { HELD = 8 };

typedef enum stages { SORT_EIGHT, START_MERGE, LAST_THREE, LAST_TWO, LAST_ONE } stages;

/* Orders each pair of words whose numbers differ in the bits of `partner`. */
RP_ALWAYS_INLINE void exchange(uint32_t *held, int partner) {
#pragma GCC unroll 8
  for (int i = 0; i < HELD; ++i) {
    if ((i ^ partner) < i) continue;
    const uint32_t a = held[i], b = held[i ^ partner];
    held[i] = a < b ? a : b;
    held[i ^ partner] = a < b ? b : a;
  }
}

RP_ALWAYS_INLINE void exchange_in_lane(stages which, uint32_t *const *vectors, int lane) {
  uint32_t held[HELD];
#pragma GCC unroll 8
  for (int i = 0; i < HELD; ++i) held[i] = vectors[i][lane];
  if (which == SORT_EIGHT) {
    exchange(held, 1);
    exchange(held, 3);
    exchange(held, 1);
  }
  if (which <= LAST_THREE) exchange(held, which == LAST_THREE ? 4 : 7);
  if (which <= LAST_TWO) exchange(held, 2);
  exchange(held, 1);
#pragma GCC unroll 8
  for (int i = 0; i < HELD; ++i) vectors[i][lane] = held[i];
}

/* Takes vectors that are `step` apart. A merge starts by pairing its lower half with the mirror
 * image of its upper half. One vector of greatest words stands for all those past the end. */
RP_ALWAYS_INLINE void run_stages(stages which, uint32_t *words, int64_t length, int64_t step) {
  for (int64_t block = 0; block < length; block += HELD * step) {
    const bool is_whole = block + HELD * step <= length;
    for (int64_t offset = 0; offset < step; ++offset) {
      uint32_t *vectors[HELD];
#pragma GCC unroll 8
      for (int i = 0; i < HELD; ++i) {
        const bool is_mirrored = which == START_MERGE && i >= HELD / 2;
        const int64_t at = block + i * step + (is_mirrored ? step - 1 - offset : offset);
        vectors[i] = words + (is_whole ? at : rp_min(at, length)) * RP_LANES;
      }
#pragma omp simd
      for (int lane = 0; lane < RP_LANES; ++lane) exchange_in_lane(which, vectors, lane);
    }
  }
}

RP_ALWAYS_INLINE void sort_words(uint32_t *words, int64_t length) {
  memset(words + length * RP_LANES, 0xff, RP_LANES * sizeof *words);
  run_stages(SORT_EIGHT, words, length, 1);
  for (int64_t sorted = HELD; sorted < length; sorted *= 2) {
    int64_t step = 2 * sorted / HELD;
    run_stages(START_MERGE, words, length, step);
    for (; step >= HELD; step /= HELD) run_stages(LAST_THREE, words, length, step / HELD);
    if (step == 4) run_stages(LAST_TWO, words, length, 1);
    if (step == 2) run_stages(LAST_ONE, words, length, 1);
  }
}

RP_FOR_AVX2 static void sort_words_with_avx2(uint32_t *words, int32_t length) {
  sort_words(words, length);
}

void rp_sort_words(uint32_t *words, int32_t length) {
  rp_has_avx2() ? sort_words_with_avx2(words, length) : sort_words(words, length);
}

/* ---- From keys to words, and from words to positions ---- */

/* The leading bits are those of a key's distance from the lane's least, so that bits which all the
 * keys share take no room. Returns a bit for each lane whose words had to drop some bits. */
#define DEFINE_MAKE_WORDS(width)                                                               \
  RP_ALWAYS_INLINE unsigned make_words##width(const rp_lanes lanes, int position_bits) {       \
    const rp_bits##width *keys = lanes.keys;                                                   \
    uint##width##_t low[RP_LANES], high[RP_LANES], shifts[RP_LANES];                           \
    for (int lane = 0; lane < RP_LANES; ++lane) low[lane] = high[lane] = keys[lane];           \
    for (int64_t i = 1; i < lanes.length; ++i) {                                               \
      _Pragma("omp simd") for (int lane = 0; lane < RP_LANES; ++lane) {                        \
        const uint##width##_t key = keys[i * RP_LANES + lane];                                 \
        low[lane] = key < low[lane] ? key : low[lane];                                         \
        high[lane] = key > high[lane] ? key : high[lane];                                      \
      }                                                                                        \
    }                                                                                          \
    unsigned inexact = 0;                                                                      \
    for (int lane = 0; lane < RP_LANES; ++lane) {                                              \
      const int excess = rp_bit_width(high[lane] - low[lane]) + position_bits - 32;            \
      shifts[lane] = excess > 0 ? excess : 0;                                                  \
      inexact |= (unsigned)(excess > 0) << lane;                                               \
    }                                                                                          \
    for (int32_t i = 0; i < lanes.length; ++i) {                                               \
      const int64_t first = (int64_t)i * RP_LANES;                                             \
      _Pragma("omp simd") for (int lane = 0; lane < RP_LANES; ++lane) {                        \
        const uint32_t leading = (uint32_t)((keys[first + lane] - low[lane]) >> shifts[lane]); \
        const uint32_t past_the_end = -(uint32_t)(i >= lanes.lengths[lane]);                   \
        lanes.positions[first + lane] = leading << position_bits | i | past_the_end;           \
      }                                                                                        \
    }                                                                                          \
    return inexact;                                                                            \
  }

DEFINE_MAKE_WORDS(32)
DEFINE_MAKE_WORDS(64)

/* Moves the position at `slot` down past those with greater keys. Returns by how many slots. */
RP_PER_WIDTH int64_t insert(int bytes, const rp_lanes *lanes, int lane, int64_t slot) {
  uint32_t *positions = lanes->positions + lane;
  const uint32_t position = positions[slot * RP_LANES];
  const uint64_t key = rp_load_bits(bytes, lanes->keys, position * RP_LANES + lane);
  int64_t to = slot;
  for (; to > 0; --to) {
    const uint32_t before = positions[(to - 1) * RP_LANES];
    if (rp_load_bits(bytes, lanes->keys, before * RP_LANES + lane) <= key) break;
    positions[to * RP_LANES] = before;
    positions[(to - 1) * RP_LANES] = position;
  }
  return slot - to;
}

RP_PER_WIDTH unsigned sort_lanes(int bytes, const rp_lanes lanes) {
  const int position_bits = rp_bit_width(lanes.length - 1);
  const unsigned inexact = (bytes == 4 ? make_words32 : make_words64)(lanes, position_bits);
  rp_sort_words(lanes.positions, lanes.length);

  unsigned given_up = 0;
  uint32_t previous[RP_LANES], moves[RP_LANES] = {0};
  for (int lane = 0; lane < RP_LANES; ++lane) previous[lane] = ~lanes.positions[lane];
  for (int64_t first = 0; first < lanes.length; first += 32) {
    uint32_t ties[RP_LANES] = {0};  // a bit for each slot whose leading bits repeat
    for (int64_t slot = first; slot < rp_min(first + 32, lanes.length); ++slot) {
      uint32_t *words = lanes.positions + slot * RP_LANES;
      const uint32_t bit = 1u << (slot - first);
#pragma omp simd
      for (int lane = 0; lane < RP_LANES; ++lane) {
        const uint32_t leading = words[lane] >> position_bits;
        ties[lane] |= bit & -(uint32_t)(leading == previous[lane]);
        previous[lane] = leading;
        words[lane] -= leading << position_bits;
      }
    }
    const int64_t most_moves = RP_REPAIR_MOVES_PER_KEY * (first + 32);
    unsigned tied = 0;
    for (int lane = 0; lane < RP_LANES; ++lane) tied |= (unsigned)(ties[lane] != 0) << lane;
    for (tied &= inexact & ~given_up; tied; tied &= tied - 1) {
      const int lane = __builtin_ctz(tied);
      for (uint32_t slots = ties[lane]; slots && moves[lane] <= most_moves; slots &= slots - 1) {
        const int64_t slot = first + __builtin_ctz(slots);
        if (slot >= lanes.lengths[lane]) break;
        moves[lane] += (uint32_t)insert(bytes, &lanes, lane, slot);
      }
      if (moves[lane] > most_moves) given_up |= 1u << lane;
    }
  }
  return given_up;
}

RP_ALWAYS_INLINE unsigned sort_lanes_of_any_width(const rp_lanes *lanes) {
  return lanes->key_bytes == 4 ? sort_lanes(4, *lanes) : sort_lanes(8, *lanes);
}

RP_FOR_AVX2 static unsigned sort_lanes_with_avx2(const rp_lanes *lanes) {
  return sort_lanes_of_any_width(lanes);
}

unsigned rp_sort_lanes(const rp_lanes *lanes) {
  return rp_has_avx2() ? sort_lanes_with_avx2(lanes) : sort_lanes_of_any_width(lanes);
}
