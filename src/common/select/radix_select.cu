// Radix select: the key at a rank, one digit at a time, most significant first.
//
// A pass counts the next digit of the keys that share the pivot's digits so far. For rank 4:
//
//   keys      52 17 55 31 58 90 53      first digits  1:1  3:1  5:4  9:1    5, with 2 keys below
//             52    55    58    53      second        2:1  3:1  5:1  8:1    55
//
// A block that has a whole row makes every pass by itself. Pieces of a row take a launch for each
// pass, add their counts in device memory, and leave the choice to the last of them.
#include "common/last_block.cuh"
#include "common/select/locate_rank.cuh"
#include "common/select/pivot_piece.cuh"
#include "common/upload.cuh"

namespace rp {
namespace {

template <int Threads>
constexpr int digit_bits = Threads == short_row_threads ? 8 : 11;

// The pieces' counts for one search. All zero between passes.
struct shared_counts {
  unsigned long long bins[1 << digit_bits<long_row_threads>];
  uint32_t arrivals;
};

template <class Bits, int Threads>
__global__ void __launch_bounds__(Threads, pivot_resident_threads / Threads)
    narrow(const __grid_constant__ rp_job job, const __grid_constant__ pivot_search searches,
           shared_counts *all_counts, int unknown_bits) {
  using key = key_type<Bits>;
  constexpr int bins = 1 << digit_bits<Threads>;
  __shared__ uint32_t histogram[bins];
  for (int bin = threadIdx.x; bin < bins; bin += Threads) histogram[bin] = 0;
  __syncthreads();
  await_previous_kernel();
  if (!pivot_piece<Bits, Threads>::exists(job, searches)) return;

  const pivot_piece<Bits, Threads> piece(job, searches);
  pivot found = unknown_bits == key_bits<Bits> ? pivot{} : searches.pivots[piece.search];
  const auto descend = [&](auto bin, int shift) {
    found = {found.key + (uint64_t{bin.bin} << shift), found.less + int64_t(bin.before),
             int64_t(bin.count)};
  };
  do {
    const key lowest = key(found.key), span = ~key{0} >> (8 * sizeof(key) - unknown_bits);
    const int shift = unknown_bits = max(unknown_bits - digit_bits<Threads>, 0);
    const bool backwards = ceil_div(shift, digit_bits<Threads>) % 2 == 1;  // the last pass is not
    piece.for_each_tile(
        [&](const auto &items, int64_t) {
#pragma unroll
          for (int i = 0; i < pivot_items; ++i) {
            const key offset = items.keys[i] - lowest;
            if ((items.real & 1u << i) && offset <= span) atomicAdd(&histogram[offset >> shift], 1);
          }
        },
        backwards);
    __syncthreads();

    if (Threads == long_row_threads && all_counts) {
      shared_counts &counts = all_counts[piece.search];
      for (int bin = threadIdx.x; bin < bins; bin += Threads) {
        if (histogram[bin]) atomicAdd(&counts.bins[bin], histogram[bin]);
      }
      if (!is_last_block(&counts.arrivals, gridDim.y)) return;
      const auto take = [&](int bin) { return atomicExch(&counts.bins[bin], 0); };
      descend(locate_rank<uint64_t, Threads, bins>(piece.rank - found.less, take), shift);
      break;
    }
    const auto take = [&](int bin) {
      const uint32_t count = histogram[bin];
      histogram[bin] = 0;
      return count;
    };
    descend(locate_rank<uint32_t, Threads, bins>(uint32_t(piece.rank - found.less), take), shift);
  } while (unknown_bits > 0);
  if (threadIdx.x == 0) searches.pivots[piece.search] = found;
}

void cut_into_pieces(const queue &queue, const rp_job &job, pivot_search &searches) {
  constexpr int64_t tile = long_row_threads * pivot_items;
  constexpr int64_t longest_piece = int64_t{1} << 31;  // a block counts in 32 bits
  const int64_t length = job.rows.length, blocks = job.rows.count * searches.rank_count;
  // Shorter rows gain less from more blocks than the further launches cost.
  const bool is_worth_cutting = length > 8 * tile;
  const int64_t to_fill = is_worth_cutting ? 4 * queue.gpu().multiprocessors / blocks : 1;
  const int64_t wanted = std::max(to_fill, ceil_div(length, longest_piece));
  searches.piece_length = ceil_div(ceil_div(length, wanted), tile) * tile;
  searches.pieces = int(ceil_div(length, searches.piece_length));
}

}  // namespace

pivot_search find_pivots(queue &queue, const rp_job &job, const int64_t *ranks, int64_t rank_count,
                         rp_arena *scratch) {
  const int64_t count = job.rows.count * rank_count;
  pivot_search searches{nullptr, ranks[0], rank_count,   RP_TAKE(scratch, pivot, count),
                        0,       0,        queue.latch()};
  cut_into_pieces(queue, job, searches);
  if (rank_count > 1) {
    int64_t *on_device = RP_TAKE(scratch, int64_t, rank_count);
    if (queue.is_live()) upload(queue, on_device, ranks, rank_count * sizeof *ranks);
    searches.ranks = on_device;
  }
  const bool is_cut = searches.pieces > 1;
  shared_counts *counts = is_cut ? RP_TAKE(scratch, shared_counts, count) : nullptr;
  if (is_cut && queue.is_live()) {
    queue.check(cudaMemsetAsync(counts, 0, count * sizeof *counts, queue.stream()));
  }

  with_bits_and_threads(job, [&](auto bits, auto threads) {
    using Bits = decltype(bits);
    const int bits_a_launch = is_cut ? digit_bits<threads()> : key_bits<Bits>;
    for (int unknown = key_bits<Bits>; unknown > 0; unknown -= bits_a_launch) {
      queue.chain(narrow<Bits, threads()>, {count, threads(), 0, searches.pieces}, job, searches,
                  counts, unknown);
    }
  });
  return searches;
}

}  // namespace rp
