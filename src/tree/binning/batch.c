#include "tree/binning/batch.h"

#include "common/runtime/error.h"
#include "rowpart/scan.h"
#include "rowpart/sort.h"

void rp_lay_out_batch(rp_feature_batch *batch, rp_arena *host, rp_arena *device) {
  batch->lookups = RP_TAKE(host, rp_lookup, batch->most_lookups);
  batch->found = RP_TAKE(host, rp_located, batch->most_lookups);
  if (batch->sparse.row_offsets) {
    batch->offsets = RP_TAKE(host, int64_t, batch->values.features + 1);
    batch->device_offsets = RP_TAKE(device, int64_t, batch->values.features + 1);
    batch->keys = RP_TAKE(device, uint64_t, batch->sparse.entries);
    batch->sorted_keys = RP_TAKE(device, uint64_t, batch->most_values);
    if (batch->weights) batch->entry_weights = RP_TAKE(device, int64_t, batch->sparse.entries);
  } else {
    batch->keys = RP_TAKE(device, uint32_t, batch->most_values);
    batch->sorted_keys = RP_TAKE(device, uint32_t, batch->most_values);
  }
  if (batch->weights) {
    batch->fixed_weights = RP_TAKE(device, int64_t, batch->values.rows);
    batch->weight_sums = RP_TAKE(device, int64_t, batch->most_values);
  }
  batch->has_missing = RP_TAKE(device, bool, batch->values.features);
  batch->device_lookups = RP_TAKE(device, rp_lookup, batch->most_lookups);
  batch->device_found = RP_TAKE(device, rp_located, batch->most_lookups);
}

static rowpart_status scan_in_place(rowpart_context *context, int64_t *values, int64_t count) {
  const rowpart_array array = rowpart_array_1d(values, ROWPART_I64, count);
  return rowpart_scan(context, &array, NULL, &array);
}

static rowpart_status transpose(rp_feature_batch *batch) {
  rowpart_context *context = batch->workers.context;
  const int64_t rows = batch->values.rows, offsets = batch->values.features + 1;
  const rp_transpose_job job = {batch->sparse, batch->fixed_weights, batch->device_offsets,
                                batch->keys,   batch->entry_weights, batch->has_missing};
  RP_TRY(rowpart_fill(context, job.offsets, 0, offsets * sizeof(int64_t)));
  if (rows > 0) RP_TRY(RP_BACKEND(context, sorted)->count_entries(context, &job));
  RP_TRY(scan_in_place(context, job.offsets, offsets));
  RP_TRY(RP_BACKEND(context, sorted)->transpose(context, &job));
  RP_TRY(rowpart_download(context, batch->offsets, job.offsets, offsets * sizeof(int64_t)));
  if (!batch->sparse.absent_is_zero || rows == 0) return ROWPART_OK;

  int64_t *all_weight = &batch->sorted.weight_with_zeros;
  *all_weight = rows * batch->sorted.unit_weight;
  if (!batch->weights) return ROWPART_OK;
  RP_TRY(scan_in_place(context, batch->fixed_weights, rows)); /* the entries have their copies */
  return rowpart_download(context, all_weight, batch->fixed_weights + rows - 1, sizeof(int64_t));
}

rowpart_status rp_prepare_batches(rp_feature_batch *batch) {
  rowpart_context *context = batch->workers.context;
  batch->sorted =
      (rp_sorted){batch->values.rows, batch->sorted_keys, batch->weight_sums,
                  .unit_weight = rp_fixed_weight(batch->weights ? 0 : 1, batch->weight_scale)};
  RP_TRY(rowpart_fill(context, batch->has_missing, 0, batch->values.features * sizeof(bool)));
  if (batch->weights) {
    RP_TRY(RP_BACKEND(context, sorted)
               ->fix_weights(context, batch->weights, batch->values.rows, batch->weight_scale,
                             batch->fixed_weights));
  }
  return batch->sparse.row_offsets ? transpose(batch) : ROWPART_OK;
}

