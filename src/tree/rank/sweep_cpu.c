#include "tree/rank/sweep_cpu.h"

#include "common/cpu/vectors_cpu.h"

enum { CODES_A_PASS = 64, LANES = 4 };

typedef struct sweep {
  const rp_ranked_node *node;
  const rp_feature *feature;
  rp_scored_split best, *every;
  double least_score; /* what the two children's scores must add up to, to beat the best so far */
  rowpart_sums *taken_by_plane;
} sweep;

/* Rules out most splits without a division. */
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
    self->least_score = fmax(self->least_score, rp_least_score_for(self->node, scored.gain));
  }
}

static inline void take_bin(sweep *self, int32_t position, int32_t bin, bool missing_left,
                            rowpart_sums *taken) {
  if (rp_is_empty(self->feature->bins[bin])) return;
  *taken = rp_plus(*taken, self->feature->bins[bin]);
  if (cannot_win(self, *taken)) return;
  consider(self, position, rp_score_split(self->node, self->feature, *taken, bin, missing_left));
}

static void take_bin_of_planes(sweep *self, int32_t position, int32_t bin, bool missing_left) {
  const rp_ranked_node *node = self->node;
  if (rp_is_empty_bin(node, self->feature, bin)) return;
  const rp_tally tally = rp_take_bin(node, self->feature, bin, missing_left, self->taken_by_plane);
  if (node->planes.outputs == 1 && cannot_win(self, tally.left)) return;
  consider(self, position, rp_score_tally(node, self->feature, &tally, bin, missing_left));
}

#if defined(__x86_64__)
/* AVX2 cannot convert an int64_t. But a sum below 2^51, added to the bits of 1.5 * 2^52, changes
 * that double by as much, and a larger one changes its exponent. */
static const double origin = 0x1.8p52;

/* cannot_win() for LANES bins at once, `stride` apart. Takes bins for as long as each gives a split
 * that cannot win or has too light a child, and returns how many. */
RP_FOR_AVX2 static int32_t pass_losers_with_avx2(const sweep *self, const rowpart_sums *bins,
                                                 int32_t count, ptrdiff_t stride,
                                                 rowpart_sums *taken) {
  const rp_ranked_node *node = self->node;
  const rp_real_sums total = rp_to_real(node->total, node->to_real);
  /* Only below this do the doubles subtract exactly. */
  if (fabs((double)node->total.gradient) + fabs((double)node->total.hessian) > 0x1p52) return 0;
  const double lambda = node->rules.lambda, least_hessian = node->rules.min_child_weight;
  const __m256d origins = _mm256_set1_pd(origin), exponents = _mm256_set1_pd(-INFINITY);
  const __m128i start = _mm_castpd_si128(_mm_set1_pd(origin));

  __m128i sums = _mm_add_epi64(start, _mm_set_epi64x(taken->hessian, taken->gradient));
  int32_t step = 0;
  for (; step + LANES <= count; step += LANES, bins += LANES * stride) {
    __m128i after[LANES];
    for (int i = 0; i < LANES; ++i)
      after[i] = _mm_add_epi64(i ? after[i - 1] : sums,
                               _mm_loadu_si128((const __m128i *)(bins + i * stride)));
    const __m256d even = _mm256_castsi256_pd(_mm256_set_m128i(after[2], after[0]));
    const __m256d odd = _mm256_castsi256_pd(_mm256_set_m128i(after[3], after[1]));
    const __m256d moved = _mm256_or_pd(_mm256_xor_pd(even, origins), _mm256_xor_pd(odd, origins));
    if (!_mm256_testz_si256(_mm256_castpd_si256(moved), _mm256_castpd_si256(exponents))) break;

    const __m256d a_gradient = (_mm256_unpacklo_pd(even, odd) - origins) * node->to_real.gradient;
    const __m256d a_hessian = (_mm256_unpackhi_pd(even, odd) - origins) * node->to_real.hessian;
    const __m256d b_gradient = total.gradient - a_gradient, b_hessian = total.hessian - a_hessian;
    const __m256d a_mass = a_hessian + lambda, b_mass = b_hessian + lambda;
    const __m256d surplus = a_gradient * a_gradient * b_mass + b_gradient * b_gradient * a_mass -
                            self->least_score * a_mass * b_mass;
    const __m256d spare_hessian = _mm256_min_pd(a_hessian, b_hessian) - least_hessian;
    if (_mm256_movemask_pd(_mm256_or_pd(surplus, spare_hessian)) != (1 << LANES) - 1) break;
    sums = after[LANES - 1];
  }
  _mm_storeu_si128((__m128i *)taken, _mm_sub_epi64(sums, start));
  return step;
}
#endif

static inline int32_t pass_losers(const sweep *self, int32_t bin, int32_t count, int32_t stride,
                                  rowpart_sums *taken) {
#if defined(__x86_64__)
  if (count >= LANES && rp_has_avx2())
    return pass_losers_with_avx2(self, self->feature->bins + bin, count, stride, taken);
#else
  (void)self, (void)bin, (void)count, (void)stride, (void)taken;
#endif
  return 0;
}

