/* The topk/, partition/ and sort/ cases. */
#include "select.h"

#include <inttypes.h>

#include "gpu_clock.h"

enum { NAME_SIZE = 64 };

typedef struct topk_case {
  uint32_t rows, columns, k;
  bool sorted;
} topk_case;

static const topk_case topk_cases[] = {
    {1, 100000, 1, true},     {1, 100000, 100, true},     {1, 1048576, 1024, true},
    {1, 5000000, 10, true},   {1, 100000000, 1024, true}, {1, 100000000, 10000000, false},
    {1000, 500000, 10, true}, {1000, 500000, 256, true},  {1000, 500000, 1024, true},
    {16, 1048576, 256, true}, {256, 1048576, 2048, true}, {64, 131072, 50, true},
    {1024, 8192, 8, true},    {100000, 1024, 32, true},   {1000000, 128, 8, true}};

static const char *const pattern_suffixes[SELECT_PATTERNS] = {
    [PATTERN_NORMAL] = "",
    [PATTERN_ASCENDING] = "/ascending",
    [PATTERN_DESCENDING] = "/descending",
    [PATTERN_CONSTANT] = "/constant",
    [PATTERN_FOUR_VALUED] = "/four-valued",
    [PATTERN_NARROW_RANGE] = "/narrow-range"};

/* A call that reorders whole rows. */
typedef struct reorder_case {
  const char *family;
  select_call call;
  select_outputs outputs;
  uint32_t rows, columns;
} reorder_case;

static const reorder_case reorder_cases[] = {
    {"partition", SELECT_PARTITION, VALUES_ONLY, 1, 100000},
    {"partition", SELECT_PARTITION, VALUES_ONLY, 1, 100000000},
    {"partition", SELECT_PARTITION, VALUES_ONLY, 1000, 100000},
    {"partition", SELECT_PARTITION, VALUES_ONLY, 100000, 1024},
    {"argpartition", SELECT_PARTITION, INDICES_ONLY, 1, 1048576},
    {"sort", SELECT_SORT, VALUES_AND_INDICES, 1, 100000},
    {"sort", SELECT_SORT, VALUES_AND_INDICES, 1, 100000000},
    {"sort", SELECT_SORT, VALUES_AND_INDICES, 1000, 100000},
    {"sort", SELECT_SORT, VALUES_AND_INDICES, 100000, 1024},
    {"argsort", SELECT_SORT, INDICES_ONLY, 1, 1048576},
    /* Short rows. */
    {"partition", SELECT_PARTITION, VALUES_ONLY, 262144, 16},
    {"partition", SELECT_PARTITION, VALUES_ONLY, 65536, 64},
    {"partition", SELECT_PARTITION, VALUES_ONLY, 16384, 256},
    {"argpartition", SELECT_PARTITION, INDICES_ONLY, 262144, 16},
    {"argpartition", SELECT_PARTITION, INDICES_ONLY, 65536, 64},
    {"argpartition", SELECT_PARTITION, INDICES_ONLY, 16384, 256},
    {"sort", SELECT_SORT, VALUES_ONLY, 262144, 16},
    {"sort", SELECT_SORT, VALUES_ONLY, 65536, 64},
    {"sort", SELECT_SORT, VALUES_ONLY, 16384, 256},
    {"argsort", SELECT_SORT, INDICES_ONLY, 262144, 16},
    {"argsort", SELECT_SORT, INDICES_ONLY, 65536, 64},
    {"argsort", SELECT_SORT, INDICES_ONLY, 16384, 256}};

static size_t input_length(const select_workload *workload) {
  return (size_t)workload->problem.rows * workload->problem.columns;
}

static void read_input(void *state) {
  const select_workload *workload = state;
  const float *input = workload->problem.input;
  const size_t length = input_length(workload);
#if ROWPART_HAS_CUDA
  if (workload->bench->on_gpu) {
    bench_gpu_read(workload->bench, input, length * sizeof *input);
    return;
  }
#endif
  uint32_t sum = 0;
#pragma omp parallel for simd reduction(+ : sum) \
    num_threads(rowpart_context_threads(workload->bench->context))
  for (size_t at = 0; at < length; ++at) sum += select_bits(input[at]);
  *(volatile uint32_t *)workload->values.block = sum;
}

