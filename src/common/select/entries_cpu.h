/* What the CPU selects and sorts: keys of any width, widened, beside their positions. Arrays of
 * entries start out by rising position, and every step is stable, so ties need no further care. */
#ifndef RP_COMMON_ENTRIES_CPU_H
#define RP_COMMON_ENTRIES_CPU_H

#include "common/array/row_threads_cpu.h"

typedef struct rp_entry {
  uint64_t key;
  int64_t position;
} rp_entry;

/* The keys from `low` to `high`, both included. */
typedef struct rp_key_range {
  uint64_t low, high;
} rp_key_range;

#define RP_ALL_KEYS ((rp_key_range){0, UINT64_MAX})

enum { RP_DIGIT_BITS = 11, RP_MAX_BUCKETS = 1 << RP_DIGIT_BITS };

/* The memory and the threads for one row. */
typedef struct rp_workspace {
  int parts;
  rp_entry *entries, *spare; /* of one size */
  int64_t *counts;           /* RP_MAX_BUCKETS for each part, if there are several */
} rp_workspace;

/* Sorts the first `count` entries by key. */
void rp_sort_entries(const rp_workspace *space, int64_t count);

/* Puts the entry that a sort would at each of some ranks, and garbage elsewhere. The ranks are the
 * keys of `ranks`, in rising order. */
void rp_select_entries(const rp_workspace *space, int64_t count, const rp_entry *ranks,
                       int64_t rank_count);

/* The entry that a sort would put at `rank`. Leaves `entries` as they are. */
rp_entry rp_select_entry(const rp_entry *entries, rp_entry *spare, int64_t count, int64_t rank);

/* How many of some sorted entries have a key below `key`. */
static inline int64_t rp_count_below(const rp_entry *sorted, int64_t count, uint64_t key) {
  int64_t below = 0;
  for (; count > 1; count -= count / 2)
    below += sorted[below + count / 2].key < key ? count / 2 : 0;
  return below + (count == 1 && sorted[below].key < key);
}

#endif
