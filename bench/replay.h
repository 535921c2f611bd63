/* The replay workload: a complete tree over 32 columns of random bytes, and its right answer. */
#ifndef BENCH_REPLAY_H
#define BENCH_REPLAY_H

#include "bench.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { REPLAY_COLUMNS = 32 };

/* Node v has the children 2v + 1 and 2v + 2. */
typedef struct replay_workload {
  const bench_session *bench;
  int64_t rows;
  int depth;
  int32_t inner_nodes;
  uint8_t *bins; /* column-major, in device memory */
  rowpart_split *splits;
  uint32_t *begins, *counts; /* by node */
  uint32_t *final_rows;
} replay_workload;

replay_workload replay_create(const bench_session *bench, int64_t rows, int depth);
void replay_destroy(replay_workload *replay);

/* Fails unless the rows, in device memory, are the right answer. */
void replay_check_rows(const replay_workload *replay, const uint32_t *rows, const char *who);

/* The baselines, in milliseconds. Each splits a node a call, and is given the nodes' sizes. */
double replay_std_ms(const replay_workload *replay);
double replay_cub_ms(const replay_workload *replay);
double replay_thrust_ms(const replay_workload *replay);

#ifdef __cplusplus
}
#endif

#endif
