// Sort on the GPU: the choice by row length.
#include "common/select/sort/sort_keys.cuh"
#include "common/select/strided_rows.cuh"

namespace rp {

namespace {

void sort_first(queue &queue, const rp_job &job, int64_t output_length, const pivot_search *classes,
                rp_arena *scratch) {
  if (job.rows.length <= RP_SORT_LONGEST_SHORT_ROW && !classes)
    return sort_short_rows(queue, job, short_row_use::sort_up_to_rank, one_rank(output_length - 1));
  sort_plan plan{job,
                 output_length,
                 nullptr,
                 0,
                 int(8 * job.order.bytes),
                 queue.latch(),
                 job.rows.offsets.data != nullptr};
  plan.job.rows.offsets.data = nullptr;
  if (classes) {
    plan.pivots = classes->pivots;
    plan.pivot_count = classes->ranks.count;
    plan.bits = bits_for(2 * classes->ranks.count);
  }
  if (!sort_on_chip(queue, plan)) sort_in_memory(queue, plan, scratch);
}

rowpart_status sort(rowpart_context *context, const rp_job *job, rp_arena *scratch) {
  RP_TRY(check_sortable(context, "a sort", job->rows.length));
  queue queue(context, scratch);
  const auto run = [&](const rp_job &rows, rp_arena *rest) {
    sort_rows(queue, rows, nullptr, rest);
  };
  job->rows.length <= RP_SORT_LONGEST_SHORT_ROW
      ? run(*job, scratch)
      : with_contiguous_rows(queue, *job, job->rows.length, scratch, run);
  return queue.status();
}

}  // namespace

void sort_rows(queue &queue, const rp_job &job, const pivot_search *classes, rp_arena *scratch) {
  sort_first(queue, job, job.rows.length, classes, scratch);
}

void sort_and_keep_first(queue &queue, const rp_job &job, int64_t count, rp_arena *scratch) {
  sort_first(queue, job, count, nullptr, scratch);
}

}  // namespace rp

const rp_sort_backend rp_sort_cuda = {rp::sort};
