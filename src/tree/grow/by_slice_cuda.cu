// Small pairs by slice; small_pairs_cuda.cu has the routes. A block sums one slice of a child in
// its window, and transposes that in place, so that each warp has one feature's bins to sweep:
//
//   the window     bin 0: a b c ... h | bin 1: a b c ... h | ...     two words for each sum
//   transposed     a: bins 0 1 2 ...  | b: bins 0 1 2 ...  | ...     whole sums
//
// The larger child's bins then replace its sibling's, by subtraction or by summing again.
#include "tree/grow/small_pairs.cuh"
#include "tree/histogram/add_rows.cuh"

namespace rp {
namespace {

constexpr int octet_threads = octet_features * warp_threads;
// It is odd, so that transposing meets no bank twice.
constexpr int feature_stride = most_bins_by_slice + 1;

static_assert(sizeof(window_cell) == sizeof(rowpart_sums));
static_assert(most_bins_by_slice == window_shape::byte_codes);

__device__ aligned_sums *bins_in_place(int place) {
  return reinterpret_cast<aligned_sums *>(window()) + place * feature_stride;
}

// The whole block must call this.
template <class Bin>
__device__ void transpose(const slice<Bin> &features) {
  constexpr int cells = most_bins_by_slice / warp_threads;
  const int first_place = threadIdx.x / octet_threads * octet_features;
  const int place = first_place + threadIdx.x % octet_features;
  const int first_bin = threadIdx.x % octet_threads / octet_features;
  const window_cell *from = window() + first_place * feature_stride + threadIdx.x % octet_threads;
  const int missing = features.missing[place];
  window_cell own[cells];
#pragma unroll
  for (int i = 0; i < cells; ++i) own[i] = from[i * octet_threads];
  __syncthreads();
#pragma unroll
  for (int i = 0, bin = first_bin; i < cells; ++i, bin += warp_threads) {
    bins_in_place(place)[bin] = bin == missing ? rowpart_sums{} : own[i].value();
  }
  __syncthreads();
}

// For the feature's warp.
__device__ void add_wide_values(const rp_histogram_job &rows, rowpart_segment leaf, int at,
                                aligned_sums *bins) {
  for (uint32_t slot = lane_id(); slot < leaf.count; slot += warp_threads) {
    const uint32_t row = rp_source_row(&rows.source, leaf, slot);
    rowpart_sums value;
    rp_row_value(&rows, row, 0, &value);
    if (!is_wide(value)) continue;
    const int code = rp_dense_code(&rows.matrix, row, at);
    if (code != rp_missing_code(&rows.matrix, at)) add_in_shared(bins[code], value);
  }
  __syncwarp();
}

// Leaves the leaf's sums transposed. The whole block must call this.
template <class Bin>
__device__ void sum_leaf(const rp_histogram_job &rows, const slice<Bin> &features,
                         rowpart_segment leaf) {
  bool met_wide = false;
  add_rows(rows, features, 0, banded_slots::all_of(leaf),
           [&](uint32_t, int, int) { met_wide = true; });
  met_wide = __syncthreads_or(met_wide);
  transpose(features);
  const int place = threadIdx.x / warp_threads, at = features.features[place];
  if (met_wide && at != no_feature) add_wide_values(rows, leaf, at, bins_in_place(place));
}

// It lies in shared memory, to spare the warps their registers and the latency of finding it.
struct ranked_child : small_child {
  rp_ranked_node ranked;
  bool subtracts;  // the pair does

