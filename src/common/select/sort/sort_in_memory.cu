// Long rows: a radix sort, lowest digit first, by the partitioner's three steps. Each pass counts
// the digits of every tile, scans the counts, and scatters each tile through shared memory:
//
//   tiles        b a b | a c a       counts    a  b  c       places    a  b  c
//                                    tile 0    1  2  0                 0  3  5
//   result       a a a b b c         tile 1    2  0  1                 1  5  5
//
// cub::DeviceRadixSort saves one read of the keys in each pass. But it knows neither rows nor our
// order of floats, so it would need a pass to separate the rows, and a copy at each end. Here the
// first pass reads the input, and the last writes the outputs.
#include <cub/block/block_radix_rank.cuh>

#include "common/scan/block_scan.cuh"
#include "common/scan/scan.cuh"
#include "common/select/sort/sort_keys.cuh"

namespace rp {
namespace {

constexpr int threads = 512, resident_blocks = 2;
constexpr size_t static_shared_bytes = 4096;  // at most
constexpr int digit_bits = 8, digits = 1 << digit_bits;

template <class Element, int Items, int Alignment>
struct tiling {
  using bits = Element;
  using key = key_type<Element>;
  static constexpr int items = Items;
  static constexpr uint32_t length = threads * Items, alignment = Alignment;
};

template <class Bits>
using short_tiles = tiling<Bits, RP_SORT_SHORT_TILE_ITEMS, 1>;
template <class Bits>
using long_tiles =
    tiling<Bits, sizeof(Bits) == 8 ? RP_SORT_LONG_TILE_64_BIT_ITEMS : RP_SORT_LONG_TILE_ITEMS,
           RP_SORT_LONG_TILE_ALIGNMENT>;

// In scratch memory each row starts on a cache line.
__host__ __device__ int64_t stored_length(int64_t length) {
  return ceil_div(length, warp_threads) * warp_threads;
}

template <class Key>
struct keyed_rows {
  Key *keys;  // null for the job's own input or outputs
  uint32_t *positions;
};

template <class Key>
struct pass {
  keyed_rows<Key> from, to;
  uint32_t *counts;  // by row, tile and digit
  int64_t first_row;
  uint32_t tiles_per_row;
  int low_bit;
  bool moves_positions;
  bool are_counts_scanned;

  __device__ uint32_t Digit(Key key) const { return uint32_t(key >> low_bit) % digits; }  // for CUB
  __device__ uint32_t row() const { return blockIdx.x / tiles_per_row; }
  __device__ uint32_t tile() const { return blockIdx.x % tiles_per_row; }
};

template <class Tiling>
class tile {
 public:
  using key = typename Tiling::key;
  static constexpr int items = Tiling::items;
  static constexpr uint32_t length = Tiling::length;

  __device__ tile(const sort_plan &plan, const pass<key> &pass)
      : row(plan, pass.first_row + pass.row()),
        row_start(pass.row() * stored_length(plan.job.rows.length)),
        first(pass.tile() * length),
        count(min(uint32_t(plan.job.rows.length) - first, length)),
        from_(pass.from) {}

  // A warp has a run of slots, which it reads 32 at a time.
  __device__ static uint32_t slot(int item) {
    return threadIdx.x / warp_threads * warp_threads * items + lane_id() + item * warp_threads;
  }

  // Slots past the end have the highest key, so they stay behind every element.
  __device__ void load_keys(key (&keys)[items]) const {
    if (from_.keys) return load(from_.keys + row_start + first, keys);
    row.load_sort_keys(int64_t{first} + slot(0) - lane_id(), keys);
  }

  __device__ void load_positions(uint32_t (&positions)[items]) const {
    if (from_.keys) return load(from_.positions + row_start + first, positions);
#pragma unroll
    for (int i = 0; i < items; ++i) positions[i] = first + slot(i);
  }

  const sorted_row<typename Tiling::bits> row;
  const int64_t row_start;
  const uint32_t first, count;

 private:
  template <class T>
  __device__ void load(const T *array, T (&loaded)[items]) const {
    array += slot(0);
    if (count == length) {
#pragma unroll
      for (int i = 0; i < items; ++i) loaded[i] = array[i * warp_threads];
    } else {
#pragma unroll
      for (int i = 0; i < items; ++i) loaded[i] = slot(i) < count ? array[i * warp_threads] : ~T{0};
    }
  }

