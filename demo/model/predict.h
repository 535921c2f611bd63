/* A model's predictions for a table of its features. */
#ifndef DEMO_MODEL_PREDICT_H
#define DEMO_MODEL_PREDICT_H

#include "device/pool.h"
#include "model/model.h"

/* Dense or sparse as the table is, and where the device can read them. */
rowpart_matrix values_on_device(pool *memory, const table *features);

/* Allocates (rows, outputs), stored by output, and fills it with the model's base margins. */
rowpart_status start_margins(pool *memory, const model *trained, int64_t rows,
                             rowpart_array *margins);

/* A forest of the model's trees. Destroy it whether or not this succeeds. */
rowpart_status create_forest(rowpart_context *context, const model *trained, int64_t features,
                             rowpart_forest **forest);

/* The reverse, into a model of no trees. */
rowpart_status download_trees(const rowpart_forest *forest, int threads, model *trained);

/* `margins` is in host memory, by output and then row. */
rowpart_status predict_margins(rowpart_context *context, const model *trained,
                               const table *features, float *margins);

/* Turns margins into what the objective predicts: values, or probabilities. */
void link_margins(objective goal, int64_t outputs, int64_t rows, float *margins);

/* `predictions` are the probabilities of one label, which has `outputs` of them a row.
 * The lower class wins a tie. */
int64_t likeliest_class(int64_t outputs, int64_t rows, const float *predictions, int64_t row);

#endif
