/* A node's weight and a split's gain. Compiles as C and CUDA.
 *
 * Where a float rounds and where a double does is XGBoost's choice. It decides which gains tie, so
 * an equivalent formula would grow different trees. */
#ifndef RP_TREE_GAIN_H
#define RP_TREE_GAIN_H

#include "tree/fixed_point.h"

typedef struct rp_penalties {
  float lambda, alpha, min_child_weight, max_delta_step;
} rp_penalties;

typedef struct rp_real_sums {
  double gradient, hessian;
} rp_real_sums;

/* The gain of a split that is not allowed; it ranks below every other. */
#define RP_ILLEGAL (-INFINITY)

ROWPART_INLINE rp_real_sums rp_to_real(rowpart_sums sums, rp_factors to_real) {
  const rp_real_sums real = {(double)sums.gradient * to_real.gradient,
                             (double)sums.hessian * to_real.hessian};
  return real;
}

ROWPART_INLINE float rp_weight(rp_penalties penalties, rp_real_sums sums) {
  const double pull = fabs(sums.gradient) - penalties.alpha;
  if (!(sums.hessian > 0 && pull > 0)) return 0;
  double step = pull / (sums.hessian + penalties.lambda);
  if (penalties.max_delta_step > 0 && step > penalties.max_delta_step) {
    step = penalties.max_delta_step;
  }
  return (float)(sums.gradient > 0 ? -step : step);
}

/* Twice the fall in the penalised loss that the node's weight brings. */
ROWPART_INLINE float rp_score(rp_penalties penalties, rp_real_sums sums) {
  if (!(sums.hessian > 0)) return 0;
  const float weight = rp_weight(penalties, sums), square = weight * weight;
  return (float)-(2 * sums.gradient * weight + (sums.hessian + penalties.lambda) * square +
                  2.0 * penalties.alpha * fabsf(weight));
}

ROWPART_INLINE bool rp_can_be_child(rp_penalties penalties, rp_real_sums sums) {
  return sums.hessian > 0 && sums.hessian >= penalties.min_child_weight;
}

ROWPART_INLINE float rp_gain(rp_penalties penalties, float parent_score, rp_real_sums left,
                             rp_real_sums right) {
  if (!rp_can_be_child(penalties, left) || !rp_can_be_child(penalties, right)) return RP_ILLEGAL;
  const float gain = (rp_score(penalties, left) + rp_score(penalties, right)) - parent_score;
  return isfinite(gain) ? gain : RP_ILLEGAL;
}

#endif