/* Sorts each row of `keys`. All rows share `weights`. */
static rowpart_status sort_rows(const rp_feature_batch *batch, rowpart_array keys,
                                const int64_t *weights) {
  rowpart_context *context = batch->workers.context;
  rowpart_array sorted = keys;
  sorted.data = batch->sorted_keys;
  if (!weights) return rowpart_sort(context, &keys, NULL, &sorted, NULL);
  const rowpart_array sums =
      rowpart_array_2d(batch->weight_sums, ROWPART_I64, keys.shape[0], keys.shape[1]);
  rowpart_array payload = rowpart_array_2d(weights, ROWPART_I64, keys.shape[0], keys.shape[1]);
  payload.strides[0] = 0;
  RP_TRY(rowpart_sort_by_key(context, &keys, &payload, NULL, &sorted, &sums));
  return rowpart_scan(context, &sums, NULL, &sums);
}

static rowpart_status sort_entries(rp_feature_batch *batch, int64_t first_feature, int64_t count) {
  const int64_t first = batch->offsets[first_feature];
  const int64_t entries = batch->offsets[first_feature + count] - first;
  batch->sorted.offsets = batch->device_offsets + first_feature;
  if (entries == 0) return ROWPART_OK;
  return sort_rows(batch,
                   rowpart_array_2d((uint64_t *)batch->keys + first, ROWPART_U64, 1, entries),
                   batch->weights ? batch->entry_weights + first : NULL);
}

rowpart_status rp_sort_batch(rp_feature_batch *batch, int64_t first_feature, int64_t count) {
  if (batch->sparse.row_offsets) return sort_entries(batch, first_feature, count);
  rowpart_context *context = batch->workers.context;
  const int64_t rows = batch->values.rows;
  if (rows == 0) return ROWPART_OK;
  rp_gather_job job = {batch->values, batch->weights, batch->keys,
                       batch->has_missing + first_feature};
  const int64_t value_bytes = job.values.is_double ? sizeof(double) : sizeof(float);
  job.values.elements =
      (const char *)job.values.elements + first_feature * job.values.feature_stride * value_bytes;
  job.values.features = count;
  RP_TRY(RP_BACKEND(context, sorted)->gather(context, &job));
  return sort_rows(batch, rowpart_array_2d(batch->keys, ROWPART_U32, count, rows),
                   batch->fixed_weights);
}

/* By key, the weights that the workers find add up. By position, this is right for one alone. */
static rowpart_status locate(const rp_feature_batch *batch, int64_t count) {
  rowpart_context *context = batch->workers.context;
  const size_t found_bytes = count * sizeof *batch->found;
  RP_TRY(RP_BACKEND(context, device)
             ->copy(context, batch->device_lookups, batch->lookups, count * sizeof(rp_lookup)));
  RP_TRY(RP_BACKEND(context, sorted)
             ->locate(context, &batch->sorted, batch->device_lookups, count, batch->device_found));
  RP_TRY(rp_reduce(&batch->workers, batch->device_found, found_bytes, ROWPART_REDUCE_SUM));
  return rowpart_download(context, batch->found, batch->device_found, found_bytes);
}

rowpart_status rp_look_up_keys(const rp_feature_batch *batch, int64_t count) {
  RP_TRY(locate(batch, count));
  for (int64_t i = 0; i < count; ++i) batch->found[i].key = batch->lookups[i].key;
  return ROWPART_OK;
}

/* No worker knows the positions of its own rows. So they settle each key together, a bit at a time:
 * it is the highest that does not begin after the position. */
static rowpart_status bisect_keys(const rp_feature_batch *batch, int64_t count) {
  rp_lookup *lookups = batch->lookups;
  for (int64_t i = 0; i < count; ++i) lookups[i].is_by_key = true;
  for (uint32_t bit = UINT32_C(1) << 31; bit; bit /= 2) {
    for (int64_t i = 0; i < count; ++i) lookups[i].key |= bit;
    RP_TRY(locate(batch, count));
    for (int64_t i = 0; i < count; ++i) {
      if (batch->found[i].begin > lookups[i].position) lookups[i].key ^= bit;
    }
  }
  return rp_look_up_keys(batch, count);
}

rowpart_status rp_look_up_positions(const rp_feature_batch *batch, int64_t count) {
  if (count == 0) return ROWPART_OK;
  return batch->workers.hook ? bisect_keys(batch, count) : locate(batch, count);
}
