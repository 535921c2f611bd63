// One block takes a tree, which is small, and whose checks must end before anything is written.
// Vector leaves can be far larger, so a whole grid then copies those.
#include "common/cuda/block.cuh"
#include "common/cuda/cells.cuh"
#include "common/cuda/upload.cuh"
#include "tree/predict/splits.h"

namespace rp {
namespace {

constexpr int threads = 512;

__global__ void __launch_bounds__(threads) append_tree(const __grid_constant__ rp_append_job job) {
  await_previous_kernel();
  if (rp_is_latched(job.latch)) return;
  const int count = rp_usable_node_count(&job);
  uint32_t set_words = 0;
  const int first_bad = first_in_block(count, [&](int at) {
    set_words = max(set_words, rp_set_words_used(&job, at));
    return rp_node_fault(&job, count, at).kind != nullptr;
  });
  const rowpart_tree_entry entry = rp_next_entry(&job, count, ~lowest_in_block(~set_words));
  const rp_fault fault = rp_tree_fault(&job, &entry, first_bad);
  if (threadIdx.x == 0) rp_raise_fault(job.latch, fault);
  if (fault.kind) return;

  for (int at = threadIdx.x; at < count; at += threads) rp_store_node(&job, &entry, at);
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
  queue.chain(append_tree, {1, threads}, *job);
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
