/* The batch's slots, laid end to end, are cut into one even share a thread:
 *
 *     nodes     |----- a -----|- b -|-------- c --------|
 *     shares    |--- 0 ---|---- 1 ----|-- 2 --|--- 3 ---|
 *
 * The share in which a node starts sums straight into its histogram. A share that starts inside a
 * node sums that part into a spare one, which is added afterwards. Nothing is locked, and a small
 * node costs no merge.
 *
 * A whole histogram is too large for the first-level cache, so a share takes its slots a block at a
 * time, and sums each block in passes over a few features. */
#include "tree/histogram.h"

enum { CELLS_WORTH_A_THREAD = 32768, BLOCK_SLOTS = 1024, PASS_FEATURES = 4, PREFETCH_SLOTS = 32 };

typedef struct column {
  int32_t first_entry, bins, missing;
} column;

typedef struct share {
  rowpart_sums *spare;
  int32_t spare_index; /* the histogram that `spare` is part of, or -1 */
} share;

static inline uint64_t lower(uint64_t a, uint64_t b) { return a < b ? a : b; }

/* Both sums in one register. Unsigned, so that they wrap around. */
typedef uint64_t sum_vector __attribute__((vector_size(16), aligned(8), may_alias));
typedef double real_vector __attribute__((vector_size(16)));

/* Slots that are summed together. Each is converted once, and then read once a pass. The rows and
 * their offsets run on past `count`, so that looking ahead needs no test. */
typedef struct block {
  int64_t count;
  uint32_t rows[BLOCK_SLOTS + PREFETCH_SLOTS];
  int64_t offsets[BLOCK_SLOTS + PREFETCH_SLOTS]; /* in bytes, into the matrix */
  sum_vector values[BLOCK_SLOTS];
} block;

/* rp_to_fixed() without its calls of llrint(), for the usual pair. Adding 1.5 * 2^52 rounds a
 * magnitude below 2^51 to nearest even, and leaves it in the low bits. */
static inline bool to_fixed_quickly(rowpart_pair pair, rp_factors factors, sum_vector *fixed) {
  const real_vector rounder = {0x1.8p52, 0x1.8p52};
  const real_vector scaled =
      (real_vector){pair.gradient, pair.hessian} * (real_vector){factors.gradient, factors.hessian};
  *fixed = (sum_vector)(scaled + rounder) - (sum_vector)rounder;
  return fabs(scaled[0]) + fabs(scaled[1]) < 0x1p51 && ((*fixed)[1] != 0 || pair.hessian == 0);
}

/* Fills the block from slot `begin` on, adds it to `total`, and returns the lowest flaw. */
static uint64_t load_block(const rp_histogram_job *job, int64_t row_bytes, rowpart_segment leaf,
                           uint32_t begin, uint32_t end, block *restrict slots,
                           sum_vector *restrict total) {
  const rp_row_source source = job->source;
  const int64_t count = slots->count = (int64_t)lower(end - begin, BLOCK_SLOTS);
  for (uint32_t i = 0; i < count; ++i) slots->rows[i] = rp_source_row(&source, leaf, begin + i);
  const uint32_t filler = rp_source_row(&source, leaf, begin);
  for (int64_t i = count; i < count + PREFETCH_SLOTS; ++i) {
    slots->rows[i] = filler;
    slots->offsets[i] = filler * row_bytes;
  }

  const rp_factors to_fixed = rp_factors_to_fixed(*job->batch.scale);
  const char *elements = job->matrix.elements;
  uint64_t flaw = RP_NO_FLAW;
  sum_vector sum = *total;
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t row = slots->rows[i];
    slots->offsets[i] = row * row_bytes;
    __builtin_prefetch(source.pairs + slots->rows[i + PREFETCH_SLOTS]);
    __builtin_prefetch(elements + slots->offsets[i], 0, 2);
    sum_vector value;
    if (__builtin_expect(!to_fixed_quickly(source.pairs[row], to_fixed, &value), 0)) {
      rowpart_sums sums;
      if (!rp_to_fixed(source.pairs[row], to_fixed, &sums)) flaw = lower(flaw, rp_pair_flaw(row));
      value = (sum_vector){sums.gradient, sums.hessian};
    }
    sum += slots->values[i] = value;
  }
  *total = sum;
  return flaw;
}

/* `width` bins of a row in one word, the first lowest. */
static inline __attribute__((always_inline)) uint64_t load_bins(const char *cells, int width,
                                                                int bin_bytes,
                                                                int64_t feature_stride) {
  uint64_t word = 0;
  if (feature_stride == 1 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) {
    memcpy(&word, cells, width * bin_bytes);
    return word;
  }
  for (int j = 0; j < width; ++j) {
    const void *cell = cells + j * feature_stride * bin_bytes;
    const uint64_t bin = bin_bytes == 1 ? *(const uint8_t *)cell : *(const uint16_t *)cell;
    word |= bin << 8 * bin_bytes * j;
  }
  return word;
}

