/* Finding from the host which value lies at a position, among the rows of all workers.
 *
 * A batch of features is gathered into columns and sorted by rowpart_sort(), and their weights are
 * scanned. A lone worker then looks a position up directly. Several settle each key a bit at a
 * time, with one reduction for each bit.
 *
 * A sparse matrix is transposed once, and a batch is then a stretch of its entries. They are sorted
 * as one row, by feature and value. */
#ifndef RP_TREE_BINNING_BATCH_H
#define RP_TREE_BINNING_BATCH_H

#include "common/runtime/memory.h"
#include "common/runtime/workers.h"
#include "tree/binning/sorted.h"

typedef struct rp_feature_batch {
  rp_workers workers;
  rp_float_rows values;  /* of all features; for a sparse matrix, only its shape */
  rowpart_matrix sparse; /* if it has row_offsets */
  const float *weights;  /* or NULL */
  double weight_scale;
  int64_t most_values, most_lookups;
  rp_sorted sorted; /* the batch that was sorted last */

  /* In host memory. */
  rp_lookup *lookups;
  rp_located *found;
  int64_t *offsets; /* sparse: where each feature's entries start, and then their count */

  /* In device memory. */
  void *keys, *sorted_keys;
  int64_t *fixed_weights, *weight_sums;
  int64_t *device_offsets, *entry_weights; /* sparse */
  bool *has_missing;                       /* of all features; absent entries are not counted */
  rp_lookup *device_lookups;
  rp_located *device_found;
} rp_feature_batch;

/* Sets the arrays from the fields before them. */
void rp_lay_out_batch(rp_feature_batch *batch, rp_arena *host, rp_arena *device);

/* Once, before the first batch. */
rowpart_status rp_prepare_batches(rp_feature_batch *batch);

rowpart_status rp_sort_batch(rp_feature_batch *batch, int64_t first_feature, int64_t count);

/* Fills `found` for the first `count` lookups, which are all by key. Waits. */
rowpart_status rp_look_up_keys(const rp_feature_batch *batch, int64_t count);

/* The same for lookups that are all by position. Their keys must be 0. */
rowpart_status rp_look_up_positions(const rp_feature_batch *batch, int64_t count);

#endif
