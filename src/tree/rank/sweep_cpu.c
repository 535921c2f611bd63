#include "tree/rank/sweep_cpu.h"

enum { CODES_A_PASS = 64 };

typedef struct sweep {
  const rp_ranked_node *node;
  const rp_feature *feature;
  rp_scored_split best, *every;
  double least_score; /* what the two children's scores must add up to, to beat the best so far */
} sweep;

/* The sum of scores that gives this gain, less a margin for all of rp_gain()'s roundings, those of
 * a subnormal square included. */
static double least_score_for(const rp_ranked_node *node, float gain) {
  const double hessian = rp_to_real(node->total, node->to_real).hessian;
  return ((double)gain + node->score) * (1 - 1e-5) -
         (hessian + 2.0 * node->rules.lambda + 4) * 0x1p-149;
}

/* No weight scores more than G^2 / (H + lambda). That rules out most splits without a division. */
static inline bool cannot_win(const sweep *self, rowpart_sums taken) {
  const rp_ranked_node *node = self->node;
  const rp_real_sums a = rp_to_real(taken, node->to_real);
  const rp_real_sums b = rp_to_real(rp_minus(node->total, taken), node->to_real);
  const double a_mass = a.hessian + node->rules.lambda, b_mass = b.hessian + node->rules.lambda;
  return a.gradient * a.gradient * b_mass + b.gradient * b.gradient * a_mass <
         self->least_score * a_mass * b_mass;
}

/* Positions come in rising order, so the first of equal gains stays. */
static inline void consider(sweep *self, int32_t position, rp_scored_split scored) {
  if (self->every) {
    self->every[position] = scored;
  } else if (scored.gain > self->best.gain) {
    self->best = scored;
    self->least_score = fmax(self->least_score, least_score_for(self->node, scored.gain));
  }
}

static inline void take_bin(sweep *self, int32_t position, int32_t bin, bool missing_left,
                            rowpart_sums *taken) {
  if (rp_is_empty(self->feature->bins[bin])) return;
  *taken = rp_plus(*taken, self->feature->bins[bin]);
  if (cannot_win(self, *taken)) return;
  consider(self, position, rp_score_split(self->node, self->feature, *taken, bin, missing_left));
}

static void sweep_thresholds(sweep *self) {
  const int32_t count = self->feature->bin_count;
  rowpart_sums taken = {0, 0};
  for (int32_t step = 0; step < count; ++step) take_bin(self, step, step, false, &taken);
  if (rp_is_empty(rp_minus(self->node->total, taken))) return;
  taken = (rowpart_sums){0, 0};
  for (int32_t step = 0; step < count; ++step) {
    take_bin(self, count + step, count - 1 - step, true, &taken);
  }
}

rowpart_sums rp_sum_of_bins(const rp_feature *feature) {
  rowpart_sums sums = {0, 0};
  for (int32_t bin = 0; bin < feature->bin_count; ++bin) sums = rp_plus(sums, feature->bins[bin]);
  return sums;
}

static void sweep_one_hot(sweep *self) {
  const rp_feature *feature = self->feature;
  const rowpart_sums present = rp_sum_of_bins(feature);
  for (int32_t position = 0; position < 2 * feature->bin_count; ++position) {
    consider(self, position, rp_score_one_hot(self->node, feature, present, position));
  }
}

/* Replaces `keys` with the next ones in sorted order. Only the ends of that order are ever needed,
 * so the codes are never sorted whole. */
static void find_next_keys(const sweep *self, bool from_top, uint64_t keys[CODES_A_PASS]) {
  const uint64_t passed = keys[CODES_A_PASS - 1];
  memset(keys, 0xff, CODES_A_PASS * sizeof *keys);
  for (int32_t code = 0; code < self->feature->bin_count; ++code) {
    const uint64_t key = rp_code_key(self->node, self->feature, code, from_top);
    int place = CODES_A_PASS - 1;
    if (key <= passed || key > keys[place]) continue;
    for (; place > 0 && keys[place - 1] > key; --place) keys[place] = keys[place - 1];
    keys[place] = key;
  }
}

static void sweep_sorted(sweep *self, bool from_top) {
  const int32_t first_position = from_top ? self->feature->bin_count : 0;
  uint64_t keys[CODES_A_PASS] = {0};
  rowpart_sums taken = {0, 0};
  for (int32_t step = 0; step < rp_sorted_steps(self->node, self->feature); ++step) {
    if (step % CODES_A_PASS == 0) find_next_keys(self, from_top, keys);
    const int32_t code = rp_code_of_key(keys[step % CODES_A_PASS], from_top);
    take_bin(self, first_position + step, code, !from_top, &taken);
  }
}

static void sweep_feature(sweep *self) {
  switch (self->feature->kind) {
    case RP_NUMERIC: sweep_thresholds(self); break;
    case RP_ONE_HOT: sweep_one_hot(self); break;
    case RP_SORTED:
      sweep_sorted(self, false);
      sweep_sorted(self, true);
      break;
  }
}

rp_scored_split rp_best_split(const rp_ranked_node *node, const rp_feature *feature, float least) {
  sweep self = {node, feature, rp_no_split(), NULL, least_score_for(node, least)};
  sweep_feature(&self);
  return self.best;
}

void rp_score_every_split(const rp_ranked_node *node, const rp_feature *feature,
                          rp_scored_split *every) {
  sweep_feature(&(sweep){node, feature, rp_no_split(), every, 0});
}

void rp_write_set(const rp_ranked_split *split, uint32_t *pool, int32_t count) {
  for (int32_t word = 0; word < count; ++word) {
    uint32_t members = 0;
    for (int32_t bit = 0; bit < 32; ++bit) {
      members |=
          (uint32_t)rp_set_holds(&split->node, &split->feature, &split->scored, 32 * word + bit)
          << bit;
    }
    pool[split->origin.set_offset + word] = members;
  }
}
