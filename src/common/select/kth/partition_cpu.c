/* The k-th value and partition.
 *
 * With few ranks, a long row is never loaded whole. A sample brackets each rank between two keys,
 * and only the elements between those are collected; each group of a partition is then one more
 * search of the row. With many ranks, or a short row, all entries go through one radix select, and
 * a partition is a counting sort of them by group. Several short rows go to short_rows_cpu.h. */
#include "common/select/kth/tuning.h"
#include "common/select/row_loop_cpu.h"
#include "common/select/tile_cpu.h"

enum { NOT_FOUND = -1 };

typedef struct selection {
  const rp_partition_job *job;
  const rp_entry *rising_ranks; /* as keys */
} selection;

static int64_t shortest_searched_row(const rp_partition_job *job) {
  return job->rank_count > RP_KTH_FEW_RANKS ? INT64_MAX : RP_KTH_LONG_ROW << (job->rank_count - 1);
}

static bool is_worth_searching(const rp_partition_job *job, const rp_row *row) {
  return row->length >= shortest_searched_row(job);
}

/* ---- Finding the entries at the ranks ---- */

/* The elements on a bracket's ends are only counted, since ties can put most of a row there. */
typedef struct key_counts {
  int64_t up_to_low, at_low, inside;
} key_counts;

typedef struct collection {
  const rp_row *row;
  const rp_workspace *space;
  rp_key_range bracket;
  key_counts *part_counts; /* of each part */
} collection;

static void collect_part(void *state, int64_t part, int thread) {
  (void)thread;
  const collection *task = state;
  const rp_span span = rp_part_of(task->row->length, part, task->space->parts);
  const uint64_t low = task->bracket.low, high = task->bracket.high;
  key_counts seen = {0};
  for (int64_t begin = span.begin; begin < span.end; begin += RP_TILE) {
    rp_tile tile;
    rp_read_tile(task->row, begin, span.end, &tile);
    seen.up_to_low += rp_count_in_tile(&tile, (rp_key_range){0, low});
    seen.at_low += rp_count_in_tile(&tile, (rp_key_range){low, low});
    if (low == high) continue;
    rp_entry *found = task->space->entries + span.begin + seen.inside;
    const int64_t count = rp_find_in_tile(&tile, (rp_key_range){low + 1, high - 1}, found);
    rp_load_keys(task->row, found, count);
    seen.inside += count;
  }
  task->part_counts[part] = seen;
}

/* Leaves the entries inside the bracket at the front of space->entries. */
static key_counts collect(const rp_row *row, const rp_workspace *space, rp_key_range bracket) {
  key_counts part_counts[RP_MAX_PARTS], total = {0};
  rp_parallel_for(space->parts, space->parts, collect_part,
                  &(collection){row, space, bracket, part_counts});
  for (int part = 0; part < space->parts; ++part) {
    const rp_entry *found = space->entries + rp_part_of(row->length, part, space->parts).begin;
    memmove(space->entries + total.inside, found, part_counts[part].inside * sizeof *found);
    total.up_to_low += part_counts[part].up_to_low;
    total.at_low += part_counts[part].at_low;
    total.inside += part_counts[part].inside;
  }
  return total;
}

/* The nth element with this key, counting from 0. */
static rp_entry find_tie(const rp_row *row, const rp_workspace *space, uint64_t key, int64_t nth) {
  for (int64_t begin = 0; nth >= 0 && begin < row->length; begin += RP_TILE) {
    rp_tile tile;
    rp_read_tile(row, begin, row->length, &tile);
    const int64_t count = rp_count_in_tile(&tile, (rp_key_range){key, key});
    if (nth < count) {
      rp_find_in_tile(&tile, (rp_key_range){key, key}, space->entries);
      return (rp_entry){key, space->entries[nth].position};
    }
    nth -= count;
  }
  return (rp_entry){key, NOT_FOUND};
}

static rp_entry find_in_bracket(const rp_row *row, const rp_workspace *space, rp_key_range bracket,
                                int64_t rank) {
  const key_counts seen = collect(row, space, bracket);
  rank -= seen.up_to_low;
  if (rank < 0) return find_tie(row, space, bracket.low, rank + seen.at_low);
  if (rank < seen.inside) return rp_select_entry(space->entries, space->spare, seen.inside, rank);
  if (bracket.low == bracket.high) return (rp_entry){bracket.high, NOT_FOUND};
  return find_tie(row, space, bracket.high, rank - seen.inside);
}

