// Top-k by warp sort: each warp keeps a sorted queue in registers, and the warps of a row merge.
// topk_thread_sort.cu and sort_short_rows.cu take the rows that would waste a warp.
//
// From each stripe, every lane pushes its best item, then its second best, and so on until none
// beats the queue's k-th. Pushing the best first tightens the threshold at once, so a stripe takes
// about as many rounds as the most winners that one lane has, whatever order the row is in.
#include "common/select/select.cuh"
#include "common/select/topk/topk_levels.cuh"
#include "common/select/warp_queue.cuh"

namespace rp {
namespace {

constexpr int block_warps_log2 = 3, block_warps = 1 << block_warps_log2;
constexpr int threads = block_warps * warp_threads;
constexpr int long_items = 16, short_items = 4;

// Short rows are bound by latency, and want all the warps that their few registers allow.
template <class Key, int Depth, int Items>
constexpr int resident_blocks = sizeof(Key) > 4        ? 1
                                : Items == short_items ? most_resident_threads / threads * 3 / 4
                                                       : 4;

// Gives each of `warps` warps an equal run of the stripes in this block's piece, and calls
// visit(source, where the stripe starts) for each of them, equally often in every warp.
//
// A row that rises towards its best would beat a running threshold at every step. In bit-reversed
// order (0, 1/2, 1/4, 3/4, ...) that happens only a logarithmic number of times.
template <int Items, class Source, class Visit>
__device__ __forceinline__ void for_each_stripe_shuffled(Source source, const topk_level &level,
                                                         int warp, int warps_log2, Visit visit) {
  constexpr int stripe_length = warp_threads * Items;
  const int64_t begin = blockIdx.y * level.piece_length;
  source.length = min(source.length, begin + level.piece_length);
  if (begin >= source.length) return;
  const uint32_t last = uint32_t(uint64_t(source.length - begin - 1) / stripe_length >> warps_log2);
  const int64_t own = begin + int64_t{last + 1} * warp * stripe_length;

  const int unused_bits = __clz(last);
  for (uint32_t visited = 0, counter = 0, now = 0; visited <= last; ++visited) {
    const int64_t first = own + int64_t{now} * stripe_length;
    if (visited < last) {
      do now = __brev(++counter) >> unused_bits;
      while (now > last);
      source.template prefetch<Items>(own + int64_t{now} * stripe_length);
    }
    visit(source, first);
  }
}

template <class Queue, class Pair>
__device__ __forceinline__ void merge_across_warps(Queue &queue, int warp, int warps_log2,
                                                   Pair (*warp_queues)[Queue::capacity]) {
  for (int step = 1; step < 1 << warps_log2; step *= 2) {
    const int place = warp & (2 * step - 1);
    if (place == step) queue.store(warp_queues[warp]);
    __syncthreads();
    if (place == 0) queue.merge(warp_queues[warp + step]);
  }
}

template <class Bits, class Source, int Depth, int Items>
__global__ void __launch_bounds__(threads, resident_blocks<typename Source::key, Depth, Items>)
    select(const __grid_constant__ rp_topk_job job, const __grid_constant__ topk_level level,
           int warps_log2) {
  using pair = typename pairs<Bits>::type;
  using queue_type = warp_queue<pair, Depth>;
  constexpr pair none = queue_type::none;
  __shared__ pair warp_queues[block_warps][queue_type::capacity];
  await_previous_kernel();
  if (has_bad_offsets(job.job, level.latch)) return;

  constexpr bool is_one_stripe = Items == short_items;
  if (is_one_stripe) warps_log2 = 0;  // as it was, but known to the compiler
  const int k = int(job.k), warp = warp_id(), warp_in_row = warp & ((1 << warps_log2) - 1);
  const int64_t row = (block_index() * block_warps + warp) >> warps_log2;
  const bool has_row = row < job.job.rows.count;
  queue_type queue;
  pair kth = none;
  const auto take_stripe = [&](const Source &source, int64_t first) {
    const auto items = source.template load<Items>(first);
    for (uint32_t left = items.real;;) {
      const auto [key, item] = items.best_of(left);
      const pair best = left ? Source::pair_of(key, items.position(item)) : none;
      left &= ~(1u << item);
      const uint32_t winners = __ballot_sync(all_lanes, best < kth);
      if (!winners) break;
      queue.push(best < kth ? best : none, winners);
      kth = queue.at_rank(k - 1);
    }
  };
  if constexpr (is_one_stripe) {
    if (!has_row) return;
    take_stripe(Source(job.job, level, row), 0);
  } else {
    if (has_row)
      for_each_stripe_shuffled<Items>(Source(job.job, level, row), level, warp_in_row, warps_log2,
                                      take_stripe);
    merge_across_warps(queue, warp, warps_log2, warp_queues);
    if (!has_row || warp_in_row != 0) return;
  }

  // The rest is a loop over shared memory, so that its code is not repeated for each register.
  const pick_writer<Bits> writer(job, level, row);
  pair *picks = warp_queues[warp];
  queue.store(picks);
  if (writer.wants_position_first()) {
    queue_type by_position;
#pragma unroll 1
    for (int place = lane_id(); place - lane_id() < k; place += warp_threads) {
      by_position.push(place < k ? pairs<Bits>::position_first(picks[place]) : none, all_lanes);
    }
    by_position.store(picks);
  }
#pragma unroll 1
  for (int place = lane_id(); place < k; place += warp_threads) {
    writer.write(place, picks[place]);
    if (Depth == 1) break;  // with no loop, nothing is hoisted out of the writer's branches
  }
}

template <class Bits, class Source>
auto kernel_for(int64_t k) {
  return k <= 32    ? select<Bits, Source, 1, long_items>
         : k <= 64  ? select<Bits, Source, 2, long_items>
         : k <= 128 ? select<Bits, Source, 4, long_items>
                    : select<Bits, Source, 8, long_items>;
}

template <class Bits>
void run(queue &queue, const rp_topk_job &job, topk_lists lists, rp_arena *scratch) {
  const int64_t rows = job.job.rows.count, stripe_length = warp_threads * long_items;
  const int64_t blocks = RP_WARP_SORT_BLOCKS_PER_MULTIPROCESSOR * queue.gpu().multiprocessors;
  const piece_rule rule{blocks, block_warps * stripe_length, RP_WARP_SORT_MERGED_WHOLE,
                        RP_TOPK_LEAST_LIST_BYTES};
  for_each_level<Bits>(
      job, lists, queue.latch(), rule, scratch, [&](const topk_level &level, int pieces) {
        // More warps share a row while the GPU has room for them, or while each has much left to
        // read.
        const int64_t length = std::min(level.length, level.piece_length);
        int warps_log2 = 0;
        while (warps_log2 < block_warps_log2 && length > stripe_length << warps_log2 &&
               (rows * pieces << (warps_log2 + 1) <= blocks * block_warps ||
                length >> warps_log2 >=
                    RP_WARP_SORT_ELEMENTS_PER_RANK * std::max<int64_t>(job.k, warp_threads))) {
          ++warps_log2;
        }
        const bool is_short = length <= warp_threads * short_items && job.k <= warp_threads;
        const auto kernel = level.lists ? kernel_for<Bits, list_source<Bits>>(job.k)
                            : is_short  ? select<Bits, input_source<Bits>, 1, short_items>
                                        : kernel_for<Bits, input_source<Bits>>(job.k);
        queue.chain(kernel, {ceil_div(rows << warps_log2, block_warps), threads, 0, pieces}, job,
                    level, warps_log2);
      });
}

}  // namespace

void warp_sort(queue &queue, const rp_topk_job &job, topk_lists lists, rp_arena *scratch) {
  with_bits(job.job, [&](auto bits) { run<decltype(bits)>(queue, job, lists, scratch); });
}

}  // namespace rp
