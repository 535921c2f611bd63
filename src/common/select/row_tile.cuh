// A block's tile of several neighbouring rows, which passes through shared memory so that both its
// loads and its stores coalesce, whichever way the rows lie.
#pragma once

#include "common/select/row_io.cuh"

namespace rp {

struct tile_cell {
  int row, position;
};

// 2^row_bits rows of 2^position_bits slots.
struct tile_shape {
  int row_bits, position_bits;

  __host__ __device__ int slot(tile_cell cell) const {
    return cell.row << position_bits | cell.position;
  }
};

// A tile's cells in the order in which an operand stores them.
class tile_walk {
 public:
  __host__ __device__ tile_walk(tile_shape shape, bool is_interleaved)
      : row_shift_(is_interleaved ? 0 : shape.position_bits),
        position_shift_(is_interleaved ? shape.row_bits : 0),
        row_mask_((1 << shape.row_bits) - 1),
        position_mask_((1 << shape.position_bits) - 1) {}

  __host__ __device__ tile_cell operator[](int nth) const {
    return {nth >> row_shift_ & row_mask_, nth >> position_shift_ & position_mask_};
  }

 private:
  int row_shift_, position_shift_, row_mask_, position_mask_;
};

// A gap after every 32 slots spreads a column of the tile over the banks.
__host__ __device__ inline uint32_t padded(uint32_t slot) { return slot + slot / warp_threads; }

template <class T, int Slots>
struct padded_slots {
  T slots[Slots + Slots / warp_threads];

  __device__ T &operator[](uint32_t slot) { return slots[padded(slot)]; }
};

// The part of some rows that a tile holds.
struct tile_extent {
  int64_t first_row, first_position;
  int rows, positions;

  __device__ bool holds(tile_cell cell) const {
    return cell.row < rows && cell.position < positions;
  }
};

constexpr int tile_items = 16;  // for each thread

// Where a cell is: in the tile, and in an operand whose rows have a single outer dimension.
struct cell_place {
  tile_cell cell;
  int64_t in_memory;
  uint32_t in_tile;
};

__host__ __device__ inline cell_place place_of(const rp_rows &rows, const rp_operand &operand,
                                               tile_shape shape, int nth) {
  const tile_cell cell = tile_walk(shape, rp_is_interleaved(&rows, &operand))[nth];
  return {cell, cell.row * operand.outer_strides[0] + cell.position * operand.stride,
          padded(shape.slot(cell))};
}

// From a thread's first cell to each of its cells. That is the same for every thread, so the host
// works it out, which spares a thread two thirds of its instructions.
struct cell_steps {
  cell_place to[tile_items];
};

inline cell_steps steps_in(const rp_rows &rows, const rp_operand &operand, tile_shape shape) {
  const int threads = (1 << (shape.row_bits + shape.position_bits)) / tile_items;
  cell_steps steps;
  for (int i = 0; i < tile_items; ++i) steps.to[i] = place_of(rows, operand, shape, i * threads);
  return steps;
}

// A thread's cells, if the rows have a single outer dimension.
template <class Element, class T>
struct thread_cells {
  Element *in_memory;
  T *in_tile;
  tile_extent left;

  __device__ thread_cells(const rp_rows &rows, const rp_operand &operand, tile_shape shape,
                          tile_extent extent, T *slots) {
    const cell_place first = place_of(rows, operand, shape, threadIdx.x);
    in_memory = static_cast<Element *>(operand.data) + extent.first_row * operand.outer_strides[0] +
                extent.first_position * operand.stride + first.in_memory;
    in_tile = slots + first.in_tile;
    left = {0, 0, extent.rows - first.cell.row, extent.positions - first.cell.position};
    asm volatile("" : "+l"(in_memory));  // or each cell's address is added up from the start
    __builtin_assume(__isGlobal(in_memory));
  }
};

// A thread's cells for any rows, slowly: calls visit(slot, whether it is real, its offset).
template <class Visit>
__device__ __forceinline__ void for_each_cell(const rp_rows &rows, const rp_operand &operand,
                                              tile_shape shape, tile_extent extent, Visit visit) {
  const tile_walk walk(shape, rp_is_interleaved(&rows, &operand));
#pragma unroll 1
  for (int nth = threadIdx.x; nth < 1 << (shape.row_bits + shape.position_bits);
       nth += blockDim.x) {
    const tile_cell cell = walk[nth];
    visit(shape.slot(cell), extent.holds(cell),
          rp_output_start(&rows, &operand, extent.first_row + cell.row) +
              (extent.first_position + cell.position) * operand.stride);
  }
}

// The whole block must call this. It ends with a barrier.
template <class Bits, class T, int Slots>
__device__ __forceinline__ void load_tile(const rp_rows &rows, const rp_operand &from,
                                          const cell_steps &steps, tile_shape shape,
                                          tile_extent extent, padded_slots<T, Slots> &tile) {
  if (rows.outer_dims <= 1) {
    const thread_cells<const Bits, T> own(rows, from, shape, extent, tile.slots);
    T loaded[tile_items];
#pragma unroll
    for (int i = 0; i < tile_items; ++i)
      loaded[i] = own.left.holds(steps.to[i].cell) ? own.in_memory[steps.to[i].in_memory] : 0;
#pragma unroll
    for (int i = 0; i < tile_items; ++i) own.in_tile[steps.to[i].in_tile] = loaded[i];
  } else {
    for_each_cell(rows, from, shape, extent, [&](int slot, bool is_real, int64_t at) {
      tile[slot] = is_real ? static_cast<const Bits *>(from.data)[at] : 0;
    });
  }
  __syncthreads();
}

template <class Bits, class T, int Slots>
__device__ __forceinline__ void store_tile(const rp_rows &rows, const rp_operand &to,
                                           const cell_steps &steps, tile_shape shape,
                                           tile_extent extent, padded_slots<T, Slots> &tile) {
  if (rows.outer_dims <= 1) {
    const thread_cells<Bits, T> own(rows, to, shape, extent, tile.slots);
    T stored[tile_items];
#pragma unroll
    for (int i = 0; i < tile_items; ++i) stored[i] = own.in_tile[steps.to[i].in_tile];
    __syncwarp();  // or each of those loads moves into the branch of its store
#pragma unroll
    for (int i = 0; i < tile_items; ++i) {
      if (own.left.holds(steps.to[i].cell)) own.in_memory[steps.to[i].in_memory] = Bits(stored[i]);
    }
  } else {
    for_each_cell(rows, to, shape, extent, [&](int slot, bool is_real, int64_t at) {
      if (is_real) static_cast<Bits *>(to.data)[at] = Bits(tile[slot]);
    });
  }
}

}  // namespace rp
