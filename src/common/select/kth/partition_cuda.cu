// The k-th value and partition on the GPU: radix select, then a scatter.
#include "common/select/select.cuh"

namespace rp {
namespace {

rowpart_status kth_value(rowpart_context *context, const rp_partition_job *job, rp_arena *scratch) {
  queue queue(context, scratch);
  const pivot_search found = find_pivots(queue, job->job, job->ranks, job->rank_count, scratch);
  scatter_by_pivots(queue, job->job, found, pivot_use::keep_rank);
  return queue.status();
}

rowpart_status partition(rowpart_context *context, const rp_partition_job *job, rp_arena *scratch) {
  const bool has_one_rank = job->rank_count == 1;
  if (!has_one_rank)
    RP_TRY(check_sortable(context, "a partition at several ranks", job->job.rows.length));
  queue queue(context, scratch);
  const pivot_search found = find_pivots(queue, job->job, job->ranks, job->rank_count, scratch);
  if (has_one_rank) {
    scatter_by_pivots(queue, job->job, found, pivot_use::partition);
  } else {
    sort_rows(queue, job->job, &found, scratch);  // one counting pass, up to 127 ranks
  }
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_partition_backend rp_partition_cuda = {rp::kth_value, rp::partition};
