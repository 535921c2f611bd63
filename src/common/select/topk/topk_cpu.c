/* Top-k in one read of the row, whichever algorithm is asked for.
 *
 * Elements that pass a threshold join a buffer of survivors. When that holds twice k, it is cut
 * back to the k best, and the worst of those sets a tighter threshold. A row that improves as it
 * goes would pass every time, so a long row's first threshold comes from a sample. In the rare
 * case that fewer than k pass that one, the row is read again without it. */
#include "common/cpu/vectors_cpu.h"
#include "common/select/row_loop_cpu.h"
#include "common/select/tile_cpu.h"
#include "common/select/topk/tuning.h"

/* The survivors that one of `parts` can hold: up to twice k, and then all of one more tile. */
static int64_t part_capacity(int64_t length, int64_t k, int parts) {
  return rp_min(2 * k + RP_TILE, rp_part_of(length, 0, parts).end);
}

/* Keeps the k best, in their order, and returns the key of the worst. */
static uint64_t cut(rp_entry *survivors, rp_entry *spare, int64_t count, int64_t k) {
  const rp_entry worst = rp_select_entry(survivors, spare, count, k - 1);
  for (int64_t i = 0, kept = 0; i < count; ++i) {
    const rp_entry entry = survivors[i];
    survivors[kept] = entry;
    kept +=
        (entry.key < worst.key) | ((entry.key == worst.key) & (entry.position <= worst.position));
  }
  return worst.key;
}

/* One part's search of one row. */
typedef struct progress {
  rp_entry *survivors, *spare;
  int64_t count;
  rp_key_range passing;
} progress;

static bool can_pass(const progress *so_far) { return so_far->passing.low <= so_far->passing.high; }

RP_ALWAYS_INLINE void search_tile(const rp_row *row, rp_span span, int64_t k, progress *so_far) {
  rp_tile tile;
  rp_read_tile(row, span.begin, span.end, &tile);
  rp_entry *next = so_far->survivors + so_far->count;
  const int64_t found = rp_find_in_tile(&tile, so_far->passing, next);
  rp_load_keys(row, next, found);
  so_far->count += found;
  if (so_far->count < 2 * k) return;

  const uint64_t worst = cut(so_far->survivors, so_far->spare, so_far->count, k);
  so_far->count = k;
  // A later element loses a tie.
  so_far->passing = worst ? (rp_key_range){0, worst - 1} : (rp_key_range){1, 0};
}

/* Of several rows if they are strided: a tile of each in turn, while their lines are in cache. */
typedef struct search {
  const rp_row *rows;
  const rp_workspace *spaces;
  int row_count;
  int64_t k, capacity;         /* of each part */
  const uint64_t *thresholds;  /* the worst key of each row that passes at first */
  int64_t (*counts)[RP_LANES]; /* of each part's survivors in each row */
} search;

static void search_part(void *state, int64_t part, int thread) {
  (void)thread;
  const search *task = state;
  const rp_span span = rp_part_of(task->rows->length, part, task->spaces->parts);
  const int64_t first = part * task->capacity;
  progress rows[RP_LANES];
  for (int i = 0; i < task->row_count; ++i) {
    const rp_workspace *space = task->spaces + i;
    rows[i] = (progress){space->entries + first, space->spare + first, 0, {0, task->thresholds[i]}};
  }
  for (int64_t begin = span.begin; begin < span.end;) {
    // Tiles start small, while the threshold still tightens quickly.
    const int64_t length = rp_min(RP_TOPK_FIRST_TILE + 2 * (begin - span.begin), RP_TILE);
    const rp_span tile = {begin, rp_min(begin + length, span.end)};
    for (int i = 0; i < task->row_count; ++i) {
      if (can_pass(rows + i)) search_tile(task->rows + i, tile, task->k, rows + i);
    }
    begin = tile.end;
  }
  for (int i = 0; i < task->row_count; ++i) task->counts[part][i] = rows[i].count;
}

/* Leaves the survivors of all parts at the front of each space's entries, and counts them. */
RP_ALWAYS_INLINE void search_rows(const rp_row *rows, int row_count, const rp_workspace *spaces,
                                  int64_t k, const uint64_t *thresholds, int64_t *totals) {
  int64_t counts[RP_MAX_PARTS][RP_LANES];
  const int64_t capacity = part_capacity(rows->length, k, spaces->parts);
  rp_parallel_for(spaces->parts, spaces->parts, search_part,
                  &(search){rows, spaces, row_count, k, capacity, thresholds, counts});
  for (int i = 0; i < row_count; ++i) {
    rp_entry *entries = spaces[i].entries;
    totals[i] = counts[0][i];
    for (int part = 1; part < spaces->parts; ++part) {
      memmove(entries + totals[i], entries + part * capacity, counts[part][i] * sizeof *entries);
      totals[i] += counts[part][i];
    }
  }
}

