#include "tree/layout.h"

#include "common/error.h"
#include "common/memory.h"

static rowpart_status measure(rowpart_context *context, const rowpart_features *features,
                              rp_layout *view) {
  RP_TRY(rp_check_range(context, "the feature count", features->count, 1, ROWPART_MAX_FEATURES));
  RP_REQUIRE_POINTER(context, features->bin_counts);
  int64_t total = 0;
  for (int64_t feature = 0; feature < features->count; ++feature) {
    const int32_t bins = features->bin_counts[feature];
    RP_REQUIRE(context, 1 <= bins && bins <= ROWPART_MAX_BINS, ROWPART_ERROR_RANGE,
               "feature %" PRId64 " has %d bins, but must have from 1 to %d", feature, bins,
               ROWPART_MAX_BINS);
    if (bins > view->most_bins) view->most_bins = bins;
    total += bins;
  }
  RP_TRY(rp_check_range(context, "the total of the bin counts", total, 1, ROWPART_MAX_TOTAL_BINS));
  view->features = (int32_t)features->count;
  view->entries = (int32_t)total + 1;
  return ROWPART_OK;
}

/* The two tables share a block, so that they travel in one copy. */
static rowpart_status make_tables(rowpart_layout *layout, const int32_t *bin_counts) {
  rowpart_context *context = layout->context;
  rp_layout *view = &layout->view;
  const size_t bytes = ((size_t)view->features + 1 + view->entries) * sizeof(int32_t);
  void *host;
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST, bytes, &host));
  int32_t *first_entry = layout->host_first_entry = host;
  int32_t *entry_feature = first_entry + view->features + 1;

  int32_t entry = 0;
  entry_feature[entry++] = -1;
  for (int32_t feature = 0; feature < view->features; ++feature) {
    first_entry[feature] = entry;
    for (int32_t bin = 0; bin < bin_counts[feature]; ++bin) entry_feature[entry++] = feature;
  }
  first_entry[view->features] = entry;

  RP_TRY(rp_allocate(context, ROWPART_MEMORY_DEVICE, bytes, &layout->tables));
  view->first_entry = layout->tables;
  view->entry_feature = view->first_entry + view->features + 1;
  return rowpart_upload(context, layout->tables, host, bytes);
}

rowpart_status rowpart_layout_create(rowpart_context *context, const rowpart_features *features,
                                     rowpart_layout **layout) {
  RP_REQUIRE_HANDLE(context);
  RP_REQUIRE_POINTER(context, layout);
  *layout = NULL;
  RP_REQUIRE_POINTER(context, features);
  rowpart_features checked;
  rowpart_features_init(&checked, NULL, 0);
  RP_TRY(RP_READ_SIZED(context, rowpart_features, &checked, features, bin_counts));
  rowpart_layout draft = {.context = context};
  RP_TRY(measure(context, &checked, &draft.view));

  void *block;
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST, sizeof draft, &block));
  rowpart_layout *made = memcpy(block, &draft, sizeof draft);
  const rowpart_status status = make_tables(made, checked.bin_counts);
  if (status == ROWPART_OK) {
    *layout = made;
  } else {
    rowpart_layout_destroy(made);
  }
  return status;
}

void rowpart_layout_destroy(rowpart_layout *layout) {
  if (!layout) return;
  rp_release(layout->context, ROWPART_MEMORY_DEVICE, layout->tables);
  rp_release(layout->context, ROWPART_MEMORY_HOST, layout->host_first_entry);
  rp_release(layout->context, ROWPART_MEMORY_HOST, layout);
}

int64_t rowpart_layout_entries(const rowpart_layout *layout) {
  return layout ? layout->view.entries : 0;
}

int64_t rowpart_layout_first_entry(const rowpart_layout *layout, int64_t feature) {
  const bool exists = layout && 0 <= feature && feature < layout->view.features;
  return exists ? layout->host_first_entry[feature] : -1;
}
