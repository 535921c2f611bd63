/* On wide data a node has far fewer entries than bins, so it gets no histogram. A thread takes one
 * bucket of one child (buckets_cpu.h), lists the bins that its entries occupy, sums those side by
 * side in its cache, and sweeps them there. An empty bin gives no numeric split, and a feature
 * without entries gives none at all, so the result is that of the whole histogram.
 *
 *     occupied bins    feature 3: 2 9      feature 4: 0 1 7      feature 8: 5
 *     their places                0 1                 2 3 4                 5
 *
 * A zero bin gets a place too, and so does every code of a categorical feature, and every bin of a
 * crowded bucket. Nothing is kept to subtract from, and a node's children have fewer rows, so they
 * take this route as well. */
#include "tree/grow/sparse_pairs_cpu.h"

#include <float.h>
#include <omp.h>
#include <stdatomic.h>

#include "tree/grow/sweep_child_cpu.h"
#include "tree/grow/tuning.h"
#include "tree/histogram/buckets_cpu.h"

typedef struct child_search {
  const rp_child *child;
  rp_ranked_node node;
  rp_allowed_features allowed;
  _Atomic float best_gain;
  int32_t best_feature;
} child_search;

/* A feature that has entries, and its places. */
typedef struct placed_feature {
  int32_t feature, first, count, zero_place;
} placed_feature;

/* One thread's memory. */
typedef struct room {
  uint8_t *flags;
  int32_t *occupied, *places; /* `places` is by the bucket's bin */
  int32_t *bins;              /* by place: the feature's bin */
  placed_feature *features;
  rowpart_sums *sums, *lefts;
} room;

typedef struct step {
  const rp_growth *growth;
  bool is_root;
  rp_buckets buckets;
  omp_lock_t *lock; /* for storing a pending split */
  /* In scratch memory. */
  child_search *searches; /* two for each pair */
  room *rooms;
} step;

/* The feature of a histogram entry, which is from `lowest` to `highest`. */
static int32_t feature_of_entry(const rp_layout *layout, int32_t entry, int32_t lowest,
                                int32_t highest) {
  if (entry < layout->first_entry[lowest + 1]) return lowest;
  for (int32_t choices = highest + 1 - lowest; choices > 1; choices -= choices / 2)
    lowest += (layout->first_entry[lowest + choices / 2] <= entry) * (choices / 2);
  return lowest;
}

/* Gives places to a node's occupied bins, and returns the number of their features. */
static int32_t place_bins(const step *self, int32_t index, int32_t bucket, const room *mine) {
  const int32_t occupied =
      rp_list_occupied(&self->buckets, index, bucket, mine->flags, mine->occupied);
  const rp_layout *layout = &self->growth->layout;
  const int32_t base = rp_first_entry_of_bucket(&self->buckets, bucket);
  const int32_t highest = self->buckets.first_features[bucket + 1] - 1;
  const int32_t *next = mine->occupied, *end = next + occupied;
  int32_t *restrict places = mine->places;
  int32_t *restrict bins = mine->bins;
  int32_t features = 0, place = 0;
  mine->occupied[occupied] = INT32_MAX;
  for (int32_t at = self->buckets.first_features[bucket]; next < end; ++at) {
    at = feature_of_entry(layout, base + *next, at, highest);
    const int32_t first = layout->first_entry[at] - base, count = rp_bin_count(layout, at);
    const int32_t zero_bin = rp_zero_bin(self->buckets.job, at), first_place = place;
    if (layout->traits[at].categorical) {
      for (int32_t code = 0; code < count; ++code) places[first + code] = place++;
      while (*next < first + count) ++next;
    } else {
      if (zero_bin != RP_NOT_SUMMED) {
        for (; *next < first + zero_bin; ++next) bins[places[*next] = place++] = *next - first;
        next += *next == first + zero_bin;
        bins[places[first + zero_bin] = place++] = zero_bin;
      }
      for (; *next < first + count; ++next) bins[places[*next] = place++] = *next - first;
    }
    mine->features[features++] = (placed_feature){
        at, first_place, place - first_place,
        zero_bin == RP_NOT_SUMMED ? RP_NOT_SUMMED : places[first + zero_bin] - first_place};
  }
  return features;
}