static rp_entry search_for_rank(const rp_row *row, const rp_workspace *space, int64_t rank) {
  const int64_t samples = rp_min(row->length / RP_KTH_ELEMENTS_PER_SAMPLE, RP_KTH_MOST_SAMPLES);
  const rp_entry entry =
      find_in_bracket(row, space, rp_bracket_rank(row, space, samples, rank), rank);
  return entry.position != NOT_FOUND ? entry : find_in_bracket(row, space, RP_ALL_KEYS, rank);
}

/* Returns the entry at each of the job's ranks, kept in the workspace beyond the row's length. */
static rp_entry *find_ranks(const selection *select, const rp_row *row, const rp_workspace *space) {
  const rp_partition_job *job = select->job;
  rp_entry *found = space->entries + row->length;
  if (is_worth_searching(job, row)) {
    for (int64_t i = 0; i < job->rank_count; ++i)
      found[i] = search_for_rank(row, space, job->ranks[i]);
    return found;
  }
  rp_load_row(row, space);
  rp_select_entries(space, row->length, select->rising_ranks, job->rank_count);
  for (int64_t i = 0; i < job->rank_count; ++i) found[i] = space->entries[job->ranks[i]];
  return found;
}

static void kth_value_row(const void *state, const rp_row *row, const rp_workspace *space) {
  const selection *select = state;
  rp_write_entries(row, find_ranks(select, row, space), select->job->rank_count, 0);
}

/* ---- A partition by searching the row for each group ---- */

enum { MOST_GROUPS = 2 * RP_KTH_FEW_RANKS + 1 };

typedef struct group_search {
  const rp_row *row;
  int parts, groups;
  rp_key_range ranges[MOST_GROUPS];
  int64_t *slots; /* MOST_GROUPS for each part: first its counts, then where it writes */
} group_search;

/* Leaves out the groups that no key could be in. */
static int list_groups(const rp_entry *pivots, int64_t pivot_count, rp_key_range *ranges) {
  int groups = 0;
  uint64_t next = 0;
  for (int64_t i = 0; i < pivot_count; ++i) {
    const uint64_t pivot = pivots[i].key;
    if (pivot > next) ranges[groups++] = (rp_key_range){next, pivot - 1};
    if (pivot >= next) ranges[groups++] = (rp_key_range){pivot, pivot};
    if (pivot == UINT64_MAX) return groups;
    next = pivot + 1;
  }
  ranges[groups++] = (rp_key_range){next, UINT64_MAX};
  return groups;
}

static void count_groups(void *state, int64_t part, int thread) {
  (void)thread;
  const group_search *search = state;
  const rp_span span = rp_part_of(search->row->length, part, search->parts);
  const int last = search->groups - 1;
  int64_t counts[MOST_GROUPS] = {0};
  for (int64_t begin = span.begin; begin < span.end; begin += RP_TILE) {
    rp_tile tile;
    rp_read_tile(search->row, begin, span.end, &tile);
    for (int group = 0; group < last; ++group) {
      counts[group] += rp_count_in_tile(&tile, search->ranges[group]);
    }
  }
  counts[last] = span.end - span.begin;
  for (int group = 0; group < last; ++group) counts[last] -= counts[group];
  memcpy(search->slots + part * MOST_GROUPS, counts, sizeof counts);
}

static void write_groups(void *state, int64_t part, int thread) {
  (void)thread;
  const group_search *search = state;
  const rp_span span = rp_part_of(search->row->length, part, search->parts);
  int64_t slots[MOST_GROUPS];
  memcpy(slots, search->slots + part * MOST_GROUPS, sizeof slots);
  for (int64_t begin = span.begin; begin < span.end; begin += RP_TILE) {
    rp_tile tile;
    rp_read_tile(search->row, begin, span.end, &tile);
    for (int group = 0; group < search->groups; ++group) {
      slots[group] += rp_write_from_tile(search->row, &tile, search->ranges[group], slots[group]);
    }
  }
}

static void partition_by_search(const rp_row *row, const rp_workspace *space,
                                const rp_entry *pivots, int64_t pivot_count) {
  int64_t slots[RP_MAX_PARTS * MOST_GROUPS];
  group_search search = {.row = row, .parts = space->parts, .slots = slots};
  search.groups = list_groups(pivots, pivot_count, search.ranges);
  rp_parallel_for(search.parts, search.parts, count_groups, &search);
  rp_counts_to_slots(slots, search.groups, search.parts, MOST_GROUPS, 0);
  rp_parallel_for(search.parts, search.parts, write_groups, &search);
}

