// Long rows, through cub::DeviceRadixSort.
//
// CUB's segmented sorts either wait on the host or give a row to a single block. So a batch of rows
// is sorted as one array, each key with a tag that holds its row above its position. A second
// stable sort, on the tags' row bits alone, parts the rows again: one more pass for 256 of them.
//
// A small job is bound by latency, and there cub::DeviceMergeSort is quicker.
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>

#include "common/select/sort_keys.cuh"

namespace rp {
namespace {

constexpr int threads = 512, items = 4, tile = threads * items;

// Enough to run at full bandwidth. It bounds the scratch memory, however many rows there are.
constexpr int batch_elements_log2 = 25;

constexpr int64_t most_merged_elements = 1 << 17;

struct tagged_key {
  uint64_t key;
  uint32_t tag;
};

// For the radix sort: keys and tags apart.
template <class Key>
struct two_arrays {
  Key *keys;
  uint32_t *tags;

  __device__ void store(int64_t at, tagged_key item, int) const {
    keys[at] = Key(item.key);
    tags[at] = item.tag;
  }
  __device__ tagged_key load(int64_t at, int) const { return {keys[at], tags[at]}; }
};

// For the merge sort: row, 32-bit key and position in one word, in the order that is wanted.
struct one_array {
  uint64_t *words;

  __device__ void store(int64_t at, tagged_key item, int position_bits) const {
    const uint64_t row = item.tag >> position_bits, position = item.tag - (row << position_bits);
    words[at] = (row << 32 | item.key) << position_bits | position;
  }
  __device__ tagged_key load(int64_t at, int position_bits) const {
    return {uint32_t(words[at] >> position_bits), uint32_t(words[at])};
  }
};

struct sort_batch {
  int64_t first_row;
  uint32_t tiles_a_row;
  int position_bits;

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

template <class Bits, class Arrays>
__global__ void __launch_bounds__(threads)
    make_keys(const __grid_constant__ sort_plan plan, sort_batch batch, Arrays arrays) {
  await_previous_kernel();
  const sorted_row<Bits> row(plan, batch.first_row + batch.row());
  Bits elements[items];
  batch.for_each(plan.job.rows.length,
                 [&](int i, int64_t position, int64_t) { elements[i] = row.element(position); });
  batch.for_each(plan.job.rows.length, [&](int i, int64_t position, int64_t at) {
    const auto tag = uint32_t(uint64_t{batch.row()} << batch.position_bits | position);
    arrays.store(at, {row.sort_key(elements[i]), tag}, batch.position_bits);
  });
}

template <class Bits, class Arrays>
__global__ void __launch_bounds__(threads)
    write_outputs(const __grid_constant__ sort_plan plan, sort_batch batch, Arrays arrays) {
  await_previous_kernel();
  if (!sorted_row<Bits>::exists(plan, batch.first_row + batch.row())) return;
  const sorted_row<Bits> row(plan, batch.first_row + batch.row());
  tagged_key sorted[items];
  batch.for_each(plan.job.rows.length, [&](int i, int64_t, int64_t at) {
    sorted[i] = arrays.load(at, batch.position_bits);
  });
  batch.for_each(plan.job.rows.length, [&](int i, int64_t place, int64_t) {
    row.write(place, sorted[i].tag & ((int64_t{1} << batch.position_bits) - 1),
              key_type<Bits>(sorted[i].key));
  });
}

struct is_less {
  __device__ bool operator()(uint64_t a, uint64_t b) const { return a < b; }
};

template <class Bits>
void merge_sort(queue &queue, const sort_plan &plan, rp_arena *scratch) {
  const rp_rows &rows = plan.job.rows;
  const auto count = uint32_t(rows.count * rows.length);
  const one_array array{RP_TAKE(scratch, uint64_t, count)};
  size_t bytes = 0;
  const auto sort = [&](void *memory) {
    queue.check(cub::DeviceMergeSort::SortKeys(memory, bytes, array.words, count, is_less{},
                                               queue.stream()));
  };
  sort(nullptr);
  void *memory = RP_TAKE(scratch, char, bytes);
  if (!queue.is_live()) return;

  const sort_batch batch{0, uint32_t(ceil_div(rows.length, tile)), bits_for(rows.length - 1)};
  const launch_shape shape{rows.count * batch.tiles_a_row, threads};
  queue.chain(make_keys<Bits, one_array>, shape, plan, batch, array);
  sort(memory);
  queue.chain(write_outputs<Bits, one_array>, shape, plan, batch, array);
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
void radix_sort(queue &queue, const sort_plan &plan, rp_arena *scratch) {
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
    const sort_batch batch{first_row, uint32_t(tiles), position_bits};
    using arrays = two_arrays<key>;
    queue.chain(make_keys<Bits, arrays>, {rows * tiles, threads}, plan, batch,
                arrays{keys.Current(), tags.Current()});
    sort_both_ways(memory, bytes, rows);
    queue.chain(write_outputs<Bits, arrays>, {rows * tiles, threads}, plan, batch,
                arrays{keys.Current(), tags.Current()});
  }
}

}  // namespace

void sort_in_memory(queue &queue, const sort_plan &plan, rp_arena *scratch) {
  const bool is_small = plan.job.rows.count * plan.job.rows.length <= most_merged_elements;
  with_bits(plan.job, [&](auto bits) {
    using Bits = decltype(bits);
    if constexpr (sizeof(Bits) <= 4) {
      if (is_small) return merge_sort<Bits>(queue, plan, scratch);
    }
    radix_sort<Bits>(queue, plan, scratch);
  });
}

}  // namespace rp
