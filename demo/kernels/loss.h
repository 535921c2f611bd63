/* Each objective's loss at one row, and its derivatives. Compiles as C and CUDA. */
#ifndef DEMO_KERNELS_LOSS_H
#define DEMO_KERNELS_LOSS_H

#include "kernels/exact_sum.h"
#include "kernels/sampling.h"
#include "rowpart/scale.h"

typedef enum objective {
  SQUARED_ERROR,
  LOGISTIC,
  SOFTMAX,
  ABSOLUTE_ERROR,
  QUANTILE_ERROR,
  OBJECTIVE_COUNT
} objective;

ROWPART_INLINE bool is_regression(objective goal) { return goal != LOGISTIC && goal != SOFTMAX; }

/* These losses have no curvature. Their gradients choose the splits, with a hessian of 1, and each
 * leaf then takes a quantile of its rows' residuals. */
ROWPART_INLINE bool has_quantile_leaves(objective goal) {
  return goal == ABSOLUTE_ERROR || goal == QUANTILE_ERROR;
}

#define LEAST_HESSIAN 1e-16f

/* The arrays are in device memory. A row has an output for each class under SOFTMAX, and otherwise
 * one; `margins` and `pairs` go by output, then row. */
typedef struct loss_job {
  objective goal;
  int64_t rows, outputs;
  const float *labels, *weights; /* `weights` may be NULL */
  const float *margins;
  const uint64_t
      *row_keys; /* by output: the sampling key of its next tree; NULL to keep every row */
  const uint32_t *row_numbers; /* what sampling hashes; NULL for 0, 1, 2... */
  float subsample, quantile_alpha;
  rowpart_pair *pairs;
  /* For quantile leaves. The second is NULL without sampling, and 0 for a row that is left out. */
  float *residuals, *drawn_weights;
  exact_sum *loss; /* is added to */
} loss_job;

/* Uses e^-|margin|, which cannot overflow. */
ROWPART_INLINE float sigmoid(float margin) {
  const float odds_against = portable_exp(-fabsf(margin));
  return (margin < 0 ? odds_against : 1) / (1 + odds_against);
}

/* A class's probability is e^(margin - largest) / sum. */
typedef struct softmax {
  float largest, sum;
} softmax;

ROWPART_INLINE softmax softmax_of(const float *margins, int64_t classes, int64_t stride) {
  softmax all = {margins[0], 0};
  for (int64_t k = 1; k < classes; ++k) all.largest = larger(margins[k * stride], all.largest);
  for (int64_t k = 0; k < classes; ++k) all.sum += portable_exp(margins[k * stride] - all.largest);
  return all;
}

ROWPART_INLINE float class_probability(softmax all, float margin) {
  return portable_exp(margin - all.largest) / all.sum;
}

ROWPART_INLINE rowpart_pair class_pair(softmax all, float margin, bool is_label) {
  const float p = class_probability(all, margin);
  const rowpart_pair pair = {is_label ? p - 1 : p, larger(2 * p * (1 - p), LEAST_HESSIAN)};
  return pair;
}

ROWPART_INLINE float label_loss(softmax all, float margin) {
  return (all.largest - margin) + portable_log(all.sum);
}

/* These five store the row's gradients and hessians and return its loss, all unweighted. */
ROWPART_INLINE float squared_error(const loss_job *job, int64_t row) {
  const float error = job->margins[row] - job->labels[row];
  job->pairs[row].gradient = error;
  job->pairs[row].hessian = 1;
  return error * error;
}

ROWPART_INLINE float absolute_error(const loss_job *job, int64_t row) {
  const float residual = job->residuals[row] = job->labels[row] - job->margins[row];
  job->pairs[row].gradient = (float)((residual < 0) - (residual > 0));
  job->pairs[row].hessian = 1;
  return fabsf(residual);
}

ROWPART_INLINE float quantile_error(const loss_job *job, int64_t row) {
  const float residual = job->residuals[row] = job->labels[row] - job->margins[row];
  // Rows that are already right get 0, or no split could tell them from those on one side.
  const float gradient = residual == 0 ? 0 : (float)(residual < 0) - job->quantile_alpha;
  job->pairs[row].gradient = gradient;
  job->pairs[row].hessian = 1;
  return fabsf(gradient * residual);
}

ROWPART_INLINE float logistic_loss(const loss_job *job, int64_t row) {
  const float margin = job->margins[row], label = job->labels[row], p = sigmoid(margin);
  job->pairs[row].gradient = p - label;
  job->pairs[row].hessian = larger(p * (1 - p), LEAST_HESSIAN);
  return (larger(margin, 0) - margin * label) + portable_log(1 + portable_exp(-fabsf(margin)));
}

ROWPART_INLINE float softmax_loss(const loss_job *job, int64_t row) {
  const float *margins = job->margins + row;
  const int64_t label = (int64_t)job->labels[row];
  const softmax all = softmax_of(margins, job->outputs, job->rows);
  for (int64_t k = 0; k < job->outputs; ++k) {
    job->pairs[k * job->rows + row] = class_pair(all, margins[k * job->rows], k == label);
  }
  return label_loss(all, margins[label * job->rows]);
}

/* Multiplies the row's pairs and its loss by its weight. A row that --subsample leaves out of a
 * tree gets zero pairs. A list of the sampled rows would make the host wait to learn its length. */
ROWPART_INLINE float weigh_row(const loss_job *job, int64_t row, float loss) {
  if (!job->weights && !job->row_keys) return loss;
  const float weight = job->weights ? job->weights[row] : 1;
  const int64_t number = job->row_numbers ? job->row_numbers[row] : row;
  for (int64_t k = 0; k < job->outputs; ++k) {
    const bool is_drawn = !job->row_keys || is_row_drawn(job->row_keys[k], number, job->subsample);
    const float factor = weight * (float)is_drawn;
    job->pairs[k * job->rows + row].gradient *= factor;
    job->pairs[k * job->rows + row].hessian *= factor;
    if (job->drawn_weights) job->drawn_weights[row] = factor;
  }
  return loss * weight;
}

/* Adds a tree with vector leaves to the margins. The arrays are in device memory. */
typedef struct add_job {
  int64_t rows, outputs;
  const int32_t *leaves; /* by row */
  const float *values;   /* by node, then output */
  float *margins;        /* by output, then row */
} add_job;

ROWPART_INLINE void add_leaf(const add_job *job, int64_t output, int64_t row) {
  job->margins[output * job->rows + row] += job->values[job->leaves[row] * job->outputs + output];
}

/* Turns the nodes' quantiles, in device memory, into their values. */
typedef struct shrink_job {
  float *values;
  int64_t nodes;
  float eta;
} shrink_job;

/* A root has no quantile if sampling draws no row. */
ROWPART_INLINE void shrink_leaf(const shrink_job *job, int64_t node) {
  const float quantile = job->values[node];
  job->values[node] = quantile == quantile ? quantile * job->eta : 0;
}

#endif
