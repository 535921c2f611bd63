/* Reading a file for a model, so that it has the training file's features and category codes.
 * Columns are matched by name if both have names, and otherwise by position. A word that training
 * never saw becomes missing. */
#ifndef DEMO_INPUT_MATCH_SCHEMA_H
#define DEMO_INPUT_MATCH_SCHEMA_H

#include "input/dataset.h"

/* Free the data set whether or not these succeed. */

/* Reads the features of every row. `flags.label` and `flags.ignore` name columns to leave out.
 * Words are still numbered among this file's own categories, so call recode_features() next. */
bool load_features(const char *path, text_options text, column_flags flags, const schema *columns,
                   dataset *data, failure *why);

/* Gives the words the codes that they have in `columns`. */
void recode_features(dataset *data, const schema *columns);

/* Does both steps, and also reads labels and weights. Call code_labels() on `training` first. */
bool load_validation(const char *path, text_options text, const dataset *training, dataset *data,
                     failure *why);

#endif
