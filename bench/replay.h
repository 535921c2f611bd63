/* The replay workload: a complete tree over 32 columns of random bytes, and its right answer. */
#ifndef BENCH_REPLAY_H
#define BENCH_REPLAY_H

#include "bench.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { REPLAY_COLUMNS = 32 };

/* How the matrix is stored, and how rowpart is told of it. All but the first are by row. */
typedef enum replay_layout {
  REPLAY_COLUMN_MAJOR,
  REPLAY_ROW_MAJOR,
  REPLAY_PACKED,
  REPLAY_CSR,
  REPLAY_FUNCTOR
} replay_layout;

/* Node v has the children 2v + 1 and 2v + 2. */
typedef struct replay_workload {
  const bench_session *bench;
  int64_t rows;
  int depth;
  int32_t inner_nodes;
  replay_layout layout;
  rowpart_matrix matrix; /* in device memory; its elements are always plain bytes */
  rowpart_split *splits;
  uint32_t *begins, *counts; /* by node */
  uint32_t *final_rows;
} replay_workload;

static inline const uint8_t *replay_column(const replay_workload *replay, int32_t node) {
  return (const uint8_t *)replay->matrix.elements +
         replay->splits[node].feature * replay->matrix.feature_stride;
}

replay_workload replay_create(const bench_session *bench, int64_t rows, int depth,
                              replay_layout layout);
void replay_destroy(replay_workload *replay);

/* Fails unless the rows, in device memory, are the right answer. */
void replay_check_rows(const replay_workload *replay, const uint32_t *rows, const char *who);

/* A batch by the caller's own test on the matrix, as a device functor. */
rowpart_status replay_split_by_functor(const replay_workload *replay,
                                       rowpart_partitioner *partitioner,
                                       const rowpart_batch *batch);

/* The baselines, in milliseconds. Each splits a node a call, and is given the nodes' sizes. */
double replay_std_ms(const replay_workload *replay);
double replay_cub_ms(const replay_workload *replay);
double replay_thrust_ms(const replay_workload *replay);

#ifdef __cplusplus
}
#endif

#endif
