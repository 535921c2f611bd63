// Leaf quantiles on a GPU. quantile.h has the stages and an example. A block of one warp takes a
// small leaf through every stage, with the same functions that a larger block applies to a tile.
#include "common/cuda/block.cuh"
#include "common/scan/block_scan.cuh"
#include "common/select/locate_rank.cuh"
#include "tree/quantile/quantile.h"

namespace rp {
namespace {

constexpr int bins = RP_QUANTILE_BINS, tile_threads = 256;

template <class T>
__device__ unsigned long long *as_atomic(T *word) {
  static_assert(sizeof(T) == sizeof(unsigned long long));
  return reinterpret_cast<unsigned long long *>(word);
}

__device__ uint32_t highest_in_block(uint32_t value) { return ~lowest_in_block(~value); }

// ---- The slots of a tile or of a small leaf; each function is for a whole block ----

// Calls use(i, load(i)) for each i below `count`, with several of a thread's loads under way at
// once.
template <int Threads, class Load, class Use>
__device__ void for_each_slot(uint32_t count, Load load, Use use) {
  constexpr int items = 4;
  for (uint32_t first = threadIdx.x; first < count; first += items * Threads) {
    decltype(load(first)) loaded[items];
#pragma unroll
    for (int i = 0; i < items; ++i) loaded[i] = load(min(first + i * Threads, count - 1));
#pragma unroll
    for (int i = 0; i < items; ++i) {
      if (first + i * Threads < count) use(first + i * Threads, loaded[i]);
    }
  }
}

// Returns the bits of the highest weight.
template <int Threads>
__device__ uint32_t copy_slots(const rp_quantile_job &job, rowpart_segment slots) {
  const uint32_t base_row = job.tree.root->base_row;
  uint32_t highest = 0;
  for_each_slot<Threads>(
      slots.count,
      [&](uint32_t i) {
        return rp_load_weighted_row(&job, rowpart_leaf_row(&job.tree, slots, i), base_row);
      },
      [&](uint32_t i, rp_weighted_row row) {
        if (!rp_is_good_value(row.value)) atomicMax(&job.header->bad_value, rp_row_mark(row.row));
        if (!rp_is_good_weight(row.weight))
          atomicMax(&job.header->bad_weight, rp_row_mark(row.row));
        highest = max(highest, rp_store_slot(&job, slots.begin + i, row));
      });
  return highest_in_block(highest);
}

// Shared memory adds only 32 bits in one instruction, so each half of a weight has a sum of its
// own.
struct block_histogram {
  static constexpr int low_bits = 16;
  static_assert(RP_QUANTILE_TILE_SLOTS <= 1 << (32 - low_bits));
  uint32_t low[bins], high[bins];

