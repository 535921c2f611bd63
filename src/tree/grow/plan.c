/* Planning a grower's steps, and the histograms that they take within the budget. */
#include "tree/grow/plan.h"

#include "tree/grow/tuning.h"

/* A split of a host-synced step takes two places in the build buffer, and two temporary slots. */
enum { HISTOGRAMS_PER_SPLIT = 4, FEWEST_HISTOGRAMS = HISTOGRAMS_PER_SPLIT + 1 };

typedef struct histogram_counts {
  int64_t in_build_buffer, slots;
} histogram_counts;

static int32_t most_leaves(const rowpart_grower_options *options, const rp_layout *layout) {
  int32_t leaves = ROWPART_MAX_NODES / 2;
  if (layout->set_words) leaves = rp_min32(leaves, UINT32_MAX / 2 / layout->set_words);
  if (options->max_leaves) leaves = rp_min32(leaves, options->max_leaves);
  return options->max_depth ? rp_level_width(options->max_depth, leaves) : leaves;
}

/* Plans to keep every leaf's histogram, and to queue every step without a wait. False if the tree
 * can be too large for that. `budget` counts histograms. */
static bool plan_queued(rowpart_grower *grower, int32_t leaves, int64_t budget,
                        histogram_counts *counts) {
  rp_growth *growth = &grower->growth;
  int32_t steps = leaves > 1 ? leaves - 1 : 1, widest = 1;
  *counts = (histogram_counts){1, steps};
  if (!growth->is_leafwise) {
    steps = rp_min32(steps, growth->max_depth);
    widest = rp_level_width(steps - 1, leaves - 1 + (leaves == 1));
    /* The children of the last step are never swept. */
    *counts = (histogram_counts){rp_level_width(steps > 1 ? steps - 2 : 0, widest), widest};
  }
  if (leaves > RP_GROW_MOST_QUEUED_LEAVES || steps > RP_GROW_MOST_QUEUED_STEPS ||
      counts->in_build_buffer + counts->slots > budget) {
    return false;
  }
  grower->steps = grower->wide_steps = steps;
  grower->widest_step = widest;
  growth->builds_per_split = 1;
  growth->kept_slots = (int32_t)counts->slots;
  return true;
}

/* The draft has room for 1.5 times the tree's leaves. The wide steps have room for twice its
 * splits, and any later step splits only the needed leaf. */
static void plan_lookahead(rowpart_grower *grower, int32_t leaves, int64_t budget,
                           histogram_counts *counts) {
  rp_growth *growth = &grower->growth;
  const int32_t draft_leaves = leaves + leaves / 2,
                width =
                    rp_min32(RP_GROW_WIDEST_LOOKAHEAD_STEP, 1 + leaves / RP_GROW_SPLITS_PER_GUESS);
  if (!growth->is_leafwise || !grower->may_look_ahead || leaves < RP_GROW_FEWEST_LOOKAHEAD_LEAVES ||
      width + draft_leaves > budget) {
    return;
  }
  *counts = (histogram_counts){width, draft_leaves};
  growth->kept_slots = draft_leaves;
  growth->final_tree.max_nodes = growth->max_nodes;
  growth->max_nodes = 2 * draft_leaves - 1;
  grower->widest_step = width;
  grower->wide_steps = RP_GROW_NARROW_FIRST_STEPS + 2 * leaves / width;
  grower->unwatched_steps =
      grower->workers.hook ? 0 : RP_GROW_NARROW_FIRST_STEPS / 2 + leaves / width;
}

/* At most half of the budget goes to the step under way, and the rest to kept histograms. */
static histogram_counts plan_host_synced(rowpart_grower *grower, int32_t leaves, int64_t budget) {
  rp_growth *growth = &grower->growth;
  /* Every leaf has a row. Workers do not know each other's, and must all make the same plan. */
  if (!grower->workers.hook) leaves = rp_min32(leaves, grower->max_rows + 1);
  const int64_t splits =
      rp_min32(budget / 2 / HISTOGRAMS_PER_SPLIT, rp_min32(leaves, RP_GROW_WIDEST_SYNCED_STEP));
  const int32_t width = growth->is_leafwise || splits == 0 ? 1 : (int32_t)splits;
  grower->widest_step = width;
  growth->builds_per_split = 2;
  growth->kept_slots = rp_min32(budget - HISTOGRAMS_PER_SPLIT * width, leaves);
  return (histogram_counts){2 * width, growth->kept_slots + 2 * width};
}

/* Narrows the steps until their features' best splits fit, with a sparse matrix's bits of occupied
 * bins, and adds steps to make up for it. */
static void fit_step_width(rowpart_grower *grower, int32_t leaves) {
  const rp_growth *growth = &grower->growth;
  const size_t feature_bytes =
      sizeof(rp_scored_split) + rp_planes_beside(growth) * sizeof(rowpart_sums);
  const size_t occupied_words = grower->layout->row_entries ? 2 * rp_bit_words(&growth->layout) : 0;
  const size_t words = rp_set_words_of_child(grower) + occupied_words;
  const size_t child_bytes = growth->layout.features * feature_bytes + words * sizeof(uint32_t);
  const int64_t pairs = (int64_t)(growth->most_step_bytes / 2 / child_bytes);
  const int32_t widest = rp_min32(pairs ? pairs : 1, RP_GROW_WIDEST_GPU_STEP);
  grower->widest_step = rp_min32(grower->widest_step, grower->max_rows + 1);
  if (grower->widest_step <= widest) return;
  grower->widest_step = widest;
  if (!grower->steps || growth->is_leafwise) return;
  /* A step ends a level, or else considers `widest` nodes. */
  const int32_t considered = rp_level_width(growth->max_depth, 2 * leaves) - 1;
  grower->wide_steps = grower->steps += considered / widest;
}

