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
  int32_t count;
} rp_histograms;

/* Also finds the context that the call runs on. */
RP_EXTERN rowpart_status rp_read_histograms(const rowpart_histograms *histograms,
                                            rowpart_context **context, rp_histograms *batch);

ROWPART_INLINE int32_t rp_node_of(const rp_histograms *batch, int64_t index) {
  return batch->nodes ? batch->nodes[index] : (int32_t)index;
}

ROWPART_INLINE bool rp_is_skipped(const rp_histograms *batch, int64_t index) {
  return rp_node_of(batch, index) == ROWPART_NO_NODE;
}

ROWPART_INLINE rowpart_sums *rp_histogram_at(const rp_histograms *batch, int64_t index) {
  return batch->sums + index * batch->layout.entries;
}

/* The CPU threads worth waking for a pass over every entry. */
static inline int rp_threads_for_batch(const rowpart_context *context, const rp_histograms *batch) {
  return (int64_t)batch->count * batch->layout.entries < RP_HISTOGRAM_ENTRIES_WORTH_THREADS
             ? 1
             : context->threads;
}

#endif
