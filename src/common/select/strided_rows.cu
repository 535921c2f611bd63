#include "common/select/strided_rows.cuh"

#include "common/select/row_tile.cuh"

namespace rp {
namespace {

constexpr int slot_bits = 12, slots = 1 << slot_bits, threads = slots / tile_items;

struct copy_side {
  rp_rows rows;
  rp_operand operand;
  int64_t first_row;
  cell_steps steps;
};

struct copy_plan {
  copy_side from, to;
  int64_t count, length;
  tile_shape shape;
  uint32_t tiles_across;  // neighbouring blocks take neighbouring rows, which may share sectors
};

template <class From, class To>
__global__ void __launch_bounds__(threads) copy_tiles(const __grid_constant__ copy_plan plan) {
  __shared__ padded_slots<key_type<From>, slots> tile;
  await_previous_kernel();
  const tile_shape shape = plan.shape;
  const int64_t row = int64_t{blockIdx.x % plan.tiles_across} << shape.row_bits;
  const int64_t position = int64_t{blockIdx.x / plan.tiles_across} << shape.position_bits;
  const auto extent_in = [&](const copy_side &side) {
    return tile_extent{side.first_row + row, position, int(min(plan.count - row, int64_t{slots})),
                       int(min(plan.length - position, int64_t{slots}))};
  };
  load_tile<From>(plan.from.rows, plan.from.operand, plan.from.steps, shape, extent_in(plan.from),
                  tile);
  store_tile<To>(plan.to.rows, plan.to.operand, plan.to.steps, shape, extent_in(plan.to), tile);
}

}  // namespace

void copy_rows(queue &queue, const rp_rows &rows, const rp_operand &strided, int64_t first_row,
               int64_t count, int64_t length, const rp_operand &contiguous,
               copy_direction direction) {
  // Square, unless the rows are too few or too short to fill it.
  const int row_bits =
      std::min(bits_for(count - 1), slot_bits - std::min(bits_for(length - 1), slot_bits / 2));
  const tile_shape shape{row_bits, slot_bits - row_bits};
  const rp_rows copies{count, length, 1, {count}, {}, 0};
  copy_plan plan{{rows, strided, first_row, steps_in(rows, strided, shape)},
                 {copies, contiguous, 0, steps_in(copies, contiguous, shape)},
                 count,
                 length,
                 shape,
                 uint32_t(ceil_div(count, int64_t{1} << row_bits))};
  if (direction == copy_direction::from_contiguous) std::swap(plan.from, plan.to);
  const int64_t tiles = plan.tiles_across * ceil_div(length, int64_t{1} << shape.position_bits);
  with_bits(plan.from.operand.bytes, [&](auto bits) {
    using Bits = decltype(bits);
    const bool widens = plan.from.operand.bytes != plan.to.operand.bytes;
    queue.chain(widens ? copy_tiles<uint32_t, uint64_t> : copy_tiles<Bits, Bits>, {tiles, threads},
                plan);
  });
}

}  // namespace rp
