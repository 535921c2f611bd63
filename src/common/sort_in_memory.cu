// Long rows, through cub::DeviceRadixSort.
//
// CUB's segmented sorts either wait on the host or give a row to a single block. So a batch of rows
// is sorted as one array, each key with a tag that holds its row above its position. A second
// stable sort, on the tags' row bits alone, parts the rows again: one more pass for 256 of them.
#include <cub/device/device_radix_sort.cuh>

#include "common/sort_keys.cuh"

namespace rp {
namespace {

constexpr int threads = 256, items = 8, tile = threads * items;

// Enough to run at full bandwidth. It bounds the scratch memory, however many rows there are.
constexpr int batch_elements_log2 = 25;

template <class Key>
struct sort_batch {
  int64_t first_row;
  uint32_t tiles_a_row;
  int position_bits;
  Key *keys;
  uint32_t *tags;

  __device__ uint32_t row() const { return blockIdx.x / tiles_a_row; }

  // Calls visit(item, position, place in the batch) for the thread's elements.
  template <class Visit>
  __device__ void for_each(int64_t length, Visit visit) const {
    const int64_t first = int64_t{blockIdx.x % tiles_a_row} * tile + threadIdx.x;
#pragma unroll
    for (int i = 0; i < items; ++i) {
      const int64_t position = first + i * threads;
      if (position < length) visit(i, position, row() * length + position);
    }
  }
};

template <class Bits>
__global__ void __launch_bounds__(threads)
    make_keys(const __grid_constant__ sort_plan plan, sort_batch<key_type<Bits>> batch) {
  await_previous_kernel();
  const sorted_row<Bits> row(plan, batch.first_row + batch.row());
  Bits elements[items];
  batch.for_each(plan.job.rows.length,
                 [&](int i, int64_t position, int64_t) { elements[i] = row.element(position); });
  batch.for_each(plan.job.rows.length, [&](int i, int64_t position, int64_t at) {
    batch.keys[at] = row.sort_key(elements[i]);
    batch.tags[at] = uint32_t(uint64_t{batch.row()} << batch.position_bits | position);
  });
}

template <class Bits>
__global__ void __launch_bounds__(threads)
    write_outputs(const __grid_constant__ sort_plan plan, sort_batch<key_type<Bits>> batch) {
  await_previous_kernel();
  if (!sorted_row<Bits>::exists(plan, batch.first_row + batch.row())) return;
  const sorted_row<Bits> row(plan, batch.first_row + batch.row());
  key_type<Bits> keys[items];
  uint32_t tags[items];
  batch.for_each(plan.job.rows.length, [&](int i, int64_t, int64_t at) {
    keys[i] = batch.keys[at];
    tags[i] = batch.tags[at];
  });
  batch.for_each(plan.job.rows.length, [&](int i, int64_t place, int64_t) {
    row.write(place, tags[i] & ((int64_t{1} << batch.position_bits) - 1), keys[i]);
  });
}

// Sorts `first` on a range of its bits, and moves `second` along. With no memory, only measures.
template <class First, class Second>
size_t sort_pairs(queue &queue, void *memory, size_t bytes, cub::DoubleBuffer<First> &first,
                  cub::DoubleBuffer<Second> &second, int64_t count, int low_bit, int bits) {
  if (bits == 0) return 0;
  queue.check(cub::DeviceRadixSort::SortPairs(memory, bytes, first, second, uint32_t(count),
                                              low_bit, low_bit + bits, queue.stream()));
  return bytes;
}

template <class Bits>
void run(queue &queue, const sort_plan &plan, rp_arena *scratch) {
  using key = key_type<Bits>;
  const int64_t length = plan.job.rows.length, all_rows = plan.job.rows.count;
  const int position_bits = bits_for(length - 1);
  const int64_t batch_rows =
      std::min(all_rows, int64_t{1} << std::max(batch_elements_log2 - position_bits, 0));
  const int64_t most = batch_rows * length;
  cub::DoubleBuffer<key> keys;
  cub::DoubleBuffer<uint32_t> tags;
  for (key *&buffer : keys.d_buffers) buffer = RP_TAKE(scratch, key, most);
  for (uint32_t *&buffer : tags.d_buffers) buffer = RP_TAKE(scratch, uint32_t, most);

  const auto sort_both_ways = [&](void *memory, size_t bytes, int64_t rows) {
    const size_t by_key = sort_pairs(queue, memory, bytes, keys, tags, rows * length, 0, plan.bits);
    return std::max(by_key, sort_pairs(queue, memory, bytes, tags, keys, rows * length,
                                       position_bits, bits_for(rows - 1)));
  };
  const size_t bytes = sort_both_ways(nullptr, 0, batch_rows);
  void *memory = RP_TAKE(scratch, char, bytes);

  for (int64_t first_row = 0; first_row < all_rows && queue.is_live(); first_row += batch_rows) {
    const int64_t rows = std::min(batch_rows, all_rows - first_row), tiles = ceil_div(length, tile);
    const auto batch = [&] {
      return sort_batch<key>{first_row, uint32_t(tiles), position_bits, keys.Current(),
                             tags.Current()};
    };
    queue.chain(make_keys<Bits>, {rows * tiles, threads}, plan, batch());
    sort_both_ways(memory, bytes, rows);
    queue.chain(write_outputs<Bits>, {rows * tiles, threads}, plan, batch());
  }
}

}  // namespace

void sort_in_memory(queue &queue, const sort_plan &plan, rp_arena *scratch) {
  with_bits(plan.job, [&](auto bits) { run<decltype(bits)>(queue, plan, scratch); });
}

}  // namespace rp
