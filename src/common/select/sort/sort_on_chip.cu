// Rows of up to 6,144 elements, or 10,240 if they are many: a block each, read once and written
// once.
#include <cub/block/block_radix_sort.cuh>

#include "common/select/sort/sort_keys.cuh"

namespace rp {
namespace {

template <class Bits, int Threads, int Items, int DigitBits>
using block_sort = cub::BlockRadixSort<key_type<Bits>, Threads, Items, uint16_t, DigitBits>;

template <class Bits, int Threads, int Items, int DigitBits>
__global__ void __launch_bounds__(Threads, Items <= 8 && sizeof(Bits) < 8 ? 1024 / Threads : 1)
    sort_row(const __grid_constant__ sort_plan plan) {
  using key = key_type<Bits>;
  using sorter = block_sort<Bits, Threads, Items, DigitBits>;
  extern __shared__ uint4 dynamic_shared[];
  auto &storage = *reinterpret_cast<typename sorter::TempStorage *>(dynamic_shared);
  await_previous_kernel();
  if (!sorted_row<Bits>::exists(plan, block_index())) return;
  const sorted_row<Bits> row(plan, block_index());
  const int length = int(plan.job.rows.length);

  // The places past the row's end have the highest key and come last, so a stable sort leaves them
  // behind every element, even one with that same key.
  key keys[Items];
  uint16_t positions[Items];
#pragma unroll
  for (int i = 0; i < Items; ++i) {
    positions[i] = uint16_t(threadIdx.x * Items + i);
    keys[i] = row.element(min(int{positions[i]}, length - 1));
  }
#pragma unroll
  for (int i = 0; i < Items; ++i)
    keys[i] = positions[i] < length ? row.sort_key(Bits(keys[i])) : ~key{0};

  sorter(storage).SortBlockedToStriped(keys, positions, 0, plan.bits);
#pragma unroll
  for (int i = 0; i < Items; ++i) {
    const int place = threadIdx.x + i * Threads;
    if (place < length) row.write(place, positions[i], keys[i]);
  }
}

template <class Bits, int Threads, int Items, int DigitBits>
bool sort_if_fits(queue &queue, const sort_plan &plan) {
  constexpr size_t bytes =
      sizeof(typename block_sort<Bits, Threads, Items, DigitBits>::TempStorage);
  if (plan.job.rows.length > Threads * Items || bytes > queue.gpu().shared_bytes) return false;
  queue.chain(sort_row<Bits, Threads, Items, DigitBits>, {plan.job.rows.count, Threads, bytes},
              plan);
  return true;
}

template <class Bits>
bool sort_in_smallest_block(queue &queue, const sort_plan &plan) {
  if (sort_if_fits<Bits, 128, 8, 4>(queue, plan) || sort_if_fits<Bits, 256, 8, 4>(queue, plan) ||
      sort_if_fits<Bits, 512, 8, 4>(queue, plan) || sort_if_fits<Bits, 512, 12, 4>(queue, plan))
    return true;
  // Longer rows are as well off in memory if they are few, or if that takes a single pass.
  if constexpr (sizeof(Bits) == 1) {
    return false;
  } else {
    return plan.job.rows.count >= RP_SORT_FEWEST_LONG_ROWS_ON_CHIP && plan.bits > 8 &&
           sort_if_fits<Bits, 512, 20, 6>(queue, plan);
  }
}

}  // namespace

bool sort_on_chip(queue &queue, const sort_plan &plan) {
  bool fits = false;
  with_bits(plan.job,
            [&](auto bits) { fits = sort_in_smallest_block<decltype(bits)>(queue, plan); });
  return fits;
}

}  // namespace rp
