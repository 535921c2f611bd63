#include "rowpart/bins.h"

#include "common/runtime/error.h"
#include "common/runtime/memory.h"
#include "tree/binning/check.h"
#include "tree/binning/encode.h"
#include "tree/binning/tuning.h"
#include "tree/data/matrix.h"

struct rowpart_bins {
  const rowpart_cuts *cuts;
  rowpart_bins_options options;
  rowpart_matrix by_row, by_column;
  void *block; /* all of its device memory */
  uint64_t *first_bad_cell;
  int64_t missing_bins[]; /* the host's copy; none for sparse bins */
};

static int64_t code_bytes(const rowpart_bins *bins) {
  return bins->by_row.encoding == ROWPART_BINS_8 ? 1 : 2;
}

static bool needs_missing_code(const rowpart_bins *bins, int64_t feature) {
  const rowpart_cuts_table *table = &bins->cuts->table;
  return bins->options.all_may_be_missing || table->categorical[feature] ||
         table->has_missing[feature];
}

static void choose_codes(rowpart_bins *bins, int64_t rows) {
  const rowpart_cuts_table *table = &bins->cuts->table;
  bool is_wide = false;
  for (int64_t feature = 0; feature < table->features; ++feature) {
    is_wide |= table->bin_counts[feature] + needs_missing_code(bins, feature) > UINT8_MAX + 1;
  }
  const int64_t missing_code = is_wide ? UINT16_MAX : UINT8_MAX;
  for (int64_t feature = 0; feature < table->features; ++feature) {
    bins->missing_bins[feature] =
        needs_missing_code(bins, feature) ? missing_code : ROWPART_NO_MISSING_BIN;
  }
  rowpart_matrix_init(&bins->by_row, NULL, is_wide ? ROWPART_BINS_16 : ROWPART_BINS_8, rows,
                      table->features);
  const int64_t sector = RP_BINS_SECTOR_BYTES / code_bytes(bins);
  if (table->features > sector / 2) {
    bins->by_row.row_stride = (table->features + sector - 1) / sector * sector;
  }
}

static void lay_out(rowpart_bins *bins, rp_arena *arena) {
  rowpart_matrix *by_row = &bins->by_row, *by_column = &bins->by_column;
  const size_t column_bytes = (size_t)(by_row->rows * code_bytes(bins));
  by_row->missing_bins = RP_TAKE(arena, int64_t, by_row->features);
  bins->first_bad_cell = RP_TAKE(arena, uint64_t, 1);
  by_row->elements = rp_arena_take(arena, (size_t)by_row->row_stride, column_bytes);
  if (!bins->options.column_major) return;
  *by_column = *by_row;
  by_column->elements = rp_arena_take(arena, (size_t)by_row->features, column_bytes);
  by_column->row_stride = 1;
  by_column->feature_stride = by_row->rows;
}

static rowpart_status allocate_zeros(rowpart_bins *bins,
                                     void (*lay_out_arrays)(rowpart_bins *, rp_arena *)) {
  rowpart_context *context = bins->cuts->context;
  rp_arena arena = {0};
  lay_out_arrays(bins, &arena);
  RP_TRY(rowpart_allocate(context, arena.used, &bins->block));
  lay_out_arrays(bins, &(rp_arena){.base = bins->block});
  return rowpart_fill(context, bins->block, 0, arena.used);
}

static rowpart_status allocate_dense(rowpart_bins *bins, int64_t rows) {
  choose_codes(bins, rows);
  RP_TRY(allocate_zeros(bins, lay_out));
  return rowpart_upload(bins->cuts->context, (void *)bins->by_row.missing_bins, bins->missing_bins,
                        bins->by_row.features * sizeof *bins->missing_bins);
}

