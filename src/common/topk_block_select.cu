// Top-k by block select: the row is read once, and filtered against a running threshold.
//
// Survivors gather in shared memory. When they no longer fit, the block cuts them back to about k,
// which gives a tighter threshold. With room for 4k, each cut lets it read four times as far, so a
// row takes a handful of cuts, and almost every element costs one key and one comparison.
#include "common/select.cuh"
#include "common/survivors.cuh"
#include "common/topk_levels.cuh"

namespace rp {
namespace {

constexpr int warps_log2 = 4, threads = warp_threads << warps_log2, resident_blocks = 2;

// Wide items take half as many, to stay in registers.
template <class Source>
constexpr int items_of = sizeof(typename Source::key) == 4   ? 16
                         : sizeof(typename Source::key) == 8 ? 8
                                                             : 4;

template <class Bits, class Source>
__global__ void __launch_bounds__(threads, resident_blocks)
    select(const __grid_constant__ rp_topk_job job, const __grid_constant__ topk_level level) {
  using pair = typename pairs<Bits>::type;
  constexpr int items = items_of<Source>;
  __shared__ survivors<pair, threads> kept;
  kept.clear();
  await_previous_kernel();
  const int64_t row = unfolded_block();
  if (row >= job.job.rows.count || has_bad_offsets(job.job, level.latch)) return;

  // Some slack usually saves a cut its second round.
  const uint32_t k = uint32_t(job.k), slack = min(k + 32, (kept.capacity - k) / 4);
  pair last = pairs<Bits>::none - 1;
  const Source source(job.job, level, row);
  for_each_stripe_shuffled<items>(source, level, warp_id(), warps_log2, [&](const auto &stripe) {
    const auto pair_of = [&](int i) { return Source::pair_of(stripe.keys[i], stripe.position(i)); };
    const uint32_t refused =
        kept.template append<items>(Source::about_as_good(stripe, last), pair_of);
    if (__syncthreads_or(refused)) last = kept.template cut<items>(k, slack, refused, pair_of);
  });
  if (kept.count() > k) kept.template cut<0>(k, 0, 0, [](int) { return pair{}; });

  const pick_writer<Bits> writer(job, level, row);
  const uint32_t count = kept.count();
  if (writer.wants_position_first()) {
    for (uint32_t i = threadIdx.x; i < count; i += threads)
      kept[i] = pairs<Bits>::position_first(kept[i]);
    __syncthreads();
  }
  if (writer.is_last_level()) kept.sort();
  for (uint32_t place = threadIdx.x; place < k; place += threads) {
    writer.write(place, place < count ? kept[place] : pairs<Bits>::none);
  }
}

template <class Bits>
void run(queue &queue, const rp_topk_job &job, rp_arena *scratch) {
  const piece_rule rule{resident_blocks * queue.gpu().multiprocessors, 8192, 32768};
  for_each_level<Bits>(job, queue.latch(), rule, scratch, [&](const topk_level &level, int pieces) {
    queue.chain(level.lists ? select<Bits, list_source<Bits>> : select<Bits, input_source<Bits>>,
                {job.job.rows.count, threads, 0, pieces}, job, level);
  });
}

}  // namespace

void block_select(queue &queue, const rp_topk_job &job, rp_arena *scratch) {
  with_bits(job.job, [&](auto bits) { run<decltype(bits)>(queue, job, scratch); });
}

}  // namespace rp