static bool is_worth_sampling(const rp_row *row) {
  if (row->length >= RP_TOPK_SHORTEST_SAMPLED_ROW) return true;
  if (row->length < RP_TOPK_SHORTEST_SAMPLED_IMPROVING_ROW) return false;
  uint64_t previous = UINT64_MAX;
  for (int64_t i = 0; i < RP_TOPK_TREND_POINTS; ++i) {
    rp_entry point = {.position = i * (row->length / RP_TOPK_TREND_POINTS)};
    rp_load_keys(row, &point, 1);
    if (point.key >= previous) return false;
    previous = point.key;
  }
  return true;
}

static uint64_t first_threshold(const rp_row *row, const rp_workspace *space, int64_t k) {
  if (!is_worth_sampling(row)) return UINT64_MAX;
  const int64_t samples = rp_min(
      rp_max(row->length / RP_TOPK_ELEMENTS_PER_SAMPLE, RP_TOPK_FEWEST_SAMPLES), k + RP_TILE);
  return rp_bracket_rank(row, space, samples, k - 1).high;
}

static void topk_rows(const void *state, const rp_row *rows, int row_count,
                      const rp_workspace *spaces) {
  const rp_topk_job *job = state;
  const int64_t k = rp_min(job->k, rows->length);
  if (k < job->k) rp_write_padding(rows, (rp_span){k, job->k});  // ragged rows come alone
  if (k == 0) return;

  uint64_t thresholds[RP_LANES] = {0};
  int64_t counts[RP_LANES];
  for (int i = 0; i < row_count; ++i) thresholds[i] = first_threshold(rows + i, spaces + i, k);
  search_rows(rows, row_count, spaces, k, thresholds, counts);
  for (int i = 0; i < row_count; ++i) {
    const rp_workspace *space = spaces + i;
    if (counts[i] < k) search_rows(rows + i, 1, space, k, &(uint64_t){UINT64_MAX}, counts + i);
    if (counts[i] > k) cut(space->entries, space->spare, counts[i], k);
    if (job->sorted) rp_sort_entries(space, k);
    rp_write_row(rows + i, space, k);
  }
}

static void topk_row(const void *state, const rp_row *row, const rp_workspace *space) {
  topk_rows(state, row, 1, space);
}

/* Few enough that their memory stays under a twentieth of the row's, as promised for small k. */
static int most_parts(const rp_job *job, int64_t k) {
  const int64_t capacity =
      part_capacity(job->rows.length, rp_min(k, ROWPART_BLOCK_SELECT_MAX_K), 1);
  const int64_t bytes_each =
      2 * capacity * (int64_t)sizeof(rp_entry) + RP_MAX_BUCKETS * (int64_t)sizeof(int64_t);
  return (int)rp_min(job->rows.length * job->input.bytes / (21 * bytes_each), RP_MAX_PARTS);
}

static rowpart_status topk(rowpart_context *context, const rp_topk_job *job, rp_arena *scratch) {
  const int64_t length = job->job.rows.length, k = rp_min(job->k, length);
  const rp_row_threads threads =
      rp_plan_row_threads(context, &job->job.rows, most_parts(&job->job, k));
  const rp_row_task task = {
      .job = &job->job,
      .answer = {.kind = job->sorted ? RP_FIRST_IN_ORDER : RP_FIRST_BY_POSITION, .length = job->k},
      .threads = threads,
      .longest_short_row = (RP_TOPK_SHORT_ROW + RP_TOPK_SHORT_ROW_PER_K * k) /
                           (rp_has_avx2() ? 1 : RP_TOPK_SLOWDOWN_WITHOUT_AVX2),
      .function = topk_row,
      .in_turns = length > RP_TOPK_MOST_STAGED_ROW_BYTES / job->job.input.bytes ? topk_rows : NULL,
      .state = job,
      .capacity = threads.parts * part_capacity(length, k, threads.parts)};
  rp_for_each_row(context, &task, scratch);
  return ROWPART_OK;
}

const rp_topk_backend rp_topk_cpu = {topk};
