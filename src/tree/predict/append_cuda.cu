// One block appends a tree. A grid first checks and stores the nodes of a large one, and afterwards
// copies vector leaves.
#include "common/cuda/block.cuh"
#include "common/cuda/cells.cuh"
#include "common/cuda/upload.cuh"
#include "tree/predict/splits.h"
#include "tree/predict/tuning.h"

namespace rp {
namespace {

constexpr int threads = 512;

// Checks the block's share of the nodes, and stores the good ones if the forest has room. The whole
// block must call this.
__device__ rp_node_survey survey(const rp_append_job &job, int count) {
  const rowpart_tree_entry entry = rp_next_entry(&job, count, 0);
  const bool fits = count <= job.forest.capacity.nodes - entry.first_node;
  uint32_t first_bad = count, set_words = 0;
  for (int64_t at = blockIdx.x * threads + threadIdx.x; at < count; at += gridDim.x * threads) {
    set_words = max(set_words, rp_set_words_used(&job, int(at)));
    if (rp_node_fault(&job, count, int(at)).kind) {
      first_bad = min(first_bad, uint32_t(at));
    } else if (fits) {
      rp_store_node(&job, &entry, int(at));
    }
  }
  return {int32_t(lowest_in_block(first_bad)), ~lowest_in_block(~set_words)};
}

__global__ void __launch_bounds__(threads) survey_nodes(const __grid_constant__ rp_append_job job) {
  await_previous_kernel();
  if (rp_is_latched(job.latch)) return;
  const rp_node_survey found = survey(job, rp_usable_node_count(&job));
  if (threadIdx.x == 0) job.forest.surveys[blockIdx.x] = found;
}

__device__ rp_node_survey join_surveys(const rp_append_job &job, int surveys) {
  const rp_node_survey own = job.forest.surveys[min(threadIdx.x, surveys - 1)];
  return {int32_t(lowest_in_block(uint32_t(own.first_bad))), ~lowest_in_block(~own.set_words)};
}

__global__ void __launch_bounds__(threads)
    append_tree(const __grid_constant__ rp_append_job job, int surveys) {
  await_previous_kernel();
  if (rp_is_latched(job.latch)) return;
  const int count = rp_usable_node_count(&job);
  const rp_node_survey found = surveys ? join_surveys(job, surveys) : survey(job, count);
  const rowpart_tree_entry entry = rp_next_entry(&job, count, found.set_words);
  const rp_fault fault = rp_tree_fault(&job, &entry, found.first_bad);
  if (threadIdx.x == 0) rp_raise_fault(job.latch, fault);
  if (fault.kind) return;

  for (int64_t i = threadIdx.x; i < entry.set_word_count; i += threads) {
    job.forest.set_words[entry.first_set_word + i] = job.tree.set_words[i];
  }
  __syncthreads();
  if (threadIdx.x == 0) rp_count_tree(&job, &entry);
}

// Of the tree that was just appended.
__global__ void store_vectors(const __grid_constant__ rp_append_job job) {
  await_previous_kernel();
  if (rp_is_latched(job.latch)) return;
  const rowpart_tree_entry entry = job.forest.trees[job.forest.size->trees - 1];
  for_each_cell(entry.node_count, entry.outputs,
                [&](int64_t at, int output) { rp_store_value(&job, &entry, at, output); });
}

// Checks the tree, and sets its output 0.
__global__ void __launch_bounds__(threads)
    set_values(const __grid_constant__ rp_leaf_values_job job) {
  await_previous_kernel();
  if (rp_is_latched(job.latch)) return;
  const rp_fault fault = rp_tree_to_change_fault(&job);
  if (threadIdx.x == 0) rp_raise_fault(job.latch, fault);
  if (fault.kind) return;
  const rowpart_tree_entry *tree = rp_tree_to_change(&job);
  const int64_t first = tree->first_node;
  const int count = tree->node_count;
  const int first_bad = first_in_block(
      count, [&](int at) { return rp_leaf_fault(&job, first + at).kind != nullptr; });
  if (first_bad < count) {
    if (threadIdx.x == 0) rp_raise_fault(job.latch, rp_leaf_fault(&job, first + first_bad));
    return;
  }
  for (int at = threadIdx.x; at < count; at += threads) rp_set_leaf_value(&job, tree, at, 0);
}

__global__ void set_other_outputs(const __grid_constant__ rp_leaf_values_job job) {
  await_previous_kernel();
  if (rp_is_latched(job.latch)) return;
  const rowpart_tree_entry tree = *rp_tree_to_change(&job);
  for_each_cell(tree.node_count, job.outputs - 1,
                [&](int64_t at, int other) { rp_set_leaf_value(&job, &tree, at, other + 1); });
}

__global__ void build_from_splits(const __grid_constant__ rp_splits_job job) {
  rp_build_tree(&job);
}

rowpart_status append(rowpart_context *context, const rp_append_job *job) {
  queue queue(context);
  const int64_t blocks = ceil_div(job->tree.max_nodes, threads);
  const int surveys = job->tree.max_nodes > RP_MOST_UNSURVEYED_NODES
                          ? int(std::min<int64_t>(blocks, RP_MOST_SURVEYS))
                          : 0;
  queue.chain(survey_nodes, {surveys, threads}, *job);
  queue.chain(append_tree, {1, threads}, *job, surveys);
  if (rp_stores_values(job))
    queue.chain(store_vectors, cell_shape(queue, job->tree.max_nodes, job->tree.outputs), *job);
  return queue.status();
}

rowpart_status set_leaf_values(rowpart_context *context, const rp_leaf_values_job *job) {
  queue queue(context);
  queue.chain(set_values, {1, threads}, *job);
  queue.chain(set_other_outputs, cell_shape(queue, job->id_count, job->outputs - 1), *job);
  return queue.status();
}

rowpart_status build_tree(rowpart_context *context, const rp_splits_job *job) {
  queue queue(context);
  queue.launch(build_from_splits, {1, 1}, *job);
  return queue.status();
}

rowpart_status upload_words(rowpart_context *context, void *device, const void *host,
                            size_t bytes) {
  queue queue(context);
  upload(queue, device, host, bytes);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_append_backend rp_append_cuda = {rp::append, rp::set_leaf_values, rp::build_tree,
                                          rp::upload_words};
