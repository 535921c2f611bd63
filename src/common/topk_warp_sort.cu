// Top-k by warp sort: each warp keeps a sorted queue in registers, and the warps of a row merge.
//
// Of each stripe, every lane offers its best item, then its second best, until no offer beats the
// queue's k-th. Offering the best first tightens the threshold at once, so a stripe takes about as
// many rounds as its luckiest lane has winners, whatever order the row is in.
#include "common/select.cuh"
#include "common/topk_levels.cuh"
#include "common/warp_queue.cuh"

namespace rp {
namespace {

constexpr int block_warps_log2 = 3, block_warps = 1 << block_warps_log2;
constexpr int threads = block_warps * warp_threads;
constexpr int long_items = 16, short_items = 4;

// Takes the lane's best item out of `left`. Of equal keys that is the first.
template <class Source, class Stripe>
__device__ __forceinline__ typename Source::pair take_best(const Stripe &items, uint32_t &left) {
  using key = typename Source::key;
  key best = ~key{0};
  int best_item = 0;
#pragma unroll
  for (int i = Stripe::length / warp_threads - 1; i >= 0; --i) {
    if ((left & 1u << i) && items.keys[i] <= best) best = items.keys[i], best_item = i;
  }
  const auto pair =
      left ? Source::pair_of(best, items.position(best_item)) : ~typename Source::pair{0};
  left &= ~(1u << best_item);
  return pair;
}

template <class Queue, class Pair>
__device__ __forceinline__ void merge_across_warps(Queue &queue, int warps_log2,
                                                   Pair (*handed)[Queue::capacity]) {
  for (int step = 1; step < 1 << warps_log2; step *= 2) {
    const int place = warp_id() & (2 * step - 1);
    if (place == step) queue.store(handed[warp_id()]);
    __syncthreads();
    if (place == 0) queue.merge(handed[warp_id() + step]);
  }
}

template <class Bits, class Source, int Depth, int Items>
__global__ void __launch_bounds__(threads)
    select(const __grid_constant__ rp_topk_job job, const __grid_constant__ topk_level level,
           int warps_log2) {
  using pair = typename pairs<Bits>::type;
  using queue_type = warp_queue<pair, Depth>;
  constexpr pair none = queue_type::none;
  __shared__ pair handed[block_warps][queue_type::capacity];
  await_previous_kernel();
  if (has_bad_offsets(job.job, level.latch)) return;

  const int k = int(job.k), warp_in_row = warp_id() & ((1 << warps_log2) - 1);
  const int64_t row = (unfolded_block() * block_warps + warp_id()) >> warps_log2;
  const bool has_row = row < job.job.rows.count;
  queue_type queue;
  if (has_row) {
    pair kth = none;
    const Source source(job.job, level, row);
    for_each_stripe_shuffled<Items>(source, level, warp_in_row, warps_log2, [&](const auto &items) {
      for (uint32_t left = items.real;;) {
        const pair best = take_best<Source>(items, left);
        const uint32_t winners = __ballot_sync(all_lanes, best < kth);
        if (!winners) break;
        queue.offer(best < kth ? best : none, winners);
        kth = queue.at_rank(k - 1);
      }
    });
  }
  merge_across_warps(queue, warps_log2, handed);
  if (!has_row || warp_in_row != 0) return;

  // The rest is a loop over shared memory, so that its code is not repeated for each register.
  const pick_writer<Bits> writer(job, level, row);
  pair *picks = handed[warp_id()];
  queue.store(picks);
  if (writer.wants_position_first()) {
    queue_type by_position;
#pragma unroll 1
    for (int place = lane_id(); place - lane_id() < k; place += warp_threads) {
      by_position.offer(place < k ? pairs<Bits>::position_first(picks[place]) : none, all_lanes);
    }
    by_position.store(picks);
  }
#pragma unroll 1
  for (int place = lane_id(); place < k; place += warp_threads) writer.write(place, picks[place]);
}

template <class Bits, class Source>
auto kernel_for(int64_t k) {
  return k <= 32    ? select<Bits, Source, 1, long_items>
         : k <= 64  ? select<Bits, Source, 2, long_items>
         : k <= 128 ? select<Bits, Source, 4, long_items>
                    : select<Bits, Source, 8, long_items>;
}

template <class Bits>
void run(queue &queue, const rp_topk_job &job, rp_arena *scratch) {
  const int64_t rows = job.job.rows.count, stripe_length = warp_threads * long_items;
  const int64_t resident = 4 * queue.gpu().multiprocessors;
  const piece_rule rule{resident, block_warps * stripe_length, 8192};
  for_each_level<Bits>(job, queue.latch(), rule, scratch, [&](const topk_level &level, int pieces) {
    // More warps share a row while the GPU has room for them, or while each has much left to read.
    const int64_t length = std::min(level.length, level.piece_length);
    int warps_log2 = 0;
    while (warps_log2 < block_warps_log2 && length > stripe_length << warps_log2 &&
           (rows * pieces << (warps_log2 + 1) <= resident * block_warps ||
            length >> warps_log2 >= 1024 * std::max<int64_t>(job.k, 32))) {
      ++warps_log2;
    }
    const bool is_short = length <= 2 * warp_threads * short_items && job.k <= warp_threads;
    const auto kernel = level.lists ? kernel_for<Bits, list_source<Bits>>(job.k)
                        : is_short  ? select<Bits, input_source<Bits>, 1, short_items>
                                    : kernel_for<Bits, input_source<Bits>>(job.k);
    queue.chain(kernel, {ceil_div(rows << warps_log2, block_warps), threads, 0, pieces}, job, level,
                warps_log2);
  });
}

}  // namespace

void warp_sort(queue &queue, const rp_topk_job &job, rp_arena *scratch) {
  with_bits(job.job, [&](auto bits) { run<decltype(bits)>(queue, job, scratch); });
}

}  // namespace rp
