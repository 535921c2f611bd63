/* Looking up many elements in a set of bits, with vector shuffles in place of loads. */
#ifndef RP_COMMON_LOOKUP_CPU_H
#define RP_COMMON_LOOKUP_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether this processor has those shuffles. The calls work without them, an element at a time. */
static inline bool rp_has_vector_lookups(void) {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx2");
#else
  return false;
#endif
}

enum { RP_BYTE_SET_WORDS = 256 / 32 };

/* Both set bit i of `bits` to the ith element's bit in `set`, and pad the last word with zeros. */

void rp_look_up_bytes(uint32_t *bits, const uint8_t *bytes, size_t count,
                      const uint32_t set[RP_BYTE_SET_WORDS]);

/* Bit 0 of `set` stands for `first`. The ids must rise, and it is fast where they lie close. */
void rp_look_up_rising(uint32_t *bits, const uint32_t *ids, size_t count, const uint32_t *set,
                       uint32_t first);

#endif