static rowpart_status make_handle(const rowpart_cuts *cuts, int64_t rows,
                                  const rowpart_bins_options *options, int64_t missing_bins,
                                  rowpart_bins **bins) {
  rowpart_context *context = cuts->context;
  rowpart_bins_options checked;
  rowpart_bins_options_init(&checked);
  RP_TRY(RP_READ_SIZED(context, rowpart_bins_options, &checked, options, all_may_be_missing));
  RP_TRY(rp_check_range(context, "rows", rows, 0, UINT32_MAX));
  void *block;
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST,
                     sizeof(rowpart_bins) + missing_bins * sizeof(int64_t), &block));
  *bins = block;
  **bins = (rowpart_bins){.cuts = cuts, .options = checked};
  return ROWPART_OK;
}

static rowpart_status keep_if_made(rowpart_bins **bins, rowpart_status status) {
  if (status == ROWPART_OK) return status;
  rowpart_bins_destroy(*bins);
  *bins = NULL;
  return status;
}

static rowpart_status check_features(const rowpart_cuts *cuts, int64_t columns) {
  RP_REQUIRE(cuts->context, columns == cuts->table.features, ROWPART_ERROR_ARGUMENT,
             "values has %" PRId64 " columns, but the cuts have %" PRId64 " features", columns,
             cuts->table.features);
  return ROWPART_OK;
}

rowpart_status rowpart_bins_create(const rowpart_cuts *cuts, int64_t rows,
                                   const rowpart_bins_options *options, rowpart_bins **bins) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(cuts);
  RP_REQUIRE_POINTER(cuts->context, bins);
  *bins = NULL;
  RP_TRY(make_handle(cuts, rows, options, cuts->table.features, bins));
  return keep_if_made(bins, allocate_dense(*bins, rows));
}

/* All features share a missing code or none, so that an unused one costs no table entry. */
static void choose_sparse_codes(rowpart_bins *bins, const rowpart_matrix *values) {
  bool has_missing_code = false;
  for (int64_t feature = 0; feature < values->features; ++feature) {
    has_missing_code |= needs_missing_code(bins, feature);
  }
  const bool is_wide = bins->cuts->view.layout.most_bins + has_missing_code > UINT8_MAX + 1;
  rowpart_matrix *matrix = &bins->by_row;
  rowpart_matrix_init(matrix, NULL, is_wide ? ROWPART_BINS_16 : ROWPART_BINS_8, values->rows,
                      values->features);
  if (has_missing_code) matrix->missing_bin = is_wide ? UINT16_MAX : UINT8_MAX;
  matrix->offset_type = values->offset_type;
  matrix->absent_is_zero = values->absent_is_zero;
  matrix->entries = values->entries;
}

static void lay_out_sparse(rowpart_bins *bins, rp_arena *arena) {
  rowpart_matrix *matrix = &bins->by_row;
  bins->first_bad_cell = RP_TAKE(arena, uint64_t, 1);
  matrix->row_offsets =
      rp_arena_take(arena, (size_t)matrix->rows + 1, rowpart_type_bytes(matrix->offset_type));
  matrix->columns = RP_TAKE(arena, int32_t, matrix->entries);
  matrix->elements = rp_arena_take(arena, (size_t)matrix->entries, (size_t)code_bytes(bins));
  if (matrix->absent_is_zero) matrix->zero_bins = RP_TAKE(arena, uint32_t, matrix->features);
}

