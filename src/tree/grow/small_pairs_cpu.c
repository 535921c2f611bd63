/* Moving a small node's histogram through memory takes longer than summing it. So a thread takes
 * one slice of one pair, sums it in its own cache, and sweeps it there. By the rows of a child:
 *
 *   many    the histogram is stored, for its children to subtract from
 *   fewer   it is not stored: summing both of its children will be quicker than subtracting
 *   few     only its occupied bins are summed and swept
 *
 * A child that is not stored sums only the features that it is allowed. If those are few, that is
 * quicker than subtracting for a child of any size.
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
  int64_t plane_stride, room_entries;
} step;

/* One child's part in one slice. */
typedef struct child_slice {
  const rp_child *child;
  rowpart_segment leaf;
  rp_child_sweep sweep;
  uint64_t allowed; /* a bit for each of the slice's features */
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
  part.may_split = rp_may_split(growth, part.child, part.leaf.count);
  part.allowed = slice->summed;
  for (uint64_t left = slice->summed;
       part.may_split && rp_limits_features(&growth->limits) && left;) {
    const int32_t at = rp_pop_feature(slice, &left);
    part.allowed ^= (uint64_t)!rp_is_allowed(&part.sweep.allowed, at) << (at - slice->first);
  }
  part.is_stored = part.child->is_kept && part.leaf.count >= self->fewest_stored_rows;
  return part;
}

static rowpart_sums *stored_bins(const rp_growth *growth, const child_slice *part, int32_t at,
                                 int64_t plane) {
  return rp_histogram_of(growth, part->child) + plane * growth->layout.entries +
         growth->layout.first_entry[at];
}

static void sum_child(const step *self, const child_slice *part, rp_padded padded) {
  const int32_t at_once = rp_planes_a_pass(padded.plane_stride);
  for (int32_t first = 0; first < padded.planes; first += at_once) {
    rp_sum_padded(self->rows, part->leaf, 0, part->leaf.count,
                  rp_some_planes(padded, first, at_once));
  }
  const rp_layout *layout = &self->growth->layout;
  for (uint64_t left = padded.slices->summed; self->rows->source.gradients.classes && left;) {
    const int32_t at = rp_pop_feature(padded.slices, &left);
    rp_share_hessians(self->rows, rp_padded_bins(layout, padded, at), rp_bin_count(layout, at),
                      padded.plane_stride);
  }
}

/* If `subtracts`, then `padded` holds the sibling's sums, and may be overwritten. */
static void sweep_padded(const rp_growth *growth, child_slice *part, rp_padded padded,
                         bool subtracts) {
  for (uint64_t left = part->is_stored ? padded.slices->summed : part->allowed; left;) {
    const int32_t at = rp_pop_feature(padded.slices, &left);
    rp_feature feature = rp_feature_of_child(growth, part->child, at);
    const bool stores = part->is_stored || feature.kind == RP_SORTED;
    for (int32_t plane = 0; plane < padded.planes; ++plane) {
      rowpart_sums *summed = rp_padded_bins(&growth->layout, rp_some_planes(padded, plane, 1), at);
      rowpart_sums *stored = stored_bins(growth, part, at, plane), *bins = stores ? stored : summed;
      if (subtracts) {
        for (int32_t bin = 0; bin < feature.bin_count; ++bin)
          bins[bin] = rp_minus(stored[bin], summed[bin]);
      } else if (stores) {
        memcpy(stored, summed, feature.bin_count * sizeof *stored);
      }
    }
    if (!(subtracts && stores)) {
      feature.bins = rp_padded_bins(&growth->layout, padded, at);
      feature.plane_stride = padded.plane_stride;
    }
    if (part->allowed >> (at - padded.slices->first) & 1)
      rp_sweep_feature(&part->sweep, at, &feature);
  }
}

/* An empty bin gives no numeric split, so the occupied ones are swept by themselves. */
static void sweep_occupied(const step *self, child_slice *part, rp_padded padded) {
  const rp_growth *growth = self->growth;
  const int64_t stride = rp_few_rows_stride(part->leaf.count);
  rp_few_rows rows;
  rp_occupied_bins occupied;
  rows.values = padded.sums;
  occupied.sums = rows.values + stride * growth->planes;
  uint16_t *room = (uint16_t *)(occupied.sums + stride * growth->planes);
  rp_load_few_rows(self->rows, part->leaf, padded.slices->first, &rows);
  for (uint64_t left = part->allowed; left;) {
    const int32_t at = rp_pop_feature(padded.slices, &left);
    rp_sum_occupied(self->rows, &rows, at, room, &occupied);
    rp_feature feature = rp_feature_of_child(growth, part->child, at);
    if (feature.kind == RP_NUMERIC) {
      feature = (rp_feature){occupied.sums, stride, occupied.count, feature.monotone, RP_NUMERIC};
      rp_sweep_feature(&part->sweep, at, &feature);
      rp_scored_split *best = &part->sweep.bests[at];
      if (best->gain != RP_ILLEGAL) best->bin = occupied.bins[best->bin];
      continue;
    }
    for (int32_t plane = 0; plane < growth->planes; ++plane) {
      rowpart_sums *bins =
          memset(stored_bins(growth, part, at, plane), 0, feature.bin_count * sizeof *bins);
      for (int32_t i = 0; i < occupied.count; ++i)
        bins[occupied.bins[i]] = occupied.sums[plane * stride + i];
    }
    rp_sweep_feature(&part->sweep, at, &feature);
  }
}