/* A pair that could be swept by entry is built only if it has an entry for each bin. */
static int64_t count_buildable_pairs(const rowpart_grower *grower) {
  const rp_growth *growth = &grower->growth;
  if (!grower->layout->row_entries || !rp_may_sweep_by_entry(growth)) return INT64_MAX;
  return grower->max_rows * grower->layout->row_entries / growth->layout.entries;
}

/* The last two levels keep no histogram, and nor do a sparse matrix's small pairs. */
static int32_t count_useful_slots(const rowpart_grower *grower, int32_t leaves) {
  const rp_growth *growth = &grower->growth;
  int32_t useful =
      rp_min32(grower->max_rows + 1, growth->is_leafwise ? leaves + leaves / 2 : leaves);
  if (!growth->is_leafwise && growth->max_depth > 1)
    useful = rp_level_width(growth->max_depth - 2, useful);
  return rp_min32(useful, count_buildable_pairs(grower) / RP_GROW_ENTRIES_PER_KEPT_BIN);
}

/* Beyond one for each step, if every step that the limits allow is queued. */
static int64_t count_extra_waves(const rowpart_grower *grower, int32_t wave) {
  const int32_t widest = rp_min32(count_buildable_pairs(grower), grower->widest_step);
  if (widest == 0) return 0;
  int64_t waves = 0;
  for (int32_t step = 0; step + 1 < grower->wide_steps; ++step)
    waves += (rp_level_width(step, widest) - 1) / wave;
  return waves;
}

/* Its steps can be wider than its build buffer, so it can queue a tree whose histograms the budget
 * does not hold. */
static histogram_counts plan_lone_gpu(rowpart_grower *grower, int32_t leaves, int64_t budget,
                                      bool holds_tree) {
  rp_growth *growth = &grower->growth;
  const int32_t useful = count_useful_slots(grower, leaves);
  int32_t wave = rp_min32(rp_min32(budget / RP_GROW_BUDGET_PARTS / 2, RP_GROW_WIDEST_WAVE), useful);
  wave += wave == 0;
  histogram_counts wanted;
  if (plan_queued(grower, leaves, INT64_MAX, &wanted) &&
      (holds_tree || count_extra_waves(grower, wave) <= RP_GROW_MOST_EXTRA_WAVES)) {
    plan_lookahead(grower, leaves, INT64_MAX, &wanted);
  } else {
    grower->steps = 0;
    grower->widest_step = growth->is_leafwise ? 1 : leaves;
    wanted = (histogram_counts){grower->widest_step, leaves};
  }
  fit_step_width(grower, leaves);
  wave = rp_min32(wave, wanted.in_build_buffer);
  growth->builds_per_split = 2;
  growth->kept_slots = rp_min32(rp_min32(useful, wanted.slots), budget - 2 * wave);
  return (histogram_counts){2 * wave, growth->kept_slots};
}

/* A sparse layout's histograms can be huge, and a lone GPU can build one pair at a time. */
int rp_fewest_histograms(const rowpart_grower *grower) {
  return grower->layout->row_entries && rp_is_lone(grower, ROWPART_DEVICE_CUDA) ? 2
                                                                                : FEWEST_HISTOGRAMS;
}

void rp_plan_steps(rowpart_grower *grower, const rowpart_grower_options *options) {
  rp_growth *growth = &grower->growth;
  const int64_t budget = (int64_t)(options->histogram_bytes / rp_bytes_of_histogram(growth));
  const int32_t leaves = most_leaves(options, &growth->layout);
  growth->max_nodes = 2 * leaves - 1;
  grower->histogram_bytes = options->histogram_bytes;
  growth->most_step_bytes = options->histogram_bytes / RP_GROW_BUDGET_PARTS;

  histogram_counts counts;
  const bool is_queued = plan_queued(grower, leaves, budget, &counts);
  grower->fits_budget = is_queued || budget >= rp_fewest_histograms(grower);
  if (grower->fits_budget && rp_is_lone(grower, ROWPART_DEVICE_CUDA)) {
    counts = plan_lone_gpu(grower, leaves, budget, is_queued);
  } else if (is_queued) {
    plan_lookahead(grower, leaves, budget, &counts);
  } else {
    counts =
        plan_host_synced(grower, leaves, budget < FEWEST_HISTOGRAMS ? FEWEST_HISTOGRAMS : budget);
  }
  grower->built_histograms = counts.in_build_buffer;
  grower->histogram_slots = counts.slots;
  /* An idle step would still cost workers a reduction, and a GPU its launches. */
  grower->waits_to_stop =
      growth->final_tree.max_nodes && (grower->workers.hook || options->may_wait);
  const bool may_widen =
      rp_is_lone(grower, ROWPART_DEVICE_CPU) && !grower->steps && !growth->is_leafwise;
  grower->widest_unbuilt_step =
      may_widen ? rp_min32(leaves, RP_GROW_WIDEST_SYNCED_STEP) : grower->widest_step;
}
