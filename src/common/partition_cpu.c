/* The k-th value and partition.
 *
 * With few ranks, a long row is never loaded whole. A sample brackets each rank between two keys,
 * and only the elements between those are collected; each group of a partition is then one more
 * search of the row. With many ranks, or a short row, all entries go through one radix select, and
 * a partition is a counting sort of them by group. */
#include "common/row_cpu.h"

enum { FEW_RANKS = 4, LONG_ROW = 2048, MOST_SAMPLES = 1 << 14, ELEMENTS_PER_SAMPLE = 16 };

typedef struct selection {
  const rp_partition_job *job;
  const rp_entry *rising_ranks; /* as keys */
} selection;

static bool is_worth_searching(const rp_partition_job *job, const rp_row *row) {
  return job->rank_count <= FEW_RANKS && row->length >= LONG_ROW;
}

/* ---- Finding the entries at the ranks ---- */

typedef struct tally {
  int64_t below, within;
} tally;

typedef struct collection {
  const rp_row *row;
  const rp_workspace *space;
  rp_key_range range;
  tally *tallies; /* of each part */
} collection;

static void collect_part(void *state, int64_t part, int worker) {
  (void)worker;
  const collection *task = state;
  const rp_span span = rp_part_of(task->row->length, part, task->space->parts);
  const rp_key_range lower = {0, task->range.low - 1};
  tally seen = {0, 0};
  for (int64_t begin = span.begin; begin < span.end; begin += RP_TILE) {
    const rp_span tile = rp_tile_at(begin, span.end);
    rp_entry *found = task->space->entries + span.begin + seen.within;
    const int64_t count = rp_find_in_tile(task->row, tile, task->range, found);
    rp_load_keys(task->row, found, count);
    seen.within += count;
    if (task->range.low > 0) seen.below += rp_count_in_tile(task->row, tile, lower);
  }
  task->tallies[part] = seen;
}

/* Leaves the entries within the range at the front of space->entries. */
static tally collect(const rp_row *row, const rp_workspace *space, rp_key_range range) {
  tally tallies[space->parts], total = {0, 0};
  rp_parallel_for(space->parts, space->parts, collect_part,
                  &(collection){row, space, range, tallies});
  for (int part = 0; part < space->parts; ++part) {
    const rp_entry *found = space->entries + rp_part_of(row->length, part, space->parts).begin;
    memmove(space->entries + total.within, found, tallies[part].within * sizeof *found);
    total.below += tallies[part].below;
    total.within += tallies[part].within;
  }
  return total;
}

static rp_entry search_for_rank(const rp_row *row, const rp_workspace *space, int64_t rank) {
  const int64_t samples = rp_min(row->length / ELEMENTS_PER_SAMPLE, MOST_SAMPLES);
  tally seen = collect(row, space, rp_bracket_rank(row, space, samples, rank));
  if (rank < seen.below || rank >= seen.below + seen.within)
    seen = collect(row, space, RP_ALL_KEYS);
  return rp_select_entry(space->entries, space->spare, seen.within, rank - seen.below);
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

enum { MOST_GROUPS = 2 * FEW_RANKS + 1 };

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

static void count_groups(void *state, int64_t part, int worker) {
  (void)worker;
  const group_search *search = state;
  const rp_span span = rp_part_of(search->row->length, part, search->parts);
  const int last = search->groups - 1;
  int64_t counts[MOST_GROUPS] = {0};
  for (int64_t begin = span.begin; begin < span.end; begin += RP_TILE) {
    const rp_span tile = rp_tile_at(begin, span.end);
    for (int group = 0; group < last; ++group) {
      counts[group] += rp_count_in_tile(search->row, tile, search->ranges[group]);
    }
  }
  counts[last] = span.end - span.begin;
  for (int group = 0; group < last; ++group) counts[last] -= counts[group];
  memcpy(search->slots + part * MOST_GROUPS, counts, sizeof counts);
}

static void write_groups(void *state, int64_t part, int worker) {
  (void)worker;
  const group_search *search = state;
  const rp_span span = rp_part_of(search->row->length, part, search->parts);
  int64_t slots[MOST_GROUPS];
  memcpy(slots, search->slots + part * MOST_GROUPS, sizeof slots);
  rp_entry found[RP_TILE];
  for (int64_t begin = span.begin; begin < span.end; begin += RP_TILE) {
    const rp_span tile = rp_tile_at(begin, span.end);
    for (int group = 0; group < search->groups; ++group) {
      const int64_t count = rp_find_in_tile(search->row, tile, search->ranges[group], found);
      rp_write_entries(search->row, found, count, slots[group]);
      slots[group] += count;
    }
  }
}

static void partition_by_search(const rp_row *row, const rp_workspace *space,
                                const rp_entry *pivots, int64_t pivot_count) {
  int64_t slots[space->parts * MOST_GROUPS];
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

/* Label 2i is for keys between pivot i and the one before, and 2i + 1 for keys equal to it. */
static void label_part(void *state, int64_t part, int worker) {
  (void)worker;
  const labelling task = *(const labelling *)state;
  const rp_span span = rp_part_of(task.row->length, part, task.space->parts);
  for (int64_t i = span.begin; i < span.end; ++i) {
    rp_entry *entry = task.space->entries + i;
    const int64_t below = rp_count_below(task.pivots, task.pivot_count, entry->key);
    const bool is_pivot = task.pivots[rp_min(below, task.pivot_count - 1)].key == entry->key;
    entry->key = 2 * below + is_pivot;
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
                               rp_arena *scratch, rp_row_function function) {
  rp_workspace ranks = {.parts = 1};
  ranks.entries = RP_TAKE(scratch, rp_entry, job->rank_count);
  ranks.spare = RP_TAKE(scratch, rp_entry, job->rank_count);
  if (scratch->base) {
    for (int64_t i = 0; i < job->rank_count; ++i) ranks.entries[i] = (rp_entry){job->ranks[i], i};
    rp_sort_entries(&ranks, job->rank_count);
  }
  const rp_rows *rows = &job->job.rows;
  rp_for_each_row(context, &job->job, rp_crew_for(context, rows), rows->length + job->rank_count,
                  scratch, function, &(selection){job, ranks.entries});
}

static rowpart_status kth_value(rowpart_context *context, const rp_partition_job *job,
                                rp_arena *scratch) {
  select_in_each_row(context, job, scratch, kth_value_row);
  return ROWPART_OK;
}

static rowpart_status partition(rowpart_context *context, const rp_partition_job *job,
                                rp_arena *scratch) {
  select_in_each_row(context, job, scratch, partition_row);
  return ROWPART_OK;
}

const rp_partition_backend rp_partition_cpu = {kth_value, partition};
