/* One thread sums a run of slots into a *padded* histogram, with one more bin after each feature's
 * own. Missing and bad codes are clamped to that bin, so the summing has no branch. */
#ifndef RP_TREE_HISTOGRAM_PADDED_CPU_H
#define RP_TREE_HISTOGRAM_PADDED_CPU_H

#include "tree/histogram/slices_cpu.h"

/* The total, and then the features of some consecutive slices. */
typedef struct rp_padded {
  rowpart_sums *sums; /* aligned to 16 bytes */
  const rp_slice *slices;
  int32_t slice_count;
} rp_padded;

/* Enough for any `features` consecutive features. */
static inline int64_t rp_padded_entries(const rp_layout *layout, int32_t features) {
  const int64_t most = 1 + (int64_t)features * layout->most_bins;
  return (most < layout->entries ? most : layout->entries) + features;
}

static inline rowpart_sums *rp_padded_bins(const rp_layout *layout, rp_padded padded,
                                           int32_t feature) {
  const int32_t first = padded.slices->first;
  return padded.sums + 1 + (layout->first_entry[feature] - layout->first_entry[first]) +
         (feature - first);
}

/* Overwrites `padded`, but for masked features, with the sums of a leaf's slots from `begin` up to
 * `end`. Returns the first data error. */
uint64_t rp_sum_padded(const rp_histogram_job *job, rowpart_segment leaf, uint32_t begin,
                       uint32_t end, rp_padded padded);

#endif
