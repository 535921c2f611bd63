#include "common/cuda/cells.cuh"
#include "tree/criterion/rank_gains.h"

namespace rp {
namespace {

__global__ void order_gains(const __grid_constant__ rp_rank_gains_job job) {
  for_each_cell(job.tables, job.positions,
                [&](int64_t table, int position) { rp_order_gain(&job, table, position); });
}

__global__ void describe_gains(const __grid_constant__ rp_rank_gains_job job) {
  await_previous_kernel();
  if (rp_is_latched(job.latch)) return;
  for_each_cell(job.count, job.k,
                [&](int64_t index, int place) { rp_describe_gain(&job, index, place); });
}

rowpart_status order(rowpart_context *context, const rp_rank_gains_job *job) {
  queue queue(context);
  queue.launch(order_gains, cell_shape(queue, job->tables, job->positions), *job);
  return queue.status();
}

rowpart_status describe(rowpart_context *context, const rp_rank_gains_job *job) {
  queue queue(context);
  queue.chain(describe_gains, cell_shape(queue, job->count, job->k), *job);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_rank_gains_backend rp_rank_gains_cuda = {rp::order, rp::describe};
