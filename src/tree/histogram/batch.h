/* A checked batch of histograms: what building, subtracting and ranking all start from. Compiles as
 * C and CUDA. */
#ifndef RP_TREE_HISTOGRAM_BATCH_H
#define RP_TREE_HISTOGRAM_BATCH_H

#include "tree/data/layout.h"
#include "tree/histogram/tuning.h"
#include "tree/scale/fixed_point.h"

typedef struct rp_histograms {
  rp_layout layout;
  const rowpart_scale *scale;
  rowpart_sums *sums;
  const int32_t *nodes;
  const uint8_t *feature_mask;
  int32_t count;
  int32_t outputs, planes; /* a plane past the outputs counts rows */
} rp_histograms;

/* Also finds the context that the call runs on. */
RP_EXTERN rowpart_status rp_read_histograms(const rowpart_histograms *histograms,
                                            rowpart_context **context, rp_histograms *batch);

RP_EXTERN rowpart_status rp_check_planes(const rowpart_layout *layout, int32_t outputs,
                                         bool counts_rows);

ROWPART_INLINE int32_t rp_node_of(const rp_histograms *batch, int64_t index) {
  return batch->nodes ? batch->nodes[index] : (int32_t)index;
}

ROWPART_INLINE bool rp_is_skipped(const rp_histograms *batch, int64_t index) {
  return rp_node_of(batch, index) == ROWPART_NO_NODE;
}

/* The entries of one histogram, over all its planes. */
ROWPART_INLINE int32_t rp_histogram_length(const rp_histograms *batch) {
  return batch->planes * batch->layout.entries;
}

ROWPART_INLINE rp_factors rp_plane_to_fixed(const rp_histograms *batch, int32_t plane) {
  const rowpart_scale unscaled = {0, 0};
  return rp_factors_to_fixed(plane < batch->outputs ? batch->scale[plane] : unscaled);
}

ROWPART_INLINE rowpart_sums *rp_plane_at(const rp_histograms *batch, int64_t index, int32_t plane) {
  return batch->sums + (index * batch->planes + plane) * batch->layout.entries;
}

ROWPART_INLINE rowpart_sums *rp_histogram_at(const rp_histograms *batch, int64_t index) {
  return rp_plane_at(batch, index, 0);
}

/* The CPU threads worth waking for a pass over every entry. */
static inline int rp_threads_for_batch(const rowpart_context *context, const rp_histograms *batch) {
  return (int64_t)batch->count * rp_histogram_length(batch) < RP_HISTOGRAM_ENTRIES_WORTH_THREADS
             ? 1
             : context->threads;
}

#endif
