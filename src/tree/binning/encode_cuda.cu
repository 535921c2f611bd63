#include "tree/binning/encode.h"
#include "tree/binning/entries.cuh"
#include "tree/binning/tile.cuh"

namespace rp {
namespace {

constexpr int warps = float_tile::threads / warp_threads;
constexpr int rows_per_lane = float_tile::threads / warp_threads;

// A warp takes a feature at a time, so that its lanes search the same few cache lines. The codes
// replace the values in shared memory, and from there are written by row.
__global__ void __launch_bounds__(float_tile::threads)
    encode_tiles(const __grid_constant__ rp_encode_job job, rp_latch latch) {
  __shared__ float_tile::storage cells;
  if (rp_is_latched(latch)) return;
  const float_tile tile(job.values);
  tile.load(job.values, cells);
  const auto row_of = [](int i) { return int(threadIdx.x) % warp_threads + i * warp_threads; };
  for (int f = threadIdx.x / warp_threads; f < tile.features; f += warps) {
    const int64_t feature = tile.first_feature + f;
    float values[rows_per_lane];
    uint32_t codes[rows_per_lane];
#pragma unroll
    for (int i = 0; i < rows_per_lane; ++i)
      values[i] = row_of(i) < tile.rows ? cells[f][row_of(i)] : 0;
    rp_encode_values(&job.cuts, int32_t(feature), values, rows_per_lane, codes);
#pragma unroll
    for (int i = 0; i < rows_per_lane; ++i) {
      cells[f][row_of(i)] = __uint_as_float(codes[i]);
      const int64_t at = feature * job.column_stride + tile.first_row + row_of(i);
      if (job.by_column && row_of(i) < tile.rows)
        rp_store_code(job.by_column, job.is_wide, at, codes[i]);
    }
  }
  __syncthreads();
  tile.for_each_by_row([&](int row, int f) {
    const int64_t at = (tile.first_row + row) * job.row_stride + tile.first_feature + f;
    rp_store_code(job.by_row, job.is_wide, at, __float_as_uint(cells[f][row]));
  });
}

rowpart_status encode(rowpart_context *context, const rp_encode_job *job) {
  queue queue(context);
  queue.launch(encode_tiles, float_tile::shape_for(job->values), *job, context->latch);
  return queue.status();
}

__global__ void encode_entries(const __grid_constant__ rp_encode_sparse_job job) {
  for_each_entry(job.values, [&](int64_t, int64_t entry) {
    const float value = rp_entry_value(&job.values, entry);
    rp_store_code(job.codes, job.is_wide, entry,
                  rp_encode_value(&job.cuts, job.values.columns[entry], value));
  });
}

__global__ void encode_zeros(const __grid_constant__ rp_cuts cuts, uint32_t *zero_bins) {
  for_each_cell(cuts.layout.features, 1, [&](int64_t feature, int32_t) {
    zero_bins[feature] = rp_encode_value(&cuts, int32_t(feature), 0);
  });
}

rowpart_status encode_sparse(rowpart_context *context, const rp_encode_sparse_job *job) {
  queue queue(context);
  queue.launch(encode_entries, entries_shape(queue, job->values), *job);
  if (job->zero_bins) {
    queue.launch(encode_zeros, cell_shape(queue, job->cuts.layout.features, 1), job->cuts,
                 job->zero_bins);
  }
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_encode_backend rp_encode_cuda = {rp::encode, rp::encode_sparse};
