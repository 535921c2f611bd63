#include "tree/grow/workers.h"

#include "common/runtime/error.h"
#include "tree/grow/feature_limits.h"

rowpart_status rp_compare_options(const rowpart_grower *grower,
                                  const rowpart_grower_options *options) {
  if (!grower->workers.hook) return ROWPART_OK;
  RP_TRY(rp_refuse_capture(grower->context, "create a grower with a reduce hook"));
  const rowpart_split_rules *rules = &options->rules;
  const rp_setting settings[] = {
      {"feature count", grower->growth.layout.features},
      {"total of bins", grower->growth.layout.entries},
      {"features' bins or traits", (int64_t)grower->layout->digest},
      {"policy", options->policy},
      {"eta", rp_float_setting(options->eta)},
      {"negligible_gain", rp_float_setting(options->negligible_gain)},
      {"max_depth", options->max_depth},
      {"max_leaves", options->max_leaves},
      {"max_trees", options->max_trees},
      {"histogram_bytes", (int64_t)options->histogram_bytes},
      {"outputs", options->outputs},
      {"min_samples_leaf", options->min_samples_leaf},
      {"counts_rows", grower->growth.planes},
      {"colsample_bylevel", rp_float_setting(options->colsample_bylevel)},
      {"colsample_bynode", rp_float_setting(options->colsample_bynode)},
      {"interaction constraints", (int64_t)rp_hash_of_groups(options)},
      {"lambda", rp_float_setting(rules->lambda)},
      {"alpha", rp_float_setting(rules->alpha)},
      {"gamma", rp_float_setting(rules->gamma)},
      {"min_child_weight", rp_float_setting(rules->min_child_weight)},
      {"max_delta_step", rp_float_setting(rules->max_delta_step)},
      {"max_cat_to_onehot", rules->max_cat_to_onehot},
      {"max_cat_threshold", rules->max_cat_threshold},
      {"plain_category_order", rules->plain_category_order}};
  enum { SETTINGS = sizeof settings / sizeof *settings };
  _Static_assert((int)SETTINGS <= RP_MOST_SETTINGS, "they are compared in one exchange");
  return rp_compare_settings(&grower->workers, settings, SETTINGS);
}

rowpart_status rp_agree_on_lookahead(rowpart_grower *grower,
                                     const rowpart_grower_options *options) {
  if (!grower->workers.hook || !grower->growth.is_leafwise) return ROWPART_OK;
  const bool may_wait = options->may_wait || grower->context->device == ROWPART_DEVICE_CPU;
  int64_t any_cannot = options->lends_partition || !may_wait;
  RP_TRY(rp_reduce_from_host(&grower->workers, &any_cannot, sizeof any_cannot, ROWPART_REDUCE_MAX));
  grower->may_look_ahead = !any_cannot;
  return ROWPART_OK;
}

rowpart_status rp_clear_for_sum(const rowpart_grower *grower, void *values, size_t bytes) {
  return grower->workers.hook ? rowpart_fill(grower->context, values, 0, bytes) : ROWPART_OK;
}

rowpart_status rp_sum_over_workers(const rowpart_grower *grower, void *values, size_t bytes) {
  return rp_reduce(&grower->workers, values, bytes, ROWPART_REDUCE_SUM);
}

rowpart_status rp_share_error_state(const rowpart_grower *grower) {
  if (!grower->workers.hook) return ROWPART_OK;
  // The latch has 32 bits and the hook takes 64. The flag's other half is always 0.
  int64_t *flag = grower->growth.has_any_latched;
  const rp_latch latch = grower->context->latch;
  RP_TRY(rowpart_copy(grower->context, flag, latch.raised, sizeof *latch.raised));
  return rp_reduce(&grower->workers, flag, sizeof *flag, ROWPART_REDUCE_MAX);
}
