// What warp sort and block select share. Both rank *pairs*: an element's key and its position in
// one integer, like the ranking keys of best.h.
//
// Where rows are few, each block keeps a *list* of the best k of one *piece* of its row. Those
// lists, end to end, are a shorter row for the same kernel at the next *level*, until one block is
// left:
//
//   row of 100M  ->  132 lists of k  ->  7 lists of k  ->  the output
//
// No block waits for another, and the work does not depend on where the winners lie.
#pragma once

#include "common/select/row_io.cuh"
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
  int list_length;   // of each of those: k or a few more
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

  // The items whose pair is at most `last`, by their keys alone. Only the one stripe that holds
  // `last` itself can let a few more through.
  template <int Items>
  __device__ static uint32_t about_as_good(const stripe<key, Items> &items, pair last) {
    const key last_key = pairs<Bits>::key(last);
    const bool ties_lose = uint64_t(items.first) > pairs<Bits>::position(last);
    if (ties_lose && last_key == 0) return 0;
    return items.where([bound = key(last_key - ties_lose)](key item) { return item <= bound; });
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

// Gives each of `warps` warps an equal run of the stripes in this block's piece, and calls
// visit(source, where the stripe starts) for each of them, equally often in every warp.
//
// A row that rises towards its best would beat a running threshold at every step. In bit-reversed
// order (0, 1/2, 1/4, 3/4, ...) that happens only a logarithmic number of times.
template <int Items, class Source, class Visit>
__device__ __forceinline__ void for_each_stripe_shuffled(Source source, const topk_level &level,
                                                         int warp, int warps_log2, Visit visit) {
  constexpr int stripe_length = warp_threads * Items;
  const int64_t begin = blockIdx.y * level.piece_length;
  source.length = min(source.length, begin + level.piece_length);
  if (begin >= source.length) return;
  const uint32_t last = uint32_t(uint64_t(source.length - begin - 1) / stripe_length >> warps_log2);
  const int64_t own = begin + int64_t{last + 1} * warp * stripe_length;

  const int unused_bits = __clz(last);
  for (uint32_t visited = 0, counter = 0, now = 0; visited <= last; ++visited) {
    const int64_t first = own + int64_t{now} * stripe_length;
    if (visited < last) {
      do now = __brev(++counter) >> unused_bits;
      while (now > last);
      source.template prefetch<Items>(own + int64_t{now} * stripe_length);
    }
    visit(source, first);
  }
}

// Stores a block's or warp's sorted pick number `place`, which may be `none`.
template <class Bits>
class pick_writer {
  using pair = typename pairs<Bits>::type;

 public:
  __device__ pick_writer(const rp_topk_job &job, const topk_level &level, int64_t row)
      : job_(job), level_(level), row_(row) {}

  __device__ bool is_last_level() const { return !level_.next_lists; }
  __device__ bool wants_position_first() const { return is_last_level() && !job_.sorted; }

  __device__ int count() const { return is_last_level() ? int(job_.k) : level_.list_length; }

  __device__ void write(int place, pair pick) const {
    if (!is_last_level()) {
      static_cast<pair *>(
          level_.next_lists)[(row_ * gridDim.y + blockIdx.y) * level_.list_length + place] = pick;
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
  int64_t blocks;        // for all rows together
  int64_t tile;          // what a block reads in one step; there is no gain in shorter pieces
  int64_t merged_whole;  // the same for the lists of later levels
  int list_length;
};

// Calls launch(level, pieces) for each level.
template <class Bits, class Launch>
void for_each_level(const rp_topk_job &job, rp_latch latch, piece_rule rule, rp_arena *scratch,
                    Launch launch) {
  using pair = typename pairs<Bits>::type;
  const int64_t rows = job.job.rows.count;
  topk_level level{nullptr, job.job.rows.length, 0, nullptr, rule.list_length, latch};
  for (bool first = true;; first = false) {
    const int64_t affordable =
        first ? std::max(level.length * sizeof(Bits) / RP_TOPK_INPUT_PER_LIST_BYTE,
                         size_t(RP_TOPK_LEAST_LIST_BYTES / rows)) /
                    sizeof(pair)
              : level.length / RP_TOPK_LEVEL_SHRINK;
    const int64_t wanted =
        std::min({rule.blocks / rows, affordable / rule.list_length,
                  ceil_div(level.length, first ? rule.tile : rule.merged_whole)});
    constexpr int64_t whole_stripes = 512;
    level.piece_length =
        ceil_div(level.length, std::max<int64_t>(wanted, 1) * whole_stripes) * whole_stripes;
    const int64_t pieces = ceil_div(level.length, level.piece_length);

    level.next_lists =
        pieces > 1 ? RP_TAKE(scratch, pair, rows * pieces * rule.list_length) : nullptr;
    launch(level, int(pieces));
    if (pieces == 1) return;
    level.lists = level.next_lists;
    level.length = pieces * rule.list_length;
  }
}

}  // namespace rp
