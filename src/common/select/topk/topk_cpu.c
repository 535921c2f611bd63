/* Top-k in one read of the row, whichever algorithm is asked for.
 *
 * Elements that pass a threshold join a buffer of survivors. When that holds twice k, it is cut
 * back to the k best, and the worst of those sets a tighter threshold. A row that improves as it
 * goes would pass every time, so a long row's first threshold comes from a sample. In the rare
 * case that fewer than k pass that one, the row is read again without it. */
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

typedef struct search {
  const rp_row *row;
  const rp_workspace *space;
  int64_t k, capacity; /* of each part */
  uint64_t threshold;  /* the worst key that passes at first */
  int64_t *counts;     /* of each part's survivors */
} search;

static void search_part(void *state, int64_t part, int thread) {
  (void)thread;
  const search *row_search = state;
  const rp_row *row = row_search->row;
  const rp_span span = rp_part_of(row->length, part, row_search->space->parts);
  rp_entry *survivors = row_search->space->entries + part * row_search->capacity;
  rp_entry *spare = row_search->space->spare + part * row_search->capacity;
  const int64_t k = row_search->k;

  rp_key_range passing = {0, row_search->threshold};
  int64_t count = 0;
  for (int64_t begin = span.begin; begin < span.end;) {
    // Tiles start small, while the threshold still tightens quickly.
    const int64_t tile_length = RP_TOPK_FIRST_TILE + 2 * (begin - span.begin);
    rp_tile tile;
    rp_read_tile(row, begin, rp_min(begin + tile_length, span.end), &tile);
    const int64_t found = rp_find_in_tile(&tile, passing, survivors + count);
    rp_load_keys(row, survivors + count, found);
    count += found;
    begin = tile.span.end;
    if (count < 2 * k) continue;

    const uint64_t worst = cut(survivors, spare, count, k);
    count = k;
    if (worst == 0) break;
    passing.high = worst - 1;  // a later element loses a tie
  }
  row_search->counts[part] = count;
}

/* Leaves the survivors of all parts at the front of space->entries, and returns their number. */
static int64_t search_row(const rp_row *row, const rp_workspace *space, int64_t k,
                          uint64_t threshold) {
  int64_t counts[RP_MAX_PARTS], total = 0;
  const int64_t capacity = part_capacity(row->length, k, space->parts);
  search row_search = {row, space, k, capacity, threshold, counts};
  rp_parallel_for(space->parts, space->parts, search_part, &row_search);
  for (int part = 0; part < space->parts; ++part) {
    memmove(space->entries + total, space->entries + part * capacity,
            counts[part] * sizeof(rp_entry));
    total += counts[part];
  }
  return total;
}

static uint64_t first_threshold(const rp_row *row, const rp_workspace *space, int64_t k) {
  if (row->length < RP_TOPK_SHORTEST_SAMPLED_ROW) return UINT64_MAX;
  const int64_t samples = rp_min(
      rp_max(row->length / RP_TOPK_ELEMENTS_PER_SAMPLE, RP_TOPK_FEWEST_SAMPLES), k + RP_TILE);
  return rp_bracket_rank(row, space, samples, k - 1).high;
}

static void topk_row(const void *state, const rp_row *row, const rp_workspace *space) {
  const rp_topk_job *job = state;
  const int64_t k = rp_min(job->k, row->length);
  rp_write_padding(row, (rp_span){k, job->k});
  if (k == 0) return;

  int64_t count = search_row(row, space, k, first_threshold(row, space, k));
  if (count < k) count = search_row(row, space, k, UINT64_MAX);
  if (count > k) cut(space->entries, space->spare, count, k);
  if (job->sorted) rp_sort_entries(space, k);
  rp_write_row(row, space, k);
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
  const int64_t capacity = threads.parts * part_capacity(length, k, threads.parts);
  rp_for_each_row(context, &job->job, threads, capacity, scratch, topk_row, job);
  return ROWPART_OK;
}

const rp_topk_backend rp_topk_cpu = {topk};
