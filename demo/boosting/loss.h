/* Each objective's loss at one row, and its derivatives. Compiles as C and CUDA. */
#ifndef DEMO_BOOSTING_LOSS_H
#define DEMO_BOOSTING_LOSS_H

#include "boosting/objective.h"
#include "boosting/portable_math.h"

typedef struct row_loss {
  float loss;
  rowpart_pair pair;
} row_loss;

ROWPART_INLINE row_loss squared_error(float margin, float label) {
  const float error = margin - label;
  const row_loss result = {error * error, {error, 1}};
  return result;
}

/* Through e^-|margin|, which cannot overflow. */
ROWPART_INLINE row_loss logistic_loss(float margin, float label) {
  const double odds_against = portable_exp(-fabsf(margin));
  const float p = (float)((margin < 0 ? odds_against : 1) / (1 + odds_against));
  const double loss = fmaxf(margin, 0) - (double)margin * label + portable_log(1 + odds_against);
  const row_loss result = {(float)loss, {p - label, fmaxf(p * (1 - p), 1e-16f)}};
  return result;
}

ROWPART_INLINE row_loss loss_at(objective goal, float margin, float label) {
  return goal == LOGISTIC ? logistic_loss(margin, label) : squared_error(margin, label);
}

#endif
