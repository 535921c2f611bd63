/* Histograms: for each node, the sums of its rows' gradients and hessians by feature and bin.
 *
 * A histogram is rowpart_layout_entries() sums, with the node's total first. It is nothing but
 * int64_t, so workers that share a scale can add theirs up, and a test can write one by hand. A
 * missing value has no bin: a feature's missing mass is the total less its bins.
 *
 * With several outputs, a histogram is one such *plane* for each, back to back. If it counts rows,
 * one more plane follows, whose hessians are the counts and whose gradients are 0.
 */
#ifndef ROWPART_HISTOGRAM_H
#define ROWPART_HISTOGRAM_H

#include "rowpart/layout.h"
#include "rowpart/scale.h"

/* In fixed point. 16 bytes, in a layout that never changes. */
typedef struct rowpart_sums {
  int64_t gradient;
  int64_t hessian;
} rowpart_sums;

/* A batch of histograms in the caller's memory. Calls on it run on the layout's context. */
typedef struct rowpart_histograms {
  size_t size;
  const rowpart_layout *layout;
  const rowpart_scale *scale; /* one for each output */
  rowpart_sums *sums;         /* `count` histograms, back to back */
  int64_t count;              /* up to ROWPART_MAX_NODES */
  /* The node of each. A histogram of ROWPART_NO_NODE is skipped, and stays as it is. Default NULL:
   * the nodes are 0 to count - 1. */
  const int32_t *nodes;
  int32_t outputs;  /* default 1 */
  bool counts_rows; /* a repeated row counts each time, whatever its pairs. Default false */
  /* By feature: 0 leaves it out. Building does not check its bins. Building and subtracting give it
   * sums of 0, so it has no legal split. Default NULL, all are in. */
  const uint8_t *feature_mask;
} rowpart_histograms;

static inline void rowpart_histograms_init(rowpart_histograms *histograms,
                                           const rowpart_layout *layout, const rowpart_scale *scale,
                                           rowpart_sums *sums, int64_t count) {
  memset(histograms, 0, sizeof *histograms);
  histograms->size = sizeof *histograms;
  histograms->layout = layout;
  histograms->scale = scale;
  histograms->sums = sums;
  histograms->count = count;
  histograms->outputs = 1;
}

/* Overwrites each histogram with the sums over its node's slots. `matrix` has the layout's features
 * in 8 or 16-bit bins, and is sparse or dense, fastest row-major. `pairs` has one element for each
 * of its rows. The scale must come from the counts of these same pairs and slots: under another,
 * the sums can wrap around unnoticed.
 *
 * A node that is not a leaf latches ROWPART_ERROR_BATCH, and a row outside the matrix
 * ROWPART_ERROR_DATA; then nothing is written. A bin past its feature's count, or a pair that is
 * not below 2^62 once scaled, is found only while summing: it is left out of the sums, and latches
 * ROWPART_ERROR_DATA with the lowest such row. */
ROWPART_API rowpart_status rowpart_build_histograms(const rowpart_histograms *histograms,
                                                    const rowpart_partitioner *partitioner,
                                                    const rowpart_matrix *matrix,
                                                    const rowpart_pair *pairs);

/* The same, for histograms of several outputs. The gradients have as many, and the matrix's rows.
 */
ROWPART_API rowpart_status rowpart_build_vector_histograms(const rowpart_histograms *histograms,
                                                           const rowpart_partitioner *partitioner,
                                                           const rowpart_matrix *matrix,
                                                           const rowpart_gradients *gradients);

/* Sets each histogram i of `siblings` to histogram parent_indices[i] of `parents`, less histogram i
 * of `children`. So only the smaller child of a split has to be built. The siblings' feature mask
 * must leave out every feature that the parents' or the children's does.
 *
 * A NULL `parent_indices` means 0, 1, 2..., and then the siblings may replace the parents. They may
 * always replace the children. Any other overlap is refused. An index that is not below
 * `parent_count` latches ROWPART_ERROR_BATCH, and then nothing is written. */
ROWPART_API rowpart_status rowpart_subtract_histograms(const rowpart_histograms *siblings,
                                                       const rowpart_sums *parents,
                                                       int64_t parent_count,
                                                       const int32_t *parent_indices,
                                                       const rowpart_sums *children);

#endif
