/* Leaf quantiles on the CPU. quantile.h has the stages and an example. */
#include "common/cpu/threads_cpu.h"
#include "tree/quantile/quantile.h"

static int threads_for(const rowpart_context *context, const rp_quantile_job *job) {
  return rp_threads_for(job->tree.root->count, context->threads);
}

static void mark(unsigned long long *highest, uint32_t id) {
#pragma omp critical(rp_quantile)
  if (rp_row_mark(id) > *highest) *highest = rp_row_mark(id);
}

static void raise_to(int64_t *highest, uint32_t value) {
#pragma omp critical(rp_quantile)
  *highest = rp_max(*highest, value);
}

/* ---- The slots of a tile or of a small leaf ---- */

/* Returns the bits of the highest weight. */
static uint32_t copy_slots(const rp_quantile_job *shared_job, rowpart_segment slots) {
  const rp_quantile_job job = *shared_job;  // so that no store can alias it
  const uint32_t base_row = job.tree.root->base_row;
  uint32_t highest = 0;
  for (uint32_t i = 0, fetched = 0; i < slots.count; ++i) {
    for (; fetched < slots.count && fetched <= i + RP_QUANTILE_PREFETCHED_ROWS; ++fetched) {
      const uint32_t ahead = rowpart_leaf_row(&job.tree, slots, fetched) - base_row;
      __builtin_prefetch(job.values + ahead);
      if (job.weights) __builtin_prefetch(job.weights + ahead);
    }
    const rp_weighted_row row =
        rp_load_weighted_row(&job, rowpart_leaf_row(&job.tree, slots, i), base_row);
    if (!rp_is_good_value(row.value)) mark(&job.header->bad_value, row.row);
    if (!rp_is_good_weight(row.weight)) mark(&job.header->bad_weight, row.row);
    const uint32_t weight = rp_store_slot(&job, slots.begin + i, row);
    if (weight > highest) highest = weight;
  }
  return highest;
}

static void sum_slots(const rp_quantile_job *job, rowpart_segment slots, uint32_t so_far,
                      rp_digit digit, double factor, int64_t *restrict histogram) {
  const uint32_t *keys = job->slot_keys + slots.begin, bins = 1u << digit.bits;
  const float *weights = job->weights ? job->slot_weights + slots.begin : NULL;
  memset(histogram, 0, bins * sizeof *histogram);
  for (uint32_t i = 0; i < slots.count; ++i) {
    const uint32_t bin = rp_bin_of_key(keys[i], so_far, digit);
    if (bin < bins) histogram[bin] += weights ? rp_fixed_weight(weights[i], factor) : 1;
  }
}

static uint32_t inverted_next_key(const rp_quantile_job *job, rowpart_segment slots,
                                  uint32_t found) {
  const uint32_t *keys = job->slot_keys + slots.begin;
  uint32_t highest = 0;
  for (size_t i = 0; i < slots.count; ++i) {
    const uint32_t inverted = rp_inverted_if_above(keys[i], found);
    if (inverted > highest) highest = inverted;
  }
  return highest;
}

static rp_search next_digit(rp_search search, double alpha, bool is_weighted, rp_digit digit,
                            const int64_t *histogram) {
  if (digit.shift + digit.bits == RP_KEY_BITS) {
    int64_t total = 0;
    for (int bin = 0; bin < 1 << digit.bits; ++bin) total += histogram[bin];
    search = rp_start_search(alpha, is_weighted, total);
  }
  if (search.weight == 0) return search;
  uint32_t bin = 0;
  int64_t before = 0;
  while (before + histogram[bin] <= search.rank) before += histogram[bin++];
  return rp_descend(search, digit, bin, before, histogram[bin]);
}

/* ---- The stages ---- */

static void finish_small_leaf(const rp_quantile_job *job, int32_t node, rowpart_segment leaf) {
  const double factor = rp_weight_factor(copy_slots(job, leaf));
  const int bits = leaf.count < RP_QUANTILE_FEWEST_SLOTS_FOR_WIDE ? RP_QUANTILE_NARROW_DIGIT_BITS
                                                                  : RP_QUANTILE_DIGIT_BITS;
  rp_search search = {0};
  int64_t histogram[RP_QUANTILE_BINS];
  for (rp_digit digit = rp_first_digit(bits); digit.shift >= 0; digit.shift -= digit.bits) {
    sum_slots(job, leaf, search.key, digit, factor, histogram);
    search = next_digit(search, job->alpha, job->weights, digit, histogram);
  }
  job->searches[node] = search;
  if (rp_needs_next_key(&search)) job->next_keys[node] = inverted_next_key(job, leaf, search.key);
}

