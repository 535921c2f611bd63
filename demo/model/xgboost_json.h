/* The model in XGBoost's JSON format. */
#ifndef DEMO_MODEL_XGBOOST_JSON_H
#define DEMO_MODEL_XGBOOST_JSON_H

#include "model/model.h"

/* Equal models give equal bytes. The caller frees the text. */
char *model_to_json(const model *trained);

#endif
