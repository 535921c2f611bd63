#include "common/cuda/cells.cuh"
#include "tree/bootstrap/bootstrap.h"

namespace rp {
namespace {

__global__ void count_rows(const __grid_constant__ rp_bootstrap_job job) {
  const uint64_t seed = rp_bag_seed(&job.bootstrap);
  for_each_cell(job.bootstrap.draws, 1, [&](int64_t draw, int) {
    const uint64_t row = rp_drawn_row(&job.bootstrap, seed, draw);
    if (row < uint64_t(job.bootstrap.row_count)) atomicAdd(&job.ends[row], 1u);
  });
}

__global__ void write_rows(const __grid_constant__ rp_bootstrap_job job) {
  await_previous_kernel();
  if (!rp_check_bag_length(&job, blockIdx.x == 0 && threadIdx.x == 0)) return;
  for_each_cell(job.bootstrap.row_count, 1, [&](int64_t row, int) { rp_write_copies(&job, row); });
}

rowpart_status count_draws(rowpart_context *context, const rp_bootstrap_job *job) {
  queue queue(context);
  queue.launch(count_rows, cell_shape(queue, job->bootstrap.draws, 1), *job);
  return queue.status();
}

// Even with no rows, one block stores the length.
rowpart_status write_bag(rowpart_context *context, const rp_bootstrap_job *job) {
  queue queue(context);
  queue.chain(write_rows, cell_shape(queue, job->bootstrap.row_count + 1, 1), *job);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_bootstrap_backend rp_bootstrap_cuda = {rp::count_draws, rp::write_bag};
