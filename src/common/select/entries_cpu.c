/* Radix sort and radix select, from the leading digit down.
 *
 * A digit is taken from the range that the remaining keys really cover, so bits that they share
 * cost nothing, whatever the key's width. Its size follows their number, for about a
 * bucket each. */
#include "common/select/entries_cpu.h"

enum { INSERTION_SORT_MAX = 20, ENTRIES_IN_CACHE = 1 << 16 };

typedef struct digit {
  uint64_t base;
  int shift;
  int64_t buckets; /* a power of two */
} digit;

static int bit_width(uint64_t value) { return value ? 64 - __builtin_clzll(value) : 0; }

static int64_t bucket_of(digit by, rp_entry entry) {
  return (int64_t)((entry.key - by.base) >> by.shift) & (by.buckets - 1);
}

static digit leading_digit(rp_key_range range, int64_t count) {
  const int width = bit_width(range.high - range.low);
  const int bits = (int)rp_min(width, rp_min(bit_width(count), RP_DIGIT_BITS));
  return (digit){range.low, width - bits, INT64_C(1) << bits};
}

static rp_key_range range_of(const rp_entry *entries, int64_t count) {
  rp_key_range range = {UINT64_MAX, 0};
  for (int64_t i = 0; i < count; ++i) {
    range.low = entries[i].key < range.low ? entries[i].key : range.low;
    range.high = entries[i].key > range.high ? entries[i].key : range.high;
  }
  return range;
}

static void count_buckets(const rp_entry *entries, rp_span span, digit by, int64_t *counts) {
  memset(counts, 0, by.buckets * sizeof *counts);
  for (int64_t i = span.begin; i < span.end; ++i) ++counts[bucket_of(by, entries[i])];
}

/* `to` may be `from`. */
static void insertion_sort(const rp_entry *from, rp_entry *to, rp_span span) {
  for (int64_t i = span.begin; i < span.end; ++i) {
    const rp_entry entry = from[i];
    int64_t at = i;
    for (; at > span.begin && to[at - 1].key > entry.key; --at) to[at] = to[at - 1];
    to[at] = entry;
  }
}

rp_entry rp_select_entry(const rp_entry *entries, rp_entry *spare, int64_t count, int64_t rank) {
  while (count > INSERTION_SORT_MAX / 2) {
    const digit by = leading_digit(range_of(entries, count), count / 2);
    if (by.buckets == 1) return entries[rank];
    int64_t counts[RP_MAX_BUCKETS], bucket = 0, kept = 0;
    count_buckets(entries, (rp_span){0, count}, by, counts);
    while (rank >= counts[bucket]) rank -= counts[bucket++];
    for (int64_t i = 0; i < count; ++i) {
      const rp_entry entry = entries[i];
      spare[kept] = entry;
      kept += bucket_of(by, entry) == bucket;
    }
    entries = spare;
    count = kept;
  }
  insertion_sort(entries, spare, (rp_span){0, count});
  return spare[rank];
}

/* ---- One pass: a span of entries moves to the same span of the other array, bucket by bucket. */

typedef struct pass {
  const rp_entry *from;
  rp_entry *to;
  rp_span span;
  int parts;
  digit by;
  int64_t *cursors; /* RP_MAX_BUCKETS apart for each part */
} pass;

static rp_span part_of_pass(const pass *move, int64_t part) {
  const rp_span span = rp_part_of(move->span.end - move->span.begin, part, move->parts);
  return (rp_span){move->span.begin + span.begin, move->span.begin + span.end};
}

static void count_part(void *state, int64_t part, int thread) {
  (void)thread;
  const pass *move = state;
  count_buckets(move->from, part_of_pass(move, part), move->by,
                move->cursors + part * RP_MAX_BUCKETS);
}

static void scatter_part(void *state, int64_t part, int thread) {
  (void)thread;
  const pass move = *(const pass *)state;
  const rp_span span = part_of_pass(&move, part);
  int64_t *cursors = move.cursors + part * RP_MAX_BUCKETS;
  for (int64_t i = span.begin; i < span.end; ++i) {
    const rp_entry entry = move.from[i];
    move.to[cursors[bucket_of(move.by, entry)]++] = entry;
  }
}

/* Stores where each bucket ends. */
static void distribute(pass move, int64_t *ends) {
  if (move.parts == 1) move.cursors = ends;
  rp_parallel_for(move.parts, move.parts, count_part, &move);
  rp_counts_to_slots(move.cursors, move.by.buckets, move.parts, RP_MAX_BUCKETS, move.span.begin);
  rp_parallel_for(move.parts, move.parts, scatter_part, &move);
  memmove(ends, move.cursors + (move.parts - 1) * RP_MAX_BUCKETS, move.by.buckets * sizeof *ends);
}

/* ---- Sort and select: they differ only in which buckets they follow. */

