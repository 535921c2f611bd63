/* Moving a small node's histogram through memory takes longer than summing it. So a thread takes
 * one slice of one pair, sums it in its own cache, and sweeps it there. By the rows of a child:
 *
 *   many    the histogram is stored, for its children to subtract from
 *   fewer   it is not stored: summing both of its children will be quicker than subtracting
 *   few     only its occupied bins are summed and swept
 *
 * A sorted feature is always stored, since a winner's category set is written from its bins. */
#include "tree/grow/small_pairs_cpu.h"

#include "tree/grow/sweep_child_cpu.h"
#include "tree/grow/tuning.h"
#include "tree/histogram/occupied_cpu.h"
#include "tree/histogram/padded_cpu.h"

_Static_assert((int)RP_MOST_FEW_ROWS < RP_GROW_ALWAYS_STORED_ROWS, "occupied bins are not stored");

typedef struct step {
  const rp_growth *growth;
  const rp_histogram_job *rows;
  int32_t width;
  int64_t mean_bins, fewest_stored_rows, most_few_rows;
  /* In scratch memory. */
  const rp_slice *slices;
  rowpart_sums *rooms; /* by thread */
  int64_t room_entries;
} step;

/* One child's part in one slice. */
typedef struct child_slice {
  const rp_child *child;
  rowpart_segment leaf;
  rp_child_sweep sweep;
  bool may_split, is_stored;
} child_slice;

static rowpart_segment leaf_of(const step *self, int32_t pair, int which) {
  return self->rows->source.tree.segments[self->growth->siblings[pair].children[which].node];
}

static bool is_idle(const step *self, int32_t pair) {
  return self->growth->siblings[pair].children[0].node == ROWPART_NO_NODE;
}

static bool subtracts(const step *self, int32_t pair) {
  return self->growth->siblings[pair].subtracts &&
         leaf_of(self, pair, 0).count + leaf_of(self, pair, 1).count >= self->fewest_stored_rows;
}

static child_slice start_child(const step *self, int32_t pair, int which, const rp_slice *slice) {
  const rp_growth *growth = self->growth;
  const rp_sibling_pair *siblings = &growth->siblings[pair];
  child_slice part = {
      .child = &siblings->children[which],
      .leaf = leaf_of(self, pair, which),
      .sweep = rp_start_sweep(growth, pair, which, (rp_span){slice->first, slice->end})};
  /* Below 2, as each side's sum may round up. */
  const double hessian = rp_to_real(part.child->total, part.sweep.node.to_real).hessian;
  part.may_split = part.leaf.count > 1 && hessian >= 1.999 * growth->rules.min_child_weight;
  part.is_stored = siblings->keeps_histograms && part.child->histogram_slot < growth->kept_slots &&
                   part.leaf.count >= self->fewest_stored_rows;
  return part;
}

static rowpart_sums *stored_bins(const rp_growth *growth, const child_slice *part, int32_t at) {
  return rp_histogram_of(growth, part->child) + growth->layout.first_entry[at];
}

/* If `subtracts`, then `padded` holds the sibling's sums, and may be overwritten. */
static void sweep_padded(const rp_growth *growth, child_slice *part, rp_padded padded,
                         bool subtracts) {
  for (int32_t at = padded.slices->first; at < padded.slices->end; ++at) {
    if (rp_is_masked(growth->feature_mask, at)) continue;
    rp_feature feature = rp_feature_of_child(growth, part->child, at);
    rowpart_sums *summed = rp_padded_bins(&growth->layout, padded, at);
    rowpart_sums *stored = stored_bins(growth, part, at);
    rowpart_sums *bins = part->is_stored || feature.kind == RP_SORTED ? stored : summed;
    if (subtracts) {
      for (int32_t bin = 0; bin < feature.bin_count; ++bin)
        bins[bin] = rp_minus(stored[bin], summed[bin]);
    } else if (bins == stored) {
      memcpy(stored, summed, feature.bin_count * sizeof *stored);
    }
    feature.bins = subtracts ? bins : summed;
    rp_sweep_feature(&part->sweep, at, &feature);
  }
}

/* An empty bin gives no numeric split, so the occupied ones are swept by themselves. */
static void sweep_occupied(const step *self, child_slice *part, const rp_slice *slice,
                           uint16_t *room) {
  const rp_growth *growth = self->growth;
  rp_few_rows rows;
  rp_occupied_bins occupied;
  rp_load_few_rows(self->rows, part->leaf, slice->first, &rows);
  for (int32_t at = slice->first; at < slice->end; ++at) {
    if (rp_is_masked(growth->feature_mask, at)) continue;
    rp_sum_occupied(self->rows, &rows, at, room, &occupied);
    rp_feature feature = rp_feature_of_child(growth, part->child, at);
    if (feature.kind == RP_NUMERIC) {
      feature.bins = occupied.sums;
      feature.bin_count = occupied.count;
      rp_sweep_feature(&part->sweep, at, &feature);
      rp_scored_split *best = &part->sweep.bests[at];
      if (best->gain != RP_ILLEGAL) best->bin = occupied.bins[best->bin];
    } else {
      rowpart_sums *bins =
          memset(stored_bins(growth, part, at), 0, feature.bin_count * sizeof *bins);
      for (int32_t i = 0; i < occupied.count; ++i) bins[occupied.bins[i]] = occupied.sums[i];
      rp_sweep_feature(&part->sweep, at, &feature);
    }
  }
}

