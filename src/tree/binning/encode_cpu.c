#include "tree/binning/encode.h"
#include "tree/binning/tiles_cpu.h"

static void encode_tile(void *state, const rp_column_tile *tile) {
  const rp_encode_job job = *(const rp_encode_job *)state;
  const int64_t feature = tile->feature, first_row = tile->first_row;
  const int count = tile->count;
  uint32_t codes[RP_BINNING_CPU_ROWS];
  rp_encode_values(&job.cuts, (int32_t)feature, tile->values, RP_BINNING_CPU_ROWS, codes);
  for (int i = 0; i < count; ++i) {
    rp_store_code(job.by_row, job.is_wide, (first_row + i) * job.row_stride + feature, codes[i]);
  }
  for (int i = 0; job.by_column && i < count; ++i) {
    rp_store_code(job.by_column, job.is_wide, feature * job.column_stride + first_row + i,
                  codes[i]);
  }
}

static rowpart_status encode(rowpart_context *context, const rp_encode_job *job) {
  if (rp_is_latched(context->latch)) return ROWPART_OK;
  rp_for_each_column_tile(context, &job->values, encode_tile, (void *)job);
  return ROWPART_OK;
}

/* The searches run side by side, since each waits for memory at almost every step. */
static void encode_entries(const rp_encode_sparse_job *job, int64_t first, int count) {
  rp_bin_search searches[RP_BINNING_CPU_ENTRIES];
  uint32_t most_choices = 1;
  for (int i = 0; i < count; ++i) {
    searches[i] = rp_start_search(&job->cuts, job->values.columns[first + i],
                                  rp_entry_value(&job->values, first + i));
    if (searches[i].choices > most_choices) most_choices = searches[i].choices;
  }
  for (; most_choices > 1; most_choices -= most_choices / 2) {
    for (int i = 0; i < count; ++i) rp_narrow_search(&searches[i]);
  }
  for (int i = 0; i < count; ++i)
    rp_store_code(job->codes, job->is_wide, first + i, searches[i].code);
}

static void encode_sparse_row(void *state, int64_t row, int thread) {
  (void)thread;
  const rp_encode_sparse_job *job = state;
  const int64_t end = rp_row_offset(&job->values, row + 1);
  for (int64_t first = rp_row_offset(&job->values, row); first < end;
       first += RP_BINNING_CPU_ENTRIES) {
    encode_entries(job, first, (int)rp_min(RP_BINNING_CPU_ENTRIES, end - first));
  }
}

static rowpart_status encode_sparse(rowpart_context *context, const rp_encode_sparse_job *job) {
  rp_for_each_sparse_row(context, &job->values, encode_sparse_row, (void *)job);
  for (int32_t feature = 0; job->zero_bins && feature < job->cuts.layout.features; ++feature) {
    job->zero_bins[feature] = rp_encode_value(&job->cuts, feature, 0);
  }
  return ROWPART_OK;
}

const rp_encode_backend rp_encode_cpu = {encode, encode_sparse};
