/* Summing a group of features for every slot of a block. A whole histogram is too large for the
 * first-level cache, so a *pass* over the block takes four features, whose bins do fit. Before
 * that, the group's bins are checked and clamped as vectors, which leaves a pass nothing to do but
 * add. A pass needs no main memory, so it prefetches the next block's rows. */
#include "tree/histogram/block_cpu.h"

enum { PASS_FEATURES = 4 };

/* A pass prefetches one row of the next block each time that it has added this many slots. */
enum { SLOTS_PER_PREFETCH = 4 };

typedef uint8_t byte_vector __attribute__((vector_size(RP_GROUP_FEATURES)));
typedef uint64_t word_vector __attribute__((vector_size(2 * RP_GROUP_FEATURES)));

/* `places` are those of the group's features in a row. */
RP_ALWAYS_INLINE rp_bin_vector load_bins(const char *row, const int64_t *places, int bin_bytes,
                                         bool is_one_load) {
  rp_bin_vector bins;
  if (!is_one_load) {
    for (int lane = 0; lane < RP_GROUP_FEATURES; ++lane)
      bins[lane] = (uint16_t)rp_bin_at(row, places[lane], bin_bytes);
  } else if (bin_bytes == 1) {
    byte_vector bytes;
    memcpy(&bytes, row + places[0], sizeof bytes);
    bins = __builtin_convertvector(bytes, rp_bin_vector);
  } else {
    memcpy(&bins, row + 2 * places[0], sizeof bins);
  }
  return bins;
}

static inline rp_bin_vector is_bad_bin(const rp_group *group, rp_bin_vector bins) {
  return (rp_bin_vector)((bins > group->last_bin) & (bins != group->missing));
}

/* Fills in the block's bins; false if one is bad. */
RP_ALWAYS_INLINE bool clamp_bins(const char *elements, rp_group group, const int64_t *places,
                                 int bin_bytes, bool is_one_load, rp_block *restrict slots) {
  rp_bin_vector bad_lanes = {0};
  for (int64_t i = 0, count = slots->own->count; i < count; ++i) {
    __builtin_prefetch(elements + slots->offsets[i + RP_PREFETCH_SLOTS] + places[0] * bin_bytes);
    rp_bin_vector bins = load_bins(elements + slots->offsets[i], places, bin_bytes, is_one_load);
    if (!group.needs_no_clamp) {
      bad_lanes |= is_bad_bin(&group, bins);
      const rp_bin_vector is_bin = (rp_bin_vector)(bins <= group.last_bin);
      bins = (bins & is_bin) | ((group.last_bin + 1) & ~is_bin);
    }
    if (bin_bytes == 1) bins *= 2;
    memcpy(slots->bins[i], &bins, sizeof bins);
  }
  return !(((word_vector)bad_lanes)[0] | ((word_vector)bad_lanes)[1]);
}

static uint64_t first_error(const char *elements, const rp_group *group, const int64_t *places,
                            int bin_bytes, const rp_block *slots) {
  uint64_t error = RP_NO_DATA_ERROR;
  for (int64_t i = 0; i < slots->own->count; ++i) {
    const rp_bin_vector bad_lanes =
        is_bad_bin(group, load_bins(elements + slots->offsets[i], places, bin_bytes, false));
    for (int lane = 0; lane < RP_GROUP_FEATURES; ++lane) {
      if (bad_lanes[lane])
        error = rp_lower(error, rp_bin_error(slots->own->rows[i], group->features[lane]));
    }
  }
  return error;
}

/* An address can scale an index by 8 but not by 16, so 8-bit bins come doubled. */
RP_ALWAYS_INLINE void add_slot(uint64_t *const *entries, int width, int bin_bytes,
                               const uint16_t *bins, rp_sum_vector value) {
  size_t words[PASS_FEATURES];
  for (int j = 0; j < width; ++j) words[j] = bins[j] * (size_t)bin_bytes;
  for (int j = 0; j < width; ++j) *(rp_sum_vector *)(entries[j] + words[j]) += value;
}

/* One pass over the block, for `width` of the group's lanes from `lane` on. */
RP_ALWAYS_INLINE void sum_pass(const rp_histogram_job *job, const rp_group *group, int lane,
                               int width, int bin_bytes, rp_block *slots, rp_padded padded) {
  uint64_t *entries[PASS_FEATURES];
  for (int j = 0; j < width; ++j) {
    entries[j] = (uint64_t *)rp_padded_bins(&job->batch.layout, padded, group->features[lane + j]);
    __asm__("" : "+r"(entries[j]));  // or the compiler adds the two parts again for each row
  }
  const int64_t count = slots->own->count, row_bytes = slots->row_bytes;
  const int64_t pair_bytes = slots->pair_bytes;
  const char *cells = slots->fetched_cells, *pairs = slots->fetched_pairs;
  int64_t i = 0;
  const uint32_t *row = slots->unfetched;
  for (; row < slots->next_end && i + SLOTS_PER_PREFETCH <= count; ++row) {
    __builtin_prefetch(pairs + *row * pair_bytes, 0, 2);
    __builtin_prefetch(cells + *row * row_bytes, 0, 2);
#pragma GCC unroll SLOTS_PER_PREFETCH
    for (int k = 0; k < SLOTS_PER_PREFETCH; ++k, ++i)
      add_slot(entries, width, bin_bytes, &slots->bins[i][lane], slots->values[i]);
  }
  slots->unfetched = row;
#pragma GCC unroll 2
  for (; i < count; ++i)
    add_slot(entries, width, bin_bytes, &slots->bins[i][lane], slots->values[i]);
}

RP_ALWAYS_INLINE uint64_t sum_group(const rp_histogram_job *job, const rp_group *group,
                                    int bin_bytes, rp_block *slots, rp_padded padded) {
  const char *elements = job->matrix.elements;
  int64_t places[RP_GROUP_FEATURES];
  for (int lane = 0; lane < RP_GROUP_FEATURES; ++lane)
    places[lane] = group->features[lane] * job->matrix.feature_stride;
  const bool is_valid = group->is_one_load
                            ? clamp_bins(elements, *group, places, bin_bytes, true, slots)
                            : clamp_bins(elements, *group, places, bin_bytes, false, slots);

  int lane = group->first_summed;
  for (; lane + PASS_FEATURES <= group->end_summed; lane += PASS_FEATURES)
    sum_pass(job, group, lane, PASS_FEATURES, bin_bytes, slots, padded);
  if (lane + 2 <= group->end_summed) {
    sum_pass(job, group, lane, 2, bin_bytes, slots, padded);
    lane += 2;
  }
  if (lane < group->end_summed) sum_pass(job, group, lane, 1, bin_bytes, slots, padded);
  return is_valid ? RP_NO_DATA_ERROR : first_error(elements, group, places, bin_bytes, slots);
}

uint64_t rp_sum_group(const rp_histogram_job *job, const rp_group *group, rp_block *slots,
                      rp_padded padded) {
  return rp_bin_bytes(&job->matrix) == 1 ? sum_group(job, group, 1, slots, padded)
                                         : sum_group(job, group, 2, slots, padded);
}
