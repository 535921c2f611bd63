// The scatter stage. A block ranks a tile's rows by an inclusive scan of their bits, sorts
// them into left and right in shared memory, and writes each side with whole 16-byte stores:
//
//   rows     4 5 6 7 8 9          staged    4 6 7 . . 5 8 9
//   bits     1 0 1 1 0 0                    ^ to.left ^ to.right
#pragma once

#include "common/scan/tile_scan.cuh"
#include "rowpart/detail/flag_tile.cuh"
#include "tree/partitioner/split.h"

namespace rp {

using rowpart::detail::tile_items;
using rowpart::detail::tile_threads;

constexpr uint32_t vector_words = 4;

struct staged_words {
  const uint32_t *words;
  __device__ uint32_t one(uint32_t i) const { return words[i]; }
  __device__ void store_four(uint32_t i, uint4 *to) const {
    *to = *reinterpret_cast<const uint4 *>(words + i);
  }
};

// Positions. No split reads them, so they are stored as the first to leave L2.
struct same_words {
  uint32_t word;
  __device__ uint32_t one(uint32_t) const { return word; }
  __device__ void store_four(uint32_t, uint4 *to) const { __stcs(to, {word, word, word, word}); }
};

// Single words up to the next 128-byte line of `buffer`, vectors from there, then single words.
template <class Words>
__device__ __forceinline__ void write_side(void *buffer, uint32_t first, uint32_t count,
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
    from.store_four(i, reinterpret_cast<uint4 *>(to + i));
  }
}

// For slots [begin, end) of a run, of whose rows `left_count` go left. That count alone tells each
// slot's child, so a block writes the slots that it read, in one piece. All threads must call this.
__device__ __forceinline__ void write_positions(const rp_row_tree &tree, const rp_run &run,
                                                uint32_t left_count, uint32_t begin, uint32_t end) {
  if (!tree.positions) return;
  const uint32_t border = min(max(left_count, begin), end), first = run.slots.begin;
  write_side(tree.positions, first + begin, border - begin, same_words{uint32_t(run.left)});
  write_side(tree.positions, first + border, end - border, same_words{uint32_t(run.right)});
}

// A thread's rows of a flagged tile, and their bits.
struct flagged_rows {
  uint32_t rows[tile_items], flags;

  __device__ __forceinline__ void load(const rp_row_tree &tree, const rowpart_tile &tile) {
    const bool has_stripe = rowpart::detail::has_stripe(tile);
    if (has_stripe) {
      rowpart::detail::load_rows(tile, rows);
    } else {
      for (uint32_t &row : rows) row = 0;  // or the earlier rows would hold their registers
    }
    flags = has_stripe ? *rowpart::detail::flags_of_thread(tree.bits, tile) : 0;
  }
};

// `destinations(lefts)` is told how many of the tile's rows go left, and returns the slots at which
// its two sides start. The whole block must call this.
template <class Destinations>
__device__ __forceinline__ void scatter_tile(const rp_row_tree &tree, const rp_run &run,
                                             const rowpart_tile &tile, const flagged_rows &own,
                                             Destinations destinations) {
  using scan = tile_scan<tile_threads, tile_items>;
  __shared__ scan::storage scan_storage;
  __shared__ alignas(uint4) uint32_t staged[ROWPART_TILE_SLOTS + 2 * vector_words];
  scan ranks(scan_storage, own.flags);
  const uint32_t lefts = ranks.total(), rights = tile.count - lefts;
  const rp_destinations to = destinations(lefts);

  // Each side is staged at its destination's offset within a vector. Slots past the tile's end
  // count as going right, which puts them behind the real ones.
  const uint32_t left_at = to.left % vector_words;
  const uint32_t right_at = left_at + lefts + (to.right - left_at - lefts) % vector_words;
  if (rowpart::detail::has_stripe(tile)) {
#pragma unroll
    for (int i = 0; i < tile_items; ++i) {
      const uint32_t before = ranks.advance(i);
      staged[ranks.is_flagged(i) ? left_at + before : right_at + scan::slot(i) - before] =
          own.rows[i];
    }
  }
  __syncthreads();

  uint32_t *rows = rp_rows_in(&tree, rp_other_buffer(run.slots.buffer));
  write_side(rows, to.left, lefts, staged_words{staged + left_at});
  write_side(rows, to.right, rights, staged_words{staged + right_at});
  __syncthreads();
}

}  // namespace rp
