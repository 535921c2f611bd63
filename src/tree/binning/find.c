/* Finding cuts: check the values, agree on the weights' scale, and then for each batch of features
 * sort it (batch.h) and follow the rule (rule.h). */
#include "common/cpu/threads_cpu.h"
#include "common/runtime/error.h"
#include "tree/binning/batch.h"
#include "tree/binning/check.h"
#include "tree/binning/cuts.h"
#include "tree/binning/rule.h"
#include "tree/binning/tuning.h"
#include "tree/data/matrix.h"

/* One feature of the batch. */
typedef struct feature_search {
  int32_t feature; /* counting from the batch's first */
  rp_cut_rule rule;
  bool is_searching;
  int32_t lookups; /* how many of the batch's are its own */
} feature_search;

typedef struct finder {
  rowpart_context *context;
  rowpart_cuts_options options;
  rp_feature_batch batch;
  int32_t most_bins; /* of any feature; never more than there are rows */
  int64_t most_searches;

  int64_t all_rows;     /* of weight above 0, summed over the workers */
  int64_t *all_offsets; /* sparse: the batch's offsets, summed over the workers */
  feature_search *searches;
  rp_located *heavy;
  int64_t *positions;
  void *rule_space;

  /* The result so far. */
  int32_t *bin_counts;
  bool *has_missing;
  float *cuts;
  int64_t cut_count, cut_capacity;
  int64_t row_entries;

  /* The rest of what it allocates. */
  rowpart_layout *layout; /* with one bin each, for the features' traits */
  int64_t *exchanged;     /* one for each feature and one more, if there are other workers */
  void *findings, *host_block, *device_block;
} finder;

static bool is_sparse(const finder *find) { return find->batch.sparse.row_offsets; }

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
  const rp_setting settings[] = {
      {"feature count", values->features},
      {"max_bin or categorical features", (int64_t)digest},
      {"monotone constraints", (int64_t)find->layout->digest},
      {"missing_value", rp_float_setting((float)find->options.missing_value)},
      {"use of a sparse matrix", is_sparse(find)}};
  return rp_compare_settings(&find->batch.workers, settings, sizeof settings / sizeof *settings);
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
                                                  .sparse = batch->sparse,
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
  rowpart_layout_destroy(find->layout);
  find->layout = NULL;
  RP_TRY(rp_reduce_from_host(&batch->workers, &highest, sizeof highest, ROWPART_REDUCE_MAX));
  RP_TRY(own_status);
  RP_REQUIRE(find->context, !highest.status, ROWPART_ERROR_WORKERS,
             "another worker could not find cuts: its own error says why");
  RP_TRY(rp_reduce_from_host(&batch->workers, &summary.positive_rows, sizeof(int64_t),
                             ROWPART_REDUCE_SUM));
  summary.highest_bits = highest.weight_bits;
  batch->weight_scale = scale_for(summary);

  find->all_rows = summary.positive_rows;
  find->most_bins = (int32_t)rp_max(1, rp_min(find->most_bins, find->all_rows));
  const int64_t features = batch->values.features, lookups_each = find->most_bins + 1;
  if (is_sparse(find)) {
    batch->most_lookups = rp_min(RP_CUTS_POSITIONS_PER_BATCH, features * lookups_each);
    find->most_searches = rp_min(features, batch->most_lookups / 2);
    batch->most_values =
        rp_min(batch->sparse.entries, rp_max(RP_CUTS_ENTRIES_PER_BATCH, batch->values.rows));
    return ROWPART_OK;
  }
  const int64_t fitting = rp_min(RP_CUTS_VALUES_PER_BATCH / rp_max(1, highest.rows),
                                 RP_CUTS_POSITIONS_PER_BATCH / find->most_bins);
  find->most_searches = rp_max(1, rp_min(fitting, features));
  batch->most_lookups = find->most_searches * lookups_each;
  batch->most_values = find->most_searches * batch->values.rows;
  return ROWPART_OK;
}

static void lay_out(finder *find, rp_arena *host, rp_arena *device) {
  rp_feature_batch *batch = &find->batch;
  rp_lay_out_batch(batch, host, device);
  find->searches = RP_TAKE(host, feature_search, find->most_searches);
  find->heavy = RP_TAKE(host, rp_located, batch->most_lookups);
  find->positions = RP_TAKE(host, int64_t, find->most_bins + 1);
  find->rule_space = rp_arena_take(host, rp_cut_rule_bytes(find->most_bins), 1);
  if (batch->workers.hook) find->exchanged = RP_TAKE(host, int64_t, batch->values.features + 1);
}

