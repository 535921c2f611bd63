/* Sweep, select and choose on the CPU. step.h has the terms and an example. */
#include "tree/grow/lookahead.h"
#include "tree/grow/small_pairs_cpu.h"
#include "tree/grow/sparse_pairs_cpu.h"
#include "tree/grow/sweep_child_cpu.h"

static void sweep_child(const rp_growth *growth, int32_t pair, int which, rp_span features) {
  const rp_child *child = &growth->siblings[pair].children[which];
  if (child->node == ROWPART_NO_NODE) return;
  const rp_histogram_update update = rp_update_of(growth, pair, which, pair);
  rp_child_sweep sweep = rp_start_sweep(growth, pair, which, features);
  for (int32_t at = (int32_t)features.begin; at < features.end; ++at) {
    if (rp_is_masked(growth->feature_mask, at)) continue;
    const rp_feature feature = rp_feature_of_child(growth, child, at);
    for (int32_t plane = 0; plane < growth->planes; ++plane) {
      const int32_t first = plane * growth->layout.entries + growth->layout.first_entry[at];
      for (int32_t entry = first; entry < first + feature.bin_count; ++entry) {
        const rowpart_sums built = update.built[entry];
        update.slot[entry] = update.subtracts ? rp_minus(update.slot[entry], built) : built;
      }
    }
    if (rp_is_allowed(&sweep.allowed, at)) rp_sweep_feature(&sweep, at, &feature);
  }
}

static void select_for_child(const rp_growth *growth, int32_t pair, int which) {
  const rp_child *child = &growth->siblings[pair].children[which];
  const bool is_selected = growth->fewest_built_rows && !rp_is_built(growth, pair);
  if (child->node == ROWPART_NO_NODE || is_selected) return;
  const rp_swept_features swept = {rp_feature_bests_of(growth, pair, which), NULL};
  const uint64_t key = rp_select_best(rp_feature_key, &swept, 0, growth->layout.features);
  const rp_ranked_split best =
      rp_selected_split(growth, child, swept.bests, key, growth->planes > 1);
  rp_store_pending(growth, child, &best);
  rp_store_pending_lefts(growth, rp_feature_lefts_of(growth, pair, which, best.origin.feature),
                         &best);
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
  for (int32_t pair = splits; pair < width; ++pair) rp_leave_idle(growth, pair);
  rp_end_step(growth, &before, width, splits);
}

static rowpart_status sweep_small(rowpart_context *context, const rp_growth *growth,
                                  const rp_histogram_job *rows, int32_t width, rp_wave *built) {
  (void)built;
  return (rows->matrix.row_offsets ? rp_sweep_sparse_pairs : rp_sweep_small_pairs)(context, growth,
                                                                                   rows, width);
}

static int threads_for(const rowpart_context *context, int64_t entries) {
  return entries >= RP_GROW_ENTRIES_WORTH_THREADS ? context->threads : 1;
}

/* The CPU's build buffer holds a whole step. */
static rowpart_status sweep_built(rowpart_context *context, const rp_growth *growth, rp_wave wave) {
  int64_t entries = 0;
  for (int32_t pair = 0; pair < wave.count; ++pair)
    entries += rp_is_built(growth, pair) ? growth->histogram_length : 0;
  const int parts = threads_for(context, entries);
#pragma omp parallel num_threads(parts)
  for (int32_t pair = 0; pair < wave.count; ++pair) {
    if (!rp_is_built(growth, pair)) continue;
#pragma omp for schedule(dynamic) nowait
    for (int part = 0; part < parts; ++part) {
      for (int which = 0; which < 2; ++which)
        sweep_child(growth, pair, which, rp_part_of(growth->layout.features, part, parts));
    }
  }
  return ROWPART_OK;
}

static rowpart_status select_and_choose(rowpart_context *context, const rp_growth *growth,
                                        int32_t width, int32_t next_width) {
#pragma omp parallel for num_threads(threads_for(context, (int64_t)width * growth->layout.features))
  for (int32_t child = 0; child < 2 * width; ++child)
    select_for_child(growth, child / 2, child % 2);
  choose(growth, next_width);
  return ROWPART_OK;
}

void rp_start_tree_cpu(const rp_growth *growth, const rowpart_sums *totals, int64_t plane_stride) {
  rp_start_root(growth, totals, plane_stride);
  growth->built_nodes[0] = 0;
  int32_t *numbers = growth->limits.tree_numbers;
  for (int32_t at = 0; growth->limits.is_sampled && at < growth->layout.features; ++at)
    numbers[at + 1] = numbers[at] + !rp_is_masked(growth->feature_mask, at);
}

static rowpart_status start(rowpart_context *context, const rp_growth *growth) {
  (void)context;
  rp_start_tree_cpu(growth, growth->build_buffer, growth->layout.entries);
  return ROWPART_OK;
}

const rp_step_backend rp_step_cpu = {start, sweep_small, sweep_built, select_and_choose};
