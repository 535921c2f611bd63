/* How well predictions of classes fit their labels. Rows count by their weights. */
#ifndef DEMO_MODEL_METRICS_H
#define DEMO_MODEL_METRICS_H

#include "model/model.h"

/* Of several labels, the mean. */
double accuracy_of(const dataset *data, int64_t outputs, const float *predictions);

/* The area under the ROC curve of one label; NaN if the labels are all of one class. */
rowpart_status find_auc(rowpart_context *context, const dataset *data, const float *probabilities,
                        double *auc);

#endif
