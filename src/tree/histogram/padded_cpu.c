#include "tree/histogram/padded_cpu.h"

#include "tree/histogram/block_cpu.h"
#include "tree/histogram/sparse.h"

typedef double real_vector __attribute__((vector_size(16)));

static void end_list(rp_row_list *list, int64_t count) {
  list->count = count;
  for (int i = 0; count && i < RP_PREFETCH_SLOTS; ++i) list->rows[count + i] = list->rows[0];
}

static void list_rows(rp_row_source source, rowpart_segment leaf, uint32_t begin, uint32_t end,
                      rp_row_list *restrict list) {
  const int64_t count = (int64_t)rp_lower(end - begin, RP_BLOCK_SLOTS);
  for (uint32_t i = 0; i < count; ++i) list->rows[i] = rp_source_row(&source, leaf, begin + i);
  end_list(list, count);
}

/* ---- Class labels ---- */

bool rp_sums_by_class(const rp_histogram_job *job) {
  const rowpart_scale *scales = job->batch.scale;
  bool is_shared = job->source.gradients.classes;
  for (int32_t output = 1; is_shared && output < job->batch.outputs; ++output)
    is_shared = scales[output].hessian_shift == scales[0].hessian_shift;
  return is_shared;
}

/* A bad label is listed with class 0, where it becomes an error. */
static void load_classes(const rowpart_gradients *gradients, const rp_row_list *list,
                         int32_t *classes) {
  for (int64_t i = 0; i < list->count; ++i) {
    const int32_t label = gradients->classes[list->rows[i]];
    classes[i] = rp_is_class(gradients, label) ? label : 0;
  }
}

static void list_class(const rp_row_list *all, const int32_t *classes, int32_t wanted,
                       rp_row_list *restrict list) {
  int64_t count = 0;
  for (int64_t i = 0; i < all->count; ++i) {
    list->rows[count] = all->rows[i];
    count += classes[i] == wanted;
  }
  end_list(list, count);
}

void rp_share_hessians(const rp_histogram_job *job, rowpart_sums *sums, int64_t count,
                       int64_t plane_stride) {
  if (!rp_sums_by_class(job)) return;
  const rowpart_sums *end = sums + job->batch.outputs * plane_stride;
  for (const rowpart_sums *plane = sums + plane_stride; plane < end; plane += plane_stride) {
    for (int64_t i = 0; i < count; ++i) sums[i].hessian = rp_plus(sums[i], plane[i]).hessian;
  }
  for (rowpart_sums *plane = sums + plane_stride; plane < end; plane += plane_stride) {
    for (int64_t i = 0; i < count; ++i) plane[i].hessian = sums[i].hessian;
  }
}

/* ---- Blocks ---- */

/* Fills in the block's offsets and values, and adds it to `total`; or returns false, if a value is
 * not below 2^51. This is rp_to_fixed() without its calls of llrint(): adding 1.5 * 2^52 rounds to
 * nearest even and leaves the integer in the low bits, unless it changes the exponent. */
