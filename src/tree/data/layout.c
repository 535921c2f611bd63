#include "tree/data/layout.h"

#include "common/runtime/error.h"
#include "common/runtime/hash.h"
#include "common/runtime/memory.h"

static rp_traits traits_of(const rowpart_features *features, int64_t feature) {
  rp_traits traits = {features->categorical && features->categorical[feature], 0};
  if (features->monotone) traits.monotone = features->monotone[feature];
  return traits;
}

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
    const rp_traits traits = traits_of(features, feature);
    RP_REQUIRE(context, -1 <= traits.monotone && traits.monotone <= 1, ROWPART_ERROR_RANGE,
               "feature %" PRId64 " has the monotone constraint %d, not -1, 0 or 1", feature,
               traits.monotone);
    RP_REQUIRE(context, !traits.categorical || !traits.monotone, ROWPART_ERROR_ARGUMENT,
               "feature %" PRId64 " is categorical, so it cannot be monotone", feature);
    if (traits.categorical && bins > 32 * view->set_words) view->set_words = (bins + 31) / 32;
    if (bins > view->most_bins) view->most_bins = bins;
    total += bins;
  }
  RP_TRY(rp_check_range(context, "the total of the bin counts", total, 1, ROWPART_MAX_TOTAL_BINS));
  view->features = (int32_t)features->count;
  view->entries = (int32_t)total + 1;
  return ROWPART_OK;
}

/* The tables share a block, so that they travel in one copy. */
static rowpart_status make_tables(rowpart_layout *layout, const rowpart_features *features) {
  rowpart_context *context = layout->context;
  rp_layout *view = &layout->view;
  const size_t bytes = ((size_t)view->features + 1 + view->entries) * sizeof(int32_t) +
                       view->features * sizeof(rp_traits);
  void *host;
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST, bytes, &host));
  int32_t *first_entry = layout->host_first_entry = host;
  int32_t *entry_feature = first_entry + view->features + 1;
  rp_traits *traits = (rp_traits *)(entry_feature + view->entries);

  int32_t entry = 0;
  entry_feature[entry++] = -1;
  for (int32_t feature = 0; feature < view->features; ++feature) {
    first_entry[feature] = entry;
    for (int32_t bin = 0; bin < features->bin_counts[feature]; ++bin) {
      entry_feature[entry++] = feature;
    }
    traits[feature] = traits_of(features, feature);
    layout->has_monotone |= traits[feature].monotone != 0;
    const int kind = traits[feature].categorical ? 3 : traits[feature].monotone + 1;
    layout->digest = rp_hash(layout->digest, 4 * (uint64_t)entry + kind);
  }
  first_entry[view->features] = entry;

  RP_TRY(rp_allocate(context, ROWPART_MEMORY_DEVICE, bytes, &layout->tables));
  view->first_entry = layout->tables;
  view->entry_feature = view->first_entry + view->features + 1;
  view->traits = (const rp_traits *)(view->entry_feature + view->entries);
  return rowpart_upload(context, layout->tables, host, bytes);
}

rowpart_status rowpart_layout_create(rowpart_context *context, const rowpart_features *features,
                                     rowpart_layout **layout) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  RP_REQUIRE_POINTER(context, layout);
  *layout = NULL;
  RP_REQUIRE_POINTER(context, features);
  rowpart_features checked;
  rowpart_features_init(&checked, NULL, 0);
  RP_TRY(RP_READ_SIZED(context, rowpart_features, &checked, features, monotone));
  RP_TRY(rp_check_range(context, "row_entries", checked.row_entries, 0, ROWPART_MAX_FEATURES));
  rowpart_layout draft = {.context = context, .row_entries = checked.row_entries};
  RP_TRY(measure(context, &checked, &draft.view));

  void *block;
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST, sizeof draft, &block));
  rowpart_layout *made = memcpy(block, &draft, sizeof draft);
  const rowpart_status status = make_tables(made, &checked);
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

int64_t rowpart_layout_set_words(const rowpart_layout *layout) {
  return layout ? layout->view.set_words : 0;
}
