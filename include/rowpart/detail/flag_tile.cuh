// The flag stage of a split: testing a tile's rows, and keeping a bit for each. It is here, and not
// in the library, because the test may be the caller's own functor. Use predicate.cuh, not this.
#pragma once

#include <cuda_runtime.h>

#include "rowpart/flag_stage.h"

namespace rowpart {
namespace detail {

constexpr int tile_threads = 256;
constexpr int tile_items = ROWPART_TILE_SLOTS / tile_threads;
static_assert(32 * tile_items == ROWPART_STRIPE_SLOTS, "a warp takes one stripe");

// A thread's item i is this slot plus 32 * i, so that a warp reads consecutive slots.
__device__ __forceinline__ uint32_t first_slot() {
  return threadIdx.x / 32 * ROWPART_STRIPE_SLOTS + threadIdx.x % 32;
}

__device__ __forceinline__ bool has_stripe(const rowpart_tile &tile) {
  return threadIdx.x / 32 * ROWPART_STRIPE_SLOTS < tile.count;
}

__device__ __forceinline__ uint16_t *flags_of_thread(void *bits, const rowpart_tile &tile) {
  return static_cast<uint16_t *>(bits) + size_t{tile.first_stripe} * 32 + threadIdx.x;
}

// A mask whose bit i is test(i).
template <class Test>
__device__ __forceinline__ uint32_t mask_of(Test test) {
  uint32_t mask = 0;
#pragma unroll
  for (int i = 0; i < tile_items; ++i) {
    if (test(i)) mask |= 1u << i;
  }
  return mask;
}

template <class Slot>
__device__ __forceinline__ void load_slots(const rowpart_tile &tile, uint32_t *rows, Slot slot) {
  if (tile.rows) {
#pragma unroll
    for (int i = 0; i < tile_items; ++i) rows[i] = __ldcg(tile.rows + slot(i));
  } else {
#pragma unroll
    for (int i = 0; i < tile_items; ++i) rows[i] = tile.first_row + uint32_t(slot(i));
  }
}

// Slots past the tile's end repeat its last row, which keeps every later load free of branches.
__device__ __forceinline__ void load_rows(const rowpart_tile &tile, uint32_t *rows) {
  if ((first_slot() | (ROWPART_STRIPE_SLOTS - 1)) < tile.count) {
    load_slots(tile, rows, [](int i) { return size_t{first_slot()} + 32 * i; });
  } else {
    load_slots(tile, rows, [&](int i) { return min(first_slot() + 32 * i, tile.count - 1); });
  }
}

__device__ __forceinline__ uint32_t warp_sum(uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(~0u, value);
#else
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0u, value, step);
  return value;
#endif
}

// The sum over a block, in the threads that want it. Two calls need a barrier between them.
__device__ __forceinline__ uint32_t block_sum(uint32_t value, bool is_wanted) {
  __shared__ uint32_t by_warp[tile_threads / 32];
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) by_warp[threadIdx.x / 32] = value;
  __syncthreads();
  uint32_t sum = 0;
  if (is_wanted) {
    for (const uint32_t of_warp : by_warp) sum += of_warp;
  }
  return sum;
}

// Tests this thread's rows of a tile, and stores and returns their flags. `decide(rows)` gets all
// of those rows, so that it can have all their loads in flight at once, and returns the mask of
// those that go left.
template <class Decide>
__device__ __forceinline__ uint32_t flag_own_rows(void *bits, const rowpart_tile &tile,
                                                  Decide decide) {
  if (!has_stripe(tile)) return 0;
  uint32_t rows[tile_items];
  load_rows(tile, rows);
  const int real_items = min(int(tile.count + 31 - first_slot()) / 32, tile_items);
  const uint32_t flags = decide(rows) & ((1u << real_items) - 1);
  *flags_of_thread(bits, tile) = uint16_t(flags);
  return flags;
}

// The flag stage, by a whole grid. `decide(split, rows)` is as above.
template <class Decide>
__device__ __forceinline__ void flag_tiles(const rowpart_flag_stage &stage, Decide decide) {
  const uint32_t tile_count = *stage.tile_count;
  for (uint32_t t = blockIdx.x; t < tile_count; t += gridDim.x) {
    const rowpart_tile tile = stage.tiles[t];
    const rowpart_split split = stage.splits[tile.record];
    const uint32_t flags =
        flag_own_rows(stage.bits, tile, [&](const uint32_t *rows) { return decide(split, rows); });
    const uint32_t lefts = block_sum(__popc(flags), threadIdx.x == 0);
    if (threadIdx.x == 0) stage.left_counts[tile.number] = lefts;
    __syncthreads();
  }
}

}  // namespace detail
}  // namespace rowpart
