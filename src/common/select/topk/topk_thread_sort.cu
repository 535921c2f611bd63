// Top-k by warp sort's smallest form: each *thread* keeps a sorted queue in registers. It suits a
// small k, on short rows or on rows whose neighbours share their cache lines, as along axis 0.
//
// A thread sorts a batch of elements by a network, and merges it into its queue. No branch depends
// on the data, so a warp's 32 rows stay in step. Where rows are too few to fill the GPU, each is
// cut into *slices* of every n-th element, whose lists go to warp sort's next level.
#include "common/select/network.cuh"
#include "common/select/strided_rows.cuh"
#include "common/select/topk/topk_levels.cuh"

namespace rp {
namespace {

constexpr int block_warps = 4, threads = block_warps * warp_threads;
constexpr int batch = 16, least_depth = 2;

struct thread_plan {
  int64_t slices;
  void *lists;  // null if there is one slice
  rp_latch latch;
};

// Both arrays have a row for each lane, with a gap to spread the columns over the banks.
template <class Bits, int Depth>
union warp_storage {
  key_type<Bits> elements[warp_threads][batch + 1];
  typename short_pairs<Bits>::type picks[warp_threads][Depth + 1];
};

// The best `Depth` pairs that a thread has pushed, sorted.
template <class Bits, int Depth>
struct thread_queue {
  using pairs = short_pairs<Bits>;
  typename pairs::type best[Depth];

