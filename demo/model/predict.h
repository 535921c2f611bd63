/* A model's predictions for a table of its features. */
#ifndef DEMO_MODEL_PREDICT_H
#define DEMO_MODEL_PREDICT_H

#include "model/model.h"

/* `margins` is in host memory, by output and then row. */
rowpart_status predict_margins(rowpart_context *context, const model *trained,
                               const table *features, float *margins);

/* Turns margins into what the objective predicts: values, or probabilities. */
void link_margins(objective goal, int64_t outputs, int64_t rows, float *margins);

/* `predictions` are probabilities. The lower class wins a tie. */
int64_t likeliest_class(int64_t outputs, int64_t rows, const float *predictions, int64_t row);

#endif
