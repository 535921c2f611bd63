#include "common/cuda/block.cuh"
#include "tree/predict/apply.h"

namespace rp {
namespace {

constexpr int threads = 512;
constexpr int shared_nodes = 1024;  // the lowest ids, which most walks pass

// One block.
__global__ void __launch_bounds__(threads)
    check_and_compact(const __grid_constant__ rp_apply_job job) {
  await_previous_kernel();
  const int count = rp_usable_node_count(&job);
  const int first_bad =
      first_in_block(count, [&](int id) { return !rp_make_compact_node(&job, count, id); });
  if (threadIdx.x == 0) rp_raise_bad_tree(&job, count, first_bad);
}

__global__ void __launch_bounds__(threads, most_resident_threads / threads)
    walk_rows(const __grid_constant__ rp_apply_job job) {
  __shared__ rp_compact_node top_nodes[shared_nodes];
  await_previous_kernel();
  if (rp_is_latched(job.latch)) return;
  const int top_count = min(*job.tree.node_count, shared_nodes);
  for (int id = threadIdx.x; id < top_count; id += threads) top_nodes[id] = job.compact_nodes[id];
  __syncthreads();

  for (int64_t row = blockIdx.x * threads + threadIdx.x; row < job.matrix.rows;
       row += gridDim.x * threads) {
    const float prediction = rp_prediction_of(&job, row);  // on its way during the walk
    int id = 0;
    rp_compact_node node = top_nodes[0];
    while (node.left) {
      id = rp_child_of(&job, node, id, row);
      if (id < shared_nodes) {
        node = top_nodes[id];
      } else {
        node = job.compact_nodes[id];
      }
    }
    rp_reach_leaf(&job, row, id, prediction, node.value);
  }
}

rowpart_status apply(rowpart_context *context, const rp_apply_job *job) {
  queue queue(context);
  const int64_t blocks =
      std::min(ceil_div(job->matrix.rows, threads), queue.blocks_to_fill(threads));
  queue.chain(check_and_compact, {1, threads}, *job);
  queue.chain(walk_rows, {blocks, threads}, *job);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_apply_backend rp_apply_cuda = {rp::apply};
