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

/* The planes of a node's histogram. If there is only one, only the two counts are set. */
typedef struct rp_planes {
  int32_t count, outputs; /* a plane past the outputs counts rows */
  int64_t min_samples_leaf;
  const rowpart_scale *scales;
  const rowpart_sums *totals;
  int32_t total_stride;
  double score; /* over all outputs, if there are several */
} rp_planes;

/* What the candidates of one node share. The sums and weights are those of plane 0. */
typedef struct rp_ranked_node {
  rowpart_split_rules rules;
  rp_factors to_real;
  rowpart_sums total;
  rowpart_interval interval;
  float weight, score;
  rp_planes planes;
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

/* The same for the unconstrained weight, with no rounding to float: what several outputs add up. */
ROWPART_INLINE double rp_best_score(const rowpart_split_rules *rules, rp_real_sums sums) {
  const double shrunk = fabs(sums.gradient) - rules->alpha, limit = rules->max_delta_step;
  const double mass = sums.hessian + rules->lambda;
  if (!(sums.hessian > 0 && shrunk > 0)) return 0;
  return limit > 0 && shrunk > limit * mass ? limit * (2 * shrunk - limit * mass)
                                            : shrunk * shrunk / mass;
}

ROWPART_INLINE rp_ranked_node rp_ranked_node_of(const rowpart_split_rules *rules,
                                                rowpart_scale scale, rowpart_sums total,
                                                rowpart_interval interval) {
  rp_ranked_node node = {*rules, rp_factors_to_real(scale),  total, interval, 0,
                         0,      {1, 1, 0, NULL, NULL, 0, 0}};
  const rp_real_sums real = rp_to_real(total, node.to_real);
  node.weight = rp_weight(&node, real);
  node.score = rp_score(rules, real, node.weight);
  return node;
}

ROWPART_INLINE rowpart_sums rp_total_in_plane(const rp_ranked_node *node, int32_t plane) {
  return plane ? node->planes.totals[(int64_t)plane * node->planes.total_stride] : node->total;
}

ROWPART_INLINE rp_real_sums rp_real_in_plane(const rp_ranked_node *node, rowpart_sums sums,
                                             int32_t output) {
  return rp_to_real(sums, output ? rp_factors_to_real(node->planes.scales[output]) : node->to_real);
}

ROWPART_INLINE double rp_score_of_output(const rp_ranked_node *node, int32_t output) {
  return rp_best_score(&node->rules,
                       rp_real_in_plane(node, rp_total_in_plane(node, output), output));
}

/* Gives a node its other planes. Their `score` is worked out here. */
ROWPART_INLINE void rp_set_planes(rp_ranked_node *node, rp_planes planes) {
  node->planes = planes;
  for (int32_t output = 0; planes.outputs > 1 && output < planes.outputs; ++output)
    node->planes.score += rp_score_of_output(node, output);
}

ROWPART_INLINE bool rp_can_be_child(const rowpart_split_rules *rules, double hessian) {
  return hessian > 0 && hessian >= rules->min_child_weight;
}

ROWPART_INLINE float rp_gain_if_legal(const rowpart_split_rules *rules, float gain) {
  return isfinite(gain) && (rules->gamma == 0 || gain >= rules->gamma) ? gain : RP_ILLEGAL;
}

/* No weight scores more than G^2 / (H + lambda). This is what those bounds of two children must add
 * up to for a gain, less a margin for all of rp_gain()'s roundings, those of a subnormal square
 * included. */
ROWPART_INLINE double rp_least_score_for(const rp_ranked_node *node, float gain) {
  const double hessian = rp_to_real(node->total, node->to_real).hessian;
  return (double)gain + node->score - (fabs((double)gain) + fabsf(node->score)) * 4e-6 -
         (hessian + 2.0 * node->rules.lambda + 4) * 0x1p-149;
}

ROWPART_INLINE float rp_gain(const rp_ranked_node *node, int monotone, rowpart_sums left_sums) {
  const rowpart_split_rules *rules = &node->rules;
  const rp_real_sums left = rp_to_real(left_sums, node->to_real);
  const rp_real_sums right = rp_to_real(rp_minus(node->total, left_sums), node->to_real);
  if (!rp_can_be_child(rules, left.hessian) || !rp_can_be_child(rules, right.hessian))
    return RP_ILLEGAL;

  const float left_weight = rp_weight(node, left), right_weight = rp_weight(node, right);
  if (monotone && (monotone > 0 ? left_weight > right_weight : left_weight < right_weight)) {
    return RP_ILLEGAL;
  }
  const float gain =
      (rp_score(rules, left, left_weight) + rp_score(rules, right, right_weight)) - node->score;
  return rp_gain_if_legal(rules, gain);
}

#endif