static rowpart_status encode_sparse(rowpart_bins *bins, const rowpart_matrix *values) {
  rowpart_context *context = bins->cuts->context;
  const rowpart_matrix *matrix = &bins->by_row;
  choose_sparse_codes(bins, values);
  RP_TRY(allocate_zeros(bins, lay_out_sparse));
  RP_TRY(rp_check_values(context, &(rp_check_job){.sparse = *values,
                                                  .traits = bins->cuts->view.layout.traits,
                                                  .is_encoding = true,
                                                  .missing_bin = matrix->missing_bin,
                                                  .first_bad_cell = bins->first_bad_cell}));
  RP_TRY(rowpart_wait(context));
  RP_TRY(rowpart_copy(context, (void *)matrix->row_offsets, values->row_offsets,
                      (matrix->rows + 1) * rowpart_type_bytes(matrix->offset_type)));
  RP_TRY(rowpart_copy(context, (void *)matrix->columns, values->columns,
                      matrix->entries * sizeof *matrix->columns));
  const rp_encode_sparse_job job = {*values, bins->cuts->view, code_bytes(bins) == 2,
                                    (void *)matrix->elements, (uint32_t *)matrix->zero_bins};
  RP_TRY(RP_BACKEND(context, encode)->encode_sparse(context, &job));
  return rowpart_wait(context);
}

rowpart_status rowpart_bins_create_sparse(const rowpart_cuts *cuts, const rowpart_matrix *values,
                                          const rowpart_bins_options *options,
                                          rowpart_bins **bins) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(cuts);
  RP_REQUIRE_POINTER(cuts->context, bins);
  *bins = NULL;
  rowpart_matrix checked;
  RP_TRY(rp_read_sparse_floats(cuts->context, values, cuts->view.missing_value, &checked));
  RP_TRY(check_features(cuts, checked.features));
  RP_TRY(make_handle(cuts, checked.rows, options, 0, bins));
  (*bins)->options.column_major = false;
  return keep_if_made(bins, encode_sparse(*bins, &checked));
}

void rowpart_bins_destroy(rowpart_bins *bins) {
  if (!bins) return;
  rp_release(bins->cuts->context, ROWPART_MEMORY_DEVICE, bins->block);
  rp_release(bins->cuts->context, ROWPART_MEMORY_HOST, bins);
}

static void *codes_from_row(const rowpart_bins *bins, const rowpart_matrix *matrix, int64_t row) {
  if (!matrix->elements) return NULL;
  return (char *)matrix->elements + row * matrix->row_stride * code_bytes(bins);
}

rowpart_status rowpart_bins_encode(rowpart_bins *bins, const rowpart_array *values,
                                   int64_t first_row) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(bins);
  rowpart_context *context = bins->cuts->context;
  const rowpart_matrix *matrix = &bins->by_row;
  RP_REQUIRE(context, !matrix->row_offsets, ROWPART_ERROR_UNSUPPORTED,
             "sparse bins are encoded when they are made, and cannot take more rows");
  rp_encode_job job = {.cuts = bins->cuts->view,
                       .is_wide = matrix->encoding == ROWPART_BINS_16,
                       .row_stride = matrix->row_stride,
                       .column_stride = matrix->rows};
  RP_TRY(rp_read_float_rows(context, values, job.cuts.missing_value, &job.values));
  RP_TRY(check_features(bins->cuts, job.values.features));
  RP_REQUIRE(context, 0 <= first_row && first_row <= matrix->rows - job.values.rows,
             ROWPART_ERROR_RANGE,
             "%" PRId64 " rows from row %" PRId64 " on do not fit the bins' %" PRId64 " rows",
             job.values.rows, first_row, matrix->rows);
  job.by_row = codes_from_row(bins, &bins->by_row, first_row);
  job.by_column = codes_from_row(bins, &bins->by_column, first_row);
  RP_TRY(rp_check_values(context, &(rp_check_job){.values = job.values,
                                                  .traits = job.cuts.layout.traits,
                                                  .is_encoding = true,
                                                  .missing_bins = matrix->missing_bins,
                                                  .first_row = first_row,
                                                  .first_bad_cell = bins->first_bad_cell}));
  return RP_BACKEND(context, encode)->encode(context, &job);
}

const rowpart_matrix *rowpart_bins_matrix(const rowpart_bins *bins) {
  return bins ? &bins->by_row : NULL;
}

const rowpart_matrix *rowpart_bins_column_major(const rowpart_bins *bins) {
  return bins && bins->options.column_major ? &bins->by_column : NULL;
}
