// Radix select: the key at a rank, one digit at a time, most significant first.
//
// A pass counts the next digit of the keys that share the pivot's digits so far. For rank 4:
//
//   keys      52 17 55 31 58 90 53      first digits  1:1  3:1  5:4  9:1    5, with 2 keys below
//             52    55    58    53      second        2:1  3:1  5:1  8:1    55
//
// A block that has a whole row makes every pass by itself. Pieces of a row take a launch for each
// pass, add their counts in device memory, and leave the choice to the last of them. Their own
// counts from the last pass tell the scatter where each piece starts, which spares it a read.
#include "common/cuda/last_block.cuh"
#include "common/scan/block_scan.cuh"
#include "common/select/kth/pivot_piece.cuh"
#include "common/select/locate_rank.cuh"

namespace rp {
namespace {

// The pieces' counts for one search. All zero between passes.
struct alignas(16) shared_counts {
  unsigned long long bins[long_tiling::bins];
  uint32_t arrivals;
};

// One pass of a search, over a block's piece. The whole block must make and use it.
template <class Bits, class Tiling>
class digit_pass {
  using key = key_type<Bits>;

 public:
  __device__ static uint32_t *histogram() {
    __shared__ uint32_t bins[Tiling::bins];
    return bins;
  }

  __device__ static void clear() {
    for (int bin = threadIdx.x; bin < Tiling::bins; bin += Tiling::threads) histogram()[bin] = 0;
    __syncthreads();
  }

  __device__ digit_pass(pivot so_far, int unknown_bits)
      : so_far_(so_far),
        span_(~key{0} >> (8 * sizeof(key) - unknown_bits)),
        shift_(max(unknown_bits - Tiling::digit_bits, 0)) {}

  // Fills the histogram, and returns how many of this thread's keys lie below all of its bins.
  __device__ uint32_t count(const pivot_piece<Bits, Tiling> &piece) const {
    const key lowest = key(so_far_.key);
    // The last pass runs backwards, as the scatter that follows must run forwards.
    const bool backwards = ceil_div(shift_, Tiling::digit_bits) % 2 == 0;
    uint32_t below = 0;
    piece.for_each_tile(
        [&](const auto &items, int64_t) {
#pragma unroll
          for (int i = 0; i < Tiling::items; ++i) {
            const key offset = items.keys[i] - lowest;
            if ((items.real & 1u << i) && offset <= span_)
              atomicAdd(&histogram()[offset >> shift_], 1);
          }
          below += __popc(items.where([&](key item) { return item < lowest; }));
        },
        backwards);
    __syncthreads();
    return below;
  }

  // After the last pass's count(), with what that returned. See pivot_piece::counts_of().
  __device__ void leave_counts(uint32_t own_below, uint32_t *counts) const {
    constexpr int bins = last_bins<Bits, Tiling>, threads = Tiling::threads;
    const uint32_t below = block_inclusive_scan<uint32_t, threads, 1>(
        threads, [&](int) { return own_below; }, [](int, uint32_t) {});
    if (threadIdx.x == 0) counts[0] = below;
    block_inclusive_scan<uint32_t, threads, ceil_div(bins, threads)>(
        bins, [](int bin) { return histogram()[bin]; },
        [&](int bin, uint32_t through) { counts[bin + 1] = below + through; });
  }

  // The pivot with one more digit. `take(bin)` gives the whole row's count.
  template <class Count, class Take>
  __device__ pivot descend(int64_t rank, Take take) const {
    const auto found =
        locate_rank<Count, Tiling::threads, Tiling::bins>(Count(rank - so_far_.less), take);
    return {so_far_.key + (uint64_t{found.bin} << shift_), so_far_.less + int64_t(found.before),
            int64_t(found.count)};
  }

