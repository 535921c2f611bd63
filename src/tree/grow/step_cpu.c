/* Sweep, select and choose on the CPU. step.h has the terms and an example. */
#include "common/cpu/threads_cpu.h"
#include "tree/grow/lookahead.h"
#include "tree/rank/sweep_cpu.h"

/* Only a child's best split matters, so a feature is searched only for what beats those
 * before it. */
static void sweep_child(const rp_growth *growth, int32_t pair, int which, rp_span features) {
  const rp_child *child = &growth->siblings[pair].children[which];
  if (child->node == ROWPART_NO_NODE) return;
  const rp_histogram_update update = rp_update_of(growth, pair, which);
  const rp_ranked_node node = rp_ranked_child(growth, child);
  rp_scored_split *bests = rp_feature_bests_of(growth, pair, which);
  float best_gain = RP_ILLEGAL;
  for (int32_t at = (int32_t)features.begin; at < features.end; ++at) {
    bests[at] = rp_no_split();
    if (rp_is_masked(growth->feature_mask, at)) continue;
    const rp_feature feature = rp_feature_of_child(growth, child, at);
    const int32_t first_entry = growth->layout.first_entry[at];
    for (int32_t bin = 0; bin < feature.bin_count; ++bin)
      update.slot[first_entry + bin] = rp_updated_entry(&update, first_entry + bin);
    bests[at] = rp_best_split(&node, &feature, best_gain);
    if (bests[at].gain > best_gain) best_gain = bests[at].gain;
  }
}

static void select_for_child(const rp_growth *growth, int32_t pair, int which) {
  const rp_child *child = &growth->siblings[pair].children[which];
  if (child->node == ROWPART_NO_NODE) return;
  const rp_ranked_split best =
      rp_select_split(growth, child, rp_feature_bests_of(growth, pair, which));
  rp_store_pending(growth, child, &best);
  rp_write_set(&best, growth->set_words, growth->layout.set_words);
}

static int32_t split_by_rising_id(const rp_growth *growth, const rp_progress *before,
                                  int32_t width) {
  const int32_t end = before->next_node + rp_nodes_due(before, width),
                allowed = rp_allowed_splits(growth, before, width);
  int32_t splits = 0;
  for (int32_t node = before->next_node; node < end && splits < allowed; ++node) {
    if (growth->gains[node] != RP_ILLEGAL) rp_split_node(growth, before, node, splits++);
  }
  return splits;
}

static void choose(const rp_growth *growth, int32_t width) {
  const rp_progress before = *growth->progress;
  int32_t splits = 0;
  if (rp_allowed_splits(growth, &before, width)) {
    splits = growth->final_tree.max_nodes ? rp_choose_ahead(growth, &before, width)
             : growth->is_leafwise        ? rp_split_largest_gain(growth, &before)
                                          : split_by_rising_id(growth, &before, width);
  }
  rp_end_step(growth, &before, width, splits);
}

static rowpart_status advance(rowpart_context *context, const rp_growth *growth, int32_t width,
                              int32_t next_width) {
  const bool is_large = (int64_t)width * growth->layout.entries >= RP_GROW_ENTRIES_WORTH_THREADS;
  const int parts = is_large ? context->threads : 1;
#pragma omp parallel for schedule(dynamic) num_threads(parts)
  for (int64_t cell = 0; cell < (int64_t)width * parts; ++cell) {
    const rp_span features = rp_part_of(growth->layout.features, cell % parts, parts);
    for (int which = 0; which < 2; ++which)
      sweep_child(growth, (int32_t)(cell / parts), which, features);
  }
  for (int32_t pair = 0; pair < width; ++pair) {
    for (int which = 0; which < 2; ++which) select_for_child(growth, pair, which);
  }
  choose(growth, next_width);
  return ROWPART_OK;
}

static rowpart_status start(rowpart_context *context, const rp_growth *growth) {
  (void)context;
  rp_start_root(growth);
  return ROWPART_OK;
}

const rp_step_backend rp_step_cpu = {start, advance};
