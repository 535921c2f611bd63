#include <inttypes.h>

#include "select.h"

const select_algorithm select_algorithms[SELECT_ALGORITHMS] = {
    [ROWPART_TOPK_AUTO] = {"auto", UINT32_MAX},
    [ROWPART_TOPK_WARP_SORT] = {"warp", ROWPART_WARP_SORT_MAX_K},
    [ROWPART_TOPK_BLOCK_SELECT] = {"block", ROWPART_BLOCK_SELECT_MAX_K},
    [ROWPART_TOPK_RADIX_SELECT] = {"radix", UINT32_MAX}};

static void *reserve(const bench_session *bench, select_buffer *buffer, size_t bytes) {
  if (bytes > buffer->bytes) {
    rowpart_free(bench->context, buffer->block);
    *buffer = (select_buffer){bench_device_memory(bench, bytes), bytes};
  }
  return buffer->block;
}

static void fill(const bench_session *bench, void *block, uint8_t byte, size_t bytes) {
  bench_check(bench, rowpart_fill(bench->context, block, byte, bytes));
}

static uint32_t make_pass(select_workload *workload, select_pass pass) {
  const bench_session *bench = workload->bench;
  const select_problem *problem = &workload->problem;
  uint32_t count = 0;
#if ROWPART_HAS_CUDA
  if (bench->on_gpu) {
    uint32_t *on_device = reserve(bench, &workload->count, sizeof count);
    fill(bench, on_device, 0, sizeof count);
    select_gpu_pass(bench, problem, pass, on_device);
    bench_check(bench, rowpart_download(bench->context, &count, on_device, sizeof count));
    return count;
  }
#endif
  const uint32_t length = select_pass_length(problem, pass);
#pragma omp parallel for reduction(+ : count) if (pass != PASS_NOTE_PLACES) \
    num_threads(rowpart_context_threads(bench->context))
  for (uint32_t at = 0; at < length; ++at) count += select_visit(problem, pass, at);
  return count;
}

void select_prepare(select_workload *workload, select_problem problem, select_outputs outputs) {
  const bench_session *bench = workload->bench;
  const size_t rows = problem.rows;
  problem.input = reserve(bench, &workload->input, rows * problem.columns * sizeof(float));
  problem.values = reserve(bench, &workload->values, rows * problem.k * sizeof(float));
  problem.indices = reserve(bench, &workload->indices, rows * problem.k * sizeof(int64_t));
  problem.last_places = reserve(bench, &workload->last_places, rows * sizeof *problem.last_places);
  if (outputs == INDICES_ONLY) problem.values = NULL;
  workload->with_indices = outputs != VALUES_ONLY;
  workload->problem = problem;
  make_pass(workload, PASS_GENERATE);
}

void select_destroy(select_workload *workload) {
  rowpart_context *context = workload->bench->context;
  rowpart_free(context, workload->input.block);
  rowpart_free(context, workload->values.block);
  rowpart_free(context, workload->indices.block);
  rowpart_free(context, workload->last_places.block);
  rowpart_free(context, workload->count.block);
}

static rowpart_status call(const select_workload *workload, bool with_values, bool with_indices) {
  rowpart_context *context = workload->bench->context;
  const select_problem *problem = &workload->problem;
  const int64_t rows = problem->rows, k = problem->k, rank = problem->rank;
  const rowpart_array input = rowpart_array_2d(problem->input, ROWPART_F32, rows, problem->columns);
  const rowpart_array value_array = rowpart_array_2d(problem->values, ROWPART_F32, rows, k);
  const rowpart_array index_array = rowpart_array_2d(problem->indices, ROWPART_I64, rows, k);
  const rowpart_array *values = with_values ? &value_array : NULL;
  const rowpart_array *indices = with_indices ? &index_array : NULL;
  if (problem->call == SELECT_SORT) return rowpart_sort(context, &input, NULL, values, indices);
  if (problem->call == SELECT_PARTITION) {
    return rowpart_partition(context, &input, &rank, 1, NULL, values, indices);
  }
  rowpart_topk_options options;
  rowpart_topk_options_init(&options);
  options.sorted = problem->sorted;
  options.algorithm = workload->algorithm;
  return rowpart_topk(context, &input, k, &options, values, indices);
}

void select_run(void *state) {
  const select_workload *workload = state;
  const bool with_values = workload->problem.values != NULL;
  bench_check(workload->bench, call(workload, with_values, workload->with_indices));
}

static void expect_k_a_row(select_workload *workload, select_pass pass, const char *name,
                           const char *what) {
  const uint32_t found = make_pass(workload, pass);
  const uint32_t expected = workload->problem.rows * workload->problem.k;
  if (found == expected) return;
  bench_fail("%s is wrong (algorithm %s): %" PRIu32 " %s, not %" PRIu32, name,
             select_algorithms[workload->algorithm].name, found, what, expected);
}

void select_check(select_workload *workload, const char *name) {
  const bench_session *bench = workload->bench;
  const select_problem *problem = &workload->problem;
  const size_t outputs = (size_t)problem->rows * problem->k;
  /* An earlier answer must not pass for this one. */
  fill(bench, workload->values.block, 0xFF, outputs * sizeof(float));
  fill(bench, problem->indices, 0xFF, outputs * sizeof(int64_t));
  select_run(workload);
  /* Values alone do not show where they came from: a second call supplies the witness. */
  if (!workload->with_indices) bench_check(bench, call(workload, false, true));

  expect_k_a_row(workload, PASS_GENUINE, name, "outputs match the input");
  expect_k_a_row(workload, PASS_IN_ORDER, name, "outputs are in order");
  if (problem->k == problem->columns) return;
  fill(bench, problem->last_places, 0, problem->rows * sizeof *problem->last_places);
  make_pass(workload, PASS_NOTE_PLACES);
  expect_k_a_row(workload, PASS_MAKE_THE_CUT, name, "elements are as good as the worst output");
}