/* ---- A partition by labelling each entry with its group ---- */

typedef struct labelling {
  const rp_row *row;
  const rp_workspace *space;
  const rp_entry *pivots;
  int64_t pivot_count;
} labelling;

/* Label 2i + 1 is for keys equal to pivot i, and 2i + 2 for those between it and the next. */
static void label_part(void *state, int64_t part, int thread) {
  (void)thread;
  const labelling task = *(const labelling *)state;
  const rp_span span = rp_part_of(task.row->length, part, task.space->parts);
  // Binary searches go in step, so that they do not wait for each other's reads.
  enum { AT_ONCE = 8 };
  for (int64_t first = span.begin; first < span.end; first += AT_ONCE) {
    rp_entry *entries = task.space->entries + first;
    const int64_t count = rp_min(AT_ONCE, span.end - first);
    uint64_t keys[AT_ONCE];
    int64_t last[AT_ONCE] = {0};  // the last pivot that is not above the key, or else the first
    for (int i = 0; i < AT_ONCE; ++i) keys[i] = entries[rp_min(i, count - 1)].key;
    for (int64_t left = task.pivot_count; left > 1; left -= left / 2) {
      for (int i = 0; i < AT_ONCE; ++i)
        last[i] += left / 2 & -(int64_t)(task.pivots[last[i] + left / 2].key <= keys[i]);
    }
    for (int i = 0; i < count; ++i) {
      const uint64_t pivot = task.pivots[last[i]].key;
      entries[i].key = 2 * last[i] + (pivot <= keys[i]) + (pivot < keys[i]);
    }
  }
}

static void partition_by_label(const rp_row *row, const rp_workspace *space, const rp_entry *pivots,
                               int64_t pivot_count) {
  rp_load_row(row, space);
  rp_parallel_for(space->parts, space->parts, label_part,
                  &(labelling){row, space, pivots, pivot_count});
  rp_sort_entries(space, row->length);
  rp_write_row(row, space, row->length);
}

static void partition_row(const void *state, const rp_row *row, const rp_workspace *space) {
  const selection *select = state;
  const rp_entry *pivots = find_ranks(select, row, space);
  if (is_worth_searching(select->job, row)) {
    partition_by_search(row, space, pivots, select->job->rank_count);
  } else {
    partition_by_label(row, space, pivots, select->job->rank_count);
  }
}

static void select_in_each_row(rowpart_context *context, const rp_partition_job *job,
                               rp_arena *scratch, bool partitions) {
  rp_workspace ranks = {.parts = 1};
  ranks.entries = RP_TAKE(scratch, rp_entry, job->rank_count);
  ranks.spare = RP_TAKE(scratch, rp_entry, job->rank_count);
  if (scratch->base) {
    for (int64_t i = 0; i < job->rank_count; ++i) ranks.entries[i] = (rp_entry){job->ranks[i], i};
    rp_sort_entries(&ranks, job->rank_count);
  }
  const rp_rows *rows = &job->job.rows;
  const bool has_many_pivots = partitions && job->rank_count > RP_KTH_MOST_PIVOTS_IN_NETWORK;
  const rp_row_task task = {
      .job = &job->job,
      .answer = {partitions ? RP_PARTITIONED : RP_AT_RANKS,
                 partitions ? rows->length : job->rank_count, job->ranks, job->rank_count},
      .threads = rp_plan_row_threads(context, rows, RP_MAX_PARTS),
      .longest_short_row = has_many_pivots ? 0 : shortest_searched_row(job) - 1,
      .function = partitions ? partition_row : kth_value_row,
      .state = &(selection){job, ranks.entries},
      .capacity = rows->length + job->rank_count};
  rp_for_each_row(context, &task, scratch);
}

static rowpart_status kth_value(rowpart_context *context, const rp_partition_job *job,
                                rp_arena *scratch) {
  select_in_each_row(context, job, scratch, false);
  return ROWPART_OK;
}

static rowpart_status partition(rowpart_context *context, const rp_partition_job *job,
                                rp_arena *scratch) {
  select_in_each_row(context, job, scratch, true);
  return ROWPART_OK;
}

const rp_partition_backend rp_partition_cpu = {kth_value, partition};