/* One pass over the block, for `width` features from `first` on. Returns the lowest flaw. Inlined,
 * so that `width` and `bin_bytes` are constants and the columns stay in registers.
 *
 * Each row's bins are loaded a turn early. Where a processor will not run a load ahead of a store
 * whose address it does not know yet, every addition would otherwise wait for the one before. */
static inline __attribute__((always_inline)) uint64_t sum_pass(
    const rowpart_matrix *matrix, const column *columns, int32_t first, int width, int bin_bytes,
    int64_t feature_stride, const block *slots, sum_vector *histogram) {
  const char *elements = (const char *)matrix->elements + first * feature_stride * bin_bytes;
  sum_vector *entries[PASS_FEATURES];
  uint64_t bins[PASS_FEATURES];
  for (int j = 0; j < width; ++j) {
    entries[j] = histogram + columns[first + j].first_entry;
    __asm__("" : "+r"(entries[j]));  // or the compiler adds the two parts again for each row
    bins[j] = columns[first + j].bins;
  }

  uint64_t flaw = RP_NO_FLAW;
  uint64_t next = load_bins(elements + slots->offsets[0], width, bin_bytes, feature_stride);
  for (int64_t i = 0, count = slots->count; i < count; ++i) {
    const uint64_t word = next;
    next = load_bins(elements + slots->offsets[i + 1], width, bin_bytes, feature_stride);
    __builtin_prefetch(elements + slots->offsets[i + PREFETCH_SLOTS]);
    const sum_vector value = slots->values[i];
#pragma GCC unroll 4
    for (int j = 0; j < width; ++j) {
      const uint64_t bin = word >> 8 * bin_bytes * j & (bin_bytes == 1 ? UINT8_MAX : UINT16_MAX);
      if (__builtin_expect(bin < bins[j], 1)) {
        entries[j][bin] += value;
      } else if ((int32_t)bin != columns[first + j].missing) {
        flaw = lower(flaw, rp_bin_flaw(slots->rows[i], first + j));
      }
    }
  }
  return flaw;
}

static inline __attribute__((always_inline)) uint64_t sum_block(
    const rp_histogram_job *job, const column *columns, int bin_bytes, int64_t feature_stride,
    const block *slots, sum_vector *histogram) {
  const int32_t features = job->batch.layout.features;
  uint64_t flaw = RP_NO_FLAW;
  int32_t first = 0;
  for (; first + PASS_FEATURES <= features; first += PASS_FEATURES) {
    flaw = lower(flaw, sum_pass(&job->matrix, columns, first, PASS_FEATURES, bin_bytes,
                                feature_stride, slots, histogram));
  }
  for (; first < features; ++first) {
    flaw = lower(flaw, sum_pass(&job->matrix, columns, first, 1, bin_bytes, feature_stride, slots,
                                histogram));
  }
  return flaw;
}

/* Apart from its caller, whose variables would crowd the registers. */
static __attribute__((noinline)) uint64_t sum_any_block(const rp_histogram_job *job,
                                                        const column *columns, const block *slots,
                                                        sum_vector *histogram) {
  const int64_t stride = job->matrix.feature_stride;
  if (job->matrix.encoding == ROWPART_BINS_8) {
    return stride == 1 ? sum_block(job, columns, 1, 1, slots, histogram)
                       : sum_block(job, columns, 1, stride, slots, histogram);
  }
  return stride == 1 ? sum_block(job, columns, 2, 1, slots, histogram)
                     : sum_block(job, columns, 2, stride, slots, histogram);
}

/* Returns the lowest flaw. */
static uint64_t sum_slots(const rp_histogram_job *job, const column *columns, rowpart_segment leaf,
                          uint32_t begin, uint32_t end, block *slots, sum_vector *histogram) {
  const int bin_bytes = job->matrix.encoding == ROWPART_BINS_8 ? 1 : 2;

  uint64_t flaw = RP_NO_FLAW;
  for (; begin < end; begin += (uint32_t)slots->count) {
    flaw = lower(flaw, load_block(job, job->matrix.row_stride * bin_bytes, leaf, begin, end, slots,
                                  histogram));
    flaw = lower(flaw, sum_any_block(job, columns, slots, histogram));
  }
  // A missing code among the bins was summed like any other, to save the passes a test.
  for (const column *at = columns; at < columns + job->batch.layout.features; ++at) {
    if (0 <= at->missing && at->missing < at->bins) {
      histogram[at->first_entry + at->missing] = (sum_vector){0, 0};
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
  block slots;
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
    flaw = lower(flaw, sum_slots(job, columns, leaf, from, to, &slots, (sum_vector *)histogram));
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
