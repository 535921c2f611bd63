// Sort on the GPU: the choice by row length.
#include "common/select/sort/sort_keys.cuh"

namespace rp {

void sort_rows(queue &queue, const rp_job &job, const pivot_search *classes, rp_arena *scratch) {
  sort_plan plan{
      job, nullptr, 0, int(8 * job.order.bytes), queue.latch(), job.rows.offsets.data != nullptr};
  plan.job.rows.offsets.data = nullptr;
  if (classes) {
    plan.pivots = classes->pivots;
    plan.pivot_count = classes->rank_count;
    plan.bits = bits_for(2 * classes->rank_count);
  }

  // A row that fits a small warp queue is its own top-k.
  if (job.rows.length <= RP_SORT_LONGEST_ROW_IN_WARP && !classes && !plan.checks_latch) {
    warp_sort(queue, {job, job.rows.length, true, ROWPART_TOPK_WARP_SORT}, scratch);
  } else if (job.rows.length <= RP_SORT_LONGEST_ROW_ON_CHIP) {
    sort_on_chip(queue, plan);
  } else {
    sort_in_memory(queue, plan, scratch);
  }
}

namespace {

rowpart_status sort(rowpart_context *context, const rp_job *job, rp_arena *scratch) {
  RP_TRY(check_sortable(context, "a sort", job->rows.length));
  queue queue(context, scratch);
  sort_rows(queue, *job, nullptr, scratch);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_sort_backend rp_sort_cuda = {rp::sort};
