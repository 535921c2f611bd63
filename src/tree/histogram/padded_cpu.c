/* A whole histogram is too large for the first-level cache. So the slots are taken a *block* at a
 * time, and each block is summed in *passes* over four features, whose bins do fit. Before that,
 * the block's bins are checked and clamped as vectors, a *group* of eight features at once, which
 * leaves a pass nothing to do but add. A pass needs no main memory, so it prefetches the next
 * block's rows. */
#include "tree/histogram/padded_cpu.h"

#include "common/cpu/threads_cpu.h"

enum { BLOCK_SLOTS = 1024, GROUP_FEATURES = 8, PASS_FEATURES = 4, PREFETCH_SLOTS = 32 };

/* A pass prefetches one row of the next block each time that it has added this many slots. */
enum { SLOTS_PER_PREFETCH = 4 };

/* Both sums in one register. Unsigned, so that they wrap around. */
typedef uint64_t sum_vector __attribute__((vector_size(16), may_alias));
typedef double real_vector __attribute__((vector_size(16)));

/* The rows run on past `count`, so that looking ahead needs no test. So do a block's offsets. */
typedef struct row_list {
  int64_t count;
  uint32_t rows[BLOCK_SLOTS + PREFETCH_SLOTS];
} row_list;

/* Slots that are summed together. Each is converted once, and then read once a pass. */
typedef struct block {
  const row_list *own;
  const uint32_t *unfetched, *next_end; /* among the next block's rows */
  int64_t row_bytes;
  int64_t offsets[BLOCK_SLOTS + PREFETCH_SLOTS]; /* in bytes, into the matrix */
  sum_vector values[BLOCK_SLOTS];
  uint16_t bins[BLOCK_SLOTS][GROUP_FEATURES]; /* of the current group, clamped */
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

static void list_rows(rp_row_source source, rowpart_segment leaf, uint32_t begin, uint32_t end,
                      row_list *list) {
  const int64_t count = list->count = (int64_t)rp_lower(end - begin, BLOCK_SLOTS);
  for (uint32_t i = 0; i < count; ++i) list->rows[i] = rp_source_row(&source, leaf, begin + i);
  for (int i = 0; count && i < PREFETCH_SLOTS; ++i) list->rows[count + i] = list->rows[0];
}

/* Fills in the block's offsets and values, adds it to `total`, and returns the first data error. */
static uint64_t load_block(const rp_histogram_job *job, block *restrict slots,
                           sum_vector *restrict total) {
  const rp_row_source source = job->source;
  const uint32_t *rows = slots->own->rows;
  const int64_t count = slots->own->count, row_bytes = slots->row_bytes;
  for (int64_t i = count; i < count + PREFETCH_SLOTS; ++i) slots->offsets[i] = rows[i] * row_bytes;

  const rp_factors to_fixed = rp_factors_to_fixed(*job->batch.scale);
  const char *elements = job->matrix.elements;
  uint64_t error = RP_NO_DATA_ERROR;
  sum_vector sum = *total;
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t row = rows[i];
    slots->offsets[i] = row * row_bytes;
    __builtin_prefetch(source.pairs + rows[i + PREFETCH_SLOTS]);
    __builtin_prefetch(elements + slots->offsets[i], 0, 2);
    sum_vector value;
    if (__builtin_expect(!to_fixed_quickly(source.pairs[row], to_fixed, &value), 0)) {
      rowpart_sums sums;
      if (!rp_to_fixed(source.pairs[row], to_fixed, &sums))
        error = rp_lower(error, rp_pair_error(row));
      value = (sum_vector){sums.gradient, sums.hessian};
    }
    sum += slots->values[i] = value;
  }
  *total = sum;
  return error;
}

typedef uint16_t bin_vector __attribute__((vector_size(2 * GROUP_FEATURES)));
typedef uint8_t byte_vector __attribute__((vector_size(GROUP_FEATURES)));
typedef uint64_t word_vector __attribute__((vector_size(2 * GROUP_FEATURES)));

/* Neighbouring features, a lane each. Lanes past `width` hold bin 0, which is always legal. */
typedef struct group {
  int32_t first, width;
  bin_vector last_bin;
  bin_vector missing;  /* or the last bin, if no 16-bit code means missing */
  bool needs_no_clamp; /* every code that can occur is legal, and is its own padded bin */
} group;

