// Radix select at several ranks, which share their passes over the row.
//
// A block serves a *group* of up to 32 ranks. The digits of a pivot that are known so far are its
// *prefix*. Each key looks for its own leading digits among the group's sorted prefixes, and is
// counted in the histogram of the one that it finds:
//
//   prefixes  3_ 5_ 5_      keys  52 17 55 31 58      histogram of 3_   1:1
//                                                     histogram of 5_   2:1  5:1  8:1
//
// As in radix_select.cu, each pass is a launch, and the last piece of a row to finish chooses.
#include <cub/warp/warp_scan.cuh>

#include "common/cuda/last_block.cuh"
#include "common/select/kth/pivot_piece.cuh"

namespace rp {
namespace {

constexpr int block_warps = 8, threads = block_warps * warp_threads, items = 16;
constexpr int digit_bits = 8, bins = 1 << digit_bits, bins_per_lane = bins / warp_threads;
static_assert(ranks_in_group == warp_threads);

// The first of the sorted prefixes that is not below `prefix`, or else the last.
template <class Key>
__device__ __forceinline__ uint32_t find_prefix(const Key *prefixes, Key prefix) {
  uint32_t slot = 0;
#pragma unroll
  for (int step = ranks_in_group / 2; step > 0; step /= 2) {
    if (prefixes[slot + step - 1] < prefix) slot += step;
  }
  return slot;
}

// Calls visit(bin, the keys before it, its count) for each bin. The whole warp must call this.
template <class Visit>
__device__ __forceinline__ void scan_bins(const uint32_t *histogram, Visit visit) {
  using scan = cub::WarpScan<uint32_t>;
  __shared__ scan::TempStorage storage[block_warps];
  const int first = lane_id() * bins_per_lane;
  uint32_t own = 0, before;
  for (int i = 0; i < bins_per_lane; ++i) own += histogram[first + i];
  scan(storage[threadIdx.x / warp_threads]).ExclusiveSum(own, before);
#pragma unroll 1
  for (int bin = first; bin < first + bins_per_lane; before += histogram[bin++])
    visit(bin, before, histogram[bin]);
}

// `totals` has a histogram for each search, and `arrivals` a counter for each group. They are all
// zero between passes.
template <class Bits>
__global__ void __launch_bounds__(threads, 4)
    search_together(const __grid_constant__ rp_job job,
                    const __grid_constant__ pivot_search searches, uint32_t *totals,
                    uint32_t *arrivals, int unknown_bits) {
  using key = key_type<Bits>;
  __shared__ uint32_t histograms[ranks_in_group * bins];
  __shared__ key prefixes[ranks_in_group];
  const int64_t groups = ceil_div(searches.ranks.count, ranks_in_group);
  const int64_t row = block_index() / groups, first_rank = block_index() % groups * ranks_in_group;
  const int ranks = int(min(searches.ranks.count - first_rank, int64_t{ranks_in_group}));
  const bool is_first_pass = unknown_bits == key_bits<Bits>;
  const int used_bins = is_first_pass ? bins : ranks * bins, warp = warp_id();
  for (int bin = threadIdx.x; bin < used_bins; bin += threads) histograms[bin] = 0;
  await_previous_kernel();
  if (row >= job.rows.count) return;

  const int64_t first_search = row * searches.ranks.count + first_rank;
  pivot *pivots = searches.pivots + first_search;
  const auto so_far = [&](int nth) { return is_first_pass ? pivot{} : pivots[nth]; };
  // No prefix has its low bits set, so the padding matches none.
  if (warp == 0)
    prefixes[lane_id()] =
        sort_lanes<true>(lane_id() < ranks ? key(so_far(lane_id()).key) : ~key{0});
  __syncthreads();

  row_reader<Bits> reader(job, row);
  const int64_t begin = blockIdx.y * searches.piece_length;
  reader.length = min(reader.length, begin + searches.piece_length);
  const int shift = unknown_bits - digit_bits;
  const key known = ~key{bins - 1} << shift;
  for (int64_t first = begin + warp * warp_threads * items; first < reader.length;
       first += threads * items) {
    const auto stripe = reader.template load<items>(first);
    reader.template prefetch<items>(first + threads * items);
    uint32_t counted = stripe.real, slots[items] = {};
    if (!is_first_pass) {
#pragma unroll
      for (int i = 0; i < items; ++i) {
        slots[i] = find_prefix(prefixes, stripe.keys[i] & known);
        if (prefixes[slots[i]] != (stripe.keys[i] & known)) counted &= ~(1u << i);
      }
    }
#pragma unroll
    for (int i = 0; i < items; ++i) {
      if (counted & 1u << i)
        atomicAdd(&histograms[slots[i] * bins + uint32_t(stripe.keys[i] >> shift) % bins], 1);
    }
  }
  __syncthreads();

  const auto histogram_of = [&](const pivot &found) {
    return histograms + find_prefix(prefixes, key(found.key)) * bins;
  };
  if (searches.pieces > 1) {
    // For the scatter, which only asks for the pivot's equals. See pivot_piece::counts_of().
    for (int nth = warp; nth < ranks && shift == 0; nth += block_warps) {
      uint32_t *counts =
          searches.piece_counts + ((first_search + nth) * gridDim.y + blockIdx.y) * (bins + 1);
      if (lane_id() == 0) counts[0] = 0;
      scan_bins(histogram_of(so_far(nth)), [&](int bin, uint32_t before, uint32_t count) {
        counts[bin + 1] = before + count;
      });
    }
    totals += first_search * bins;
    for (int bin = threadIdx.x; bin < used_bins; bin += threads) {
      if (histograms[bin]) atomicAdd(&totals[bin], histograms[bin]);
    }
    if (!is_last_block(&arrivals[block_index()], gridDim.y)) return;
#pragma unroll 8
    for (int bin = threadIdx.x; bin < used_bins; bin += threads) histograms[bin] = totals[bin];
    for (int bin = threadIdx.x; bin < used_bins; bin += threads) totals[bin] = 0;
    __syncthreads();
  }

  for (int nth = warp; nth < ranks; nth += block_warps) {
    const pivot found = so_far(nth);
    const uint32_t rank = uint32_t(searches.ranks[first_rank + nth] - found.less);
    __syncwarp();
    scan_bins(histogram_of(found), [&](int bin, uint32_t before, uint32_t count) {
      if (before <= rank && rank - before < count)
        pivots[nth] = {found.key + (uint64_t(bin) << shift), found.less + before, count};
    });
  }
}

}  // namespace

void search_in_shared_passes(queue &queue, const rp_job &job, pivot_search &searches,
                             rp_arena *scratch) {
  const int64_t count = job.rows.count * searches.ranks.count;
  const int64_t groups = job.rows.count * ceil_div(searches.ranks.count, ranks_in_group);
  uint32_t *totals = nullptr;
  if (searches.pieces > 1) {
    searches.last_bins = bins;
    searches.piece_counts = RP_TAKE(scratch, uint32_t, count * searches.pieces * (bins + 1));
    const int64_t words = count * bins + groups;
    totals = RP_TAKE(scratch, uint32_t, words);
    if (queue.is_live())
      queue.check(cudaMemsetAsync(totals, 0, words * sizeof *totals, queue.stream()));
  }
  uint32_t *arrivals = totals ? totals + count * bins : nullptr;
  with_bits(job, [&](auto bits) {
    using Bits = decltype(bits);
    for (int unknown = key_bits<Bits>; unknown > 0; unknown -= digit_bits) {
      queue.chain(search_together<Bits>, {groups, threads, 0, searches.pieces}, job, searches,
                  totals, arrivals, unknown);
    }
  });
}

}  // namespace rp
