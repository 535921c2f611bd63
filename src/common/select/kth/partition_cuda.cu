// The k-th value and partition on the GPU: radix select, then a scatter. Short rows and many ranks
// are sorted instead.
#include "common/cuda/upload.cuh"
#include "common/select/kth/tuning.h"
#include "common/select/row_io.cuh"
#include "common/select/sort/tuning.h"
#include "common/select/strided_rows.cuh"

namespace rp {
namespace {

constexpr int threads = 256;

// From each row's sorted positions to its pivots' keys or, if there are no pivots, to the outputs.
template <class Bits>
__global__ void read_ranks(const __grid_constant__ rp_job job, const uint32_t *positions,
                           rank_list ranks, pivot *pivots) {
  await_previous_kernel();
  const int64_t search = block_index() * threads + threadIdx.x;
  const int64_t row = search / ranks.count, nth = search - row * ranks.count;
  if (row >= job.rows.count) return;
  const int64_t position = positions[row * job.rows.length + ranks[nth]];
  if (pivots) {
    pivots[search].key = key_of(job.order, row_reader<Bits>(job, row).element(position));
  } else {
    row_writer<Bits>(job, row).copy(nth, position);
  }
}

void sort_and_read_ranks(queue &queue, const rp_job &job, rank_list ranks, pivot *pivots,
                         rp_arena *scratch) {
  const rp_operand positions =
      contiguous_rows(job.rows, job.rows.length, sizeof(uint32_t), scratch);
  sort_rows(queue, {job.rows, job.order, job.input, {}, {}, positions}, nullptr, scratch);
  with_bits(job, [&](auto bits) {
    queue.chain(read_ranks<decltype(bits)>,
                {ceil_div(job.rows.count * ranks.count, threads), threads}, job,
                static_cast<const uint32_t *>(positions.data), ranks, pivots);
  });
}

rank_list upload_ranks(queue &queue, const rp_partition_job &job, rp_arena *scratch) {
  if (job.rank_count == 1) return one_rank(job.ranks[0]);
  int64_t *on_device = RP_TAKE(scratch, int64_t, job.rank_count);
  if (queue.is_live()) upload(queue, on_device, job.ranks, job.rank_count * sizeof *job.ranks);
  return {on_device, 0, job.rank_count};
}

rowpart_status kth_value(rowpart_context *context, const rp_partition_job *job, rp_arena *scratch) {
  queue queue(context, scratch);
  const rank_list ranks = upload_ranks(queue, *job, scratch);
  if (std::max(job->job.rows.length, ranks.count) <= RP_SORT_LONGEST_SHORT_ROW) {
    sort_short_rows(queue, job->job, short_row_use::keep_ranks, ranks);
    return queue.status();
  }
  with_contiguous_rows(
      queue, job->job, ranks.count, scratch, [&](const rp_job &rows, rp_arena *rest) {
        if (is_quicker_to_sort(queue, rows, ranks.count))
          return sort_and_read_ranks(queue, rows, ranks, nullptr, rest);
        scatter_by_pivots(queue, rows, find_pivots(queue, rows, ranks, rest), pivot_use::keep_rank);
      });
  return queue.status();
}

void partition_long_rows(queue &queue, const rp_job &job, rank_list ranks, rp_arena *scratch) {
  if (ranks.count == 1) {
    return scatter_by_pivots(queue, job, find_pivots(queue, job, ranks, scratch),
                             pivot_use::partition);
  }
  pivot_search found{ranks, nullptr, queue.latch()};
  rp_arena first_sort{};
  if (is_quicker_to_sort(queue, job, ranks.count)) {
    found.pivots = RP_TAKE(scratch, pivot, job.rows.count * ranks.count);
    first_sort = *scratch;  // the second takes the same memory
    sort_and_read_ranks(queue, job, ranks, found.pivots, &first_sort);
  } else {
    found = find_pivots(queue, job, ranks, scratch);
  }
  sort_rows(queue, job, &found, scratch);  // one counting pass, up to 127 ranks
  scratch->used = std::max(scratch->used, first_sort.used);
}

rowpart_status partition(rowpart_context *context, const rp_partition_job *job, rp_arena *scratch) {
  const int64_t length = job->job.rows.length;
  if (job->rank_count > 1) RP_TRY(check_sortable(context, "a partition at several ranks", length));
  queue queue(context, scratch);
  const rank_list ranks = upload_ranks(queue, *job, scratch);
  if (length <= RP_SORT_LONGEST_SHORT_ROW &&
      (ranks.count > 1 || length <= RP_KTH_LONGEST_ROW_IN_NETWORK)) {
    sort_short_rows(queue, job->job, short_row_use::partition, ranks);
  } else {
    with_contiguous_rows(queue, job->job, length, scratch, [&](const rp_job &rows, rp_arena *rest) {
      partition_long_rows(queue, rows, ranks, rest);
    });
  }
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_partition_backend rp_partition_cuda = {rp::kth_value, rp::partition};