  __device__ void add(uint32_t bin, uint32_t weight) {
    atomicAdd(&low[bin], weight % (1 << low_bits));
    atomicAdd(&high[bin], weight >> low_bits);
  }
  __device__ int64_t operator[](int bin) const {
    return (int64_t{high[bin]} << low_bits) + low[bin];
  }
};

template <int Threads>
__device__ const block_histogram &sum_slots(const rp_quantile_job &job, rowpart_segment slots,
                                            uint32_t so_far, rp_digit digit, double factor) {
  __shared__ block_histogram histogram;
  __syncthreads();  // for those who read the one before
  for (int bin = threadIdx.x; bin < bins; bin += Threads)
    histogram.low[bin] = histogram.high[bin] = 0;
  __syncthreads();
  const uint32_t *keys = job.slot_keys + slots.begin;
  if (job.weights) {
    const float *weights = job.slot_weights + slots.begin;
    struct weighted_key {
      uint32_t key;
      float weight;
    };
    for_each_slot<Threads>(
        slots.count,
        [&](uint32_t i) {
          return weighted_key{keys[i], weights[i]};
        },
        [&](uint32_t, weighted_key slot) {
          const uint32_t bin = rp_bin_of_key(slot.key, so_far, digit);
          if (bin < 1u << digit.bits) histogram.add(bin, rp_fixed_weight(slot.weight, factor));
        });
  } else {
    for_each_slot<Threads>(
        slots.count, [&](uint32_t i) { return keys[i]; },
        [&](uint32_t, uint32_t key) {
          const uint32_t bin = rp_bin_of_key(key, so_far, digit);
          if (bin < 1u << digit.bits) atomicAdd(&histogram.low[bin], 1);
        });
  }
  __syncthreads();
  return histogram;
}

template <int Threads>
__device__ uint32_t inverted_next_key(const rp_quantile_job &job, rowpart_segment slots,
                                      uint32_t found) {
  uint32_t highest = 0;
  for_each_slot<Threads>(
      slots.count, [&](uint32_t i) { return job.slot_keys[slots.begin + i]; },
      [&](uint32_t, uint32_t key) { highest = max(highest, rp_inverted_if_above(key, found)); });
  return highest_in_block(highest);
}

// For a block of one warp, with a barrier between one call and the next.
template <class WeightOf>
__device__ rp_search next_digit(rp_search search, double alpha, bool is_weighted, rp_digit digit,
                                WeightOf weight_of) {
  if (digit.shift + digit.bits == RP_KEY_BITS) {
    const int64_t total = block_inclusive_scan<int64_t, warp_threads, bins / warp_threads>(
        bins, weight_of, [](int, int64_t) {});
    search = rp_start_search(alpha, is_weighted, total);
  }
  if (search.weight == 0) return search;
  const auto found = locate_rank<int64_t, warp_threads, bins>(search.rank, weight_of);
  return rp_descend(search, digit, found.bin, found.before, found.count);
}

// ---- The stages ----

__device__ void finish_small_leaf(const rp_quantile_job &job, int32_t node, rowpart_segment leaf) {
  const double factor = rp_weight_factor(copy_slots<warp_threads>(job, leaf));
  rp_search search{};
#pragma unroll 1
  for (rp_digit digit = rp_first_digit(RP_QUANTILE_DIGIT_BITS); digit.shift >= 0;
       digit.shift -= digit.bits) {
    const block_histogram &histogram =
        sum_slots<warp_threads>(job, leaf, search.key, digit, factor);
    search = next_digit(search, job.alpha, job.weights != nullptr, digit,
                        [&](int bin) { return histogram[bin]; });
  }
  const uint32_t next_key =
      rp_needs_next_key(&search) ? inverted_next_key<warp_threads>(job, leaf, search.key) : 0;
  if (threadIdx.x != 0) return;
  job.searches[node] = search;
  job.next_keys[node] = next_key;
}

// Leaves are listed in no fixed order, on which no sum depends.
__device__ void list_tiles(const rp_quantile_job &job, int32_t node, rowpart_segment leaf) {
  const uint32_t tiles = rp_quantile_tiles_in(leaf);
  uint32_t histogram = node, first_tile = 0;
  if (lane_id() == 0) {
    if (!job.has_workers) histogram = atomicAdd(&job.header->histogram_count, 1);
    first_tile = atomicAdd(&job.header->tile_count, tiles);
    job.histogram_nodes[histogram] = node;
  }
  histogram = shuffle(histogram, 0);
  first_tile = shuffle(first_tile, 0);
  for (uint32_t nth = lane_id(); nth < tiles; nth += warp_threads)
    job.tiles[first_tile + nth] = rp_nth_quantile_tile(leaf, nth, node, histogram);
}

__global__ void __launch_bounds__(warp_threads)
    start_leaves(const __grid_constant__ rp_quantile_job job) {
  await_previous_kernel();
  if (!rp_can_start(&job)) return;
  for (int32_t node = blockIdx.x; node < job.tree.max_nodes; node += gridDim.x) {
    const rowpart_segment leaf = job.tree.segments[node];
    if (leaf.state != ROWPART_NODE_LEAF) continue;
    if (node >= job.node_count) {
      if (lane_id() == 0) atomicMax(&job.header->leaf_outside, rp_row_mark(node));
    } else if (rp_is_small_leaf(&job, leaf)) {
      finish_small_leaf(job, node, leaf);
    } else {
      list_tiles(job, node, leaf);
    }
  }
}

__global__ void __launch_bounds__(tile_threads)
    copy_tiles(const __grid_constant__ rp_quantile_job job) {
  await_previous_kernel();
  for (uint32_t t = blockIdx.x, count = job.header->tile_count; t < count; t += gridDim.x) {
    const rp_quantile_tile tile = job.tiles[t];
    const uint32_t highest = copy_slots<tile_threads>(job, tile.slots);
    if (threadIdx.x == 0) atomicMax(as_atomic(&job.highest_weights[tile.node]), highest);
  }
}

__global__ void check_start(const __grid_constant__ rp_quantile_job job) {
  await_previous_kernel();
  rp_check_start(&job);
}

__global__ void __launch_bounds__(tile_threads)
    sum_tiles(const __grid_constant__ rp_quantile_job job, rp_digit digit) {
  static_assert(bins == tile_threads);
  await_previous_kernel();
  for (uint32_t t = blockIdx.x, count = job.header->tile_count; t < count; t += gridDim.x) {
    const rp_quantile_tile tile = job.tiles[t];
    const int64_t weight =
        sum_slots<tile_threads>(job, tile.slots, job.searches[tile.node].key, digit,
                                rp_weight_factor(job.highest_weights[tile.node]))[threadIdx.x];
    if (weight)
      atomicAdd(as_atomic(rp_quantile_histogram(&job, tile.histogram) + threadIdx.x), weight);
  }
}

__global__ void __launch_bounds__(warp_threads)
    descend_leaves(const __grid_constant__ rp_quantile_job job, rp_digit digit) {
  await_previous_kernel();
  const int used_bins = 1 << digit.bits;
  for (int32_t at = blockIdx.x, count = rp_histogram_count(&job); at < count; at += gridDim.x) {
    rp_search &stored = job.searches[rp_node_of_histogram(&job, at)];
    int64_t *histogram = rp_quantile_histogram(&job, at);
    const rp_search search =
        next_digit(stored, job.alpha, job.flags->has_weights, digit,
                   [&](int bin) { return bin < used_bins ? histogram[bin] : 0; });
    __syncthreads();
    for (int bin = threadIdx.x; bin < used_bins; bin += warp_threads) histogram[bin] = 0;
    if (threadIdx.x == 0) stored = search;
  }
}

__global__ void __launch_bounds__(tile_threads)
    find_next_keys(const __grid_constant__ rp_quantile_job job) {
  await_previous_kernel();
  for (uint32_t t = blockIdx.x, count = job.header->tile_count; t < count; t += gridDim.x) {
    const rp_quantile_tile tile = job.tiles[t];
    const rp_search search = job.searches[tile.node];
    if (!rp_needs_next_key(&search)) continue;
    const uint32_t inverted = inverted_next_key<tile_threads>(job, tile.slots, search.key);
    if (threadIdx.x == 0) atomicMax(as_atomic(&job.next_keys[tile.node]), inverted);
  }
}

__global__ void publish_quantiles(const __grid_constant__ rp_quantile_job job) {
  await_previous_kernel();
  const int32_t node = blockIdx.x * tile_threads + threadIdx.x;
  if (rp_fault_in_flags(&job)) {
    if (node == 0) rp_raise_fault_in_flags(&job);
  } else if (node < job.node_count) {
    job.quantiles[node] = rp_quantile_of(&job, node);
  }
}

launch_shape shape_for(const queue &queue, int64_t most_blocks, int threads) {
  return {std::min(most_blocks, queue.blocks_to_fill(threads)), threads};
}

rowpart_status start(rowpart_context *context, const rp_quantile_job *job) {
  queue queue(context);
  queue.chain(start_leaves, shape_for(queue, job->tree.max_nodes, warp_threads), *job);
  queue.chain(copy_tiles, shape_for(queue, job->most_tiles, tile_threads), *job);
  queue.chain(check_start, {1, 1}, *job);
  return queue.status();
}

rowpart_status sum(rowpart_context *context, const rp_quantile_job *job, rp_digit digit) {
  queue queue(context);
  queue.chain(sum_tiles, shape_for(queue, job->most_tiles, tile_threads), *job, digit);
  return queue.status();
}

rowpart_status descend(rowpart_context *context, const rp_quantile_job *job, rp_digit digit) {
  queue queue(context);
  queue.chain(descend_leaves, shape_for(queue, job->most_histograms, warp_threads), *job, digit);
  return queue.status();
}

rowpart_status find_next(rowpart_context *context, const rp_quantile_job *job) {
  queue queue(context);
  queue.chain(find_next_keys, shape_for(queue, job->most_tiles, tile_threads), *job);
  return queue.status();
}

rowpart_status publish(rowpart_context *context, const rp_quantile_job *job) {
  queue queue(context);
  queue.chain(publish_quantiles, {ceil_div(job->node_count, tile_threads), tile_threads}, *job);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_quantile_backend rp_quantile_cuda = {rp::start, rp::sum, rp::descend, rp::find_next,
                                              rp::publish};
