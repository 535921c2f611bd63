#include "tree/grow/workers.h"

#include "common/runtime/error.h"
#include "common/runtime/memory.h"

static rowpart_status reduce(const rowpart_grower *grower, void *values, size_t bytes,
                             rowpart_reduction operation) {
  const int failure =
      grower->reduce(grower->reduce_state, values, (int64_t)(bytes / sizeof(int64_t)), operation,
                     grower->context->stream);
  RP_REQUIRE(grower->context, !failure, ROWPART_ERROR_WORKERS, "the reduce hook returned %d",
             failure);
  return ROWPART_OK;
}

/* Leaves the maxima in the host array. */
static rowpart_status reduce_from_host(const rowpart_grower *grower, void *values, size_t bytes) {
  rowpart_context *context = grower->context;
  const rp_device_backend *device = RP_BACKEND(context, device);
  void *staged;
  RP_TRY(rp_scratch(context, bytes, &staged));
  RP_TRY(device->copy(context, staged, values, bytes));
  RP_TRY(reduce(grower, staged, bytes, ROWPART_REDUCE_MAX));
  RP_TRY(device->copy(context, values, staged, bytes));
  return rowpart_wait(context);
}

static int64_t bits_of(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

rowpart_status rp_compare_options(const rowpart_grower *grower,
                                  const rowpart_grower_options *options) {
  if (!grower->reduce) return ROWPART_OK;
  RP_TRY(rp_refuse_capture(grower->context, "create a grower with a reduce hook"));
  const rowpart_split_rules *rules = &options->rules;
  const struct {
    const char *name;
    int64_t value;
  } settings[] = {{"feature count", grower->growth.layout.features},
                  {"total of bins", grower->growth.layout.entries},
                  {"policy", options->policy},
                  {"eta", bits_of(options->eta)},
                  {"max_depth", options->max_depth},
                  {"max_leaves", options->max_leaves},
                  {"histogram_bytes", (int64_t)options->histogram_bytes},
                  {"lambda", bits_of(rules->lambda)},
                  {"alpha", bits_of(rules->alpha)},
                  {"gamma", bits_of(rules->gamma)},
                  {"min_child_weight", bits_of(rules->min_child_weight)},
                  {"max_delta_step", bits_of(rules->max_delta_step)},
                  {"max_cat_to_onehot", rules->max_cat_to_onehot},
                  {"max_cat_threshold", rules->max_cat_threshold}};
  enum { SETTINGS = sizeof settings / sizeof *settings };

  // The hook has no minimum, but the highest ~value gives the lowest value.
  int64_t highest[SETTINGS][2];
  for (int i = 0; i < SETTINGS; ++i) {
    highest[i][0] = settings[i].value;
    highest[i][1] = ~settings[i].value;
  }
  RP_TRY(reduce_from_host(grower, highest, sizeof highest));
  for (int i = 0; i < SETTINGS; ++i) {
    RP_REQUIRE(grower->context, highest[i][0] == ~highest[i][1], ROWPART_ERROR_WORKERS,
               "the workers differ in their %s", settings[i].name);
  }
  return ROWPART_OK;
}

rowpart_status rp_clear_for_sum(const rowpart_grower *grower, void *values, size_t bytes) {
  return grower->reduce ? rowpart_fill(grower->context, values, 0, bytes) : ROWPART_OK;
}

rowpart_status rp_sum_over_workers(const rowpart_grower *grower, void *values, size_t bytes) {
  return grower->reduce ? reduce(grower, values, bytes, ROWPART_REDUCE_SUM) : ROWPART_OK;
}

rowpart_status rp_share_error_state(const rowpart_grower *grower) {
  if (!grower->reduce) return ROWPART_OK;
  // The latch has 32 bits and the hook takes 64. The flag's other half is always 0.
  int64_t *flag = grower->growth.has_any_latched;
  const rp_latch latch = grower->context->latch;
  RP_TRY(rowpart_copy(grower->context, flag, latch.raised, sizeof *latch.raised));
  return reduce(grower, flag, sizeof *flag, ROWPART_REDUCE_MAX);
}
