/* Adding a block's rows of a sparse matrix to a padded histogram of all features. */
#include "tree/histogram/block_cpu.h"
#include "tree/histogram/sparse_cpu.h"

RP_ALWAYS_INLINE uint64_t sum_entries(const rp_histogram_job *job, const rp_block *slots,
                                      int bin_bytes, bool checks, rp_sum_vector *restrict sums) {
  const rowpart_matrix matrix = job->matrix;
  const int32_t *first_entry = job->batch.layout.first_entry;
  const uint32_t *rows = slots->own->rows;
  uint64_t error = RP_NO_DATA_ERROR;
  for (int64_t i = 0, count = slots->own->count; i < count; ++i) {
    rp_prefetch_entries(&matrix, rows[i + RP_PREFETCH_ROWS]);
    const rp_span entries = rp_entries_of_row(&matrix, rows[i]);
    const rp_sum_vector value = slots->values[i];
    for (int64_t at = entries.begin; at < entries.end; ++at) {
      const int32_t feature = matrix.columns[at], code = rp_bin_at(matrix.elements, at, bin_bytes);
      if (checks && rp_is_bad_code(job, feature, code))
        error = rp_lower(error, rp_bin_error(rows[i], feature));
      sums[rp_min(first_entry[feature] + code, first_entry[feature + 1]) + feature] += value;
    }
  }
  return error;
}

uint64_t rp_sum_entries(const rp_histogram_job *job, const rp_block *slots, rp_padded padded) {
  rp_sum_vector *sums = (rp_sum_vector *)padded.sums;
  const int bin_bytes = rp_bin_bytes(&job->matrix);
  if (!job->rows_are_checked) return sum_entries(job, slots, bin_bytes, true, sums);
  return bin_bytes == 1 ? sum_entries(job, slots, 1, false, sums)
                        : sum_entries(job, slots, 2, false, sums);
}
