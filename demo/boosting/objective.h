/* What is being learned: the names, the labels that fit, and where the boosting starts. */
#ifndef DEMO_BOOSTING_OBJECTIVE_H
#define DEMO_BOOSTING_OBJECTIVE_H

#include "input/dataset.h"
#include "rowpart/rowpart.h"

typedef enum objective { SQUARED_ERROR, LOGISTIC, OBJECTIVE_COUNT } objective;

/* A gain is about rows * label^2, and has to fit in a float. */
#define LARGEST_LABEL 1e14f

/* XGBoost's names, and then NULL. */
extern const char *const objective_names[OBJECTIVE_COUNT + 1];

/* LOGISTIC if every label is 0 or 1. */
objective objective_for(const dataset *data);

bool check_labels(objective goal, const dataset *data, failure *why);

/* The best constant prediction. For LOGISTIC a base score is a probability. */
float best_base_score(objective goal, const dataset *data, int threads);

float margin_of(objective goal, float base_score);

/* Sums in fixed point, so that the order does not matter. Infinite if any value is not finite. */
double mean_of(const float *values, int64_t count, int threads);

#endif
