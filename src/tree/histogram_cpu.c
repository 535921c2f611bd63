/* The batch's slots, laid end to end, are cut into one even share a thread:
 *
 *     nodes     |----- a -----|- b -|-------- c --------|
 *     shares    |--- 0 ---|---- 1 ----|-- 2 --|--- 3 ---|
 *
 * The share in which a node starts sums straight into its histogram. A share that starts inside a
 * node sums that part into a spare one, which is added afterwards. Nothing is locked, and a small
 * node costs no merge. */
#include "tree/histogram.h"

enum { CELLS_WORTH_A_THREAD = 32768, PREFETCH_SLOTS = 16 };

typedef struct column {
  int32_t first_entry, bins, missing;
} column;

typedef struct share {
  rowpart_sums *spare;
  int32_t spare_index; /* the histogram that `spare` is part of, or -1 */
} share;

static inline uint64_t lower(uint64_t a, uint64_t b) { return a < b ? a : b; }

/* Returns the lowest flaw. Inlined, so that `bin_bytes` is a constant in the inner loop. */
static inline __attribute__((always_inline)) uint64_t sum_slots(const rp_histogram_job *job,
                                                                const column *columns,
                                                                int bin_bytes, rowpart_segment leaf,
                                                                uint32_t begin, uint32_t end,
                                                                rowpart_sums *restrict histogram) {
  const rp_factors to_fixed = rp_factors_to_fixed(*job->batch.scale);
  const char *elements = job->matrix.elements;
  const int64_t row_bytes = job->matrix.row_stride * bin_bytes;
  const int64_t feature_bytes = job->matrix.feature_stride * bin_bytes;
  const int32_t features = job->batch.layout.features;
  uint64_t flaw = RP_NO_FLAW;

  for (uint32_t slot = begin; slot < end; ++slot) {
    if (end - slot > PREFETCH_SLOTS) {
      const uint32_t later = rp_source_row(&job->source, leaf, slot + PREFETCH_SLOTS);
      __builtin_prefetch(elements + later * row_bytes);
      __builtin_prefetch(job->source.pairs + later);
    }
    const uint32_t row = rp_source_row(&job->source, leaf, slot);
    rowpart_sums value;
    if (!rp_to_fixed(job->source.pairs[row], to_fixed, &value)) {
      flaw = lower(flaw, rp_pair_flaw(row));
    }
    histogram[0] = rp_plus(histogram[0], value);

    for (int32_t feature = 0; feature < features; ++feature) {
      const void *cell = elements + row * row_bytes + feature * feature_bytes;
      const int32_t bin = bin_bytes == 1 ? *(const uint8_t *)cell : *(const uint16_t *)cell;
      if (bin == columns[feature].missing) continue;
      if (bin < columns[feature].bins) {
        rowpart_sums *sums = &histogram[columns[feature].first_entry + bin];
        *sums = rp_plus(*sums, value);
      } else {
        flaw = lower(flaw, rp_bin_flaw(row, feature));
      }
    }
  }
  return flaw;
}

/* Sums the batch's slots from `begin` up to `end`, and returns the lowest flaw. */
static uint64_t sum_share(const rp_histogram_job *job, const column *columns, int64_t begin,
                          int64_t end, share *mine) {
  const rp_histograms *batch = &job->batch;
  uint64_t flaw = RP_NO_FLAW;
  mine->spare_index = -1;
  int64_t start = 0;
  for (int32_t index = 0; start < end; start += rp_slot_count(job, index++)) {
    const uint32_t to = (uint32_t)lower(end - start, rp_slot_count(job, index));
    const uint32_t from = begin > start ? (uint32_t)lower(begin - start, to) : 0;
    if (from == to) continue;

    rowpart_sums *histogram = rp_histogram_at(batch, index);
    if (from > 0) {
      histogram = memset(mine->spare, 0, batch->layout.entries * sizeof *histogram);
      mine->spare_index = index;
    }
    const rowpart_segment leaf = job->source.tree.segments[rp_node_of(batch, index)];
    flaw = lower(flaw, job->matrix.encoding == ROWPART_BINS_8
                           ? sum_slots(job, columns, 1, leaf, from, to, histogram)
                           : sum_slots(job, columns, 2, leaf, from, to, histogram));
  }
  return flaw;
}

static void sum_batch(const rp_histogram_job *job, const column *columns, share *shares,
                      int threads) {
  const rp_histograms *batch = &job->batch;
  const int32_t entries = batch->layout.entries;
  int64_t slots = 0;
  for (int32_t index = 0; index < batch->count; ++index) slots += rp_slot_count(job, index);
  const double worth = 1 + (double)slots * batch->layout.features / CELLS_WORTH_A_THREAD;
  const int share_count = worth < threads ? (int)worth : threads;
  const int64_t share_slots = (slots + share_count - 1) / share_count;

  uint64_t flaw = RP_NO_FLAW;
#pragma omp parallel num_threads(threads) if (share_count > 1)
  {
#pragma omp for
    for (int32_t index = 0; index < batch->count; ++index) {
      if (rp_is_skipped(batch, index)) continue;
      memset(rp_histogram_at(batch, index), 0, entries * sizeof(rowpart_sums));
    }
#pragma omp for reduction(min : flaw)
    for (int i = 0; i < share_count; ++i) {
      const int64_t begin = i * share_slots, end = (int64_t)lower(begin + share_slots, slots);
      flaw = lower(flaw, sum_share(job, columns, begin, end, &shares[i]));
    }
#pragma omp for
    for (int32_t entry = 0; entry < entries; ++entry) {
      for (int i = 1; i < share_count; ++i) {
        if (shares[i].spare_index < 0) continue;
        rowpart_sums *sums = rp_histogram_at(batch, shares[i].spare_index) + entry;
        *sums = rp_plus(*sums, shares[i].spare[entry]);
      }
    }
  }
  rp_judge_flaw(job, flaw);
}

static rowpart_status build(rowpart_context *context, const rp_histogram_job *job,
                            rp_arena *scratch) {
  const rp_layout *layout = &job->batch.layout;
  column *columns = RP_TAKE(scratch, column, layout->features);
  share *shares = RP_TAKE(scratch, share, context->threads);
  rowpart_sums *spares =
      RP_TAKE(scratch, rowpart_sums, (int64_t)context->threads * layout->entries);
  if (!scratch->base) return ROWPART_OK;

  int32_t first_bad = 0;
  while (first_bad < job->batch.count && !rp_has_bad_node(job, first_bad)) ++first_bad;
  if (!rp_judge_nodes(job, first_bad)) return ROWPART_OK;

  for (int32_t feature = 0; feature < layout->features; ++feature) {
    columns[feature] = (column){layout->first_entry[feature], rp_bin_count(layout, feature),
                                rp_missing_code(&job->matrix, feature)};
  }
  for (int64_t i = 0; i < context->threads; ++i) shares[i].spare = spares + i * layout->entries;
  sum_batch(job, columns, shares, context->threads);
  return ROWPART_OK;
}

const rp_histogram_backend rp_histogram_cpu = {build};
