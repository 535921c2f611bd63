/* Histograms of a batch of nodes on the CPU. The nodes' slots, laid end to end, are cut into equal
 * *shares*, one for each thread:
 *
 *     nodes     |----- a -----|- b -|-------- c --------|
 *     shares    |--- 0 ---|---- 1 ----|-- 2 --|--- 3 ---|
 *
 * The thread in whose share a node starts writes that node's histogram: thread 0 writes a, and
 * thread 1 writes b and c. A thread whose share starts inside a node keeps those sums to itself,
 * and they are added once all are done: thread 1's to a, and 2's and 3's to c. So nothing is
 * locked. If the planes do not fit a core's cache together, each pass over the rows sums some. */
#include "tree/histogram/padded_cpu.h"
#include "tree/histogram/sparse_cpu.h"

typedef struct share {
  rp_padded padded, kept;
  int32_t kept_index; /* the histogram that `kept` is to be added to, or -1 */
} share;

/* This and add_kept() take the first plane. */
static void write_out(const rp_histogram_job *job, rp_padded padded, int32_t index) {
  const rp_layout *layout = &job->batch.layout;
  rowpart_sums *histogram = rp_plane_at(&job->batch, index, padded.first_plane);
  histogram[0] = padded.sums[0];
  for (int32_t feature = 0; feature < layout->features; ++feature) {
    rowpart_sums *bins = histogram + layout->first_entry[feature];
    const size_t bytes = rp_bin_count(layout, feature) * sizeof *bins;
    if (!rp_leaves_out(job, feature)) {
      memcpy(bins, rp_padded_bins(layout, padded, feature), bytes);
    } else if (!job->skips_masked) {
      memset(bins, 0, bytes);
    }
  }
}

static void add_kept(const rp_histogram_job *job, rp_padded padded, int32_t index,
                     int32_t feature) {
  const rp_layout *layout = &job->batch.layout;
  rowpart_sums *histogram = rp_plane_at(&job->batch, index, padded.first_plane);
  if (feature == 0) histogram[0] = rp_plus(histogram[0], padded.sums[0]);
  if (rp_leaves_out(job, feature)) return;
  rowpart_sums *bins = histogram + layout->first_entry[feature];
  const rowpart_sums *kept = rp_padded_bins(layout, padded, feature);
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
    if (from) mine->kept_index = index;
    for (int32_t plane = 0; !from && plane < mine->padded.planes; ++plane)
      write_out(job, rp_some_planes(mine->padded, plane, 1), index);
  }
  return lowest;
}

/* A share of a sparse matrix must also have more entries than the bins that it clears and adds. */
static double shares_worth_having(const rp_histogram_job *job, int64_t slots, int32_t planes) {
  const rp_layout *layout = &job->batch.layout;
  if (!job->matrix.row_offsets)
    return 1 + (double)slots * layout->features * planes / RP_HISTOGRAM_CELLS_PER_THREAD;
  return 1 + (double)slots * (double)rp_likely_row_length(&job->matrix) /
                 (double)rp_max(RP_HISTOGRAM_CELLS_PER_THREAD / planes, layout->entries);
}

/* Sums the planes that the shares are set to, and returns the first data error. */
static uint64_t sum_pass(const rp_histogram_job *job, int64_t slots, share *shares, int threads) {
  const int32_t features = job->batch.layout.features, planes = shares->padded.planes;
  const double worth = shares_worth_having(job, slots, planes);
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
    for (int32_t feature = 0; feature < features; ++feature) {
      for (const share *from = shares + 1; from < shares + share_count; ++from) {
        for (int32_t plane = 0; from->kept_index >= 0 && plane < planes; ++plane)
          add_kept(job, rp_some_planes(from->kept, plane, 1), from->kept_index, feature);
      }
    }
  }
  return lowest;
}

/* Returns the slots of all the nodes together. */
static int64_t clear_empty_nodes(const rp_histogram_job *job) {
  const rp_histograms *batch = &job->batch;
  int64_t slots = 0;
  for (int32_t index = 0; index < batch->count; ++index) {
    slots += rp_slot_count(job, index);
    if (rp_is_skipped(batch, index) || rp_slot_count(job, index)) continue;
    memset(rp_histogram_at(batch, index), 0, rp_histogram_length(batch) * sizeof(rowpart_sums));
  }
  return slots;
}

static void share_hessians(const rp_histogram_job *job, int threads) {
  const rp_histograms *batch = &job->batch;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (int32_t index = 0; index < batch->count; ++index) {
    if (rp_is_skipped(batch, index)) continue;
    rp_share_hessians(job, rp_histogram_at(batch, index), batch->layout.entries,
                      batch->layout.entries);
  }
}

static rowpart_status build(rowpart_context *context, const rp_histogram_job *job,
                            rp_arena *scratch) {
  const rp_histograms *batch = &job->batch;
  const int64_t stride = rp_padded_entries(&batch->layout, batch->layout.features);
  const int32_t at_once = (int32_t)rp_min(rp_planes_a_pass(stride), batch->planes);
  const rp_slice *slices = rp_plan_slices(job, scratch);
  share *shares = RP_TAKE(scratch, share, context->threads);
  rowpart_sums *room = RP_TAKE(scratch, rowpart_sums, 2 * stride * at_once * context->threads);
  if (!scratch->base || !rp_check_all_nodes(job)) return ROWPART_OK;

  const int64_t slots = clear_empty_nodes(job);
  uint64_t lowest = RP_NO_DATA_ERROR;
  for (int32_t first = 0; first < batch->planes; first += at_once) {
    const int32_t planes = (int32_t)rp_min(at_once, batch->planes - first);
    for (int64_t i = 0; i < 2 * (int64_t)context->threads; ++i) {
      *(i % 2 ? &shares[i / 2].kept : &shares[i / 2].padded) = (rp_padded){
          room + i * stride * at_once, slices, rp_slice_count(batch), first, planes, stride};
    }
    lowest = rp_lower(lowest, sum_pass(job, slots, shares, context->threads));
  }
  if (job->source.gradients.classes) share_hessians(job, rp_threads_for_batch(context, batch));
  rp_report_data_error(job, lowest);
  return ROWPART_OK;
}

const rp_histogram_backend rp_histogram_cpu = {build};
