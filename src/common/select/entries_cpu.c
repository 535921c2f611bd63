/* Radix sort and radix select, from the leading digit down.
 *
 * A digit is taken from the range that the remaining keys really cover, so bits that they share
 * cost nothing, whatever the key's width. Its size follows their number, for a few to a bucket, and
 * the sorting network finishes small buckets. */
#include "common/select/entries_cpu.h"

#include "common/select/network_cpu.h"
#include "common/select/tuning.h"
#include "common/select/width_cpu.h"

/* Entries that are read before any is counted or placed. One at a time, each read would wait to
 * learn where the write before it goes. */
enum { AT_ONCE = 8 };

typedef struct digit {
  uint64_t base;
  int shift;
  int64_t buckets; /* a power of two */
} digit;

static int64_t bucket_of(digit by, rp_entry entry) {
  return (int64_t)((entry.key - by.base) >> by.shift) & (by.buckets - 1);
}

static digit leading_digit(rp_key_range range, int64_t count) {
  const int width = rp_bit_width(range.high - range.low);
  const int bits = (int)rp_min(width, rp_min(rp_bit_width(count), RP_DIGIT_BITS));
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

RP_ALWAYS_INLINE void count_buckets(const rp_entry *entries, rp_span span, digit by,
                                    int64_t *counts) {
  memset(counts, 0, by.buckets * sizeof *counts);
  int64_t i = span.begin;
  for (; i + AT_ONCE <= span.end; i += AT_ONCE) {
    int64_t buckets[AT_ONCE];
    for (int j = 0; j < AT_ONCE; ++j) buckets[j] = bucket_of(by, entries[i + j]);
    for (int j = 0; j < AT_ONCE; ++j) ++counts[buckets[j]];
  }
  for (; i < span.end; ++i) ++counts[bucket_of(by, entries[i])];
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
  while (count > RP_LONGEST_INSERTION_SORT / 2) {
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
  const bool fits_in_cache = span.end - span.begin <= RP_ENTRIES_IN_CACHE;
  int64_t i = span.begin;
  for (; i + AT_ONCE <= span.end; i += AT_ONCE) {
    int64_t slots[AT_ONCE];
    for (int j = 0; j < AT_ONCE; ++j) slots[j] = bucket_of(move.by, move.from[i + j]);
    for (int j = 0; j < AT_ONCE; ++j) slots[j] = cursors[slots[j]]++;
    for (int j = 0; j < AT_ONCE; ++j) move.to[slots[j]] = move.from[i + j];
    if (fits_in_cache) continue;
    for (int j = 0; j < AT_ONCE; ++j)
      __builtin_prefetch(move.to + rp_min(slots[j] + RP_SCATTER_PREFETCH, move.span.end));
  }
  for (; i < span.end; ++i) move.to[cursors[bucket_of(move.by, move.from[i])]++] = move.from[i];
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

static int64_t ranks_in(const task *goal, rp_span span) {
  return rp_count_below(goal->ranks, goal->rank_count, span.end) -
         rp_count_below(goal->ranks, goal->rank_count, span.begin);
}

static bool is_wanted(const task *goal, rp_span span) {
  return span.begin < span.end && (!goal->ranks || ranks_in(goal, span) > 0);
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

/* Spans of neighbouring small buckets, which wait for a lane of the sorting network each. */
typedef struct runs {
  const rp_workspace *space;
  rp_entry *from;
  int count;
  rp_span spans[RP_LANES];
} runs;

/* Returns a bit for each run that is left as it was. Its arrays stay off the recursion's stack. */
__attribute__((noinline)) static unsigned sort_in_lanes(const runs *waiting) {
  _Alignas(32) uint64_t keys[2 * RP_RUN_LENGTH * RP_LANES];
  _Alignas(32) uint32_t positions[(2 * RP_RUN_LENGTH + 1) * RP_LANES];
  rp_lanes lanes = {.key_bytes = sizeof *keys, .keys = keys, .positions = positions};
  const rp_entry *firsts[RP_LANES];
  for (int lane = 0; lane < RP_LANES; ++lane) {
    const rp_span run = waiting->spans[rp_min(lane, waiting->count - 1)];
    firsts[lane] = waiting->from + run.begin;
    lanes.lengths[lane] = (int32_t)(run.end - run.begin);
    lanes.length = (int32_t)rp_max(lanes.length, lanes.lengths[lane]);
  }
  for (int lane = 0; lane < RP_LANES; ++lane) {
    int64_t i = 0;
    for (; i < lanes.lengths[lane]; ++i) keys[i * RP_LANES + lane] = firsts[lane][i].key;
    for (; i < lanes.length; ++i) keys[i * RP_LANES + lane] = keys[lane];
  }

  const unsigned given_up = rp_sort_lanes(&lanes);
  for (int lane = 0; lane < waiting->count; ++lane) {
    if (given_up >> lane & 1) continue;
    const int64_t begin = waiting->spans[lane].begin, length = lanes.lengths[lane];
    rp_entry *to = waiting->space->entries + begin;
    const rp_entry *from = firsts[lane];
    if (from == to) from = memcpy(waiting->space->spare + begin, from, length * sizeof *from);
    for (int64_t i = 0; i < length; ++i) to[i] = from[positions[i * RP_LANES + lane]];
  }
  return given_up;
}

static void sort_runs(const task *goal, runs *waiting) {
  const unsigned given_up = waiting->count ? sort_in_lanes(waiting) : 0;
  for (int lane = 0; lane < waiting->count; ++lane) {
    if (given_up >> lane & 1) arrange(goal, waiting->from, waiting->spans[lane], 1);
  }
  waiting->count = 0;
}

static void add_run(const task *goal, runs *waiting, rp_span run) {
  if (!is_wanted(goal, run)) return;
  if (run.end - run.begin <= RP_LONGEST_TINY_RUN) {
    insertion_sort(waiting->from, goal->space->entries, run);
    return;
  }
  waiting->spans[waiting->count++] = run;
  if (waiting->count == RP_LANES) sort_runs(goal, waiting);
}

/* Cuts the buckets into runs of about one length, in a number that fills the lanes. A bucket that
 * is longer than that is arranged by itself. */
static void arrange_buckets_alone(const buckets *all) {
  const task *goal = all->goal;
  const int64_t end = all->ends[all->count - 1], count = end - all->begin;
  const int64_t run_count = RP_LANES * (1 + count / (RP_LANES * RP_RUN_LENGTH));
  const int64_t length = 1 + count / run_count;
  // Where few runs would hold a rank, it is quicker to follow only those buckets.
  const bool is_sparse = goal->ranks && ranks_in(goal, (rp_span){all->begin, end}) < run_count / 2;
  const int64_t small = is_sparse ? 0 : rp_max(length, RP_LONGEST_TINY_RUN);
  runs waiting = {.space = goal->space, .from = all->from};
  int64_t begin = all->begin, cut = begin + length;
  for (int64_t bucket = 0; bucket < all->count; ++bucket) {
    const rp_span span = bucket_span(all, bucket);
    if (span.end - span.begin > small) {
      add_run(goal, &waiting, (rp_span){begin, span.begin});
      arrange(goal, all->from, span, 1);
      begin = span.end;
      cut = begin + length;
    } else if (span.end >= cut) {
      add_run(goal, &waiting, (rp_span){begin, span.end});
      begin = span.end;
      cut += length * (1 + (span.end - cut) / length);
    }
  }
  add_run(goal, &waiting, (rp_span){begin, end});
  sort_runs(goal, &waiting);
}

/* Takes a span from whichever array it is in, and leaves the result in space->entries. */
static void arrange(const task *goal, rp_entry *from, rp_span span, int threads) {
  const rp_workspace *space = goal->space;
  const int64_t count = span.end - span.begin;
  if (!is_wanted(goal, span)) return;
  if (count <= RP_LONGEST_INSERTION_SORT) {
    insertion_sort(from, space->entries, span);
    return;
  }
  const bool are_few = count <= RP_FEW_ENTRIES;
  const digit by = leading_digit(range_of(from + span.begin, count),
                                 are_few ? count : count / RP_ENTRIES_PER_BUCKET);
  if (by.buckets == 1) {
    move_to_entries(goal, from, span);
    return;
  }

  threads = rp_threads_for(count, threads);
  rp_entry *to = from == space->entries ? space->spare : space->entries;
  int64_t ends[by.buckets];  // the digits of a recursion share 64 bits, which bounds the stack
  const bool two_digits_left = by.shift > 0 && by.shift <= rp_bit_width(by.buckets - 1);
  if (two_digits_left && count <= RP_ENTRIES_IN_CACHE && !goal->ranks) {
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
  } else if (are_few) {
    insertion_sort(to, space->entries, span);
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
