/* Finding cuts: check the values, agree on the weights' scale, and then for each batch of features
 * sort it (batch.h) and follow the rule (rule.h). */
#include "common/cpu/threads_cpu.h"
#include "common/runtime/error.h"
#include "tree/binning/batch.h"
#include "tree/binning/check.h"
#include "tree/binning/rule.h"
#include "tree/binning/tuning.h"

/* One feature of the batch. */
typedef struct feature_search {
  rp_cut_rule rule;
  bool is_searching;
  int32_t lookups; /* how many of the batch's are its own */
} feature_search;

typedef struct finder {
  rowpart_context *context;
  rowpart_cut_options options;
  rp_feature_batch batch;
  int32_t most_bins; /* of any feature; never more than there are rows */
  feature_search *searches;
  rp_located *heavy;
  int64_t *positions;
  void *rule_space;

  /* The result so far. */
  int32_t *bin_counts;
  bool *has_missing;
  float *cuts;
  int64_t cut_count, cut_capacity;

  /* The rest of what it allocates. */
  rowpart_layout *layout; /* with one bin each, for the features' traits */
  void *findings, *host_block, *device_block;
} finder;

static bool is_categorical(const finder *find, int64_t feature) {
  return find->options.categorical && find->options.categorical[feature];
}

/* Of a categorical feature the rule need find only the highest value. */
static int32_t max_bin_of(const finder *find, int64_t feature) {
  if (is_categorical(find, feature)) return 1;
  return find->options.max_bins ? find->options.max_bins[feature] : find->options.max_bin;
}

static rowpart_status check_options(finder *find) {
  rowpart_context *context = find->context;
  const rp_float_rows *values = &find->batch.values;
  RP_TRY(rp_check_range(context, "the row count", values->rows, 0, UINT32_MAX));
  RP_TRY(rp_check_range(context, "the feature count", values->features, 1, ROWPART_MAX_FEATURES));
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST, values->features * sizeof(int32_t),
                     (void **)&find->bin_counts));
  uint64_t digest = 0;
  for (int64_t feature = 0; feature < values->features; ++feature) {
    const int32_t max_bin = max_bin_of(find, feature);
    RP_REQUIRE(context, 1 <= max_bin && max_bin <= ROWPART_MAX_CUTS, ROWPART_ERROR_RANGE,
               "max_bin of feature %" PRId64 " is %d, but must be from 1 to %d", feature, max_bin,
               ROWPART_MAX_CUTS);
    find->most_bins = (int32_t)rp_max(find->most_bins, max_bin);
    find->bin_counts[feature] = 1;
    digest = digest * 1000003 + (is_categorical(find, feature) ? 0 : (uint64_t)max_bin);
  }
  rowpart_features features;
  rowpart_features_init(&features, find->bin_counts, values->features);
  features.categorical = find->options.categorical;
  features.monotone = find->options.monotone;
  RP_TRY(rowpart_layout_create(context, &features, &find->layout));
  const rp_setting settings[] = {{"feature count", values->features},
                                 {"max_bin or categorical features", (int64_t)digest}};
  return rp_compare_settings(&find->batch.workers, settings, 2);
}

static rowpart_status check_own_rows(finder *find, rp_weight_summary *summary) {
  rowpart_context *context = find->context;
  const rp_feature_batch *batch = &find->batch;
  struct findings {
    rp_weight_summary summary;
    uint64_t first_bad_cell;
  } * findings;
  RP_TRY(rowpart_allocate(context, sizeof *findings, &find->findings));
  findings = find->findings;
  RP_TRY(rowpart_fill(context, findings, 0, sizeof *findings));
  RP_TRY(rp_check_values(context, &(rp_check_job){.values = batch->values,
                                                  .traits = find->layout->view.traits,
                                                  .weights = batch->weights,
                                                  .first_bad_cell = &findings->first_bad_cell}));
  if (!batch->weights) {
    enum { BITS_OF_1 = 0x3f800000 };
    *summary = (rp_weight_summary){batch->values.rows ? BITS_OF_1 : 0, batch->values.rows};
    return rowpart_wait(context);
  }
  RP_TRY(RP_BACKEND(context, sorted)
             ->summarize_weights(context, batch->weights, batch->values.rows, &findings->summary));
  return rowpart_download(context, summary, &findings->summary, sizeof *summary);
}

/* The highest power of two that keeps the sum of all weights within 62 bits. */
static double scale_for(rp_weight_summary summary) {
  const int32_t bits = (int32_t)summary.highest_bits;
  float highest;
  memcpy(&highest, &bits, sizeof highest);
  int weight_bits, row_bits;
  frexpf(highest, &weight_bits);
  frexp((double)summary.positive_rows, &row_bits);
  return ldexp(1, 62 - weight_bits - row_bits);
}

