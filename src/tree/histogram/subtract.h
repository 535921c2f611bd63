/* Sibling subtraction: the job and its back ends. Compiles as C and CUDA. */
#ifndef RP_TREE_HISTOGRAM_SUBTRACT_H
#define RP_TREE_HISTOGRAM_SUBTRACT_H

#include "tree/histogram/batch.h"

typedef struct rp_subtract_job {
  rp_latch latch;
  const rp_fault_kind *bad_parent;
  rp_histograms siblings;
  const rowpart_sums *parents;
  int64_t parent_count;
  const int32_t *parent_indices;
  const rowpart_sums *children;
} rp_subtract_job;

ROWPART_INLINE int64_t rp_parent_index(const rp_subtract_job *job, int64_t index) {
  return job->parent_indices ? job->parent_indices[index] : index;
}

ROWPART_INLINE bool rp_has_bad_parent(const rp_subtract_job *job, int32_t index) {
  return !rp_is_skipped(&job->siblings, index) &&
         (uint64_t)rp_parent_index(job, index) >= (uint64_t)job->parent_count;
}

/* For one thread. `first_bad` is the batch's count if every index is good. */
ROWPART_INLINE void rp_raise_bad_parent(const rp_subtract_job *job, int32_t first_bad) {
  if (first_bad == job->siblings.count) return;
  rp_raise(job->latch, job->bad_parent, first_bad, rp_parent_index(job, first_bad),
           job->parent_count);
}

ROWPART_INLINE bool rp_is_entry_masked(const rp_histograms *batch, int32_t entry) {
  if (!batch->feature_mask) return false;
  const int32_t feature = batch->layout.entry_feature[entry % batch->layout.entries];
  return feature >= 0 && !batch->feature_mask[feature];
}

ROWPART_INLINE void rp_subtract_entry(const rp_subtract_job *job, int64_t index, int32_t entry) {
  if (rp_is_skipped(&job->siblings, index)) return;
  const int64_t entries = rp_histogram_length(&job->siblings);
  const rowpart_sums none = {0, 0};
  job->siblings.sums[index * entries + entry] =
      rp_is_entry_masked(&job->siblings, entry)
          ? none
          : rp_minus(job->parents[rp_parent_index(job, index) * entries + entry],
                     job->children[index * entries + entry]);
}

typedef struct rp_subtract_backend {
  rowpart_status (*subtract)(rowpart_context *context, const rp_subtract_job *job);
} rp_subtract_backend;

RP_EXTERN const rp_subtract_backend rp_subtract_cpu, rp_subtract_cuda;

#endif
