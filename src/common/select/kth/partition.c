#include "common/cpu/shell_sort.h"
#include "common/runtime/error.h"
#include "common/select/call.h"

/* More ranks than this take a block of host memory for the length of the call. */
enum { RANKS_ON_STACK = 2048 };

typedef enum operation { KTH_VALUE, PARTITION } operation;

static bool is_empty(const rp_partition_job *job) {
  return job->job.rows.count == 0 || job->rank_count == 0;
}

static rowpart_status kth_value(rowpart_context *context, const void *job, rp_arena *scratch) {
  if (is_empty(job)) return ROWPART_OK;
  return RP_BACKEND(context, partition)->kth_value(context, job, scratch);
}

static rowpart_status partition(rowpart_context *context, const void *job, rp_arena *scratch) {
  if (is_empty(job)) return ROWPART_OK;
  return RP_BACKEND(context, partition)->partition(context, job, scratch);
}

static rowpart_status check_ranks(rowpart_context *context, const int64_t *kth, int64_t count,
                                  int64_t length) {
  if (count > 0) RP_REQUIRE_POINTER(context, kth);
  for (int64_t i = 0; i < count; ++i) {
    RP_REQUIRE(context, -length <= kth[i] && kth[i] < length, ROWPART_ERROR_RANGE,
               "kth[%" PRId64 "] is %" PRId64 ", but a row has %" PRId64 " elements", i, kth[i],
               length);
  }
  return ROWPART_OK;
}

/* Returns how many differ. */
static int64_t sort_without_repeats(int64_t *ranks, int64_t count) {
  rp_shell_sort(ranks, count);
  int64_t distinct = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (distinct == 0 || ranks[i] != ranks[distinct - 1]) ranks[distinct++] = ranks[i];
  }
  return distinct;
}

static rowpart_status run_at_ranks(rowpart_context *context, operation wanted, const rp_job *select,
                                   const int64_t *kth, int64_t count, size_t *measure_scratch) {
  int64_t on_stack[RANKS_ON_STACK];
  void *block = NULL;
  if (count > RANKS_ON_STACK) {
    RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST, count * sizeof *kth, &block));
  }
  int64_t *ranks = block ? block : on_stack;
  for (int64_t i = 0; i < count; ++i) ranks[i] = kth[i] < 0 ? kth[i] + select->rows.length : kth[i];
  if (wanted == PARTITION) count = sort_without_repeats(ranks, count);

  const rp_partition_job job = {*select, ranks, count};
  const rowpart_status status = rp_run_with_scratch(
      context, wanted == PARTITION ? partition : kth_value, &job, measure_scratch);
  rp_release(context, ROWPART_MEMORY_HOST, block);
  return status;
}

static rowpart_status check_and_run(rowpart_context *context, operation wanted, rp_call call,
                                    const int64_t *kth, int64_t kth_count,
                                    const rowpart_kth_options *given) {
  RP_REQUIRE_HANDLE(context);
  rowpart_kth_options options;
  rowpart_kth_options_init(&options);
  RP_TRY(RP_READ_SIZED(context, rowpart_kth_options, &options, given, measure_scratch));
  RP_TRY(rp_check_input(context, call.input, &options.axis));
  const int64_t length = call.input.array->shape[options.axis];
  RP_TRY(rp_check_range(context, "kth_count", kth_count, wanted == PARTITION, INT32_MAX));
  if (wanted == PARTITION && length == 0) kth_count = 0;  // as in NumPy: any rank will do
  RP_TRY(check_ranks(context, kth, kth_count, length));

  rp_job job;
  const int64_t output_length = wanted == PARTITION ? length : kth_count;
  RP_TRY(rp_make_job(context, &call, options.axis, output_length, false, &job));
  return run_at_ranks(context, wanted, &job, kth, kth_count, options.measure_scratch);
}

rowpart_status rowpart_kth_value(rowpart_context *context, const rowpart_array *input,
                                 const int64_t *kth, int64_t kth_count,
                                 const rowpart_kth_options *options, const rowpart_array *values,
                                 const rowpart_array *indices) {
  RP_TRACE_CALL();
  return check_and_run(context, KTH_VALUE, rp_call_of(input, values, indices), kth, kth_count,
                       options);
}

rowpart_status rowpart_partition(rowpart_context *context, const rowpart_array *input,
                                 const int64_t *kth, int64_t kth_count,
                                 const rowpart_kth_options *options, const rowpart_array *values,
                                 const rowpart_array *indices) {
  RP_TRACE_CALL();
  return check_and_run(context, PARTITION, rp_call_of(input, values, indices), kth, kth_count,
                       options);
}

rowpart_status rowpart_argpartition(rowpart_context *context, const rowpart_array *input,
                                    const int64_t *kth, int64_t kth_count,
                                    const rowpart_kth_options *options,
                                    const rowpart_array *indices) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  RP_REQUIRE_POINTER(context, indices);
  return rowpart_partition(context, input, kth, kth_count, options, NULL, indices);
}