  const keyed_rows<key> &from_;
};

template <class Tiling>
__global__ void __launch_bounds__(threads)
    count_digits(const __grid_constant__ sort_plan plan,
                 const __grid_constant__ pass<typename Tiling::key> pass) {
  __shared__ uint32_t counts[digits];
  if (threadIdx.x < digits) counts[threadIdx.x] = 0;
  __syncthreads();
  await_previous_kernel();
  if (sorted_row<typename Tiling::bits>::exists(plan, pass.first_row + pass.row())) {
    typename Tiling::key keys[Tiling::items];
    tile<Tiling>(plan, pass).load_keys(keys);
    // The padding is counted too, but nothing comes after it.
#pragma unroll
    for (const auto key : keys) atomicAdd(&counts[pass.Digit(key)], 1);
  }
  __syncthreads();
  if (threadIdx.x < digits)
    pass.counts[size_t{blockIdx.x} * digits + threadIdx.x] = counts[threadIdx.x];
}

struct digit_counts {
  uint32_t before, own, all;  // in the row's earlier tiles, in this one, and in all of them
};

template <class Key>
__device__ digit_counts counts_of(const pass<Key> &pass, int digit) {
  const uint32_t *counts = pass.counts + size_t{pass.row()} * pass.tiles_per_row * digits + digit;
  const uint32_t tile = pass.tile(), own = counts[tile * digits];
  if (pass.are_counts_scanned) {
    const uint32_t before = tile ? counts[(tile - 1) * digits] : 0;
    return {before, own - before, counts[(pass.tiles_per_row - 1) * digits]};
  }
  digit_counts sums{0, own, 0};
  const auto add = [&](uint32_t t, uint32_t count) {
    sums.before += t < tile ? count : 0;
    sums.all += count;
  };
  // The loads of a step are in flight together.
  constexpr uint32_t long_step = 32;
  uint32_t t = 0;
  for (; t + long_step / 2 < pass.tiles_per_row; t += long_step) {
    uint32_t loaded[long_step];
#pragma unroll
    for (uint32_t i = 0; i < long_step; ++i)
      loaded[i] = t + i < pass.tiles_per_row ? counts[(t + i) * digits] : 0;
#pragma unroll
    for (uint32_t i = 0; i < long_step; ++i) add(t + i, loaded[i]);
  }
#pragma unroll 8
  for (; t < pass.tiles_per_row; ++t) add(t, counts[t * digits]);
  return sums;
}

// Where a tile's elements of one digit are staged, and where they go.
struct alignas(8) run {
  uint32_t first_place;
  uint16_t first_slot, count;
};

// Each run is staged at its destination's offset within a sector, so that no warp's store ends in
// the middle of one. Returns the slots taken.
template <uint32_t Alignment, class Key>
__device__ uint32_t lay_out_runs(const pass<Key> &pass, uint32_t padding, run (&runs)[digits]) {
  const digit_counts counts = threadIdx.x < digits ? counts_of(pass, threadIdx.x) : digit_counts{};
  uint32_t place = 0;
  block_inclusive_scan<uint32_t, threads, 1>(
      int{digits}, [&](int) { return counts.all; },
      [&](int, uint32_t through) { place = through - counts.all + counts.before; });
  const uint32_t lead = place % Alignment;
  const uint32_t room = counts.own ? ceil_div(lead + counts.own, Alignment) * Alignment : 0;
  return block_inclusive_scan<uint32_t, threads, 1>(
      int{digits}, [&](int) { return room; },
      [&](int digit, uint32_t through) {
        runs[digit] = {place, uint16_t(through - room + lead),
                       uint16_t(counts.own - (digit == digits - 1 ? padding : 0))};
      });
}

template <class Tiling>
union scatter_storage {
  using ranking = cub::BlockRadixRankMatchEarlyCounts<threads, digit_bits, false>;
  static constexpr int slots = Tiling::length + digits * 2 * (Tiling::alignment - 1);

  typename ranking::TempStorage ranks;
  struct {
    typename Tiling::key keys[slots];
    uint32_t positions[slots];
  } staged;
};

template <class Tiling>
__global__ void __launch_bounds__(threads, resident_blocks)
    scatter_digits(const __grid_constant__ sort_plan plan,
                   const __grid_constant__ pass<typename Tiling::key> pass) {
  using key = typename Tiling::key;
  using storage = scatter_storage<Tiling>;
  extern __shared__ uint4 dynamic_shared[];
  storage &shared = *reinterpret_cast<storage *>(dynamic_shared);
  __shared__ run runs[digits];
  __shared__ int gaps[digits];  // from a rank to its slot
  await_previous_kernel();
  if (!sorted_row<typename Tiling::bits>::exists(plan, pass.first_row + pass.row())) return;
  const tile<Tiling> mine(plan, pass);
  key keys[Tiling::items];
  mine.load_keys(keys);
  const uint32_t slots = lay_out_runs<Tiling::alignment>(pass, mine.length - mine.count, runs);

  int ranks[Tiling::items], first_rank[1];
  typename storage::ranking(shared.ranks).RankKeys(keys, ranks, pass, first_rank);
  if (threadIdx.x < digits) gaps[threadIdx.x] = runs[threadIdx.x].first_slot - first_rank[0];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < Tiling::items; ++i)
    shared.staged.keys[ranks[i] += gaps[pass.Digit(keys[i])]] = keys[i];
  if (pass.moves_positions) {
    uint32_t positions[Tiling::items];
    mine.load_positions(positions);
#pragma unroll
    for (int i = 0; i < Tiling::items; ++i) shared.staged.positions[ranks[i]] = positions[i];
  }
  __syncthreads();

