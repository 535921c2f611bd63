// From pivots to outputs, by the partitioner's three steps: flag, scan and scatter.
//
// Terms
//   pivot   the key at the wanted rank, with the row's counts of keys less than it and equal to it.
//           radix_select.cu has found it.
//   piece   the stretch of a row that one block takes, a tile at a time.
//
// A partition writes three groups: less, equal and greater. The pivot's counts say where each group
// starts, and the earlier pieces' counts say where this piece starts within each. For the pivot 5,
// with 3 keys less and 2 equal:
//
//   row                 7 2 5 9 | 1 5 8 3        two pieces
//   the second piece    1 less, 1 equal and 2 greater come before it,
//                       so it writes at 0 + 1, 3 + 1 and 5 + 2
//   output              2 1 3   5 5   7 9 8
//
// Within a tile, a scan of the "less" flags and one of the "equal" flags rank the elements, and
// shared memory puts them in output order. Top-k and the k-th value do the same, but keep only
// some.
//
// Invariants
// - Each group keeps the input's order, so the lower position wins a tie.
// - No block waits for another: radix select's last pass left every piece's counts.
// - The flags are not stored, since the scatter has to read the elements anyway.
#include "common/scan/block_scan.cuh"
#include "common/scan/tile_scan.cuh"
#include "common/select/kth/pivot_piece.cuh"

namespace rp {
namespace {

// A tile's elements in output order, so that neighbouring threads write neighbouring outputs.
template <class Bits, class Tiling>
struct staged_tile {
  using scan = tile_scan<Tiling::threads, Tiling::items>;

  key_type<Bits> keys[Tiling::length];
  uint16_t slots[Tiling::length];
  typename scan::storage scans[2];

  template <class Stripe>
  __device__ void put(uint32_t place, const Stripe &items, int item) {
    keys[place] = items.keys[item];
    slots[place] = uint16_t(scan::slot(item));
  }

