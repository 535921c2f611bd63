// Short rows, for every operation: a sorting network, with a row in part of a warp.
//
// A block's tile holds many rows, each padded to a power of two. A thread sorts 16 slots in its
// registers, which are several rows, one, or a part of one that it then merges with its neighbours.
// That leaves each row's positions in order, and the outputs are read off them.
//
// A partition and an unsorted top-k keep the input's order within groups, so they sort again by
// group. For a partition at rank 3:
//
//   row          5 1 4 1 3 0
//   first sort   5 1 3 4 2 0      so the pivot is at position 4
//   groups       2 0 2 0 1 0
//   second sort  1 3 5 4 0 2
#include "common/cuda/search.cuh"
#include "common/select/network.cuh"
#include "common/select/row_tile.cuh"
#include "common/select/select.cuh"
#include "common/select/sort/tuning.h"

namespace rp {
namespace {

constexpr int items = tile_items, slot_bits = 11, slots = 1 << slot_bits, threads = slots / items;
static_assert(RP_SORT_LONGEST_SHORT_ROW <= warp_threads * items);

struct short_rows_plan {
  rp_job job;
  short_row_use use;
  rank_list ranks;
  tile_shape input, output;
  int output_length;
  rp_latch latch;
  bool checks_latch;
  cell_steps steps;  // in the input
};

struct slot_notes {
  uint16_t position;  // of the element that belongs in this slot
  uint16_t group;     // of the element that the input has in this slot
};

// Merges the sorted items of each `lanes` neighbouring lanes, so that they rise from lane to lane.
template <class Pair>
__device__ __forceinline__ void merge_lanes(Pair (&own)[items], int lanes) {
  const auto pick = [](Pair mine, Pair other, bool keeps_lower) {
    return (other < mine) == keeps_lower ? other : mine;
  };
#pragma unroll 1
  for (int run = 1; run < lanes; run *= 2) {
#pragma unroll
    for (int i = 0; i < items / 2; ++i) {
      const Pair first = shuffle_xor(own[i], 2 * run - 1);
      const Pair last = shuffle_xor(own[items - 1 - i], 2 * run - 1);
      own[i] = pick(own[i], last, !(lane_id() & run));
      own[items - 1 - i] = pick(own[items - 1 - i], first, !(lane_id() & run));
    }
#pragma unroll 1
    for (int step = run / 2; step > 0; step /= 2) {
#pragma unroll
      for (Pair &item : own) item = exchange(item, step, !(lane_id() & step));
    }
    sort_bitonic_items<items>(own);
  }
}

// Sorts each row by key_at(slot), which is as wide as `Bits`, and notes the positions.
template <class Bits, class KeyAt>
__device__ __forceinline__ void sort_tile(const short_rows_plan &plan,
                                          padded_slots<slot_notes, slots> &notes, KeyAt key_at) {
  using pairs = short_pairs<Bits>;
  const int row_slots = 1 << plan.input.position_bits, length = int(plan.job.rows.length);
  const uint32_t first = threadIdx.x * items;
  typename pairs::type own[items];
#pragma unroll
  for (int i = 0; i < items; ++i) {
    const int position = (first + i) & (row_slots - 1);
    const auto pair = pairs::make(key_at(first + i), position);
    own[i] = position < length ? pair : pairs::none();
  }
  sort_items<items>(own, row_slots);
  merge_lanes(own, row_slots / items);
#pragma unroll
  for (int i = 0; i < items; ++i) notes[first + i].position = uint16_t(pairs::index(own[i]));
  __syncthreads();
}

template <class Bits>
__global__ void __launch_bounds__(threads)
    sort_tiles(const __grid_constant__ short_rows_plan plan) {
  __shared__ padded_slots<key_type<Bits>, slots> elements;
  __shared__ padded_slots<slot_notes, slots> notes;
  await_previous_kernel();
  const rp_job &job = plan.job;
  const int64_t first_row = block_index() << plan.input.row_bits;
  if (first_row >= job.rows.count || (plan.checks_latch && rp_is_latched(plan.latch))) return;
  const int rows = int(min(job.rows.count - first_row, int64_t{slots}));
  load_tile<Bits>(job.rows, job.input, plan.steps, plan.input,
                  {first_row, 0, rows, int(job.rows.length)}, elements);
  const auto key_at = [&](uint32_t slot) { return key_of(job.order, Bits(elements[slot])); };
  sort_tile<Bits>(plan, notes, key_at);

  const auto rank = [&](int nth) { return int(plan.ranks[nth]); };
  if (plan.use == short_row_use::partition || plan.use == short_row_use::keep_up_to_rank) {
#pragma unroll 1
    for (int slot = threadIdx.x; slot < slots; slot += threads) {
      const int start = slot & -(1 << plan.input.position_bits), count = int(plan.ranks.count);
      const auto pivot_slot = [&](int nth) { return start + notes[start + rank(nth)].position; };
      const auto pivot = [&](int nth) { return key_at(pivot_slot(nth)); };
      const auto own = key_at(slot);
      if (plan.use == short_row_use::partition) {
        const int below = lower_bound(count, own, pivot);
        notes[slot].group = uint16_t(2 * below + (below < count && pivot(below) == own));
      } else {
        notes[slot].group = own > pivot(0) || (own == pivot(0) && slot > pivot_slot(0));
      }
    }
    __syncthreads();
    sort_tile<uint16_t>(plan, notes, [&](uint32_t slot) { return notes[slot].group; });
  }

  const tile_walk walk(plan.output,
                       rp_is_interleaved(&job.rows, job.indices.data ? &job.indices : &job.values));
  const int cells = 1 << (plan.output.row_bits + plan.output.position_bits);
#pragma unroll 1
  for (int nth = threadIdx.x; nth < cells; nth += threads) {
    const auto [row, place] = walk[nth];
    if (row >= rows || place >= plan.output_length) continue;
    const int from = plan.use == short_row_use::keep_ranks ? rank(place) : place;
    const int position = notes[plan.input.slot({row, from})].position;
    row_writer<Bits>(job, first_row + row)
        .put(place, position, Bits(elements[plan.input.slot({row, position})]));
  }
}

}  // namespace

void sort_short_rows(queue &queue, const rp_job &job, short_row_use use, rank_list ranks) {
  const int64_t output_length = use == short_row_use::partition    ? job.rows.length
                                : use == short_row_use::keep_ranks ? ranks.count
                                                                   : ranks.only + 1;
  const int position_bits = bits_for(job.rows.length - 1), row_bits = slot_bits - position_bits;
  short_rows_plan plan{job,
                       use,
                       ranks,
                       {row_bits, position_bits},
                       {row_bits, bits_for(output_length - 1)},
                       int(output_length),
                       queue.latch(),
                       job.rows.offsets.data != nullptr,
                       {}};
  plan.job.rows.offsets.data = nullptr;
  plan.steps = steps_in(plan.job.rows, job.input, plan.input);
  with_bits(job, [&](auto bits) {
    queue.chain(sort_tiles<decltype(bits)>, {ceil_div(job.rows.count, 1 << row_bits), threads},
                plan);
  });
}

}  // namespace rp
