/* What a sparse matrix adds to a histogram. Compiles as C and CUDA.
 *
 * If absent entries are missing, each entry goes to its own bin. If they are zero, the feature's
 * *zero bin* is not summed: it is the total less the other bins and less the missing entries. So
 * until it is finished, that bin collects the missing entries. */
#ifndef RP_TREE_HISTOGRAM_SPARSE_H
#define RP_TREE_HISTOGRAM_SPARSE_H

#include "tree/data/sparse.h"
#include "tree/histogram/histogram.h"

#define RP_NOT_SUMMED (-1)

ROWPART_INLINE bool rp_is_bin(const rp_histogram_job *job, int32_t feature, uint32_t code) {
  return (job->rows_are_checked || code < (uint32_t)rp_bin_count(&job->batch.layout, feature)) &
         ((int64_t)code != rp_missing_code(&job->matrix, feature));
}

ROWPART_INLINE bool rp_is_bad_code(const rp_histogram_job *job, int32_t feature, uint32_t code) {
  return code >= (uint32_t)rp_bin_count(&job->batch.layout, feature) &&
         (int64_t)code != rp_missing_code(&job->matrix, feature) && !rp_leaves_out(job, feature);
}

/* RP_NOT_SUMMED if the feature's absent entries are missing, or it is masked. */
ROWPART_INLINE int32_t rp_zero_bin(const rp_histogram_job *job, int32_t feature) {
  if (!job->matrix.absent_is_zero || rp_leaves_out(job, feature)) return RP_NOT_SUMMED;
  const uint32_t code = rp_code_of_zero(&job->matrix, feature);
  return rp_is_bin(job, feature, code) ? (int32_t)code : RP_NOT_SUMMED;
}

ROWPART_INLINE uint64_t rp_zero_bin_error(const rp_histogram_job *job, int32_t feature) {
  const bool is_bad = job->matrix.absent_is_zero &&
                      rp_is_bad_code(job, feature, rp_code_of_zero(&job->matrix, feature));
  return is_bad ? rp_bin_error(RP_ABSENT_ROW, feature) : RP_NO_DATA_ERROR;
}

/* The bin that an entry is added to, or RP_NOT_SUMMED. A bad code counts as missing. */
ROWPART_INLINE int32_t rp_summed_bin(const rp_histogram_job *job, int32_t feature, uint32_t code) {
  const int32_t zero_bin = rp_zero_bin(job, feature);
  if (rp_leaves_out(job, feature) || (int32_t)code == zero_bin) return RP_NOT_SUMMED;
  return rp_is_bin(job, feature, code) ? (int32_t)code : zero_bin;
}

/* `bins` are all of a feature's that were added to, and its zero bin. */
ROWPART_INLINE void rp_finish_zero_bin(rowpart_sums total, rowpart_sums *bins, int32_t count,
                                       int32_t zero_bin) {
  for (int32_t bin = 0; bin < count; ++bin) total = rp_minus(total, bins[bin]);
  bins[zero_bin] = total;
}

#endif
