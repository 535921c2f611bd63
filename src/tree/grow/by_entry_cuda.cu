// Small pairs of a sparse matrix; small_pairs_cuda.cu has the routes. A child has far fewer stored
// values, or *entries*, than the layout has bins. So it gets a bit for each bin, and sums only for
// the occupied ones:
//
//   bins of a feature   0  1  2  3  4  5  6  7
//   mark                0  1  0  0  1  1  0  0     a pass over the entries
//   cell                   40       41 42          by counting the bits, from a shared pool
//   add                    a        b  c           another pass over the entries
//   sweep               a b c stand for the feature's bins, and the winner's cell is turned back
//                       into its bin
#include "common/cuda/cells.cuh"
#include "common/scan/block_scan.cuh"
#include "tree/grow/small_pairs.cuh"
#include "tree/histogram/sparse.h"

namespace rp {
namespace {

constexpr int threads = 256, warps = threads / warp_threads;

struct alignas(8) bin_word {
  uint32_t occupied;
  int32_t first_cell;
};

struct occupied_bins {
  bin_word *words;     // by small child, then as rp_first_bit_word() says
  rowpart_sums *pool;  // by plane, then cell
  int64_t cells;

  __device__ bin_word *words_of(const rp_layout &layout, int nth_child, int feature) const {
    return words + nth_child * int64_t{rp_bit_words(&layout)} + rp_first_bit_word(&layout, feature);
  }
};

// Calls visit(child, its number among the small ones, part) for the block's share of the parts.
template <class Visit>
__device__ void for_each_part(const small_step &step, int parts, Visit visit) {
  const rp_pair_order order = *step.growth.order;
  const int64_t items = 2 * int64_t{order.small_end - order.built_end} * parts;
  for (int64_t item = blockIdx.x; item < items; item += gridDim.x) {
    const int nth = int(item / parts);
    visit(small_child(step, 2 * order.built_end + nth), nth, int(item % parts));
  }
}

__global__ void clear_marks(const __grid_constant__ small_step step, occupied_bins bins) {
  await_previous_kernel();
  const rp_pair_order order = *step.growth.order;
  const int64_t words =
      2 * int64_t{order.small_end - order.built_end} * rp_bit_words(&step.growth.layout);
  for (int64_t i = blockIdx.x * threads + threadIdx.x; i < words; i += gridDim.x * threads)
    bins.words[i] = {};
}

// A warp takes a row, and a lane an entry. All lanes call visit(row, word, bit), with a null word
// if they have nothing to sum.
template <class Visit>
__device__ void for_each_entry(const small_step &step, const occupied_bins &bins, int parts,
                               Visit visit) {
  const rp_histogram_job &job = step.rows;
  const int warp = warp_id();
  for_each_part(step, parts, [&](const small_child &child, int nth, int part) {
    if (!child.may_split) return;
    for (int64_t slot = part * warps + warp; slot < child.leaf.count; slot += parts * warps) {
      const uint32_t row = rp_source_row(&job.source, child.leaf, uint32_t(slot));
      const int64_t end = rp_row_offset(&job.matrix, int64_t{row} + 1);
      for (int64_t first = rp_row_offset(&job.matrix, row); first < end; first += warp_threads) {
        const int64_t at = min(first + lane_id(), end - 1);
        const int feature = job.matrix.columns[at];
        const int bin = rp_summed_bin(&job, feature, rp_stored_code(&job.matrix, at));
        const bool is_summed = bin != RP_NOT_SUMMED && first + lane_id() < end;
        visit(row, is_summed ? bins.words_of(job.batch.layout, nth, feature) + bin / 32 : nullptr,
              1u << (bin & 31));
      }
    }
  });
}

__global__ void __launch_bounds__(threads, most_resident_threads / threads)
    mark_bins(const __grid_constant__ small_step step, occupied_bins bins, int parts) {
  await_previous_kernel();
  for_each_entry(step, bins, parts, [](uint32_t, bin_word *word, uint32_t bit) {
    // Common bins are marked already, and would collide.
    if (word && !(word->occupied & bit)) atomicOr(&word->occupied, bit);
  });
}

__device__ int count_bits(const bin_word *words, int bins) {
  int count = 0;
  for (int i = 0; i < ceil_div(bins, 32); ++i) count += __popc(words[i].occupied);
  return count;
}

// A thread takes a feature. The whole block must call this.
__device__ void allot_cells(const small_step &step, const occupied_bins &bins, int nth_child,
                            int first) {
  __shared__ int first_cell;
  const rp_layout &layout = step.growth.layout;
  const int at = min(first + int(threadIdx.x), layout.features - 1);
  const int bin_count = first + threadIdx.x == at ? rp_bin_count(&layout, at) : 0;
  bin_word *words = bins.words_of(layout, nth_child, at);
  int count = count_bits(words, bin_count), cell = 0;
  if (const int zero_bin = rp_zero_bin(&step.rows, at); count && zero_bin != RP_NOT_SUMMED) {
    words[zero_bin / 32].occupied |= 1u << zero_bin % 32;
    count = count_bits(words, bin_count);
  }
  const int total = block_inclusive_scan<int, threads, 1>(
      threads, [&](int) { return count; }, [&](int, int through) { cell = through - count; });
  if (threadIdx.x == 0) first_cell = atomicAdd(&step.growth.order->handed_out, total);
  __syncthreads();
  cell += first_cell;
  for (int i = 0; count && i < ceil_div(bin_count, 32); ++i) {
    const uint32_t occupied = words[i].occupied;
    if (occupied || i == 0) words[i].first_cell = cell;
    cell += __popc(occupied);
  }
  for (int plane = 0; plane < step.growth.planes; ++plane) {
    for (int i = threadIdx.x; i < total; i += threads)
      aligned(bins.pool)[plane * bins.cells + first_cell + i] = {};
  }
}

__global__ void __launch_bounds__(threads)
    allot_bins(const __grid_constant__ small_step step, occupied_bins bins, int parts) {
  await_previous_kernel();
  for_each_part(step, parts, [&](const small_child &, int nth, int part) {
    allot_cells(step, bins, nth, part * threads);
  });
}

__device__ int cell_of(bin_word word, uint32_t bit) {
  return word.first_cell + __popc(word.occupied & (bit - 1));
}

__global__ void __launch_bounds__(threads, std::min(6, most_resident_threads / threads))
    add_entries(const __grid_constant__ small_step step, occupied_bins bins, int parts) {
  await_previous_kernel();
  for_each_entry(step, bins, parts, [&](uint32_t row, const bin_word *word, uint32_t bit) {
    const int cell = word ? cell_of(*word, bit) : -1;
    for (int plane = 0; plane < step.growth.planes; ++plane) {
      rowpart_sums value;
      rp_row_value(&step.rows, row, plane, &value);
      add_by_lane_pairs(bins.pool + plane * bins.cells, cell, value);
    }
  });
}

// For one thread, which may overwrite the bins.
__device__ best_split best_of_planes(const rp_ranked_node &node, const rp_feature &feature,
                                     rowpart_sums *sums, rowpart_sums *lefts) {
  const int count = feature.bin_count;
  for (int plane = 0; plane < node.planes.count; ++plane) {
    rowpart_sums *own = sums + plane * feature.plane_stride;
    for (int bin = 1; bin < count; ++bin) own[bin] += own[bin - 1];
  }
  const auto taken = [&](int bin, int plane, bool from_top) {
    const auto through = [&](int last) {
      return last < 0 ? rowpart_sums{} : rp_bin_in_plane(&feature, last, plane);
    };
    return from_top ? rp_minus(through(count - 1), through(bin - 1)) : through(bin);
  };
  best_split best;
  for (int position = 0; position < 2 * count; ++position) {
    const bool from_top = position >= count;
    const int bin = from_top ? 2 * count - 1 - position : position;
    rp_tally tally{};
    for (int plane = 0; plane < node.planes.count; ++plane)
      rp_add_to_tally(&node, plane, taken(bin, plane, from_top), from_top, &tally);
    best(position, rp_score_tally(&node, &feature, &tally, bin, from_top));
  }
  for (int plane = 0; plane < node.planes.count; ++plane) {
    const rowpart_sums side = taken(best.split.bin, plane, best.split.missing_left);
    lefts[plane] = best.split.missing_left ? rp_minus(rp_total_in_plane(&node, plane), side) : side;
  }
  return best;
}

__device__ int bin_in_cell(const bin_word *words, int cell) {
  int word = 0;
  while (cell >= words[word].first_cell + __popc(words[word].occupied)) ++word;
  return 32 * word + __fns(words[word].occupied, 0, cell - words[word].first_cell + 1);
}

// For one thread. Returns the number of occupied bins, or 0 if the feature is not to be swept.
__device__ int finish_feature(const small_step &step, const occupied_bins &bins,
                              const small_child &child, const bin_word *words, int at) {
  const rp_growth &growth = step.growth;
  const int count = count_bits(words, rp_bin_count(&growth.layout, at));
  if (count == 0 || !child.may_use(growth, at)) return 0;
  const int zero_bin = rp_zero_bin(&step.rows, at);
  for (int plane = 0; zero_bin != RP_NOT_SUMMED && plane < growth.planes; ++plane) {
    rp_finish_zero_bin(plane ? rp_by_plane(&growth, growth.totals, child.node)[plane] : child.total,
                       bins.pool + plane * bins.cells + words->first_cell, count,
                       cell_of(words[zero_bin / 32], 1u << zero_bin % 32) - words->first_cell);
  }
  return count;
}

template <bool HasPlanes>
__device__ void sweep_feature(team team, const rp_growth &growth, const occupied_bins &bins,
                              const small_child &child, const bin_word *words, int at, int count) {
  const rp_ranked_node node = rp_ranked_child(&growth, &child, HasPlanes);
  rowpart_sums *sums = bins.pool + words->first_cell;
  const rp_feature feature{sums, bins.cells, count, growth.layout.traits[at].monotone, RP_NUMERIC};
  best_split best = HasPlanes ? best_of_planes(node, feature, sums, child.lefts_of(growth, at))
                              : best_threshold(team, node, feature, child.gain_so_far(growth));
  if (best.key != RP_NO_KEY)
    best.split.bin = bin_in_cell(words, words->first_cell + best.split.bin);
  best.store(team, child.best_of(growth, at));
}

// A thread takes a feature, but leaves a long one to its whole warp.
template <bool HasPlanes>
__global__ void __launch_bounds__(threads, HasPlanes ? 2 : 3)
    sweep_occupied(const __grid_constant__ small_step step, occupied_bins bins, int parts) {
  await_previous_kernel();
  const rp_growth &growth = step.growth;
  for_each_part(step, parts, [&](const small_child &child, int nth, int part) {
    const auto words_of = [&](int at) { return bins.words_of(growth.layout, nth, at); };
    const int at = part * threads + threadIdx.x;
    const bool has_feature = at < growth.layout.features;
    const int count = has_feature ? finish_feature(step, bins, child, words_of(at), at) : 0;
    const bool is_long = !HasPlanes && count > RP_GROW_MOST_BINS_SWEPT_BY_THREAD;
    if (has_feature && count == 0) *child.best_of(growth, at) = rp_no_split();
    if (count > 0 && !is_long)
      sweep_feature<HasPlanes>({1}, growth, bins, child, words_of(at), at, count);
    __syncwarp();
    for (unsigned left = __ballot_sync(all_lanes, is_long); !HasPlanes && left; left &= left - 1) {
      const int lane = __ffs(left) - 1, long_at = shuffle(at, lane);
      sweep_feature<false>({warp_threads}, growth, bins, child, words_of(long_at), long_at,
                           shuffle(count, lane));
    }
  });
}

}  // namespace

void sweep_by_entry(queue &queue, const small_step &step, int width, rp_arena *scratch) {
  const rp_layout &layout = step.growth.layout;
  const int64_t cells = most_occupied_bins(step.rows), children = 2 * int64_t{width};
  const occupied_bins bins{
      RP_TAKE(scratch, bin_word, int64_t{step.rows.most_nodes} * rp_bit_words(&layout)),
      RP_TAKE(scratch, rowpart_sums, cells * step.growth.planes), cells};
  // One child fills the GPU if it has the rows, so that its bins stay in L2.
  const int64_t to_fill = queue.blocks_to_fill(threads);
  const int row_parts = int(std::min(to_fill, 1 + step.rows.likely_rows / children / warps));
  const int feature_parts = ceil_div(layout.features, threads);
  const launch_shape by_row{std::min(children * row_parts, 4 * to_fill), threads};
  const launch_shape by_feature{std::min(children * feature_parts, 4 * to_fill), threads};
  queue.chain(clear_marks, cell_shape(queue, children, rp_bit_words(&layout)), step, bins);
  queue.chain(mark_bins, by_row, step, bins, row_parts);
  queue.chain(allot_bins, by_feature, step, bins, feature_parts);
  queue.chain(add_entries, by_row, step, bins, row_parts);
  queue.chain(step.growth.planes > 1 ? sweep_occupied<true> : sweep_occupied<false>, by_feature,
              step, bins, feature_parts);
}

}  // namespace rp
