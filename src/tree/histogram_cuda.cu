// Histograms of a batch of nodes, summed in one launch.
//
// A node's slots are cut into tiles, and its histogram into slices of 32 features by a window of
// bins. A block sums one tile into one slice in shared memory, then adds that to the histogram.
//
// A warp takes 32 rows. Each lane first converts one row's pair; then, row by row, each lane adds
// that pair to the bin of its own feature. Lane f touches only bank f, so adds never conflict:
//
//                              lane 0   lane 1   ...   lane 31
//     bin 0   gradient, low       +                       +
//             gradient, high      +                       +      a row with the bins 0, 1, ... 0
//             hessian, low        +                       +
//             hessian, high       +                       +
//     bin 1   gradient, low                +
//             ...
//
// Shared memory has no native 64-bit add. A 32-bit value goes in as its low 16 bits and the rest,
// and neither word can overflow within 65,536 rows, so no add needs its result. The rare wider
// value, and any bin past the last window, goes straight to the histogram.
#include "common/block_scan.cuh"
#include "tree/histogram.cuh"
#include "tree/histogram.h"

namespace {

using rp::all_lanes;
using rp::warp_threads;

constexpr int block_threads = 1024;
constexpr int block_warps = block_threads / warp_threads;
constexpr int least_tile_slots = 2048;  // a smaller tile would not repay clearing and flushing
constexpr int most_tile_slots = 65536;
constexpr int tiles_per_block = 2;  // evens out the short last tile of each node
constexpr int most_windows = 4;     // each one reads the rows again
constexpr int loads_in_flight = 8;

// One bin's sums of one kind, for each lane's feature.
struct split_sums {
  uint32_t low[warp_threads];
  int32_t high[warp_threads];

  __device__ void clear(int lane) { low[lane] = high[lane] = 0; }
  __device__ void add(int lane, int32_t value) {
    atomicAdd(&low[lane], uint32_t(value & 0xffff));
    atomicAdd(&high[lane], value >> 16);
  }
  __device__ int64_t sum(int lane) const { return int64_t{high[lane]} * 65536 + low[lane]; }
};

struct shared_bin {
  split_sums gradient, hessian;
};

struct slicing {
  int groups;  // of features
  int windows;
  int window_bins;

  __host__ __device__ int slices() const { return groups * windows; }
};

// Only the device knows the nodes' sizes, so it is there that they are cut into tiles.
struct tiling {
  int64_t tiles;
  uint32_t tile_slots;
  unsigned long long lowest_flaw;
};

struct plan {
  slicing cut;
  int blocks;
  tiling *state;
  int64_t *tile_ends;  // by histogram
};

// What a lane knows of its feature. A lane past the last feature has no bins and no `cells`.
template <class Bin>
struct column {
  const Bin *cells = nullptr;
  int64_t row_stride = 0;
  rowpart_sums *sums = nullptr;
  int feature, bins = 0, missing = -1;

  __device__ column(const rp_histogram_job &job, rowpart_sums *histogram, int index)
      : feature(index) {
    if (feature >= job.batch.layout.features) return;
    cells = static_cast<const Bin *>(job.matrix.elements) + feature * job.matrix.feature_stride;
    row_stride = job.matrix.row_stride;
    sums = histogram + job.batch.layout.first_entry[feature];
    bins = rp_bin_count(&job.batch.layout, feature);
    missing = rp_missing_code(&job.matrix, feature);
  }

  __device__ int bin(uint32_t row) const { return cells ? cells[row * row_stride] : missing; }
};

// The bins of a lane's feature that are in shared memory. `end` stops at the feature's bin count,
// even if that is before `begin`.
struct window {
  shared_bin *shared;
  int begin, end;
};

// The rows that a warp has in hand, one a lane from lane 0 on.
struct hand {
  int count;
  uint32_t row;
  rowpart_sums value;

