/* The sweep/ cases: each top-k algorithm on a grid of shapes, for fit_topk_choice.py. */
#include <inttypes.h>

#include "select.h"

static const uint32_t row_counts[] = {1,   3,    10,   32,    100,    256,
                                      600, 1024, 4000, 20000, 131072, 1000000};
static const uint32_t column_counts[] = {32,    128,    300,     1024,    3000,     10000,
                                         32768, 131072, 1000000, 4194304, 30000000, 1 << 27};
static const uint32_t ks[] = {1, 10, 32, 100, 256, 700, 2048, 10000, 65536};

enum { MOST_ELEMENTS = 1 << 27 };

static void run_shape(bench_session *bench, select_workload *workload, uint32_t rows,
                      uint32_t columns, uint32_t k) {
  char name[64];
  snprintf(name, sizeof name, "sweep/%" PRIu32 "x%" PRIu32 "/%" PRIu32, rows, columns, k);
  if (k > columns || (uint64_t)rows * columns > MOST_ELEMENTS || !bench_wants(bench, name)) return;

  const select_problem problem = {
      .call = SELECT_TOPK, .rows = rows, .columns = columns, .k = k, .sorted = true};
  select_prepare(workload, problem, VALUES_AND_INDICES);
  bench_figure figures[SELECT_ALGORITHMS];
  int count = 0;
  for (int i = 0; i < SELECT_ALGORITHMS; ++i) {
    if (k > select_algorithms[i].max_k) continue;
    workload->algorithm = (rowpart_topk_algorithm)i;
    select_check(workload, name);
    const double us = bench_rough_cold_us(bench, select_run, workload);
    figures[count++] = (bench_figure){select_algorithms[i].name, us};
  }
  bench_report(bench, name, "us", figures, count);
}

void bench_sweep(bench_session *bench) {
  select_workload workload = {.bench = bench};
  for (size_t r = 0; r < sizeof row_counts / sizeof *row_counts; ++r) {
    for (size_t c = 0; c < sizeof column_counts / sizeof *column_counts; ++c) {
      for (size_t i = 0; i < sizeof ks / sizeof *ks; ++i) {
        run_shape(bench, &workload, row_counts[r], column_counts[c], ks[i]);
      }
    }
  }
  select_destroy(&workload);
}
