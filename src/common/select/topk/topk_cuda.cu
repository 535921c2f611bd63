// Top-k on the GPU: choosing the algorithm, putting radix select's steps together, and padding
// short rows.
#include "common/select/row_io.cuh"
#include "common/select/sort/tuning.h"
#include "common/select/strided_rows.cuh"
#include "common/select/topk/topk_choice.h"
#include "common/select/topk/tuning.h"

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

// The k best come out in input order, so a stable sort of those alone finishes the job.
void radix_select(queue &queue, const rp_topk_job &topk, rp_arena *scratch) {
  const int64_t k = std::min(topk.k, topk.job.rows.length);
  const rp_rows &rows = topk.job.rows;
  if (topk.sorted && !rows.offsets.data && rows.length <= UINT32_MAX &&
      k * RP_RADIX_SELECT_ELEMENTS_PER_K > rows.length)
    return sort_and_keep_first(queue, topk.job, k, scratch);

  rp_job select = topk.job;
  if (topk.sorted) {
    select.values = contiguous_rows(select.rows, k, select.input.bytes, scratch);
    // By `bytes`: an output that the caller took from the arena has no address while it measures.
    if (select.indices.bytes)
      select.indices = contiguous_rows(select.rows, k, select.indices.bytes, scratch);
  }
  const pivot_search found = find_pivots(queue, select, one_rank(k - 1), scratch);
  scatter_by_pivots(queue, select, found, pivot_use::keep_up_to_rank);
  if (!topk.sorted) return;

  pad_short_rows(queue, select, k, worst_element(select.order));
  rp_job sort = topk.job;
  sort.rows.length = k;
  sort.input = select.values;
  sort.carried = select.indices;
  sort_rows(queue, sort, nullptr, scratch);
}

bool suits_network(const rp_topk_job &job) {
  const rp_rows &rows = job.job.rows;
  if (rows.offsets.data || rows.length > RP_SORT_LONGEST_SHORT_ROW) return false;
  if (job.k > warp_threads)
    return 1 << bits_for(rows.length - 1) < RP_TOPK_NETWORK_SLOTS_PER_K * job.k;
  return rows.length <= RP_TOPK_NETWORK_LONGEST_TINY_ROW &&
         rows.count >= RP_TOPK_NETWORK_FEWEST_TINY_ROWS;
}

// The learned choice knows only of the k that every card's block select can take.
bool suits_block_select(const queue &queue, const rp_topk_job &job) {
  const rp_rows &rows = job.job.rows;
  if (job.job.order.bytes == 1 && rows.count < RP_BLOCK_SELECT_FEWEST_ROWS_OF_BYTES) return false;
  return job.algorithm == ROWPART_TOPK_AUTO && job.k > ROWPART_BLOCK_SELECT_MAX_K &&
         rows.length <= rp_longest_paired_row(job.job.order.bytes) &&
         rows.length / RP_BLOCK_SELECT_ELEMENTS_PER_LARGE_K >= job.k &&
         fits_block_select(queue, job);
}

void select(queue &queue, const rp_topk_job &job, rp_arena *scratch) {
  const rowpart_topk_algorithm algorithm = rp_choose_topk(&job);
  if (algorithm == ROWPART_TOPK_WARP_SORT && suits_thread_sort(queue, job)) {
    const topk_lists lists = thread_sort(queue, job, scratch);
    if (lists.length) warp_sort(queue, job, lists, scratch);
  } else if (algorithm == ROWPART_TOPK_WARP_SORT && suits_network(job)) {
    sort_short_rows(queue, job.job,
                    job.sorted ? short_row_use::sort_up_to_rank : short_row_use::keep_up_to_rank,
                    one_rank(job.k - 1));
  } else if (algorithm == ROWPART_TOPK_WARP_SORT && !is_large_and_interleaved(job.job)) {
    warp_sort(queue, job, {}, scratch);
  } else {
    with_contiguous_rows(queue, job.job, job.k, scratch, [&](const rp_job &rows, rp_arena *rest) {
      const rp_topk_job batch{rows, job.k, job.sorted, job.algorithm};
      if (algorithm == ROWPART_TOPK_WARP_SORT) {
        warp_sort(queue, batch, {}, rest);
      } else if (algorithm == ROWPART_TOPK_BLOCK_SELECT || suits_block_select(queue, batch)) {
        block_select(queue, batch, rest);
      } else {
        radix_select(queue, batch, rest);
      }
    });
  }
}

rowpart_status topk(rowpart_context *context, const rp_topk_job *job, rp_arena *scratch) {
  const int64_t length = job->job.rows.length;
  if (job->sorted) RP_TRY(check_sortable(context, "a sorted top-k", std::min(job->k, length)));
  queue queue(context, scratch);
  if (length > 0) select(queue, *job, scratch);
  pad_short_rows(queue, job->job, job->k, 0);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_topk_backend rp_topk_cuda = {rp::topk};
