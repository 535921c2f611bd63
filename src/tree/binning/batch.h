/* Finding from the host which value lies at a position, among the rows of all workers.
 *
 * A batch of features is gathered into columns and sorted by rowpart_sort(), and their weights are
 * scanned. A lone worker then looks a position up directly. Several settle each key a bit at a
 * time, with one reduction for each bit. */
#ifndef RP_TREE_BINNING_BATCH_H
#define RP_TREE_BINNING_BATCH_H

#include "common/runtime/memory.h"
#include "common/runtime/workers.h"
#include "tree/binning/sorted.h"

typedef struct rp_feature_batch {
  rp_workers workers;
  rp_float_rows values; /* of all features */
  const float *weights; /* or NULL */
  double weight_scale;
  int64_t most_features, most_lookups;

  /* In host memory. */
  rp_lookup *lookups;
  rp_located *found;

  /* In device memory. */
  uint32_t *columns, *sorted_keys;
  int64_t *fixed_weights, *weight_sums;
  int64_t *has_missing; /* of all features */
  rp_lookup *device_lookups;
  rp_located *device_found;
} rp_feature_batch;

/* Sets the arrays from the fields before them. */
void rp_lay_out_batch(rp_feature_batch *batch, rp_arena *host, rp_arena *device);

/* Once, before the first batch. */
rowpart_status rp_prepare_batches(const rp_feature_batch *batch);

rowpart_status rp_sort_batch(const rp_feature_batch *batch, int64_t first_feature, int64_t count);

/* Fills `found` for the first `count` lookups, which are all by key. Waits. */
rowpart_status rp_look_up_keys(const rp_feature_batch *batch, int64_t count);

/* The same for lookups that are all by position. Their keys must be 0. */
rowpart_status rp_look_up_positions(const rp_feature_batch *batch, int64_t count);

#endif
