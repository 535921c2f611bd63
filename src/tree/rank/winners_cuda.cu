#include "common/cuda/queue.cuh"
#include "common/scan/block_scan.cuh"
#include "tree/rank/winners.h"

namespace rp {
namespace {

constexpr int threads = 256;

__global__ void key_candidates(const rp_across_job job) {
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i < job.count) job.keys[i] = rp_candidate_key(&job.candidates[i]);
}

__global__ void gather_chosen(const rp_across_job job) {
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i < job.k) job.best[i] = job.candidates[job.chosen[i]];
}

// One block.
__global__ void __launch_bounds__(threads) number_children(const rp_number_job job) {
  const int node_count = *job.node_count;
  if (!__syncthreads_or(threadIdx.x == 0 && rp_check_node_count(&job))) return;
  const int worth_splitting = block_inclusive_scan<int, threads, 1>(
      job.count,
      [&](int i) { return int{rp_is_worth_splitting(&job.winners[i], ROWPART_NEGLIGIBLE_GAIN)}; },
      [&](int i, int through) { rp_number_winner(&job, node_count, i, through); });
  if (threadIdx.x == 0)
    *job.node_count = rp_node_count_after(node_count, job.max_nodes, worth_splitting);
}

template <class Job>
rowpart_status run(rowpart_context *context, void (*kernel)(Job), int items, const Job &job) {
  queue queue(context);
  queue.launch(kernel, {ceil_div(items, threads), threads}, job);
  return queue.status();
}

rowpart_status make_keys(rowpart_context *context, const rp_across_job *job) {
  return run(context, key_candidates, job->count, *job);
}

rowpart_status copy_chosen(rowpart_context *context, const rp_across_job *job) {
  return run(context, gather_chosen, job->k, *job);
}

rowpart_status number(rowpart_context *context, const rp_number_job *job) {
  return run(context, number_children, threads, *job);
}

}  // namespace
}  // namespace rp

const rp_winners_backend rp_winners_cuda = {rp::make_keys, rp::copy_chosen, rp::number};
