// Top-k by block select: the row is read once, and filtered against a threshold.
//
// The *survivors*, which pass it, gather in shared memory. The first threshold is a *guess* from a
// sample, meant to let about 2k through, so almost every element costs one comparison and no warp
// waits for another. If the survivors no longer fit, the block *cuts* them back to about k, which
// gives a tighter threshold. If fewer than k pass, which is rare, it reads the row again without a
// guess.
#include "common/select/select.cuh"
#include "common/select/topk/packed_filter.cuh"
#include "common/select/topk/survivors.cuh"
#include "common/select/topk/topk_levels.cuh"

namespace rp {
namespace {

constexpr int most_threads = 1024;
constexpr uint32_t spare = RP_BLOCK_SELECT_SPARE;

// Which items of a warp's stripe may be as good as `last`. Wide items are fewer, to stay in
// registers.
template <class Source>
struct stripe_filter {
  static constexpr int items = sizeof(typename Source::key) == 4   ? 16
                               : sizeof(typename Source::key) == 8 ? 8
                                                                   : 4;

  __device__ static int offset(int item) { return lane_id() + warp_threads * item; }
  __device__ static int misalignment(const Source &, int64_t) { return 0; }
  __device__ static uint32_t about_as_good(const Source &source, int64_t, int64_t first,
                                           typename Source::pair last) {
    return Source::about_as_good(source.template load<items>(first), last);
  }
};

template <class Bits>
struct narrow_filter : packed_filter<Bits> {
  __device__ static uint32_t about_as_good(const input_source<Bits> &source, int64_t begin,
                                           int64_t first, typename pairs<Bits>::type last) {
    return input_source<Bits>::up_to_key(first, last, [&](uint32_t bound) {
      return packed_filter<Bits>::passing(source, begin, first, bound);
    });
  }
};

template <class Bits, class Source>
using filter_for =
    std::conditional_t<sizeof(Bits) <= 2 && std::is_same_v<Source, input_source<Bits>>,
                       narrow_filter<Bits>, stripe_filter<Source>>;

template <int AtOnce, class Sample>
__device__ __forceinline__ auto best_sample(int samples, Sample sample) {
  decltype(sample(0)) found[AtOnce], best;
#pragma unroll
  for (int i = 0; i < AtOnce; ++i) found[i] = sample(min(i, samples - 1));
#pragma unroll
  for (int i = 0; i < AtOnce; ++i) best = i == 0 || found[i] < best ? found[i] : best;
  return best;
}

// A threshold that at least k of the piece's elements very probably pass, or `otherwise`.
//
// Each thread takes the best of a few samples, one from each equal part of the piece. Whatever the
// order of the elements, at most `expected` threads should so find one of the best k. It calls
// after_loads() once memory has nothing more to do for it.
template <class Pair, class Source, class AfterLoads>
__device__ __forceinline__ Pair guess_threshold(const Source &source, int64_t begin,
                                                survivor_layout<Pair> sizes, Pair otherwise,
                                                AfterLoads after_loads) {
  constexpr int run = RP_BLOCK_SELECT_SAMPLE_RUN, most = RP_BLOCK_SELECT_SAMPLES_PER_THREAD;
  const int64_t length = source.length - begin;
  if (length <= int64_t{RP_BLOCK_SELECT_UNSAMPLED_PER_THREAD} * blockDim.x) return otherwise;
  const float threads = blockDim.x, share = __fdividef(sizes.k, float(length));
  // The division is approximate, and samples must not overlap.
  const float fit = __fdividef(0.99f * length, threads);
  const float useful = __fdividef(0.01f * RP_BLOCK_SELECT_MOST_LUCKY_PERCENT, share);
  const int samples = max(int(min(min(fit, useful), float{most})), 1);
  const float expected = threads * samples * share;
  const float deviation = __fsqrt_rn(expected * max(1 - samples * share, 0.f));
  const uint32_t rank =
      min(uint32_t(expected + RP_BLOCK_SELECT_DEVIATIONS * deviation) + 2, sizes.k - 1);
  if (rank >= blockDim.x - blockDim.x / 8) return otherwise;

  const uint32_t runs = blockDim.x / run;
  const int64_t spacing = uint64_t(length) / (samples * runs), step = runs * spacing;
  const int64_t own = threadIdx.x / run * spacing + (spacing - run) / 2;
  const auto sample = [&](int i) {
    // Runs are aligned, so that each costs few sectors.
    return source.pair_at(begin + ((own + i * step) & -run) + threadIdx.x % run);
  };
  const Pair best = samples <= most / 4 ? best_sample<most / 4>(samples, sample)
                                        : best_sample<most>(samples, sample);
  // The padding of lists repeats, and survivors must differ. This comes after every element too.
  survivors<Pair>{sizes}[threadIdx.x] = best == ~Pair{0} ? otherwise - threadIdx.x : best;
  after_loads();
  return survivors<Pair>{sizes}.at_least_rank(rank);
}

template <class Bits, class Source>
__global__ void __launch_bounds__(most_threads)
    select(const __grid_constant__ rp_topk_job job, const __grid_constant__ topk_level level,
           survivor_layout<typename pairs<Bits>::type> sizes) {
  using pairs = rp::pairs<Bits>;
  using pair = typename pairs::type;
  using filter = filter_for<Bits, Source>;
  constexpr int stripe_length = warp_threads * filter::items;
  constexpr pair worst = pairs::none - 1;
  const survivors<pair> kept(sizes);
  kept.clear();
  await_previous_kernel();
  const int64_t row = block_index();
  if (row >= job.job.rows.count || has_bad_offsets(job.job, level.latch)) return;

  Source source(job.job, level, row);
  const int64_t begin = blockIdx.y * level.piece_length;
  source.length = max(min(source.length, begin + level.piece_length), begin);
  const int64_t own = begin - filter::misalignment(source, begin) + warp_id() * stripe_length;
  const uint32_t k = sizes.k, slack = min(spare + k / 8, (sizes.capacity - k) / 2);
  const uint32_t tile = blockDim.x * filter::items;
  constexpr bool reads_lists = std::is_same_v<Source, list_source<Bits>>;
  const bool lists_fit_in_stripe = reads_lists && level.length <= int64_t{k} * stripe_length;

  // All that is in lists is good enough to sort, if it fits.
  pair last = reads_lists && source.length <= sizes.capacity
                  ? worst
                  : guess_threshold(source, begin, sizes, worst, [&] {
                      source.template prefetch<filter::items>(max(own, begin));
                    });
  for (;;) {
    // Each warp goes on by itself until it has finished or finds no room.
    uint32_t waiting = ~0u;
    for (int64_t first = own;; last = kept.cut(sizes, slack, last)) {
      for (; first < source.length; first += tile, waiting = ~0u) {
        const uint32_t passing = filter::about_as_good(source, begin, first, last);
        // A stripe that holds a pair of each sorted list, and none that passes, ends them all.
        if (lists_fit_in_stripe && !__any_sync(all_lanes, passing)) first = source.length;
        // Survivors are few, so they are read again from L1. That takes a third of the instructions
        // of picking them out of registers, and leaves none occupied during a cut.
        waiting = kept.append(waiting & passing, [&](int item) {
          return source.pair_at(first + filter::offset(item));
        });
        if (__any_sync(all_lanes, waiting)) break;
      }
      if (!__syncthreads_or(first < source.length)) break;
    }
    if (last == worst || kept.count() >= k) break;
    last = worst;
    __syncthreads();
    kept.clear();
  }

  const pick_writer<Bits> writer(job, level, row);
  if (writer.wants_position_first()) {
    kept.cut(sizes, 0, last);
    for (uint32_t i = threadIdx.x; i < kept.count(); i += blockDim.x)
      kept[i] = pairs::position_first(kept[i]);
    __syncthreads();
  } else if (!writer.is_last_level()) {
#pragma unroll 1
    for (uint32_t place = kept.count() + threadIdx.x; place < k; place += blockDim.x)
      writer.write_list(place, pairs::none);
  }
  // Equal keys fall in different bins once their positions in the piece are moved up against them.
  const int64_t positions = reads_lists ? job.job.rows.length : source.length - begin;
  const int gap =
      writer.wants_position_first() ? 0 : pairs::position_bits - 64 + __clzll(positions | 1);
  kept.write_in_order(
      [gap, origin = typename pairs::position_type(begin)](pair item) {
        return pairs::make(pairs::key(item), (pairs::position(item) - origin) << gap);
      },
      [&](uint32_t place, pair pick) { writer.write(place, pick); });
}

// The most survivors that fit beside the rest of a block's shared memory, or 0.
template <class Pair>
int64_t room_for_survivors(const queue &queue, int64_t threads, int64_t k) {
  constexpr int64_t static_bytes = 1536;
  const survivor_layout<Pair> empty{uint32_t(threads), uint32_t(k), 0};
  const int64_t bytes = int64_t(queue.gpu().shared_bytes) - static_bytes - empty.bytes();
  return std::clamp<int64_t>(bytes / int64_t{sizeof(Pair)}, 0, UINT16_MAX);
}

template <class Pair>
survivor_layout<Pair> lay_out(const queue &queue, int64_t blocks, int64_t length, int64_t k) {
  // Threads are worth their set-up if they have much to read, or if the GPU has room for them.
  const int64_t room = int64_t{queue.gpu().multiprocessors} * most_threads / blocks;
  int64_t threads = RP_BLOCK_SELECT_FEWEST_THREADS;
  while (threads < RP_BLOCK_SELECT_THREADS &&
         length > threads * (2 * threads <= room ? RP_BLOCK_SELECT_FEW_ELEMENTS_PER_THREAD
                                                 : RP_BLOCK_SELECT_ELEMENTS_PER_THREAD))
    threads *= 2;
  while (threads < most_threads && threads * RP_BLOCK_SELECT_K_PER_THREAD < k) threads *= 2;
  if (room >= most_threads && length > threads * RP_BLOCK_SELECT_ELEMENTS_PER_THREAD)
    threads = most_threads;
  // On a card with little shared memory, the bins give way to the survivors.
  while (threads / 2 * survivor_layout<Pair>::sorted_per_thread >= k &&
         threads > RP_BLOCK_SELECT_FEWEST_THREADS &&
         room_for_survivors<Pair>(queue, threads, k) < std::max(threads, k + k / 2))
    threads /= 2;
  const int64_t wanted =
      std::max(RP_BLOCK_SELECT_ROOM_PER_K * k + threads, RP_BLOCK_SELECT_ROOM_PER_THREAD * threads);
  return {uint32_t(threads), uint32_t(k),
          uint32_t(std::min(wanted, room_for_survivors<Pair>(queue, threads, k)))};
}

template <class Bits>
void run(queue &queue, const rp_topk_job &job, rp_arena *scratch) {
  // The second level seldom reads far into the lists, so one block takes them all.
  const bool is_k_large = job.k > ROWPART_BLOCK_SELECT_MAX_K;
  const piece_rule rule{
      RP_BLOCK_SELECT_BLOCKS_PER_MULTIPROCESSOR * queue.gpu().multiprocessors,
      std::max<int64_t>(RP_BLOCK_SELECT_SHORTEST_PIECE, RP_BLOCK_SELECT_PIECE_PER_K * job.k),
      INT64_MAX, is_k_large ? RP_BLOCK_SELECT_LARGE_K_LIST_BYTES : RP_TOPK_LEAST_LIST_BYTES};
  const int64_t rows = job.job.rows.count;
  for_each_level<Bits>(
      job, {}, queue.latch(), rule, scratch, [&](const topk_level &level, int pieces) {
        const auto sizes = lay_out<typename pairs<Bits>::type>(
            queue, rows * pieces, std::min(level.length, level.piece_length), job.k);
        queue.chain(
            level.lists ? select<Bits, list_source<Bits>> : select<Bits, input_source<Bits>>,
            {rows, int(sizes.threads), sizes.bytes(), pieces}, job, level, sizes);
      });
}

}  // namespace

bool fits_block_select(const queue &queue, const rp_topk_job &job) {
  bool fits = false;
  with_bits(job.job, [&](auto bits) {
    using pair = typename pairs<decltype(bits)>::type;
    fits = job.k <= most_threads * survivor_layout<pair>::sorted_per_thread &&
           room_for_survivors<pair>(queue, most_threads, job.k) >= job.k + job.k / 2;
  });
  return fits;
}

void block_select(queue &queue, const rp_topk_job &job, rp_arena *scratch) {
  with_bits(job.job, [&](auto bits) { run<decltype(bits)>(queue, job, scratch); });
}

}  // namespace rp