/* Gives every bin of the bucket its own number as a place, and returns the number of features. */
static int32_t place_all_bins(const step *self, int32_t bucket, const room *mine) {
  const rp_layout *layout = &self->growth->layout;
  const int32_t base = rp_first_entry_of_bucket(&self->buckets, bucket);
  const int32_t *range = self->buckets.first_features + bucket;
  for (int32_t at = range[0]; at < range[1]; ++at) {
    mine->features[at - range[0]] =
        (placed_feature){at, layout->first_entry[at] - base, rp_bin_count(layout, at),
                         rp_zero_bin(self->buckets.job, at)};
  }
  return range[1] - range[0];
}

static void store_pending(const step *self, child_search *search, int32_t at,
                          const rp_feature *feature, rp_scored_split scored,
                          const rowpart_sums *lefts) {
  const rp_growth *growth = self->growth;
  const int32_t node = search->child->node;
  const rp_ranked_split found = {
      search->node, *feature, scored, {node, at, (uint32_t)node * growth->layout.set_words}};
  rp_store_pending(growth, search->child, &found);
  rp_store_pending_lefts(growth, lefts, &found);
  rp_write_set(&found, growth->set_words, growth->layout.set_words);
  search->best_feature = at;
  search->best_gain = scored.gain;
}

/* Features come in any order, so one that ties with the best so far may still win. */
static void sweep_feature(const step *self, int32_t index, placed_feature placed, int32_t stride,
                          const room *mine) {
  const rp_growth *growth = self->growth;
  child_search *search = &self->searches[index];
  rowpart_sums *sums = mine->sums + placed.first;
  for (int64_t plane = 0; placed.zero_place != RP_NOT_SUMMED && plane < growth->planes; ++plane) {
    rp_finish_zero_bin(self->buckets.totals[(int64_t)index * growth->planes + plane],
                       sums + plane * stride, placed.count, placed.zero_place);
  }
  const rp_traits traits = growth->layout.traits[placed.feature];
  const rp_feature feature = {sums, stride, placed.count, traits.monotone,
                              rp_kind_of(traits, &growth->rules, placed.count)};
  const float best_gain = atomic_load_explicit(&search->best_gain, memory_order_relaxed);
  const float least = best_gain - fabsf(best_gain) * FLT_EPSILON - FLT_MIN;
  rp_scored_split scored = rp_best_split(&search->node, &feature, least, mine->lefts);
  if (scored.gain == RP_ILLEGAL || scored.gain < best_gain) return;
  if (feature.kind == RP_NUMERIC && placed.count < rp_bin_count(&growth->layout, placed.feature))
    scored.bin = (uint16_t)mine->bins[placed.first + scored.bin];
  omp_set_lock(self->lock);
  if (rp_gain_key(scored.gain, placed.feature) <
      rp_gain_key(search->best_gain, search->best_feature)) {
    store_pending(self, search, placed.feature, &feature, scored, mine->lefts);
  }
  omp_unset_lock(self->lock);
}

static void sweep_bucket(void *state, int64_t item, int thread) {
  const step *self = state;
  const rp_buckets *buckets = &self->buckets;
  const int32_t index = (int32_t)(item / buckets->count), bucket = (int32_t)(item % buckets->count);
  if (rp_is_skipped(&buckets->job->batch, index)) return;
  const room *mine = &self->rooms[thread];
  const bool is_crowded = rp_is_crowded(buckets, index, bucket);
  const int32_t features =
      is_crowded ? place_all_bins(self, bucket, mine) : place_bins(self, index, bucket, mine);
  if (features == 0) return;
  const int32_t places = mine->features[features - 1].first + mine->features[features - 1].count;
  rp_sum_bucket(buckets, index, bucket, is_crowded ? NULL : mine->places, mine->sums, places,
                places);
  for (int32_t i = 0; i < features; ++i) {
    if (rp_is_allowed(&self->searches[index].allowed, mine->features[i].feature))
      sweep_feature(self, index, mine->features[i], places, mine);
  }
}

/* Gives the child no split, until one is found. */
static void start_search(const step *self, int32_t index) {
  const rp_growth *growth = self->growth;
  child_search *search = &self->searches[index];
  search->child = &growth->siblings[index / 2].children[index % 2];
  search->node = rp_ranked_child(growth, search->child, growth->planes > 1);
  search->allowed = rp_allowed_for(growth, search->child);
  store_pending(self, search, 0, &(rp_feature){0}, rp_no_split(), NULL);
}