  template <class Destination>
  __device__ void write(const row_writer<Bits> &writer, int64_t first, uint32_t count,
                        Destination destination) {
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < count; i += Tiling::threads)
      writer.write(destination(i), first + slots[i], keys[i]);
    __syncthreads();
  }
};

// Calls visit(piece, pivot, the counts of the row's earlier pieces, writer, shared memory), if
// this block has a piece.
template <class Bits, class Tiling, class Visit>
__device__ __forceinline__ void with_piece(const rp_job &job, const pivot_search &searches,
                                           Visit visit) {
  __shared__ staged_tile<Bits, Tiling> staged;
  await_previous_kernel();
  if (!pivot_piece<Bits, Tiling>::exists(job, searches)) return;
  const pivot_piece<Bits, Tiling> piece(job, searches);
  const pivot pivot = searches.pivots[piece.search];
  const key_counts before = block_inclusive_scan<key_counts, Tiling::threads, 1>(
      blockIdx.y,
      [&](uint32_t earlier) { return piece.counts_around_pivot(searches, earlier, pivot); },
      [](uint32_t, key_counts) {});
  visit(piece, pivot, before, row_writer<Bits>(job, piece.row), staged);
}

template <class Bits, class Tiling>
__global__ void __launch_bounds__(Tiling::threads, Tiling::resident_blocks)
    partition(const __grid_constant__ rp_job job, const __grid_constant__ pivot_search searches) {
  using scan = tile_scan<Tiling::threads, Tiling::items>;
  with_piece<Bits, Tiling>(
      job, searches,
      [&](const auto &piece, pivot pivot, key_counts before, const auto &writer, auto &staged) {
        const auto pivot_key = key_type<Bits>(pivot.key);
        piece.for_each_tile([&](const auto &items, int64_t first) {
          scan less(staged.scans[0], items.where([&](auto key) { return key < pivot_key; }));
          scan equal(staged.scans[1], items.where([&](auto key) { return key == pivot_key; }));
          const uint32_t equal_at = less.total(), greater_at = equal_at + equal.total();
#pragma unroll
          for (int i = 0; i < Tiling::items; ++i) {
            const uint32_t lesser = less.advance(i), equals = equal.total() ? equal.advance(i) : 0;
            staged.put(less.is_flagged(i)    ? lesser
                       : equal.is_flagged(i) ? equal_at + equals
                                             : greater_at + scan::slot(i) - lesser - equals,
                       items, i);
          }

          const int64_t to_equal = pivot.less + before.equal - equal_at;
          const int64_t to_greater =
              pivot.less + pivot.equal + first - before.less - before.equal - greater_at;
          staged.write(
              writer, first, uint32_t(min(piece.reader.length - first, int64_t{piece.tile_length})),
              [&](uint32_t i) {
                return i + (i < equal_at ? before.less : i < greater_at ? to_equal : to_greater);
              });
          before += {less.total(), equal.total()};
        });
      });
}

// Keeps the elements up to the rank, or only the one at it. Either way, which of the pivot's equals
// are kept goes by their order in the row.
template <class Bits, class Tiling>
__global__ void __launch_bounds__(Tiling::threads, Tiling::resident_blocks)
    keep(const __grid_constant__ rp_job job, const __grid_constant__ pivot_search searches,
         bool only_rank) {
  using scan = tile_scan<Tiling::threads, Tiling::items>;
  with_piece<Bits, Tiling>(
      job, searches,
      [&](const auto &piece, pivot pivot, key_counts before, const auto &writer, auto &staged) {
        const auto pivot_key = key_type<Bits>(pivot.key);
        int64_t last_equal = piece.rank - pivot.less - before.equal;  // counted from the next tile
        int64_t place = only_rank ? piece.nth_rank
                                  : before.less + before.equal + min(last_equal + 1, int64_t{0});
        if (searches.pieces > 1) {
          const key_counts own = piece.counts_around_pivot(searches, blockIdx.y, pivot);
          const bool keeps_equals = last_equal >= 0 && own.equal > (only_rank ? last_equal : 0);
          if (!keeps_equals && (only_rank || own.less == 0)) return;
        }

        piece.for_each_tile([&](const auto &items, int64_t first) {
          if (only_rank && last_equal < 0) return;
          uint32_t flags = only_rank ? 0 : items.where([&](auto key) { return key < pivot_key; });
          if (last_equal >= 0) {
            scan equal(staged.scans[0], items.where([&](auto key) { return key == pivot_key; }));
            if (equal.total()) {
              const uint32_t last = uint32_t(min(last_equal, int64_t{piece.tile_length}));
#pragma unroll
              for (int i = 0; i < Tiling::items; ++i) {
                const uint32_t nth = equal.advance(i);
                if (equal.is_flagged(i) && (only_rank ? nth == last : nth <= last))
                  flags |= 1u << i;
              }
            }
            last_equal -= equal.total();
          }

          scan kept(staged.scans[1], flags);
#pragma unroll
          for (int i = 0; i < Tiling::items; ++i) {
            const uint32_t nth = kept.advance(i);
            if (kept.is_flagged(i)) staged.put(nth, items, i);
          }
          staged.write(writer, first, kept.total(), [&](uint32_t i) { return place + i; });
          place += kept.total();
        });
      });
}

}  // namespace

void scatter_by_pivots(queue &queue, const rp_job &job, const pivot_search &searches,
                       pivot_use use) {
  with_bits_and_tiling(job, searches, [&](auto bits, auto tiling) {
    using Bits = decltype(bits);
    using Tiling = decltype(tiling);
    const launch_shape shape{job.rows.count * searches.ranks.count, tiling.threads, 0,
                             searches.pieces};
    if (use == pivot_use::partition) {
      queue.chain(partition<Bits, Tiling>, shape, job, searches);
    } else {
      queue.chain(keep<Bits, Tiling>, shape, job, searches, use == pivot_use::keep_rank);
    }
  });
}

}  // namespace rp
