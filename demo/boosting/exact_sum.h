/* A sum of floats with no rounding, and so the same in any order. Each run of eight exponents has
 * an integer of its own, with room for 2^32 terms. Compiles as C and CUDA. */
#ifndef DEMO_BOOSTING_EXACT_SUM_H
#define DEMO_BOOSTING_EXACT_SUM_H

#include "boosting/portable_math.h"

enum { SUM_WORDS = 32 };

/* All zeros is the empty sum. */
typedef struct exact_sum {
  int64_t words[SUM_WORDS];
} exact_sum;

/* A float's magnitude is amount * 2^(8 word - 150). */
typedef struct sum_term {
  uint32_t word, amount;
} sum_term;

ROWPART_INLINE sum_term term_of(float value) {
  const uint32_t exponent = bits_of(value) >> 23 & 0xff, fraction = bits_of(value) & 0x7fffff;
  const sum_term term = {exponent / 8,
                         exponent ? (fraction | 0x800000) << exponent % 8 : fraction << 1};
  return term;
}

ROWPART_INLINE void add_exactly(exact_sum *sum, float value) {
  const sum_term term = term_of(value);
  sum->words[term.word] += value < 0 ? -(int64_t)term.amount : (int64_t)term.amount;
}

/* Infinite if a term was 2^121 or more, or not a number. */
ROWPART_INLINE double total_of(const exact_sum *sum) {
  if (sum->words[SUM_WORDS - 1] != 0) return HUGE_VAL;
  double total = 0;
  for (int word = SUM_WORDS - 1; word >= 0; --word) total = total * 256 + (double)sum->words[word];
  return ldexp(total, -150);
}

#endif