static void list_tiles(const rp_quantile_job *job, int32_t node, rowpart_segment leaf) {
  rp_quantile_header *header = job->header;
  const int32_t histogram = job->has_workers ? node : (int32_t)header->histogram_count++;
  job->histogram_nodes[histogram] = node;
  for (uint32_t nth = 0; nth < rp_quantile_tiles_in(leaf); ++nth)
    job->tiles[header->tile_count++] = rp_nth_quantile_tile(leaf, nth, node, histogram);
}

static void start_leaves(const rp_quantile_job *job, int threads) {
  enum { NODES_PER_BATCH = 16 };
#pragma omp parallel for schedule(dynamic, NODES_PER_BATCH) num_threads(threads)
  for (int32_t node = 0; node < (int32_t)job->tree.max_nodes; ++node) {
    const rowpart_segment leaf = job->tree.segments[node];
    if (leaf.state != ROWPART_NODE_LEAF) continue;
    if (node >= job->node_count) {
      mark(&job->header->leaf_outside, (uint32_t)node);
    } else if (rp_is_small_leaf(job, leaf)) {
      finish_small_leaf(job, node, leaf);
    } else {
#pragma omp critical(rp_quantile)
      list_tiles(job, node, leaf);
    }
  }
}

static rowpart_status start(rowpart_context *context, const rp_quantile_job *job) {
  if (rp_can_start(job)) start_leaves(job, threads_for(context, job));
#pragma omp parallel for schedule(guided) num_threads(threads_for(context, job))
  for (uint32_t t = 0; t < job->header->tile_count; ++t) {
    const rp_quantile_tile *tile = &job->tiles[t];
    raise_to(&job->highest_weights[tile->node], copy_slots(job, tile->slots));
  }
  rp_check_start(job);
  return ROWPART_OK;
}

static rowpart_status sum(rowpart_context *context, const rp_quantile_job *job, rp_digit digit) {
#pragma omp parallel for schedule(guided) num_threads(threads_for(context, job))
  for (uint32_t t = 0; t < job->header->tile_count; ++t) {
    const rp_quantile_tile *tile = &job->tiles[t];
    int64_t own[RP_QUANTILE_BINS], *histogram = rp_quantile_histogram(job, tile->histogram);
    sum_slots(job, tile->slots, job->searches[tile->node].key, digit,
              rp_weight_factor(job->highest_weights[tile->node]), own);
    for (int bin = 0; bin < 1 << digit.bits; ++bin) {
      if (!own[bin]) continue;
#pragma omp atomic
      histogram[bin] += own[bin];
    }
  }
  return ROWPART_OK;
}

static rowpart_status descend(rowpart_context *context, const rp_quantile_job *job,
                              rp_digit digit) {
  (void)context;
  for (int32_t at = 0; at < rp_histogram_count(job); ++at) {
    rp_search *search = &job->searches[rp_node_of_histogram(job, at)];
    int64_t *histogram = rp_quantile_histogram(job, at);
    *search = next_digit(*search, job->alpha, job->flags->has_weights, digit, histogram);
    memset(histogram, 0, sizeof *histogram << digit.bits);
  }
  return ROWPART_OK;
}

static rowpart_status find_next(rowpart_context *context, const rp_quantile_job *job) {
#pragma omp parallel for schedule(guided) num_threads(threads_for(context, job))
  for (uint32_t t = 0; t < job->header->tile_count; ++t) {
    const rp_quantile_tile *tile = &job->tiles[t];
    const rp_search *search = &job->searches[tile->node];
    if (rp_needs_next_key(search))
      raise_to(&job->next_keys[tile->node], inverted_next_key(job, tile->slots, search->key));
  }
  return ROWPART_OK;
}

static rowpart_status publish(rowpart_context *context, const rp_quantile_job *job) {
  (void)context;
  if (rp_fault_in_flags(job)) {
    rp_raise_fault_in_flags(job);
    return ROWPART_OK;
  }
  for (int32_t node = 0; node < job->node_count; ++node)
    job->quantiles[node] = rp_quantile_of(job, node);
  return ROWPART_OK;
}

const rp_quantile_backend rp_quantile_cpu = {start, sum, descend, find_next, publish};