static rowpart_status sum_offsets(finder *find) {
  const rp_feature_batch *batch = &find->batch;
  const int64_t features = batch->values.features;
  const size_t bytes = (features + 1) * sizeof(int64_t);
  find->all_offsets =
      batch->workers.hook ? memcpy(find->exchanged, batch->offsets, bytes) : batch->offsets;
  RP_TRY(rp_reduce_from_host(&batch->workers, find->all_offsets, bytes, ROWPART_REDUCE_SUM));
  const int64_t mean_entries = find->all_offsets[features] / rp_max(1, find->all_rows);
  find->row_entries = rp_max(1, rp_min(mean_entries, features));
  return ROWPART_OK;
}

/* Starts a search for as many features from `first` on as a batch holds, and returns the feature
 * after those. A sparse feature needs no more bins than one for each entry and one for zero, and
 * with no entries it needs no search. */
static int64_t plan_batch(finder *find, int64_t first, int64_t *searches) {
  const int64_t *offsets = find->all_offsets;
  int64_t feature = first, lookups = 0;
  for (*searches = 0; feature < find->batch.values.features; ++feature) {
    int64_t bins = rp_min(max_bin_of(find, feature), find->most_bins);
    if (offsets) {
      const int64_t entries = offsets[feature + 1] - offsets[feature];
      if (entries == 0) continue;
      if (*searches && offsets[feature + 1] - offsets[first] > RP_CUTS_ENTRIES_PER_BATCH) break;
      bins = rp_min(bins, entries + 1);
    }
    if (*searches == find->most_searches || lookups + bins + 1 > find->batch.most_lookups) break;
    find->searches[(*searches)++] =
        (feature_search){(int32_t)(feature - first),
                         {(int32_t)bins, .heavy = find->heavy + lookups},
                         .is_searching = true};
    lookups += bins + 1;
  }
  return feature;
}

/* Looks up the positions that each feature's rule asks for. */
static rowpart_status look_up(finder *find, int64_t searches, bool for_cuts) {
  rp_lookup *next = find->batch.lookups;
  for (feature_search *search = find->searches; search < find->searches + searches; ++search) {
    search->lookups =
        for_cuts ? rp_positions_of_cuts(&search->rule, find->rule_space, find->positions)
        : search->is_searching ? rp_positions_to_search(&search->rule, find->positions)
                               : 0;
    for (int32_t i = 0; i < search->lookups; ++i) {
      *next++ = (rp_lookup){.feature = search->feature, .position = find->positions[i]};
    }
  }
  return rp_look_up_positions(&find->batch, next - find->batch.lookups);
}

static rowpart_status search_for_heavy_values(finder *find, int64_t searches) {
  const rp_feature_batch *batch = &find->batch;
  for (int64_t i = 0; i < searches; ++i) {
    batch->lookups[i] =
        (rp_lookup){find->searches[i].feature, .is_by_key = true, .key = RP_KEY_OF_NAN};
  }
  RP_TRY(rp_look_up_keys(batch, searches));
  for (int64_t i = 0; i < searches; ++i)
    find->searches[i].rule.total_weight = batch->found[i].begin;
  for (bool is_any_searching = true; is_any_searching;) {
    RP_TRY(look_up(find, searches, false));
    is_any_searching = false;
    const rp_located *found = batch->found;
    for (feature_search *search = find->searches; search < find->searches + searches; ++search) {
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

static rowpart_status cut_batch(finder *find, int64_t first, int64_t end, int64_t searches) {
  if (searches > 0) {
    RP_TRY(rp_sort_batch(&find->batch, first, end - first));
    RP_TRY(search_for_heavy_values(find, searches));
    RP_TRY(look_up(find, searches, true));
  }
  const rp_located *found = find->batch.found;
  const feature_search *search = find->searches;
  for (int64_t feature = first; feature < end; ++feature) {
    const bool is_searched =
        search < find->searches + searches && first + search->feature == feature;
    const int32_t count = is_searched ? search++->lookups : 0;
    RP_TRY(add_cuts(find, feature, found, count));
    found += count;
  }
  return ROWPART_OK;
}

static rowpart_status find_missing(finder *find) {
  const rp_feature_batch *batch = &find->batch;
  const int64_t features = batch->values.features, *offsets = batch->offsets;
  RP_TRY(rp_allocate(find->context, ROWPART_MEMORY_HOST, features, (void **)&find->has_missing));
  bool *flags = find->has_missing;
  RP_TRY(rowpart_download(find->context, flags, batch->has_missing, features));
  for (int64_t f = 0; offsets && !batch->sparse.absent_is_zero && f < features; ++f) {
    flags[f] |= offsets[f + 1] - offsets[f] < batch->values.rows;
  }
  if (!batch->workers.hook) return ROWPART_OK;
  for (int64_t f = 0; f < features; ++f) find->exchanged[f] = flags[f];
  RP_TRY(rp_reduce_from_host(&batch->workers, find->exchanged, features * sizeof(int64_t),
                             ROWPART_REDUCE_MAX));
  for (int64_t f = 0; f < features; ++f) flags[f] = find->exchanged[f];
  return ROWPART_OK;
}

static rowpart_status fill_table(finder *find) {
  rowpart_context *context = find->context;
  RP_TRY(check_options(find));
  RP_TRY(check_rows_and_size_batches(find));
  rp_arena host = {0}, device = {0};
  lay_out(find, &host, &device);
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST, host.used, &find->host_block));
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_DEVICE, device.used, &find->device_block));
  lay_out(find, &(rp_arena){.base = find->host_block}, &(rp_arena){.base = find->device_block});

  RP_TRY(rp_prepare_batches(&find->batch));
  if (is_sparse(find)) RP_TRY(sum_offsets(find));
  for (int64_t first = 0, end, searches; first < find->batch.values.features; first = end) {
    end = plan_batch(find, first, &searches);
    RP_TRY(cut_batch(find, first, end, searches));
  }
  return find_missing(find);
}

