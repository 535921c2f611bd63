/* How the rows of a select or sort case are made and its answer is judged, an element at a time.
 * This compiles as C and as CUDA, and uses nothing of the library. */
#ifndef BENCH_SELECT_RULES_H
#define BENCH_SELECT_RULES_H

#include <math.h>

#include "bench.h"

typedef enum select_call { SELECT_TOPK, SELECT_PARTITION, SELECT_SORT } select_call;

typedef enum select_pattern {
  PATTERN_NORMAL,
  PATTERN_ASCENDING,
  PATTERN_DESCENDING,
  PATTERN_CONSTANT,
  PATTERN_FOUR_VALUED,
  PATTERN_NARROW_RANGE,
  SELECT_PATTERNS
} select_pattern;

/* Fewer than 2^32 elements in all. The pointers are to device memory. */
typedef struct select_problem {
  select_call call;
  select_pattern pattern;
  uint32_t rows, columns;
  uint32_t k;    /* outputs a row */
  uint32_t rank; /* of a partition */
  bool sorted;   /* false: the outputs go by position */
  float *input;
  float *values; /* or NULL */
  int64_t *indices;
  unsigned long long *last_places; /* by row, zero at first: the latest place among its outputs */
} select_problem;

BENCH_RULE uint32_t select_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* The Box-Muller transform. */
BENCH_RULE float select_normal(uint64_t random) {
  const float radius = sqrtf(-2 * logf(((float)(random >> 32) + 1) * 0x1p-32F));
  return radius * cosf((float)(uint32_t)random * 0x1p-32F * 6.2831853F);
}

BENCH_RULE float select_element(const select_problem *problem, uint32_t at) {
  switch (problem->pattern) {
    case PATTERN_ASCENDING: return (float)(at % problem->columns);
    case PATTERN_DESCENDING: return (float)(problem->columns - at % problem->columns);
    case PATTERN_CONSTANT: return 1;
    case PATTERN_FOUR_VALUED: return (float)(bench_mix(at) % 4);
    case PATTERN_NARROW_RANGE: return 1 + (float)(bench_mix(at) % 512) * 0x1p-23F;
    default: return select_normal(bench_mix(at));
  }
}

/* Rises with the value. No pattern has a NaN; adding zero turns -0 into +0. */
BENCH_RULE uint32_t select_key(float value) {
  const uint32_t bits = select_bits(value + 0.0F);
  return bits >> 31 ? ~bits : bits | 0x80000000U;
}

/* Of two elements of a row, the one with the lower place comes first in the right answer. A
 * partition's pivot is taken from its output, where only the right one can stand at the rank. */
BENCH_RULE uint64_t select_place(const select_problem *problem, uint32_t row, uint32_t column) {
  const float *input = problem->input + (size_t)row * problem->columns;
  uint32_t key = select_key(input[column]);
  if (problem->call == SELECT_TOPK) key = ~key;
  if (problem->call == SELECT_PARTITION) {
    const uint32_t pivot = select_key(input[problem->indices[row * problem->k + problem->rank]]);
    key = (key >= pivot) + (key > pivot);
  }
  return (uint64_t)key << 32 | column;
}

/* The index is in the row, and the value is the one there. */
BENCH_RULE bool select_is_genuine(const select_problem *problem, uint32_t output) {
  const int64_t column = problem->indices[output];
  if (column < 0 || column >= problem->columns) return false;
  const float value = problem->input[(size_t)(output / problem->k) * problem->columns + column];
  return !problem->values || select_bits(problem->values[output]) == select_bits(value);
}

BENCH_RULE uint64_t select_output_place(const select_problem *problem, uint32_t output) {
  return select_place(problem, output / problem->k, (uint32_t)problem->indices[output]);
}

/* The order is strict, so no element can appear twice. */
BENCH_RULE bool select_is_in_order(const select_problem *problem, uint32_t output) {
  if (output % problem->k == 0) return true;
  if (!problem->sorted) return problem->indices[output - 1] < problem->indices[output];
  return select_output_place(problem, output - 1) < select_output_place(problem, output);
}

BENCH_RULE void select_note_place(const select_problem *problem, uint32_t output) {
  if (problem->sorted && (output + 1) % problem->k != 0) return;
  unsigned long long *last = problem->last_places + output / problem->k;
  const unsigned long long place = select_output_place(problem, output);
#ifdef __CUDA_ARCH__
  if (place > __ldcg(last)) atomicMax(last, place);
#else
  if (place > *last) *last = place; /* the CPU makes this pass on one thread */
#endif
}

/* Holds for exactly k elements of a row if its k outputs are the best, and otherwise for more. */
BENCH_RULE bool select_makes_the_cut(const select_problem *problem, uint32_t at) {
  const uint32_t row = at / problem->columns;
  return select_place(problem, row, at % problem->columns) <= problem->last_places[row];
}

/* A pass visits every input element or every output, and counts those that meet its rule. */
typedef enum select_pass {
  PASS_GENERATE,
  PASS_GENUINE,
  PASS_IN_ORDER,
  PASS_NOTE_PLACES,
  PASS_MAKE_THE_CUT
} select_pass;

BENCH_RULE uint32_t select_pass_length(const select_problem *problem, select_pass pass) {
  const bool over_input = pass == PASS_GENERATE || pass == PASS_MAKE_THE_CUT;
  return problem->rows * (over_input ? problem->columns : problem->k);
}

BENCH_RULE bool select_visit(const select_problem *problem, select_pass pass, uint32_t at) {
  switch (pass) {
    case PASS_GENERATE: problem->input[at] = select_element(problem, at); return false;
    case PASS_GENUINE: return select_is_genuine(problem, at);
    case PASS_IN_ORDER: return select_is_in_order(problem, at);
    case PASS_NOTE_PLACES: select_note_place(problem, at); return false;
    default: return select_makes_the_cut(problem, at);
  }
}

#endif
