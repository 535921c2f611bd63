#include "tree/histogram/buckets_cpu.h"

#include <stdatomic.h>

#include "common/runtime/hash.h"
#include "tree/histogram/padded_cpu.h"

/* A record keeps only the low bits of its histogram entry, and the bucket gives the others. */
enum { ENTRY_BITS = 17, ENTRY_MASK = (1 << ENTRY_BITS) - 1, MOST_TILE_SLOTS = 1 << 15 };
_Static_assert(RP_HISTOGRAM_BUCKET_BINS + ROWPART_MAX_BINS <= 1 << ENTRY_BITS &&
                   ROWPART_MAX_TOTAL_BINS / RP_HISTOGRAM_GRANULES <= RP_HISTOGRAM_BUCKET_BINS,
               "the bins of a bucket differ in those bits");

enum { PREFETCH_TILES = 4, GROUP_FLAGS = 64 };

static rowpart_segment leaf_at(const rp_histogram_job *job, int32_t index) {
  return job->source.tree.segments[rp_node_of(&job->batch, index)];
}

/* ---- Planning ---- */

static int64_t count_entries(const rp_histogram_job *job, int32_t index, int available) {
  const rowpart_segment leaf = leaf_at(job, index);
  int64_t count = 0;
#pragma omp parallel for reduction(+ : count) num_threads(available) \
    if (leaf.count >= RP_ELEMENTS_PER_THREAD)
  for (uint32_t i = 0; i < leaf.count; ++i) {
    const rp_span entries = rp_entries_of_row(&job->matrix, rp_source_row(&job->source, leaf, i));
    count += entries.end - entries.begin;
  }
  return count;
}

static void plan_granules(rp_buckets *buckets, int available) {
  const rp_histograms *batch = &buckets->job->batch;
  const int32_t last_entry = batch->layout.entries - 1;
  while (last_entry > RP_HISTOGRAM_GRANULES << buckets->granule_bits) ++buckets->granule_bits;
  buckets->granules = (last_entry >> buckets->granule_bits) + 1;
  const int64_t bins =
      rp_max(RP_HISTOGRAM_BUCKET_BINS / batch->planes, RP_HISTOGRAM_FEWEST_BUCKET_BINS);
  buckets->most_granules = (int32_t)rp_max(1, bins >> buckets->granule_bits);
  buckets->most_bins = (int32_t)rp_min(
      last_entry, (buckets->most_granules << buckets->granule_bits) + batch->layout.most_bins);
  buckets->most_count =
      buckets->granules / buckets->most_granules + RP_HISTOGRAM_ITEMS_PER_THREAD * available + 1;
}

/* The memory is that of a root with rows of the mean length, so that later calls find enough. Only
 * repeats in a bag or a batch can call for more. */
rp_buckets rp_plan_buckets(const rowpart_context *context, const rp_histogram_job *job) {
  int64_t slots = 0, entries = 0;
  for (int32_t index = 0; !context->measured_scratch && index < job->batch.count; ++index) {
    if (rp_is_skipped(&job->batch, index)) continue;
    slots += rp_slot_count(job, index);
    entries += count_entries(job, index, context->threads);
  }
  rp_buckets buckets = {
      job, .threads = rp_threads_for(entries + slots * job->batch.planes, context->threads)};
  const int64_t rows = rp_max(1, job->matrix.rows), all = rp_entry_count(&job->matrix);
  buckets.most_slots = rp_max(slots, job->likely_rows);
  const int64_t likely = (int64_t)((double)all * fmax(1, (double)job->likely_rows / (double)rows));
  buckets.most_records = rp_max(likely + likely / 8, entries);
  buckets.sums_by_class =
      context->measured_scratch ? job->source.gradients.classes != NULL : rp_sums_by_class(job);
  buckets.values_per_slot = buckets.sums_by_class ? 1 : job->batch.outputs;

  const int64_t most_tile_slots = rp_max(
      1, rp_min(RP_HISTOGRAM_TILE_ENTRIES / rp_likely_row_length(&job->matrix), MOST_TILE_SLOTS));
  buckets.tile_slots = rp_min(most_tile_slots, slots / buckets.threads + 1);
  buckets.most_tiles = buckets.most_slots / most_tile_slots + context->threads +
                       rp_max(job->batch.count, job->most_nodes);
  plan_granules(&buckets, context->threads);
  return buckets;
}

