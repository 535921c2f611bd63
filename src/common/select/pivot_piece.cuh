// A block's piece of one pivot search: what radix select and the scatter after it have in common.
#pragma once

#include "common/select/row_io.cuh"
#include "common/select/select.cuh"

namespace rp {

constexpr int pivot_items = 16;

// Short rows get two warps and 8-bit digits: wider bins would cost more to scan than to fill.
constexpr int64_t longest_short_row = 4096;
constexpr int short_row_threads = 64, long_row_threads = 256;

// For launch bounds: 64 registers a thread.
constexpr int pivot_resident_threads = 1024;

template <class Bits, int Threads>
struct pivot_piece {
  static constexpr int tile_length = Threads * pivot_items;

  int64_t search, row, nth_rank;
  row_reader<Bits> reader;  // ends with the piece
  int64_t rank, begin;

  // False for a block with no search, or for an empty row.
  __device__ static bool exists(const rp_job &job, const pivot_search &searches) {
    return unfolded_block() < job.rows.count * searches.rank_count &&
           !has_bad_offsets(job, searches.latch) && rp_row_length(&job.rows, row_of(searches)) > 0;
  }

  // Neighbouring blocks search the same piece for different ranks, and so share it in L2.
  __device__ pivot_piece(const rp_job &job, const pivot_search &searches)
      : search(unfolded_block()),
        row(row_of(searches)),
        nth_rank(search - row * searches.rank_count),
        reader(job, row),
        rank(min(searches.ranks ? searches.ranks[nth_rank] : searches.rank, reader.length - 1)),
        begin(blockIdx.y * searches.piece_length) {
    reader.length = min(reader.length, begin + searches.piece_length);
  }

  // Calls visit(the warp's stripe, where the block's tile starts) for each tile. A sweep that runs
  // the other way from the one before starts with what that left in L2.
  template <class Visit>
  __device__ void for_each_tile(Visit visit, bool backwards = false) const {
    if (begin >= reader.length) return;
    const int own = warp_id() * warp_threads * pivot_items,
              step = backwards ? -tile_length : tile_length;
    const uint32_t last = uint32_t(uint64_t(reader.length - begin - 1) / tile_length);
    int64_t first = begin + (backwards ? int64_t{last} * tile_length : 0);
    for (uint32_t tile = 0; tile <= last; ++tile, first += step) {
      visit(reader.template load<pivot_items>(first + own), first);
    }
  }

 private:
  __device__ static int64_t row_of(const pivot_search &searches) {
    return searches.rank_count == 1 ? unfolded_block() : unfolded_block() / searches.rank_count;
  }
};

// Calls visit(Bits{}, std::integral_constant<int, Threads>{}).
template <class Visit>
void with_bits_and_threads(const rp_job &job, Visit visit) {
  with_bits(job, [&](auto bits) {
    job.rows.length <= longest_short_row
        ? visit(bits, std::integral_constant<int, short_row_threads>{})
        : visit(bits, std::integral_constant<int, long_row_threads>{});
  });
}

}  // namespace rp
