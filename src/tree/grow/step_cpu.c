#include "common/cpu/threads_cpu.h"
#include "tree/grow/step.h"
#include "tree/rank/sweep_cpu.h"

enum { ENTRIES_WORTH_THREADS = 2048 };

/* Only a child's best offer matters, so each feature needs to match just those before it. */
static void sweep_child(const rp_growth *growth, int32_t index, int which, rp_span features) {
  const rp_child *child = &growth->families[index].children[which];
  if (child->node == ROWPART_NO_NODE) return;
  const rp_delivery delivery = rp_delivery_of(growth, index, which);
  const rp_ranked_node node = rp_ranked_child(growth, child);
  rp_offer *offers = rp_offers_of(growth, index, which);
  float best_gain = RP_ILLEGAL;
  for (int32_t at = (int32_t)features.begin; at < features.end; ++at) {
    offers[at] = rp_no_offer();
    if (rp_is_masked(growth->feature_mask, at)) continue;
    const rp_feature feature = rp_feature_of_child(growth, child, at);
    const int32_t first_entry = growth->layout.first_entry[at];
    for (int32_t bin = 0; bin < feature.bin_count; ++bin)
      delivery.home[first_entry + bin] = rp_delivered(&delivery, first_entry + bin);
    offers[at] = rp_best_offer(&node, &feature, best_gain);
    if (offers[at].gain > best_gain) best_gain = offers[at].gain;
  }
}

static void settle(const rp_growth *growth, const rp_child *child, const rp_offer *offers) {
  if (child->node == ROWPART_NO_NODE) return;
  int32_t winner = 0;
  for (int32_t feature = 1; feature < growth->layout.features; ++feature) {
    if (offers[feature].gain > offers[winner].gain) winner = feature;
  }
  const rp_ranked_node node = rp_ranked_child(growth, child);
  const rp_feature feature = rp_feature_of_child(growth, child, winner);
  const rp_origin origin = rp_origin_of(growth, child, winner);
  const rowpart_candidate best = rp_candidate_of(&node, &feature, &offers[winner], origin);
  rp_settle_child(growth, child, &best);
  rp_write_set(&node, &feature, &offers[winner], growth->set_words + origin.set_offset,
               growth->layout.set_words);
}

static uint64_t lowest_key(const rp_growth *growth, int32_t group, int32_t count) {
  uint64_t key = RP_NO_LEAF;
  for (int32_t i = 0; i < count; ++i)
    key = rp_lower(key, rp_leaf_key(growth, group * RP_GROUP_NODES + i));
  return key;
}

static void update_group(const rp_growth *growth, int32_t group) {
  growth->group_keys[group] = lowest_key(growth, group, RP_GROUP_NODES);
}

static int32_t split_largest_gain(const rp_growth *growth, const rp_progress *before) {
  const int32_t groups = before->node_count / RP_GROUP_NODES;
  if (rp_has_new_group(before)) update_group(growth, groups - 1);
  uint64_t key = lowest_key(growth, groups, before->node_count % RP_GROUP_NODES);
  for (int32_t group = 0; group < groups; ++group) key = rp_lower(key, growth->group_keys[group]);
  if (key == RP_NO_LEAF) return 0;

  const int32_t winner = (int32_t)(key & UINT32_MAX);
  rp_split_node(growth, before, winner, 0);
  if (winner / RP_GROUP_NODES < groups) update_group(growth, winner / RP_GROUP_NODES);
  return 1;
}

static int32_t split_in_turn(const rp_growth *growth, const rp_progress *before, int32_t turns,
                             int32_t allowed) {
  int32_t splits = 0;
  for (int32_t turn = 0; turn < turns && splits < allowed; ++turn) {
    const int32_t node = before->next_node + turn;
    if (growth->gains[node] != RP_ILLEGAL) rp_split_node(growth, before, node, splits++);
  }
  return splits;
}

static void choose(const rp_growth *growth, int32_t width) {
  const rp_progress before = *growth->progress;
  const int32_t allowed = rp_allowed_splits(growth, &before, width);
  int32_t splits = 0;
  if (allowed) {
    splits = growth->is_leafwise
                 ? split_largest_gain(growth, &before)
                 : split_in_turn(growth, &before, rp_turns(&before, width), allowed);
  }
  for (int32_t index = splits; index < width; ++index) rp_leave_idle(growth, index);
  rp_end_step(growth, &before, width, splits);
}

static rowpart_status advance(rowpart_context *context, const rp_growth *growth, int32_t width,
                              int32_t next_width) {
  const bool is_large = (int64_t)width * growth->layout.entries >= ENTRIES_WORTH_THREADS;
  const int parts = is_large ? context->threads : 1;
#pragma omp parallel for schedule(dynamic) num_threads(parts)
  for (int64_t cell = 0; cell < (int64_t)width * parts; ++cell) {
    const rp_span features = rp_part_of(growth->layout.features, cell % parts, parts);
    for (int which = 0; which < 2; ++which)
      sweep_child(growth, (int32_t)(cell / parts), which, features);
  }
  for (int32_t index = 0; index < width; ++index) {
    for (int i = 0; i < 2; ++i) {
      settle(growth, &growth->families[index].children[i], rp_offers_of(growth, index, i));
    }
  }
  choose(growth, next_width);
  return ROWPART_OK;
}

static rowpart_status plant(rowpart_context *context, const rp_growth *growth) {
  (void)context;
  rp_plant_root(growth);
  return ROWPART_OK;
}

const rp_step_backend rp_step_cpu = {plant, advance};
