// What warp sort and block select share. Both rank *pairs*: an element's key and its position in
// one integer, like the ranking keys of best.h.
//
// Where rows are few, each block keeps a *list* of the best k of one *piece* of its row. Those
// sorted lists, with their ranks side by side, are a shorter row for the same kernel at the next
// *level*, until one block is left:
//
//   row of 100M  ->  132 lists of k  ->  7 lists of k  ->  the output
//
// No block waits for another. Thread sort's lists lie one after another instead, so only warp sort,
// which takes pairs in any order, may read those.
#pragma once

#include "common/select/row_io.cuh"
#include "common/select/select.cuh"
#include "common/select/topk/tuning.h"

namespace rp {

// An element's key above its position. All pairs of a row differ, and the lower one is better.
template <class Bits>
struct pairs {
  using type = std::conditional_t<sizeof(Bits) == 8, unsigned __int128, uint64_t>;
  static constexpr int bits = 8 * sizeof(type);
  static constexpr int position_bits = sizeof(Bits) == 8 ? 64 : sizeof(Bits) == 4 ? 32 : 48;
  using position_type = std::conditional_t<position_bits == 32, uint32_t, uint64_t>;

  // No pair has every bit set, because no row is long enough: see rp_longest_paired_row().
  static constexpr type none = ~type{0};

  __device__ static type make(key_type<Bits> key, int64_t position) {
    return type{key} << position_bits | position_type(position);
  }
  __device__ static key_type<Bits> key(type pair) { return key_type<Bits>(pair >> position_bits); }
  __device__ static position_type position(type pair) {
    return position_type(pair & ((type{1} << position_bits) - 1));
  }

  // Unsorted output goes by position, so for its last sort the halves trade places.
  __device__ static type position_first(type pair) {
    return pair << (bits - position_bits) | pair >> position_bits;
  }
  __device__ static type key_first(type pair) {
    return pair >> (bits - position_bits) | pair << position_bits;
  }
};

struct topk_level {
  const void *lists;  // each row's `length` pairs from the level before; null at the first level
  int64_t length;
  int64_t piece_length;
  void *next_lists;  // null at the last level
  rp_latch latch;
};

// The first level reads the input.
template <class Bits>
struct input_source : row_reader<Bits> {
  using key = key_type<Bits>;
  using pair = typename pairs<Bits>::type;

  __device__ input_source(const rp_job &job, const topk_level &, int64_t row)
      : row_reader<Bits>(job, row) {}

  __device__ static pair pair_of(key key, int64_t position) {
    return pairs<Bits>::make(key, position);
  }

  __device__ pair pair_at(int64_t position) const {
    return pair_of(key_of(this->order, this->element(position)), position);
  }

  // The items of a stripe whose pair is at most `last`, by their keys alone: where(bound) gives
  // those whose key is at most that. Only the one stripe that holds `last` itself lets a few more
  // through.
  template <class Where>
  __device__ static uint32_t up_to_key(int64_t first, pair last, Where where) {
    const key last_key = pairs<Bits>::key(last);
    const bool ties_lose = first > 0 && uint64_t(first) > pairs<Bits>::position(last);
    return ties_lose && last_key == 0 ? 0 : where(key(last_key - ties_lose));
  }

  template <int Items>
  __device__ static uint32_t about_as_good(const stripe<key, Items> &items, pair last) {
    return up_to_key(items.first, last, [&](key bound) {
      return items.where([bound](key item) { return item <= bound; });
    });
  }
};

// Later levels read pairs, padded with `none`.
template <class Bits>
struct list_source {
  using pair = typename pairs<Bits>::type;
  using key = pair;

  const pair *lists;
  int64_t length;

  __device__ list_source(const rp_job &, const topk_level &level, int64_t row)
      : lists(static_cast<const pair *>(level.lists) + row * level.length), length(level.length) {}

  template <int Items>
  __device__ stripe<pair, Items> load(int64_t first) const {
    stripe<pair, Items> loaded;
    loaded.load(lists, 1, length, first);
    return loaded;
  }

  template <int Items>
  __device__ void prefetch(int64_t) const {}  // they were just written, so they are in L2

  __device__ static pair pair_of(pair item, int64_t) { return item; }
  __device__ pair pair_at(int64_t position) const { return lists[position]; }

  template <int Items>
  __device__ static uint32_t about_as_good(const stripe<pair, Items> &items, pair last) {
    return items.where([&](pair item) { return item <= last; });
  }
};

// Stores a block's or warp's sorted pick number `place`, which may be `none`.
template <class Bits>
class pick_writer {
  using pair = typename pairs<Bits>::type;

 public:
  __device__ pick_writer(const rp_topk_job &job, const topk_level &level, int64_t row)
      : job_(job), level_(level), row_(row) {}

  __device__ bool is_last_level() const { return !level_.next_lists; }
  __device__ bool wants_position_first() const { return is_last_level() && !job_.sorted; }

  __device__ void write_list(int place, pair pick) const {
    static_cast<pair *>(level_.next_lists)[(row_ * job_.k + place) * gridDim.y + blockIdx.y] = pick;
  }

  __device__ void write(int place, pair pick) const {
    if (!is_last_level()) {
      write_list(place, pick);
    } else if (pick != pairs<Bits>::none) {
      if (!job_.sorted) pick = pairs<Bits>::key_first(pick);
      row_writer<Bits>(job_.job, row_)
          .write(place, pairs<Bits>::position(pick), pairs<Bits>::key(pick));
    }
  }

 private:
  const rp_topk_job &job_;
  const topk_level &level_;
  int64_t row_;
};

// How an algorithm wants its rows cut into pieces.
struct piece_rule {
  int64_t blocks;            // for all rows together
  int64_t tile;              // what a block reads in one step; there is no gain in shorter pieces
  int64_t merged_whole;      // the same for the lists of later levels
  int64_t least_list_bytes;  // that the first level may take, whatever the size of the input
};

// Calls launch(level, pieces) for each level, starting from the lists if there are any.
template <class Bits, class Launch>
void for_each_level(const rp_topk_job &job, topk_lists lists, rp_latch latch, piece_rule rule,
                    rp_arena *scratch, Launch launch) {
  using pair = typename pairs<Bits>::type;
  const int64_t rows = job.job.rows.count;
  topk_level level{lists.pairs, lists.length ? lists.length : job.job.rows.length, 0, nullptr,
                   latch};
  for (bool first = lists.length == 0;; first = false) {
    const int64_t affordable =
        first ? std::max(level.length * sizeof(Bits) / RP_TOPK_INPUT_PER_LIST_BYTE,
                         size_t(rule.least_list_bytes / rows)) /
                    sizeof(pair)
              : level.length / RP_TOPK_LEVEL_SHRINK;
    const int64_t wanted =
        std::min({rule.blocks / rows, affordable / job.k,
                  ceil_div(level.length, first ? rule.tile : rule.merged_whole)});
    constexpr int64_t whole_stripes = 512;
    level.piece_length =
        ceil_div(level.length, std::max<int64_t>(wanted, 1) * whole_stripes) * whole_stripes;
    const int64_t pieces = ceil_div(level.length, level.piece_length);

    level.next_lists = pieces > 1 ? RP_TAKE(scratch, pair, rows * pieces * job.k) : nullptr;
    launch(level, int(pieces));
    if (pieces == 1) return;
    level.lists = level.next_lists;
    level.length = pieces * job.k;
  }
}

}  // namespace rp
