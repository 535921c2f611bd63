/* A sum of floats with no rounding, and so the same in any order. Each run of eight exponents has
 * an integer of its own, with room for 2^32 terms. Compiles as C and CUDA. */
#ifndef DEMO_KERNELS_EXACT_SUM_H
#define DEMO_KERNELS_EXACT_SUM_H

#include "kernels/portable_math.h"

enum { SUM_WORDS = 32 };

/* All zeros is the empty sum. */
typedef struct exact_sum {
  int64_t words[SUM_WORDS];
} exact_sum;

/* A float's magnitude is amount * 2^(8 word - 150). */
typedef struct sum_term {
  uint32_t word, amount;
} sum_term;

/* Branchless, because a branch on labels of 0 and 1 is mispredicted half the time. */
ROWPART_INLINE sum_term term_of(float value) {
  const uint32_t exponent = bits_of(value) >> 23 & 0xff, fraction = bits_of(value) & 0x7fffff;
  const uint32_t is_normal = exponent != 0;
  const sum_term term = {exponent / 8, (fraction | is_normal << 23) << (exponent % 8 + !is_normal)};
  return term;
}

ROWPART_INLINE void add_exactly(exact_sum *sum, float value) {
  const sum_term term = term_of(value);
  sum->words[term.word] += (1 - 2 * (int64_t)(value < 0)) * term.amount;
}

ROWPART_INLINE void add_sum(exact_sum *sum, const exact_sum *more) {
  for (int word = 0; word < SUM_WORDS; ++word) sum->words[word] += more->words[word];
}

/* Infinite if a term was 2^121 or more, or not a number. */
ROWPART_INLINE double total_of(const exact_sum *sum) {
  if (sum->words[SUM_WORDS - 1] != 0) return HUGE_VAL;
  double total = 0;
  for (int word = SUM_WORDS - 1; word >= 0; --word) total = total * 256 + (double)sum->words[word];
  return ldexp(total, -150);
}

#endif
