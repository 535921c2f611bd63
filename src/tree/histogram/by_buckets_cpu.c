/* Large histograms of a sparse matrix on the CPU. A thread takes one bucket of one node
 * (buckets_cpu.h), so no two write the same bins. */
#include "tree/histogram/buckets_cpu.h"

static void sum_bucket(void *state, int64_t item, int thread) {
  (void)thread;
  const rp_buckets *buckets = state;
  const rp_histograms *batch = &buckets->job->batch;
  const rp_layout *layout = &batch->layout;
  const int32_t index = (int32_t)(item / buckets->count), bucket = (int32_t)(item % buckets->count);
  if (rp_is_skipped(batch, index)) return;
  const int32_t first = rp_first_entry_of_bucket(buckets, bucket);
  rp_sum_bucket(buckets, index, bucket, NULL, rp_histogram_at(batch, index) + first,
                rp_first_entry_of_bucket(buckets, bucket + 1) - first, layout->entries);
  for (int32_t plane = 0; plane < batch->planes; ++plane) {
    const rowpart_sums total = buckets->totals[(int64_t)index * batch->planes + plane];
    rowpart_sums *sums = rp_plane_at(batch, index, plane);
    if (bucket == 0) sums[0] = total;
    for (int32_t at = buckets->first_features[bucket]; at < buckets->first_features[bucket + 1];
         ++at) {
      const int32_t zero_bin = rp_zero_bin(buckets->job, at);
      if (zero_bin == RP_NOT_SUMMED) continue;
      rp_finish_zero_bin(total, sums + layout->first_entry[at], rp_bin_count(layout, at), zero_bin);
    }
  }
}

static rowpart_status build(rowpart_context *context, const void *plan, rp_arena *scratch) {
  rp_buckets buckets = *(const rp_buckets *)plan;
  rp_lay_out_buckets(&buckets, scratch);
  if (!scratch->base) return ROWPART_OK;
  const rp_histograms *batch = &buckets.job->batch;
  rp_fill_buckets(&buckets);
  rp_parallel_for((int)rp_max(buckets.threads, rp_threads_for_batch(context, batch)),
                  (int64_t)batch->count * buckets.count, sum_bucket, &buckets);
  return ROWPART_OK;
}

rowpart_status rp_build_by_buckets(rowpart_context *context, const rp_histogram_job *job) {
  if (!context->measured_scratch && !rp_check_all_nodes(job)) return ROWPART_OK;
  const rp_buckets buckets = rp_plan_buckets(context, job);
  return rp_run_with_scratch(context, build, &buckets, NULL);
}
