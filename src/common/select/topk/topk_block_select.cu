// Top-k by block select: the row is read once, and filtered against a running threshold.
//
// The *survivors*, which pass it, gather in shared memory. When they no longer fit, the block
// *cuts* them back to about k, which gives a tighter threshold. With room for 4k, each cut lets it
// read four times as far, so a row takes a handful of cuts, and almost every element costs one key
// and one comparison.
#include "common/select/select.cuh"
#include "common/select/topk/survivors.cuh"
#include "common/select/topk/topk_sample.cuh"

namespace rp {
namespace {

constexpr int warps_log2 = 4, threads = warp_threads << warps_log2, resident_blocks = 2;

constexpr int most_k_for_best_only = threads / 2;

constexpr uint32_t spare = RP_BLOCK_SELECT_SPARE;

// Wide items take fewer, to stay in registers.
template <class Source>
constexpr int items_of = sizeof(typename Source::key) == 4   ? 16
                         : sizeof(typename Source::key) == 8 ? 8
                                                             : 4;

template <class Bits, class Source>
__global__ void __launch_bounds__(threads, resident_blocks)
    select(const __grid_constant__ rp_topk_job job, const __grid_constant__ topk_level level,
           const void *sample) {
  using pair = typename pairs<Bits>::type;
  constexpr int items = items_of<Source>;
  __shared__ survivors<pair, threads> kept;
  kept.clear();
  await_previous_kernel();
  const int64_t row = block_index();
  if (row >= job.job.rows.count || has_bad_offsets(job.job, level.latch)) return;

  const uint32_t k = uint32_t(job.k), slack = spare + k / 8;
  pair last = sample ? sampled_threshold<pair>(sample, row, k) : pairs<Bits>::none - 1;

  // At first everything passes. For a small k, the threads' best items alone make a cheap first cut
  // whose threshold is nearly as tight as that of the whole tile.
  bool best_only = k <= most_k_for_best_only && level.piece_length > kept.capacity;
  for_each_stripe_shuffled<items>(
      Source(job.job, level, row), level, warp_id(), warps_log2,
      [&](const Source &source, int64_t first) {
        // Survivors are few, so they are read again from L1. That takes a third of the instructions
        // of picking them out of registers, and leaves none occupied during a cut.
        const auto pair_of = [&](int item) {
          return source.pair_at(first + lane_id() + warp_threads * item);
        };
        for (uint32_t waiting = ~0u;; best_only = false) {
          const auto stripe = source.template load<items>(first);
          waiting &= Source::about_as_good(stripe, last);
          const uint32_t pushed =
              best_only ? waiting & 1u << stripe.best_of(waiting).item : waiting;
          waiting ^= pushed ^ kept.append(pushed, pair_of);
          if (!__syncthreads_or(waiting)) break;
          last = kept.cut(k, best_only ? k / 4 + 8 : slack, last);
        }
      });

  const pick_writer<Bits> writer(job, level, row);
  const uint32_t most = !writer.is_last_level() ? level.list_length
                        : job.sorted            ? min(k + spare, kept.most_sorted)
                                                : k;
  kept.cut(k, most - k, last);
  const uint32_t count = kept.count();
  if (writer.wants_position_first()) {
    for (uint32_t i = threadIdx.x; i < count; i += threads)
      kept[i] = pairs<Bits>::position_first(kept[i]);
    __syncthreads();
  }
  if (writer.is_last_level()) kept.sort();
#pragma unroll 1
  for (uint32_t place = threadIdx.x; place < writer.count(); place += threads) {
    writer.write(place, place < count ? kept[place] : pairs<Bits>::none);
  }
}

template <class Bits>
void run(queue &queue, const rp_topk_job &job, rp_arena *scratch) {
  const piece_rule rule{RP_BLOCK_SELECT_BLOCKS_PER_MULTIPROCESSOR * queue.gpu().multiprocessors,
                        RP_BLOCK_SELECT_SHORTEST_PIECE, RP_BLOCK_SELECT_MERGED_WHOLE,
                        int(job.k + spare)};
  const void *sample =
      job.k > most_k_for_best_only ? sample_rows<Bits>(queue, job, scratch) : nullptr;
  for_each_level<Bits>(job, queue.latch(), rule, scratch, [&](const topk_level &level, int pieces) {
    const launch_shape shape{job.job.rows.count, threads, 0, pieces};
    if (level.lists) {
      queue.chain(select<Bits, list_source<Bits>>, shape, job, level, nullptr);
    } else {
      // Not chained: while the sample still runs, two pieces would land on one multiprocessor.
      queue.launch(select<Bits, input_source<Bits>>, shape, job, level, sample);
    }
  });
}

}  // namespace

void block_select(queue &queue, const rp_topk_job &job, rp_arena *scratch) {
  with_bits(job.job, [&](auto bits) { run<decltype(bits)>(queue, job, scratch); });
}

}  // namespace rp
