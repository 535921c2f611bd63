/* A node's weight and a split's gain. Compiles as C and CUDA.
 *
 * Where a float rounds and where a double does is XGBoost's choice. It decides which gains tie, so
 * an equivalent formula would grow different trees. */
#ifndef RP_TREE_RANK_GAIN_H
#define RP_TREE_RANK_GAIN_H

#include "rowpart/rank.h"
#include "tree/scale/fixed_point.h"

/* The gain of a split that is not allowed; it ranks below every other. */
#define RP_ILLEGAL (-INFINITY)

/* What the candidates of one node share. */
typedef struct rp_ranked_node {
  rowpart_split_rules rules;
  rp_factors to_real;
  rowpart_sums total;
  rowpart_interval interval;
  float weight, score;
} rp_ranked_node;

typedef struct rp_real_sums {
  double gradient, hessian;
} rp_real_sums;

ROWPART_INLINE rp_real_sums rp_to_real(rowpart_sums sums, rp_factors to_real) {
  const rp_real_sums real = {(double)sums.gradient * to_real.gradient,
                             (double)sums.hessian * to_real.hessian};
  return real;
}

ROWPART_INLINE rowpart_interval rp_unbounded(void) {
  const rowpart_interval all = {-INFINITY, INFINITY};
  return all;
}

/* The weight before monotone constraints. */
ROWPART_INLINE float rp_unconstrained_weight(const rowpart_split_rules *rules, rp_real_sums sums) {
  const double shrunk = fabs(sums.gradient) - rules->alpha;
  if (!(sums.hessian > 0 && shrunk > 0)) return 0;
  double step = shrunk / (sums.hessian + rules->lambda);
  if (rules->max_delta_step > 0 && step > rules->max_delta_step) step = rules->max_delta_step;
  return (float)(sums.gradient > 0 ? -step : step);
}

ROWPART_INLINE float rp_weight(const rp_ranked_node *node, rp_real_sums sums) {
  const float weight = rp_unconstrained_weight(&node->rules, sums);
  if (weight < node->interval.lowest) return node->interval.lowest;
  return weight > node->interval.highest ? node->interval.highest : weight;
}

/* Twice the fall in the penalised loss that the weight brings. */
ROWPART_INLINE float rp_score(const rowpart_split_rules *rules, rp_real_sums sums, float weight) {
  if (!(sums.hessian > 0)) return 0;
  const float square = weight * weight;
  return (float)-(2 * sums.gradient * weight + (sums.hessian + rules->lambda) * square +
                  2.0 * rules->alpha * fabsf(weight));
}

ROWPART_INLINE rp_ranked_node rp_ranked_node_of(const rowpart_split_rules *rules,
                                                rowpart_scale scale, rowpart_sums total,
                                                rowpart_interval interval) {
  rp_ranked_node node = {*rules, rp_factors_to_real(scale), total, interval, 0, 0};
  const rp_real_sums real = rp_to_real(total, node.to_real);
  node.weight = rp_weight(&node, real);
  node.score = rp_score(rules, real, node.weight);
  return node;
}

ROWPART_INLINE bool rp_can_be_child(const rowpart_split_rules *rules, rp_real_sums sums) {
  return sums.hessian > 0 && sums.hessian >= rules->min_child_weight;
}

ROWPART_INLINE float rp_gain(const rp_ranked_node *node, int monotone, rowpart_sums left_sums) {
  const rowpart_split_rules *rules = &node->rules;
  const rp_real_sums left = rp_to_real(left_sums, node->to_real);
  const rp_real_sums right = rp_to_real(rp_minus(node->total, left_sums), node->to_real);
  if (!rp_can_be_child(rules, left) || !rp_can_be_child(rules, right)) return RP_ILLEGAL;

  const float left_weight = rp_weight(node, left), right_weight = rp_weight(node, right);
  if (monotone && (monotone > 0 ? left_weight > right_weight : left_weight < right_weight)) {
    return RP_ILLEGAL;
  }
  const float gain =
      (rp_score(rules, left, left_weight) + rp_score(rules, right, right_weight)) - node->score;
  return isfinite(gain) && (rules->gamma == 0 || gain >= rules->gamma) ? gain : RP_ILLEGAL;
}

#endif
