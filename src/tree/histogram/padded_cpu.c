#include "tree/histogram/padded_cpu.h"

#include "tree/histogram/block_cpu.h"

typedef double real_vector __attribute__((vector_size(16)));

static void list_rows(rp_row_source source, rowpart_segment leaf, uint32_t begin, uint32_t end,
                      rp_row_list *list) {
  const int64_t count = list->count = (int64_t)rp_lower(end - begin, RP_BLOCK_SLOTS);
  for (uint32_t i = 0; i < count; ++i) list->rows[i] = rp_source_row(&source, leaf, begin + i);
  for (int i = 0; count && i < RP_PREFETCH_SLOTS; ++i) list->rows[count + i] = list->rows[0];
}

/* Fills in the block's offsets and values, and adds it to `total`; or returns false, if a value is
 * not below 2^51. This is rp_to_fixed() without its calls of llrint(): adding 1.5 * 2^52 rounds to
 * nearest even and leaves the integer in the low bits, unless it changes the exponent. */
static bool load_quickly(const rp_histogram_job *job, rp_block *restrict slots,
                         rp_sum_vector *restrict total) {
  typedef float pair_vector __attribute__((vector_size(8), aligned(4), may_alias));
  const pair_vector *pairs = (const pair_vector *)job->source.pairs;
  const uint32_t *rows = slots->own->rows;
  const int64_t count = slots->own->count, row_bytes = slots->row_bytes;
  for (int64_t i = count; i < count + RP_PREFETCH_SLOTS; ++i)
    slots->offsets[i] = rows[i] * row_bytes;

  const rp_factors to_fixed = rp_factors_to_fixed(*job->batch.scale);
  const real_vector factors = {to_fixed.gradient, to_fixed.hessian}, rounder = {0x1.8p52, 0x1.8p52};
  const real_vector hessian_above_0 = {INFINITY, 0};
  const char *cells = slots->fetched_cells;
  rp_sum_vector sum = *total, changed_bits = {0};
  for (int64_t i = 0; i < count; ++i) {
    slots->offsets[i] = rows[i] * row_bytes;
    __builtin_prefetch(pairs + rows[i + RP_PREFETCH_SLOTS]);
    __builtin_prefetch(cells + slots->offsets[i], 0, 2);
    const real_vector scaled = __builtin_convertvector(pairs[rows[i]], real_vector) * factors;
    const rp_sum_vector rounded = (rp_sum_vector)(scaled + rounder);
    const rp_sum_vector would_vanish =
        (rp_sum_vector)(scaled > hessian_above_0) & (rp_sum_vector)(scaled <= 0.5);
    changed_bits |= rounded ^ (rp_sum_vector)rounder;
    sum += slots->values[i] = rounded - (rp_sum_vector)rounder - would_vanish;
  }
  if ((changed_bits[0] | changed_bits[1]) >> 52) return false;
  *total = sum;
  return true;
}

/* Returns the first data error. */
static uint64_t load_block(const rp_histogram_job *job, rp_block *slots, rp_sum_vector *total) {
  uint64_t error = RP_NO_DATA_ERROR;
  if (load_quickly(job, slots, total)) return error;
  const rp_factors to_fixed = rp_factors_to_fixed(*job->batch.scale);
  for (int64_t i = 0; i < slots->own->count; ++i) {
    const uint32_t row = slots->own->rows[i];
    rowpart_sums sums;
    if (!rp_to_fixed(job->source.pairs[row], to_fixed, &sums))
      error = rp_lower(error, rp_pair_error(row));
    *total += slots->values[i] = (rp_sum_vector){sums.gradient, sums.hessian};
  }
  return error;
}

/* Returns the first data error. */
static uint64_t sum_block(const rp_histogram_job *job, rp_block *slots, rp_padded padded) {
  uint64_t error = RP_NO_DATA_ERROR;
  for (const rp_slice *slice = padded.slices; slice < padded.slices + padded.slice_count; ++slice) {
    for (int group = 0; group < slice->group_count; ++group)
      error = rp_lower(error, rp_sum_group(job, &slice->groups[group], slots, padded));
    if (slice->near_constant) error = rp_lower(error, rp_sum_uncommon(job, slice, slots, padded));
  }
  return error;
}

static void clear_slice(const rp_histogram_job *job, const rp_slice *slice, rp_padded padded) {
  const rp_layout *layout = &job->batch.layout;
  for (int32_t feature = slice->first; feature < slice->end; ++feature) {
    if (rp_is_masked(job->feature_mask, feature)) continue;
    memset(rp_padded_bins(layout, padded, feature), 0,
           (rp_bin_count(layout, feature) + 1) * sizeof(rowpart_sums));
  }
}

/* Gives each common code the rest of the total, and empties a missing code among the bins. */
static void finish_slice(const rp_histogram_job *job, const rp_slice *slice, rp_padded padded) {
  const rp_layout *layout = &job->batch.layout;
  for (int32_t feature = slice->first; feature < slice->end; ++feature) {
    rowpart_sums *bins = rp_padded_bins(layout, padded, feature);
    const int32_t count = rp_bin_count(layout, feature);
    if (slice->near_constant >> (feature - slice->first) & 1) {
      const int32_t common = rp_bin_at(slice->common_codes, feature, rp_bin_bytes(&job->matrix));
      rowpart_sums rest = padded.sums[0];
      for (int32_t bin = 0; common < count && bin <= count; ++bin) rest = rp_minus(rest, bins[bin]);
      if (common < count) bins[common] = rest;
    }
    const int32_t missing = rp_missing_code(&job->matrix, feature);
    if (0 <= missing && missing < count) bins[missing] = (rowpart_sums){0, 0};
  }
}

uint64_t rp_sum_padded(const rp_histogram_job *job, rowpart_segment leaf, uint32_t begin,
                       uint32_t end, rp_padded padded) {
  const int bin_bytes = rp_bin_bytes(&job->matrix);
  padded.sums[0] = (rowpart_sums){0, 0};
  for (int32_t i = 0; i < padded.slice_count; ++i) clear_slice(job, &padded.slices[i], padded);
  if (begin == end) return RP_NO_DATA_ERROR;

  rp_row_list lists[2];
  list_rows(job->source, leaf, begin, end, &lists[0]);
  rp_block slots;
  slots.row_bytes = job->matrix.row_stride * bin_bytes;
  slots.fetched_cells = (const char *)job->matrix.elements +
                        padded.slices->first * job->matrix.feature_stride * bin_bytes;
  uint64_t error = RP_NO_DATA_ERROR;
  for (int turn = 0; lists[turn].count; turn ^= 1) {
    rp_row_list *next = &lists[!turn];
    slots.own = &lists[turn];
    begin += (uint32_t)slots.own->count;
    list_rows(job->source, leaf, begin, end, next);
    slots.unfetched = next->rows;
    slots.next_end = next->rows + next->count;
    error = rp_lower(error, load_block(job, &slots, (rp_sum_vector *)padded.sums));
    error = rp_lower(error, sum_block(job, &slots, padded));
  }
  for (int32_t i = 0; i < padded.slice_count; ++i) finish_slice(job, &padded.slices[i], padded);
  return error;
}
