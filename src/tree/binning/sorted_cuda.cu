// Gathering columns and looking up positions. The sort between them is in batch.c.
#include <cub/block/block_reduce.cuh>
#include <cuda/atomic>

#include "tree/binning/entries.cuh"
#include "tree/binning/sorted.h"
#include "tree/binning/tile.cuh"

namespace rp {
namespace {

constexpr int summary_threads = 256, locate_threads = 64;

using shared_sum = cuda::atomic_ref<int64_t, cuda::thread_scope_device>;

__global__ void __launch_bounds__(summary_threads)
    summarize(const float *weights, int64_t rows, rp_weight_summary *summary) {
  using reduce = cub::BlockReduce<rp_weight_summary, summary_threads>;
  __shared__ reduce::TempStorage storage;
  const auto join = [](rp_weight_summary a, rp_weight_summary b) {
    return rp_weight_summary{max(a.highest_bits, b.highest_bits),
                             a.positive_rows + b.positive_rows};
  };
  rp_weight_summary own{0, 0};
  for_each_cell(rows, 1, [&](int64_t row, int32_t) {
    const int32_t bits = __float_as_int(weights[row]);
    own = join(own, {bits, bits > 0});
  });
  own = reduce(storage).Reduce(own, join);
  if (threadIdx.x > 0) return;
  shared_sum(summary->highest_bits).fetch_max(own.highest_bits, cuda::memory_order_relaxed);
  shared_sum(summary->positive_rows).fetch_add(own.positive_rows, cuda::memory_order_relaxed);
}

rowpart_status summarize_weights(rowpart_context *context, const float *weights, int64_t rows,
                                 rp_weight_summary *summary) {
  queue queue(context);
  queue.launch(summarize, {cell_shape(queue, rows, 1).blocks, summary_threads}, weights, rows,
               summary);
  return queue.status();
}

__global__ void fix(const float *weights, int64_t rows, double scale, int64_t *fixed) {
  for_each_cell(rows, 1,
                [&](int64_t row, int32_t) { fixed[row] = rp_fixed_weight(weights[row], scale); });
}

rowpart_status fix_weights(rowpart_context *context, const float *weights, int64_t rows,
                           double scale, int64_t *fixed) {
  queue queue(context);
  queue.launch(fix, cell_shape(queue, rows, 1), weights, rows, scale, fixed);
  return queue.status();
}

__global__ void __launch_bounds__(float_tile::threads)
    gather_tiles(const __grid_constant__ rp_gather_job job) {
  __shared__ float_tile::storage values;
  const float_tile tile(job.values);
  tile.load(job.values, values);
  if (!tile.has_own_row()) return;
  const bool counts = !job.weights || job.weights[tile.own_row()] > 0;
  for (int f = 0; f < tile.features; ++f) {
    const int64_t feature = tile.first_feature + f;
    const float value = values[f][threadIdx.x];
    job.columns[feature * job.values.rows + tile.own_row()] =
        counts ? rp_key_of_value(value) : RP_KEY_OF_NAN;
    if (isnan(value) && !job.has_missing[feature]) job.has_missing[feature] = true;
  }
}

rowpart_status gather(rowpart_context *context, const rp_gather_job *job) {
  queue queue(context);
  queue.launch(gather_tiles, float_tile::shape_for(job->values), *job);
  return queue.status();
}

__global__ void count_by_feature(const __grid_constant__ rp_transpose_job job) {
  for_each_entry(job.values, [&](int64_t, int64_t entry) {
    shared_sum(job.offsets[job.values.columns[entry]]).fetch_add(1, cuda::memory_order_relaxed);
  });
}

rowpart_status count_entries(rowpart_context *context, const rp_transpose_job *job) {
  queue queue(context);
  queue.launch(count_by_feature, entries_shape(queue, job->values), *job);
  return queue.status();
}

__global__ void place_by_feature(const __grid_constant__ rp_transpose_job job) {
  for_each_entry(job.values, [&](int64_t row, int64_t entry) {
    const shared_sum end(job.offsets[job.values.columns[entry]]);
    rp_transpose_entry(&job, row, entry, end.fetch_add(-1, cuda::memory_order_relaxed) - 1);
  });
}

rowpart_status transpose(rowpart_context *context, const rp_transpose_job *job) {
  queue queue(context);
  queue.launch(place_by_feature, entries_shape(queue, job->values), *job);
  return queue.status();
}

__global__ void locate_all(rp_sorted sorted, const rp_lookup *lookups, int64_t count,
                           rp_located *found) {
  const int64_t i = int64_t{blockIdx.x} * locate_threads + threadIdx.x;
  if (i < count) found[i] = rp_locate(&sorted, lookups[i]);
}

rowpart_status locate(rowpart_context *context, const rp_sorted *sorted, const rp_lookup *lookups,
                      int64_t count, rp_located *found) {
  queue queue(context);
  queue.launch(locate_all, {ceil_div(count, locate_threads), locate_threads}, *sorted, lookups,
               count, found);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_sorted_backend rp_sorted_cuda = {rp::summarize_weights, rp::fix_weights, rp::gather,
                                          rp::count_entries,     rp::transpose,   rp::locate};