static rowpart_status find_cuts(finder *find, rowpart_cuts **cuts) {
  rowpart_context *context = find->context;
  find->batch.workers = (rp_workers){context, find->options.reduce, find->options.reduce_state};
  find->batch.weights = find->options.weights;

  // The sorts and scans inside must run, even while the caller measures scratch memory.
  size_t *measured_scratch = context->measured_scratch;
  context->measured_scratch = NULL;
  rowpart_status status = fill_table(find);
  context->measured_scratch = measured_scratch;
  rowpart_layout_destroy(find->layout);
  rp_release(context, ROWPART_MEMORY_DEVICE, find->findings);
  rp_release(context, ROWPART_MEMORY_DEVICE, find->device_block);
  rp_release(context, ROWPART_MEMORY_HOST, find->host_block);

  const rowpart_cuts_table table = {
      sizeof table,      find->batch.values.features, find->bin_counts,
      find->cuts,        find->options.categorical,   find->options.monotone,
      find->has_missing, find->options.missing_value, find->row_entries};
  if (status == ROWPART_OK) status = rowpart_cuts_create(context, &table, cuts);
  rp_release(context, ROWPART_MEMORY_HOST, find->bin_counts);
  rp_release(context, ROWPART_MEMORY_HOST, find->has_missing);
  rp_release(context, ROWPART_MEMORY_HOST, find->cuts);
  return status;
}

static rowpart_status start_finder(rowpart_context *context, const rowpart_cuts_options *options,
                                   rowpart_cuts **cuts, finder *find) {
  RP_REQUIRE_HANDLE(context);
  RP_REQUIRE_POINTER(context, cuts);
  *cuts = NULL;
  *find = (finder){.context = context};
  rowpart_cuts_options_init(&find->options);
  return RP_READ_SIZED(context, rowpart_cuts_options, &find->options, options, reduce_state);
}

rowpart_status rowpart_cuts_find(rowpart_context *context, const rowpart_array *values,
                                 const rowpart_cuts_options *options, rowpart_cuts **cuts) {
  RP_TRACE_CALL();
  finder find;
  RP_TRY(start_finder(context, options, cuts, &find));
  RP_TRY(
      rp_read_float_rows(context, values, (float)find.options.missing_value, &find.batch.values));
  return find_cuts(&find, cuts);
}

rowpart_status rowpart_cuts_find_sparse(rowpart_context *context, const rowpart_matrix *values,
                                        const rowpart_cuts_options *options, rowpart_cuts **cuts) {
  RP_TRACE_CALL();
  finder find;
  RP_TRY(start_finder(context, options, cuts, &find));
  rowpart_matrix *sparse = &find.batch.sparse;
  RP_TRY(rp_read_sparse_floats(context, values, (float)find.options.missing_value, sparse));
  find.batch.values = (rp_float_rows){.rows = sparse->rows, .features = sparse->features};
  return find_cuts(&find, cuts);
}
