/* A model's `cats` table, with which XGBoost 3.1 and later translate a data frame's own category
 * codes into the model's. */
#ifndef DEMO_MODEL_WRITE_RECODER_H
#define DEMO_MODEL_WRITE_RECODER_H

#include <json-c/json.h>

#include "input/schema.h"

/* Fills in an empty object. */
void put_recoder(json_object *recoder, const schema *columns);

#endif