void rp_lay_out_buckets(rp_buckets *buckets, rp_arena *scratch) {
  const rp_histogram_job *job = buckets->job;
  const int64_t nodes = rp_max(job->batch.count, job->most_nodes), planes = job->batch.planes;
  buckets->bucket_of_granule = RP_TAKE(scratch, int32_t, buckets->granules);
  buckets->first_features = RP_TAKE(scratch, int32_t, buckets->most_count + 1);
  buckets->first_tiles = RP_TAKE(scratch, int64_t, nodes + 1);
  buckets->tiles = RP_TAKE(scratch, rp_bucket_tile, buckets->most_tiles);
  buckets->runs = RP_TAKE(scratch, rp_span, buckets->most_tiles * buckets->most_count);
  buckets->records = RP_TAKE(scratch, uint32_t, buckets->most_records);
  buckets->classes = buckets->sums_by_class ? RP_TAKE(scratch, int32_t, buckets->most_slots) : NULL;
  buckets->values = RP_TAKE(scratch, rowpart_sums, buckets->most_slots * buckets->values_per_slot);
  buckets->tile_totals = RP_TAKE(scratch, rowpart_sums, buckets->most_tiles * planes);
  buckets->totals = RP_TAKE(scratch, rowpart_sums, nodes * planes);
}

/* ---- Cutting buckets and tiles ---- */

/* Counts a sample of the entries by granule. */
static void sample_entries(const rp_buckets *buckets, int32_t *counts) {
  const rowpart_matrix *matrix = &buckets->job->matrix;
  const int64_t first = rp_row_offset(matrix, 0), all = rp_entry_count(matrix);
  for (int i = 0; all > 0 && i < RP_HISTOGRAM_SAMPLED_ENTRIES; ++i) {
    const int32_t feature = matrix->columns[first + (int64_t)(rp_mix(i) % (uint64_t)all)];
    ++counts[buckets->job->batch.layout.first_entry[feature] >> buckets->granule_bits];
  }
}

static int32_t first_feature_from(const rp_layout *layout, int32_t entry) {
  return entry == 0 ? 0 : layout->entry_feature[entry - 1] + 1;
}

static void cut_buckets(rp_buckets *buckets) {
  const rp_layout *layout = &buckets->job->batch.layout;
  int32_t *by_granule = memset(buckets->bucket_of_granule, 0, buckets->granules * sizeof(int32_t));
  if (buckets->threads > 1) sample_entries(buckets, by_granule);
  const int64_t items = RP_HISTOGRAM_ITEMS_PER_THREAD * (int64_t)buckets->threads;
  int64_t samples = 0;
  int32_t count = 0;
  for (int32_t granule = 0, end = 0; granule < buckets->granules; ++granule) {
    if (granule == end || samples * items >= RP_HISTOGRAM_SAMPLED_ENTRIES) {
      buckets->first_features[count++] =
          first_feature_from(layout, granule << buckets->granule_bits);
      end = granule + buckets->most_granules;
      samples = 0;
    }
    samples += by_granule[granule];
    by_granule[granule] = count - 1;
  }
  buckets->first_features[count] = layout->features;
  buckets->count = count;
}

static int64_t cut_tiles(const rp_buckets *buckets) {
  int64_t count = 0, first_value = 0;
  for (int32_t index = 0; index < buckets->job->batch.count; ++index) {
    buckets->first_tiles[index] = count;
    const int64_t slots = rp_slot_count(buckets->job, index);
    for (int64_t begin = 0; begin < slots; begin += buckets->tile_slots) {
      const int64_t end = rp_min(begin + buckets->tile_slots, slots);
      buckets->tiles[count++] =
          (rp_bucket_tile){index, (uint32_t)begin, (uint32_t)end, first_value + begin};
    }
    first_value += slots;
  }
  return buckets->first_tiles[buckets->job->batch.count] = count;
}

/* ---- Sorting a tile ---- */

