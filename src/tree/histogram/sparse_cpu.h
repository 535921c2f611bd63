/* Reading a sparse matrix on the CPU. A histogram that fits the cache is summed as a dense matrix's
 * is (entries_cpu.c), and a larger one by buckets (buckets_cpu.h). */
#ifndef RP_TREE_HISTOGRAM_SPARSE_CPU_H
#define RP_TREE_HISTOGRAM_SPARSE_CPU_H

#include "common/cpu/threads_cpu.h"
#include "common/cpu/vectors_cpu.h"
#include "tree/histogram/slices_cpu.h"
#include "tree/histogram/sparse.h"

enum { RP_PREFETCH_ROWS = 4, RP_PREFETCH_ENTRIES = 128, RP_WORDS_PER_LINE = 16 };

/* The entries of the whole matrix. */
static inline int64_t rp_entry_count(const rowpart_matrix *matrix) {
  return rp_row_offset(matrix, matrix->rows) - rp_row_offset(matrix, 0);
}

/* Above the mean, and so above 0. */
static inline int64_t rp_likely_row_length(const rowpart_matrix *matrix) {
  return rp_entry_count(matrix) / rp_max(1, matrix->rows) + 1;
}

RP_ALWAYS_INLINE rp_span rp_entries_of_row(const rowpart_matrix *matrix, int64_t row) {
  return (rp_span){rp_row_offset(matrix, row), rp_row_offset(matrix, row + 1)};
}

RP_ALWAYS_INLINE void rp_prefetch_entries(const rowpart_matrix *matrix, int64_t row) {
  const rp_span entries = rp_entries_of_row(matrix, row);
  const int64_t end = rp_min(entries.end, entries.begin + RP_PREFETCH_ENTRIES);
  for (int64_t at = entries.begin; at < end; at += RP_WORDS_PER_LINE) {
    __builtin_prefetch(matrix->columns + at);
    __builtin_prefetch((const char *)matrix->elements + at * rp_bin_bytes(matrix));
  }
}

/* Latches the lower of `error` and any bad zero bin. */
static inline void rp_report_data_error(const rp_histogram_job *job, uint64_t error) {
  const bool has_zero_bins = job->matrix.row_offsets && job->matrix.absent_is_zero;
  for (int32_t at = 0; has_zero_bins && !job->rows_are_checked && at < job->matrix.features; ++at)
    error = rp_lower(error, rp_zero_bin_error(job, at));
  rp_raise_data_error(job, error);
}

#endif
