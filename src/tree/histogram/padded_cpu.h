/* One thread sums a run of slots into a *padded* histogram, with one more bin after each feature's
 * own. Missing and bad codes are clamped to that bin, so the summing has no branch. */
#ifndef RP_TREE_HISTOGRAM_PADDED_CPU_H
#define RP_TREE_HISTOGRAM_PADDED_CPU_H

#include "tree/histogram/slices_cpu.h"

/* Some consecutive planes. Each has the total, and then the features of some consecutive slices. */
typedef struct rp_padded {
  rowpart_sums *sums; /* aligned to 16 bytes */
  const rp_slice *slices;
  int32_t slice_count;
  int32_t first_plane, planes;
  int64_t plane_stride;
} rp_padded;

/* Up to `count` of its planes, from its ith on. */
static inline rp_padded rp_some_planes(rp_padded padded, int32_t i, int32_t count) {
  padded.sums += i * padded.plane_stride;
  padded.first_plane += i;
  padded.planes = count < padded.planes - i ? count : padded.planes - i;
  return padded;
}

static inline int32_t rp_planes_a_pass(int64_t plane_stride) {
  const int64_t planes = RP_HISTOGRAM_BYTES_A_PASS / (int64_t)sizeof(rowpart_sums) / plane_stride;
  return planes ? (int32_t)planes : 1;
}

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

/* Whether the gradients are class labels, and their outputs share a scale for the hessians. */
bool rp_sums_by_class(const rp_histogram_job *job);

/* Class labels give every output the same hessians. So rp_sum_padded() adds a row to the plane of
 * its class alone, and this must then finish each run of `count` sums, over all planes. For other
 * gradients it does nothing. */
void rp_share_hessians(const rp_histogram_job *job, rowpart_sums *sums, int64_t count,
                       int64_t plane_stride);

#endif