/* All that shapes a batch comes from reduced values, so that the workers stay in step. */
static rowpart_status check_rows_and_size_batches(finder *find) {
  rp_feature_batch *batch = &find->batch;
  rp_weight_summary summary = {0};
  const rowpart_status own_status = check_own_rows(find, &summary);
  struct {
    int64_t status, rows, weight_bits;
  } highest = {own_status, batch->values.rows, summary.highest_bits};
  RP_TRY(rp_reduce_from_host(&batch->workers, &highest, sizeof highest, ROWPART_REDUCE_MAX));
  RP_TRY(own_status);
  RP_REQUIRE(find->context, !highest.status, ROWPART_ERROR_WORKERS,
             "another worker could not find cuts: its own error says why");
  RP_TRY(rp_reduce_from_host(&batch->workers, &summary.positive_rows, sizeof(int64_t),
                             ROWPART_REDUCE_SUM));
  summary.highest_bits = highest.weight_bits;
  batch->weight_scale = scale_for(summary);

  find->most_bins = (int32_t)rp_max(1, rp_min(find->most_bins, summary.positive_rows));
  const int64_t fitting = rp_min(RP_CUTS_VALUES_PER_BATCH / rp_max(1, highest.rows),
                                 RP_CUTS_POSITIONS_PER_BATCH / find->most_bins);
  batch->most_features = rp_max(1, rp_min(fitting, batch->values.features));
  batch->most_lookups = batch->most_features * (find->most_bins + 1);
  return ROWPART_OK;
}

static void lay_out(finder *find, rp_arena *host, rp_arena *device) {
  rp_lay_out_batch(&find->batch, host, device);
  find->searches = RP_TAKE(host, feature_search, find->batch.most_features);
  find->heavy = RP_TAKE(host, rp_located, find->batch.most_features * find->most_bins);
  find->positions =
      RP_TAKE(host, int64_t, rp_max(find->most_bins + 1, find->batch.values.features));
  find->rule_space = rp_arena_take(host, rp_cut_rule_bytes(find->most_bins), 1);
  find->has_missing = RP_TAKE(host, bool, find->batch.values.features);
}

/* Looks up the positions that each feature's rule asks for. */
static rowpart_status look_up(finder *find, int64_t features, bool for_cuts) {
  rp_lookup *next = find->batch.lookups;
  for (int32_t feature = 0; feature < features; ++feature) {
    feature_search *search = &find->searches[feature];
    search->lookups =
        for_cuts ? rp_positions_of_cuts(&search->rule, find->rule_space, find->positions)
        : search->is_searching ? rp_positions_to_search(&search->rule, find->positions)
                               : 0;
    for (int32_t i = 0; i < search->lookups; ++i) {
      *next++ = (rp_lookup){.feature = feature, .position = find->positions[i]};
    }
  }
  return rp_look_up_positions(&find->batch, next - find->batch.lookups);
}

static rowpart_status search_for_heavy_values(finder *find, int64_t first, int64_t features) {
  const rp_feature_batch *batch = &find->batch;
  for (int32_t feature = 0; feature < features; ++feature) {
    batch->lookups[feature] = (rp_lookup){feature, .is_by_key = true, .key = RP_KEY_OF_NAN};
  }
  RP_TRY(rp_look_up_keys(batch, features));
  for (int64_t feature = 0; feature < features; ++feature) {
    const rp_cut_rule rule = {(int32_t)rp_min(max_bin_of(find, first + feature), find->most_bins),
                              .total_weight = batch->found[feature].begin,
                              .heavy = find->heavy + feature * find->most_bins};
    find->searches[feature] = (feature_search){rule, .is_searching = true};
  }
  for (bool is_any_searching = true; is_any_searching;) {
    RP_TRY(look_up(find, features, false));
    is_any_searching = false;
    const rp_located *found = batch->found;
    for (feature_search *search = find->searches; search < find->searches + features; ++search) {
      search->is_searching = rp_add_heavy_values(&search->rule, found, search->lookups);
      is_any_searching |= search->is_searching;
      found += search->lookups;
    }
  }
  return ROWPART_OK;
}