  __device__ bool is_wide() const {
    return value.gradient != int32_t(value.gradient) || value.hessian != int32_t(value.hessian);
  }
};

__device__ int lane_id() { return threadIdx.x % warp_threads; }

// Returns whether this lane met a bin past its window.
template <class Bin>
__device__ bool add_to_window(const hand &rows, const column<Bin> &mine, const window &range) {
  const int32_t own_gradient = rows.is_wide() ? 0 : int32_t(rows.value.gradient);
  const int32_t own_hessian = rows.is_wide() ? 0 : int32_t(rows.value.hessian);
  bool met_later_bin = false;
  for (int first = 0; first < rows.count; first += loads_in_flight) {
    int bins[loads_in_flight];
#pragma unroll
    for (int i = 0; i < loads_in_flight; ++i) {
      const uint32_t row = __shfl_sync(all_lanes, rows.row, first + i);
      bins[i] = first + i < rows.count ? mine.bin(row) : mine.missing;
    }
#pragma unroll
    for (int i = 0; i < loads_in_flight; ++i) {
      const int32_t gradient = __shfl_sync(all_lanes, own_gradient, first + i);
      const int32_t hessian = __shfl_sync(all_lanes, own_hessian, first + i);
      if (bins[i] == mine.missing) continue;
      if (bins[i] >= range.end) {
        met_later_bin = true;
      } else if (bins[i] >= range.begin) {
        range.shared[bins[i] - range.begin].gradient.add(lane_id(), gradient);
        range.shared[bins[i] - range.begin].hessian.add(lane_id(), hessian);
      }
    }
  }
  return met_later_bin;
}

// Adds what no window took, and notes bad bins. `last` is the last window.
template <class Bin>
__device__ void add_the_rest(const hand &rows, const column<Bin> &mine, const window &last,
                             bool met_later_bin, tiling &state) {
  const unsigned wide = __ballot_sync(all_lanes, rows.is_wide());
  const unsigned held = all_lanes >> (warp_threads - rows.count);
  for (unsigned left = __any_sync(all_lanes, met_later_bin) ? held : wide; left; left &= left - 1) {
    const int owner = __ffs(left) - 1;
    const uint32_t row = __shfl_sync(all_lanes, rows.row, owner);
    const rowpart_sums value{__shfl_sync(all_lanes, rows.value.gradient, owner),
                             __shfl_sync(all_lanes, rows.value.hessian, owner)};
    const int bin = mine.bin(row);
    if (bin == mine.missing) continue;
    if (bin >= mine.bins) {
      atomicMin(&state.lowest_flaw, rp_bin_flaw(row, mine.feature));
    } else if (bin >= last.end || (wide >> owner & 1)) {
      rp::atomic_add(mine.sums[bin], value);
    }
  }
}

__device__ rowpart_sums warp_sum(rowpart_sums sums) {
  for (int distance = warp_threads / 2; distance; distance /= 2) {
    sums = rp_plus(sums, {__shfl_xor_sync(all_lanes, sums.gradient, distance),
                          __shfl_xor_sync(all_lanes, sums.hessian, distance)});
  }
  return sums;
}

// `tile` is a part of the leaf of histogram `index`.
template <class Bin>
__device__ void sum_tile(const rp_histogram_job &job, const plan &work, int index,
                         rowpart_segment tile, int slice) {
  extern __shared__ shared_bin shared[];
  const int lane = lane_id(), warp = threadIdx.x / warp_threads;
  rowpart_sums *histogram = rp_histogram_at(&job.batch, index);
  const column<Bin> mine(job, histogram, slice / work.cut.windows * warp_threads + lane);
  const int begin = slice % work.cut.windows * work.cut.window_bins;
  const window range{shared, begin, min(begin + work.cut.window_bins, mine.bins)};
  const bool is_last_window = slice % work.cut.windows == work.cut.windows - 1;

  // A thread clears the very words that it flushes, so no barrier is needed between tiles.
  for (int bin = warp; bin < range.end - begin; bin += block_warps) {
    shared[bin].gradient.clear(lane);
    shared[bin].hessian.clear(lane);
  }
  __syncthreads();

  const rp_factors to_fixed = rp_factors_to_fixed(*job.batch.scale);
  rowpart_sums total{};
  for (uint32_t first = warp * warp_threads; first < tile.count; first += block_threads) {
    hand rows{min(int(tile.count - first), warp_threads), 0, {}};
    if (lane < rows.count) {
      rows.row = rp_source_row(&job.source, tile, first + lane);
      if (!rp_to_fixed(job.source.pairs[rows.row], to_fixed, &rows.value)) {
        atomicMin(&work.state->lowest_flaw, rp_pair_flaw(rows.row));
      }
    }
    total = rp_plus(total, rows.value);
    const bool met_later_bin = add_to_window(rows, mine, range);
    if (is_last_window) add_the_rest(rows, mine, range, met_later_bin, *work.state);
  }
  if (slice == 0) {
    total = warp_sum(total);
    if (lane == 0) rp::atomic_add(histogram[0], total);
  }
  __syncthreads();

  for (int bin = warp; bin < range.end - begin; bin += block_warps) {
    rp::atomic_add(mine.sums[begin + bin],
                   {shared[bin].gradient.sum(lane), shared[bin].hessian.sum(lane)});
  }
}

__device__ int histogram_of_tile(const int64_t *tile_ends, int count, int64_t tile) {
  int low = 0, high = count - 1;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (tile_ends[middle] > tile) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// Neighbouring blocks take the slices of one tile, so that they share its rows in L2.
template <class Bin>
__global__ void __launch_bounds__(block_threads)
    sum_tiles(const rp_histogram_job job, const plan work) {
  rp::await_previous_kernel();
  const int64_t items = work.state->tiles * work.cut.slices();
  const uint32_t tile_slots = work.state->tile_slots;
  for (int64_t item = blockIdx.x; item < items; item += gridDim.x) {
    const int64_t tile = item / work.cut.slices();
    const int index = histogram_of_tile(work.tile_ends, job.batch.count, tile);
    const uint32_t skipped = uint32_t(tile - (index ? work.tile_ends[index - 1] : 0)) * tile_slots;
    rowpart_segment part = job.source.tree.segments[rp_node_of(&job.batch, index)];
    part.begin += skipped;
    part.count = min(part.count - skipped, tile_slots);
    sum_tile<Bin>(job, work, index, part, int(item % work.cut.slices()));
  }
}

// One block. A refused batch gets no tiles.
__global__ void __launch_bounds__(block_threads)
    cut_tiles(const rp_histogram_job job, const plan work) {
  const int count = job.batch.count;
  const int first_bad = rp::first_in_block(count, [&](int i) { return rp_has_bad_node(&job, i); });
  if (!__syncthreads_or(threadIdx.x == 0 && rp_judge_nodes(&job, first_bad))) {
    if (threadIdx.x == 0) *work.state = {0, 0, RP_NO_FLAW};
    return;
  }

  const auto slots_of = [&](int i) { return int64_t{rp_slot_count(&job, i)}; };
  const int64_t slots =
      rp::block_inclusive_scan<int64_t, block_threads, 1>(count, slots_of, [](int, int64_t) {});
  const int wanted_tiles = rp::ceil_div(work.blocks * tiles_per_block, work.cut.slices());
  const int64_t tile_slots = std::clamp(rp::ceil_div(slots, wanted_tiles),
                                        int64_t{least_tile_slots}, int64_t{most_tile_slots});
  const int64_t tiles = rp::block_inclusive_scan<int64_t, block_threads, 1>(
      count, [&](int i) { return rp::ceil_div(slots_of(i), tile_slots); },
      [&](int i, int64_t end) { work.tile_ends[i] = end; });
  if (threadIdx.x == 0) *work.state = {tiles, uint32_t(tile_slots), RP_NO_FLAW};
}

__global__ void clear_histograms(const rp_histogram_job job) {
  rp::await_previous_kernel();
  if (rp_is_latched(job.latch)) return;
  rp::for_each_cell(job.batch.count, job.batch.layout.entries, [&](int64_t index, int entry) {
    if (!rp_is_skipped(&job.batch, index)) rp_histogram_at(&job.batch, index)[entry] = {};
  });
}

__global__ void report_flaw(const rp_histogram_job job, const tiling *state) {
  rp::await_previous_kernel();
  rp_judge_flaw(&job, state->lowest_flaw);
}

slicing slice_layout(const rp_layout &layout, size_t shared_bytes) {
  const int bins_that_fit = int(shared_bytes / sizeof(shared_bin));
  const int windows = std::min(rp::ceil_div(layout.most_bins, bins_that_fit), most_windows);
  return {rp::ceil_div(layout.features, warp_threads), windows,
          std::min(rp::ceil_div(layout.most_bins, windows), bins_that_fit)};
}

rowpart_status build(rowpart_context *context, const rp_histogram_job *job, rp_arena *scratch) {
  const rp_histograms &batch = job->batch;
  const plan work{slice_layout(batch.layout, context->gpu.shared_bytes),
                  context->gpu.multiprocessors, RP_TAKE(scratch, tiling, 1),
                  RP_TAKE(scratch, int64_t, batch.count)};
  if (!scratch->base) return ROWPART_OK;

  rp::queue queue(context);
  queue.launch(cut_tiles, {1, block_threads}, *job, work);
  queue.chain(clear_histograms, rp::cell_shape(queue, batch.count, batch.layout.entries), *job);
  queue.chain(job->matrix.encoding == ROWPART_BINS_8 ? sum_tiles<uint8_t> : sum_tiles<uint16_t>,
              {work.blocks, block_threads, work.cut.window_bins * sizeof(shared_bin)}, *job, work);
  queue.chain(report_flaw, {1, 1}, *job, work.state);
  return queue.status();
}

}  // namespace

const rp_histogram_backend rp_histogram_cuda = {build};
