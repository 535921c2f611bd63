// A first threshold for the pieces of a very long row, which spares each of them its early cuts.
//
// Take k groups of elements. Each group's best is no worse than the worst of those bests, so the
// row has at least k elements that good: the threshold is certain, and needs no second try. Of as
// many elements as one group has, about ln(k) pass it.
#pragma once

#include "common/cuda/block.cuh"
#include "common/select/topk/topk_levels.cuh"

namespace rp {

constexpr int sample_items = 16, most_sample_warps = 8;

// A block for each group, and a stripe for each warp. Each group reaches across the whole row.
template <class Bits>
__global__ void sample_groups(const __grid_constant__ rp_job job,
                              typename pairs<Bits>::type *bests) {
  await_previous_kernel();
  const int64_t row = block_index(), groups = gridDim.y;
  const int64_t spacing = job.rows.length / (groups * (blockDim.x / warp_threads));
  const auto items = row_reader<Bits>(job, row).template load<sample_items>(
      (warp_id() * groups + blockIdx.y) * spacing);
  const auto [key, item] = items.best_of(items.real);
  const auto best = lowest_in_block(pairs<Bits>::make(key, items.position(item)));
  if (threadIdx.x == 0) bests[row * groups + blockIdx.y] = best;
}

// Returns the groups' bests, k for each row; or null if the rows are too short to sample.
template <class Bits>
const void *sample_rows(queue &queue, const rp_topk_job &job, rp_arena *scratch) {
  const rp_rows &rows = job.job.rows;
  const int64_t warps =
      rows.length / RP_BLOCK_SELECT_ROW_PER_SAMPLE / (job.k * warp_threads * sample_items);
  if (warps == 0 || rows.offsets.data) return nullptr;
  auto *bests = RP_TAKE(scratch, typename pairs<Bits>::type, rows.count * job.k);
  const int threads = int(std::min<int64_t>(warps, most_sample_warps)) * warp_threads;
  queue.chain(sample_groups<Bits>, {rows.count, threads, 0, int(job.k)}, job.job, bests);
  return bests;
}

// The whole block must call this.
template <class Pair>
__device__ Pair sampled_threshold(const void *bests, int64_t row, uint32_t k) {
  Pair worst = 0;
  for (uint32_t group = threadIdx.x; group < k; group += blockDim.x) {
    const Pair best = static_cast<const Pair *>(bests)[row * k + group];
    worst = best > worst ? best : worst;
  }
  return ~lowest_in_block<Pair>(~worst);
}

}  // namespace rp
