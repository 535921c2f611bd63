/* Histograms of a batch of nodes on the CPU. The nodes' slots, laid end to end, are cut into equal
 * *shares*, one for each thread:
 *
 *     nodes     |----- a -----|- b -|-------- c --------|
 *     shares    |--- 0 ---|---- 1 ----|-- 2 --|--- 3 ---|
 *
 * The thread in whose share a node starts writes that node's histogram: thread 0 writes a, and
 * thread 1 writes b and c. A thread whose share starts inside a node keeps those sums to itself,
 * and they are added once all are done: thread 1's to a, and 2's and 3's to c. So nothing is
 * locked. */
#include "common/cpu/threads_cpu.h"
#include "tree/histogram/padded_cpu.h"

typedef struct share {
  rp_padded padded, kept;
  int32_t kept_index; /* the histogram that `kept` is to be added to, or -1 */
} share;

static void write_out(const rp_histogram_job *job, rp_padded padded, rowpart_sums *histogram) {
  const rp_layout *layout = &job->batch.layout;
  histogram[0] = padded.sums[0];
  for (int32_t feature = 0; feature < layout->features; ++feature) {
    if (rp_is_masked(job->feature_mask, feature)) continue;
    memcpy(histogram + layout->first_entry[feature], rp_padded_bins(layout, padded, feature),
           rp_bin_count(layout, feature) * sizeof *histogram);
  }
}

static void add_kept(const rp_histogram_job *job, const share *from, int32_t feature) {
  if (from->kept_index < 0) return;
  const rp_layout *layout = &job->batch.layout;
  rowpart_sums *histogram = rp_histogram_at(&job->batch, from->kept_index);
  if (feature == 0) histogram[0] = rp_plus(histogram[0], from->kept.sums[0]);
  if (rp_is_masked(job->feature_mask, feature)) return;
  rowpart_sums *bins = histogram + layout->first_entry[feature];
  const rowpart_sums *kept = rp_padded_bins(layout, from->kept, feature);
  for (int32_t bin = 0, count = rp_bin_count(layout, feature); bin < count; ++bin) {
    bins[bin] = rp_plus(bins[bin], kept[bin]);
  }
}

/* Sums the batch's slots from `begin` up to `end`, and returns the first data error. */
static uint64_t sum_share(const rp_histogram_job *job, int64_t begin, int64_t end, share *mine) {
  const rp_histograms *batch = &job->batch;
  uint64_t lowest = RP_NO_DATA_ERROR;
  mine->kept_index = -1;
  int64_t start = 0;
  for (int32_t index = 0; start < end; start += rp_slot_count(job, index++)) {
    const uint32_t to = (uint32_t)rp_min(end - start, rp_slot_count(job, index));
    const uint32_t from = (uint32_t)rp_min(rp_max(begin - start, 0), to);
    if (from == to) continue;

    const rowpart_segment leaf = job->source.tree.segments[rp_node_of(batch, index)];
    lowest = rp_lower(lowest, rp_sum_padded(job, leaf, from, to, from ? mine->kept : mine->padded));
    if (from) {
      mine->kept_index = index;
    } else {
      write_out(job, mine->padded, rp_histogram_at(batch, index));
    }
  }
  return lowest;
}

static void sum_batch(const rp_histogram_job *job, share *shares, int threads) {
  const rp_histograms *batch = &job->batch;
  int64_t slots = 0;
  for (int32_t index = 0; index < batch->count; ++index) {
    slots += rp_slot_count(job, index);
    if (rp_is_skipped(batch, index) || rp_slot_count(job, index)) continue;
    memset(rp_histogram_at(batch, index), 0, batch->layout.entries * sizeof(rowpart_sums));
  }
  const double worth = 1 + (double)slots * batch->layout.features / RP_HISTOGRAM_CELLS_PER_THREAD;
  const int share_count = worth < threads ? (int)worth : threads;

  uint64_t lowest = RP_NO_DATA_ERROR;
#pragma omp parallel num_threads(threads) if (share_count > 1)
  {
#pragma omp for reduction(min : lowest)
    for (int i = 0; i < share_count; ++i) {
      const rp_span span = rp_part_of(slots, i, share_count);
      lowest = rp_lower(lowest, sum_share(job, span.begin, span.end, &shares[i]));
    }
#pragma omp for nowait
    for (int32_t feature = 0; feature < batch->layout.features; ++feature) {
      for (int i = 1; i < share_count; ++i) add_kept(job, &shares[i], feature);
    }
  }
  rp_raise_data_error(job, lowest);
}

static rowpart_status build(rowpart_context *context, const rp_histogram_job *job,
                            rp_arena *scratch) {
  const rp_layout *layout = &job->batch.layout;
  const int64_t entries = rp_padded_entries(layout, layout->features);
  const rp_slice *slices = rp_plan_slices(job, scratch);
  share *shares = RP_TAKE(scratch, share, context->threads);
  rowpart_sums *room = RP_TAKE(scratch, rowpart_sums, 2 * entries * context->threads);
  if (!scratch->base) return ROWPART_OK;

  int32_t first_bad = 0;
  while (first_bad < job->batch.count && !rp_has_bad_node(job, first_bad)) ++first_bad;
  if (!rp_check_nodes(job, first_bad)) return ROWPART_OK;

  for (int64_t i = 0; i < context->threads; ++i) {
    shares[i] = (share){{room + 2 * i * entries, slices, rp_slice_count(layout)},
                        {room + (2 * i + 1) * entries, slices, rp_slice_count(layout)},
                        -1};
  }
  sum_batch(job, shares, context->threads);
  return ROWPART_OK;
}

const rp_histogram_backend rp_histogram_cpu = {build};