  // The batch starts at index `first`, and has `real` elements. The padding after those has the
  // highest key and higher indices than theirs, so it ranks behind them all.
  __device__ __forceinline__ void push(const rp_order &order, key_type<Bits> (&elements)[batch],
                                       uint32_t first, int real) {
    const auto convert = [&] {
#pragma unroll
      for (auto &item : elements) item = key_of(order, Bits(item));
    };
    order.infinity ? convert() : convert();  // each side keeps only its own kind of key
    if (real < batch) {
      asm volatile("");  // a branch, which whole batches skip
#pragma unroll
      for (int i = 0; i < batch; ++i) elements[i] = i < real ? elements[i] : Bits(~Bits{0});
    }
#pragma unroll
    for (int group = 0; group < batch; group += Depth) {
      if (group > 0 && group >= real) break;
      typename pairs::type fresh[Depth];
#pragma unroll
      for (int i = 0; i < Depth; ++i)
        fresh[i] = pairs::make(elements[group + i], first + group + i);
      sort_items<Depth>(fresh);
      if (group == 0 && first == 0) {
#pragma unroll
        for (int i = 0; i < Depth; ++i) best[i] = fresh[i];
      } else {
        // The lower of each rank here and its mirror there are the best of both, and are bitonic.
#pragma unroll
        for (int i = 0; i < Depth; ++i) {
          const auto mirror = fresh[Depth - 1 - i];
          if (pairs::beats_earlier(mirror, best[i])) best[i] = mirror;
        }
        sort_bitonic_items<Depth>(best);
      }
    }
  }
};

template <class Bits>
__device__ __forceinline__ void load_every(const Bits *element, int64_t step, int count,
                                           key_type<Bits> (&loaded)[batch]) {
  asm volatile("" : "+l"(step));  // or its multiples are hoisted, into two registers each
  if (count == batch) {
#pragma unroll
    for (int i = 0; i < batch; ++i, element += step) loaded[i] = *element;
  } else {
#pragma unroll
    for (int i = 0; i < batch; ++i, element += step) loaded[i] = i < count ? *element : 0;
  }
}

template <class Bits, int Depth>
__global__ void __launch_bounds__(threads)
    select(const __grid_constant__ rp_topk_job topk, const __grid_constant__ thread_plan plan) {
  using pairs = short_pairs<Bits>;
  __shared__ warp_storage<Bits, Depth> by_warp[block_warps];
  await_previous_kernel();
  const rp_job &job = topk.job;
  const int warp = warp_id(), lane = lane_id(), k = int(topk.k);
  const int64_t warps_first = (block_index() * block_warps + warp) * warp_threads;
  const int64_t left = job.rows.count * plan.slices - warps_first;
  if (left <= 0 || has_bad_offsets(job, plan.latch)) return;
  warp_storage<Bits, Depth> &shared = by_warp[warp];
  const int lanes = int(min(left, int64_t{warp_threads}));

  // A lane with no row repeats the last one's.
  int64_t row = warps_first + min(lane, lanes - 1), slice = 0;
  if (plan.lists) slice = row / job.rows.count, row -= slice * job.rows.count;
  const row_reader<Bits> reader(job, row);
  const int64_t length = plan.lists ? ceil_div(reader.length - slice, plan.slices) : reader.length;

  // Rows that lie one after another are read by half a warp each, and change hands on chip.
  constexpr int rows_at_once = warp_threads / batch;
  const bool changes_hands = !plan.lists && !job.rows.offsets.data && job.rows.outer_dims <= 1 &&
                             !rp_is_interleaved(&job.rows, &job.input);
  const int64_t apart = job.input.outer_strides[0];
  const int first_row = lane / batch, column = lane % batch;
  const Bits *next = changes_hands ? static_cast<const Bits *>(job.input.data) +
                                         (warps_first + first_row) * apart + column * reader.stride
                                   : reader.elements + slice * reader.stride;
  const int64_t step = plan.slices * reader.stride;

  thread_queue<Bits, Depth> queue;
  int64_t first = 0;
#pragma unroll 1
  do {
    const int real = int(min(length - first, int64_t{batch}));
    key_type<Bits> elements[batch];
    load_every(next, changes_hands ? rows_at_once * apart : step,
               !changes_hands  ? real
               : column < real ? ceil_div(lanes - first_row, rows_at_once)
                               : 0,
               elements);
    if (changes_hands) {
#pragma unroll
      for (int i = 0; i < batch; ++i)
        shared.elements[first_row + rows_at_once * i][column] = elements[i];
      __syncwarp();
#pragma unroll
      for (int i = 0; i < batch; ++i) elements[i] = shared.elements[lane][i];
      __syncwarp();
    }
    queue.push(job.order, elements, uint32_t(first), real);
    next += batch * step;
  } while ((first += batch) < length);

  // The rest loops over shared memory, so that its code is not repeated for each register.
#pragma unroll
  for (int i = 0; i < Depth; ++i) shared.picks[lane][i] = queue.best[i];
  __syncwarp();
  if (plan.lists) {
    using long_pairs = rp::pairs<Bits>;
    auto *list =
        static_cast<typename long_pairs::type *>(plan.lists) + (row * plan.slices + slice) * k;
#pragma unroll 1
    for (int place = 0; place < k && lane < lanes; ++place) {
      const auto pick = shared.picks[lane][place];
      list[place] = place < length ? long_pairs::make(pairs::key(pick),
                                                      slice + pairs::index(pick) * plan.slices)
                                   : long_pairs::none;
    }
    return;
  }

  const bool writes_own_row =
      rp_is_interleaved(&job.rows, job.indices.data ? &job.indices : &job.values);
  const int picked = lane < lanes ? int(min(length, topk.k)) : 0;
  const int reciprocal = (1 << 16) / k + 1;  // exact for the few that it divides
#pragma unroll 1
  for (int turn = 0; turn < k; ++turn) {
    const int nth = turn * warp_threads + lane;
    const int owner = writes_own_row ? lane : nth * reciprocal >> 16;
    int place = writes_own_row ? turn : nth - owner * k;
    const auto pick = shared.picks[owner][place];
    const uint32_t position = pairs::index(pick);
    if (place >= shuffle(picked, owner)) continue;
    if (!topk.sorted) {
      place = 0;
#pragma unroll 1
      for (int other = 0; other < k; ++other)
        place += pairs::index(shared.picks[owner][other]) < position;
    }
    row_writer<Bits>(job, warps_first + owner).write(place, position, pairs::key(pick));
  }
}

// Enough slices to fill the GPU, as far as their lists stay small beside the input.
int64_t count_slices(const queue &queue, const rp_topk_job &job) {
  const rp_rows &rows = job.job.rows;
  if (!is_large_and_interleaved(job.job)) return 1;
  const int64_t bytes = job.job.order.bytes, list_bytes = job.k * (bytes == 8 ? 16 : 8);
  const int64_t affordable = std::max<int64_t>(rows.length * bytes / RP_TOPK_INPUT_PER_LIST_BYTE,
                                               RP_THREAD_SORT_LEAST_LIST_BYTES / rows.count);
  const int64_t to_fill =
      int64_t{queue.gpu().multiprocessors} * RP_THREAD_SORT_THREADS_PER_MULTIPROCESSOR / rows.count;
  if (to_fill < RP_THREAD_SORT_FEWEST_SLICES) return 1;
  return std::max<int64_t>(
      std::min({to_fill, affordable / list_bytes, rows.length / RP_THREAD_SORT_SHORTEST_SLICE}), 1);
}

}  // namespace

bool is_large_and_interleaved(const rp_job &job) {
  return rp_is_interleaved(&job.rows, &job.input) &&
         job.rows.count * job.rows.length > RP_WARP_SORT_MOST_STRIDED_ELEMENTS;
}

bool suits_thread_sort(const queue &queue, const rp_topk_job &job) {
  if (job.k > batch) return false;
  const rp_rows &rows = job.job.rows;
  const int64_t slices = count_slices(queue, job), length = ceil_div(rows.length, slices);
  if (length > RP_THREAD_SORT_LONGEST_SLICE) return false;
  if (is_large_and_interleaved(job.job)) {
    // A deep queue of the widest keys takes longer than copying the rows does.
    return job.k <= least_depth ||
           (!is_nearly_contiguous(job.job.input) && job.job.order.bytes < 8);
  }
  return length <= RP_THREAD_SORT_LONGEST_ROW &&
         rows.count >= length * RP_THREAD_SORT_ROWS_PER_ELEMENT;
}

topk_lists thread_sort(queue &queue, const rp_topk_job &job, rp_arena *scratch) {
  const int64_t slices = count_slices(queue, job), all_slices = job.job.rows.count * slices;
  thread_plan plan{slices, nullptr, queue.latch()};
  with_bits(job.job, [&](auto bits) {
    using Bits = decltype(bits);
    static_assert(RP_THREAD_SORT_LONGEST_SLICE <= short_pairs<Bits>::index_limit);
    if (slices > 1) plan.lists = RP_TAKE(scratch, typename pairs<Bits>::type, all_slices * job.k);
    const auto kernel = job.k <= least_depth ? select<Bits, least_depth>
                        : job.k <= batch / 2 ? select<Bits, batch / 2>
                                             : select<Bits, batch>;
    queue.chain(kernel, {ceil_div(all_slices, threads), threads}, job, plan);
  });
  return {plan.lists, slices > 1 ? slices * job.k : 0};
}

}  // namespace rp
