/* Gathering columns and looking up positions. The sort between them is in batch.c. */
#include "tree/binning/sorted.h"
#include "tree/binning/tiles_cpu.h"

/* The two passes over the weights are on one thread: they are short beside one feature's sort. */
static rowpart_status summarize_weights(rowpart_context *context, const float *weights,
                                        int64_t rows, rp_weight_summary *summary) {
  (void)context;
  for (int64_t row = 0; row < rows; ++row) {
    int32_t bits;
    memcpy(&bits, &weights[row], sizeof bits);
    summary->highest_bits = rp_max(summary->highest_bits, bits);
    summary->positive_rows += bits > 0;
  }
  return ROWPART_OK;
}

static rowpart_status fix_weights(rowpart_context *context, const float *weights, int64_t rows,
                                  double scale, int64_t *fixed) {
  (void)context;
  for (int64_t row = 0; row < rows; ++row) fixed[row] = rp_fixed_weight(weights[row], scale);
  return ROWPART_OK;
}

static void gather_tile(void *state, const rp_column_tile *tile) {
  const rp_gather_job *job = state;
  uint32_t *column = job->columns + tile->feature * job->values.rows + tile->first_row;
  bool has_missing = false;
  for (int i = 0; i < tile->count; ++i) {
    has_missing |= isnan(tile->values[i]);
    const bool counts = !job->weights || job->weights[tile->first_row + i] > 0;
    column[i] = counts ? rp_key_of_value(tile->values[i]) : RP_KEY_OF_NAN;
  }
  bool *flag = &job->has_missing[tile->feature];
  if (has_missing && !__atomic_load_n(flag, __ATOMIC_RELAXED)) {
    __atomic_store_n(flag, true, __ATOMIC_RELAXED);
  }
}

static rowpart_status gather(rowpart_context *context, const rp_gather_job *job) {
  rp_for_each_column_tile(context, &job->values, gather_tile, (void *)job);
  return ROWPART_OK;
}

/* These two are on one thread, since threads would contend for the counts of common columns. */
static rowpart_status count_entries(rowpart_context *context, const rp_transpose_job *job) {
  (void)context;
  const rowpart_matrix *values = &job->values;
  const int64_t end = rp_row_offset(values, values->rows);
  for (int64_t entry = rp_row_offset(values, 0); entry < end; ++entry) {
    ++job->offsets[values->columns[entry]];
  }
  return ROWPART_OK;
}

static rowpart_status transpose(rowpart_context *context, const rp_transpose_job *job) {
  (void)context;
  const rowpart_matrix *values = &job->values;
  for (int64_t row = 0; row < values->rows; ++row) {
    const int64_t end = rp_row_offset(values, row + 1);
    for (int64_t entry = rp_row_offset(values, row); entry < end; ++entry) {
      rp_transpose_entry(job, row, entry, --job->offsets[values->columns[entry]]);
    }
  }
  return ROWPART_OK;
}

typedef struct locating {
  const rp_sorted *sorted;
  const rp_lookup *lookups;
  rp_located *found;
} locating;

static void locate_one(void *state, int64_t i, int thread) {
  (void)thread;
  const locating *run = state;
  run->found[i] = rp_locate(run->sorted, run->lookups[i]);
}

static rowpart_status locate(rowpart_context *context, const rp_sorted *sorted,
                             const rp_lookup *lookups, int64_t count, rp_located *found) {
  enum { LOADS_PER_LOOKUP = 32 };
  rp_parallel_batches(rp_threads_for(count * LOADS_PER_LOOKUP, context->threads), count,
                      RP_ELEMENTS_PER_THREAD / LOADS_PER_LOOKUP, locate_one,
                      &(locating){sorted, lookups, found});
  return ROWPART_OK;
}

const rp_sorted_backend rp_sorted_cpu = {summarize_weights, fix_weights, gather,
                                         count_entries,     transpose,   locate};
