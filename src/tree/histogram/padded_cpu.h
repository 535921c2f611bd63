/* One thread sums a run of slots into a *padded* histogram, with one more bin after each feature's
 * own. Missing and bad codes are clamped to that bin, so the summing has no branch. */
#ifndef RP_TREE_HISTOGRAM_PADDED_CPU_H
#define RP_TREE_HISTOGRAM_PADDED_CPU_H

#include "tree/histogram/histogram.h"

static inline int64_t rp_padded_entries(const rp_layout *layout) {
  return (int64_t)layout->entries + layout->features;
}

static inline int64_t rp_first_padded_entry(const rp_layout *layout, int32_t feature) {
  return (int64_t)layout->first_entry[feature] + feature;
}

/* Overwrites `padded`, aligned to 16 bytes, with the sums of a leaf's slots from `begin` up to
 * `end`. Returns the first data error. */
uint64_t rp_sum_padded(const rp_histogram_job *job, rowpart_segment leaf, uint32_t begin,
                       uint32_t end, rowpart_sums *padded);

#endif