 private:
  pivot so_far_;
  key span_;
  int shift_;
};

template <class Bits, class Tiling>
__global__ void __launch_bounds__(Tiling::threads, Tiling::resident_blocks)
    search_rows(const __grid_constant__ rp_job job, const __grid_constant__ pivot_search searches) {
  using pass_type = digit_pass<Bits, Tiling>;
  pass_type::clear();
  await_previous_kernel();
  if (!pivot_piece<Bits, Tiling>::exists(job, searches)) return;

  const pivot_piece<Bits, Tiling> row(job, searches);
  pivot found{};
#pragma unroll 1
  for (int unknown = key_bits<Bits>; unknown > 0; unknown -= Tiling::digit_bits) {
    const pass_type pass(found, unknown);
    pass.count(row);
    found = pass.template descend<uint32_t>(row.rank, [](int bin) {
      const uint32_t count = pass_type::histogram()[bin];
      pass_type::histogram()[bin] = 0;
      return count;
    });
  }
  if (threadIdx.x == 0) searches.pivots[row.search] = found;
}

template <class Bits, class Tiling>
__global__ void __launch_bounds__(Tiling::threads, Tiling::resident_blocks)
    search_pieces(const __grid_constant__ rp_job job, const __grid_constant__ pivot_search searches,
                  shared_counts *all_counts, int unknown_bits) {
  using pass_type = digit_pass<Bits, Tiling>;
  using piece_type = pivot_piece<Bits, Tiling>;
  pass_type::clear();
  await_previous_kernel();
  if (!piece_type::exists(job, searches)) return;

  const piece_type piece(job, searches);
  pivot &found = searches.pivots[piece.search];
  const pass_type pass(unknown_bits == key_bits<Bits> ? pivot{} : found, unknown_bits);
  const uint32_t own_below = pass.count(piece), *histogram = pass_type::histogram();
  shared_counts &counts = all_counts[piece.search];
  for (int bin = threadIdx.x; bin < Tiling::bins; bin += Tiling::threads) {
    if (histogram[bin]) atomicAdd(&counts.bins[bin], histogram[bin]);
  }
  if (unknown_bits <= Tiling::digit_bits)
    pass.leave_counts(own_below, piece.counts_of(searches, blockIdx.y));

  if (!is_last_block(&counts.arrivals, gridDim.y)) return;
  const pivot longer =
      pass.template descend<uint64_t>(piece.rank, [&](int bin) { return counts.bins[bin]; });
  for (int bin = threadIdx.x; bin < Tiling::bins; bin += Tiling::threads) counts.bins[bin] = 0;
  if (threadIdx.x == 0) found = longer;
}

bool are_few(const rp_job &job, int64_t rank_count) {
  if (rank_count <= RP_KTH_MOST_RANKS_APART) return true;
  // Short rows sort quickly, and strided ones are slow to read again.
  return job.rows.length > RP_KTH_LONGEST_SHORT_ROW && job.input.stride == 1 &&
         job.rows.count * job.rows.length <= RP_KTH_MOST_ELEMENTS_READ_APART / rank_count;
}

bool shares_passes(const rp_job &job, int64_t rank_count) {
  return !are_few(job, rank_count) && job.rows.length > RP_KTH_LONGEST_SHORT_ROW &&
         job.rows.length <= UINT32_MAX;
}

void cut_into_pieces(const queue &queue, const rp_job &job, pivot_search &searches) {
  constexpr int64_t longest_piece = int64_t{1} << 31;  // a block counts in 32 bits
  const int64_t length = job.rows.length, ranks = searches.ranks.count;
  const bool is_shared = shares_passes(job, ranks);
  const int64_t blocks = job.rows.count * (is_shared ? ceil_div(ranks, ranks_in_group) : ranks);
  const int64_t to_fill =
      std::max<int64_t>(RP_KTH_BLOCKS_PER_MULTIPROCESSOR * queue.gpu().multiprocessors / blocks, 1);
  const bool is_worth_cutting =
      length - length / to_fill > RP_KTH_TILES_WORTH_PIECES * long_tiling::length;
  // After shared passes, each rank still searches one piece for its position.
  const int64_t to_spare_reads =
      is_shared ? std::min(ranks, length / (ranks * RP_KTH_PIECE_ELEMENTS_PER_RANK)) : 1;
  const int64_t wanted =
      std::max({is_worth_cutting ? to_fill : 1, ceil_div(length, longest_piece), to_spare_reads});
  searches.has_light_tiles = wanted > 1 && length / wanted <= light_tiling::length;
  const int64_t tile = searches.has_light_tiles ? light_tiling::length : long_tiling::length;
  searches.piece_length = ceil_div(ceil_div(length, wanted), tile) * tile;
  searches.pieces = int(ceil_div(length, searches.piece_length));
}

template <class Bits, class Tiling>
void search(queue &queue, const rp_job &job, pivot_search &searches, rp_arena *scratch) {
  const int64_t count = job.rows.count * searches.ranks.count;
  const launch_shape shape{count, Tiling::threads, 0, searches.pieces};
  // Short tiles are only for whole rows, and light ones only for pieces.
  if constexpr (!std::is_same_v<Tiling, light_tiling>) {
    if (searches.pieces == 1) return queue.chain(search_rows<Bits, Tiling>, shape, job, searches);
  }
  if constexpr (!std::is_same_v<Tiling, short_tiling>) {
    searches.last_bins = last_bins<Bits, Tiling>;
    searches.piece_counts =
        RP_TAKE(scratch, uint32_t, count * searches.pieces * (searches.last_bins + 1));
    shared_counts *counts = RP_TAKE(scratch, shared_counts, count);
    if (queue.is_live())
      queue.check(cudaMemsetAsync(counts, 0, count * sizeof *counts, queue.stream()));
    for (int unknown = key_bits<Bits>; unknown > 0; unknown -= Tiling::digit_bits)
      queue.chain(search_pieces<Bits, Tiling>, shape, job, searches, counts, unknown);
  }
}

}  // namespace

bool is_quicker_to_sort(const queue &queue, const rp_job &job, int64_t rank_count) {
  if (job.rows.length > UINT32_MAX) return false;
  if (!shares_passes(job, rank_count)) return !are_few(job, rank_count);
  pivot_search searches{{nullptr, 0, rank_count}, nullptr, {}};
  cut_into_pieces(queue, job, searches);
  return rank_count > RP_KTH_MOST_SHARED_RANKS ||
         rank_count > RP_KTH_MOST_SHARED_RANKS_PER_PIECE * searches.pieces ||
         rank_count * RP_KTH_ELEMENTS_PER_SHARED_RANK > job.rows.count * job.rows.length;
}

pivot_search find_pivots(queue &queue, const rp_job &job, rank_list ranks, rp_arena *scratch) {
  pivot_search searches{ranks, RP_TAKE(scratch, pivot, job.rows.count * ranks.count),
                        queue.latch()};
  cut_into_pieces(queue, job, searches);
  if (shares_passes(job, ranks.count)) {
    search_in_shared_passes(queue, job, searches, scratch);
    return searches;
  }
  with_bits_and_tiling(job, searches, [&](auto bits, auto tiling) {
    search<decltype(bits), decltype(tiling)>(queue, job, searches, scratch);
  });
  return searches;
}

}  // namespace rp