/* Returns the first data error. */
static uint64_t load_values(const rp_buckets *buckets, int64_t tile_number) {
  const rp_histogram_job *job = buckets->job;
  const rowpart_gradients *gradients = &job->source.gradients;
  const rp_bucket_tile tile = buckets->tiles[tile_number];
  const rowpart_segment leaf = leaf_at(job, tile.index);
  rowpart_sums *totals = buckets->tile_totals + tile_number * job->batch.planes;
  memset(totals, 0, job->batch.planes * sizeof *totals);
  if (job->batch.planes > job->batch.outputs)
    totals[job->batch.outputs].hessian = tile.end - tile.begin;
  uint64_t lowest = RP_NO_DATA_ERROR;
  for (int32_t output = 0; output < buckets->values_per_slot; ++output) {
    for (int64_t i = tile.begin, at = tile.first_value; i < tile.end; ++i, ++at) {
      const uint32_t row = rp_source_row(&job->source, leaf, (uint32_t)i);
      int32_t plane = output;
      if (buckets->classes) {
        const int32_t label = gradients->classes[row];
        plane = buckets->classes[at] = rp_is_class(gradients, label) ? label : 0;
      }
      rowpart_sums *value = &buckets->values[output * buckets->most_slots + at];
      if (!rp_to_fixed(rp_pair_of(gradients, row, plane), rp_plane_to_fixed(&job->batch, plane),
                       value)) {
        lowest = rp_lower(lowest, rp_pair_error(row));
      }
      totals[plane] = rp_plus(totals[plane], *value);
    }
  }
  return lowest;
}

/* Fetches the entries of a later slot, and the offset of one later still. GCC drops the call of a
 * function that only prefetches, so this must be inlined. */
RP_ALWAYS_INLINE void prefetch_rows(const rp_histogram_job *job, rowpart_segment leaf,
                                    uint32_t slot) {
  const rowpart_matrix *matrix = &job->matrix;
  const int64_t far_row = rp_source_row(&job->source, leaf, slot + 2 * RP_PREFETCH_ROWS);
  __builtin_prefetch((const char *)matrix->row_offsets + far_row * rp_offset_bytes(matrix));
  rp_prefetch_entries(matrix, rp_source_row(&job->source, leaf, slot + RP_PREFETCH_ROWS));
}

/* Counts the entries of each run in its `end`, and returns their total. */
static int64_t count_runs(const rp_buckets *buckets, rp_bucket_tile tile, rp_span *restrict runs) {
  const rp_histogram_job *job = buckets->job;
  const rowpart_segment leaf = leaf_at(job, tile.index);
  const int32_t *columns = job->matrix.columns, *first_entry = job->batch.layout.first_entry;
  const int32_t *bucket_of_granule = buckets->bucket_of_granule;
  const int granule_bits = buckets->granule_bits;
  memset(runs, 0, buckets->count * sizeof *runs);
  int64_t total = 0;
  for (uint32_t i = tile.begin; i < tile.end; ++i) {
    if (leaf.count - i > 2 * RP_PREFETCH_ROWS) prefetch_rows(job, leaf, i);
    const rp_span entries = rp_entries_of_row(&job->matrix, rp_source_row(&job->source, leaf, i));
    for (int64_t at = entries.begin; at < entries.end; ++at)
      ++runs[bucket_of_granule[first_entry[columns[at]] >> granule_bits]].end;
    total += entries.end - entries.begin;
  }
  return total;
}

/* `job` is a copy, whose constant fields fold the tests away. Returns the first data error. */
RP_ALWAYS_INLINE uint64_t write_runs(const rp_buckets *buckets, const rp_histogram_job *job,
                                     rp_bucket_tile tile, rp_span *restrict runs) {
  const rowpart_segment leaf = leaf_at(job, tile.index);
  const int32_t *bucket_of_granule = buckets->bucket_of_granule;
  const int granule_bits = buckets->granule_bits;
  uint32_t *restrict records = buckets->records;
  uint64_t lowest = RP_NO_DATA_ERROR;
  for (uint32_t i = tile.begin; i < tile.end; ++i) {
    const uint32_t row = rp_source_row(&job->source, leaf, i);
    const rp_span entries = rp_entries_of_row(&job->matrix, row);
    for (int64_t at = entries.begin; at < entries.end; ++at) {
      const int32_t feature = job->matrix.columns[at];
      const uint32_t code = rp_stored_code(&job->matrix, at);
      if (!job->rows_are_checked && rp_is_bad_code(job, feature, code))
        lowest = rp_lower(lowest, rp_bin_error(row, feature));
      const int32_t bin = rp_summed_bin(job, feature, code);
      if (bin == RP_NOT_SUMMED) continue;
      const int32_t first = job->batch.layout.first_entry[feature];
      records[runs[bucket_of_granule[first >> granule_bits]].end++] =
          (i - tile.begin) << ENTRY_BITS | ((first + bin) & ENTRY_MASK);
    }
  }
  return lowest;
}