static void sum_and_sweep(const step *self, child_slice *part, rp_padded padded) {
  rp_slice restricted;
  if (!part->is_stored && part->allowed != padded.slices->summed) {
    restricted = *padded.slices;
    rp_restrict_slice(self->rows, part->allowed, &restricted);
    padded.slices = &restricted;
  }
  sum_child(self, part, padded);
  sweep_padded(self->growth, part, padded, false);
}

static void sweep_slice(void *state, int64_t item, int thread) {
  const step *self = state;
  const int32_t slice_count = rp_slice_count(&self->rows->batch);
  const int32_t pair = (int32_t)(item / slice_count);
  if (is_idle(self, pair) || rp_is_built(self->growth, pair)) return;
  const rp_padded padded = {self->rooms + thread * self->room_entries,
                            &self->slices[item % slice_count],
                            1,
                            0,
                            self->growth->planes,
                            self->plane_stride};
  child_slice parts[] = {start_child(self, pair, 0, padded.slices),
                         start_child(self, pair, 1, padded.slices)};
  if (parts[1].may_split && subtracts(self, pair)) {
    sum_child(self, &parts[0], padded);
    if (parts[0].may_split) sweep_padded(self->growth, &parts[0], padded, false);
    sweep_padded(self->growth, &parts[1], padded, true);
    return;
  }
  for (child_slice *part = parts; part < parts + 2; ++part) {
    if (!part->may_split || !(part->allowed || part->is_stored)) continue;
    if (part->leaf.count <= self->most_few_rows) {
      sweep_occupied(self, part, padded);
    } else {
      sum_and_sweep(self, part, padded);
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
  const int64_t share = work * rp_slice_count(&self->rows->batch) / threads;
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
  const rp_histograms *batch = &self.rows->batch;
  self.plane_stride = rp_padded_entries(&batch->layout, rp_slice_width(batch));
  self.room_entries =
      (self.plane_stride + 2 * rp_few_rows_stride(self.most_few_rows)) * batch->planes;
  self.rooms = RP_TAKE(scratch, rowpart_sums, self.room_entries * context->threads);
  self.slices = rp_plan_slices(self.rows, scratch);
  if (!scratch->base || rp_is_latched(self.growth->latch)) return ROWPART_OK;
  const int64_t items = take_small_pairs(&self, context->threads) * (int64_t)rp_slice_count(batch);
  rp_parallel_for(items > 1 ? context->threads : 1, items, sweep_slice, &self);
  return ROWPART_OK;
}

static int64_t fewest_stored_rows(const rp_growth *growth, const rp_histogram_job *rows,
                                  int64_t mean_bins, int threads) {
  const int64_t usual = rp_min(RP_GROW_STORED_ROWS_PER_BIN * mean_bins, RP_GROW_ALWAYS_STORED_ROWS);
  const float sampled_percent = 100 * growth->limits.level_share * growth->limits.node_share;
  if (sampled_percent > RP_GROW_MOST_UNSTORED_SAMPLE_PERCENT) return usual;
  /* Only those nodes whose children would leave threads idle. */
  return rp_max(usual, rows->likely_rows * rp_slice_count(&rows->batch) / threads + 1);
}

rowpart_status rp_sweep_small_pairs(rowpart_context *context, const rp_growth *growth,
                                    const rp_histogram_job *rows, int32_t width) {
  const int64_t mean_bins = growth->layout.entries / growth->layout.features;
  const step job = {
      .growth = growth,
      .rows = rows,
      .width = width,
      .mean_bins = mean_bins,
      .fewest_stored_rows = fewest_stored_rows(growth, rows, mean_bins, context->threads),
      .most_few_rows = rp_min(mean_bins / RP_GROW_BINS_PER_FEW_ROWS, RP_MOST_FEW_ROWS)};
  return rp_run_with_scratch(context, sweep_small_pairs, &job, NULL);
}
