/* The select and sort workload: float32 rows made on the device, and calls on them, checked. */
#ifndef BENCH_SELECT_H
#define BENCH_SELECT_H

#include "select_rules.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct select_algorithm {
  const char *name;
  uint32_t max_k;
} select_algorithm;

/* By rowpart_topk_algorithm. */
enum { SELECT_ALGORITHMS = ROWPART_TOPK_RADIX_SELECT + 1 };
extern const select_algorithm select_algorithms[SELECT_ALGORITHMS];

/* Device memory that only grows, since allocating takes longer than most cases do. */
typedef struct select_buffer {
  void *block;
  size_t bytes;
} select_buffer;

/* All zero at first, but for `bench`. */
typedef struct select_workload {
  const bench_session *bench;
  select_problem problem;
  rowpart_topk_algorithm algorithm;
  bool with_indices;
  select_buffer input, values, indices, last_places, count;
} select_workload;

typedef enum select_outputs { VALUES_ONLY, INDICES_ONLY, VALUES_AND_INDICES } select_outputs;

/* Takes on a problem, whose pointers it fills in, and generates the rows. */
void select_prepare(select_workload *workload, select_problem problem, select_outputs outputs);
void select_destroy(select_workload *workload);

/* The library's call, as a bench_work. */
void select_run(void *workload);

/* Makes the call, and fails unless it gives the one right answer. */
void select_check(select_workload *workload, const char *name);

/* Adds the pass's count to one in device memory. Defined only where CUDA is built. */
void select_gpu_pass(const bench_session *bench, const select_problem *problem, select_pass pass,
                     uint32_t *count);

#ifdef __cplusplus
}
#endif

#endif
