#include "tree/histogram/occupied_cpu.h"

#include "common/cpu/vectors_cpu.h"
#include "tree/histogram/slices_cpu.h"

void rp_load_few_rows(const rp_histogram_job *job, rowpart_segment leaf, int32_t first_feature,
                      rp_few_rows *rows) {
  const rowpart_matrix *matrix = &job->matrix;
  const rowpart_gradients gradients = job->source.gradients;
  uint32_t ids[RP_MOST_FEW_ROWS];
  rows->count = (int32_t)leaf.count;
  for (uint32_t i = 0; i < leaf.count; ++i) {
    ids[i] = rp_source_row(&job->source, leaf, i);
    rows->places[i] = ids[i] * matrix->row_stride;
    const int64_t first_cell = rows->places[i] + first_feature * matrix->feature_stride;
    __builtin_prefetch((const char *)matrix->elements + first_cell * rp_bin_bytes(matrix));
  }
  for (int32_t plane = 0; plane < job->batch.planes; ++plane) {
    /* This loop only fetches, so that its cache misses overlap. */
    rowpart_pair pairs[RP_MOST_FEW_ROWS];
    for (uint32_t i = 0; i < leaf.count; ++i) pairs[i] = rp_pair_of(&gradients, ids[i], plane);
    const rp_factors to_fixed = rp_plane_to_fixed(&job->batch, plane);
    rowpart_sums *values = rows->values + plane * rp_few_rows_stride(leaf.count);
    for (uint32_t i = 0; i < leaf.count; ++i) rp_to_fixed(pairs[i], to_fixed, &values[i]);
  }
}

RP_ALWAYS_INLINE void sum_occupied(const rp_histogram_job *job, const rp_few_rows *restrict rows,
                                   int32_t feature, int bin_bytes, uint16_t *restrict room,
                                   rp_occupied_bins *restrict occupied) {
  /* Missing values go to a bin past the last, as in a padded histogram. */
  const int32_t bin_count = rp_bin_count(&job->batch.layout, feature), row_count = rows->count;
  const int32_t missing = rp_missing_code(&job->matrix, feature);
  const char *column =
      (const char *)job->matrix.elements + feature * job->matrix.feature_stride * bin_bytes;
  int32_t bins[RP_MOST_FEW_ROWS];
  for (int32_t i = 0; i < row_count; ++i) {
    const int32_t code = rp_bin_at(column, rows->places[i], bin_bytes);
    bins[i] = code == missing ? bin_count : code;
  }
  uint8_t *is_occupied = memset(room, 0, (bin_count + 63) / 64 * 64);
  for (int32_t i = 0; i < row_count; ++i) is_occupied[bins[i]] = 0xff;
  is_occupied[bin_count] = 0;

  int32_t count = 0;
  for (int32_t first = 0; first < bin_count; first += 64) {
    for (uint64_t bits = rp_bits_of_64_flags(is_occupied + first); bits; bits &= bits - 1)
      occupied->bins[count++] = (uint16_t)(first + __builtin_ctzll(bits));
  }
  occupied->count = count;

  uint16_t *place_of = room;
  for (int32_t place = 0; place < count; ++place) place_of[occupied->bins[place]] = (uint16_t)place;
  place_of[bin_count] = (uint16_t)count;
  for (int32_t i = 0; i < row_count; ++i) bins[i] = place_of[bins[i]];
  for (int32_t plane = 0, planes = job->batch.planes; plane < planes; ++plane) {
    const rowpart_sums *restrict values = rows->values + plane * rp_few_rows_stride(row_count);
    rowpart_sums *restrict sums = occupied->sums + plane * rp_few_rows_stride(row_count);
    memset(sums, 0, (count + 1) * sizeof *sums);
    for (int32_t i = 0; i < row_count; ++i) sums[bins[i]] = rp_plus(sums[bins[i]], values[i]);
  }
}

void rp_sum_occupied(const rp_histogram_job *job, const rp_few_rows *rows, int32_t feature,
                     uint16_t *room, rp_occupied_bins *occupied) {
  if (rp_bin_bytes(&job->matrix) == 1) {
    sum_occupied(job, rows, feature, 1, room, occupied);
  } else {
    sum_occupied(job, rows, feature, 2, room, occupied);
  }
}
