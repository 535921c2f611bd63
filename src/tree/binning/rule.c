#include "tree/binning/rule.h"

#include <float.h>

#include "common/cpu/shell_sort.h"

/* A total weight has up to 62 bits, and is multiplied by counts of bins. */
__extension__ typedef __int128 product;

static int64_t weight_of(const rp_located *value) { return value->end - value->begin; }

static int64_t even_step(int64_t weight, int32_t step, int32_t steps) {
  return weight / steps * step + weight % steps * step / steps;
}

/* ---- The search for heavy values ---- */

static int64_t light_weight(const rp_cut_rule *rule) {
  return rule->total_weight - rule->heavy_weight;
}

static int32_t light_bins(const rp_cut_rule *rule) { return rule->most_bins - rule->heavy_count; }

int32_t rp_positions_to_search(const rp_cut_rule *rule, int64_t *positions) {
  const int32_t steps = light_weight(rule) > 0 ? light_bins(rule) : 0;
  const rp_located *heavy = rule->heavy, *end = heavy + rule->heavy_count;
  int64_t skipped = 0;
  for (int32_t i = 0; i < steps; ++i) {
    const int64_t among_light = even_step(light_weight(rule), i, steps);
    while (heavy < end && heavy->begin <= among_light + skipped) skipped += weight_of(heavy++);
    positions[i] = among_light + skipped;
  }
  return steps;
}

static bool is_new_heavy_value(const rp_cut_rule *rule, const rp_located *found, int32_t i) {
  return (i == 0 || found[i].key != found[i - 1].key) &&
         (product)weight_of(&found[i]) * light_bins(rule) >= light_weight(rule);
}

bool rp_add_heavy_values(rp_cut_rule *rule, const rp_located *found, int32_t count) {
  const rp_cut_rule before = *rule;
  for (int32_t i = 0; i < count; ++i) rule->heavy_count += is_new_heavy_value(&before, found, i);
  // Both lists rise, so they are merged in place from the end.
  int32_t old = before.heavy_count, to = rule->heavy_count;
  for (int32_t i = count; i-- > 0;) {
    if (!is_new_heavy_value(&before, found, i)) continue;
    while (old > 0 && rule->heavy[old - 1].key > found[i].key)
      rule->heavy[--to] = rule->heavy[--old];
    rule->heavy[--to] = found[i];
    rule->heavy_weight += weight_of(&found[i]);
  }
  return rule->heavy_count > before.heavy_count;
}

/* ---- Handing out the bins ---- */

/* A heavy value or a gap, or several that have been merged. */
typedef struct span {
  int64_t begin, weight;
  bool is_gap;
  bool needs_own_bin; /* it is one value, with a bin's share of the whole weight */
  bool is_merged;     /* in this pass */
} span;

typedef enum border_kind {
  BORDER_OF_LIGHT_SPANS, /* these go first */
  BORDER_OF_HEAVY_SPANS,
  BORDER_OF_LONG_GAP /* these need never go */
} border_kind;

/* Where a span meets the one before it. From its top bits down: the kind, both spans' share of the
 * weight, and the second one's index. So borders sort in the order in which they are to go. */
typedef int64_t border;
enum { INDEX_BITS = 18, SHARE_BITS = 42, KIND_SHIFT = INDEX_BITS + SHARE_BITS + 1 };

static size_t most_spans(int32_t most_bins) { return 2 * (size_t)most_bins + 1; }

size_t rp_cut_rule_bytes(int32_t most_bins) {
  return most_spans(most_bins) * (sizeof(span) + sizeof(border));
}

static int32_t list_spans(const rp_cut_rule *rule, span *spans) {
  int32_t count = 0;
  int64_t at = 0;
  for (const rp_located *heavy = rule->heavy; heavy < rule->heavy + rule->heavy_count; ++heavy) {
    if (at < heavy->begin) spans[count++] = (span){at, heavy->begin - at, .is_gap = true};
    const bool needs_own_bin = (product)weight_of(heavy) * rule->most_bins >= rule->total_weight;
    spans[count++] = (span){heavy->begin, weight_of(heavy), .needs_own_bin = needs_own_bin};
    at = heavy->end;
  }
  if (at < rule->total_weight) spans[count++] = (span){at, rule->total_weight - at, .is_gap = true};
  return count;
}