static void sweep_slice(void *state, int64_t item, int thread) {
  const step *self = state;
  const int32_t slice_count = rp_slice_count(&self->growth->layout);
  const int32_t pair = (int32_t)(item / slice_count);
  if (is_idle(self, pair) || rp_is_built(self->growth, pair)) return;
  const rp_padded padded = {self->rooms + thread * self->room_entries,
                            &self->slices[item % slice_count], 1};
  child_slice parts[] = {start_child(self, pair, 0, padded.slices),
                         start_child(self, pair, 1, padded.slices)};
  if (parts[1].may_split && subtracts(self, pair)) {
    rp_sum_padded(self->rows, parts[0].leaf, 0, parts[0].leaf.count, padded);
    if (parts[0].may_split) sweep_padded(self->growth, &parts[0], padded, false);
    sweep_padded(self->growth, &parts[1], padded, true);
    return;
  }
  for (child_slice *part = parts; part < parts + 2; ++part) {
    if (!part->may_split) continue;
    if (part->leaf.count <= self->most_few_rows) {
      sweep_occupied(self, part, padded.slices, (uint16_t *)padded.sums);
    } else {
      rp_sum_padded(self->rows, part->leaf, 0, part->leaf.count, padded);
      sweep_padded(self->growth, part, padded, false);
    }
  }
}

/* The time of one feature of a pair, in rows summed. */
static int64_t work_of(const step *self, int32_t pair) {
  if (is_idle(self, pair)) return 0;
  return RP_GROW_ROWS_OF_WORK_PER_BIN * self->mean_bins + leaf_of(self, pair, 0).count +
         (subtracts(self, pair) ? 0 : leaf_of(self, pair, 1).count);
}

/* A pair is small if the other threads would not wait long for one of its slices. So is one whose
 * parent's histogram was not stored, which the other stages do not expect. Returns the number of
 * pairs up to the last small one. */
static int32_t take_small_pairs(const step *self, int threads) {
  const rp_growth *growth = self->growth;
  int64_t work = 0;
  for (int32_t pair = 0; pair < self->width; ++pair) work += work_of(self, pair);
  const int64_t share = work * rp_slice_count(&growth->layout) / threads;
  const int64_t most_work = share / rp_min(threads, RP_GROW_SLICES_PER_SHARE);
  int32_t end = 0;
  for (int32_t pair = 0; pair < self->width; ++pair) {
    if (is_idle(self, pair)) continue;
    const bool lacks_parent = growth->siblings[pair].subtracts && !subtracts(self, pair);
    if (work_of(self, pair) > most_work && !lacks_parent) continue;
    for (int32_t i = 0; i < growth->builds_per_split; ++i)
      growth->built_nodes[pair * growth->builds_per_split + i] = ROWPART_NO_NODE;
    end = pair + 1;
  }
  return end;
}

static rowpart_status sweep_small_pairs(rowpart_context *context, const void *job,
                                        rp_arena *scratch) {
  step self = *(const step *)job;
  const rp_layout *layout = &self.growth->layout;
  self.room_entries = rp_padded_entries(layout, RP_SLICE_FEATURES);
  self.rooms = RP_TAKE(scratch, rowpart_sums, self.room_entries * context->threads);
  self.slices = rp_plan_slices(self.rows, scratch);
  if (!scratch->base || rp_is_latched(self.growth->latch)) return ROWPART_OK;
  const int64_t items = take_small_pairs(&self, context->threads) * (int64_t)rp_slice_count(layout);
  rp_parallel_for(items > 1 ? context->threads : 1, items, sweep_slice, &self);
  return ROWPART_OK;
}

rowpart_status rp_sweep_small_pairs(rowpart_context *context, const rp_growth *growth,
                                    const rp_histogram_job *rows, int32_t width) {
  const int64_t mean_bins = growth->layout.entries / growth->layout.features;
  const step job = {
      .growth = growth,
      .rows = rows,
      .width = width,
      .mean_bins = mean_bins,
      .fewest_stored_rows =
          rp_min(RP_GROW_STORED_ROWS_PER_BIN * mean_bins, RP_GROW_ALWAYS_STORED_ROWS),
      .most_few_rows = rp_min(mean_bins / RP_GROW_BINS_PER_FEW_ROWS, RP_MOST_FEW_ROWS)};
  return rp_run_with_scratch(context, sweep_small_pairs, &job, NULL);
}
