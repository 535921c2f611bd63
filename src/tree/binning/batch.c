#include "tree/binning/batch.h"

#include "common/runtime/error.h"
#include "rowpart/scan.h"
#include "rowpart/sort.h"

void rp_lay_out_batch(rp_feature_batch *batch, rp_arena *host, rp_arena *device) {
  const int64_t rows = batch->values.rows, cells = batch->most_features * rows;
  batch->lookups = RP_TAKE(host, rp_lookup, batch->most_lookups);
  batch->found = RP_TAKE(host, rp_located, batch->most_lookups);
  batch->columns = RP_TAKE(device, uint32_t, cells);
  batch->sorted_keys = RP_TAKE(device, uint32_t, cells);
  batch->fixed_weights = batch->weights ? RP_TAKE(device, int64_t, rows) : NULL;
  batch->weight_sums = batch->weights ? RP_TAKE(device, int64_t, cells) : NULL;
  batch->has_missing = RP_TAKE(device, int64_t, batch->values.features);
  batch->device_lookups = RP_TAKE(device, rp_lookup, batch->most_lookups);
  batch->device_found = RP_TAKE(device, rp_located, batch->most_lookups);
}

rowpart_status rp_prepare_batches(const rp_feature_batch *batch) {
  rowpart_context *context = batch->workers.context;
  RP_TRY(rowpart_fill(context, batch->has_missing, 0, batch->values.features * sizeof(int64_t)));
  if (!batch->weights) return ROWPART_OK;
  return RP_BACKEND(context, sorted)
      ->fix_weights(context, batch->weights, batch->values.rows, batch->weight_scale,
                    batch->fixed_weights);
}

rowpart_status rp_sort_batch(const rp_feature_batch *batch, int64_t first_feature, int64_t count) {
  rowpart_context *context = batch->workers.context;
  const int64_t rows = batch->values.rows;
  if (rows == 0) return ROWPART_OK;
  rp_gather_job job = {batch->values, batch->weights, batch->columns,
                       batch->has_missing + first_feature};
  const int64_t value_bytes = job.values.is_double ? sizeof(double) : sizeof(float);
  job.values.elements =
      (const char *)job.values.elements + first_feature * job.values.feature_stride * value_bytes;
  job.values.features = count;
  RP_TRY(RP_BACKEND(context, sorted)->gather(context, &job));

  const rowpart_array columns = rowpart_array_2d(batch->columns, ROWPART_U32, count, rows);
  const rowpart_array sorted = rowpart_array_2d(batch->sorted_keys, ROWPART_U32, count, rows);
  if (!batch->weights) return rowpart_sort(context, &columns, NULL, &sorted, NULL);
  rowpart_array weights = rowpart_array_2d(batch->fixed_weights, ROWPART_I64, count, rows);
  weights.strides[0] = 0;
  const rowpart_array sums = rowpart_array_2d(batch->weight_sums, ROWPART_I64, count, rows);
  RP_TRY(rowpart_sort_by_key(context, &columns, &weights, NULL, &sorted, &sums));
  return rowpart_scan(context, &sums, NULL, &sums);
}

/* By key, the weights that the workers find add up. By position, this is right for one alone. */
static rowpart_status locate(const rp_feature_batch *batch, int64_t count) {
  rowpart_context *context = batch->workers.context;
  const rp_sorted sorted = {batch->values.rows, batch->sorted_keys, batch->weight_sums,
                            rp_fixed_weight(batch->weights ? 0 : 1, batch->weight_scale)};
  const size_t found_bytes = count * sizeof *batch->found;
  RP_TRY(RP_BACKEND(context, device)
             ->copy(context, batch->device_lookups, batch->lookups, count * sizeof(rp_lookup)));
  RP_TRY(RP_BACKEND(context, sorted)
             ->locate(context, &sorted, batch->device_lookups, count, batch->device_found));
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
