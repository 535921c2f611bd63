/* Prefix sums on the CPU. A row that several threads share is read twice: to sum each part, and
 * then to scan it, starting from the sum of those before it. */
#include "common/array/row_threads_cpu.h"
#include "common/scan/scan.h"

typedef struct scan_state {
  const rp_scan_job *job;
  int parts;
  uint64_t *totals; /* of each part */
} scan_state;

typedef struct row_state {
  const scan_state *scan;
  int64_t length, input_start, sums_start;
} row_state;

/* Both widths add in 64 bits: the low half of a sum depends only on the low halves. */
static void sum_part(void *state, int64_t part, int thread) {
  (void)thread;
  const row_state *row = state;
  const rp_operand input = row->scan->job->input;
  const rp_span span = rp_part_of(row->length, part, row->scan->parts);
  uint64_t sum = 0;
  for (int64_t i = span.begin; i < span.end; ++i) {
    sum += (uint64_t)rp_load_integer(&input, row->input_start + i * input.stride);
  }
  row->scan->totals[part] = sum;
}

static void scan_part(void *state, int64_t part, int thread) {
  (void)thread;
  const row_state row = *(const row_state *)state;
  const rp_operand input = row.scan->job->input, sums = row.scan->job->sums;
  const rp_span span = rp_part_of(row.length, part, row.scan->parts);
  uint64_t sum = 0;
  for (int64_t before = 0; before < part; ++before) sum += row.scan->totals[before];
  for (int64_t i = span.begin; i < span.end; ++i) {
    sum += (uint64_t)rp_load_integer(&input, row.input_start + i * input.stride);
    if (input.bytes == 4) {
      ((uint32_t *)sums.data)[row.sums_start + i * sums.stride] = (uint32_t)sum;
    } else {
      ((uint64_t *)sums.data)[row.sums_start + i * sums.stride] = sum;
    }
  }
}

static void scan_row(void *state, int64_t number, int thread) {
  (void)thread;
  scan_state scan = *(const scan_state *)state;
  const rp_scan_job *job = scan.job;
  row_state row = {.scan = &scan,
                   .length = rp_row_length(&job->rows, number),
                   .input_start = rp_input_start(&job->rows, &job->input, number),
                   .sums_start = rp_input_start(&job->rows, &job->sums, number)};
  scan.parts = rp_threads_for(row.length, scan.parts);
  if (scan.parts > 1) rp_parallel_for(scan.parts, scan.parts - 1, sum_part, &row);
  rp_parallel_for(scan.parts, scan.parts, scan_part, &row);
}

static rowpart_status scan(rowpart_context *context, const rp_scan_job *job, rp_arena *scratch) {
  const rp_row_threads threads = rp_plan_row_threads(context, &job->rows, RP_MAX_PARTS);
  scan_state state = {job, threads.parts, RP_TAKE(scratch, uint64_t, threads.parts - 1)};
  if (scratch->base)
    rp_parallel_rows(context, &job->rows, 1, threads.across_rows, scan_row, &state);
  return ROWPART_OK;
}

const rp_scan_backend rp_scan_cpu = {scan};