/* The bins beyond its first that a gap needs, for none to hold more than two light bins' weight. */
static int32_t extra_bins_needed(const rp_cut_rule *rule, const span *of) {
  if (!of->is_gap) return 0;
  return (int32_t)(((product)of->weight * light_bins(rule) - 1) /
                   (2 * (product)light_weight(rule)));
}

static border border_before(const rp_cut_rule *rule, const span *spans, int32_t after) {
  const span *a = &spans[after - 1], *b = &spans[after];
  const int64_t weight = a->weight + b->weight;
  const bool is_heavy = a->needs_own_bin || b->needs_own_bin ||
                        (product)weight * rule->most_bins > 2 * (product)rule->total_weight;
  const bool is_long = extra_bins_needed(rule, a) || extra_bins_needed(rule, b);
  const border_kind kind = is_long    ? BORDER_OF_LONG_GAP
                           : is_heavy ? BORDER_OF_HEAVY_SPANS
                                      : BORDER_OF_LIGHT_SPANS;
  const int64_t share = (int64_t)(((product)weight << SHARE_BITS) / rule->total_weight);
  return (border)kind << KIND_SHIFT | share << INDEX_BITS | after;
}

/* One pass that merges the lightest pairs of neighbours, down to `wanted` spans at the least. */
static int32_t merge_spans(const rp_cut_rule *rule, span *spans, int32_t count, int32_t wanted,
                           border *borders) {
  for (int32_t i = 1; i < count; ++i) borders[i - 1] = border_before(rule, spans, i);
  rp_shell_sort(borders, count - 1);
  for (int32_t i = 0, left = count; i < count - 1 && left > wanted; ++i) {
    if (borders[i] >> KIND_SHIFT != borders[0] >> KIND_SHIFT) break;
    span *pair = &spans[borders[i] % (1 << INDEX_BITS) - 1];
    if (pair[0].is_merged || pair[1].is_merged) continue;
    pair[0].is_merged = pair[1].is_merged = true;
    --left;
  }
  int32_t kept = 0;
  for (int32_t i = 0; i < count; ++i) {
    span next = spans[i];
    if (next.is_merged)
      next = (span){.begin = next.begin, .weight = next.weight + spans[++i].weight};
    spans[kept++] = next;
  }
  return kept;
}

/* How far a gap's weight exceeds that of one light bin, times the number of light bins. */
static product excess_of(const rp_cut_rule *rule, const span *of) {
  const product excess = (product)of->weight * light_bins(rule) - light_weight(rule);
  return of->is_gap && excess > 0 ? excess : 0;
}

int32_t rp_positions_of_cuts(const rp_cut_rule *rule, void *working_space, int64_t *positions) {
  if (rule->total_weight == 0) return 0;
  span *spans = working_space;
  border *borders = (border *)(spans + most_spans(rule->most_bins));
  int32_t span_count = list_spans(rule, spans);
  int32_t wanted = rule->most_bins;
  for (int32_t i = 0; i < span_count; ++i) wanted -= extra_bins_needed(rule, &spans[i]);
  while (span_count > wanted) span_count = merge_spans(rule, spans, span_count, wanted, borders);

  product all_excess = 0, excess_so_far = 0;
  for (int32_t i = 0; i < span_count; ++i) all_excess += excess_of(rule, &spans[i]);
  const int32_t spare_bins = rule->most_bins - span_count;
  int32_t count = 0;
  for (int32_t i = 0; i < span_count; ++i) {
    excess_so_far += excess_of(rule, &spans[i]);
    const int32_t spare_so_far =
        all_excess ? (int32_t)(excess_so_far * spare_bins / all_excess) : 0;
    const int32_t bins = i + 1 + spare_so_far - count;
    for (int32_t bin = 0; bin < bins; ++bin) {
      positions[count++] = spans[i].begin + even_step(spans[i].weight, bin, bins);
    }
  }
  positions[count] = rule->total_weight - 1;
  return count + 1;
}

int32_t rp_cuts_from_values(const rp_located *found, int32_t count, float *cuts) {
  int32_t made = 0;
  for (int32_t i = 1; i < count - 1; ++i) {
    if (found[i].key != found[i - 1].key) cuts[made++] = rp_value_of_key(found[i].key);
  }
  const float highest = count ? rp_value_of_key(found[count - 1].key) : 0;
  cuts[made] = highest == FLT_MAX ? INFINITY : fminf(highest + (fabsf(highest) + 1e-5f), FLT_MAX);
  return made + 1;
}
