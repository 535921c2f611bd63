/* What an XGBoost model says of its features and classes. */
#ifndef DEMO_MODEL_READ_SCHEMA_H
#define DEMO_MODEL_READ_SCHEMA_H

#include "model/json_fields.h"
#include "model/model.h"

/* The model's objective is known. */
bool read_schema(json_object *root, model *loaded, failure *why);

#endif