/* Returns the first data error. */
static uint64_t sort_tile(const rp_buckets *buckets, int64_t tile_number,
                          _Atomic int64_t *used_records) {
  const rp_bucket_tile tile = buckets->tiles[tile_number];
  rp_span *runs = buckets->runs + tile_number * buckets->count;
  const int64_t count = count_runs(buckets, tile, runs);
  int64_t next = atomic_fetch_add(used_records, count);
  /* This brings the records into the cache in one stream, far sooner than scattered writes do. */
  memset(buckets->records + next, 0, count * sizeof *buckets->records);
  for (rp_span *run = runs; run < runs + buckets->count; ++run) {
    const int64_t begin = next;
    next += run->end;
    *run = (rp_span){begin, begin};
  }
  rp_histogram_job job = *buckets->job;
  if (job.batch.feature_mask || job.matrix.missing_bins || job.matrix.absent_is_zero)
    return write_runs(buckets, &job, tile, runs);
  job.batch.feature_mask = NULL;
  job.matrix.missing_bins = NULL;
  job.matrix.absent_is_zero = false;
  return write_runs(buckets, &job, tile, runs);
}

static void add_up_totals(const rp_buckets *buckets, int32_t index) {
  const int64_t planes = buckets->job->batch.planes;
  rowpart_sums *totals = memset(buckets->totals + index * planes, 0, planes * sizeof *totals);
  for (int64_t tile = buckets->first_tiles[index]; tile < buckets->first_tiles[index + 1]; ++tile) {
    for (int64_t plane = 0; plane < planes; ++plane)
      totals[plane] = rp_plus(totals[plane], buckets->tile_totals[tile * planes + plane]);
  }
  rp_share_hessians(buckets->job, totals, 1, 1);
}

void rp_fill_buckets(rp_buckets *buckets) {
  const rp_histogram_job *job = buckets->job;
  cut_buckets(buckets);
  const int64_t tiles = cut_tiles(buckets);
  _Atomic int64_t used_records = 0;
  uint64_t lowest = RP_NO_DATA_ERROR;
#pragma omp parallel for schedule(dynamic) reduction(min : lowest) num_threads(buckets->threads)
  for (int64_t tile = 0; tile < tiles; ++tile) {
    lowest = rp_lower(lowest, load_values(buckets, tile));
    lowest = rp_lower(lowest, sort_tile(buckets, tile, &used_records));
  }
  for (int32_t index = 0; index < job->batch.count; ++index) add_up_totals(buckets, index);
  rp_report_data_error(job, lowest);
}

/* ---- Reading a bucket ---- */

static int32_t bin_of_record(uint32_t record, uint32_t first_entry) {
  return (int32_t)((record - first_entry) & ENTRY_MASK);
}

static rp_span run_at(const rp_buckets *buckets, int64_t tile, int32_t bucket) {
  return buckets->runs[tile * buckets->count + bucket];
}

/* A bucket's runs are short and far apart, so the processor cannot foresee them. */
static rp_span fetch_run(const rp_buckets *buckets, int64_t tile, int64_t end, int32_t bucket) {
  if (tile + 2 * PREFETCH_TILES < end)
    __builtin_prefetch(&buckets->runs[(tile + 2 * PREFETCH_TILES) * buckets->count + bucket]);
  if (tile + PREFETCH_TILES < end) {
    const rp_span later = run_at(buckets, tile + PREFETCH_TILES, bucket);
    const int64_t last = rp_min(later.end, later.begin + RP_PREFETCH_ENTRIES);
    for (int64_t at = later.begin; at < last; at += RP_WORDS_PER_LINE)
      __builtin_prefetch(buckets->records + at);
  }
  return run_at(buckets, tile, bucket);
}

bool rp_is_crowded(const rp_buckets *buckets, int32_t index, int32_t bucket) {
  const int64_t bins =
      rp_first_entry_of_bucket(buckets, bucket + 1) - rp_first_entry_of_bucket(buckets, bucket);
  const int64_t first = buckets->first_tiles[index];
  if (first == buckets->first_tiles[index + 1]) return false;
  const rp_span run = run_at(buckets, first, bucket);
  const int64_t likely_records =
      (run.end - run.begin) * rp_slot_count(buckets->job, index) / buckets->tiles[first].end;
  return likely_records * RP_HISTOGRAM_CROWDED_BINS_PER_RECORD >= bins;
}