static void lay_out(step *self, int threads, rp_arena *scratch) {
  const size_t bins = (size_t)self->buckets.most_bins, planes = (size_t)self->growth->planes;
  rp_lay_out_buckets(&self->buckets, scratch);
  self->searches = RP_TAKE(scratch, child_search, self->buckets.job->most_nodes);
  self->rooms = RP_TAKE(scratch, room, threads);
  for (int thread = 0; thread < threads; ++thread) {
    room mine;
    mine.flags = RP_TAKE(scratch, uint8_t, rp_bucket_flag_bytes(&self->buckets));
    mine.occupied = RP_TAKE(scratch, int32_t, bins + 1);
    mine.places = RP_TAKE(scratch, int32_t, bins);
    mine.bins = RP_TAKE(scratch, int32_t, bins);
    mine.features = RP_TAKE(scratch, placed_feature, bins);
    mine.sums = RP_TAKE(scratch, rowpart_sums, bins * planes);
    mine.lefts = RP_TAKE(scratch, rowpart_sums, planes);
    if (!scratch->base || thread >= self->buckets.threads) continue;
    memset(mine.flags, 0, rp_bucket_flag_bytes(&self->buckets));
    self->rooms[thread] = mine;
  }
}

static rowpart_status sweep_entries(rowpart_context *context, const void *job, rp_arena *scratch) {
  step self = *(const step *)job;
  lay_out(&self, context->threads, scratch);
  if (!scratch->base) return ROWPART_OK;
  const rp_histograms *batch = &self.buckets.job->batch;
  rp_fill_buckets(&self.buckets);
  if (self.is_root) rp_start_tree_cpu(self.growth, self.buckets.totals, 1);
  for (int32_t index = 0; index < batch->count; ++index) {
    if (!rp_is_skipped(batch, index)) start_search(&self, index);
  }
  omp_lock_t lock;
  omp_init_lock(self.lock = &lock);
  rp_parallel_for(self.buckets.threads, (int64_t)batch->count * self.buckets.count, sweep_bucket,
                  &self);
  omp_destroy_lock(&lock);
  return ROWPART_OK;
}

static rowpart_status run_step(rowpart_context *context, const rp_growth *growth,
                               const rp_histogram_job *job, bool is_root) {
  const step self = {growth, is_root, .buckets = rp_plan_buckets(context, job)};
  return rp_run_with_scratch(context, sweep_entries, &self, NULL);
}

static void leave_unbuilt(const rp_growth *growth, int32_t pair) {
  for (int32_t i = 0; i < growth->builds_per_split; ++i)
    growth->built_nodes[pair * growth->builds_per_split + i] = ROWPART_NO_NODE;
}

int64_t rp_fewest_built_rows(const rp_histogram_job *root) {
  const int64_t rows_with_an_entry_a_bin =
      root->batch.layout.entries / rp_likely_row_length(&root->matrix) + 1;
  return root->likely_rows < RP_GROW_BUILT_ROOT_ENTRIES_PER_BIN * rows_with_an_entry_a_bin
             ? INT64_MAX
             : RP_GROW_BUILT_ENTRIES_PER_BIN * rows_with_an_entry_a_bin;
}

rowpart_status rp_sweep_sparse_pairs(rowpart_context *context, const rp_growth *growth,
                                     const rp_histogram_job *rows, int32_t width) {
  if (context->measured_scratch) return run_step(context, growth, rows, false);
  if (rp_is_latched(growth->latch)) return ROWPART_OK;
  const rowpart_segment *segments = rows->source.tree.segments;
  rp_histogram_job job = *rows;
  job.batch.nodes = growth->swept_nodes;
  job.batch.count = 0;
  for (int32_t pair = 0; pair < width; ++pair) {
    const rp_child *children = growth->siblings[pair].children;
    const bool is_swept =
        children[0].node != ROWPART_NO_NODE &&
        (int64_t)segments[children[0].node].count + segments[children[1].node].count <
            growth->fewest_built_rows;
    for (int which = 0; which < 2; ++which)
      growth->swept_nodes[2 * pair + which] = is_swept ? children[which].node : ROWPART_NO_NODE;
    if (!is_swept) continue;
    leave_unbuilt(growth, pair);
    job.batch.count = 2 * pair + 2;
  }
  return job.batch.count ? run_step(context, growth, &job, false) : ROWPART_OK;
}

rowpart_status rp_sweep_sparse_root(rowpart_context *context, const rp_growth *growth,
                                    const rp_histogram_job *root) {
  rp_histogram_job job = *root;
  const int32_t no_node = ROWPART_NO_NODE;
  /* After an error the tree is still started, with no rows, and its first step ends it. */
  if (!rp_check_all_nodes(&job)) job.batch.nodes = &no_node;
  RP_TRY(run_step(context, growth, &job, true));
  leave_unbuilt(growth, 0);
  return ROWPART_OK;
}