static void copy_input(void *state) {
  const select_workload *workload = state;
  const bench_session *bench = workload->bench;
  bench_check(bench, rowpart_copy(bench->context, workload->values.block, workload->problem.input,
                                  input_length(workload) * sizeof(float)));
}

static double checked_us(select_workload *workload, select_problem problem, select_outputs outputs,
                         const char *name) {
  select_prepare(workload, problem, outputs);
  select_check(workload, name);
  return bench_cold_us(workload->bench, select_run, workload);
}

static void report_with_baseline(bench_session *bench, select_workload *workload, const char *name,
                                 double us, const char *label, bench_work baseline) {
  bench_figure figures[] = {{"rowpart", us}, {label, 0}};
  if (bench->baselines) figures[1].value = bench_cold_us(bench, baseline, workload);
  bench_report(bench, name, "us", figures, bench->baselines ? 2 : 1);
}

static void run_topk(bench_session *bench, select_workload *workload, const topk_case *chosen) {
  const int patterns = bench->variants ? SELECT_PATTERNS : 1;
  char names[SELECT_PATTERNS][NAME_SIZE];
  bool wanted = false;
  for (int pattern = 0; pattern < patterns; ++pattern) {
    snprintf(names[pattern], NAME_SIZE, "topk/%" PRIu32 "x%" PRIu32 "/%" PRIu32 "%s", chosen->rows,
             chosen->columns, chosen->k, pattern_suffixes[pattern]);
    wanted |= bench_wants(bench, names[pattern]);
  }
  if (!wanted || chosen->k > select_algorithms[bench->algorithm].max_k) return;

  select_problem problem = {.call = SELECT_TOPK,
                            .rows = chosen->rows,
                            .columns = chosen->columns,
                            .k = chosen->k,
                            .sorted = chosen->sorted};
  const char *name = names[PATTERN_NORMAL];
  const double normal_us = checked_us(workload, problem, VALUES_AND_INDICES, name);
  if (bench_wants(bench, name)) {
    report_with_baseline(bench, workload, name, normal_us, "read", read_input);
  }
  for (int pattern = PATTERN_NORMAL + 1; pattern < patterns; ++pattern) {
    if (!bench_wants(bench, names[pattern])) continue;
    problem.pattern = (select_pattern)pattern;
    const double us = checked_us(workload, problem, VALUES_AND_INDICES, names[pattern]);
    const bench_figure figures[] = {{"rowpart", us}, {"ratio", us / normal_us}};
    bench_report(bench, names[pattern], "us", figures, 2);
  }
}

static void run_reorder(bench_session *bench, select_workload *workload,
                        const reorder_case *chosen) {
  char name[NAME_SIZE];
  const bool sorts_values_alone = chosen->call == SELECT_SORT && chosen->outputs == VALUES_ONLY;
  snprintf(name, sizeof name, "%s/%" PRIu32 "x%" PRIu32 "%s", chosen->family, chosen->rows,
           chosen->columns, sorts_values_alone ? "/values" : "");
  if (!bench_wants(bench, name)) return;

  const select_problem problem = {.call = chosen->call,
                                  .rows = chosen->rows,
                                  .columns = chosen->columns,
                                  .k = chosen->columns,
                                  .rank = chosen->columns / 10,
                                  .sorted = true};
  const double us = checked_us(workload, problem, chosen->outputs, name);
  report_with_baseline(bench, workload, name, us, "copy", copy_input);
}

void bench_select(bench_session *bench) {
  select_workload workload = {.bench = bench, .algorithm = bench->algorithm};
  for (size_t i = 0; i < sizeof topk_cases / sizeof *topk_cases; ++i) {
    run_topk(bench, &workload, &topk_cases[i]);
  }
  workload.algorithm = ROWPART_TOPK_AUTO;
  for (size_t i = 0; i < sizeof reorder_cases / sizeof *reorder_cases; ++i) {
    run_reorder(bench, &workload, &reorder_cases[i]);
  }
  select_destroy(&workload);
}
