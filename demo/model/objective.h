/* The objectives: their names, the labels that each accepts, and their base scores. Every
 * rank must make each of these calls. */
#ifndef DEMO_MODEL_OBJECTIVE_H
#define DEMO_MODEL_OBJECTIVE_H

#include "input/dataset.h"
#include "kernels/loss.h"

/* A gain is about rows * label^2, and has to fit in a float. */
#define LARGEST_LABEL 1e14f

/* XGBoost's names. NULL follows the objectives. */
extern const char *const objective_names[OBJECTIVE_COUNT + 1];
extern const char *const metric_names[OBJECTIVE_COUNT];

/* Chooses classification if the labels are words, two whole numbers, or whole numbers that run from
 * 0 or 1 to at most 10, with no gaps. Likewise for up to 10 whole numbers that floats cannot tell
 * apart, and so regression could not fit. Several labels are classified if all are 0 or 1.
 * Otherwise chooses regression. */
objective objective_for(const dataset *data);

/* Checks the labels. Where they stand for classes, lists those and replaces each with its rank. */
bool code_labels(objective goal, dataset *data, failure *why);

/* The check alone, for labels that are not classes. */
bool check_quantities(objective goal, const dataset *data, failure *why);

static inline int64_t count_outputs(objective goal, const dataset *data) {
  return goal == SOFTMAX ? data->columns.classes.count : data->label_count;
}

/* The best constant for each output: a mean, a probability, or under SOFTMAX a margin. Not for
 * objectives whose leaves are quantiles. */
void find_base_scores(objective goal, const dataset *data, int32_t threads, float *scores);

double total_over_ranks(exact_sum sum);

/* The total weight of the rows on all ranks. */
double weight_of(const dataset *data);

#endif