static group group_from(const rp_histogram_job *job, int32_t first) {
  const int32_t codes = job->matrix.encoding == ROWPART_BINS_8 ? 1 << 8 : 1 << 16;
  group features = {.first = first,
                    .width = (int32_t)rp_lower(job->batch.layout.features - first, GROUP_FEATURES),
                    .needs_no_clamp = true};
  for (int lane = 0; lane < features.width; ++lane) {
    const int32_t bins = rp_bin_count(&job->batch.layout, first + lane);
    const int32_t missing = rp_missing_code(&job->matrix, first + lane);
    features.last_bin[lane] = (uint16_t)(bins - 1);
    features.missing[lane] = missing < 0 ? features.last_bin[lane] : (uint16_t)missing;
    const bool is_legal = job->rows_are_checked || bins + (missing == bins) >= codes;
    features.needs_no_clamp &= is_legal && missing <= bins;
  }
  return features;
}

static inline __attribute__((always_inline)) bin_vector load_bins(const char *cells, int width,
                                                                  int bin_bytes, int64_t stride) {
  if (stride == 1 && bin_bytes == 1) {
    byte_vector bytes = {0};
    memcpy(&bytes, cells, width);
    return __builtin_convertvector(bytes, bin_vector);
  }
  bin_vector bins = {0};
  for (int lane = 0; lane < width; ++lane) {
    const void *cell = cells + lane * stride * bin_bytes;
    bins[lane] = bin_bytes == 1 ? *(const uint8_t *)cell : *(const uint16_t *)cell;
  }
  return bins;
}

static inline bin_vector is_bad_bin(const group *features, bin_vector bins) {
  return (bin_vector)((bins > features->last_bin) & (bins != features->missing));
}

/* Fills in the block's bins; false if one is bad. Inlined, so that the sizes are constants. */
static inline __attribute__((always_inline)) bool clamp_bins(const char *elements, group features,
                                                             int width, int bin_bytes,
                                                             int64_t stride, block *slots) {
  bin_vector bad_lanes = {0};
  for (int64_t i = 0, count = slots->own->count; i < count; ++i) {
    __builtin_prefetch(elements + slots->offsets[i + PREFETCH_SLOTS]);
    bin_vector bins = load_bins(elements + slots->offsets[i], width, bin_bytes, stride);
    if (!features.needs_no_clamp) {
      bad_lanes |= is_bad_bin(&features, bins);
      const bin_vector is_bin = (bin_vector)(bins <= features.last_bin);
      bins = (bins & is_bin) | ((features.last_bin + 1) & ~is_bin);
    }
    if (bin_bytes == 1) bins *= 2;
    memcpy(slots->bins[i], &bins, sizeof bins);
  }
  return !(((word_vector)bad_lanes)[0] | ((word_vector)bad_lanes)[1]);
}

static uint64_t first_error(const char *elements, const group *features, int bin_bytes,
                            int64_t stride, const block *slots) {
  uint64_t error = RP_NO_DATA_ERROR;
  for (int64_t i = 0; i < slots->own->count; ++i) {
    const bin_vector bad_lanes = is_bad_bin(
        features, load_bins(elements + slots->offsets[i], features->width, bin_bytes, stride));
    for (int lane = 0; lane < features->width; ++lane) {
      if (bad_lanes[lane])
        error = rp_lower(error, rp_bin_error(slots->own->rows[i], features->first + lane));
    }
  }
  return error;
}

/* An address can scale an index by 8 but not by 16, so 8-bit bins come doubled. */
static inline __attribute__((always_inline)) void add_slot(uint64_t *const *entries, int width,
                                                           int bin_bytes, const uint16_t *bins,
                                                           sum_vector value) {
  size_t words[PASS_FEATURES];
  for (int j = 0; j < width; ++j) words[j] = bins[j] * (size_t)bin_bytes;
  for (int j = 0; j < width; ++j) *(sum_vector *)(entries[j] + words[j]) += value;
}

