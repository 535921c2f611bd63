#include "tree/grow/feature_limits.h"

#include "common/runtime/error.h"
#include "common/runtime/memory.h"

static rowpart_status check_share(rowpart_context *context, const char *name, float share) {
  RP_REQUIRE(context, share > 0 && share <= 1, ROWPART_ERROR_RANGE,
             "%s is %g, but must be above 0 and at most 1", name, share);
  return ROWPART_OK;
}

static rowpart_status check_group(const rowpart_layout *layout,
                                  const rowpart_grower_options *options, int32_t group) {
  rowpart_context *context = layout->context;
  const int64_t begin = options->interaction_offsets[group];
  const int64_t end = options->interaction_offsets[group + 1];
  RP_REQUIRE(context, 0 <= begin && begin <= end, ROWPART_ERROR_ARGUMENT,
             "interaction group %d has the offsets %" PRId64 " and %" PRId64, group, begin, end);
  if (begin < end) RP_REQUIRE_POINTER(context, options->interaction_features);
  for (int64_t i = begin; i < end; ++i) {
    const int32_t feature = options->interaction_features[i];
    RP_REQUIRE(context, 0 <= feature && feature < layout->view.features, ROWPART_ERROR_RANGE,
               "interaction group %d has feature %d, but the layout has %d features", group,
               feature, layout->view.features);
  }
  return ROWPART_OK;
}

rowpart_status rp_read_feature_limits(const rowpart_layout *layout,
                                      const rowpart_grower_options *options,
                                      rp_feature_limits *limits) {
  rowpart_context *context = layout->context;
  RP_TRY(check_share(context, "colsample_bylevel", options->colsample_bylevel));
  RP_TRY(check_share(context, "colsample_bynode", options->colsample_bynode));
  const int32_t groups = options->interaction_group_count;
  RP_TRY(rp_check_range(context, "interaction_group_count", groups, 0, ROWPART_MAX_FEATURES));
  if (groups) RP_REQUIRE_POINTER(context, options->interaction_offsets);
  for (int32_t group = 0; group < groups; ++group) RP_TRY(check_group(layout, options, group));
  *limits = (rp_feature_limits){
      .is_sampled = options->colsample_bylevel < 1 || options->colsample_bynode < 1,
      .level_share = options->colsample_bylevel,
      .node_share = options->colsample_bynode,
      .group_words = (groups + 31) / 32};
  return ROWPART_OK;
}

rowpart_status rp_upload_groups(const rowpart_grower *grower,
                                const rowpart_grower_options *options) {
  const rp_feature_limits *limits = &grower->growth.limits;
  const size_t bytes =
      (size_t)grower->growth.layout.features * limits->group_words * sizeof *limits->groups;
  if (bytes == 0) return ROWPART_OK;
  void *sets;
  RP_TRY(rp_allocate(grower->context, ROWPART_MEMORY_HOST, bytes, &sets));
  memset(sets, 0, bytes);
  const int64_t *offsets = options->interaction_offsets;
  for (int32_t group = 0; group < options->interaction_group_count; ++group) {
    for (int64_t i = offsets[group]; i < offsets[group + 1]; ++i)
      rp_group_set(limits, sets, options->interaction_features[i])[group / 32] |= 1u << group % 32;
  }
  const rowpart_status status = rowpart_upload(grower->context, limits->groups, sets, bytes);
  rp_release(grower->context, ROWPART_MEMORY_HOST, sets);
  return status;
}

uint64_t rp_hash_of_groups(const rowpart_grower_options *options) {
  const int64_t *offsets = options->interaction_offsets;
  uint64_t hash = options->interaction_group_count;
  for (int32_t group = 0; group < options->interaction_group_count; ++group) {
    for (int64_t i = offsets[group]; i < offsets[group + 1]; ++i)
      hash += rp_hash(group, options->interaction_features[i]);
  }
  return hash;
}