static rowpart_status reserve_cuts(finder *find, int64_t more) {
  RP_REQUIRE(find->context, find->cut_count <= ROWPART_MAX_TOTAL_BINS, ROWPART_ERROR_RANGE,
             "the features have more than %d bins in all", ROWPART_MAX_TOTAL_BINS);
  if (find->cut_count + more <= find->cut_capacity) return ROWPART_OK;
  void *larger;
  find->cut_capacity = 2 * (find->cut_count + more);
  RP_TRY(
      rp_allocate(find->context, ROWPART_MEMORY_HOST, find->cut_capacity * sizeof(float), &larger));
  if (find->cuts) memcpy(larger, find->cuts, find->cut_count * sizeof(float));
  rp_release(find->context, ROWPART_MEMORY_HOST, find->cuts);
  find->cuts = larger;
  return ROWPART_OK;
}

static rowpart_status add_cuts(finder *find, int64_t feature, const rp_located *found,
                               int32_t count) {
  int32_t *bins = &find->bin_counts[feature];
  if (is_categorical(find, feature)) {
    if (count > 0) *bins = (int32_t)rp_value_of_key(found[count - 1].key) + 1;
    RP_TRY(reserve_cuts(find, *bins));
    for (int32_t code = 0; code < *bins; ++code)
      find->cuts[find->cut_count + code] = (float)code + 1;
  } else {
    RP_TRY(reserve_cuts(find, count + 1));
    *bins = rp_cuts_from_values(found, count, find->cuts + find->cut_count);
  }
  find->cut_count += *bins;
  return ROWPART_OK;
}

static rowpart_status cut_batch(finder *find, int64_t first, int64_t features) {
  RP_TRY(rp_sort_batch(&find->batch, first, features));
  RP_TRY(search_for_heavy_values(find, first, features));
  RP_TRY(look_up(find, features, true));
  const rp_located *found = find->batch.found;
  for (int64_t feature = 0; feature < features; found += find->searches[feature++].lookups) {
    RP_TRY(add_cuts(find, first + feature, found, find->searches[feature].lookups));
  }
  return ROWPART_OK;
}

static rowpart_status find_cuts(finder *find, rowpart_cuts **cuts) {
  rowpart_context *context = find->context;
  const rp_feature_batch *batch = &find->batch;
  const int64_t features = batch->values.features;
  RP_TRY(check_options(find));
  RP_TRY(check_rows_and_size_batches(find));
  rp_arena host = {0}, device = {0};
  lay_out(find, &host, &device);
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST, host.used, &find->host_block));
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_DEVICE, device.used, &find->device_block));
  lay_out(find, &(rp_arena){.base = find->host_block}, &(rp_arena){.base = find->device_block});

  RP_TRY(rp_prepare_batches(batch));
  for (int64_t first = 0; first < features; first += batch->most_features) {
    RP_TRY(cut_batch(find, first, rp_min(batch->most_features, features - first)));
  }
  int64_t *flags = find->positions; /* no longer needed for those */
  RP_TRY(
      rp_reduce(&batch->workers, batch->has_missing, features * sizeof *flags, ROWPART_REDUCE_MAX));
  RP_TRY(rowpart_download(context, flags, batch->has_missing, features * sizeof *flags));
  for (int64_t feature = 0; feature < features; ++feature)
    find->has_missing[feature] = flags[feature];

  const rowpart_cut_table table = {sizeof table,
                                   features,
                                   find->bin_counts,
                                   find->cuts,
                                   find->options.categorical,
                                   find->options.monotone,
                                   find->has_missing,
                                   find->options.missing_value};
  return rowpart_cuts_create(context, &table, cuts);
}

rowpart_status rowpart_cuts_find(rowpart_context *context, const rowpart_array *values,
                                 const rowpart_cut_options *options, rowpart_cuts **cuts) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  RP_REQUIRE_POINTER(context, cuts);
  *cuts = NULL;
  finder find = {.context = context};
  rowpart_cut_options_init(&find.options);
  RP_TRY(RP_READ_SIZED(context, rowpart_cut_options, &find.options, options, reduce_state));
  RP_TRY(
      rp_read_float_rows(context, values, (float)find.options.missing_value, &find.batch.values));
  find.batch.workers = (rp_workers){context, find.options.reduce, find.options.reduce_state};
  find.batch.weights = find.options.weights;

  // The sorts and scans inside must run, even while the caller measures scratch memory.
  size_t *measured_scratch = context->measured_scratch;
  context->measured_scratch = NULL;
  const rowpart_status status = find_cuts(&find, cuts);
  context->measured_scratch = measured_scratch;

  rowpart_layout_destroy(find.layout);
  rp_release(context, ROWPART_MEMORY_DEVICE, find.findings);
  rp_release(context, ROWPART_MEMORY_DEVICE, find.device_block);
  rp_release(context, ROWPART_MEMORY_HOST, find.host_block);
  rp_release(context, ROWPART_MEMORY_HOST, find.bin_counts);
  rp_release(context, ROWPART_MEMORY_HOST, find.cuts);
  return status;
}