/* One pass over the block, for `width` features from `first` on. */
static inline __attribute__((always_inline)) void sum_pass(const rp_histogram_job *job,
                                                           int32_t first, int width, int bin_bytes,
                                                           block *slots, sum_vector *padded) {
  uint64_t *entries[PASS_FEATURES];
  for (int j = 0; j < width; ++j) {
    entries[j] = (uint64_t *)(padded + rp_first_padded_entry(&job->batch.layout, first + j));
    __asm__("" : "+r"(entries[j]));  // or the compiler adds the two parts again for each row
  }
  const int lane = first % GROUP_FEATURES;
  const int64_t count = slots->own->count;
  int64_t i = 0;
  const uint32_t *row = slots->unfetched;
  for (; row < slots->next_end && i + SLOTS_PER_PREFETCH <= count; ++row) {
    __builtin_prefetch(job->source.pairs + *row, 0, 2);
    __builtin_prefetch((const char *)job->matrix.elements + *row * slots->row_bytes, 0, 2);
#pragma GCC unroll SLOTS_PER_PREFETCH
    for (int k = 0; k < SLOTS_PER_PREFETCH; ++k, ++i)
      add_slot(entries, width, bin_bytes, &slots->bins[i][lane], slots->values[i]);
  }
  slots->unfetched = row;
#pragma GCC unroll 2
  for (; i < count; ++i)
    add_slot(entries, width, bin_bytes, &slots->bins[i][lane], slots->values[i]);
}

/* Returns the first data error. */
static inline __attribute__((always_inline)) uint64_t sum_group(const rp_histogram_job *job,
                                                                int32_t first, int bin_bytes,
                                                                block *slots, sum_vector *padded) {
  const group features = group_from(job, first);
  const int64_t stride = job->matrix.feature_stride;
  const char *elements = (const char *)job->matrix.elements + first * stride * bin_bytes;
  const bool is_valid =
      stride == 1 && features.width == GROUP_FEATURES
          ? clamp_bins(elements, features, GROUP_FEATURES, bin_bytes, 1, slots)
      : stride == 1 && features.width == PASS_FEATURES
          ? clamp_bins(elements, features, PASS_FEATURES, bin_bytes, 1, slots)
          : clamp_bins(elements, features, features.width, bin_bytes, stride, slots);

  const int32_t end = first + features.width;
  for (; first + PASS_FEATURES <= end; first += PASS_FEATURES)
    sum_pass(job, first, PASS_FEATURES, bin_bytes, slots, padded);
  for (; first < end; ++first) sum_pass(job, first, 1, bin_bytes, slots, padded);
  return is_valid ? RP_NO_DATA_ERROR : first_error(elements, &features, bin_bytes, stride, slots);
}

uint64_t rp_sum_padded(const rp_histogram_job *job, rowpart_segment leaf, uint32_t begin,
                       uint32_t end, rowpart_sums *padded) {
  const rp_layout *layout = &job->batch.layout;
  const int bin_bytes = job->matrix.encoding == ROWPART_BINS_8 ? 1 : 2;
  sum_vector *sums = memset(padded, 0, rp_padded_entries(layout) * sizeof *padded);
  row_list lists[2];
  list_rows(job->source, leaf, begin, end, &lists[0]);
  block slots;
  slots.row_bytes = job->matrix.row_stride * bin_bytes;
  uint64_t error = RP_NO_DATA_ERROR;
  for (int turn = 0; lists[turn].count; turn ^= 1) {
    row_list *next = &lists[!turn];
    slots.own = &lists[turn];
    begin += (uint32_t)slots.own->count;
    list_rows(job->source, leaf, begin, end, next);
    slots.unfetched = next->rows;
    slots.next_end = next->rows + next->count;
    error = rp_lower(error, load_block(job, &slots, sums));
    for (int32_t first = 0; first < layout->features; first += GROUP_FEATURES) {
      error = rp_lower(error, bin_bytes == 1 ? sum_group(job, first, 1, &slots, sums)
                                             : sum_group(job, first, 2, &slots, sums));
    }
  }
  // A missing code among the bins was summed like any other.
  for (int32_t feature = 0; feature < layout->features; ++feature) {
    const int32_t missing = rp_missing_code(&job->matrix, feature);
    if (0 <= missing && missing < rp_bin_count(layout, feature)) {
      sums[rp_first_padded_entry(layout, feature) + missing] = (sum_vector){0, 0};
    }
  }
  return error;
}
