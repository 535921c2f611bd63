/* The model in XGBoost's JSON format. What XGBoost has no place for is in its attributes, each a
 * string that holds JSON of its own. */
#ifndef DEMO_MODEL_XGBOOST_JSON_H
#define DEMO_MODEL_XGBOOST_JSON_H

#include "model/model.h"

#define CLASSES_ATTRIBUTE "rowpart_classes"             /* their names */
#define CATEGORIES_ATTRIBUTE "rowpart_categories"       /* for each feature, its words */
#define OTHER_COLUMNS_ATTRIBUTE "rowpart_other_columns" /* as in the schema */
#define MISSING_ATTRIBUTE "rowpart_missing"             /* the words of --missing */
#define FIRST_INDEX_ATTRIBUTE "rowpart_first_index"     /* 1 if the LibSVM file had no index 0 */

/* Equal models give equal bytes. */
void print_model(FILE *file, const model *trained);

/* Reads a model of ours or XGBoost's. Free the model whether or not this succeeds. */
bool load_model(const char *path, model *loaded, failure *why);

#endif
