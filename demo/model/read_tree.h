/* One tree of an XGBoost model, with what prediction needs of it. */
#ifndef DEMO_MODEL_READ_TREE_H
#define DEMO_MODEL_READ_TREE_H

#include "model/json_fields.h"
#include "model/model.h"

/* Adds the tree to the model, whose features are known. */
bool read_tree(json_object *json, int64_t output, model *loaded, failure *why);

#endif
