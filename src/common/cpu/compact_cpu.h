/* The CPU's scatter: keeping the flagged elements of an array, in order. */
#ifndef RP_COMMON_COMPACT_CPU_H
#define RP_COMMON_COMPACT_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For a stream that is read or written in short spells, which the hardware is slow to notice. The
 * address may be past the array's end, so it is not formed as a pointer into it. */
static inline void rp_prefetch_ahead(const void *at) {
  __builtin_prefetch((const void *)((uintptr_t)at + 1024));  // NOLINT(performance-no-int-to-ptr)
}

size_t rp_count_ones(const uint32_t *bits, size_t words);

/* Packs `count` bytes into bits, 1 for any but 0. */
void rp_pack_flags(uint32_t *bits, const uint8_t *flags, size_t count);

/* The reverse, for whole words. */
static inline void rp_unpack_flags(uint8_t *flags, const uint32_t *bits, size_t words) {
  static const uint16_t masks[16] = {1,   2,   4,    8,    16,   32,   64,    128,
                                     256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
  for (size_t half = 0; half < 2 * words; ++half) {
    const uint16_t some = (uint16_t)(bits[half / 2] >> half % 2 * 16);
#pragma omp simd
    for (int i = 0; i < 16; ++i) flags[16 * half + i] = (some & masks[i]) != 0;
  }
}

/* Packs bytes into bits, 1 for a member of a set of 256 bits. It does only the whole words that the
 * processor's vectors can, perhaps none, and returns the number of bytes in those. */
size_t rp_pack_members(uint32_t *bits, const uint8_t *bytes, size_t count, const uint32_t *set);

/* Writes the indices of the first `count` set bits, of which there must be that many. */
void rp_list_ones(uint32_t *indices, size_t count, const uint32_t *bits);

/* Copies each of `count` elements to `ones` or `zeros` by its bit, of which `one_count` are set.
 * Like rp_list_ones(), it reads and writes nothing past the end of an array. */
void rp_split_by_bits(uint32_t *ones, uint32_t *zeros, size_t count, size_t one_count,
                      const uint32_t *from, const uint32_t *bits);

#endif
