#include "tree/rank/sweep_cpu.h"

enum { CODES_A_PASS = 64 };

typedef struct sweep {
  const rp_ranked_node *node;
  const rp_feature *feature;
  rp_offer best, *every;
  double bar; /* two scores that add up to less are of no use */
} sweep;

/* Lowered by more than all of rp_gain()'s roundings, those of a subnormal square included. */
static double bar_for(const rp_ranked_node *node, float gain) {
  const double hessian = rp_to_real(node->total, node->to_real).hessian;
  return ((double)gain + node->score) * (1 - 1e-5) -
         (hessian + 2.0 * node->rules.lambda + 4) * 0x1p-149;
}

/* No weight scores more than G^2 / (H + lambda). That rules out most offers without a division. */
static inline bool falls_short(const sweep *self, rowpart_sums taken) {
  const rp_ranked_node *node = self->node;
  const rp_real_sums a = rp_to_real(taken, node->to_real);
  const rp_real_sums b = rp_to_real(rp_minus(node->total, taken), node->to_real);
  const double a_mass = a.hessian + node->rules.lambda, b_mass = b.hessian + node->rules.lambda;
  return a.gradient * a.gradient * b_mass + b.gradient * b.gradient * a_mass <
         self->bar * a_mass * b_mass;
}

/* Positions come in rising order, so the first of equal gains stays. */
static inline void consider(sweep *self, int32_t position, rp_offer offer) {
  if (self->every) {
    self->every[position] = offer;
  } else if (offer.gain > self->best.gain) {
    self->best = offer;
    self->bar = fmax(self->bar, bar_for(self->node, offer.gain));
  }
}

static inline void take_bin(sweep *self, int32_t position, int32_t bin, bool missing_left,
                            rowpart_sums *taken) {
  if (rp_is_empty(self->feature->bins[bin])) return;
  *taken = rp_plus(*taken, self->feature->bins[bin]);
  if (falls_short(self, *taken)) return;
  consider(self, position, rp_offer_of(self->node, self->feature, *taken, bin, missing_left));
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
    consider(self, position, rp_one_hot_offer(self->node, feature, present, position));
  }
}

/* Replaces the keys with the lowest ones above them all. Only the ends of the order are ever
 * needed, so the codes are never sorted whole. */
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

rp_offer rp_best_offer(const rp_ranked_node *node, const rp_feature *feature, float least) {
  sweep self = {node, feature, rp_no_offer(), NULL, bar_for(node, least)};
  sweep_feature(&self);
  return self.best;
}

void rp_list_offers(const rp_ranked_node *node, const rp_feature *feature, rp_offer *every) {
  sweep_feature(&(sweep){node, feature, rp_no_offer(), every, 0});
}

void rp_write_set(const rp_ranked_node *node, const rp_feature *feature, const rp_offer *offer,
                  uint32_t *words, int32_t count) {
  for (int32_t word = 0; word < count; ++word) {
    words[word] = 0;
    for (int32_t bit = 0; bit < 32; ++bit) {
      words[word] |= (uint32_t)rp_set_holds(node, feature, offer, 32 * word + bit) << bit;
    }
  }
}
