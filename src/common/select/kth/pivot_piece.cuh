// What radix select and the scatter after it share: the *piece* of a row that one block reads, in
// the search for one *pivot*, the key at a given rank.
#pragma once

#include "common/select/kth/tuning.h"
#include "common/select/row_io.cuh"
#include "common/select/select.cuh"

namespace rp {

template <int Threads, int Items, int DigitBits>
struct tiling {
  static constexpr int threads = Threads, items = Items, length = Threads * Items;
  static constexpr int digit_bits = DigitBits, bins = 1 << DigitBits;
  static constexpr int resident_blocks = 1024 / Threads;  // at 64 registers a thread
};

// Short rows get two warps and 8-bit digits: wider bins would cost more to scan than to fill.
using short_tiling = tiling<64, 16, 8>;
using long_tiling = tiling<256, 16, 11>;
// Too little work to fill the GPU takes as long as one thread's instructions, so those are fewer.
using light_tiling = tiling<256, 4, 11>;

// The bins of a key's last digit, which has the bits that the others leave.
template <class Bits, class Tiling>
constexpr int last_bins = 2 << (key_bits<Bits> - 1) % Tiling::digit_bits;

constexpr int ranks_in_group = 32;

// Finds the pivots of a search whose pieces are set. Rows are below 2^32, and not ragged.
void search_in_shared_passes(queue &queue, const rp_job &job, pivot_search &searches,
                             rp_arena *scratch);

struct key_counts {
  int64_t less, equal;

  __device__ key_counts(int64_t zero = 0) : less(zero), equal(zero) {}
  __device__ key_counts(int64_t l, int64_t e) : less(l), equal(e) {}
  __device__ key_counts operator+(key_counts other) const {
    return {less + other.less, equal + other.equal};
  }
  __device__ void operator+=(key_counts other) { *this = *this + other; }
};

template <class Bits, class Tiling>
struct pivot_piece {
  static constexpr int tile_length = Tiling::length;

  int64_t search, row, nth_rank;
  row_reader<Bits> reader;  // its length is where the piece ends
  int64_t rank, begin;

  // False for a block with no search, or for an empty row.
  __device__ static bool exists(const rp_job &job, const pivot_search &searches) {
    return block_index() < job.rows.count * searches.ranks.count &&
           !has_bad_offsets(job, searches.latch) && rp_row_length(&job.rows, row_of(searches)) > 0;
  }

  // Neighbouring blocks search the same piece for different ranks, and so share it in L2.
  __device__ pivot_piece(const rp_job &job, const pivot_search &searches)
      : search(block_index()),
        row(row_of(searches)),
        nth_rank(search - row * searches.ranks.count),
        reader(job, row),
        rank(min(searches.ranks[nth_rank], reader.length - 1)),
        begin(blockIdx.y * searches.piece_length) {
    reader.length = min(reader.length, begin + searches.piece_length);
  }

  // Calls visit(the warp's stripe, where the block's tile starts) for each tile. A pass that runs
  // the other way from the one before starts with what that left in L2.
  template <class Visit>
  __device__ void for_each_tile(Visit visit, bool backwards = false) const {
    if (begin >= reader.length) return;
    const int own = warp_id() * warp_threads * Tiling::items,
              step = backwards ? -tile_length : tile_length;
    const uint32_t last = uint32_t(uint64_t(reader.length - begin - 1) / tile_length);
    int64_t first = begin + (backwards ? int64_t{last} * tile_length : 0);
    for (uint32_t tile = 0; tile <= last; ++tile, first += step) {
      visit(reader.template load<Tiling::items>(first + own), first);
    }
  }

  // A piece ends its last pass before the pivot's last digit is known. So it leaves a table: entry
  // d is how many of its keys are below the pivot if that digit is d.
  __device__ uint32_t *counts_of(const pivot_search &searches, uint32_t piece) const {
    return searches.piece_counts + (search * gridDim.y + piece) * (searches.last_bins + 1);
  }

  __device__ key_counts counts_around_pivot(const pivot_search &searches, uint32_t piece,
                                            pivot pivot) const {
    const uint32_t *below = counts_of(searches, piece) + (pivot.key & (searches.last_bins - 1));
    return {below[0], below[1] - below[0]};
  }

 private:
  __device__ static int64_t row_of(const pivot_search &searches) {
    return searches.ranks.count == 1 ? block_index() : block_index() / searches.ranks.count;
  }
};

// Calls visit(Bits{}, Tiling{}).
template <class Visit>
void with_bits_and_tiling(const rp_job &job, const pivot_search &searches, Visit visit) {
  with_bits(job, [&](auto bits) {
    if (job.rows.length <= RP_KTH_LONGEST_SHORT_ROW) return visit(bits, short_tiling{});
    searches.has_light_tiles ? visit(bits, light_tiling{}) : visit(bits, long_tiling{});
  });
}

}  // namespace rp
