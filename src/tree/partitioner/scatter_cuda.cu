// The inclusive scan fused with the scatter. A block ranks a tile's rows from their bits, sorts
// them into two runs in shared memory, and writes each run with whole 16-byte stores:
//
//   rows     4 5 6 7 8 9          staged    4 6 7 . . 5 8 9
//   bits     1 0 1 1 0 0                    ^ to.left ^ to.right
#include "common/scan/tile_scan.cuh"
#include "rowpart/detail/flag_tile.cuh"
#include "tree/partitioner/scatter.cuh"
#include "tree/partitioner/split.h"

namespace rp {
namespace {

using rowpart::detail::tile_items;
using rowpart::detail::tile_threads;

constexpr uint32_t vector_words = 4;

struct staged_words {
  const uint32_t *words;
  __device__ uint32_t one(uint32_t i) const { return words[i]; }
  __device__ uint4 four(uint32_t i) const { return *reinterpret_cast<const uint4 *>(words + i); }
};

struct same_words {
  uint32_t word;
  __device__ uint32_t one(uint32_t) const { return word; }
  __device__ uint4 four(uint32_t) const { return {word, word, word, word}; }
};

// Single words up to the next 128-byte line of `buffer`, vectors from there, then single words.
template <class Words>
__device__ __forceinline__ void write_run(void *buffer, uint32_t first, uint32_t count,
                                          Words from) {
  uint32_t *to = static_cast<uint32_t *>(buffer) + first;
  const uint32_t head = min(-first % warp_threads, count), tail = (count - head) % vector_words;
  if (threadIdx.x < head + tail) {
    const uint32_t i = threadIdx.x < head ? threadIdx.x : count - 1 - (threadIdx.x - head);
    to[i] = from.one(i);
  }
#pragma unroll 1
  for (uint32_t i = head + vector_words * threadIdx.x; i < count - tail;
       i += vector_words * tile_threads) {
    *reinterpret_cast<uint4 *>(to + i) = from.four(i);
  }
}

constexpr int resident_blocks = std::min(6, most_resident_threads / tile_threads);

__global__ void __launch_bounds__(tile_threads, resident_blocks)
    scatter_tiles(const __grid_constant__ rp_row_tree tree) {
  using scan = tile_scan<tile_threads, tile_items>;
  __shared__ scan::storage scan_storage;
  __shared__ alignas(uint4) uint32_t staged[ROWPART_TILE_SLOTS + 2 * vector_words];
  await_previous_kernel();

  const uint32_t tile_count = tree.header->tile_count;
  for (uint32_t t = blockIdx.x; t < tile_count; t += gridDim.x) {
    // Backwards, because the rows that were flagged last are still in L2.
    const rowpart_tile tile = tree.tiles[tile_count - 1 - t];
    const bool has_stripe = rowpart::detail::has_stripe(tile);
    uint32_t rows[tile_items], flags = 0;
    if (has_stripe) {
      rowpart::detail::load_rows(tile, rows);
      flags = *rowpart::detail::flags_of_thread(tree.bits, tile);
    }
    const rp_run run = tree.runs[tile.run];
    const rp_destinations to = rp_destinations_of(&tree, &run, &tile);
    scan ranks(scan_storage, flags);

    // Each run is staged at its destination's offset within a vector. Slots past the tile's end
    // count as going right, which puts them behind the real ones.
    const uint32_t lefts = ranks.total(), rights = tile.count - lefts;
    const uint32_t left_at = to.left % vector_words;
    const uint32_t right_at = left_at + lefts + (to.right - left_at - lefts) % vector_words;
    if (has_stripe) {
#pragma unroll
      for (int i = 0; i < tile_items; ++i) {
        const uint32_t before = ranks.advance(i);
        staged[ranks.is_flagged(i) ? left_at + before : right_at + scan::slot(i) - before] =
            rows[i];
      }
    }
    __syncthreads();

    const uint32_t buffer = rp_other_buffer(run.slots.buffer);
    write_run(rp_rows_in(&tree, buffer), to.left, lefts, staged_words{staged + left_at});
    write_run(rp_rows_in(&tree, buffer), to.right, rights, staged_words{staged + right_at});
    if (tree.positions) {
      write_run(rp_positions_in(&tree, buffer), to.left, lefts, same_words{uint32_t(run.left)});
      write_run(rp_positions_in(&tree, buffer), to.right, rights, same_words{uint32_t(run.right)});
    }
    __syncthreads();
  }
}

}  // namespace

void scatter(queue &queue, const rp_row_tree &tree, int64_t blocks) {
  queue.chain(scatter_tiles, {blocks, tile_threads}, tree);
}

}  // namespace rp