/* A flag for each bin, and then one for each group of those, so that a few bins are found soon. */
static size_t whole_groups(size_t flags) { return (flags / GROUP_FLAGS + 1) * GROUP_FLAGS; }

size_t rp_bucket_flag_bytes(const rp_buckets *buckets) {
  const size_t by_bin = whole_groups((size_t)buckets->most_bins);
  return by_bin + whole_groups(by_bin / GROUP_FLAGS);
}

static uint64_t take_flags(uint8_t *flags) {
  const uint64_t bits = rp_bits_of_64_flags(flags);
  memset(flags, 0, GROUP_FLAGS);
  return bits;
}

int32_t rp_list_occupied(const rp_buckets *buckets, int32_t index, int32_t bucket,
                         uint8_t *restrict flags, int32_t *restrict occupied) {
  const uint32_t first_entry = (uint32_t)rp_first_entry_of_bucket(buckets, bucket);
  const uint32_t *records = buckets->records;
  uint8_t *group_flags = flags + whole_groups((size_t)buckets->most_bins);
  const int64_t end = buckets->first_tiles[index + 1];
  for (int64_t tile = buckets->first_tiles[index]; tile < end; ++tile) {
    const rp_span run = fetch_run(buckets, tile, end, bucket);
    for (int64_t at = run.begin; at < run.end; ++at) {
      const int32_t bin = bin_of_record(records[at], first_entry);
      flags[bin] = group_flags[bin / GROUP_FLAGS] = 0xff;
    }
  }
  int32_t count = 0;
  for (int32_t first = 0; first * GROUP_FLAGS < buckets->most_bins; first += GROUP_FLAGS) {
    for (uint64_t groups = take_flags(group_flags + first); groups; groups &= groups - 1) {
      const int32_t first_bin = (first + __builtin_ctzll(groups)) * GROUP_FLAGS;
      for (uint64_t bins = take_flags(flags + first_bin); bins; bins &= bins - 1)
        occupied[count++] = first_bin + __builtin_ctzll(bins);
    }
  }
  return count;
}

RP_ALWAYS_INLINE void add_run(const rp_buckets *buckets, int64_t tile, rp_span run,
                              uint32_t first_entry, const int32_t *places,
                              rowpart_sums *restrict sums, int64_t plane_stride) {
  const rp_histograms *batch = &buckets->job->batch;
  const int64_t first_value = buckets->tiles[tile].first_value;
  const int32_t *classes = buckets->classes ? buckets->classes + first_value : NULL;
  const uint32_t *records = buckets->records;
  for (int32_t output = 0; output < buckets->values_per_slot; ++output) {
    const rowpart_sums *values = buckets->values + output * buckets->most_slots + first_value;
    for (int64_t at = run.begin; at < run.end; ++at) {
      const int32_t bin = bin_of_record(records[at], first_entry);
      const uint32_t slot = records[at] >> ENTRY_BITS;
      rowpart_sums *sum =
          sums + (classes ? classes[slot] : output) * plane_stride + (places ? places[bin] : bin);
      *sum = rp_plus(*sum, values[slot]);
    }
  }
  for (int64_t at = run.begin; batch->planes > batch->outputs && at < run.end; ++at) {
    const int32_t bin = bin_of_record(records[at], first_entry);
    ++sums[batch->outputs * plane_stride + (places ? places[bin] : bin)].hessian;
  }
}

void rp_sum_bucket(const rp_buckets *buckets, int32_t index, int32_t bucket, const int32_t *places,
                   rowpart_sums *sums, int32_t count, int64_t plane_stride) {
  for (int32_t plane = 0; plane < buckets->job->batch.planes; ++plane)
    memset(sums + plane * plane_stride, 0, count * sizeof *sums);
  const uint32_t first_entry = (uint32_t)rp_first_entry_of_bucket(buckets, bucket);
  const int64_t end = buckets->first_tiles[index + 1];
  for (int64_t tile = buckets->first_tiles[index]; tile < end; ++tile) {
    const rp_span run = fetch_run(buckets, tile, end, bucket);
    if (places) {
      add_run(buckets, tile, run, first_entry, places, sums, plane_stride);
    } else {
      add_run(buckets, tile, run, first_entry, NULL, sums, plane_stride);
    }
  }
  rp_share_hessians(buckets->job, sums, count, plane_stride);
}
