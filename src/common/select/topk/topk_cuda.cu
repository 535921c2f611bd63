// Top-k on the GPU: choosing the algorithm, putting radix select's steps together, and padding
// short rows.
#include "common/select/row_io.cuh"
#include "common/select/select.cuh"
#include "common/select/topk/topk_choice.h"

namespace rp {
namespace {

constexpr int pad_threads = 256;

__global__ void pad(const __grid_constant__ rp_job job, int64_t k, uint64_t value, rp_latch latch) {
  await_previous_kernel();
  if (rp_is_latched(latch)) return;
  const int64_t step = int64_t{gridDim.x} * pad_threads;
  for (int64_t i = int64_t{blockIdx.x} * pad_threads + threadIdx.x; i < job.rows.count * k;
       i += step) {
    const int64_t row = i / k, place = i - row * k;
    if (place < rp_row_length(&job.rows, row)) continue;
    const auto store = [&](const rp_operand &to, uint64_t padding) {
      if (to.data)
        store_integer(to, rp_output_start(&job.rows, &to, row) + place * to.stride, padding);
    };
    store(job.values, value);
    store(job.indices, ~uint64_t{0});
  }
}

void pad_short_rows(queue &queue, const rp_job &job, int64_t k, uint64_t value) {
  if (!job.rows.offsets.data) return;
  const int64_t blocks =
      std::min(ceil_div(job.rows.count * k, pad_threads), queue.blocks_to_fill(pad_threads));
  queue.chain(pad, {blocks, pad_threads}, job, k, value, queue.latch());
}

// The bits of an element that nothing comes after.
uint64_t worst_element(const rp_order &order) {
  const uint64_t sign = uint64_t{1} << (8 * order.bytes - 1);
  if (!order.infinity) return ~order.flip;
  return order.flip ? sign | order.infinity : sign - 1;
}

rp_operand contiguous_rows(const rp_rows &rows, int64_t length, int64_t bytes, rp_arena *scratch) {
  rp_operand operand{rp_arena_take(scratch, rows.count * length, bytes), bytes, 1, {length}};
  for (int dim = 1; dim < rows.outer_dims; ++dim) {
    operand.outer_strides[dim] = operand.outer_strides[dim - 1] * rows.outer_shape[dim - 1];
  }
  return operand;
}

// The k best come out in input order, so a stable sort of those alone finishes the job.
void radix_select(queue &queue, const rp_topk_job &topk, rp_arena *scratch) {
  const int64_t k = std::min(topk.k, topk.job.rows.length), rank = k - 1;
  rp_job select = topk.job;
  if (topk.sorted) {
    select.values = contiguous_rows(select.rows, k, select.input.bytes, scratch);
    // By `bytes`: an output that the caller took from the arena has no address while it measures.
    if (select.indices.bytes)
      select.indices = contiguous_rows(select.rows, k, select.indices.bytes, scratch);
  }
  const pivot_search found = find_pivots(queue, select, &rank, 1, scratch);
  scatter_by_pivots(queue, select, found, pivot_use::keep_up_to_rank);
  if (!topk.sorted) return;

  pad_short_rows(queue, select, k, worst_element(select.order));
  rp_job sort = topk.job;
  sort.rows.length = k;
  sort.input = select.values;
  sort.carried = select.indices;
  sort_rows(queue, sort, nullptr, scratch);
}

rowpart_status topk(rowpart_context *context, const rp_topk_job *job, rp_arena *scratch) {
  const int64_t length = job->job.rows.length;
  if (job->sorted) RP_TRY(check_sortable(context, "a sorted top-k", std::min(job->k, length)));
  queue queue(context, scratch);
  if (length > 0) {
    switch (rp_choose_topk(job)) {
      case ROWPART_TOPK_WARP_SORT: warp_sort(queue, *job, scratch); break;
      case ROWPART_TOPK_BLOCK_SELECT: block_select(queue, *job, scratch); break;
      default: radix_select(queue, *job, scratch); break;
    }
  }
  pad_short_rows(queue, job->job, job->k, 0);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_topk_backend rp_topk_cuda = {rp::topk};