RP_ALWAYS_INLINE bool load_quickly(const rp_histogram_job *job, int32_t plane, bool has_pairs,
                                   rp_block *restrict slots, rp_sum_vector *restrict total) {
  typedef float pair_vector __attribute__((vector_size(8), aligned(4), may_alias));
  const rowpart_gradients gradients = job->source.gradients;
  const char *pairs = slots->fetched_pairs;
  const uint32_t *rows = slots->own->rows;
  const int64_t count = slots->own->count, row_bytes = slots->row_bytes,
                pair_bytes = slots->pair_bytes;
  for (int64_t i = count; i < count + RP_PREFETCH_SLOTS; ++i)
    slots->offsets[i] = rows[i] * row_bytes;

  const rp_factors to_fixed = rp_plane_to_fixed(&job->batch, plane);
  const real_vector factors = {to_fixed.gradient, to_fixed.hessian}, rounder = {0x1.8p52, 0x1.8p52};
  const real_vector hessian_above_0 = {INFINITY, 0};
  const char *cells = slots->fetched_cells;
  rp_sum_vector sum = *total, changed_bits = {0};
  for (int64_t i = 0; i < count; ++i) {
    slots->offsets[i] = rows[i] * row_bytes;
    __builtin_prefetch(pairs + rows[i + RP_PREFETCH_SLOTS] * pair_bytes);
    __builtin_prefetch(cells + slots->offsets[i], 0, 2);
    pair_vector pair;
    if (has_pairs) {
      pair = *(const pair_vector *)(pairs + rows[i] * pair_bytes);
    } else {
      const rowpart_pair made = rp_pair_of(&gradients, rows[i], plane);
      pair = (pair_vector){made.gradient, made.hessian};
    }
    const real_vector scaled = __builtin_convertvector(pair, real_vector) * factors;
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
static uint64_t load_block(const rp_histogram_job *job, int32_t plane, rp_block *slots,
                           rp_sum_vector *total) {
  const rowpart_gradients *gradients = &job->source.gradients;
  const bool has_pairs = !gradients->classes && plane < gradients->outputs;
  slots->fetched_pairs = has_pairs
                             ? (const char *)(gradients->pairs + plane * gradients->output_stride)
                         : gradients->classes ? (const char *)gradients->classes
                                              : (const char *)gradients->pairs;
  slots->pair_bytes = gradients->classes ? (int64_t)sizeof(int32_t)
                                         : gradients->row_stride * (int64_t)sizeof(rowpart_pair);
  uint64_t error = RP_NO_DATA_ERROR;
  if (has_pairs ? load_quickly(job, plane, true, slots, total)
                : load_quickly(job, plane, false, slots, total)) {
    return error;
  }
  const rp_factors to_fixed = rp_plane_to_fixed(&job->batch, plane);
  for (int64_t i = 0; i < slots->own->count; ++i) {
    const uint32_t row = slots->own->rows[i];
    rowpart_sums sums;
    if (!rp_to_fixed(rp_pair_of(gradients, row, plane), to_fixed, &sums))
      error = rp_lower(error, rp_pair_error(row));
    *total += slots->values[i] = (rp_sum_vector){sums.gradient, sums.hessian};
  }
  return error;
}

/* Adds to the first plane, and returns the first data error. */
static uint64_t sum_block(const rp_histogram_job *job, rp_block *slots, rp_padded padded) {
  uint64_t error = load_block(job, padded.first_plane, slots, (rp_sum_vector *)padded.sums);
  if (job->matrix.row_offsets) return rp_lower(error, rp_sum_entries(job, slots, padded));
  for (const rp_slice *slice = padded.slices; slice < padded.slices + padded.slice_count; ++slice) {
    for (int group = 0; group < slice->group_count; ++group)
      error = rp_lower(error, rp_sum_group(job, &slice->groups[group], slots, padded));
    if (slice->near_constant) error = rp_lower(error, rp_sum_uncommon(job, slice, slots, padded));
  }
  return error;
}

/* The block's rows stay in cache from plane to plane. Returns the first data error. */
static uint64_t sum_planes(const rp_histogram_job *job, const rp_row_list *rows, bool by_class,
                           rp_block *slots, rp_padded padded) {
  int32_t classes[RP_BLOCK_SLOTS];
  rp_row_list of_class;
  if (by_class) load_classes(&job->source.gradients, rows, classes);
  uint64_t error = RP_NO_DATA_ERROR;
  for (int32_t i = 0; i < padded.planes; ++i) {
    const rp_padded plane = rp_some_planes(padded, i, 1);
    slots->own = by_class && plane.first_plane < job->batch.outputs ? &of_class : rows;
    if (slots->own == &of_class) list_class(rows, classes, plane.first_plane, &of_class);
    if (slots->own->count) error = rp_lower(error, sum_block(job, slots, plane));
  }
  slots->own = NULL;
  return error;
}

/* ---- Whole planes ---- */

static void clear_slice(const rp_histogram_job *job, const rp_slice *slice, rp_padded padded) {
  const rp_layout *layout = &job->batch.layout;
  padded.sums[0] = (rowpart_sums){0, 0};
  for (uint64_t left = slice->summed; left;) {
    const int32_t feature = rp_pop_feature(slice, &left);
    memset(rp_padded_bins(layout, padded, feature), 0,
           (rp_bin_count(layout, feature) + 1) * sizeof(rowpart_sums));
  }
}

/* That of a sparse matrix is its zero bin. */
static int32_t common_code(const rp_histogram_job *job, const rp_slice *slice, int32_t feature) {
  if (job->matrix.row_offsets) return rp_zero_bin(job, feature);
  if (!(slice->near_constant >> (feature - slice->first) & 1)) return RP_NOT_SUMMED;
  return rp_bin_at(slice->common_codes, feature, rp_bin_bytes(&job->matrix));
}

/* Gives each common code the rest of the total, and empties a missing code among the bins. */
static void finish_slice(const rp_histogram_job *job, const rp_slice *slice, rp_padded padded) {
  const rp_layout *layout = &job->batch.layout;
  for (uint64_t left = slice->summed; left;) {
    const int32_t feature = rp_pop_feature(slice, &left);
    rowpart_sums *bins = rp_padded_bins(layout, padded, feature);
    const int32_t count = rp_bin_count(layout, feature);
    const int32_t common = common_code(job, slice, feature);
    if (0 <= common && common < count) {
      bins[common] = (rowpart_sums){0, 0};
      rp_finish_zero_bin(padded.sums[0], bins, count + 1, common);
    }
    const int32_t missing = rp_missing_code(&job->matrix, feature);
    if (0 <= missing && missing < count) bins[missing] = (rowpart_sums){0, 0};
  }
}

static void for_each_slice(const rp_histogram_job *job, rp_padded padded,
                           void (*visit)(const rp_histogram_job *, const rp_slice *, rp_padded)) {
  for (int32_t plane = 0; plane < padded.planes; ++plane) {
    for (int32_t i = 0; i < padded.slice_count; ++i)
      visit(job, &padded.slices[i], rp_some_planes(padded, plane, 1));
  }
}

uint64_t rp_sum_padded(const rp_histogram_job *job, rowpart_segment leaf, uint32_t begin,
                       uint32_t end, rp_padded padded) {
  const int bin_bytes = rp_bin_bytes(&job->matrix);
  const bool by_class = rp_sums_by_class(job);
  for_each_slice(job, padded, clear_slice);
  if (begin == end) return RP_NO_DATA_ERROR;

  rp_row_list lists[2];
  list_rows(job->source, leaf, begin, end, &lists[0]);
  rp_block slots;
  const rowpart_matrix *matrix = &job->matrix;
  slots.row_bytes = matrix->row_offsets ? rp_offset_bytes(matrix) : matrix->row_stride * bin_bytes;
  slots.fetched_cells = matrix->row_offsets
                            ? matrix->row_offsets
                            : (const char *)matrix->elements +
                                  padded.slices->first * matrix->feature_stride * bin_bytes;
  uint64_t error = RP_NO_DATA_ERROR;
  for (int turn = 0; lists[turn].count; turn ^= 1) {
    rp_row_list *next = &lists[!turn];
    begin += (uint32_t)lists[turn].count;
    list_rows(job->source, leaf, begin, end, next);
    slots.unfetched = next->rows;
    slots.next_end = next->rows + next->count;
    error = rp_lower(error, sum_planes(job, &lists[turn], by_class, &slots, padded));
  }
  for_each_slice(job, padded, finish_slice);
  return error;
}