/* Returns the sum of the bins. */
static rowpart_sums sweep_from_one_end(sweep *self, bool missing_left) {
  const int32_t count = self->feature->bin_count;
  const int32_t first = missing_left ? count - 1 : 0, stride = missing_left ? -1 : 1;
  rowpart_sums taken = {0, 0};
  for (int32_t step = 0; step < count;) {
    step += pass_losers(self, first + step * stride, count - step, stride, &taken);
    for (const int32_t end = step + LANES; step < end && step < count; ++step)
      take_bin(self, missing_left * count + step, first + step * stride, missing_left, &taken);
  }
  return taken;
}

static void sweep_thresholds(sweep *self) {
  const rowpart_sums present = sweep_from_one_end(self, false);
  if (!rp_is_empty(rp_minus(self->node->total, present))) sweep_from_one_end(self, true);
}

/* With one output, a split that cannot win needs no look at the row counts, which only catch up. */
static void sweep_planes_from_one_end(sweep *self, bool missing_left) {
  const rp_feature *feature = self->feature;
  const int32_t count = feature->bin_count;
  const int32_t first = missing_left ? count - 1 : 0, stride = missing_left ? -1 : 1;
  rowpart_sums *taken = self->taken_by_plane;
  rp_take_nothing(self->node, taken);
  for (int32_t step = 0; step < count;) {
    if (self->node->planes.outputs == 1) {
      const int32_t end =
          step + pass_losers(self, first + step * stride, count - step, stride, taken);
      rowpart_sums rows = taken[1];
      for (; step < end; ++step)
        rows = rp_plus(rows, rp_bin_in_plane(feature, first + step * stride, 1));
      taken[1] = rows;
    }
    for (const int32_t end = step + LANES; step < end && step < count; ++step)
      take_bin_of_planes(self, missing_left * count + step, first + step * stride, missing_left);
  }
}

static void sweep_thresholds_of_planes(sweep *self) {
  sweep_planes_from_one_end(self, false);
  if (rp_has_missing_mass(self->node, self->taken_by_plane)) sweep_planes_from_one_end(self, true);
}

static rowpart_sums sum_of_bins(const rp_feature *feature) {
  rowpart_sums sums = {0, 0};
  for (int32_t bin = 0; bin < feature->bin_count; ++bin) sums = rp_plus(sums, feature->bins[bin]);
  return sums;
}

static void sweep_one_hot(sweep *self) {
  const rp_feature *feature = self->feature;
  const rowpart_sums present = sum_of_bins(feature);
  for (int32_t position = 0; position < 2 * feature->bin_count; ++position) {
    consider(self, position, rp_score_one_hot(self->node, feature, present, position));
  }
}

static void sweep_one_hot_of_planes(sweep *self) {
  rp_take_all(self->node, self->feature, self->taken_by_plane);
  for (int32_t position = 0; position < 2 * self->feature->bin_count; ++position) {
    consider(self, position,
             rp_score_one_hot_planes(self->node, self->feature, self->taken_by_plane, position));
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
  const bool has_planes = self->node->planes.count > 1;
  rowpart_sums taken = {0, 0};
  if (has_planes) rp_take_nothing(self->node, self->taken_by_plane);
  for (int32_t step = 0; step < rp_sorted_steps(self->node, self->feature); ++step) {
    if (step % CODES_A_PASS == 0) find_next_keys(self, from_top, keys);
    const int32_t code = rp_code_of_key(keys[step % CODES_A_PASS], from_top);
    if (has_planes) {
      take_bin_of_planes(self, first_position + step, code, !from_top);
    } else {
      take_bin(self, first_position + step, code, !from_top, &taken);
    }
  }
}

static void sweep_feature(sweep *self) {
  const bool has_planes = self->node->planes.count > 1;
  switch (self->feature->kind) {
    case RP_NUMERIC: (has_planes ? sweep_thresholds_of_planes : sweep_thresholds)(self); break;
    case RP_ONE_HOT: (has_planes ? sweep_one_hot_of_planes : sweep_one_hot)(self); break;
    case RP_SORTED:
      sweep_sorted(self, false);
      sweep_sorted(self, true);
      break;
  }
}

rp_scored_split rp_best_split(const rp_ranked_node *node, const rp_feature *feature, float least,
                              rowpart_sums *taken) {
  sweep self = {node, feature, rp_no_split(), NULL, rp_least_score_for(node, least), taken};
  sweep_feature(&self);
  if (node->planes.count > 1 && self.best.gain > least)
    rp_take_left_side(node, feature, &self.best, taken);
  return self.best;
}

void rp_score_every_split(const rp_ranked_node *node, const rp_feature *feature,
                          rp_scored_split *every, rowpart_sums *taken) {
  sweep_feature(&(sweep){node, feature, rp_no_split(), every, 0, taken});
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
