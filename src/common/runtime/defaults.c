#include "rowpart/defaults.h"

#include "common/runtime/error.h"

static rowpart_status copy_defaults(void *theirs, size_t size, const void *ours,
                                    size_t first_size) {
  if (!theirs || size < first_size || size > *(const size_t *)ours) return ROWPART_ERROR_ARGUMENT;
  memcpy(theirs, ours, size);
  *(size_t *)theirs = size;
  return ROWPART_OK;
}

/* The last arguments are those of the _init function, whose first is `&ours`. */
// NOLINTBEGIN(bugprone-macro-parentheses): types and names cannot have them
#define DEFINE_DEFAULTS(type, name, last_field_of_first_release, ...)                            \
  rowpart_status type##_defaults(type *name, size_t size) {                                      \
    type ours;                                                                                   \
    type##_init(__VA_ARGS__);                                                                    \
    return copy_defaults(name, size, &ours, RP_SIZE_THROUGH(type, last_field_of_first_release)); \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_DEFAULTS(rowpart_context_options, options, allocator, &ours)
DEFINE_DEFAULTS(rowpart_scan_options, options, measure_scratch, &ours)
DEFINE_DEFAULTS(rowpart_topk_options, options, measure_scratch, &ours)
DEFINE_DEFAULTS(rowpart_kth_options, options, measure_scratch, &ours)
DEFINE_DEFAULTS(rowpart_sort_options, options, measure_scratch, &ours)
DEFINE_DEFAULTS(rowpart_matrix, matrix, missing_value, &ours, NULL, ROWPART_BINS_8, 0, 0)
DEFINE_DEFAULTS(rowpart_partitioner_options, options, max_nodes, &ours)
DEFINE_DEFAULTS(rowpart_batch, batch, set_word_count, &ours, NULL, 0, ROWPART_MEMORY_HOST)
DEFINE_DEFAULTS(rowpart_bootstrap, bootstrap, row_count, &ours, 0)
DEFINE_DEFAULTS(rowpart_features, features, monotone, &ours, NULL, 0)
DEFINE_DEFAULTS(rowpart_cuts_options, options, reduce_state, &ours)
DEFINE_DEFAULTS(rowpart_cuts_table, table, row_entries, &ours)
DEFINE_DEFAULTS(rowpart_bins_options, options, all_may_be_missing, &ours)
DEFINE_DEFAULTS(rowpart_gradients, gradients, weights, &ours, NULL, 0, 0)
DEFINE_DEFAULTS(rowpart_histograms, histograms, nodes, &ours, NULL, NULL, NULL, 0)
DEFINE_DEFAULTS(rowpart_rank_options, options, measure_scratch, &ours)
DEFINE_DEFAULTS(rowpart_gain_options, options, measure_scratch, &ours)
DEFINE_DEFAULTS(rowpart_grower_options, options, reduce_state, &ours)
DEFINE_DEFAULTS(rowpart_training_set, set, feature_mask, &ours, NULL, NULL)
DEFINE_DEFAULTS(rowpart_tree, tree, set_word_count, &ours)
DEFINE_DEFAULTS(rowpart_forest_options, options, tests_floats, &ours)
DEFINE_DEFAULTS(rowpart_append_options, options, cuts, &ours)
DEFINE_DEFAULTS(rowpart_predict_options, options, missing_value, &ours)
DEFINE_DEFAULTS(rowpart_forest_table, table, missing_value, &ours)
DEFINE_DEFAULTS(rowpart_quantile_options, options, reduce_state, &ours)

rowpart_status rowpart_split_rules_defaults(rowpart_split_rules *rules) {
  RP_REQUIRE_HANDLE(rules);
  rowpart_split_rules_init(rules);
  return ROWPART_OK;
}