typedef struct task {
  const rp_workspace *space;
  const rp_entry *ranks; /* NULL for all */
  int64_t rank_count;
} task;

static bool is_wanted(const task *goal, rp_span span) {
  if (!goal->ranks) return true;
  const int64_t next = rp_count_below(goal->ranks, goal->rank_count, span.begin);
  return next < goal->rank_count && (int64_t)goal->ranks[next].key < span.end;
}

static void move_to_entries(const task *goal, const rp_entry *from, rp_span span) {
  rp_entry *entries = goal->space->entries;
  if (from == entries) return;
  memcpy(entries + span.begin, from + span.begin, (span.end - span.begin) * sizeof *from);
}

static void arrange(const task *goal, rp_entry *from, rp_span span, int threads);

typedef struct buckets {
  const task *goal;
  rp_entry *from;
  int64_t begin, count;
  const int64_t *ends;
  int64_t most_for_one_thread;
} buckets;

static rp_span bucket_span(const buckets *all, int64_t bucket) {
  return (rp_span){bucket ? all->ends[bucket - 1] : all->begin, all->ends[bucket]};
}

static void arrange_bucket(void *state, int64_t bucket, int thread) {
  (void)thread;
  const buckets *all = state;
  const rp_span span = bucket_span(all, bucket);
  if (span.end - span.begin <= all->most_for_one_thread) arrange(all->goal, all->from, span, 1);
}

static void arrange_buckets_together(buckets *all, int threads) {
  all->most_for_one_thread = (all->ends[all->count - 1] - all->begin) / threads;
  rp_parallel_for(threads, all->count, arrange_bucket, all);
  for (int64_t bucket = 0; bucket < all->count; ++bucket) {
    const rp_span span = bucket_span(all, bucket);
    if (span.end - span.begin > all->most_for_one_thread)
      arrange(all->goal, all->from, span, threads);
  }
}

/* A sort finishes each run of small buckets with one insertion sort, in which no entry goes far. */
static void arrange_buckets_alone(const buckets *all) {
  const int64_t small = all->goal->ranks ? 0 : INSERTION_SORT_MAX;
  rp_span run = {all->begin, all->ends[all->count - 1]};
  for (int64_t bucket = 0; bucket < all->count; ++bucket) {
    const rp_span span = bucket_span(all, bucket);
    if (span.end - span.begin <= small) continue;
    insertion_sort(all->from, all->goal->space->entries, (rp_span){run.begin, span.begin});
    arrange(all->goal, all->from, span, 1);
    run.begin = span.end;
  }
  insertion_sort(all->from, all->goal->space->entries, run);
}

/* Takes a span from whichever array it is in, and leaves the result in space->entries. */
static void arrange(const task *goal, rp_entry *from, rp_span span, int threads) {
  const rp_workspace *space = goal->space;
  const int64_t count = span.end - span.begin;
  if (!is_wanted(goal, span)) return;
  if (count <= INSERTION_SORT_MAX) {
    insertion_sort(from, space->entries, span);
    return;
  }
  const digit by = leading_digit(range_of(from + span.begin, count), count);
  if (by.buckets == 1) {
    move_to_entries(goal, from, span);
    return;
  }

  threads = rp_threads_for(count, threads);
  rp_entry *to = from == space->entries ? space->spare : space->entries;
  int64_t ends[by.buckets];  // the digits of a recursion share 64 bits, which bounds the stack
  const bool two_digits_left = by.shift > 0 && by.shift <= bit_width(by.buckets - 1);
  if (two_digits_left && count <= ENTRIES_IN_CACHE && !goal->ranks) {
    // With the lower digit sorted first, no bucket is left to visit.
    const digit lower = {by.base, 0, INT64_C(1) << by.shift};
    distribute((pass){from, to, span, threads, lower, space->counts}, ends);
    distribute((pass){to, from, span, threads, by, space->counts}, ends);
    move_to_entries(goal, from, span);
    return;
  }

  distribute((pass){from, to, span, threads, by, space->counts}, ends);
  buckets all = {.goal = goal, .from = to, .begin = span.begin, .count = by.buckets, .ends = ends};
  if (by.shift == 0) {
    move_to_entries(goal, to, span);
  } else if (threads > 1) {
    arrange_buckets_together(&all, threads);
  } else {
    arrange_buckets_alone(&all);
  }
}

void rp_select_entries(const rp_workspace *space, int64_t count, const rp_entry *ranks,
                       int64_t rank_count) {
  arrange(&(task){space, ranks, rank_count}, space->entries, (rp_span){0, count}, space->parts);
}

void rp_sort_entries(const rp_workspace *space, int64_t count) {
  int64_t in_order = 1;
  while (in_order < count && space->entries[in_order - 1].key <= space->entries[in_order].key)
    ++in_order;
  if (in_order < count) rp_select_entries(space, count, NULL, 0);
}
