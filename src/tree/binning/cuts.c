#include "tree/binning/cuts.h"

#include "common/runtime/error.h"
#include "common/runtime/memory.h"

static rowpart_status check_values(rowpart_context *context, const rowpart_cuts_table *table) {
  RP_REQUIRE_POINTER(context, table->values);
  const float *cuts = table->values;
  for (int64_t feature = 0; feature < table->features; cuts += table->bin_counts[feature++]) {
    const int32_t bins = table->bin_counts[feature];
    RP_REQUIRE(context, bins <= ROWPART_MAX_CUTS, ROWPART_ERROR_RANGE,
               "feature %" PRId64 " has %d cuts, but may have at most %d", feature, bins,
               ROWPART_MAX_CUTS);
    if (table->categorical && table->categorical[feature]) continue;
    for (int32_t i = 0; i < bins; ++i) {
      RP_REQUIRE(context, !isnan(cuts[i]), ROWPART_ERROR_DATA, "feature %" PRId64 ": cut %d is NaN",
                 feature, i);
      RP_REQUIRE(context, i == 0 || cuts[i] > cuts[i - 1], ROWPART_ERROR_DATA,
                 "feature %" PRId64 ": cuts must rise, but cut %d is %.9g after %.9g", feature, i,
                 cuts[i], cuts[i - 1]);
    }
  }
  return ROWPART_OK;
}

/* An array that is NULL is copied as zeros. */
static const void *copy_into(rp_arena *arena, const void *array, size_t bytes) {
  void *copy = rp_arena_take(arena, bytes, 1);
  if (!copy) return NULL;
  return array ? memcpy(copy, array, bytes) : memset(copy, 0, bytes);
}

static rowpart_cuts *copy_table(rp_arena *arena, rowpart_cuts_table table, size_t bins) {
  rowpart_cuts *cuts = RP_TAKE(arena, rowpart_cuts, 1);
  const size_t features = (size_t)table.features;
  table.bin_counts = copy_into(arena, table.bin_counts, features * sizeof *table.bin_counts);
  table.values = copy_into(arena, table.values, bins * sizeof *table.values);
  table.categorical = copy_into(arena, table.categorical, features * sizeof *table.categorical);
  table.monotone = copy_into(arena, table.monotone, features * sizeof *table.monotone);
  table.has_missing = copy_into(arena, table.has_missing, features * sizeof *table.has_missing);
  if (cuts) *cuts = (rowpart_cuts){.table = table};
  return cuts;
}

/* Takes over the layout if it succeeds. */
static rowpart_status make_cuts(rowpart_layout *layout, const rowpart_cuts_table *table,
                                rowpart_cuts **cuts) {
  rowpart_context *context = layout->context;
  RP_TRY(check_values(context, table));
  const size_t bins = (size_t)layout->view.entries - 1;
  rp_arena arena = {0};
  copy_table(&arena, *table, bins);
  void *host, *values = NULL;
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST, arena.used, &host));
  rowpart_status status = rowpart_allocate(context, bins * sizeof(float), &values);
  if (!status) status = rowpart_upload(context, values, table->values, bins * sizeof(float));
  if (status) {
    rowpart_free(context, values);
    rp_release(context, ROWPART_MEMORY_HOST, host);
    return status;
  }
  *cuts = copy_table(&(rp_arena){.base = host}, *table, bins);
  (*cuts)->context = context;
  (*cuts)->layout = layout;
  (*cuts)->view = (rp_cuts){layout->view, values, (float)table->missing_value};
  return ROWPART_OK;
}

rowpart_status rowpart_cuts_create(rowpart_context *context, const rowpart_cuts_table *table,
                                   rowpart_cuts **cuts) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  RP_REQUIRE_POINTER(context, cuts);
  *cuts = NULL;
  RP_REQUIRE_POINTER(context, table);
  rowpart_cuts_table checked;
  rowpart_cuts_table_init(&checked);
  RP_TRY(RP_READ_SIZED(context, rowpart_cuts_table, &checked, table, row_entries));

  rowpart_features features;
  rowpart_features_init(&features, checked.bin_counts, checked.features);
  features.categorical = checked.categorical;
  features.monotone = checked.monotone;
  features.row_entries = checked.row_entries;
  rowpart_layout *layout;
  RP_TRY(rowpart_layout_create(context, &features, &layout));
  const rowpart_status status = make_cuts(layout, &checked, cuts);
  if (status) rowpart_layout_destroy(layout);
  return status;
}

void rowpart_cuts_destroy(rowpart_cuts *cuts) {
  if (!cuts) return;
  rowpart_layout_destroy(cuts->layout);
  rp_release(cuts->context, ROWPART_MEMORY_DEVICE, (void *)cuts->view.values);
  rp_release(cuts->context, ROWPART_MEMORY_HOST, cuts);
}

rowpart_status rowpart_cuts_get_table(const rowpart_cuts *cuts, rowpart_cuts_table *table) {
  RP_REQUIRE_HANDLE(cuts);
  RP_REQUIRE_POINTER(cuts->context, table);
  rowpart_cuts_table unused = cuts->table;
  RP_TRY(RP_READ_SIZED(cuts->context, rowpart_cuts_table, &unused, table, row_entries));
  const size_t size = table->size;
  memcpy(table, &cuts->table, size);
  table->size = size;
  return ROWPART_OK;
}

const rowpart_layout *rowpart_cuts_layout(const rowpart_cuts *cuts) {
  return cuts ? cuts->layout : NULL;
}