  // The gaps between runs hold garbage. Whichever run that names, the gap's slot is outside it.
  const auto write_all = [&](auto write) {
#pragma unroll 4
    for (uint32_t slot = threadIdx.x; slot < slots; slot += threads) {
      const key staged = shared.staged.keys[slot];
      const uint32_t position = shared.staged.positions[slot];
      const run its = runs[pass.Digit(staged)];
      const uint32_t nth = slot - its.first_slot;
      if (nth < its.count) write(its.first_place + nth, position, staged);
    }
  };
  if (!pass.to.keys)
    return write_all([&](uint32_t place, uint32_t position, key staged) {
      mine.row.write(place, position, staged);
    });
  key *to_keys = pass.to.keys + mine.row_start;
  if (!pass.moves_positions)
    return write_all([&](uint32_t place, uint32_t, key staged) { to_keys[place] = staged; });
  uint32_t *to_positions = pass.to.positions + mine.row_start;
  write_all([&](uint32_t place, uint32_t position, key staged) {
    to_keys[place] = staged;
    to_positions[place] = position;
  });
}

// In place, for each digit of each row, along the tiles.
void scan_counts(queue &queue, uint32_t *counts, int64_t rows, int64_t tiles_per_row,
                 rp_arena *scratch) {
  rp_scan_job job{};
  job.rows = {rows * digits, tiles_per_row, rows > 1 ? 2 : 1, {digits, rows}, {}, 0};
  job.input = job.sums = {counts, sizeof *counts, digits, {1, tiles_per_row * digits}};
  scan_rows(queue, job, scratch);
}

// Blocks that start while the kernel before still runs would pair up on the multiprocessors that it
// left idle. So if there are enough of those, each block asks for more than half of one's memory.
size_t shared_bytes_to_spread(const queue &queue, int64_t blocks, size_t needed) {
  const rp_gpu &gpu = queue.gpu();
  if (blocks > gpu.multiprocessors) return needed;
  return std::max(needed,
                  std::min(gpu.device_shared_bytes / 2, gpu.shared_bytes - static_shared_bytes));
}

template <class Tiling>
void radix_sort(queue &queue, const sort_plan &plan, rp_arena *scratch) {
  using key = typename Tiling::key;
  const int64_t length = plan.job.rows.length, all_rows = plan.job.rows.count;
  const int64_t tiles = ceil_div(length, Tiling::length);
  const int64_t batch_rows = std::clamp<int64_t>(RP_SORT_BATCH_ELEMENTS / length, 1, all_rows);
  const int passes = ceil_div(plan.bits, digit_bits);
  // An integer's key gives it back, so sorting integers alone moves half the bytes.
  const bool moves_positions = plan.job.indices.bytes || plan.pivots || plan.job.order.infinity;
  keyed_rows<key> buffers[2] = {};
  for (int i = 0; i < std::min(passes - 1, 2); ++i) {
    buffers[i] = {RP_TAKE(scratch, key, batch_rows * stored_length(length)),
                  RP_TAKE(scratch, uint32_t, moves_positions * batch_rows * stored_length(length))};
  }
  uint32_t *counts = RP_TAKE(scratch, uint32_t, batch_rows * tiles * digits);

  // The scans take turns in the rest of the arena.
  const rp_arena rest = *scratch;
  for (int64_t first_row = 0; first_row < all_rows; first_row += batch_rows) {
    const int64_t rows = std::min(batch_rows, all_rows - first_row);
    const bool scans = tiles > RP_SORT_MOST_UNSCANNED_TILES &&
                       rows * tiles > resident_blocks * queue.gpu().multiprocessors;
    const size_t shared_bytes =
        shared_bytes_to_spread(queue, rows * tiles, sizeof(scatter_storage<Tiling>));
    pass<key> step{{}, {}, counts, first_row, uint32_t(tiles), 0, moves_positions, scans};
    for (int number = 0; number < passes; ++number, step.low_bit += digit_bits) {
      step.from =
          std::exchange(step.to, number + 1 < passes ? buffers[number % 2] : keyed_rows<key>{});
      queue.chain(count_digits<Tiling>, {rows * tiles, threads}, plan, step);
      rp_arena turn = rest;
      if (scans) scan_counts(queue, counts, rows, tiles, &turn);
      scratch->used = std::max(scratch->used, turn.used);
      queue.chain(scatter_digits<Tiling>, {rows * tiles, threads, shared_bytes}, plan, step);
    }
  }
}

}  // namespace

void sort_in_memory(queue &queue, const sort_plan &plan, rp_arena *scratch) {
  with_bits(plan.job, [&](auto bits) {
    using Bits = decltype(bits);
    using long_tiling = long_tiles<Bits>;
    const bool fits =
        sizeof(scatter_storage<long_tiling>) + static_shared_bytes <= queue.gpu().shared_bytes;
    const bool fills_gpu = plan.job.rows.count * plan.job.rows.length >
                           int64_t{short_tiles<Bits>::length} * queue.gpu().multiprocessors;
    (fits && fills_gpu) ? radix_sort<long_tiling>(queue, plan, scratch)
                        : radix_sort<short_tiles<Bits>>(queue, plan, scratch);
  });
}

}  // namespace rp
