/* What the benchmark's cases share: the context, the clock and the report. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <stdio.h>

#include "rowpart/rowpart.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct bench_gpu_clock bench_gpu_clock;

typedef struct bench_session {
  rowpart_context *context;
  bool on_gpu;
  bench_gpu_clock *gpu_clock; /* NULL on the CPU */
  bool baselines;
  bool variants; /* top-k's rows that might be a cliff, and both orders of a split */
  rowpart_topk_algorithm algorithm; /* of top-k */
  const char *filter;               /* comma-separated pieces of case names */
  FILE *json;                       /* or NULL */
  int reported;
} bench_session;

bool bench_wants(const bench_session *bench, const char *name);

/* Both end the program: a benchmark that failed, or gave a wrong result, has no figure. */
__attribute__((noreturn, format(printf, 1, 2))) void bench_fail(const char *format, ...);
void bench_check(const bench_session *bench, rowpart_status status);

void *bench_host_memory(size_t bytes);
void *bench_device_memory(const bench_session *bench, size_t bytes);
void *bench_device_copy(const bench_session *bench, const void *host, size_t bytes);

/* Marks a function that kernels call too. */
#ifdef __CUDACC__
#define BENCH_RULE __host__ __device__ inline
#else
#define BENCH_RULE static inline
#endif

/* splitmix64's output for the state z. */
BENCH_RULE uint64_t bench_mix(uint64_t z) {
  z += 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

typedef void (*bench_work)(void *state);

/* The median wall time of `work` and a wait, in milliseconds, after a warm-up. */
double bench_wall_ms(const bench_session *bench, bench_work work, void *state);

/* The median time of `work` in microseconds, after a warm-up: on a GPU by its own clock, with
 * nothing of use in L2 at the start of each run; on the CPU by the wall clock. */
double bench_cold_us(const bench_session *bench, bench_work work, void *state);

typedef struct bench_figure {
  const char *label;
  double value;
} bench_figure;

void bench_begin_report(const bench_session *bench);
void bench_report(bench_session *bench, const char *name, const char *unit,
                  const bench_figure *figures, int count);
void bench_end_report(const bench_session *bench);

void bench_replay(bench_session *bench);
void bench_select(bench_session *bench);

#ifdef __cplusplus
}
#endif

#endif
