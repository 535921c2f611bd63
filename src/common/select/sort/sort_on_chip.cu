// Rows of up to 4,096 elements: a block each, read once and written once.
#include <cub/block/block_radix_sort.cuh>

#include "common/select/sort/sort_keys.cuh"

namespace rp {
namespace {

template <class Bits, int Threads, int Items>
__global__ void __launch_bounds__(Threads) sort_row(const __grid_constant__ sort_plan plan) {
  using key = key_type<Bits>;
  using block_sort = cub::BlockRadixSort<key, Threads, Items, uint16_t>;
  __shared__ typename block_sort::TempStorage storage;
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

  block_sort(storage).SortBlockedToStriped(keys, positions, 0, plan.bits);
#pragma unroll
  for (int i = 0; i < Items; ++i) {
    const int place = threadIdx.x + i * Threads;
    if (place < length) row.write(place, positions[i], keys[i]);
  }
}

template <class Bits, int Threads, int Items>
bool sort_if_fits(queue &queue, const sort_plan &plan) {
  if (plan.job.rows.length > Threads * Items) return false;
  queue.chain(sort_row<Bits, Threads, Items>, {plan.job.rows.count, Threads}, plan);
  return true;
}

}  // namespace

void sort_on_chip(queue &queue, const sort_plan &plan) {
  with_bits(plan.job, [&](auto bits) {
    using Bits = decltype(bits);
    sort_if_fits<Bits, 32, 8>(queue, plan) || sort_if_fits<Bits, 64, 8>(queue, plan) ||
        sort_if_fits<Bits, 128, 8>(queue, plan) || sort_if_fits<Bits, 256, 8>(queue, plan) ||
        sort_if_fits<Bits, 512, RP_SORT_LONGEST_ROW_ON_CHIP / 512>(queue, plan);
  });
}

}  // namespace rp