  __device__ ranked_child(const small_step &step, int nth)
      : small_child(step, nth),
        ranked(rp_ranked_child(&step.growth, this, false)),
        subtracts(step.growth.siblings[pair].subtracts) {}
};

// For the feature's warp. If `subtracts`, then the place holds the sibling's bins.
template <class Bin>
__device__ void update_and_sweep(const rp_growth &growth, const slice<Bin> &features, int place,
                                 const ranked_child &child, bool subtracts) {
  constexpr team warp{warp_threads};
  const int at = features.features[place];
  aligned_sums *bins = bins_in_place(place);
  aligned_sums *slot = aligned(rp_histogram_of(&growth, &child) + features.first_entry[place]);
  const rp_traits traits = growth.layout.traits[at];
  const bool is_kept = child.is_kept;
  __syncwarp();
  if (subtracts || is_kept) {
    copy_sums<4>(
        lane_id(), features.bin_count[place], warp_threads,
        [&](int bin) { return subtracts ? aligned_sums(slot[bin]) : aligned_sums(bins[bin]); },
        [&](int bin, aligned_sums sums) {
          if (subtracts) bins[bin] = sums = rp_minus(sums, aligned_sums(bins[bin]));
          if (is_kept) slot[bin] = sums;
        });
    __syncwarp();
  }
  const int count = features.bin_count[place];
  const rp_feature feature{bins, 0, count, traits.monotone,
                           rp_kind_of(traits, &growth.rules, count)};
  if (child.may_use(growth, at)) {
    sweep_child<false>(warp, growth, child, child.ranked, at, feature);
  } else if (lane_id() == 0) {
    *child.best_of(growth, at) = rp_no_split();
  }
}

// Each warp clears its own place, so the window holds zeros again after the next barrier.
__device__ void clear_place(int place) {
  __syncwarp();
  for (int bin = lane_id(); bin < feature_stride; bin += warp_threads)
    bins_in_place(place)[bin] = {};
}

template <class Bin>
__device__ void sweep_slice(const small_step &step, const slice<Bin> &features,
                            const ranked_child *children) {
  const rp_growth &growth = step.growth;
  const int place = threadIdx.x / warp_threads;
  const bool subtracts = children[1].subtracts && children[1].may_split;
  if (const int bin = lane_id() * 128 / sizeof(rowpart_sums);
      subtracts && bin < features.bin_count[place]) {
    const rowpart_sums *parents =
        rp_histogram_of(&growth, &children[1]) + features.first_entry[place];
    asm volatile("prefetch.global.L2 [%0];" ::"l"(parents + bin));
  }
#pragma unroll 1
  for (int which = 0; which < 2; ++which) {
    const ranked_child &child = children[which];
    if (subtracts ? which == 0 : child.may_split) {
      if (which) __syncthreads();
      sum_leaf(step.rows, features, child.leaf);
    }
    if (const int at = features.features[place]; at != no_feature && child.may_split) {
      update_and_sweep(growth, features, place, child, subtracts && which);
    } else if (at != no_feature && lane_id() == 0) {
      *child.best_of(growth, at) = rp_no_split();
    }
    if (subtracts ? which == 1 : child.may_split) clear_place(place);
  }
}

// Blocks take items in order, so those of one pair meet its rows in L2.
template <class Bin>
__global__ void __launch_bounds__(most_octets *octet_threads)
    sweep_slices(const __grid_constant__ small_step step, window_shape shape) {
  __shared__ slice<Bin> features;
  __shared__ cub::Uninitialized<ranked_child[2]> children;
  __shared__ uint32_t next_item;
  clear_window(shape);
  await_previous_kernel();
  rp_pair_order *order = step.growth.order;
  const sliced_features from(step.rows);
  const uint32_t slices = count_slices(from.count, shape.octets), first = order->built_end;
  const uint32_t items = (order->small_end - first) * slices;
  for (uint32_t item = blockIdx.x; item < items; item = next_item) {
    // Three warps prepare side by side; the first describes the slice.
    if (const unsigned which = threadIdx.x - warp_threads; which < 2)
      new (children.Alias() + which) ranked_child(step, 2 * (first + item / slices) + which);
    const bool takes_next = threadIdx.x == 2 * warp_threads;
    const uint32_t taken = takes_next ? atomicAdd(&order->handed_out, 1) : 0;
    features.describe(step.rows, from, shape, item % slices);
    __syncthreads();
    if (takes_next) next_item = gridDim.x + taken;
    if (!features.is_all_masked) sweep_slice(step, features, children.Alias());
    __syncthreads();
  }
}

}  // namespace

void sweep_by_slice(queue &queue, const small_step &step, int width) {
  // Two smaller blocks fill each other's waits, which matters more than rereading a few rows.
  const bool has_few_rows = step.rows.likely_rows / width < RP_GROW_FEWEST_ROWS_OF_BROAD_SLICES;
  const window_shape shape =
      window_shape::fit(step.rows, queue.gpu(), has_few_rows ? most_octets / 2 : most_octets);
  const int threads = shape.octets * octet_threads;
  const int64_t items = int64_t{width} * count_slices(step.growth.layout.features, shape.octets);
  const int resident = queue.gpu().multiprocessors * (most_octets / shape.octets);
  queue.chain(
      step.rows.matrix.encoding == ROWPART_BINS_8 ? sweep_slices<uint8_t> : sweep_slices<uint16_t>,
      {std::min<int64_t>(items, resident), threads, shape.bytes()}, step, shape);
}

}  // namespace rp
